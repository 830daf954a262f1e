"""Work out a design's figures, how they move, and the sample size that meets the limits."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from uncurse.errors import InputError
from uncurse.findings import Caveat, Findings
from uncurse.jobs.design.options import MOST_UNITS, Options
from uncurse.jobs.design.scenarios import FEWEST_EVENTS, Scenarios, scenarios_of
from uncurse.stats.arrays import Bools, Floats
from uncurse.stats.best_of_many import expected_best
from uncurse.stats.power import bisect_least
from uncurse.stats.student import critical_value

_USUAL_POWER = 0.8
_THRESHOLDS = (0.05, 0.01, 0.005, 0.001, 0.0005)


def run(options: Options) -> Findings:
    if options.solving and not options.limited:
        options = replace(options, min_power=_USUAL_POWER)
    plans = scenarios_of(options)
    counted = options.solving or options.n is not None
    needs: dict[str, Floats] = {}
    if options.limited:
        needed = _needed(plans, options, counted)
        if options.solving:
            _refuse_unreachable(plans, needed)
            plans = replace(plans, size=needed)
        needs = {"needed_n": needed} if counted else {"needed_multiple": needed}
        needs["needed_se"] = plans.deviation / np.sqrt(needed)

    first = plans.take(np.zeros(1, dtype=np.int64))
    frames = {"table": _frame(plans, counted, needs), "thresholds": _thresholds(first)}
    if first.effect[0]:
        frames["sizes"] = _sizes(first, counted, needed[0] if options.limited else np.inf)
    if first.searching:
        frames["searches"] = _searches(first)
    caveats = tuple(_caveats(plans))
    settled = {"min_power": options.min_power, "noncentral": plans.noncentral}
    return Findings("design", frames, {"solved": options.solving}, caveats, options=settled)


def _frame(plans: Scenarios, counted: bool, needs: dict[str, Floats]) -> pd.DataFrame:
    size: dict[str, Any] = {"n": plans.size.astype(np.int64)} if counted else {}
    inputs = {"effect": plans.effect, "se": plans.se, **size, "df": plans.df, "alpha": plans.alpha}
    search = {"candidates": plans.candidates.astype(np.int64), "correlation": plans.correlation}
    return pd.DataFrame(inputs | search | plans.figures() | needs)


def _needed(plans: Scenarios, options: Options, counted: bool) -> Floats:
    rates = options.base_rate is not None

    def meets(size: Floats) -> Bools:
        sized = replace(plans, size=size)
        # A count's figures jump about, and a tiny size may meet a limit by that alone.
        both = np.array([sized.normal(), sized.significant()] if rates else [sized.normal()])
        power, (type_s, exaggeration) = both[:, 0].min(axis=0), both[:, 1:].max(axis=0)
        if options.max_exaggeration and plans.searching:
            winner = sized.significant_winner()[1]
            if sized.counted.any():
                winner = np.maximum(winner, sized.search()["significant_winner_exaggeration"])
            exaggeration = np.maximum(exaggeration, np.where(plans.candidates > 1, winner, 0))
        return np.asarray(
            (power >= (options.min_power or 0))
            & (type_s <= (options.max_type_s or 1))
            & (exaggeration <= (options.max_exaggeration or np.inf))
        )

    least = np.full(len(plans.size), 2.0 if counted else 1e-6)
    if counted and options.min_power:
        # The normal formula falls just short of the answer, which saves most of the search.
        signal = critical_value(plans.true_alpha) + ndtri(options.min_power)
        effect = np.maximum(np.abs(plans.effect), 1e-20 * plans.deviation)
        guess = np.clip(np.floor((signal * plans.deviation / effect) ** 2) - 1, 2, MOST_UNITS)
        least = np.where(meets(guess), least, guess)
    return bisect_least(meets, least, MOST_UNITS, whole=counted)


def _refuse_unreachable(plans: Scenarios, needed: Floats) -> None:
    for row in np.flatnonzero(np.isinf(needed))[:1]:
        raise InputError(
            f"No sample size up to {MOST_UNITS:.0e} meets the limits for an effect of "
            f"{plans.effect[row]:g}. Give the smallest effect that would matter."
        )


def _thresholds(first: Scenarios) -> pd.DataFrame:
    alpha = first.alpha[0]
    bonferroni = max(alpha / first.candidates[0], 1e-30)
    stricter = [each for each in _THRESHOLDS if each < alpha] or [alpha / 10]
    levels = [alpha, *(each for each in stricter if not np.isclose(each, bonferroni, atol=0))]
    levels = sorted({*levels, bonferroni}, reverse=True)
    names = [
        "planned" if x == alpha else "Bonferroni" if x == bonferroni else "stricter" for x in levels
    ]
    varied = replace(first.take(np.zeros(len(levels), dtype=np.int64)), alpha=np.array(levels))
    return pd.DataFrame({"alpha": varied.alpha, "threshold": names} | varied.figures())


def _sizes(first: Scenarios, counted: bool, needed: float) -> pd.DataFrame:
    """From well below the planned size to well above one that would do."""
    reach = float(np.clip((5 / first.signal[0]) ** 2, 4, 1e8))
    ends = first.size[0] * np.array([0.25, reach])
    if np.isfinite(needed):
        ends = np.array([min(ends[0], needed / 2), max(ends[1], 2 * needed)])
    sizes = np.geomspace(ends[0], ends[1], 60)
    if counted:
        sizes = np.unique(np.clip(sizes.round(), 2, MOST_UNITS))
    varied = replace(first.take(np.zeros(len(sizes), dtype=np.int64)), size=sizes)
    columns = {"n" if counted else "multiple": sizes, "se": varied.se}
    return pd.DataFrame(columns | varied.figures())


def _searches(first: Scenarios) -> pd.DataFrame:
    counts = np.unique(np.geomspace(1, max(10 * first.candidates[0], 100), 50).round())
    independent = np.array([expected_best(count) for count in counts])
    correlated = [expected_best(count, first.correlation[0]) for count in counts]
    columns = {"expected_max": correlated, "independent": independent}
    return pd.DataFrame({"candidates": counts.astype(np.int64), **columns})


def _caveats(plans: Scenarios) -> list[Caveat]:
    rough = plans.few_events & (plans.candidates > 1) & ~(plans.counted & (plans.correlation == 0))
    message = (
        f"A group expects under {FEWEST_EVENTS} of one outcome. The figures for one test allow for "
        "that, but those for this search are rough."
    )
    rows = () if rough.all() else tuple(map(str, np.flatnonzero(rough)[:1000]))
    return [Caveat("few_events", message, rows)] if rough.any() else []
