"""Benchmark shopping: a table of models by benchmarks, of which only some were reported."""

import numpy as np
import pandas as pd

from uncurse.common.labels import naming_column
from uncurse.errors import InputError, check_limit, listing, suggestion
from uncurse.findings import Caveat, Findings
from uncurse.jobs.sweep.direction import direction
from uncurse.jobs.sweep.importers import Log
from uncurse.jobs.sweep.rows import row_names
from uncurse.stats.arrays import Floats
from uncurse.stats.search.shopping import pooled_advantages, subset_test
from uncurse.tables import Table

_MOST_BENCHMARKS = 5_000


def shopping(log: Log) -> Findings:
    table, options = log.table, log.options
    numbers = [name for name in table.columns if table.kind(name) == "number"]
    label = options.label or naming_column(table, numbers, repeats=True)
    names, caveats = row_names(table, label)
    if len(names) < 2:
        raise InputError(f"{table.name} needs a row for each of at least two models.")
    benchmarks, left_out = _benchmarks(log, label)
    reported = np.isin(benchmarks, table.select(options.reported))
    minimize, assumed = direction(log, benchmarks)
    scores = _comparable(log, benchmarks) * (-1 if minimize else 1)

    baseline = None if options.baseline is None else _row(names, options.baseline, "baseline")
    advantages = scores - (_others(scores) if baseline is None else scores[baseline])
    raw = advantages[:, reported].mean(axis=1)
    rivals = np.where(np.arange(len(raw)) == baseline, np.nan, raw)
    if np.isnan(rivals).all():
        row, at = np.argwhere(np.isnan(scores) & reported)[0]
        raise InputError(
            f"{table.place(benchmarks[at], int(row))} is empty, and no model and its baseline "
            "both have every reported benchmark."
        )
    best = int(np.nanargmax(raw))
    model = (
        int(np.nanargmax(rivals)) if options.model is None else _row(names, options.model, "model")
    )
    if model == baseline:
        raise InputError("The options `model` and `baseline` must name different rows.")
    own, known = advantages[model], ~np.isnan(advantages[model])
    if not known[reported].all():
        lacking = listing(np.array(benchmarks)[reported & ~known])
        raise InputError(f"'{names[model]}' or its baseline has no score on: {lacking}.")
    pooled = pooled_advantages(advantages, options.level)
    found = subset_test(own[known], reported[known], np.random.default_rng(options.seed))

    columns = {"raw": raw, "estimate": pooled.estimate, "low": pooled.low, "high": pooled.high}
    models = pd.DataFrame(columns, index=pd.Index(names, name="model"))
    models["benchmarks"] = np.sum(~np.isnan(advantages), axis=1)
    each = pd.DataFrame(
        {"advantage": own, "reported": reported}, pd.Index(benchmarks, name="benchmark")
    )
    facts = {
        "winner": names[best],
        "kind": "benchmarks",
        "minimize": minimize,
        "model": names[model],
        "baseline": options.baseline,
        "p_subset": found.by_random_choice,
        "p_shopping": found.by_shopping,
        "exact": found.exact,
    }
    caveats += [*left_out, *assumed, *_doubts(log, models, len(benchmarks), names[model])]
    frames = {"table": models, "benchmarks": each}
    return Findings("sweep", frames, facts, tuple(caveats), {"subsets": found.subsets})


def _row(names: list[str], wanted: str, option: str) -> int:
    if wanted not in names:
        raise InputError(
            f"The {option} '{wanted}' is not in the table. {suggestion(wanted, names)}"
        )
    return names.index(wanted)


def _others(scores: Floats) -> Floats:
    """For each model and benchmark, the mean of the other models."""
    known = ~np.isnan(scores)
    counts = known.sum(axis=0) - known
    return np.asarray((np.nansum(scores, axis=0) - scores) / np.where(counts > 0, counts, np.nan))


def _scale(table: Table, column: str) -> str:
    values = table.numbers(column, missing="keep")
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    return "other" if least < 0 or most > 100 else "share" if most <= 1 else "percent"


def _benchmarks(log: Log, label: str | None) -> tuple[list[str], list[Caveat]]:
    table, options = log.table, log.options
    reported = table.select(options.reported)
    label = label and table.column(label)
    free = table.select(options.benchmarks) or [name for name in table.columns if name != label]
    check_limit(table.name, len(free), _MOST_BENCHMARKS, "benchmarks", "Name `benchmarks`.")
    if options.benchmarks:
        return list(dict.fromkeys([*free, *reported])), []
    scales = {_scale(table, name) for name in reported}
    chosen = [
        name
        for name in free
        if name in reported or (table.kind(name) == "number" and _scale(table, name) in scales)
    ]
    others = [name for name in free if name not in chosen]
    message = (
        f"The benchmarks were taken to be: {listing(chosen, 12)}. "
        + (f"Left out: {listing(others)}. " if others else "")
        + "Name them with `benchmarks`."
    )
    return chosen, [Caveat("benchmarks_assumed", message)]


def _comparable(log: Log, benchmarks: list[str]) -> Floats:
    """Models by benchmarks, in units that can be averaged."""
    scores = log.table.matrix(benchmarks, missing="keep")
    sizes = pd.DataFrame(np.abs(scores)).max().to_numpy()
    if log.options.standardize:
        spread = pd.DataFrame(scores).std().to_numpy()
        return np.asarray(scores / np.where(spread > 0, spread, 1))
    small, large = (
        int(np.nan_to_num(sizes, nan=np.inf).argmin()),
        int(np.nan_to_num(sizes).argmax()),
    )
    scales = {_scale(log.table, benchmarks[at]) for at in (small, large)}
    if len(scales) > 1 and sizes[large] > 20 * sizes[small]:
        raise InputError(
            f"'{benchmarks[large]}' reaches {sizes[large]:g} and '{benchmarks[small]}' only "
            f"{sizes[small]:g}, so a mean would be about the first alone. Put the benchmarks on "
            "one scale, or set `standardize`."
        )
    return scores


def _doubts(log: Log, models: pd.DataFrame, benchmarks: int, model: str) -> list[Caveat]:
    caveats = []
    fewer = models.index[models["benchmarks"] < benchmarks]
    if len(fewer):
        message = "Some models, or the baseline, lack a benchmark. They are pooled over the rest."
        caveats.append(Caveat("benchmarks_missing", message, tuple(fewer)))
    if log.options.model is None and len(models) > 2:
        message = (
            f"'{model}' was chosen as the best on the reported benchmarks, and the figures do not "
            "allow for that choice. Name the report's own model with `model`."
        )
        caveats.append(Caveat("model_chosen", message, (model,)))
    return caveats
