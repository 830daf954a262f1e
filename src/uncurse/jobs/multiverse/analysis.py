"""A multiverse of the user's own function of the data and the choices."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from uncurse.common.dependence import Dependence
from uncurse.errors import InputError
from uncurse.findings import Caveat
from uncurse.jobs.multiverse.choices import Choice, Specifications, choice, label_of
from uncurse.jobs.multiverse.estimates import MOST_CURVE_VALUES, Estimates
from uncurse.jobs.multiverse.options import Options
from uncurse.mechanism.grid import Failure, run_tasks, workforce
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.codes import partition
from uncurse.stats.multiverse import joint
from uncurse.stats.multiverse.serial import block_length
from uncurse.stats.resampling import resample_counts
from uncurse.stats.student import critical_value, two_sided
from uncurse.tables import Table

_PARTS = ("estimate", "se", "p", "df", "rows")
_SHAPES = "an estimate, (estimate, se), or a dict with estimate and any of se, p, df and rows"


@dataclass(frozen=True)
class _Study:
    function: Callable[..., Any]
    data: pd.DataFrame
    shuffled: list[Any]
    """The columns to shuffle. With none, rows or clusters are drawn with replacement."""
    cluster: Any
    members: list[Ints]
    """The rows of each cluster, or of a series one by one in order of time."""
    block: int
    """How many neighbours among `members` are drawn together."""
    resamples: int
    seed: int

    def fit(self, picked: Mapping[str, Any]) -> Floats:
        return _answer(self.function(self.data.copy(), **picked))

    def resample(self, picked: Mapping[str, Any]) -> Floats:
        """(resamples, parts). Every specification sees the same resamples."""
        answers = np.full((self.resamples, len(_PARTS)), np.nan)
        for number, data in enumerate(self._resampled()):
            try:
                answers[number] = _answer(self.function(data, **picked))
            except Exception:  # The user's code can raise anything. The gaps are counted.
                continue
        return answers

    def _resampled(self) -> Iterator[pd.DataFrame]:
        if self.shuffled:
            rng = np.random.default_rng([self.seed, 5])
            for _ in range(self.resamples):
                data, order = self.data.copy(), rng.permutation(len(self.data))
                for name in self.shuffled:
                    data[name] = data[name].array.take(order)
                yield data
            return
        units = np.arange(len(self.members) or len(self.data))
        for counts in chain.from_iterable(
            resample_counts(len(units), self.resamples, self.seed, self.block)
        ):
            drawn = units.repeat(counts.astype(np.int64))
            parts = [self.members[at] for at in drawn] if self.members else [drawn]
            data = self.data.take(np.concatenate(parts)).reset_index(drop=True)
            if self.cluster is not None:
                # A cluster that is drawn twice is two clusters.
                data[self.cluster] = np.repeat(np.arange(len(parts)), list(map(len, parts)))
            yield data


def declare_choices(options: Options) -> list[Choice]:
    return [
        choice(name, ways.items())
        if isinstance(ways, Mapping)
        else choice(name, [(label_of(way), way) for way in ways])
        for name, ways in options.choices.items()
    ]


def run_analysis(
    source: Any, table: Table, grid: Specifications, options: Options, dependence: Dependence | None
) -> tuple[Estimates, Floats, list[Caveat]]:
    """The estimates, the rows that each says it used, and how the rows were taken to depend."""
    if len(grid) * options.resamples > MOST_CURVE_VALUES:
        raise InputError(
            f"{len(grid):,} specifications times {options.resamples:,} resamples is over the limit "
            f"of {MOST_CURVE_VALUES:,} calls of `analysis`. Lower `resamples` or `max_specs`."
        )
    study = _study(source, table, options, dependence)
    notes = dependence.caveats if dependence and study.cluster is not None else []
    picks = [
        {each.name: each.values[code] for each, code in zip(grid.choices, codes, strict=True)}
        for codes in grid.codes
    ]
    found = Estimates.blank(np.full(len(grid), None))
    answers = np.full((len(grid), len(_PARTS)), np.nan)
    # The function may not be safe to call from several threads, unless the user asks for them.
    with workforce(options.workers or 1, options.executor, options.scheduler) as executor:
        results = run_tasks(study.fit, picks, executor, label="Analysing", failures=(Exception,))
        for at, result in enumerate(results):
            if isinstance(result, Failure):
                found.reasons[at] = result.reason
            else:
                answers[at] = result
        good = np.flatnonzero(found.fitted)
        wanted = [picks[at] for at in good] if options.resamples else []
        again = np.array(run_tasks(study.resample, wanted, executor, label="Resampling"))
    if len(again) and study.block > 1:
        # A few long blocks cut the dependence at their edges and vary too little, as few rows do.
        blocks = len(study.members) / study.block
        student = critical_value(options.alpha, blocks - 1) / critical_value(options.alpha)
        first = answers[good, :1]
        again[..., 0] = first + (again[..., 0] - first) * student * blocks / (blocks - 1)
        message = (
            f"Rows near in time are alike, so they were resampled in blocks of {study.block}. "
            "Where your own errors are smaller than the resamples show, they were widened."
        )
        notes.append(Caveat("serial_correlation", message))
    if len(again):
        dependent = bool(study.members) and not study.shuffled
        _tally(found, good, answers, again, options, dependent)
    found.estimate, found.se, found.p, found.df = _completed(answers)
    return found, answers[:, -1], notes


def _study(source: Any, table: Table, options: Options, dependence: Dependence | None) -> _Study:
    assert options.analysis is not None
    if isinstance(source, pd.DataFrame):
        data = source.reset_index() if any(source.index.names) else source
    else:
        data = pd.DataFrame({name: _column(table, name) for name in table.columns})
    own = {str(label).strip(): label for label in data.columns}
    written = options.treatment
    treatments = table.select(written.values() if isinstance(written, Mapping) else written)
    cluster, members, block = None, [], 1
    if options.cluster:
        name = table.column(options.cluster[0])
        cluster = own.get(name, name)
        members = partition([table.categories(name, missing="refuse")[1]], len(table))
    elif dependence and dependence.clusters is not None:
        cluster = own.get(dependence.column, dependence.column)
        members = partition([dependence.clusters], len(table))
    elif dependence and dependence.series:
        order = dependence.series.ordered()[0]
        numeric = [n for n in table.columns if n != dependence.column and table.kind(n) == "number"]
        values = table.matrix(numeric, missing="keep", infinite=True)[order].T
        block = block_length(np.where(np.isinf(values), 0, values))
        members = list(order[:, None]) if block > 1 else []
    shuffled = [own.get(name, name) for name in treatments]
    return _Study(
        options.analysis, data, shuffled, cluster, members, block, options.resamples, options.seed
    )


def _column(table: Table, name: str) -> Any:
    kind = table.kind(name)
    if kind == "date":
        return table.dates(name, missing="keep")
    if kind == "text":
        labels = table.labels(name)
        return np.where(labels == "", np.array(None), labels)
    return table.numbers(name, missing="keep", infinite=True)


def _answer(returned: Any) -> Floats:
    if isinstance(returned, tuple | list) and 1 <= len(returned) <= 3:
        returned = dict(zip(_PARTS, returned, strict=False))
    elif isinstance(returned, Real):
        returned = {"estimate": returned}
    if not isinstance(returned, Mapping | pd.Series) or "estimate" not in returned:
        raise InputError(f"`analysis` must return {_SHAPES}, not {returned!r:.60}.")
    answer = np.array([returned.get(part, np.nan) for part in _PARTS], dtype=np.float64)
    estimate, se, p, df, _ = answer
    if not np.isfinite(estimate):
        raise InputError(f"The estimate is {estimate}.")
    if returned.get("se") is not None and not 0 < se < np.inf:
        raise InputError(f"The standard error is {se}.")
    if (returned.get("p") is not None and not 0 <= p <= 1) or df <= 0:
        raise InputError(f"The p-value is {p}, on {df} degrees of freedom.")
    return answer


def _completed(answers: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Estimate, standard error, p-value and degrees of freedom, each from the others if need be."""
    estimate, se, p, df, _ = np.moveaxis(answers, -1, 0)
    df = np.where(np.isnan(df), np.inf, df)
    p = np.where(np.isnan(p), two_sided(estimate / se, df), p)
    return estimate, se, p, df


def _tally(
    found: Estimates, good: Ints, answers: Floats, again: Floats, options: Options, dependent: bool
) -> None:
    """Fills in, as well, the standard errors that the function did not give. Those that it gave
    may take `dependent` rows as independent, and are then widened to the resamples' spread."""
    estimates = np.column_stack([answers[good, 0], again[..., 0]])
    errors = np.column_stack([answers[good, 1], again[..., 1]])
    spread = pd.DataFrame(again[..., 0]).std(axis=1).to_numpy()
    bare = np.isnan(errors[:, 0])
    errors[bare] = np.where(spread > 1e-12 * np.abs(estimates[:, 0]), spread, np.nan)[bare, None]
    if dependent:
        errors *= np.fmax(spread / errors[:, 0], 1)[:, None]
        resampled_p = two_sided(estimates[:, 0] / errors[:, 0])
        answers[good, 2] = np.maximum(answers[good, 2], resampled_p)
    answers[good, 1] = errors[:, 0]
    if options.resampling != "shuffle":
        estimates[:, 1:] -= estimates[:, :1]
    z = estimates / errors
    tested = np.isfinite(z[:, 0]) & np.isfinite(z[:, 1:]).any(axis=1)
    found.reasons[good[~tested]] = "Every resample failed, or gave the same estimate."
    good, z, estimates = good[tested], z[tested], estimates[tested]
    _, _, p, df = _completed(answers[good])
    found.z[good], found.p_resampled[good] = z[:, 0], joint.own_p(z)
    bars = joint.significance_bars(z[:, 0], p <= options.alpha, critical_value(options.alpha, df))
    found.tallies = [joint.tally(z, bars, z if options.same_scale is False else estimates)]
