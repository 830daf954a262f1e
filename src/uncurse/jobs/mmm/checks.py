"""The self-check: how well known ROIs are found on this data, and what placebos are given."""

from dataclasses import replace

import numpy as np
import pandas as pd

from uncurse.errors import in_full
from uncurse.findings import Caveat, Findings
from uncurse.jobs.mmm.multiverse import Multiverse, Runner
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.study import Study
from uncurse.mechanism.grid import Failure
from uncurse.media.fitted import FittedModel
from uncurse.media.studies.self_check import Placebo, Rehearsal, even_shares, placebo_shifts
from uncurse.stats.arrays import Floats
from uncurse.stats.student import critical_value

_RIVALS, _WORLDS = 16, 20
# An effect counts as found when its interval lies above this part of an average channel's.
_FOUND_ABOVE = 0.1
_SHORTFALL = 0.05
_PLACEBO_ALPHA = 0.01


def self_check(
    study: Study,
    fitted: FittedModel,
    plan: Multiverse,
    ranked: Findings,
    options: Options,
    run: Runner,
) -> Findings:
    """`ranked` is what `next_test` found."""
    market, worlds = study.market, fitted.thinned(_WORLDS)
    rivals = tuple(plan.specifications(options.seed, min(_RIVALS, plan.most)))
    rehearsal = Rehearsal(
        market,
        study.choices,
        study.assumed,
        worlds,
        even_shares(market, fitted.thinned(200)),
        rivals,
        options.level,
        options.seed,
    )
    results = run("Refits", rehearsal, [(3, n) for n in range(options.refits)])
    refits = [each for each in results if not isinstance(each, Failure)]
    if not refits:
        return Findings("mmm", {}, caveats=(Caveat("failed_fits", "Every refit failed."),))
    found = {name: np.array([each[name] for each in refits]) for name in refits[0]}
    average = found["truth"].mean(axis=0)
    columns: dict[str, Floats] = {}
    facts: dict[str, object] = {"refits": len(refits), "failed": len(results) - len(refits)}
    for analysis, prefix in (("headline", ""), ("winner", "winner_")):
        own = [found[f"{analysis}_{part}"] for part in ("mean", "interval", "beats")]
        scores, overall = _score(study, found["truth"], average, *own)
        columns |= {prefix + name: values for name, values in scores.items()}
        facts[analysis] = overall
    frame = pd.DataFrame(columns, index=study.channels).join(_placebos(study, fitted, options, run))
    # With no budget to split, a test is worth most where the most outcome is misattributed.
    named = ranked.facts.get("next_test", {"channel": frame["error"].idxmax()})
    facts |= {"rivals": len(rivals), "test_next": str(named["channel"])}

    caveats = []
    if len(refits) < len(results):
        caveats.append(Caveat("failed_fits", f"{len(refits)} of {len(results)} refits succeeded."))
    held = found["headline_interval"][:, 0] <= found["truth"]
    held = (held & (found["truth"] <= found["headline_interval"][:, 1])).mean(axis=1)
    if held.mean() + 2 * held.std() / np.sqrt(len(held)) < options.level - _SHORTFALL:
        message = (
            f"The self-check failed: on this data, intervals that should hold {options.level:.0%} "
            f"of planted ROIs held {held.mean():.0%}. Take every interval as too narrow."
        )
        caveats.append(Caveat("check_failed", message, tuple(study.channels)))
    if weak := tuple(frame.index[frame["power"] < 0.5]):
        message = f"For {in_full(weak)}, this data finds a typical effect less than half the time."
        caveats.append(Caveat("low_power", message, weak))
    if fooled := tuple(frame.index[frame["placebo_failed"]]):
        message = (
            f"For {in_full(fooled)}, spend shifted in time was given credit that it cannot have "
            "earned. The baseline misses something, and the real channel may gain from it too."
        )
        caveats.append(Caveat("placebo_failed", message, fooled))
    return Findings("mmm", {"check": frame}, {"check_summary": facts}, tuple(caveats))


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def _score(
    study: Study, truth: Floats, average: Floats, mean: Floats, ends: Floats, beats: Floats
) -> tuple[dict[str, Floats], dict[str, float]]:
    """Contributions are (refits, channels); `beats` holds the claims that a row beats a column."""
    low, high = ends[:, 0], ends[:, 1]
    alive, detected = truth > 0, ends[:, 2] > _FOUND_ABOVE * average
    true_roi = truth / study.spend
    wrong = beats * (true_roi[:, :, None] <= true_roi[:, None, :])
    claims, errors = (each.sum(axis=(0, 1)) + each.sum(axis=(0, 2)) for each in (beats, wrong))
    scores = {
        "power": _ratio((detected & alive).sum(axis=0), alive.sum(axis=0)),
        "wrong_sign": _ratio(errors, claims),
        "exaggeration": _ratio((mean * detected).sum(axis=0), (truth * detected).sum(axis=0)),
        "coverage": ((low <= truth) & (truth <= high)).mean(axis=0),
        "error": np.sqrt(((mean - truth) ** 2).mean(axis=0)),
    }
    refit, top = np.arange(len(truth)), np.nan_to_num(mean / study.spend).argmax(axis=1)
    overall = {
        "coverage": scores["coverage"].mean(),
        "wrong_sign": _ratio(errors.sum(), claims.sum()),
        "top_exaggeration": _ratio(
            (mean / study.spend)[refit, top].sum(), true_roi[refit, top].sum()
        ),
        "top_found": (np.nan_to_num(true_roi).argmax(axis=1) == top).mean()
        if study.paid.any()
        else np.nan,
    }
    return scores, {name: float(value) for name, value in overall.items()}


def _placebos(study: Study, fitted: FittedModel, options: Options, run: Runner) -> pd.DataFrame:
    market = study.market
    media = fitted.media.thinned(40)
    media = replace(media, amplitude=np.ones_like(media.amplitude))
    responses = media.paths(market, by_region=True).mean(axis=0)
    placebo = Placebo(market, study.choices, study.assumed, responses, options.seed)
    shifts = placebo_shifts(len(study.dates), market.per_year)
    results = run("Placebos", placebo, [(4, shift) for shift in shifts])
    mean, deviation = (
        np.array([each[part] for each in results if not isinstance(each, Failure)]).reshape(
            -1, len(study.channels)
        )
        for part in ("mean", "deviation")
    )
    z = np.nan_to_num(_ratio(mean, deviation))
    fitted_spend = market.fitted_spend.sum(axis=0)
    return pd.DataFrame(
        {
            "placebo_roi": _ratio(mean.mean(axis=0) * market.total_outcome, fitted_spend),
            "placebo_credited": (z > critical_value(1 - options.level)).mean(axis=0),
            "placebo_failed": (z > critical_value(2 * _PLACEBO_ALPHA)).sum(axis=0) >= 2,
        },
        index=study.channels,
    )
