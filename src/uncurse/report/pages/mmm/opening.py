"""The first thing that a finance director reads."""

from collections.abc import Iterator

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import display, formats
from uncurse.report.page import KeyFigure
from uncurse.report.pages.mmm import next_test, verdicts
from uncurse.report.pages.mmm.terms import interval_name, one_unit, paid_channels, roi_format
from uncurse.report.palette import Tone


def alarms(findings: Findings) -> Iterator[str]:
    caveats = list(verdicts.undoing(findings))
    yield from (caveat.message for caveat in caveats)
    if (verdicts.verdicts(findings) == verdicts.WITHHELD).all():
        yield "Do not set a budget on these numbers yet."


def headings(findings: Findings) -> dict[str, str]:
    """Every channel under its verdict, and then the next step."""
    table, paid = findings.frames["table"], paid_channels(findings)
    judged = verdicts.verdicts(findings)[[*paid.index, *table.index.difference(paid.index)]]
    groups = {verdict: judged.index[judged == verdict] for verdict in verdicts.IN_ORDER}
    named = {verdict: formats.in_full(names) for verdict, names in groups.items() if len(names)}
    return named | {"Next step": _next_step(findings, judged)}


def opening(findings: Findings) -> Iterator[str]:
    yield f"{_share(findings)} {_leader(findings)}".strip()
    if contrast := _contrast(findings):
        yield contrast


def _share(findings: Findings) -> str:
    facts = findings.facts
    # An outcome that takes either sign has no shares.
    share, style = facts["media_share"], formats.percent
    if pd.isna(share["estimate"]):
        share, style = facts["media_outcome"], display.outcome_amount(findings)
    doubted = verdicts.unjudged(findings).all()
    return (
        f"{'As the model stands, media' if doubted else 'Media'} caused about "
        f"{style(share['estimate'])} of {facts['outcome']}; with "
        f"{formats.level(findings.options['level'])} probability, between "
        f"{style(share['low'])} and {style(share['high'])}."
    )


def _with_interval(findings: Findings, row: "pd.Series[float]", name: str = "") -> str:
    prefix, wild = f"{name}_" * bool(name), name and abs(row[name]) >= 30 * row["high"]
    style = formats.number if wild else roi_format(findings)
    ends = formats.interval(row[f"{prefix}low"], row[f"{prefix}high"], style)
    return f"{style(row[name or 'estimate'])} ({ends})"


def _leader(findings: Findings) -> str:
    table, paid = findings.frames["table"], paid_channels(findings)
    if not len(paid):
        most = table.iloc[int(table["contribution"].argmax())]
        return f"Most is credited to {most.name}." * (len(table) > 1)
    meaning = (
        f"ROI is the {findings.facts['outcome']} caused per {one_unit(findings)}, with its "
        f"{interval_name(findings)} in brackets"
    )
    best = paid.iloc[int(paid["p_best"].argmax())]
    roi, chance = _with_interval(findings, best), formats.chance(best["p_best"])
    if len(paid) == 1:
        return f"{meaning}. The return on {best.name} is {roi}."
    if verdicts.unjudged(findings)[str(best.name)]:
        return f"{meaning}. No channel can be called the best."
    if round(best["p_best"], 2) >= verdicts.LIKELY:
        return f"{meaning}. The best is on {best.name}, {roi}, with a chance of {chance}."
    return f"{meaning}. No clear winner: {best.name}, at {roi}, is best with a chance of {chance}."


def rival(findings: Findings) -> tuple[str, str] | None:
    """The column that is set against the answer, and its name. Early results have only `raw`."""
    for column, label in ("least_squares", "Common practice"), ("raw", "Top model"):
        if column in (paid := paid_channels(findings)) and paid[column].notna().any():
            return column, label
    return None


def _crowned(findings: Findings, column: str) -> "pd.Series[float]":
    paid = paid_channels(findings)
    return paid.iloc[int(paid[column].argmax())]


def _contrast(findings: Findings) -> str:
    if (against := rival(findings)) is None:
        return ""
    facts, paid, column = findings.facts, paid_channels(findings), against[0]
    top = _crowned(findings, column)
    if column == "raw":
        method = f"Picking the best-scoring of {formats.plural(facts['search']['tried'], 'model')}"
    else:
        tries = facts["least_squares_tries"]
        method = f"Common practice keeps the best-fitting of {tries:,} regressions. It"
    claim = f"put {top.name} first, at an ROI of" if len(paid) > 1 else "claim an ROI of"
    lasts = any(c.code == "lasting_effects" and top.name in c.rows for c in findings.caveats)
    # Doubt alone would not explain an answer above the winner's claim.
    slow = ", and effects that last for months" * bool(lasts and top["estimate"] > top[column])
    words = (
        f"{method} would {claim} {_with_interval(findings, top, column)}. With every doubt "
        f"allowed for{slow}, that is {_with_interval(findings, top)}."
    )
    if "truth" not in paid:
        return words
    ours, theirs = (
        paid["truth"].between(paid[f"{prefix}low"], paid[f"{prefix}high"]).sum()
        for prefix in ("", f"{column}_")
    )
    return (
        f"{words} The truth is {roi_format(findings)(top['truth'])}. Of {len(paid)} true ROIs, "
        f"our intervals hold {ours} and its own {theirs}."
    )


def _next_step(findings: Findings, judged: "pd.Series[str]") -> str:
    paid = paid_channels(findings)
    if (judged == verdicts.WITHHELD).any():
        return "Settle the warning above, and fit again before you move money."
    if not len(paid):
        return "Add each channel's cost as `spend`, to learn what it returns."
    steps = []
    grey = verdicts.unjudged(findings)[paid.index]
    if paid["spend"][grey].sum() > paid["spend"].sum() / 2:
        part = "all" if grey.all() else "most"
        steps.append(f"Test before you move money: for {part} of it there is too little evidence.")
    elif len(paid) > 1:
        steps.append("`uncurse allocate` says whether to move money, and where.")
    else:
        steps.append("`uncurse forecast` says what another budget would bring.")
    return " ".join([*steps, _test(findings, paid)])


def _test(findings: Findings, paid: pd.DataFrame) -> str:
    if "next_test" in findings.facts:
        return next_test.verdict(findings)
    name = (paid["spend"] * (paid["high"] - paid["low"])).idxmax()
    name = findings.facts.get("check_summary", {}).get("test_next", name)
    return f"An experiment on {name} would remove the most uncertainty."


def figures(findings: Findings) -> Iterator[KeyFigure]:
    facts, spend = findings.facts, findings.frames["table"]["spend"].dropna()
    share, roi = facts["media_share"], facts["blended_roi"]
    tone: Tone = "muted" if verdicts.unjudged(findings).all() else "honest"
    if len(spend):
        channels = f"on {formats.plural(len(spend), 'channel')}"
        yield KeyFigure("Spent", display.money(findings)(spend.sum()), channels)
    amounts = facts.get("media_outcome") or {
        end: part * facts["total_outcome"] for end, part in share.items()
    }
    amount = display.outcome_amount(findings)
    ends = formats.interval(amounts["low"], amounts["high"], amount)
    yield KeyFigure("Caused by media", amount(amounts["estimate"]), ends, tone)
    if not len(spend):
        return
    style = formats.fitted([roi["estimate"]])
    ends = formats.interval(roi["low"], roi["high"], style)
    yield KeyFigure("ROI of all spend", style(roi["estimate"]), ends, tone)
    if against := rival(findings):
        claims = paid_channels(findings)[against[0]]
        truth = paid_channels(findings).get("truth")
        known = "" if truth is None else f"; the truth is {style(truth @ spend / spend.sum())}"
        value = style((claims * spend).sum() / spend.sum())
        yield KeyFigure(f"{against[1]} claims", value, f"for all spend{known}", "raw")
