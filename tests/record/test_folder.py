import contextlib
import csv
import datetime
import errno
import json
import os
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import uncurse
from uncurse import Caveat, InputError, Result
from uncurse.findings import Findings
from uncurse.record import exports, folder

EVERY_TYPE = pd.DataFrame(
    {
        "float": [0.1 + 0.2, np.nan, -np.inf],
        "single": np.float32([0.1, 2, 3]),
        "int": [2**62 + 1, 0, -1],
        "nullable": pd.array([1, None, 3], "Int64"),
        "bool": [True, False, True],
        "maybe": pd.array([True, None, False], "boolean"),
        "text": ["007", None, 'é\n"x"'],
        "object": pd.Series(["a", "b", "NA"], dtype=object),
        "mixed": pd.Series([1, "a", [2.5]], dtype=object),
        "category": pd.Categorical(["b", "a", None], ["b", "a", "z"], ordered=True),
        "time": pd.to_datetime(["2024-01-31", None, "2024-03-31"]).as_unit("s"),
        "date": [datetime.date(2024, 1, day) for day in (1, 2, 3)],
        "name": [1, 2, 3],
    }
)


def result_of(table, **frames):
    return Result(Findings("plain", {"table": table} | frames))


def numbered(value, **frames):
    return result_of(pd.DataFrame({"value": [value]}), **frames)


def contents(path):
    return {each.name: each.read_bytes() for each in path.iterdir()}


@pytest.mark.parametrize(
    "frame",
    [
        EVERY_TYPE,
        EVERY_TYPE.set_index("text"),
        EVERY_TYPE.set_index("time"),
        EVERY_TYPE.set_index("category", drop=False),
        EVERY_TYPE.set_index("object"),
        EVERY_TYPE.iloc[:0].drop(columns="category"),
        pd.DataFrame(np.eye(12)).rename_axis(index="row", columns="column"),
        pd.DataFrame([[1, 2.0]], index=["index"], columns=["a", "a"]),
        pd.DataFrame(index=["a", "a"]),
        pd.DataFrame(),
    ],
)
def test_frames_come_back_exactly(frame, tmp_path):
    result = result_of(frame)
    loaded = uncurse.load(result.save(tmp_path))
    pd.testing.assert_frame_equal(loaded.table, frame, check_exact=True, check_column_type=False)
    assert (
        loaded.to_dict() == json.loads((tmp_path / "result.json").read_text()) == result.to_dict()
    )


@settings(max_examples=15)
@given(st.lists(st.floats(), min_size=1, max_size=9))
def test_every_float_survives_each_format(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "floats"
    findings = Findings(
        "plain",
        {"table": pd.DataFrame({"value": values})},
        {"values": values, "word": "Infinity"},
        arrays={"draws": np.array(values)},
    )
    loaded = uncurse.load(Result(findings).save(path))
    printed = json.loads((path / "result.json").read_text(), parse_constant=pytest.fail)
    exported = (path / "table.csv").read_text().splitlines()[1:]
    for found in (
        loaded.table["value"],
        loaded.values,
        loaded.arrays["draws"],
        [float(line.split(",")[1] or "nan") for line in exported],
        np.array([row["value"] for row in printed["table"]], dtype=float),
    ):
        np.testing.assert_array_equal(found, values)
    assert loaded.word == "Infinity"


def test_json_written_in_slices_is_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "_ROWS_AT_ONCE", 2)
    result_of(EVERY_TYPE).save(tmp_path)
    rows = json.loads((tmp_path / "result.json").read_text())["table"]
    assert [(row["name"], row["name_"], row["time"]) for row in rows] == [
        (0, 1, "2024-01-31"),
        (1, 2, None),
        (2, 3, "2024-03-31"),
    ]


def test_a_file_of_format_1_still_opens():
    result = uncurse.load(Path(__file__).with_name("version1.uncurse"))
    assert result.table.loc["radio"].tolist() == [2, 1, 0.5, np.inf]
    assert (result.winner, result.limit, result.options["level"]) == ("search", np.inf, 0.9)
    assert result.caveats == (Caveat("unbounded", "The data sets no upper limit.", ("radio",)),)
    assert result.arrays["draws"].shape == (4, 3)


def test_an_unknown_version_is_neither_read_nor_replaced(tmp_path):
    with zipfile.ZipFile(tmp_path / "result.uncurse", "w") as archive:
        archive.writestr("manifest.json", '{"format": "uncurse result", "version": 2}')
    for action in (uncurse.load, numbered(1).save):
        with pytest.raises(InputError, match="format version 2"):
            action(tmp_path)


def test_a_damaged_result_is_refused(tmp_path):
    archive = numbered(1).save(tmp_path) / "result.uncurse"
    archive.write_bytes(archive.read_bytes()[:-40])
    with pytest.raises(InputError, match="damaged"):
        uncurse.load(tmp_path)


def test_text_that_starts_a_formula_stays_text(tmp_path):
    words = ["=1+1", "+a", "-a", "@a", " =a", "\ta", "a=b"]
    frame = pd.DataFrame({"=head": pd.Categorical(words), "number": -1.5}, index=words)
    result_of(frame).save(tmp_path)
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as stream:
        header, *rows = csv.reader(stream)
    safe = ["'" + word for word in words[:-1]] + ["a=b"]
    assert header == ["name", "'=head", "number"]
    assert rows == [[word, word, "-1.5"] for word in safe]


@pytest.mark.parametrize("name", ["report.html", "result.json", "Table.csv", "result.uncurse"])
def test_other_peoples_files_are_not_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError):
        numbered(1).save(tmp_path)
    assert contents(tmp_path) == {name: b"mine"}


def test_saving_again_clears_our_old_files_and_no_others(tmp_path):
    (tmp_path / "specs.csv").write_text("mine")
    numbered(1, specs=EVERY_TYPE).save(tmp_path)
    assert "specs_.csv" in contents(tmp_path)
    numbered(2).save(tmp_path)
    ours = {"report.html", "result.json", "result.uncurse", "table.csv"}
    assert set(contents(tmp_path)) == ours | {"specs.csv"}
    assert contents(tmp_path)["specs.csv"] == b"mine"


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_earlier_result_whole(tmp_path, monkeypatch, fault):
    def fail(_, path):
        path.write_text("half")
        raise fault

    before = contents(numbered(1).save(tmp_path))
    monkeypatch.setattr(folder, "write_csv", fail)
    with pytest.raises(type(fault)):
        numbered(2).save(tmp_path)
    assert contents(tmp_path) == before


def at_each_rename(monkeypatch, action):
    rename = Path.replace

    def watched(source, target):
        rename(source, target)
        action()

    monkeypatch.setattr(Path, "replace", watched)


@pytest.mark.parametrize("stop", range(7))
def test_an_interrupt_among_the_renames_leaves_one_whole_result(tmp_path, monkeypatch, stop):
    later = contents(numbered(2).save(tmp_path))
    earlier = contents(numbered(1).save(tmp_path))
    renames = iter(range(100))

    def interrupt():
        if next(renames) == stop:
            raise KeyboardInterrupt

    at_each_rename(monkeypatch, interrupt)
    with pytest.raises(KeyboardInterrupt):
        numbered(2).save(tmp_path)
    assert contents(tmp_path) == (earlier if stop < 3 else later)


def test_a_kill_among_the_renames_mixes_nothing_and_blocks_no_later_save(tmp_path, monkeypatch):
    out, left = tmp_path / "out", []
    whole = {value: contents(numbered(value).save(out)) for value in (2, 1)}
    at_each_rename(monkeypatch, lambda: left.append(shutil.copytree(out, f"{out}{len(left)}")))
    numbered(2).save(out)
    monkeypatch.undo()
    assert len(left) == 7
    for copy in map(Path, left):
        files = {each.name: each.read_bytes() for each in copy.iterdir() if each.is_file()}
        assert files.items() <= whole[uncurse.load(copy).table["value"].item()].items()
        numbered(3).save(copy)


@pytest.mark.parametrize("name", ["report.html", "result.json", "table.csv"])
def test_an_edited_export_is_not_replaced(tmp_path, name):
    (numbered(1).save(tmp_path) / name).write_text("my notes")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name}, which .* changed"):
        numbered(2).save(tmp_path)
    assert contents(tmp_path) == before


def test_an_edited_side_table_is_kept_beside_the_new_one(tmp_path):
    (numbered(1, specs=EVERY_TYPE).save(tmp_path) / "specs.csv").write_text("my notes")
    assert "specs_.csv" in contents(numbered(2, specs=EVERY_TYPE).save(tmp_path))
    assert contents(numbered(3).save(tmp_path))["specs.csv"] == b"my notes"


@pytest.fixture
def without_digests(tmp_path):
    """A copied folder of the first release, in which every file has the same time."""
    archive = Path(__file__).with_name("version1.uncurse")
    result = uncurse.load(archive)
    shutil.copy(archive, result.save(tmp_path) / "result.uncurse")
    return result


@pytest.mark.parametrize("name", ["table.csv", "result.json", "specs.csv", "report.html"])
def test_without_digests_an_edit_still_survives(without_digests, tmp_path, name):
    (tmp_path / name).write_text("my notes")
    os.utime(tmp_path / name, (0, 0))
    with contextlib.suppress(InputError):
        without_digests.save(tmp_path)
    assert b"my notes" in contents(tmp_path).values()


def test_without_digests_an_untouched_folder_is_replaced(without_digests, tmp_path):
    before = set(contents(tmp_path))
    assert set(contents(without_digests.save(tmp_path))) == before | {"earlier_report.html"}


def test_another_jobs_result_is_not_replaced(toys, toy_table, tmp_path):
    out = tmp_path / "out"
    uncurse.toy(toy_table, out=out)
    before = contents(out)
    for save in (
        lambda: numbered(1).save(out),
        lambda: uncurse.kit.nothing(size=1, out=out),
        lambda: uncurse.kit.again(uncurse.load(out), size=1, out=out),
    ):
        with pytest.raises(InputError, match="holds a result of `toy`"):
            save()
    assert contents(out) == before


def test_a_job_that_gives_anothers_kind_of_result_replaces_only_its_own(
    toys, tmp_path, monkeypatch
):
    monkeypatch.setattr("toy.nothing.run", lambda _: numbered(1).findings)
    for _ in range(2):
        uncurse.kit.nothing(size=1, out=tmp_path / "own")
    with pytest.raises(InputError, match="holds a result of `plain`"):
        uncurse.kit.nothing(size=1, out=numbered(2).save(tmp_path / "other"))


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_saving_again_opens_no_file_to_more_readers(tmp_path):
    for path in numbered(1).save(tmp_path).iterdir():
        path.chmod(0o640 if path.name == "report.html" else 0o600)
    numbered(2, specs=EVERY_TYPE).save(tmp_path)
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert (modes.pop("report.html"), set(modes.values())) == (0o640, {0o600})


@pytest.mark.skipif(os.name != "posix", reason="needs a lock on a folder")
def test_saves_into_one_folder_take_turns(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda value: numbered(value).save(tmp_path), range(12)))
    assert uncurse.load(tmp_path).to_dict() == json.loads(contents(tmp_path)["result.json"])
    assert len(contents(tmp_path)) == 4


@pytest.mark.parametrize("name", ["table.csv", "result.uncurse"])
@pytest.mark.parametrize("target", ["moved", "nowhere"])
def test_a_link_is_not_replaced(tmp_path, name, target):
    out = numbered(1).save(tmp_path / "out")
    (out / name).rename(tmp_path / "moved")
    (out / name).symlink_to(tmp_path / target)
    with pytest.raises(InputError, match=name):
        numbered(2).save(out)
    assert (out / name).is_symlink()


def test_no_input_is_saved_over(toys, toy_table, tmp_path):
    out, link = uncurse.toy(toy_table).save(tmp_path / "out"), tmp_path / "link.csv"
    link.symlink_to(out / "table.csv")
    for table, extra in [(out / "table.csv", None), (link, None), (toy_table, out / "table.csv")]:
        with pytest.raises(InputError, match="would replace the input"):
            uncurse.toy(table, extra=extra, out=out)
    (out / "specs.csv").unlink()
    inside = shutil.copy(toy_table, out / "Specs.csv")
    uncurse.toy(inside, out=out)
    assert (inside.read_bytes(), (out / "specs_.csv").exists()) == (toy_table.read_bytes(), True)


def test_names_stay_text_in_the_csv_and_load_back_unchanged(tmp_path):
    names = ["=cmd|' /C calc'!A0", "+1", "-1", "@x", "<script>", "[red]x[/]", "\x1b[2J", "'=a"]
    frame = pd.DataFrame([names] * len(names), names, names).rename_axis("=index")
    loaded = uncurse.load(result_of(frame).save(tmp_path))
    pd.testing.assert_frame_equal(loaded.table, frame)
    with (tmp_path / "table.csv").open(encoding="utf-8", newline="") as stream:
        header, *rows = csv.reader(stream)
    safe = ["'" + name for name in names[:4]] + names[4:]
    assert (header, rows) == (["name", *safe], [[name, *safe] for name in safe])
    assert [row["name"] for row in loaded.to_dict()["table"]] == names
