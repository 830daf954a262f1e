"""One verdict for each channel. Every sentence, colour and cell that judges a channel reads it."""

from collections.abc import Iterable, Iterator

import pandas as pd

from uncurse.findings import Caveat, Findings
from uncurse.report.pages.mmm.terms import break_even

LIKELY = 0.8

PAYS, FELL, UNCLEAR, LOSES = (
    "Likely to pay back",
    "Paid back, but has fallen",
    "May or may not pay back",
    "Unlikely to pay back",
)
CHEAP, USUAL, DEAR = "Better than average", "Not clearly above or below average", "Below average"
WORKS, IDLE = "Likely to have an effect", "May have no effect"
UNMEASURED, WITHHELD = "Too little evidence", "No verdict yet"
IN_ORDER = (PAYS, CHEAP, WORKS, FELL, UNCLEAR, USUAL, LOSES, DEAR, IDLE, UNMEASURED, WITHHELD)

_UNDOING = (
    *("check_failed", "not_converged", "implausible", "negative_baseline", "placebo_failed"),
    *("lift_test_contradicted", "window_carryover"),
)
"""Caveats that undo the numbers of the channels that they concern, the gravest first."""
_UNMEASURED = ("mostly_prior", "not_identifiable")


def undoing(findings: Findings) -> Iterator[Caveat]:
    for code in _UNDOING:
        yield from (each for each in findings.caveats if each.code == code and each.rows)


def inherited_alarms(findings: Findings) -> list[str]:
    """For a job that builds on a model: what undid that model's verdicts undoes its answer too."""
    return [each.message for code in _UNDOING for each in findings.caveats if each.code == code]


def assumed(findings: Findings) -> set[str]:
    """The channels on which the data has no verdict of its own."""
    return {row for each in findings.caveats if each.code in _UNMEASURED for row in each.rows}


def doubted(findings: Findings) -> set[str]:
    """The channels that the caveats leave without a verdict."""
    return assumed(findings) | {row for each in undoing(findings) for row in each.rows}


def may_be_assumed(findings: Findings, channels: Iterable[str]) -> bool:
    """Whether one of them may lack evidence. A caveat without rows can concern any channel."""
    doubts = [each for each in findings.caveats if each.code in _UNMEASURED]
    return any(name in (each.rows or (name,)) for name in channels for each in doubts)


def verdicts(findings: Findings) -> "pd.Series[str]":
    table = findings.frames["table"]
    found = pd.Series({name: _own(findings, row) for name, row in table.iterrows()}, dtype=object)
    found[table.index.isin(assumed(findings))] = UNMEASURED
    found[table.index.isin([row for each in undoing(findings) for row in each.rows])] = WITHHELD
    return found


def unjudged(findings: Findings) -> "pd.Series[bool]":
    return verdicts(findings).isin([UNMEASURED, WITHHELD])


def grey(findings: Findings) -> list[str]:
    """The channels without a verdict."""
    return [str(name) for name, lacking in unjudged(findings).items() if lacking]


def _own(findings: Findings, row: "pd.Series[float]") -> str:
    if pd.isna(row["spend"]):
        return WORKS if row["p_dead"] <= 1 - LIKELY and row["contribution_low"] > 0 else IDLE
    if (needed := break_even(findings)) is None:
        average = findings.facts["blended_roi"]["estimate"]
        if findings.frames["table"]["spend"].count() == 1:
            return WORKS if row["low"] > 0 else IDLE
        return CHEAP if row["low"] > average else DEAR if row["high"] < average else USUAL
    fed = row.get("indirect", 0) - needed * row.get("extra_cost", 0) / row["spend"]
    # Rounded as it is shown, so that a chance of "80%" is never called less than likely.
    chance = round(row["p_payback"], 2)
    if chance >= LIKELY and row.get("if_prior_halved", needed) + fed >= needed:
        stopped = row.get("p_fell", 0) >= LIKELY and row["latest_low"] + fed < needed
        return FELL if stopped else PAYS
    if chance <= round(1 - LIKELY, 2) and row.get("if_prior_doubled", needed) + fed <= needed:
        return LOSES
    return UNCLEAR
