"""Evidence from one score per trial, or from a score per fold or seed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from uncurse.errors import InputError
from uncurse.findings import Caveat
from uncurse.jobs.sweep import suspects
from uncurse.jobs.sweep.direction import is_rate
from uncurse.jobs.sweep.evidence import Evidence, natural_bounds
from uncurse.jobs.sweep.importers import Log
from uncurse.jobs.sweep.runs import Runs
from uncurse.jobs.sweep.validation import assumed_noise, perfect_rate, validation_errors
from uncurse.stats.arrays import Floats
from uncurse.stats.duplicates import distinct_columns
from uncurse.stats.holdout import Precision
from uncurse.stats.paired import Difference
from uncurse.stats.search.ceilings import Ceiling
from uncurse.stats.search.noise import VALIDATION, Bounded, Noise, bounded_scores, sampling_noise
from uncurse.stats.search.replicates import hidden_share, paired_tests, replicate_noise
from uncurse.stats.search.selection import Honest, affordable_draws
from uncurse.stats.search.sizes import rate_end
from uncurse.stats.search.surface import repeat_variance, surface_ceiling
from uncurse.stats.search.unseen import stand_ins

_MOST_FOLDS = 10
_REPEATED_SHARE = 0.2
_DOUBTED_CUT = 9
"""A log that may be cut gets an interval that also holds if so many are missing for each row."""


def from_single_scores(log: Log, runs: Runs) -> Evidence:
    options, trials, rng = log.options, runs.trials, np.random.default_rng(log.options.seed)
    scores = trials.sign * trials.raw[trials.scored]
    _refuse_examples(log, runs)
    known, whole, caveats = validation_errors(log, runs)
    se, prior = (known, VALIDATION) if known is not None else assumed_noise(trials, caveats)
    whole = whole or (_bound_of_rates(runs) if known is None else None)
    unseen = suspects.unseen_trials(log, trials, known)
    settings = runs.settings[trials.scored]
    # A sampler may suggest a setting again. With the same score, that is no second try.
    identity = settings.T if settings.size else np.arange(len(scores))[None]
    first, position = distinct_columns(np.vstack([scores, identity]))
    scores, settings = scores[first], settings[first]

    noise = sampling_noise(se[first], affordable_draws(len(scores), options.resamples), rng, prior)
    ceilings = []
    if (settings := settings[:, ~runs.is_seed]).size:
        setting = np.unique(settings, axis=0, return_inverse=True)[1]
        variance = repeat_variance(scores, setting)
        noise = replace(noise, own=np.full(len(scores), variance))
        ceilings = surface_ceiling(scores, settings, runs.is_ordered[~runs.is_seed].tolist(), rng)
    share = None if options.correlation is None or known is None else 1 - options.correlation
    bounded = _corrected(log, runs, scores, noise, unseen, share, caveats, ceilings)
    honest, differences = bounded.honest, None
    if known is not None and whole:
        sizes = runs.per_trial(options.n or 1, low=1)[first]
        honest = _as_rates(honest, noise.se, sizes, trials.sign * whole)
    if known is None:
        honest = _without_a_sure_lead(honest, scores)
    elif options.baseline is not None:
        # Nothing shows how much of their error two trials share, unless the user says so.
        base = position[trials.find(options.baseline)]
        shared = 2 * (options.correlation or 0) * se[first] * se[first][base]
        errors = np.sqrt(np.maximum(noise.se**2 + noise.se[base] ** 2 - shared, 0))
        differences = _differences((scores - scores[base])[position], errors[position], np.inf)
    return Evidence(
        trials,
        "scores",
        round(log.options.n) if isinstance(log.options.n, int | float) else None,
        position,
        honest,
        np.full(len(scores), np.nan) if known is None else noise.se,
        bounded.likely,
        bounded.cautious,
        natural_bounds(np.nanmin(trials.raw), np.nanmax(trials.raw), whole),
        [*runs.caveats, *caveats],
        bounded,
        differences=differences,
        unseen=unseen,
        assumed=known is None,
    )


def from_replicates(log: Log, runs: Runs) -> Evidence:
    options, trials, rng = log.options, runs.trials, np.random.default_rng(log.options.seed)
    values = trials.sign * runs.values[:, trials.scored]
    first, position = distinct_columns(np.nan_to_num(values, nan=np.inf))
    values = values[:, first]
    if np.sum(~np.isnan(values), axis=0).max() < 2:
        raise InputError(
            f"No trial has two {runs.kind}, so their noise cannot be measured. Name the one "
            "column of scores with `score` instead."
        )
    # So many splits are more often repeated or random than parts of one cross-validation.
    is_repeated = runs.folds > _MOST_FOLDS and options.test_share is None
    test_share = (options.test_share or 1 / runs.folds) if runs.folds else 0.0
    test_share = _REPEATED_SHARE if is_repeated else test_share
    draws = affordable_draws(len(first), options.resamples)
    noise = replicate_noise(values, test_share, draws, rng)
    se, whole, caveats = (None, None, []) if runs.folds else validation_errors(log, runs)
    if se is None and not runs.folds:
        message = (
            "Seeds do not show the error of a validation set that they share, so the answer is for "
            "a rerun on the same data. For fresh data, give `n` (its number of examples) or `se`."
        ) + " That also narrows the intervals, which are wide for so few seeds." * (len(values) < 4)
        caveats.append(Caveat("validation_error_unknown", message))
    share = None
    if se is not None:
        # Seeds measure none of the validation sample's error, and it outweighs their few degrees.
        measured = np.median(noise.se**2)
        df = noise.df * (1 + np.median(se**2) / measured) ** 2 if measured else np.inf
        noise = replace(noise, doubtful=se[first] ** 2, df=df, prior=VALIDATION)
        share = None if options.correlation is None else 1 - options.correlation
    if is_repeated:
        message = (
            f"Each of the {len(values)} splits was taken to hold out {test_share:.0%} of the "
            "examples, as in a repeated five-fold search. If it was less, `test_share` narrows the "
            "intervals."
        )
        caveats.append(Caveat("test_share_assumed", message))
    scores = trials.sign * trials.raw[trials.scored][first]
    unseen = suspects.unseen_trials(log, trials, noise.se)
    bounded = _corrected(log, runs, scores, noise, unseen, share, caveats)
    honest, exact, differences = bounded.honest, None, None
    if se is None and not runs.folds and abs(np.sign(scores).sum()) == len(scores):
        hidden = assumed_noise(trials, [])[0][first] * hidden_share(len(values)) ** 0.5
        honest = honest.widened(hidden, options.level)
    if options.baseline is not None and se is None and not np.isnan(values).any():
        exact = paired_tests(values, test_share, int(position[trials.find(options.baseline)]))
        differences = _differences(exact.advantage[position], exact.se[position], len(values) - 1)
    least, most = np.nanmin(trials.sign * values), np.nanmax(trials.sign * values)
    are_rates = least >= 0 and most <= 1 and not trials.minimize
    return Evidence(
        trials,
        runs.kind,
        len(values),
        position,
        honest,
        noise.se,
        bounded.likely,
        bounded.cautious,
        natural_bounds(least, most, whole or (1.0 if are_rates else None)),
        [*runs.caveats, *caveats],
        bounded,
        exact,
        differences,
        unseen,
    )


def _corrected(
    log: Log,
    runs: Runs,
    scores: Floats,
    noise: Noise,
    unseen: int,
    share: float | None,
    caveats: list[Caveat],
    ceilings: Sequence[Ceiling] = (),
) -> Bounded:
    """The listed trials, corrected as part of a field with `unseen` more below them.

    A pruner may have dropped only hopeless trials, or the unlucky among equals. Each account finds
    too little luck where the other is true, so the harsher is taken.

    If the log may have been cut without saying so, that doubt is added to `caveats`.
    """
    options, rng = log.options, np.random.default_rng([log.options.seed, 1])
    equals = 0.0 if noise.prior.is_assumed else np.median(noise.own + noise.doubtful) ** 0.5

    def among(unseen: int, noise: Noise = noise) -> Bounded:
        field = np.append(scores, stand_ins(scores, unseen, equals))
        draws = affordable_draws(len(field), options.resamples)
        padded = noise.padded(len(field) - len(scores), draws, rng)
        found = bounded_scores(
            field, padded, rng, level=options.level, ceilings=ceilings, share=share
        )
        return found.first(len(scores))

    bounded = among(unseen)
    if pruned := runs.trials.pruned:
        whole = among(unseen + pruned, replace(noise, is_pruned=True))
        harshest = np.minimum(bounded.harshest, whole.harshest)
        return replace(whole, honest=bounded.honest.or_lower(whole.honest), harshest=harshest)
    if unseen or not suspects.may_be_cut(log, runs.trials):
        return bounded
    message = (
        "The rows are sorted by score, so they may be only the best of more, and the intervals "
        f"allow for that. Give the number of all trials as `tries`: {len(runs.trials.names):,} if "
        "none is missing."
    )
    caveats.append(Caveat("may_be_cut", message))
    low = np.minimum(bounded.honest.low, among(_DOUBTED_CUT * len(scores)).honest.low)
    return replace(bounded, honest=replace(bounded.honest, low=low))


def _without_a_sure_lead(honest: Honest, scores: Floats) -> Honest:
    """With noise of unknown size, the winner may be worth as little as the runner-up."""
    low, leaders = honest.low.copy(), np.argsort(-scores, kind="stable")[:2]
    low[leaders[0]] = low[leaders].min()
    return replace(honest, low=low)


def _as_rates(honest: Honest, se: Floats, sizes: Floats, whole: float) -> Honest:
    """Each end gets the noise of a rate at that end, if that is more. `whole` is signed."""
    rates = np.clip(honest.estimate / whole, 0, 1)
    low, high = (
        whole * rate_end(rates, np.sign(whole) * (end - honest.estimate) / se, sizes)
        for end in (honest.low, honest.high)
    )
    return Honest(honest.estimate, np.minimum(honest.low, low), np.maximum(honest.high, high))


def _bound_of_rates(runs: Runs) -> float | None:
    """Gains that never pass 1, or that are named like a rate, are not expected to."""
    trials = runs.trials
    least, most = np.nanmin(trials.raw), np.nanmax(trials.raw)
    if least < 0 or trials.minimize or most > (100 if is_rate(trials.score) else 1):
        return None
    return perfect_rate(trials.raw[trials.scored], trials.score)


def _differences(advantages: Floats, se: Floats, df: float) -> list[Difference]:
    pairs = zip(advantages.tolist(), se.tolist(), strict=True)
    return [Difference(advantage, Precision(error, 0.0, df)) for advantage, error in pairs]


def _refuse_examples(log: Log, runs: Runs) -> None:
    raw = runs.trials.raw[runs.trials.scored]
    if any(each.code == "repeated_labels" for each in runs.caveats) and set(raw) == {0, 1}:
        raise InputError(
            f"{log.table.place(runs.trials.score)} holds only 0 and 1, and names repeat: this "
            "looks like a row per example and trial. Name the examples' column with `id`, and "
            "the trials' with `label`."
        )
