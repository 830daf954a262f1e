"""The grid: how the answer moves over specifications, their stack, and their winner."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from uncurse.errors import InputError, in_full, listing
from uncurse.findings import Caveat, Findings
from uncurse.jobs.mmm.options import Grid, Options
from uncurse.jobs.mmm.study import Study
from uncurse.mechanism.grid import Arrays, Failure, combinations
from uncurse.media.assumptions import Specification
from uncurse.media.data import Market
from uncurse.media.fit import LOST_PRECISION
from uncurse.media.studies.grid import (
    GridFitter,
    families,
    grid_effort,
)
from uncurse.media.studies.shared_chains import EFFECT_DRAWS
from uncurse.stats.arrays import Floats
from uncurse.stats.intervals import interval
from uncurse.stats.model_search import SMALL_DIFFERENCE, Search, audit_search, mixture_summary
from uncurse.stats.resampling import time_block
from uncurse.stats.spread import rank_stability, spread_by_choice
from uncurse.tables import Table

Runner = Callable[[str, Callable[[Any], Arrays], Sequence[Any]], list[Arrays | Failure]]
AXES = ("carryover", "saturation", "control_set", "trend", "roi_prior")


@dataclass(frozen=True)
class Multiverse:
    axes: tuple[Sequence[Any], ...]
    """The options of each choice, in the order of `Specification`'s fields."""
    most: int
    ess: int

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes))

    def specifications(self, seed: int, most: int | None = None) -> list[Specification]:
        picks = combinations([len(axis) for axis in self.axes], most or self.most, seed)
        return [
            Specification(*(axis[k] for axis, k in zip(self.axes, row, strict=True)))
            for row in picks
        ]


def plan_multiverse(table: Table, study: Study, options: Options) -> Multiverse:
    grid = options.grid if isinstance(options.grid, Grid) else Grid()
    if grid.control_sets is None:
        count = len(study.candidates)
        parts = [tuple(part.tolist()) for part in np.array_split(np.arange(count), 3)]
        sets = [(), *parts, tuple(range(count))]
    else:
        sets = [_candidate_set(table, study, names) for names in grid.control_sets]
    axes = (grid.carryover, grid.saturation, sets, grid.trend, grid.roi_prior)
    for name, axis in zip(AXES, axes, strict=True):
        if not axis:
            raise InputError(f"The grid has no {name}. Give it at least one.")
    most = grid.max_specs or _affordable(study.market)
    return Multiverse(tuple(list(dict.fromkeys(axis)) for axis in axes), most, grid.ess)


def _candidate_set(table: Table, study: Study, names: Sequence[str]) -> tuple[int, ...]:
    chosen = table.select(names)
    if strangers := [name for name in chosen if name not in study.candidates]:
        raise InputError(f"`control_sets` names {listing(strangers)}. List it under `candidates`.")
    return tuple(sorted(map(study.candidates.index, chosen)))


def _affordable(market: Market) -> int:
    return 1000 if market.spend.size <= 45_000 else 12


def run_multiverse(
    study: Study, plan: Multiverse, headline: Findings, options: Options, run: Runner
) -> Findings:
    head = headline.frames["table"]
    specifications = plan.specifications(options.seed)
    effort = grid_effort(study.market, plan.ess)
    try:
        fitter = GridFitter.of(study.market, study.assumed, effort, options.seed)
    except LOST_PRECISION as error:  # In the short fits that all specifications build on.
        results: list[Arrays | Failure] = [Failure.of(error)] * len(specifications)
    else:
        results = _fit_all(specifications, fitter, run)
    specs = pd.DataFrame([_labels(study, each) for each in specifications], columns=AXES)
    specs["error"] = [each.reason if isinstance(each, Failure) else "" for each in results]
    fits = [each for each in results if not isinstance(each, Failure)]
    if not fits:
        message = f"None of the {len(specs)} specifications could be fitted: {specs['error'][0]}."
        return Findings("mmm", {"specs": specs}, caveats=(Caveat("failed_fits", message),))

    fitted = specs.index[specs["error"] == ""]

    def stacked(name: str) -> Floats:
        return np.array([each[name] for each in fits])

    # A channel is measured by its ROI or, if it has no spend, by its contribution.
    unit = study.market.total_outcome / np.where(study.paid, study.spend, 1.0)
    means, draws = stacked("mean") * unit, stacked("shares") * unit
    pointwise = stacked("pointwise").T
    search = audit_search(pointwise, seed=options.seed, block=time_block(len(pointwise)))
    winner, plausible = search.luck.winner, search.tied(options.level)
    scores = {
        **{name: stacked(name) for name in ("ess", "rhat", "converged")},
        "elpd": search.elpd,
        "behind": search.behind,
        "behind_se": search.behind_se,
        **{name: stacked(name) for name in ("pareto_k", "unreliable")},
        "weight": search.stacking.weights,
        "plausible": plausible,
        **{f"roi_{name}": means[:, c] for c, name in enumerate(study.channels) if study.paid[c]},
    }
    # A channel called `prior` must not take the place of the choice `roi_prior`.
    specs = specs.join(pd.DataFrame(scores, fitted).rename(columns={"roi_prior": "roi_prior "}))
    for flag in ("converged", "plausible"):
        specs[flag] = specs[flag].eq(True)

    each = interval(draws.transpose(1, 0, 2), options.level) | {"estimate": means}
    effects = pd.DataFrame(
        {
            "spec": np.repeat(fitted, len(study.channels)),
            "channel": np.tile(study.channels, len(fitted)),
            **{name: values.ravel() for name, values in each.items()},
        }
    )
    _, stack_low, stack_high = mixture_summary(draws, search.stacking.weights, options.level)
    contrast = {
        "raw": means[winner],
        "raw_low": each["low"][winner],
        "raw_high": each["high"][winner],
        "winner_gap": means[winner] / head["estimate"].where(head["estimate"] > 0).to_numpy() - 1,
        "stacked": search.stacking.weights @ means,
        "stacked_low": stack_low,
        "stacked_high": stack_high,
        "grid_low": means.min(axis=0),
        "grid_high": means.max(axis=0),
    }
    table = pd.DataFrame(contrast, index=study.channels).mul(
        np.where(study.paid, 1, np.nan), axis=0
    )
    choices = specs.loc[fitted, list(AXES)].to_numpy(dtype=str)
    stability = (
        rank_stability(means[:, study.paid], head["estimate"].to_numpy()[study.paid])
        if study.paid.any()
        else None
    )
    frames = {
        "table": table,
        "specs": specs,
        "spec_effects": effects,
        "spread": _spread(means, choices, headline.arrays["assumed_ratios"], study.channels),
    }
    facts = _search_facts(search, int(fitted[winner]), len(pointwise)) | {
        "tried": len(specs),
        "fitted": len(fitted),
        "possible": plan.size,
        "plausible": int(plausible.sum()),
    }
    if stability is not None:
        ranks = [f"rank_{n + 1}" for n in range(study.paid.sum())]
        frames["ranks"] = pd.DataFrame(stability.rank_shares, table.index[study.paid], ranks)
        facts |= {"same_top": stability.same_top, "same_order": stability.same_order}
    arrays = {f"winner_{name}": fits[winner][name] for name in EFFECT_DRAWS}
    arrays["lucky_leads"] = search.luck.lucky_leads * len(pointwise)
    caveats = tuple(_doubts(specs, table.join(head[["low", "high"]]), facts, plan))
    return Findings("mmm", frames, {"search": facts}, caveats, arrays)


def _spread(
    means: Floats, choices: NDArray[np.str_], ratios: Floats, names: list[str]
) -> pd.DataFrame:
    """Each specification also counts with the prior's level halved and doubled, and without hidden
    demand. Those move it by the `ratios` by which they move the headline."""
    halved, doubled, independent = ratios
    factors = product([halved, 1.0, doubled], [1.0, independent])
    crossed = np.concatenate([means * level * demand for level, demand in factors])
    further = np.repeat([*product("abc", "ab")], len(means), axis=0)
    spread = spread_by_choice(crossed, np.hstack([np.tile(choices, (6, 1)), further]))
    frame = pd.DataFrame(spread.shares.T, names, [*AXES, "prior_level", "confounding"])
    return frame.assign(interactions=spread.interactions, deviation=spread.deviation)


def _fit_all(
    specifications: list[Specification], fitter: GridFitter, run: Runner
) -> list[Arrays | Failure]:
    groups = families(specifications, fitter.baselines.market)
    tasks = [((1, group[0]), [specifications[n] for n in group]) for group in groups]
    results: dict[int, Arrays | Failure] = {}
    for group, found in zip(groups, run("Grid fits", fitter, tasks), strict=True):
        for row, number in enumerate(group):
            results[number] = (
                found
                if isinstance(found, Failure)
                else {name: values[row] for name, values in found.items()}
            )
    return [results[number] for number in range(len(specifications))]


def _labels(study: Study, choices: Specification) -> tuple[str | None, ...]:
    names = [study.candidates[k] for k in choices.candidates or ()]
    if not names or (len(names) == len(study.candidates) > 1):
        label = "all candidates" if names else "no candidates"
    else:
        is_run = len(names) > 3 and np.ptp(choices.candidates or ()) == len(names) - 1
        label = f"{names[0]} to {names[-1]} ({len(names)})" if is_run else " + ".join(names)
    return choices.carryover, choices.saturation, label, choices.trend, choices.roi_prior


def _search_facts(search: Search, winner: int, periods: int) -> dict[str, Any]:
    luck = search.luck
    return {
        "winner": winner,
        "lead": luck.lead * periods,
        "lucky_lead": luck.lucky_lead * periods,
        "p_lead": luck.p if luck.lead * periods >= SMALL_DIFFERENCE else 1.0,
        "p_clear_winner": luck.p_runner_up
        if (search.behind < SMALL_DIFFERENCE).sum() == 1
        else 1.0,
        "effective_tries": luck.effective_rivals,
        "stacking_gap": search.stacking.gap,
        "stacking_certified": search.stacking.certified,
    }


def _doubts(
    specs: pd.DataFrame, table: pd.DataFrame, facts: dict[str, Any], plan: Multiverse
) -> Iterator[Caveat]:
    fitted = specs[specs["error"] == ""]
    if len(fitted) < len(specs):
        reasons = listing(specs["error"][specs["error"] != ""].unique(), 2)
        message = f"{len(fitted)} of {len(specs)} specifications were fitted. Failed: {reasons}."
        yield Caveat("failed_fits", message)
    if len(specs) < plan.size:
        yield Caveat(
            "sampled_grid",
            f"The grid is a balanced sample of {len(specs)} of its {plan.size:,} specifications. "
            "Set `max_specs` under [grid] in a plan to fit more.",
        )
    if len(short := fitted[~fitted["converged"]]):
        yield Caveat(
            "grid_not_converged",
            f"Sampling fell short in {len(short)} of {len(fitted)} specifications (least effective "
            f"sample size {short['ess'].min():.0f}). The headline does not rest on them.",
        )
    if shaky := specs["unreliable"][facts["winner"]]:
        yield Caveat(
            "high_pareto_k",
            f"The best specification's score may be optimistic: for {shaky:.0f} of its periods it "
            "rests on few draws. The headline does not rest on it.",
        )
    if not facts["stacking_certified"]:
        message = f"The stacking weights may be {facts['stacking_gap']:.2g} elpd short of the best."
        yield Caveat("stacking_gap", message)
    outside = tuple(table.index[(table["raw"] < table["low"]) | (table["raw"] > table["high"])])
    if outside:
        yield Caveat(
            "winner_disagrees",
            f"For {in_full(outside)}, the best-scoring specification lies outside the headline's "
            "interval. The specification curves show which choice moves it.",
            outside,
        )
