"""The page of budget advice."""

from collections.abc import Iterator

from uncurse.errors import listing
from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.page import Chart, Column, KeyFigure, Page, Section, Table

_TOSS_UP = 0.35


def page(findings: Findings) -> Page:
    facts, table = findings.facts, findings.frames["table"]
    gain, crowned = facts["gain"], "winner" in facts
    marginal = formats.fitted(table["estimate"])
    columns = [
        Column("spend", "Spent", formats.compact),
        Column("plan", "Plan", formats.compact, "honest"),
        Column("change", "Change", "+z.0%"),
        *[Column("winner_plan", "Winner's plan", formats.compact, "raw")] * crowned,
        Column("roi", "ROI", marginal),
        Column("estimate", "Marginal ROI", marginal),
        Column(("low", "high"), "Its interval", marginal),
    ]
    ends = formats.interval(gain["low"], gain["high"], formats.compact)
    figures = [
        KeyFigure("Expected gain", formats.compact(gain["estimate"]), ends, "honest"),
        KeyFigure("Chance of a loss", formats.chance(facts["p_loss"])),
    ]
    if crowned:
        promise = formats.compact(facts["winner"]["promised"])
        figures.append(KeyFigure("The winner's promise", promise, tone="raw"))
    table = table.iloc[(table["spend"] - table["plan"]).to_numpy().argsort(kind="stable")]
    drawing = charts.bars(
        table, {"Spent": "spend", "Plan": "plan"}, axis="Spend",
        tones={"Spent": "muted", "Plan": "honest"}, style="~s",
    )  # fmt: skip
    return Page(
        "Where the budget should go",
        subtitle=f"{formats.compact(facts['budget'])} over {' to '.join(facts['reported_dates'])}",
        opening=list(_opening(findings)),
        figures=figures,
        summary=[Chart("plan", "The plan", drawing), Table(table, columns, caveats=True)],
        sections=_sections(findings),
    )


def _opening(findings: Findings) -> Iterator[str]:
    facts, table = findings.facts, findings.frames["table"]
    if any(caveat.code == "implausible" for caveat in findings.caveats):
        yield "Do not act on this plan yet: its model credits media with more than is plausible."
    spent = table["spend"].sum()
    if abs(facts["budget"] / spent - 1) > 1e-3:
        step, change = facts["gain_over_spent"], facts["budget"] - spent
        sign, more = (1, "more") if change > 0 else (-1, "less")
        low, high = sorted([sign * step["low"], sign * step["high"]])
        ends = formats.interval(low, high, formats.compact)
        yield (
            f"With {formats.compact(abs(change))} {more} than was spent, expect {facts['outcome']} "
            f"to {'rise' if change > 0 else 'fall'} by {formats.compact(sign * step['estimate'])} "
            f"({ends})."
        )
    shift = (table["plan"] - table["spend"] * facts["budget"] / spent).sort_values()
    moved = shift[shift.abs() > 1e-3 * facts["budget"] / len(shift)]
    if not (moved > 0).any() or not (moved < 0).any():
        yield "Keep today's mix: no other split within the bounds is expected to do better."
        return
    yield (
        f"Move {formats.compact(shift[shift > 0].sum())} from {listing(moved.index[moved < 0], 4)} "
        f"to {listing(moved.index[moved > 0][::-1], 4)}."
    )
    gain, loss = formats.compact(facts["gain"]["estimate"]), formats.chance(facts["p_loss"])
    yield (
        f"Against today's mix at the same budget, expect {gain} more {facts['outcome']}. The "
        f"chance of ending up with less is {loss}."
    )
    if facts["p_loss"] > _TOSS_UP:
        yield "That is close to a coin toss: try the move on a small scale first."
    if winner := facts.get("winner"):
        promised, worth = (formats.compact(winner[name]) for name in ("promised", "estimate"))
        yield (
            f"Picking the best-scoring model would have promised {promised} for its own plan, "
            f"which is worth {worth} once every modelling choice is allowed for."
        )


def _sections(findings: Findings) -> Iterator[Section]:
    table = findings.frames["table"].sort_values("estimate", ascending=False)
    drawing = charts.forest(
        table, axis=f"{findings.facts['outcome']} from one more unit of spend", label="Today",
        other="marginal_at_plan", other_label="Under the plan",
    )  # fmt: skip
    text = (
        "Money moves from where its last unit returns least to where it returns most, until the "
        "returns are level or a bound is reached."
    )
    bounds = [
        Column(("minimum", "maximum"), "Allowed", formats.compact),
        Column("plan", "Plan", formats.compact, "honest"),
        Column("gain", "Gain", formats.compact),
        Column(("gain_low", "gain_high"), "Interval", formats.compact),
    ]
    yield Section("Why", [text, Chart("marginal", "Marginal ROI", drawing), Table(table, bounds)])
