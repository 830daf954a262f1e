"""Each fit, reduced to what the comparison needs, so that only one is in memory at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median_low
from typing import Any

import numpy as np

from uncurse.errors import InputError, listing
from uncurse.findings import Caveat
from uncurse.jobs.compare.options import Options
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.convergence import convergence
from uncurse.stats.intervals import interval
from uncurse.stats.psis import Loo, psis_loo
from uncurse.tables.fits.fit import OutsideFit, Rows, Wanted
from uncurse.tables.fits.importers import read_fit
from uncurse.tables.fits.labelled import Saved
from uncurse.tables.fits.objects import UNNAMED
from uncurse.tables.fits.sources import open_draws

QUANTILES = 2000
"""Every posterior is mixed as this many evenly spaced quantiles, whatever its number of draws."""

_SAME = "Scores can be compared only on the same observations of the same outcome."


@dataclass(frozen=True, eq=False)
class Scored:
    fit: OutsideFit
    """Without its log-likelihood, and with `QUANTILES` sorted values in place of its draws."""
    loo: Loo | None
    summary: Floats
    """(3, quantities): mean, low and high."""
    draws: int
    rhat: float


def score(name: str, source: Any, options: Options) -> list[Scored]:
    wanted = Wanted(options.parameters, options.log_likelihood)
    with open_draws(source, name, **options.reading) as saved:
        several = isinstance(source, Path) and source.suffix == ".npz"
        parts = _models_within(saved, wanted) if several else [saved]
        return [_reduced(read_fit(part, wanted), options.level) for part in parts]


def _models_within(saved: Saved, wanted: Wanted) -> Iterator[Saved]:
    """An archive of nothing but matrices holds a log-likelihood for each model."""
    arrays = saved.groups.get("posterior", {})
    named = wanted.parameters or wanted.log_likelihood or any("lik" in name for name in arrays)
    if named or not arrays or any(read().values.ndim < 2 for read in arrays.values()):
        yield saved
        return
    for key, read in arrays.items():
        name = saved.name if len(arrays) == 1 else f"{saved.name}/{key}"
        yield Saved(name, {"posterior": {UNNAMED: read}})


def _reduced(fit: OutsideFit, level: float) -> Scored:
    chains, length, count = fit.draws.values.shape
    ordered = np.sort(fit.draws.values.reshape(chains * length, count), axis=0)
    summary, quantiles, rhat = np.empty((3, 0)), np.empty((QUANTILES, 0)), np.nan
    if count:
        summary = np.vstack(list(interval(ordered, level).values()))
        quantiles = ordered[(2 * np.arange(QUANTILES) + 1) * len(ordered) // (2 * QUANTILES)]
        rhat = float(np.fmax.reduce(convergence(fit.draws.values).rhat))
    return Scored(
        replace(fit, log_lik=None, draws=replace(fit.draws, values=quantiles[None])),
        None if fit.log_lik is None else psis_loo(fit.log_lik),
        summary,
        len(ordered) if fit.log_lik is None else len(fit.log_lik),
        rhat,
    )


def per_common_spend(models: Sequence[Scored]) -> tuple[list[Scored], list[Caveat]]:
    """Each ROI over one total for its channel: the fits' median, or the lower of the middle two.

    Fits of the same rows credit a channel with comparable amounts, even if one was given its
    impressions and another its cost. Their ratios to those totals could not be mixed.
    """
    totals: dict[str, list[float]] = {}
    for draws in (model.fit.draws for model in models):
        if draws.spend is not None:
            for name, total in zip(draws.names, draws.spend, strict=True):
                totals.setdefault(name, []).append(total)
    differing = tuple(name for name, each in totals.items() if max(each) > 1.001 * min(each))
    if not differing:
        return list(models), []

    def rescaled(model: Scored) -> Scored:
        if (draws := model.fit.draws).spend is None:
            return model
        common = np.array([median_low(totals[name]) for name in draws.names])
        ratio = draws.spend / common
        fit = replace(model.fit, draws=replace(draws, values=draws.values * ratio, spend=common))
        return replace(model, fit=fit, summary=model.summary * ratio)

    message = (
        f"The fits disagree on what was spent on {listing(differing)}, as when one was given "
        "impressions. So every fit's ROI is over the same total, which the table shows."
    )
    return [rescaled(model) for model in models], [Caveat("spend_differs", message, differing)]


def aligned(models: Sequence[Scored]) -> list[Ints | slice]:
    """How to put each model's rows in the first one's order. Different data is refused."""
    described = [model.fit for model in models if model.fit.rows.count is not None]
    if not described:
        return [slice(None)] * len(models)
    # The fit that says most about its rows is the one that can expose a mismatch.
    first = max(described, key=lambda f: (f.rows.values is not None, f.rows.labels is not None))
    orders = [_order(first, model.fit) for model in models]
    labelled = [fit for fit in described if fit.rows.labels is not None]
    for alike in (labelled, [fit for fit in described if fit.rows.outcome]):
        for fit in alike[1:]:
            _order(alike[0], fit)
    return orders


def _order(first: OutsideFit, other: OutsideFit) -> Ints | slice:
    ours, theirs = first.rows, other.rows
    pair = f"{first.name} and {other.name}"
    order: Ints | slice = slice(None)
    if theirs.count is None:
        return order
    if ours.count != theirs.count:
        raise InputError(
            f"{pair} were fitted to different rows: {ours.count:,} and {theirs.count:,} "
            f"observations. {_SAME}"
        )
    strangers: list[str] = []
    if ours.labels is not None and theirs.labels is not None:
        own_order, other_order = (
            np.argsort(r, kind="stable") for r in (ours.labels, theirs.labels)
        )
        if np.array_equal(ours.labels[own_order], theirs.labels[other_order]):
            order = other_order[np.argsort(own_order)]
        else:
            strangers = np.setxor1d(ours.labels, theirs.labels).tolist() or ["repeated labels"]
    if ours.values is not None and theirs.values is not None:
        _check_outcomes(pair, ours, theirs.values[order])
    elif strangers:
        raise InputError(
            f"{pair} were fitted to different rows: only one has {listing(strangers, 3)}. {_SAME}"
        )
    elif ours.outcome and theirs.outcome and ours.outcome != theirs.outcome:
        raise InputError(
            f"{pair} model different outcomes: '{ours.outcome}' and '{theirs.outcome}'. {_SAME} "
            "If these are two names for one outcome, list both in `log_likelihood`."
        )
    return order


def _check_outcomes(pair: str, ours: Rows, theirs: Floats) -> None:
    assert ours.values is not None
    # The slack bears single precision, in which some samplers keep their data.
    slack = 1e-7 * np.abs(np.nan_to_num(ours.values)).max()
    differs = ~np.isclose(ours.values, theirs, rtol=1e-6, atol=slack, equal_nan=True)
    if differs.any():
        row = int(differs.argmax())
        place = row + 1 if ours.labels is None else ours.labels[row]
        raise InputError(
            f"{pair} were fitted to different outcomes or rows: observation {place} is "
            f"{ours.values[row]:.8g} in one and {theirs[row]:.8g} in the other. {_SAME}"
        )
