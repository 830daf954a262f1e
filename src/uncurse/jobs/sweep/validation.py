"""The error of the validation set behind each trial's score: as stated, or else as wide as a
small set would give."""

from dataclasses import replace

import numpy as np

from uncurse.errors import InputError
from uncurse.findings import Caveat
from uncurse.jobs.sweep.direction import is_no_rate, is_percentage, is_rate, rare_class_share
from uncurse.jobs.sweep.evidence import Evidence, Trials
from uncurse.jobs.sweep.importers import Log
from uncurse.jobs.sweep.options import Options
from uncurse.jobs.sweep.runs import Runs
from uncurse.stats.arrays import Floats
from uncurse.stats.search.noise import ASSUMED_LOSS, ASSUMED_RATE, VALIDATION, SharePrior
from uncurse.stats.search.sizes import (
    SMALL_SET,
    assumed_errors,
    fewest_examples,
    likely_examples,
    loss_errors,
    rate_errors,
)


def perfect_rate(raw: Floats, score: str) -> float:
    """Error rates in percent may all be below 1, and then only their name tells."""
    return 100.0 if raw.max() > 1 or is_percentage(score) else 1.0


def assumed_noise(trials: Trials, caveats: list[Caveat]) -> tuple[Floats, SharePrior]:
    """Errors that are wide enough for a small validation set. `caveats` gains one that says so."""
    raw, size = trials.raw[trials.scored], SMALL_SET
    se = assumed_errors(trials.sign * raw)
    prior = ASSUMED_LOSS if (trials.sign * raw < 0).all() else ASSUMED_RATE
    whole = perfect_rate(raw, trials.score)
    # Scores above 1 may as well be ratings or losses, unless they are named or spread like rates.
    in_percent = is_rate(trials.score) or (not trials.minimize and raw.max() > 10)
    if raw.min() >= 0 and raw.max() <= (100 if in_percent else 1):
        rates = 1 - raw / whole if trials.minimize else raw / whole
        if not is_no_rate([trials.score]):
            size, prior = fewest_examples(rates), ASSUMED_RATE
            # An error rate of one in a thousand takes a thousand examples.
            rarest = raw.min() / whole if trials.minimize else 0
            size = max(size, round(1 / rarest)) if 1e-12 < rarest < 1 / SMALL_SET else size
            se = whole * rate_errors(rates, size)
            if is_rate(trials.score) and (likely := likely_examples(rates)):
                median = min(VALIDATION.median * (size / likely) ** 0.5, prior.most)
                prior = replace(prior, median=median, log_sd=VALIDATION.log_sd)
    message = (
        f"Nothing gives the size of the validation set, so the intervals allow for as few as "
        f"{size:,} examples, and no trial can be shown to beat another. To narrow them, give `n` "
        "(the number of examples) or `se`; scores per example are better still."
    )
    caveats.append(Caveat("validation_error_unknown", message))
    return se, prior


def validation_errors(log: Log, runs: Runs) -> tuple[Floats | None, float | None, list[Caveat]]:
    """The standard errors of the trials with a score, and what a perfect rate would be."""
    options, trials = log.options, runs.trials
    raw = trials.raw[trials.scored]
    if options.se is not None:
        return runs.per_trial(options.se, low=0), None, []
    if options.n is None:
        return None, None, []
    whole = perfect_rate(raw, trials.score)
    named = is_no_rate([trials.score])
    if raw.min() < 0 or (raw.max() > 100 and not named):
        outside = np.flatnonzero(trials.scored)[(raw < 0) | (raw > (np.inf if named else 100))]
        raise InputError(
            f"`n` gives the error only of a rate or a named loss, but '{trials.score}' is "
            f"{trials.raw[outside[0]]:g} in trial {trials.names[outside[0]]}. "
            "Give its standard error with `se`, or leave both out."
        )
    sizes = runs.per_trial(options.n, low=1)
    if (
        not (trials.minimize or named)
        and _may_be_ratings(raw, trials.score)
        and not _are_percentages(raw, sizes)
    ):
        raise InputError(
            f"`n` gives the error only of a rate, but '{trials.score}' looks like a mean of "
            "ratings. Give its standard error with `se`, or, if it is a percentage, put % in its "
            "name."
        )
    if named:
        message = (
            f"With `n`, '{trials.score}' was taken to vary from example to example as squared "
            "errors do. Give `se` if you know it."
        )
        return loss_errors(raw, sizes), None, [Caveat("loss_error_assumed", message)]
    rates = 1 - raw / whole if trials.minimize else raw / whole
    return whole * rate_errors(rates, sizes), whole, []


def allowing_for_a_rare_class(evidence: Evidence, options: Options) -> Evidence:
    """An AUC or F1 rests on the examples of its rarer class, which `n` does not count. That doubt
    widens intervals and tests, and leaves the estimates alone."""
    score = evidence.trials.score
    if options.n is None or is_no_rate([score]) or (share := rare_class_share(score)) == 1:
        return evidence
    wider = share**-0.5
    message = (
        f"The error of '{score}' depends on the rarer class, so the intervals allow for one that "
        "is a tenth of `n`. Give `se` or the predictions to settle it: with a rarer class still, "
        "they are too narrow."
    )
    differences = [
        replace(each, known=replace(each.known, se=wider * each.known.se))
        for each in evidence.differences or ()
    ]
    return replace(
        evidence,
        honest=evidence.honest.widened(evidence.se * (wider**2 - 1) ** 0.5, options.level),
        se=wider * evidence.se,
        cautious=replace(evidence.cautious, errors=wider * evidence.cautious.errors),
        differences=differences or None,
        caveats=[*evidence.caveats, Caveat("rare_class_assumed", message)],
    )


def _may_be_ratings(raw: Floats, score: str) -> bool:
    return bool(1 < raw.max() <= 10) and not is_rate(score)


def _are_percentages(raw: Floats, sizes: Floats) -> bool:
    """Whether counts of so many examples give most of these scores, to their decimals."""
    decimals = next((places for places in range(4) if np.allclose(raw, raw.round(places))), 4)
    nearest = np.round(raw * sizes / 100) * 100 / sizes
    return bool(np.mean(np.abs(raw - nearest) <= 10.0**-decimals) >= 0.5)
