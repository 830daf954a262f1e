import csv
import datetime
import errno
import json
import zipfile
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


def test_an_interrupt_among_the_renames_does_not_mix_results(tmp_path, monkeypatch):
    expected = contents(numbered(2).save(tmp_path))
    numbered(1).save(tmp_path)

    def rename_then_interrupt(source, target):
        monkeypatch.undo()
        source.replace(target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", rename_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        numbered(2).save(tmp_path)
    assert contents(tmp_path) == expected
