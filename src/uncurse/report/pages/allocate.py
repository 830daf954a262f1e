"""The page of budget advice."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.page import Chart, Column, KeyFigure, Page, Section, Table
from uncurse.report.pages.mmm.verdicts import assumed

_TOSS_UP = 0.35
_MOST_BARS, _MOST_INTERVALS = 12, 30


def page(findings: Findings) -> Page:
    facts, table = findings.facts, _lines(findings)
    resized, marginal = _is_resized(findings), formats.fitted(table["estimate"])
    columns = [
        Column("spend", "Spent", formats.compact),
        *[Column("mix", "Today's mix", formats.compact)] * resized,
        Column("plan", "Plan", formats.compact, "honest"),
        Column("change", "Against spent" if resized else "Change", "+z.0%"),
    ]
    note = f"Marginal ROI: {facts['outcome']} from one more unit"
    if resized:
        columns.append(Column("marginal_at_plan", "Marginal ROI", marginal))
        note = f"Today's mix: this budget, split as the past spend was. {note}, under the plan."
    else:
        level = f"{formats.level(findings.options['level'])} interval"
        columns += [
            Column("estimate", "Marginal ROI", marginal),
            Column(("low", "high"), level, marginal),
        ]
        note += ", at today's spend."
    before = {"Today's mix": "mix"} if resized else {"Spent": "spend"}
    drawing = charts.bars(
        table, before | {"Plan": "plan"}, axis="Spend", rows=_MOST_BARS,
        tones={**dict.fromkeys(before, "muted"), "Plan": "honest"},
    )  # fmt: skip
    return Page(
        "Where the budget should go",
        subtitle=_subtitle(findings),
        opening=list(_opening(findings, table)),
        figures=list(_figures(findings)),
        summary=[
            Chart("plan", "The plan, largest moves first", drawing),
            Table(table, columns, index=_heading(findings), caveats=True, rows=200, note=note),
        ],
        sections=_sections(findings, table),
    )


def _lines(findings: Findings) -> pd.DataFrame:
    """The lines by the size of their `shift` from today's `mix` at the new budget."""
    table = findings.frames["table"]
    mix = table["spend"] * findings.facts["budget"] / table["spend"].sum()
    table = table.assign(mix=mix, shift=table["plan"] - mix)
    return table.sort_values("shift", key=abs, ascending=False, kind="stable")


def _is_resized(findings: Findings) -> bool:
    return bool(abs(findings.facts["budget"] / findings.frames["table"]["spend"].sum() - 1) > 1e-3)


def _heading(findings: Findings) -> str:
    return {"channel": "Channel", "region": "Region"}.get(
        findings.options["by"], "Channel / region"
    )


def _subtitle(findings: Findings) -> str:
    budget, (first, last) = findings.facts["budget"], findings.facts["reported_dates"]
    years = (pd.Timestamp(last) - pd.Timestamp(first)).days / 365.25
    yearly = (
        f", or about {formats.compact(float(f'{budget / years:.2g}'))} a year"
        if years > 1.2
        else ""
    )
    return f"A budget of {formats.compact(budget)} for {first} to {last}{yearly}"


def _figures(findings: Findings) -> Iterator[KeyFigure]:
    facts, gain = findings.facts, findings.facts["gain"]
    ends = formats.interval(gain["low"], gain["high"], formats.compact)
    label = "Gain over today's mix" if _is_resized(findings) else "Expected gain"
    yield KeyFigure(label, formats.compact(gain["estimate"]), ends, "honest")
    yield KeyFigure("Chance of a loss", formats.chance(facts["p_loss"]), "against today's mix")
    if winner := facts.get("winner"):
        promised, worth = (formats.compact(winner[name]) for name in ("promised", "estimate"))
        yield KeyFigure(
            "Best-scoring model's promise", promised, f"its plan is worth {worth}", "raw"
        )


def _opening(findings: Findings, table: pd.DataFrame) -> Iterator[str]:
    facts, shift = findings.facts, table["shift"]
    moved = shift[shift.abs() > 1e-3 * facts["budget"] / len(shift)]
    moves = (moved > 0).any() and (moved < 0).any()
    target = findings.options.get("target_marginal")
    # Where the plan sets the budget too, what is at stake is its whole change from today.
    staked = (table["plan"] - table["spend"] if target else moved * moves).abs()
    if any(caveat.code == "implausible" for caveat in findings.caveats):
        yield "Do not act on this plan yet: its model credits media with more than is plausible."
    elif staked[staked.index.isin(assumed(findings))].sum() > staked.sum() / 2:
        yield (
            "Test before you act: most of the money that moves is on channels whose return is more "
            "assumed than measured."
        )
    if target:
        yield (
            f"Spend {formats.compact(facts['budget'])} in all. Each line stops where its next unit "
            f"would return less than {target:g}, or at its bound."
        )
    if _is_resized(findings):
        yield " ".join(_resizing(findings))
    if not moves:
        yield "Keep today's mix: no other split within the bounds is expected to do better."
        return
    move = "From today's mix at this budget, move" if _is_resized(findings) else "Move"
    yield (
        f"{move} {formats.compact(shift[shift > 0].sum())} out of "
        f"{formats.names(moved.index[moved < 0])} and into {formats.names(moved.index[moved > 0])}."
    )
    gain, loss = formats.compact(facts["gain"]["estimate"]), formats.chance(facts["p_loss"])
    toss_up = ", close to a coin toss: try the move on a small scale first"
    yield (
        f"That move should add {gain} to {facts['outcome']}. The chance of ending up with "
        f"less is {loss}{toss_up * (facts['p_loss'] > _TOSS_UP)}."
    )


def _resizing(findings: Findings) -> Iterator[str]:
    facts = findings.facts
    step, change = (
        facts["gain_over_spent"],
        facts["budget"] - findings.frames["table"]["spend"].sum(),
    )
    yield (
        f"With {formats.compact(abs(change))} {'more' if change > 0 else 'less'} than was spent, "
        f"expect {facts['outcome']} to change by {_signed(step)}."
    )
    if facts["money"] and (margin := facts.get("margin", 1)) < 1:
        profit = {end: margin * gain - change for end, gain in step.items()}
        yield f"At a margin of {margin:.0%}, profit after media changes by {_signed(profit)}."


def _signed(change: Mapping[str, float]) -> str:
    shown = {end: ("+" if size > 0 else "") + formats.compact(size) for end, size in change.items()}
    return f"{shown['estimate']} ({shown['low']} to {shown['high']})"


def _sections(findings: Findings, table: pd.DataFrame) -> Iterator[Section]:
    drawing = charts.forest(
        table.head(_MOST_INTERVALS).sort_values("estimate", ascending=False), label="Today",
        axis=f"{findings.facts['outcome']} from one more unit of spend",
        other="marginal_at_plan", other_label="Under the plan",
    )  # fmt: skip
    text = (
        "Money moves from where its last unit returns least to where it returns most, until the "
        "returns are level or a bound is reached."
    )
    at_bound = np.isclose(table[["minimum", "maximum"]], table[["plan"]], rtol=1e-3).any(axis=1)
    if at_bound.any():
        text += (
            f" Here a bound holds back {at_bound.sum():,} of {formats.plural(len(table), 'line')}; "
            "`max_change` and `bounds` set them."
        )
    bounds = [
        Column(("minimum", "maximum"), "Allowed", formats.compact),
        Column("plan", "Plan", formats.compact, "honest"),
        *[Column("winner_plan", "Top model's plan", formats.compact, "raw")]
        * ("winner_plan" in table),
        Column("roi", "ROI", formats.fitted(table["roi"])),
        Column("gain", "Gain", formats.compact),
        Column(("gain_low", "gain_high"), "Interval", formats.compact),
    ]
    note = (
        "Top model's plan: what the best-scoring model alone would advise. It moves money toward "
        "that model's errors, and counts them in its promise."
    ) * ("winner_plan" in table)
    details = Table(table, bounds, index=_heading(findings), rows=200, note=note)
    title = "Marginal ROI" + f" of the {_MOST_INTERVALS} largest moves" * (
        len(table) > _MOST_INTERVALS
    )
    yield Section("Why", [text, Chart("marginal", title, drawing), details])
