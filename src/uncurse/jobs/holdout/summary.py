"""The scores that a holdout has shown, with intervals that allow for every look so far."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import pandas as pd

from uncurse.common.scoring import RATES
from uncurse.common.verdicts import no_worse_facts
from uncurse.findings import Caveat, Findings
from uncurse.jobs.holdout.options import Score
from uncurse.record.chain import Entry
from uncurse.stats import holdout
from uncurse.stats.paired import Difference

_FEW_UNITS = 10
_SKEWED = 0.5
_COLUMNS = ["label", "metric", "raw", "estimate", "low", "high", "se", "lone_low", "lone_high"]


def findings(
    seal: Entry, looks: Sequence[Entry], options: Score, caveats: list[Caveat]
) -> Findings:
    """The main table has one row: the last look, or on the Ladder the leader."""
    last, level = looks[-1], options.level
    shown = {number: look for number, look in enumerate(looks, 1) if look["values"]}
    main = max(number for number, look in shown.items() if look["ladder"] == last["ladder"])

    @cache
    def widened(df: float) -> float:
        return holdout.multiplier(level, df, len(shown), len(looks) - len(shown))

    rows = []
    for number, look in shown.items():
        score, lone = look["values"]["score"], holdout.multiplier(level, look["df"], 1)
        rows.append(
            (
                *(look["name"] or f"look {number}", look["params"]["metric"], score, score),
                *_interval(seal, look, widened(look["df"])),
                look["values"]["se"],
                *_interval(seal, look, lone),
            )
        )
    scores = pd.DataFrame(rows, pd.Index(list(shown), name="look"), _COLUMNS)
    metric = last["params"]["metric"]
    facts: dict[str, Any] = {
        "score": shown[main]["values"]["score"],
        "metric": metric,
        "minimize": metric not in RATES,
        "looks": len(looks),
        "ladder": last["ladder"],
        "improved": bool(last["values"]) if last["ladder"] else None,
        "multiplier": widened(shown[main]["df"]),
        "test_rows": seal["test_rows"],
        "head": last["hash"],
    }
    if against := last.get("against"):
        names = {look["n"]: look["name"] or f"look {number}" for number, look in shown.items()}
        known = holdout.Precision(against["se"], against["skew"], against["df"])
        gain = Difference(against["mean"], known)
        # Scheffé's multiplier holds for every difference between the scores too.
        interval = gain.interval(widened(known.df))
        this, other = names[last["n"]], names[against["entry"]]
        other = f"the earlier {other}" if other == this else other
        facts |= no_worse_facts(this, other, gain, interval, options.margin)
        if not against["paired"]:
            message = (
                f"The holdout has no scores by row for {other}, so the difference is not paired, "
                "and its interval is wider."
            )
            caveats = [*caveats, Caveat("unpaired", message)]
    doubts = (*_doubts(seal, shown[main], len(looks)), *caveats)
    return Findings("holdout score", {"table": scores.loc[[main]], "scores": scores}, facts, doubts)


def _interval(seal: Entry, look: Entry, errors: float) -> tuple[float, float]:
    score, se = look["values"]["score"], look["values"]["se"]
    known = holdout.Precision(se, look["skew"], look["df"])
    rounding = (seal["step"] or 0) / 2
    if look["params"]["metric"] in RATES:
        rows = look.get("rows") or seal["test_rows"]
        low, high = holdout.rate_interval(score, known, rows, errors)
        return max(low - rounding, 0), min(high + rounding, 1)
    low, high = holdout.loss_interval(score, known, errors)
    return max(low - rounding, 0), high + rounding


def _doubts(seal: Entry, look: Entry, looks: int) -> list[Caveat]:
    doubts = {}
    if looks > 1:
        doubts["several_looks"] = (
            f"The holdout has had {looks:,} looks. The score may be inflated by what earlier ones "
            "taught; the interval is widened to allow for that."
        )
    if look["params"]["metric"] != seal["metric"]:
        doubts["other_metric"] = f"The metric that was sealed is {seal['metric']}, not this one."
    if seal["duplicated"]:
        doubts["duplicates_across_split"] = (
            f"{seal['duplicated']:,} of {seal['test_rows']:,} test rows equal a training row. If "
            "they are the same cases, a model that memorises scores too well."
        )
    if look["df"] < _FEW_UNITS - 1:
        doubts["few_units"] = (
            "The interval rests on fewer than ten independent rows, groups, stretches of time or "
            "cases of the rarest class, so it is rough."
        )
    if look["params"]["metric"] not in RATES and look["skew"] > _SKEWED:
        doubts["heavy_tail"] = "A few large errors make up much of the loss. It could be higher."
    if seal["by"] == "time":
        doubts["drift"] = "The interval allows for noise in the test period, not for later drift."
    return [Caveat(code, message) for code, message in doubts.items()]
