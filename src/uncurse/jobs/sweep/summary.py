"""From the evidence of any kind of log to the findings."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from uncurse.findings import Caveat, Findings
from uncurse.jobs.sweep.evidence import Evidence, Trials
from uncurse.jobs.sweep.gate import against_baseline
from uncurse.jobs.sweep.importers import Log
from uncurse.stats.arrays import Floats
from uncurse.stats.confidence_set import ConfidenceSet
from uncurse.stats.luck import winners_luck
from uncurse.stats.search import progress
from uncurse.stats.search.contenders import chance_among_best

_WHAT_TO_LOG = {
    "scores": "Log each trial's score on every example, or rerun a few trials with other seeds.",
    "seeds": "Log each trial's score on every example to settle it.",
}


def findings(log: Log, evidence: Evidence) -> Findings:
    trials, options = evidence.trials, log.options
    p, compared = chance_among_best(evidence.cautious)
    if evidence.assumed and len(p) > 1:
        # However far it is behind, only a guess would rule out the runner-up.
        p[np.argsort(-evidence.cautious.estimates, kind="stable")[1]] = 1.0
    table = _table(evidence, p, options.level)
    verdict: dict[str, Any] = {}
    if options.baseline is not None:
        columns, verdict = against_baseline(evidence, options)
        table = table.assign(**columns)
    best = int(np.nanargmax(trials.sign * trials.raw))
    contenders = table[table["contender"]].sort_values("rank", kind="stable").index.tolist()
    absent = max(options.unlisted, (options.tries or 0) - len(trials.names), evidence.unseen)
    unlisted = {"failed": absent - evidence.unseen, "not listed": evidence.unseen}
    states = Counter(trials.states) + Counter(unlisted)
    facts = {
        "winner": trials.names[best],
        "kind": evidence.kind,
        "size": evidence.size,
        "origin": log.origin or None,
        "score": trials.score,
        "minimize": trials.minimize,
        "tries": states.total(),
        "states": dict(states),
        "winner_params": {
            name: each[best] for name, each in trials.settings.items() if each[best] != ""
        },
        "confidence_set": contenders,
        "clear_winner": int(ConfidenceSet(p).members(options.level).sum()) == 1 < len(p),
        **_noise_facts(evidence, best),
        **verdict,
    }
    luck_facts, arrays = _luck(evidence)
    frames, plateau = _progress(evidence, table, best, absent)
    if trials.settings:
        frames["settings"] = _settings(trials)
    facts |= luck_facts | {"plateau": plateau}
    caveats = [*log.caveats, *evidence.caveats, *_doubts(evidence, facts, compared)]
    return Findings("sweep", {"table": table, **frames}, facts, tuple(caveats), arrays)


def _scores(evidence: Evidence, signed: Floats) -> Floats:
    return np.clip(evidence.per_trial(evidence.trials.sign * signed), *evidence.bounds) + 0.0


def _table(evidence: Evidence, p: Floats, level: float) -> pd.DataFrame:
    trials, honest = evidence.trials, evidence.honest
    low, high = np.sort([_scores(evidence, honest.low), _scores(evidence, honest.high)], axis=0)
    columns = {
        "raw": trials.raw,
        "estimate": _scores(evidence, honest.estimate),
        "low": low,
        "high": high,
        "se": evidence.per_trial(evidence.se),
        "rank": pd.Series(-trials.sign * trials.raw).rank(method="min").to_numpy(),
        "p_best": evidence.per_trial(p),
        "contender": ConfidenceSet(evidence.per_trial(p)).members(level),
        "state": trials.states,
    }
    return pd.DataFrame(columns, index=pd.Index(trials.names, name="trial"))


def _settings(trials: Trials) -> pd.DataFrame:
    """Numbers where a hyperparameter has only numbers, and otherwise text."""
    columns = {}
    for name, values in trials.settings.items():
        column = pd.Series(values, pd.Index(trials.names, name="trial"), dtype=object)
        column = column.where(column != "").infer_objects()
        column = column.map(str, na_action="ignore") if column.dtype == object else column
        columns["name_" if name == "name" else name] = column
    return pd.DataFrame(columns)


def _noise_facts(evidence: Evidence, best: int) -> dict[str, Any]:
    """The range of the winner's estimate, where the noise is known only within one."""
    if (bounded := evidence.bounded) is None or bounded.own_sd[0] == bounded.own_sd[1]:
        return {"estimate_range": None, "own_noise": None, "noise_limit": None}
    estimates = (bounded.gentlest, bounded.honest.estimate, bounded.harshest)
    ends = [_scores(evidence, each)[best] for each in estimates]
    return {
        "estimate_range": [min(ends), max(ends)],
        "own_noise": bounded.own_sd,
        "noise_limit": bounded.limit or None,
    }


def _luck(evidence: Evidence) -> tuple[dict[str, Any], dict[str, Floats]]:
    if evidence.kind == "scores":
        return {"effective_tries": None, "lead": None, "p_luck": None}, {}
    luck = winners_luck(evidence.likely)
    facts = {"effective_tries": luck.effective_tries, "lead": luck.lead, "p_luck": luck.p}
    return facts, {"lucky_leads": luck.lucky_leads}


def _progress(
    evidence: Evidence, table: pd.DataFrame, best: int, unlisted: int
) -> tuple[dict[str, pd.DataFrame], int | None]:
    """The leader by the number of trials and, if their order is known, the number after which
    little more was gained."""
    trials = evidence.trials
    columns = ["raw", "estimate", "low", "high"]
    values, scores = table[columns].to_numpy(), trials.sign * trials.raw

    sizes = progress.budgets(len(scores) + unlisted)
    if evidence.unseen:
        # A smaller search would often be led by a trial that is not listed.
        sizes = sizes[sizes >= min(3 * sizes[-1] / len(scores), sizes[-1])]
    padded = np.append(scores, np.full(unlisted, np.nan))
    average = pd.DataFrame(progress.expected_leader(padded, values, sizes), columns=columns)
    frames = {"budget": average.assign(trials=sizes)[["trials", *columns]]}
    if trials.sequence is None or evidence.unseen:
        return frames, None
    leaders = progress.leaders(scores[trials.sequence])
    changes = np.flatnonzero(np.diff(leaders, prepend=-1))
    history = table.iloc[trials.sequence[leaders[changes]]][columns]
    frames["history"] = history.assign(trials=changes + 1)[["trials", *columns]]
    tolerance = _own_error(evidence, trials, best) / 2
    at = progress.plateau(trials.sign * history["estimate"].to_numpy(), tolerance)
    return frames, int(changes[at] + 1)


def _own_error(evidence: Evidence, trials: Trials, best: int) -> float:
    """The standard error of the winner against the better half of the field."""
    likely = evidence.likely
    field = likely.errors[:, likely.estimates >= np.median(likely.estimates)]
    own = likely.errors[:, evidence.position[trials.find(trials.names[best])]]
    return float((own - field.mean(axis=1)).std())


def _doubts(evidence: Evidence, facts: dict[str, Any], compared: bool) -> list[Caveat]:
    trials, caveats = evidence.trials, []
    unfinished = {state: count for state, count in facts["states"].items() if state != "finished"}
    if unfinished:
        counts = ", ".join(f"{count:,} {state}" for state, count in unfinished.items())
        message = (
            f"{facts['states']['finished']:,} of {facts['tries']:,} trials have a final score. "
            f"The rest ({counts}) count as tries and cannot win."
        )
        names = tuple(name for name, ok in zip(trials.names, trials.scored, strict=True) if not ok)
        caveats.append(Caveat("unfinished_trials", message, names))
    copies = np.bincount(evidence.position)[evidence.position] > 1
    if copies.any():
        names = tuple(np.array(trials.names)[trials.scored][copies].tolist())
        message = "Some trials are exact copies of another. They share one answer, as one try."
        caveats.append(Caveat("copies", message, names))
    if not facts["clear_winner"] and len(evidence.se) > 1:
        message = (
            f"There is no clear winner: {len(facts['confidence_set']):,} trials cannot be told "
            "from the best. Choose among them by cost, or on more data."
        )
        caveats.append(Caveat("no_clear_winner", message))
    if not compared:
        message = "Too many trials are close to compare all pairs, so a Bonferroni bound was used."
        caveats.append(Caveat("wide_confidence_set", message))
    low, high = facts["estimate_range"] or (0, 0)
    if f"{low:.4g}" != f"{high:.4g}" and not evidence.assumed and evidence.kind in _WHAT_TO_LOG:
        message = (
            "The log does not tell how much of its error each trial shares with the others. By "
            f"that share, the winner's estimate ranges from {low:.4g} to {high:.4g}. "
            + _WHAT_TO_LOG[evidence.kind]
        )
        caveats.append(Caveat("noise_not_identified", message))
    return caveats
