"""Split a table, and put the test rows' labels out of reach."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from uncurse.common.randomisation import declines, find_units
from uncurse.common.scoring import Scorer
from uncurse.errors import InputError, listing
from uncurse.findings import Caveat, Findings
from uncurse.jobs.holdout import splits
from uncurse.jobs.holdout.identifiers import renumbered
from uncurse.jobs.holdout.leaks import Likeness, leaking_identifiers
from uncurse.jobs.holdout.options import Seal
from uncurse.record import sealed
from uncurse.record.chain import Entry, append
from uncurse.record.disk import explained, file_digest, sync_file, sync_folder
from uncurse.record.exports import holds_formula, write_arrow_csv
from uncurse.stats.arrays import Ints
from uncurse.tables import Table, read_table
from uncurse.tables.rewriting import as_arrow, as_given, beyond_csv

_FEW = 30
_FEWEST_PEOPLE = 5


def run(source: Any, options: Seal) -> Findings:
    key_file = _checked_places(options)
    table = read_table(source, **options.reading)
    label = table.column(options.outcome)
    guessing = not (options.cluster or options.time)
    options, guessed = _with_cluster(table, label, options)
    for column in filter(None, (options.cluster, options.time)):
        if table.column(column) == label:
            raise InputError(f"A split by the label itself, {label!r}, would give the labels away.")
    if sealed.ROW in map(str.casefold, table.columns):
        raise InputError(f"{table.name} has a column {sealed.ROW}, a name that the seal needs.")
    metric = options.metric or _usual_metric(table, label)
    rows = as_arrow(table)
    likeness = Likeness(table, rows, label, options)
    cases = likeness.cases() if guessing and not guessed else None
    split = splits.split(table, options, cases)
    secret = _secret(table, label, metric, split, options)
    copies, leaks = likeness.across(split)
    leaks += [] if cases is None else [_about_cases(cases)]
    leaks += [_about_copy(name, options.renumber) for name in likeness.label_copies]
    leaking = leaking_identifiers(table, rows, label, split, options)
    leaking = [name for name in leaking if name not in likeness.label_copies]
    leaks += [_about_identifier(name, options.renumber) for name in leaking]
    rows = as_given(table, rows)
    if leaking and options.renumber:
        rows = renumbered(rows, leaking, int(table.fingerprint(), 16))
    rows = rows.drop_columns(likeness.label_copies if options.renumber else [])
    suffix, caveats = _format(source, rows, options)
    test = rows.drop_columns([label]).take(split.test)
    parts = {
        f"train.{suffix}": rows.take(split.train),
        f"test.{suffix}": test.add_column(0, sealed.ROW, pa.array(np.arange(1, len(test) + 1))),
    }
    terms = {
        "label": label,
        "metric": metric,
        "positive": options.positive,
        "ladder": options.ladder,
        "step": options.step,
        "by": "time" if options.time else "group" if options.cluster else "random",
        "column": options.time or options.cluster,
        "train_rows": len(split.train),
        "test_rows": len(split.test),
        "duplicated": len(copies),
    }
    entry = _write(options.to, key_file, parts, secret, terms | {"columns": test.column_names})
    facts = terms | {"folder": options.to, "key": key_file, "head": entry["hash"]}
    facts |= {f"{name.partition('.')[0]}_file": options.to / name for name in parts}
    sizes = pd.DataFrame({"rows": [len(split.train), len(split.test)]}, index=["train", "test"])
    sizes["share"] = sizes["rows"] / len(table)
    caveats = [*table.caveats, *guessed, *leaks, *_doubts(table, split, options), *caveats]
    return Findings("holdout seal", {"table": sizes, "duplicates": copies}, facts, tuple(caveats))


def _with_cluster(table: Table, label: str, options: Seal) -> tuple[Seal, list[Caveat]]:
    """A person on both sides lets a model memorise them, and makes the interval too narrow."""
    if options.cluster and declines(table, options.cluster):
        return replace(options, cluster=None), []
    if options.cluster or options.time:
        return options, []
    nothing = np.zeros(len(table), dtype=np.int64)
    found = find_units(table, None, [label], nothing, nothing[:1], people_only=True)
    if not found or len(table.categories(found[0])[0]) < _FEWEST_PEOPLE:
        return options, []
    message = (
        f"{found[0]!r} repeats, so each one's rows stay on one side, and the score is for new "
        "ones. `cluster` names another column, or none."
    )
    return replace(options, cluster=found[0]), [Caveat("clustered", message)]


def _about_cases(cases: Ints) -> Caveat:
    message = (
        f"{len(cases) - cases.max() - 1:,} rows repeat an earlier one, so equal rows stay on one "
        "side, and the score is for new ones. With `cluster` none, the split is by row."
    )
    return Caveat("duplicates_kept_together", message)


def _about_copy(name: str, removed: bool) -> Caveat:
    where = "and is in the test file."
    if removed:
        where = "so it is in neither file. To keep it, seal with `renumber` off (--no-renumber)."
    return Caveat("label_leak", f"The column {name!r} gives the label away, {where}")


def _about_identifier(name: str, replaced: bool) -> Caveat:
    cause = f"The order of {name!r} gives the label away, as when the source is sorted by label"
    if not replaced:
        return Caveat("label_leak", f"{cause}, and it is in the test file.")
    return Caveat(
        "renumbered",
        f"{cause}, so both files hold random numbers in its place. Join other tables on it before "
        "you seal. If it is a true predictor, seal again with `renumber` off (--no-renumber).",
    )


def _checked_places(options: Seal) -> Path:
    folder = options.to.resolve()
    key_file = options.key or sealed.default_key(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{options.to} exists already. Name a new folder with `to` (--to).")
    if key_file.resolve().is_relative_to(folder):
        raise InputError(f"The key must not lie in {options.to}, with the labels that it opens.")
    for path in (key_file, sealed.witness_of(key_file)):
        if os.path.lexists(path):
            raise InputError(f"{path} exists already. Name a new file with `key` (--key).")
    return key_file


def _usual_metric(table: Table, label: str) -> str:
    if table.kind(label) != "number":
        return "accuracy"
    values = np.unique(table.numbers(label))
    if (values % 1).any():
        return "squared_error"
    if len(values) > 2:
        raise InputError(
            f"{table.place(label)} holds {len(values):,} different whole numbers. Set `metric`: "
            "accuracy or f1 if they are classes, squared_error or absolute_error if amounts."
        )
    return "accuracy"


def _secret(
    table: Table, label: str, metric: str, split: splits.Split, options: Seal
) -> dict[str, Any]:
    """Labels have a fixed width, so that the file's size does not count the classes' rows."""
    if table.kind(label) == "number" or metric.endswith("_error"):
        secret: dict[str, Any] = {
            "labels": table.numbers(label, low=-1e100, high=1e100)[split.test]
        }
    else:
        names, codes = table.categories(label, missing="refuse")
        secret = {"labels": codes[split.test].astype(np.int64), "classes": np.array(names)}
    # Whatever would make the metric impossible is refused now, before anyone has trained.
    scorer = Scorer(table.take(split.test), label, metric, options.positive)
    scorer.finisher(scorer.codes)
    return secret | ({} if split.clusters is None else {"clusters": split.clusters})


def _format(source: Any, rows: Any, options: Seal) -> tuple[str, list[Caveat]]:
    is_parquet = isinstance(source, str | os.PathLike) and Path(source).suffix == ".parquet"
    complex_columns = beyond_csv(rows)
    if complex_columns and options.format == "csv":
        raise InputError(f"CSV cannot hold {listing(complex_columns)}. Set `format` to parquet.")
    if options.format == "parquet" or complex_columns or (is_parquet and options.format is None):
        return "parquet", []
    if not (risky := holds_formula(rows)):
        return "csv", []
    outcome = "gained an apostrophe" if options.format else "was kept as it is, in Parquet files"
    message = f"Text that a spreadsheet would run, in {listing(risky)}, {outcome}."
    return options.format or "parquet", [Caveat("formula_text", message)]


def _doubts(table: Table, split: splits.Split, options: Seal) -> list[Caveat]:
    caveats = []
    if left_out := len(table) - len(split.train) - len(split.test):
        caveats.append(Caveat("gap_rows", f"The {left_out:,} rows of the gap are in neither file."))
    if len(split.test) < _FEW:
        message = f"With only {len(split.test)} test rows, a score will say little."
        caveats.append(Caveat("few_rows", message))
    if options.time and split.clusters is None:
        message = "The test rows share one period, so the interval cannot show how periods differ."
        caveats.append(Caveat("one_period", message))
    return caveats


def _write(
    folder: Path, key_file: Path, parts: dict[str, Any], secret: dict[str, Any], terms: Any
) -> Entry:
    """The folder appears whole or not at all, and never without its key."""
    folder, key = folder.resolve(), sealed.new_key()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".uncurse-sealing-", dir=folder.parent)
    except OSError as error:
        raise InputError(f"Cannot create {folder}: {error.strerror}.") from None
    with explained(f"Cannot write {folder}", "Nothing was sealed."), scratch:
        staging = Path(scratch.name) / "holdout"
        staging.mkdir()
        for name, part in parts.items():
            _write_rows(part, staging / name)
            sync_file(staging / name)
        files = {name: file_digest(staging / name) for name in parts}
        body = {"version": sealed.VERSION, **terms, "files": files}
        entry = append(staging / sealed.LOOKS, "seal", body)
        sealed.write_sealed(staging / sealed.LABELS, secret, key, entry)
        sealed.write_key(key_file, key, entry)
        if folder.exists():
            # It is empty, but may be the working folder. The ledger makes it a holdout, so is last.
            for name in (*parts, sealed.LABELS, sealed.LOOKS):
                (staging / name).rename(folder / name)
        else:
            try:
                staging.rename(folder)
            finally:
                if staging.exists():
                    key_file.unlink()
    sync_folder(folder.parent)
    return entry


def _write_rows(rows: Any, path: Path) -> None:
    if path.suffix == ".csv":
        write_arrow_csv(rows, path)
    else:
        import pyarrow.parquet

        pyarrow.parquet.write_table(rows, path)
