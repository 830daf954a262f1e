"""Logs in the layouts of lm-eval 0.4, Inspect 0.3, promptfoo 0.121 and Weights & Biases."""

import json
import struct
import zipfile
import zlib
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import uncurse
from uncurse import InputError

HITS = np.random.default_rng(0).random((2, 40, 3)) < np.array([0.5, 0.75])[:, None, None]
"""(models, questions, samples)"""
QUICK = {"resamples": 200}


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def raw(result):
    return result.table["raw"].to_dict()


def lm_eval_run(folder, model, hits, task="sums", minute=0, args="", **extra):
    stamp, folder = f"2026-03-01T10-0{minute}-00.000001", folder / model.replace("/", "__")
    rows = [
        {"doc_id": at, "doc": {"topic": at // 4, "weight": float("nan")}, "resps": [["1"]]}
        | {"filter": name, "metrics": ["perplexity", "acc"], "doc_hash": f"h{at}"}
        | {"perplexity": -0.4, "acc": float(hit and name == "strict"), **extra}
        for name in ("strict", "loose")
        for at, hit in enumerate(hits)
    ]
    path = write_lines(folder / f"samples_{task}_{stamp}.jsonl", rows)
    summary = {
        "results": {task: {"acc,strict": float(np.mean(hits))}},
        "higher_is_better": {task: {"acc": True}},
        "config": {"model_args": args},
        "model_name": model,
    }
    (folder / f"results_{stamp}.json").write_text(json.dumps(summary))
    return path


def test_lm_eval_gives_the_plain_tables_answer(tmp_path):
    files = [lm_eval_run(tmp_path, f"org/{m}", h[:, 0]) for m, h in zip("ab", HITS, strict=True)]
    plain = pd.DataFrame(HITS[:, :, 0].T.astype(int), columns=["org/a", "org/b"])
    options = {"baseline": "org/a", "cluster": "topic", **QUICK}
    expected = uncurse.sweep(plain.assign(topic=plain.index // 4), **options)
    for source in (tmp_path, files):
        result = uncurse.sweep(source, **options)
        assert raw(result) == raw(expected)
        assert result.difference_low == pytest.approx(expected.difference_low)
    assert set(raw(uncurse.sweep(tmp_path, score="acc,loose", **QUICK)).values()) == {0}
    with pytest.raises(InputError, match="no mean of a number"):
        uncurse.sweep(tmp_path, score="perplexity")
    with pytest.raises(InputError, match="Did you mean 'topic'"):
        uncurse.sweep(tmp_path, cluster="topics")


def test_runs_are_joined_repeated_or_told_apart(tmp_path):
    for minute, (task, args) in enumerate([("x", ""), ("y", ""), ("x", ""), ("x", "step=2")]):
        lm_eval_run(tmp_path, "m", HITS[0, :, minute % 3], task, minute, args)
    with pytest.raises(InputError, match="'m#2' lacks 40 of 80 questions"):
        uncurse.sweep(tmp_path)
    result = uncurse.sweep(tmp_path, group="task", **QUICK)
    assert raw(result) == pytest.approx(
        {
            "x / m": HITS[0, :, ::2].mean(),
            "x / m#2": HITS[0, :, 0].mean(),
            "y / m": HITS[0, :, 1].mean(),
        }
    )


def test_one_model_in_two_folders_is_two_trials(tmp_path):
    for folder, hits in zip(("main", "branch"), HITS, strict=True):
        lm_eval_run(tmp_path / folder, "m", hits[:, 0])
    assert uncurse.sweep(tmp_path, baseline="main", **QUICK).candidate == "branch"


def test_damaged_or_mismatched_runs_are_named(tmp_path):
    lm_eval_run(tmp_path, "a", HITS[0, :, 0])
    path = lm_eval_run(tmp_path, "b", HITS[1, :, 0], doc_hash="other")
    with pytest.raises(InputError, match="is not the one of that number"):
        uncurse.sweep(tmp_path)
    lines = path.read_text().splitlines(keepends=True)
    for text, message in (("".join(lines[:7]), "run reported"), (lines[0] + "{", "line 2 is cut")):
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            uncurse.sweep(tmp_path)
    with pytest.raises(InputError, match="--log_samples"):
        uncurse.sweep(next(tmp_path.rglob("results_*")))


def write_zstandard_zip(path, members):
    """zipfile cannot write this method, so each member is stored packed and then relabelled."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, pa.compress(content, "zstd", asbytes=True))
    data, at = bytearray(path.read_bytes()), 0
    for content in members.values():
        at = data.index(b"PK\x01\x02", at + 1)
        struct.pack_into("<H", data, at + 10, 93)
        struct.pack_into("<I", data, at + 16, zlib.crc32(content))
        struct.pack_into("<I", data, at + 24, len(content))
    path.write_bytes(data)


def inspect_log(folder, model, hits, form="json", status="success", broken=None):
    header = {"status": status, "eval": {"task": "quiz", "model": model, "eval_id": model}}
    samples = [
        {"id": f"q{at}", "epoch": epoch + 1, "metadata": {"topic": at // 4}}
        | {"scores": {} if at == broken else {"match": {"value": "C" if hit else "I"}}}
        for (at, epoch), hit in np.ndenumerate(hits)
    ]
    members = {"summaries.json": json.dumps(samples), "header.json": json.dumps(header)}
    if form == "json":
        (folder / f"{model}.json").write_text(json.dumps(header | {"samples": samples}, indent=2))
    elif form == "zstd":
        write_zstandard_zip(folder / f"{model}.eval", {n: t.encode() for n, t in members.items()})
    else:
        with zipfile.ZipFile(folder / f"{model}.eval", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in members.items():
                archive.writestr(name, text)


@pytest.mark.parametrize("form", ["json", "deflate", "zstd"])
def test_inspects_epochs_are_samples_of_one_question(tmp_path, form):
    for model, hits in zip("ab", HITS, strict=True):
        inspect_log(tmp_path, model, hits, form)
    inspect_log(tmp_path, "c", HITS[0], form, status="error")
    result = uncurse.sweep(tmp_path, **QUICK)
    assert (result.size, result.states) == (40, {"finished": 2, "failed": 1})
    assert result.table["raw"].tolist() == pytest.approx(HITS.mean(axis=(1, 2)))
    any_right = uncurse.sweep(tmp_path, pass_at=3, **QUICK)
    assert any_right.table["raw"].tolist() == pytest.approx(HITS.any(axis=2).mean(axis=1))
    with pytest.raises(InputError, match="has 3 samples of this question"):
        uncurse.sweep(tmp_path, pass_at=4)


def test_a_sample_that_ended_in_an_error_is_not_dropped_unasked(tmp_path):
    inspect_log(tmp_path, "a", np.ones((40, 3)), broken=5)
    with pytest.raises(InputError, match=r"a\.json: question q5 of quiz has no score"):
        uncurse.sweep(tmp_path)
    found = [raw(uncurse.sweep(tmp_path, missing=each, **QUICK))["a"] for each in ("drop", "zero")]
    assert found == [1, 39 / 40]


def test_promptfoos_repeats_are_samples_in_each_of_its_formats(tmp_path):
    rows = [
        {"promptIdx": model, "testIdx": 3 * at + sample, "success": bool(hit), "score": 0.5}
        | {"provider": {"id": "echo", "label": ""}, "prompt": {"label": "ab"[model]}}
        | {"testCase": {"vars": {"word": f"w{at}"}}}
        for (model, at, sample), hit in np.ndenumerate(HITS)
    ]
    write_lines(tmp_path / "out.jsonl", rows)
    (tmp_path / "out.json").write_text(json.dumps({"evalId": "e", "results": {"results": rows}}))
    said = np.where(HITS, "PASS", "FAIL").reshape(2, -1).T
    (tmp_path / "out.csv").write_text(
        "word,[echo] a,Status,Score,[echo] b,Status,Score\n"
        + "".join(f"w{at // 3},x,{a},0.50,y,{b},0.50\n" for at, (a, b) in enumerate(said))
    )
    for path in tmp_path.iterdir():
        result = uncurse.sweep(path, **QUICK)
        assert result.size == 40
        assert raw(result) == pytest.approx(dict(zip("ab", HITS.mean(axis=(1, 2)), strict=True)))


def test_promptfoos_edited_csv_is_never_read_as_a_plain_table(tmp_path):
    path, rows = tmp_path / "out.csv", [f"w{at},x,PASS,0.5,y,FAIL,0.5" for at in range(9)]
    lines = ["word,[echo] a,STATUS,SCORE,[echo] b,STATUS,SCORE", *rows]
    path.write_text("\n".join(lines))
    assert raw(uncurse.sweep(path, **QUICK)) == {"a": 1, "b": 0}
    for kept in (slice(None, None, -1), slice(-1)):
        path.write_text("\n".join(",".join(line.split(",")[kept]) for line in lines))
        with pytest.raises(InputError, match="not followed by its Status and Score"):
            uncurse.sweep(path)


def test_a_table_for_each_model_and_every_layout_agree_on_pass_at_k(tmp_path):
    wide = pd.DataFrame(HITS.reshape(2, -1).T.astype(int), columns=["a", "b"])
    wide["id"] = wide.index // 3
    wide[["id", "a"]].rename(columns={"a": "acc"}).to_csv(tmp_path / "a.csv", index=False)
    logged = {"columns": ["id", "acc"], "data": wide[["id", "b"]].to_numpy().tolist()}
    (tmp_path / "b.table.json").write_text(json.dumps(logged))
    right = HITS.sum(axis=2)
    expected = np.choose(right, [0, 2 / 3, 1, 1]).mean(axis=1)
    for source, options in (
        (tmp_path, {}),
        (wide, {"id": "id"}),
        (wide.melt("id"), {"id": "id", "label": "variable", "score": "value"}),
    ):
        result = uncurse.sweep(source, pass_at=2, **options, **QUICK)
        assert (result.size, result.score) == (40, "pass@2")
        assert result.table["raw"].tolist() == pytest.approx(expected)


def test_the_exports_of_weights_and_biases(tmp_path):
    runs = [
        SimpleNamespace(
            name=name,
            id=name * 2,
            state=state,
            created_at=f"2026-03-0{3 - at}T10:00:00Z",
            summary_metrics={"val": {"acc": acc}, "_step": 9, "_odd": float("nan")},
            config={"lr": at + 1},
        )
        for at, (name, state, acc) in enumerate(
            [("c", "finished", 0.8), ("b", "crashed", 0.9), ("a", "finished", 0.7)]
        )
    ]
    download = pd.DataFrame(
        [(r.name, r.state, r.created_at, 60, r.summary_metrics["val"]["acc"]) for r in runs],
        columns=["Name", "State", "Created", "Runtime", "val.acc"],
    )
    goal = {"metric": {"name": "val.acc", "goal": "maximize"}}
    for source in (download, runs, SimpleNamespace(runs=runs, config=goal, best_run=None)):
        result = uncurse.sweep(source, n=100, **QUICK)
        assert result.history["trials"].to_dict() == {"a": 1, "c": 3}
    guide = pd.DataFrame(
        [(r.summary_metrics, r.config, r.name) for r in runs[::2]],
        columns=["summary", "config", "name"],
    )
    guide.to_csv(tmp_path / "project.csv")
    for source in (guide, tmp_path / "project.csv"):
        assert uncurse.sweep(source, **QUICK).winner_params == {"lr": 1}


def test_tasks_that_number_their_questions_alike_are_no_repeats(tmp_path):
    for model, hits in zip("ab", HITS, strict=True):
        rows = {"task": np.repeat(["x", "y"], 20), "id": [*range(20)] * 2, "acc": 1 * hits[:, 0]}
        pd.DataFrame(rows).to_csv(tmp_path / f"{model}.csv", index=False)
    assert uncurse.sweep(tmp_path, **QUICK).size == 40
    assert uncurse.sweep(tmp_path, group="task", **QUICK).winners.keys() == {"x", "y"}


def test_runs_without_their_summaries_are_not_taken_for_repeats(tmp_path):
    for minute, hits in enumerate(HITS):
        lm_eval_run(tmp_path, "m", hits[:, 0], minute=minute)
    for summary in list(tmp_path.rglob("results_*")):
        summary.unlink()
    assert list(raw(uncurse.sweep(tmp_path, **QUICK))) == ["m", "m#2"]
