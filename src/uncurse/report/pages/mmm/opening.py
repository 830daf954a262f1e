"""The first thing that a finance director reads."""

from collections.abc import Iterator

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import formats
from uncurse.report.page import KeyFigure
from uncurse.report.pages.mmm import next_test

_LIKELY = 0.8
_BARELY_MEASURED = 0.45


def roi_axis(findings: Findings) -> str:
    return f"ROI: {findings.facts['outcome']} per unit of spend"


def opening(findings: Findings) -> Iterator[str]:
    facts, table = findings.facts, findings.frames["table"]
    yield from (caveat.message for caveat in findings.caveats if caveat.code == "check_failed")
    implausible = any(caveat.code == "implausible" for caveat in findings.caveats)
    if implausible:
        yield (
            "Do not set a budget on these numbers yet: media is credited with more than is "
            "plausible, as happens when spend follows demand. The caveats say what to add."
        )
    if table["prior_weight"].min() > _BARELY_MEASURED:
        yield (
            "This data can hardly measure media: much of what follows is assumed, not measured. "
            "Run a lift test before you move money on it."
        )
    # An outcome that takes either sign has no shares.
    share, style = facts["media_share"], formats.percent
    if pd.isna(share["estimate"]):
        share, style = facts["media_outcome"], formats.compact
    yield (
        f"Media caused about {style(share['estimate'])} of {facts['outcome']}; with "
        f"{formats.level(findings.options['level'])} probability, between "
        f"{style(share['low'])} and {style(share['high'])}."
    )
    paid = table[table["spend"].notna()].sort_values("estimate", ascending=False)
    if len(paid):
        yield _leader(paid)
    elif len(table) > 1:
        most = table.iloc[int(table["share"].argmax())]
        yield f"Most is credited to {most.name}: {formats.percent(most['share'])}."
    if len(paid) and facts["money"] and not implausible:
        yield _payback(paid, assumed(findings))
    if len(paid) and "search" in facts:
        top = paid.iloc[int(paid["raw"].argmax())]
        tried = formats.plural(facts["search"]["tried"], "model")
        roi = formats.fitted(paid["estimate"])
        claim = f"put {top.name} first with" if len(paid) > 1 else "claimed"
        yield (
            f"Picking the best-scoring of {tried} would have {claim} an ROI of "
            f"{roi(top['raw'])}; allowing for every modelling choice, it is {roi(top['estimate'])}."
        )
    if "next_test" in facts:
        yield next_test.verdict(findings)
    if "truth" in paid:
        inside = paid["truth"].between(paid["low"], paid["high"]).sum()
        yield f"In this simulation, {inside} of {len(paid)} true ROIs lie in their intervals."


def _leader(paid: pd.DataFrame) -> str:
    name, best = paid.index[0], paid.iloc[0]
    style = formats.fitted(paid["estimate"])
    roi = f"{style(best['estimate'])} per unit of spend"
    roi += f" ({formats.interval(best['low'], best['high'], style)})"
    chance = formats.chance(best["p_best"])
    if len(paid) == 1:
        return f"The return on {name} is {roi}."
    if round(best["p_best"], 2) >= _LIKELY:
        return f"The best return is on {name}, {roi}; its chance of truly being best is {chance}."
    return f"No clear winner: {name} leads at {roi}, but its chance of being best is {chance}."


def assumed(findings: Findings) -> set[str]:
    """The channels on which the data has no verdict of its own."""
    codes = ("mostly_prior", "not_identifiable")
    return {row for caveat in findings.caveats if caveat.code in codes for row in caveat.rows}


def _payback(paid: pd.DataFrame, unmeasured: set[str]) -> str:
    chance = paid["p_payback"].mask(paid.index.isin(unmeasured))
    groups = {
        "Likely to pay back": chance >= _LIKELY,
        "Unlikely to pay back": chance <= 1 - _LIKELY,
        "May or may not pay back": (chance > 1 - _LIKELY) & (chance < _LIKELY),
        "Too little evidence": chance.isna(),
    }
    return " ".join(
        f"{verdict}: {formats.names(paid.index[chosen])}."
        for verdict, chosen in groups.items()
        if chosen.any()
    )


def figures(findings: Findings) -> Iterator[KeyFigure]:
    facts, spend = findings.facts, findings.frames["table"]["spend"].dropna()
    share, roi = facts["media_share"], facts["blended_roi"]
    if len(spend):
        channels = f"on {formats.plural(len(spend), 'channel')}"
        yield KeyFigure("Spent", formats.compact(spend.sum()), channels)
    amounts = facts.get("media_outcome") or {
        e: s * facts["total_outcome"] for e, s in share.items()
    }
    caused = {end: formats.compact(amount) for end, amount in amounts.items()}
    ends = f"{caused['low']} to {caused['high']}"
    yield KeyFigure("Caused by media", caused["estimate"], ends, "honest")
    if len(spend):
        style = formats.fitted([roi["estimate"]])
        ends = formats.interval(roi["low"], roi["high"], style)
        yield KeyFigure("ROI of all spend", style(roi["estimate"]), ends, "honest")
    if search := facts.get("search"):
        alike = "all" if search["plausible"] == search["fitted"] else f"{search['plausible']:,}"
        note = f"{alike} tie for best" if search["plausible"] > 1 else "one predicts best"
        tried = formats.count(search["tried"])
        if search["fitted"] < search["tried"]:
            tried = f"{search['fitted']:,} of {tried}"
        yield KeyFigure("Models compared", tried, note)
