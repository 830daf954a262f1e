"""From a table's columns to a regression in standard units, and back."""

from dataclasses import dataclass

import numpy as np

from uncurse.errors import InputError, check_limit, listing
from uncurse.findings import Caveat
from uncurse.jobs.project.clusters import find_clusters
from uncurse.jobs.project.options import Options
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.duplicates import distinct_columns
from uncurse.stats.multiverse.serial import whitened
from uncurse.stats.projection.problem import Problem
from uncurse.stats.projection.series import has_noisy_measure
from uncurse.tables import Table, design_of

INTERCEPT = "(intercept)"
MOST_TERMS = 25_000
MOST_CELLS = 50_000_000
FEWEST_SPARE_ROWS = 8


@dataclass(frozen=True, eq=False)
class Regression:
    problem: Problem
    table: Table
    """The rows that are used."""
    order: Ints
    """The table's row behind each of the problem's. Sorted, so a shuffle changes nothing."""
    outcome: str
    event: str | None
    """The outcome's value that a logistic model predicts."""
    controls: list[str]
    candidates: list[str]
    terms: list[str]
    centres: Floats
    scales: Floats
    outcome_centre: float
    outcome_scale: float
    caveats: tuple[Caveat, ...]

    def in_own_units(self, coefficients: Floats, terms: Ints) -> Floats:
        """Coefficients (..., terms) in standard units, as the table's units have them."""
        own = coefficients * (self.outcome_scale / self.scales[terms])
        own[..., 0] += self.outcome_centre - own @ self.centres[terms]
        return own


def read_regression(table: Table, options: Options) -> Regression:
    if options.outcome is None:
        raise InputError(f"Name the `outcome`. {table.overview()}")
    outcome = table.column(options.outcome)
    caveats: list[Caveat] = []
    controls, candidates = _roles(table, outcome, options, caveats)
    check_limit(table.name, len(candidates), MOST_TERMS, "candidates", "Name fewer.")
    if options.missing == "drop":
        table = _complete_rows(table, [outcome, *controls, *candidates], caveats)
    values, event = _outcome(table, outcome, options.regression)
    named = [*controls, *(name for name in candidates if name in options.candidates)]
    clusters = find_clusters(table, options, outcome, values, named, candidates)
    if clusters and not clusters.is_candidate and clusters.column not in named:
        candidates = [name for name in candidates if name != clusters.column]
    caveats += clusters.caveats if clusters else []
    cells = len(table) * len(controls + candidates)
    check_limit(table.name, cells, MOST_CELLS, "cells to fit", "Sample the rows.")
    design = design_of(table, controls + candidates, most_cells=MOST_CELLS)
    check_limit(table.name, design.values.size, MOST_CELLS, "cells to fit", "Sample the rows.")

    varies = np.ptp(design.values, axis=0) > 0
    sources = [source for source, kept in zip(design.sources, varies, strict=True) if kept]
    present = set(sources)
    if constant := [name for name in controls + candidates if name not in present]:
        message = f"These columns never vary, so they can explain nothing: {listing(constant)}."
        caveats.append(Caveat("constant_columns", message))
    candidates = [name for name in candidates if name in present]
    if not candidates:
        raise InputError(f"There are no candidates that vary to choose among. {table.overview()}")
    first = {source: place for place, source in reversed(list(enumerate(sources, 1)))}
    starts = np.array([*(first[name] for name in candidates), len(sources) + 1])
    if len(table) < starts[0] + FEWEST_SPARE_ROWS:
        raise InputError(
            f"{table.name} has {len(table)} usable rows. With {starts[0] - 1} control terms, "
            f"at least {starts[0] + FEWEST_SPARE_ROWS} are needed."
        )

    columns = np.vstack([np.ones(len(table)), design.values.T[varies]])
    centres, scales = _moments(columns)
    centres[0], scales[0] = 0, 1
    columns -= centres[:, None]
    columns /= scales[:, None]
    centre, scale = (0.0, 1.0) if event else map(float, _moments(values))
    order = np.lexsort([np.round(np.sqrt(np.arange(len(columns))) @ columns, 8), values])
    standard = (values - centre) / scale
    # An outside model's draws are of the rows as they are.
    if clusters and clusters.series and event is None and options.reference is None:
        white, memory = whitened(np.vstack([columns, standard]), clusters.series)
        in_time = white[:, clusters.series.ordered()[0]]
        if memory and has_noisy_measure(in_time[:-1], in_time[-1]):
            memory = 0.0
        if memory:
            columns, standard = white[:-1], white[-1]
        message = (
            f"The noise carries over, with a correlation of {memory:.2f} between neighbouring "
            "periods. That was taken out of every column, so elpd and RMSE score what is new in "
            "each period."
        )
        caveats += [Caveat("whitened", message)] * (memory > 0)
    groups = clusters.codes[order] if clusters else None
    columns = np.ascontiguousarray(columns[:, order])
    problem = Problem(columns, standard[order], starts, event is not None, groups)
    names = [INTERCEPT, *np.array(design.names, dtype=object)[varies]]
    caveats += _copies(problem, names)
    return Regression(
        *(problem, table, order, outcome, event, controls, candidates, names),
        *(centres, scales, centre, scale, tuple(caveats)),
    )


def _moments(values: Floats) -> tuple[Floats, Floats]:
    """Means and deviations along the last axis, in any units that a float can hold."""
    size = np.abs(values).max(axis=-1)
    relative = values / size[..., None]
    return size * relative.mean(axis=-1), size * relative.std(axis=-1)


def _roles(
    table: Table, outcome: str, options: Options, caveats: list[Caveat]
) -> tuple[list[str], list[str]]:
    """A pattern may cover the outcome or a control; naming one twice outright is a mistake."""
    named = {name.casefold() for name in options.candidates}
    if outcome.casefold() in named | {name.casefold() for name in options.controls}:
        raise InputError(f"'{outcome}' is the outcome, so it cannot also predict it.")
    controls = [name for name in table.select(options.controls) if name != outcome]
    offered = table.select(options.candidates) if options.candidates else table.columns
    taken = {outcome, *controls}
    candidates = [name for name in offered if name not in taken]
    unfit = {name: why for name in controls + candidates if (why := _unfit(table, name))}
    for name, why in unfit.items():
        if name in controls or name.casefold() in named:
            raise InputError(f"{table.place(name)} {why}, so it cannot be a predictor.")
    if not options.candidates:
        # In a table that is sorted by the outcome, row numbers would predict it all too well.
        unfit |= {name: "counts the rows" for name in candidates if table.counts_rows(name)}
    if unfit:
        left_out = listing(f"{name} ({why})" for name, why in unfit.items())
        caveats.append(Caveat("unused_columns", f"These were not candidates: {left_out}."))
    return controls, [name for name in candidates if name not in unfit]


def _unfit(table: Table, column: str) -> str:
    kind = table.kind(column)
    if kind == "text" and len(table.categories(column)[0]) > max(len(table) / 2, 5):
        return "has a different label in most rows"
    return {"date": "holds dates", "empty": "is empty"}.get(kind, "")


def _complete_rows(table: Table, columns: list[str], caveats: list[Caveat]) -> Table:
    gaps = {
        name: np.isnan(table.numbers(name, missing="keep"))
        if table.kind(name) == "number"
        else table.labels(name) == ""
        for name in columns
        # Among a predictor's labels, the empty one is a category like the others.
        if table.kind(name) == "number" or name == columns[0]
    }
    incomplete = np.any(list(gaps.values()), axis=0)
    if incomplete.any():
        where = listing(f"{name} ({gap.sum():,})" for name, gap in gaps.items() if gap.any())
        message = f"{incomplete.sum():,} of {len(table):,} rows were left out for gaps in: {where}."
        caveats.append(Caveat("rows_dropped", message))
    return table.take(~incomplete)


def _outcome(table: Table, column: str, family: str) -> tuple[Floats, str | None]:
    """The values, and for a logistic model the one that counts as 1: the higher, or the later."""
    if table.kind(column) == "text":
        levels, codes = table.categories(column, missing="refuse")
        values = codes.astype(np.float64)
        if len(levels) > 2 or family == "linear":
            wanted = "numbers" if family == "linear" else "numbers or two labels"
            raise InputError(f"{table.place(column)} must hold {wanted}, not: {listing(levels)}.")
    else:
        values = table.numbers(column)
        levels = tuple(f"{value:g}" for value in np.unique(values)[:9])
    if len(levels) < 2:
        raise InputError(f"{table.place(column)} never varies, so there is nothing to predict.")
    if family == "logistic" and len(levels) > 2:
        raise InputError(
            f"{table.place(column)} must have two values for a logistic model, "
            f"not: {', '.join(levels[:5])}{', ...' * (len(levels) > 5)}."
        )
    if family == "linear" or len(levels) > 2:
        return values, None
    return (values == values.max()).astype(np.float64), levels[1]


def _copies(problem: Problem, names: list[str]) -> list[Caveat]:
    signs = np.sign(
        problem.columns[np.arange(len(names)), np.argmax(problem.squares > 0.5, axis=1)]
    )
    first, position = distinct_columns(np.round(problem.columns.T * signs, 7))
    pairs = [f"{names[first[k]]} and {names[j]}" for j, k in enumerate(position) if first[k] != j]
    message = (
        f"These columns say the same, so the data cannot choose between them: {listing(pairs, 4)}. "
        "The first of each pair is preferred."
    )
    return [Caveat("identical_columns", message)] if pairs else []
