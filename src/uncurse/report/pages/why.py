"""Why the outcome changed: a page of its own, and sections of a media mix model's."""

from collections.abc import Iterator

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, display, formats
from uncurse.report.page import Block, Chart, Column, KeyFigure, Page, Section, Table
from uncurse.report.pages.mmm.verdicts import doubted, inherited_alarms, may_be_assumed
from uncurse.tables.naming import mentions

_MOST_STEPS = 14
_MATERIAL = 0.1
"""Of the change: a smaller cause is no answer to why it happened, however sure its sign is."""


def page(findings: Findings) -> Page:
    amount, delta = display.outcome_amount(findings), display.outcome_change(findings)
    change, table = findings.facts["change"], findings.frames["table"]
    return Page(
        f"Why {findings.facts['outcome']} changed",
        subtitle="{} to {}, against {} to {}".format(
            *change["dates_after"], *change["dates_before"]
        ),
        alarms=inherited_alarms(findings),
        opening=list(_story(findings, table)),
        figures=[
            KeyFigure("Before", amount(change["before"])),
            KeyFigure("After", amount(change["after"])),
            KeyFigure("Change", delta(change["after"] - change["before"]), tone="honest"),
        ],
        summary=[*_steps(findings, table), *_controls(findings)],
    )


def sections(findings: Findings) -> Iterator[Section]:
    """For a result of `mmm`. Those of early releases have neither frame."""
    if (table := findings.frames.get("due_to")) is not None:
        change = findings.facts["change"]
        text = "This sets {} to {} against {} to {}; `uncurse why` takes any two periods. ".format(
            *change["dates_after"], *change["dates_before"]
        )
        blocks = [text + " ".join(_story(findings, table)), *_steps(findings, table)]
        yield Section(f"Why {findings.facts['outcome']} changed", blocks)
    if "controls" in findings.frames and (blocks := list(_controls(findings))):
        text = "A control is anything but media that moves the outcome, such as a price."
        yield Section("What the controls do", [text, *blocks])


def _story(findings: Findings, table: pd.DataFrame) -> Iterator[str]:
    amount, delta = display.outcome_amount(findings), display.outcome_change(findings)
    before, after = (findings.facts["change"][name] for name in ("before", "after"))
    part = f" ({formats.percent(abs(after / before - 1))})" if before > 0 else ""
    yield (
        f"The total {'rose' if after >= before else 'fell'} by {amount(abs(after - before))}"
        f"{part}, from {amount(before)} to {amount(after)}."
    )
    explained = table[table["kind"] != "unexplained"]
    clear = explained[(explained["low"] > 0) | (explained["high"] < 0)]
    clear = clear[clear["estimate"].abs() >= _MATERIAL * abs(after - before)]
    clear = clear.sort_values("estimate", key=abs, ascending=False)
    along = (clear["estimate"] > 0) == (after >= before)
    named = clear[along].head(3), clear[~along].head(3)
    causes, against = (
        [f"{_cause(name, row['kind'])} ({delta(row['estimate'])})" for name, row in rows.iterrows()]
        for rows in named
    )
    largest = "largest clear causes are" if len(causes) > 1 else "one large and clear cause is"
    yield (
        f"The {largest} {formats.in_full(causes)}."
        if causes
        else "No single cause of that is both large and clear."
    ) + f" Pulling the other way: {formats.in_full(against)}." * bool(against)
    if may_be_assumed(findings, _channels(pd.concat(named)).values()):
        yield "Where the data says little about a channel, its part is more assumed than measured."


def _channels(table: pd.DataFrame) -> dict[str, str]:
    """The channel of each row that is a channel's."""
    found = {row: str(row).removesuffix(f": {kind}") for row, kind in table["kind"].items()}
    return {str(row): channel for row, channel in found.items() if channel != row}


def _cause(name: object, kind: str) -> str:
    """A row's name as part of a sentence."""
    channel = str(name).removesuffix(f": {kind}")
    return (
        channel if channel == name else f"the {kind} {'on' if kind == 'spend' else 'of'} {channel}"
    )


def _steps(findings: Findings, table: pd.DataFrame) -> Iterator[Block]:
    delta = display.outcome_change(findings)
    outcome, level = findings.facts["outcome"], formats.level(findings.options["level"])
    # A control that did not change is left with a part the size of a rounding error.
    parts = table[["estimate", "low", "high"]]
    table = table.assign(**parts.mask(parts.abs() < 1e-9 * table["estimate"].abs().max(), 0.0))
    rest, shown = table[table["kind"] == "unexplained"], table[table["kind"] != "unexplained"]
    shown = shown.sort_values("estimate", key=abs, ascending=False)
    # A bar for "the rest" is no shorter than the one cause that it would stand for.
    most = _MOST_STEPS + (len(shown) == _MOST_STEPS + 1)
    steps, small = shown[:most].sort_values("estimate", ascending=False), shown[most:]
    others = pd.DataFrame({"estimate": [small["estimate"].sum()]}, [f"{len(small)} smaller causes"])
    steps = pd.concat([steps, *[others] * bool(len(small)), rest])
    axis = display.outcome_axis(findings, f"Change in {outcome}")
    drawing = charts.waterfall(steps, axis=axis, total="The whole change")
    note = f"Each bar starts where the last one ended. Its line is its {level} interval."
    note += " The table lists the smaller causes." * bool(len(small))
    yield Chart("due_to", "From the earlier period to the later", drawing, note)
    columns = [
        Column("before", "Before", formats.compact),
        Column("after", "After", formats.compact),
        Column("estimate", "Its part", delta, "honest"),
        Column(("low", "high"), f"{level} interval", delta),
        *[Column("share", "Of the earlier total", "+z.1%")] * bool(table["share"].notna().any()),
    ]
    note = (
        f"Before and after: the {display.in_currency(findings, 'spend')}, or the mean of a "
        "control, which is any other driver, such as a price. Effectiveness: the change in what "
        "the same advertising achieves. Trend: slow movement that no column explains."
    )
    note += " Hidden demand: demand that is in no column, and that spend follows." * (
        "hidden demand" in table.index
    )
    grey = [row for row, name in _channels(table).items() if name in doubted(findings)]
    yield Table(pd.concat([shown, rest]), columns, index="Cause", rows=None, note=note, grey=grey)


def _controls(findings: Findings) -> Iterator[Block]:
    money, amount, delta = (
        display.money(findings),
        display.outcome_amount(findings),
        display.outcome_change(findings),
    )
    facts, frame = findings.facts, findings.frames["controls"]
    outcome, level = facts["outcome"], f"{formats.level(findings.options['level'])} interval"
    elastic = frame.dropna(subset="elasticity")
    for name, row in [pair for pair in elastic.iterrows() if mentions("prices?", str(pair[0]))][:3]:
        yield (
            f"When {name} rises by 1%, {outcome} changes by {row['elasticity']:+z.2f}% "
            f"({row['elasticity_low']:+z.2f}% to {row['elasticity_high']:+z.2f}%)."
        )
    if len(known := frame.dropna(subset="estimate")):
        columns = [
            Column("mean", "Mean", formats.compact),
            Column("estimate", "One more", delta, "honest"),
            Column(("low", "high"), level, delta),
        ]
        note = f"One more: {outcome} per {facts['step']} from one more of the column's own units."
        if len(elastic):
            columns += [
                Column("elasticity", "Elasticity", "+z.2f"),
                Column(("elasticity_low", "elasticity_high"), "Interval", "+z.2f"),
            ]
            note += f" Elasticity: the percentage by which {outcome} moves when it rises by 1%."
        yield Table(known, columns, title="Controls", index="Control", rows=300, note=note)
    if "cost" in frame:
        columns = [
            Column("cost", "Cost", money),
            Column("effect", "Caused", amount),
            Column("roi", "ROI", ".2f", "honest"),
            Column(("roi_low", "roi_high"), level, ".2f"),
        ]
        note = (
            "ROI: {} caused per unit of cost, from {} to {}. Sales that a promotion only brings "
            "forward are not taken off.".format(outcome, *facts["reported_dates"])
        )
        yield Table(
            frame.dropna(subset="cost"), columns, title="Promotions", index="Promotion", note=note
        )
