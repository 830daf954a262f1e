"""The page of budget advice."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, display, formats
from uncurse.report.page import Chart, Column, KeyFigure, Page, Section, Table
from uncurse.report.pages.mmm.verdicts import assumed, inherited_alarms

_TOSS_UP = 0.35
_MOST_DRAWN, _MOST_LINES = 60, 5000


@dataclass(frozen=True)
class _Advice:
    """What is advised. Results of early releases advise their plan, whatever its risk."""

    findings: Findings

    @property
    def verdict(self) -> str:
        return str(self.findings.facts.get("verdict", "move"))

    @property
    def numbers(self) -> Mapping[str, Any]:
        return {**self.findings.facts, **self.findings.facts.get("advice", {})}

    @property
    def sets_budget(self) -> bool:
        goal = self.findings.facts.get("goal")
        return goal == "profit" or bool(self.findings.options.get("target_marginal"))

    @property
    def measure(self) -> str:
        """The fact that says what a plan is worth."""
        if self.findings.facts.get("goal") == "profit":
            return "profit"
        return "gain_over_spent" if self.sets_budget else "gain"

    @property
    def top_model(self) -> tuple[float, float]:
        """What the best-scoring model promises for its own plan, and what that is worth."""
        facts = self.findings.facts
        # It splits the best plan's budget, so its lead over that plan carries into any measure.
        rate = facts["margin"] if self.measure == "profit" else 1.0
        start = facts[self.measure]["estimate"] - rate * facts["gain"]["estimate"]
        winner = facts["winner"]
        promised = start + rate * winner["promised"]
        if self.sets_budget and "promised_over_spent" in winner:
            # It has its own view of what the change of budget does, too.
            lead = winner["promised_over_spent"] - facts["gain_over_spent"]["estimate"]
            promised = facts[self.measure]["estimate"] + rate * lead
        return promised, start + rate * winner["estimate"]

    @property
    def top_model_differs(self) -> bool:
        """Whether there is a best-scoring model with a promise of its own. It has none if its
        bounds leave it today's mix."""
        if not (winner := self.findings.facts.get("winner")):
            return False
        worth = self.top_model[1]
        return not np.isclose(worth + winner["promised"] - winner["estimate"], worth, rtol=1e-6)

    def named(self, lines: "pd.Series[float]") -> str:
        """Every channel; of regions, which may be hundreds, the first few."""
        by_channel = self.findings.options["by"] == "channel"
        return formats.in_full(lines.index) if by_channel else formats.names(lines.index)

    @property
    def more(self) -> float:
        """How much more it spends than today, if that is worth a mention."""
        spent = self.findings.frames["table"]["spend"].sum()
        change = float(self.numbers["budget"] - spent)
        return change if abs(change) > 1e-3 * spent else 0.0

    @property
    def resized(self) -> bool:
        """Whether the user gave another budget than today's."""
        return bool(self.more) and not self.sets_budget

    @property
    def lines(self) -> pd.DataFrame:
        """By the size of their `shift` from `mix`: today's, at the user's budget. If
        nothing moves, by their spend."""
        table = self.findings.frames["table"]
        advised = table.get("advised", table["plan"])
        mix = table["spend"] * (1 + self.resized * self.more / table["spend"].sum())
        step = advised / table["spend"] - 1
        table = table.assign(mix=mix, advised=advised, shift=advised - mix, step=step)
        table = table.sort_values("spend", ascending=False, kind="stable")
        if self.verdict in ("hold", "none"):
            return table
        return table.sort_values("shift", key=abs, ascending=False, kind="stable")


def _alike(one: "pd.Series[float]", other: "pd.Series[float]") -> bool:
    return bool(np.allclose(one, other, rtol=1e-3))


def page(findings: Findings) -> Page:
    money = display.money(findings)
    advice, facts = _Advice(findings), findings.facts
    table, resized = advice.lines, advice.resized
    marginal, moves = formats.fitted(table["estimate"]), advice.verdict not in ("hold", "none")
    spent = "Scenario" if facts.get("looks_ahead") else "Spent"
    columns = [
        Column("spend", spent, money),
        *[Column("mix", "Today's mix", money)] * resized,
        *[Column("advised", "Advised", money, "honest"), Column("step", "Change", "+z.0%")] * moves,
        Column("estimate", "Marginal ROI", marginal),
        Column(("low", "high"), f"{formats.level(findings.options['level'])} interval", marginal),
    ]
    note = "Today's mix: this budget, split as today's is. " * resized
    note += f"Marginal ROI: {facts['outcome']} from one more unit, at today's spend."
    if facts["money"] and (margin := facts.get("margin", 1)) < 1:
        note += f" At a margin of {margin:.0%}, it pays for itself above {1 / margin:.2f}."
    before = {"Today's mix": "mix"} if resized else {spent: "spend"}
    drawing = charts.bars(
        table, before | ({"Advised": "advised"} if moves else {}), rows=_MOST_DRAWN,
        axis=display.in_currency(findings, "Spend"),
        tones={**dict.fromkeys(before, "muted"), "Advised": "honest"},
    )  # fmt: skip
    rows = None if findings.options["by"] == "channel" else _MOST_LINES
    return Page(
        "Where the budget should go",
        subtitle=_subtitle(advice),
        alarms=inherited_alarms(findings),
        opening=list(_opening(advice)),
        figures=list(_figures(advice)),
        summary=[
            *_top_model(advice),
            Chart("plan", "The advice, largest moves first" if moves else "Today's mix", drawing),
            Table(table, columns, index=_heading(findings), caveats=True, rows=rows, note=note),
        ],
        sections=_sections(advice) if advice.verdict != "none" else (),
    )


def _heading(findings: Findings) -> str:
    return {"channel": "Channel", "region": "Region"}.get(
        findings.options["by"], "Channel / region"
    )


def _subtitle(advice: _Advice) -> str:
    money = display.money(advice.findings)
    budget, (first, last) = advice.numbers["budget"], advice.numbers["reported_dates"]
    years = (pd.Timestamp(last) - pd.Timestamp(first)).days / 365.25
    yearly = f", or about {money(float(f'{budget / years:.2g}'))} a year" if years > 1.2 else ""
    like = "" if advice.numbers.get("looks_ahead") else "periods like "
    # Money that is kept comes out of today's budget, not out of the advised one.
    today = f", in place of {money(budget - advice.more)}," if advice.more else ""
    return f"A budget of {money(budget)}{today} for {like}{first} to {last}{yearly}"


def _figures(advice: _Advice) -> Iterator[KeyFigure]:
    amount = display.outcome_amount(advice.findings)
    facts = advice.findings.facts
    if advice.verdict == "none":
        return
    held = advice.verdict == "hold"
    numbers = facts if held else advice.numbers
    label = {
        "gain": "Gain over today's mix" if advice.resized else "Expected gain",
        "profit": "Expected gain in profit",
        "gain_over_spent": f"Change in {facts['outcome']}",
    }[advice.measure]
    gain = numbers[advice.measure]
    ends = formats.interval(gain["low"], gain["high"], amount)
    if held:
        yield KeyFigure("Advice", "Hold", "keep today's mix", "honest")
        yield KeyFigure("The best guess would gain", amount(gain["estimate"]), ends)
    else:
        yield KeyFigure(label, amount(gain["estimate"]), ends, "honest")
    risk = formats.chance(numbers["p_loss"])
    yield KeyFigure(
        "Its chance of a loss" if held else "Chance of a loss", risk, "against today's mix"
    )
    if advice.top_model_differs:
        promised, worth = map(amount, advice.top_model)
        yield KeyFigure(
            "Best-scoring model's promise", promised, f"its plan is worth {worth}", "raw"
        )


def _top_model(advice: _Advice) -> Iterator[str]:
    if not advice.top_model_differs or advice.verdict == "none":
        return
    amount, (promised, worth) = display.outcome_amount(advice.findings), advice.top_model
    table = advice.findings.frames["table"]
    plan = "the same best guess" if _alike(table["winner_plan"], table["plan"]) else "another plan"
    text = (
        f"An analyst who kept only the best-scoring model would make {plan}, and promise "
        f"{amount(promised)} for it. With every doubt allowed for, it is worth {amount(worth)}."
    )
    if advice.verdict != "move" and worth > advice.numbers[advice.measure]["estimate"]:
        text += " That is an average, and the advice also weighs the risk of a loss."
    yield text


def _opening(advice: _Advice) -> Iterator[str]:
    findings, shift = advice.findings, advice.lines["shift"]
    if advice.verdict == "none":
        yield (
            "No advice: the model did not converge, so another seed could reverse any move. Fit it "
            "again with a higher `ess`, with fewer channels, or with `priors` or `lift_tests`."
        )
        return
    moved = shift[shift.abs() > 1e-3 * advice.numbers["budget"] / len(shift)]
    retimed = "gain_from_timing" in findings.facts and _retimed(findings) > 0
    staked = moved.abs()
    if any(caveat.code == "implausible" for caveat in findings.caveats):
        yield "Do not act on this plan yet: its model credits media with more than is plausible."
    elif inherited_alarms(findings):
        yield "Do not act on this plan until the warning above is settled."
    elif staked[staked.index.isin(assumed(findings))].sum() > staked.sum() / 2:
        yield (
            "Test before you act: most of the money that moves is on channels whose return is more "
            "assumed than measured."
        )
    if advice.verdict == "hold" or not (len(moved) or retimed):
        yield _holding(findings)
    else:
        yield from _moving(advice, moved, retimed)
    if advice.more:
        yield " ".join(_resizing(advice))


def _holding(findings: Findings) -> str:
    facts, most = findings.facts, findings.options.get("max_risk", 1)
    if not facts["p_loss"] or abs(facts["gain"]["high"]) <= 1e-6 * abs(facts["media_outcome"]):
        return "Hold. Keep today's mix: no other split within the bounds is expected to do better."
    limit = f", and `max_risk` allows {formats.percent(most)}" * (facts["p_loss"] > most)
    return (
        "Hold: the evidence supports no move. The best guess, which is the plan that is expected "
        "to gain most, does worse than today's mix with a chance of "
        f"{formats.chance(facts['p_loss'])}{limit}. A lift test, which changes a large channel's "
        "spend in some regions only, would tell more than a change of plan."
    )


def _moving(advice: _Advice, moved: "pd.Series[float]", retimed: bool) -> Iterator[str]:
    money, amount = display.money(advice.findings), display.outcome_amount(advice.findings)
    facts, numbers = advice.findings.facts, advice.numbers
    cut, raised = moved[moved < 0], moved[moved > 0]
    if target := advice.findings.options.get("target_marginal"):
        yield (
            f"Spend {money(numbers['budget'])} in all. Each line stops where its next unit would "
            f"return less than {target:g}, or at its bound."
        )
    if advice.sets_budget and advice.more:
        steps = [f"take {money(-cut.sum())} out of {advice.named(cut)}"] * bool(len(cut))
        steps += [f"add {money(raised.sum())} to {advice.named(raised)}"] * bool(len(raised))
        if not target:
            steps.append(f"keep {money(abs(advice.more))} unspent: it would not pay for itself")
        yield " ".join(f"{step[:1].upper()}{step[1:]}." for step in steps)
    elif len(moved):
        move = "From today's mix at this budget, move" if advice.resized else "Move"
        yield (
            f"{move} {money(raised.sum())} out of {advice.named(cut)}, and into "
            f"{advice.named(raised)}."
        )
    if retimed:
        yield f"Shift {money(_retimed(advice.findings))} between periods, as `schedule` sets out."
    loss = formats.chance(numbers["p_loss"])
    toss_up = ", close to a coin toss: try the move on a small scale first"
    text = f"That should add {amount(numbers['gain']['estimate'])} to {facts['outcome']}. "
    text *= not (advice.sets_budget and advice.more)
    text += (
        f"The chance of ending up worse off is {loss}{toss_up * (numbers['p_loss'] > _TOSS_UP)}."
    )
    if advice.verdict == "smaller move":
        text += (
            f" A bolder move is expected to gain more, but has a {formats.chance(facts['p_loss'])} "
            "chance of a loss."
        )
    yield text


def _retimed(findings: Findings) -> float:
    """The money that moves between the periods of a line."""
    flights = findings.frames["flights"]
    totals = flights.groupby("line")[["spend", "advised"]].transform("sum")
    scaled = flights["spend"] * totals["advised"] / totals["spend"]
    moved = float((flights["advised"] - scaled).abs().sum() / 2)
    return moved if moved > 1e-3 * flights["spend"].sum() else 0.0


def _resizing(advice: _Advice) -> Iterator[str]:
    money, delta = display.money(advice.findings), display.outcome_change(advice.findings)
    facts, step, change = advice.findings.facts, advice.numbers["gain_over_spent"], advice.more
    than = "the scenario spends" if facts.get("looks_ahead") else "was spent"
    yield (
        f"With {money(abs(change))} {'more' if change > 0 else 'less'} than {than}, expect "
        f"{facts['outcome']} to change by {formats.signed_interval(step, delta)}."
    )
    if facts["money"] and (facts.get("profit") or facts.get("margin", 1) < 1):
        profit = {end: facts["margin"] * gain - change for end, gain in step.items()}
        yield (
            f"At a margin of {facts['margin']:.0%}, profit after media changes by "
            f"{formats.signed_interval(profit, delta)}."
        )


def _sections(advice: _Advice) -> Iterator[Section]:
    money, delta = display.money(advice.findings), display.outcome_change(advice.findings)
    findings, table = advice.findings, advice.lines
    if "flights" in findings.frames:
        yield _schedule(findings, table)
    drawn = table.head(_MOST_DRAWN).sort_values("estimate", ascending=False)
    drawing = charts.forest(
        drawn.assign(grey=drawn.index.isin(assumed(findings))), label="Today", rows=len(drawn),
        doubtful="grey", doubtful_label="Today, with too little evidence",
        reference=1 / findings.facts["margin"] if findings.facts["money"] else None,
        axis=f"{findings.facts['outcome']} from one more unit of spend",
        other="marginal_at_plan", other_label="Under the best guess",
    )  # fmt: skip
    text = (
        "Money moves from where its last unit returns least to where it returns most, until the "
        "returns are level or a bound is reached."
    )
    advised = _alike(table["plan"], table["advised"])
    text += " That gives the best guess, which is too risky to advise." * (not advised)
    at_bound = np.isclose(table[["minimum", "maximum"]], table[["plan"]], rtol=1e-3).any(axis=1)
    if at_bound.any():
        text += (
            f" Here {at_bound.sum():,} of the {len(table):,} are at a bound, which `max_change` "
            "and `bounds` set."
        )
    # Gains are counted from today's mix at the best guess's budget, which need not be today's.
    table = table.assign(scaled=table["spend"] * table["plan"].sum() / table["spend"].sum())
    timed = "gain_from_timing" in findings.facts
    remixed = timed or not _alike(table["scaled"], table["plan"])
    gains = [Column("gain", "Gain", delta), Column(("gain_low", "gain_high"), "Interval", delta)]
    bounds = [
        *[Column("scaled", "Same mix", money)] * remixed,
        Column("plan", "Best guess", money, "honest" if advised else None),
        *gains * remixed,
        Column(("minimum", "maximum"), "Allowed", money),
        *[Column("winner_plan", "Top model's plan", money, "raw")] * advice.top_model_differs,
        Column("roi", "ROI", formats.fitted(table["roi"])),
    ]
    note = "Best guess: the plan that is expected to gain most, whatever its risk."
    note += (
        f" Same mix: its budget, split as today's is. Gain: the {findings.facts['outcome']} that "
        f"the best guess adds to that{', its timing included' * timed}."
    ) * remixed
    note += " ROI: of all of today's spend."
    note += (
        " Top model's plan: what the best-scoring model alone would advise. Its promise counts "
        "that model's own errors."
    ) * advice.top_model_differs
    details = Table(table, bounds, index=_heading(findings), rows=_MOST_LINES, note=note)
    title = "Marginal ROI" + f" of the {_MOST_DRAWN} largest moves" * (len(table) > _MOST_DRAWN)
    even = "The dashed line is break-even." * findings.facts["money"]
    yield Section("Why", [text, Chart("marginal", title, drawing, even), details])


def _schedule(findings: Findings, table: pd.DataFrame) -> Section:
    flights = findings.frames["flights"]
    flights = flights.sort_values(
        "line", key=lambda names: -names.map(table["advised"]), kind="stable"
    )
    series = [
        charts.Line("spend", "Scenario", "muted"),
        charts.Line("advised", "Advised", "honest"),
    ]
    axis = display.in_currency(findings, "Spend")
    drawing = charts.lines(flights, "date", series, axis=axis, by="line", zero=True)
    text = "The table `schedule` holds this spend as a scenario, which `forecast` takes as it is."
    if timing := findings.facts.get("gain_from_timing"):
        part = formats.signed_interval(timing, display.outcome_change(findings))
        text += f" Of the best guess's gain, timing alone brings {part}."
    return Section("When", [text, Chart("flights", "Spend by period", drawing)])
