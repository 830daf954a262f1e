"""What the pages of `experiment design` and `experiment read` share."""

from collections.abc import Mapping

import pandas as pd

from uncurse.report import charts, formats
from uncurse.report.page import Block, Chart, Column, Table

STYLES: Mapping[str, formats.Format] = {
    "lift": formats.compact,
    "relative_lift": formats.percent,
    "roi": formats.number,
}
LABELS = {"lift": "lift", "relative_lift": "relative lift", "roi": "ROI"}


def unit_of(row: object) -> str:
    """Of a row such as `detectable_roi` or `pooled_lift`."""
    return next(unit for unit in ("relative_lift", "lift", "roi") if str(row).endswith(unit))


def stated(table: pd.DataFrame, row: str, level: float) -> tuple[str, str]:
    """A row's estimate, and its interval with the level."""
    style, found = STYLES[unit_of(row)], table.loc[row].to_dict()
    ends = formats.interval(found["low"], found["high"], style)
    return style(found["estimate"]), f"{formats.level(level)} interval {ends}"


def effects_table(table: pd.DataFrame, raw: str, honest: str, note: str) -> Table:
    """The main table, whose rows each have a unit of their own."""
    styles = [STYLES[unit_of(row)] for row in table.index]
    rows = [
        (style(row.raw), style(row.estimate), formats.interval(row.low, row.high, style))
        for style, (_, row) in zip(styles, table.iterrows(), strict=True)
    ]
    columns = [
        Column("raw", raw, tone="raw"),
        Column("estimate", honest, tone="honest"),
        Column("interval", "Interval"),
    ]
    frame = pd.DataFrame(rows, table.index, ["raw", "estimate", "interval"])
    return Table(frame, columns, note=note, caveats=True)


def placebos_in_time(placebos: pd.DataFrame, outcome: str, level: float) -> list[Block]:
    if placebos.empty:
        return ["The history is too short to hold an earlier test of this length."]
    drawing = charts.forest(placebos, axis=f"Lift in {outcome}", label="Placebo", reference=0)
    return [
        f"The same regions were read at earlier dates, when nothing was changed, each time from "
        f"the history before. {placebos['false_lift'].sum()} of these "
        f"{formats.plural(len(placebos), 'placebo')} showed a lift, where about "
        f"{formats.level(round(1 - level, 6))} should.",
        Chart("time_placebos", "Tests that never happened, by their start", drawing),
    ]
