"""Each trial against a baseline, and the verdict on one of them: is it no worse?"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from uncurse.common.verdicts import no_worse_facts
from uncurse.errors import InputError
from uncurse.jobs.sweep.evidence import Evidence
from uncurse.jobs.sweep.options import Options
from uncurse.stats.arrays import Floats
from uncurse.stats.confidence_set import StepDown, step_down
from uncurse.stats.holdout import Precision
from uncurse.stats.paired import Difference
from uncurse.stats.student import critical_value


def against_baseline(evidence: Evidence, options: Options) -> tuple[dict[str, Any], dict[str, Any]]:
    """The main table's columns, and the facts of the verdict."""
    trials, name = evidence.trials, options.baseline or ""
    base = trials.find(name)
    tests = evidence.against_baseline or step_down(evidence.cautious, int(evidence.position[base]))
    if evidence.assumed:
        tests = StepDown(tests.advantage, *np.full((3, len(tests.se)), np.nan))
    differences = evidence.differences or _resampled(evidence, tests)

    # A candidate that is picked for its score had every other trial's chance to pass by luck.
    rivals = 1 if options.candidate else max(len(differences) - 1 + evidence.unseen, 1)
    errors = critical_value(2 * options.alpha / rivals, [each.known.df for each in differences])
    ends = np.full((len(trials.names), 2), np.nan)
    found = [each.interval(float(z)) for each, z in zip(differences, errors, strict=True)]
    found[base] = (0.0, 0.0)
    ends[trials.scored] = found
    p_alone, adjusted = evidence.per_trial(tests.p), evidence.per_trial(tests.adjusted)
    if evidence.kind == "examples":
        # Resamples cannot show what the sample missed, so the interval's guards hold for tests too.
        guarded = np.full(len(trials.names), np.nan)
        guarded[trials.scored] = [each.p_below(0) for each in differences]
        p_alone, adjusted = np.maximum([p_alone, adjusted], guarded)
    columns = {
        "advantage": evidence.per_trial(tests.advantage),
        "advantage_low": ends[:, 0],
        "advantage_high": ends[:, 1],
        "advantage_se": evidence.per_trial(tests.se),
        "p": p_alone,
        "adjusted": adjusted,
        "reject": adjusted <= options.alpha,
    }
    if (at := _candidate(evidence, options, base)) is None:
        return columns, no_worse_facts(None, name, None, (np.nan, np.nan), options.margin)
    candidate = np.array(trials.names)[trials.scored][at]
    facts = no_worse_facts(str(candidate), name, differences[at], found[at], options.margin)
    p = np.minimum(rivals * differences[at].p_below(-options.margin), 1)
    return columns, facts | {"p_worse": float(p), "compared": rivals}


def _resampled(evidence: Evidence, tests: StepDown) -> Sequence[Difference]:
    """For examples that depend on time or on folds, and seeds with gaps or a validation error."""
    units = evidence.cautious.units
    se: Floats = tests.se / np.sqrt(1 - 1 / units)
    if evidence.kind == "seeds":
        # Nothing shows how much of the validation set's error two trials share.
        base = int(np.abs(tests.se).argmin())
        se = np.maximum(se, np.hypot(evidence.se, evidence.se[base]))
    return [
        Difference(float(tests.advantage[at]), Precision(float(se[at]), 0.0, units - 1))
        for at in evidence.position
    ]


def _candidate(evidence: Evidence, options: Options, base: int) -> int | None:
    """Among the trials with a score: the one named, or the best but for the baseline."""
    trials = evidence.trials
    if options.candidate is not None:
        if (at := trials.find(options.candidate, "candidate")) == base:
            raise InputError(f"'{options.candidate}' is both the candidate and the baseline.")
        return at
    ranked = np.argsort(-trials.sign * trials.raw[trials.scored], kind="stable")
    return next((int(at) for at in ranked[:2] if at != base), None)
