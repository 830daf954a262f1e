"""The top of the page of `rank` where there is a control: the readout of A/B tests."""

from typing import Any

import pandas as pd

from uncurse.report import charts, formats
from uncurse.report.page import Block, Chart, Column, KeyFigure, Table
from uncurse.report.pages.rank import readout
from uncurse.report.pages.rank.view import RELATIVE, PageTop, View


def one_test(view: View) -> PageTop:
    table, answer, value = view.table, view.fact("answer"), view.value
    arm = view.fact("winner")
    if answer:
        arm = table.index[table.index.astype(str) == answer["arm"]][0]
    row, name = table.loc[arm], view.name(arm)
    control = table.loc[_is_control(table)].iloc[0]
    variants = view.leaders[~_is_control(view.leaders)]
    raw_lift = view.difference(row["raw_lift"]) + view.unit
    lift = view.difference(row["lift"]) + view.unit
    span = formats.interval(row["lift_low"], row["lift_high"], view.difference)
    doubted = bool(answer) and answer["cause"] == "sample_ratio"
    opening = [
        *(readout.verdict(view) if answer else []),
        f"{name} shows {value(row['raw'])} against the control's {value(control['raw'])}: "
        f"a lift of {raw_lift}{_relative(row, 'raw_relative_lift')}.",
        f"{'Had the split been sound, the lift would be' if doubted else 'Quote'} "
        f"{lift}{_relative(row, 'relative_lift')}, with a {view.level} interval of {span}"
        f"{view.unit}{_relative(row, 'relative_lift_low', 'relative_lift_high')}.",
        *readout.how_measured(view),
    ]
    chance = "Unknown" if doubted else formats.chance(row["chance_beats_control"])
    figures = [
        KeyFigure("Raw lift", raw_lift, name, "raw"),
        KeyFigure("Expect", lift, span, "honest"),
        KeyFigure("Beats the control", chance, "uneven split" if doubted else "chance"),
    ]
    if answer:
        figures.insert(0, KeyFigure("Verdict", view.fact("verdict").capitalize()))
    # The control has no lift over itself, and heads the table.
    base = table.loc[[control.name]].drop(columns=table.filter(like="lift").columns)
    shown = pd.concat([base, variants[:19]])
    columns = [
        *view.size_columns,
        view.value_columns[0],
        *_lift_columns(view),
        Column("chance_best", "Chance best", formats.chance),
    ]
    if doubted:
        columns = [each for each in columns if "chance" not in each.name]
    note = view.shown(shown, len(table), "best first, with the raw winner")
    blocks = _blocks(view, variants[:19], shown, columns, "Arm", note)
    if answer:
        blocks += [*readout.other_metrics(view), *[readout.actions(view)] * (not doubted)]
    return PageTop(opening, figures, blocks)


def many_tests(view: View) -> PageTop:
    winners = view.table.loc[view.winners.index]
    raw, lift = (view.difference(winners[name].mean()) + view.unit for name in ("raw_lift", "lift"))
    beats, count = winners["chance_beats_control"], len(winners)
    sure = (1 + view.findings.options["level"]) / 2
    better, worse = int((beats >= sure).sum()), int((beats <= 1 - sure).sum())
    opening = [
        *(each.message for each in view.findings.caveats if each.code == "sample_ratio_mismatch"),
        *readout.total(view),
        f"On average a group's best variant shows a lift of {raw} over its control. Expect {lift}.",
        f"It is at least {formats.level(sure)} sure to beat the control in {better:,} of {count:,} "
        f"groups, and as sure to lose in {worse:,}.",
        *readout.how_measured(view),
    ]
    figures = [
        KeyFigure("Raw lift", raw, "on average", "raw"),
        KeyFigure("Expect", lift, "on average", "honest"),
        KeyFigure("Clear wins", formats.count(better), f"of {count:,} groups"),
        KeyFigure("Clear losses", formats.count(worse), f"of {count:,} groups"),
    ]
    shown = winners.nlargest(20, "chance_beats_control")
    columns = [
        *view.group_columns(shown),
        view.value_columns[0],
        Column("raw_lift", "Raw lift", view.difference, "raw"),
        *_lift_columns(view),
    ]
    note = view.shown(shown, count, "surest first")
    return PageTop(opening, figures, _blocks(view, shown, shown, columns, "Best variant", note))


def _is_control(rows: pd.DataFrame) -> "pd.Series[bool]":
    return rows["chance_beats_control"].isna() & rows["lift"].notna()


def _relative(row: Any, *names: str) -> str:
    shares = [row.get(name) for name in names]
    return "" if any(map(pd.isna, shares)) else f" ({' to '.join(map(RELATIVE, shares))} relative)"


def _lift_columns(view: View) -> list[Column]:
    relative = "relative_lift" in view.table and view.table["relative_lift"].notna().any()
    return [
        Column("lift", "Expected lift", view.difference, "honest"),
        Column(("lift_low", "lift_high"), f"{view.level} interval", view.difference),
        *([Column("relative_lift", "Relative lift", RELATIVE)] if relative else []),
        Column("chance_beats_control", "Beats control", formats.chance),
    ]


def _blocks(
    view: View, drawn: pd.DataFrame, shown: pd.DataFrame, columns: list[Column], of: str, note: str
) -> list[Block]:
    unit = view.in_unit
    lifts = drawn[["raw_lift", "lift", "lift_low", "lift_high"]]
    drawing = charts.forest(
        lifts * view.scale,
        axis=f"Lift over the control{unit}",
        estimate="lift",
        low="lift_low",
        high="lift_high",
        raw="raw_lift",
        label=f"Expected, with its {view.level} interval",
        reference=0,
    )
    note = f"Lifts are over the control{unit}. {note}".strip() if unit else note
    return [
        Chart("lifts", "Lifts, raw and expected", drawing),
        Table(shown, columns, index=of, note=note, caveats=True),
    ]
