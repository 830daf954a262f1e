"""Charts along a date or a number: lines with bands, and stacked areas."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import cycle

import numpy as np
import pandas as pd

from uncurse.report.cells import text
from uncurse.report.charts import parts
from uncurse.report.charts.parts import Mark, colour, data, layer, name_tip, quantity, tip
from uncurse.report.page import Drawing, Key, Spec
from uncurse.report.palette import CATEGORIES, TONES, Tone

_MOST_POINTS = 2500
_MOST_PANELS = 100


@dataclass(frozen=True)
class Line:
    """One series of a line chart. Rows where its column is missing are skipped."""

    column: str
    label: str
    tone: Tone | None = None
    _: KW_ONLY
    band: tuple[str, str] | None = None
    """The columns of its interval."""
    dots: bool = False
    """Draw unjoined points, as for observations."""
    dashed: bool = False


def lines(
    frame: pd.DataFrame,
    x: str,
    series: Sequence[Line],
    *,
    axis: str,
    x_axis: str = "",
    by: str | None = None,
    marks: Sequence[Mark] = (),
    reference: float | None = None,
    style: str = "",
    x_style: str = "",
    log_x: bool = False,
    zero: bool = False,
    grey: Collection[str] = (),
) -> Drawing:
    """Lines with bands. `by` gives small multiples; `marks` stand on a numeric x axis.

    In the multiples that `grey` names, the first series has no verdict and loses its colour.
    """
    spare = cycle(CATEGORIES)
    legend = [
        Key(
            each.label,
            TONES[each.tone] if each.tone else next(spare),
            "dot" if each.dots else "line",
        )
        for each in series
    ] + parts.mark_keys(marks)
    across = parts.position("x", frame[x], x_axis, x_style, log_x)
    up = quantity("y", axis, style, zero=zero)
    if any(line.dots for line in series):
        across["scale"]["padding"] = 6
    columns = {
        f"y{number}{end}": column
        for number, line in enumerate(series)
        for end, column in zip(("", "low", "high"), (line.column, *(line.band or ())), strict=False)
    }

    def layers(keys: list[Key]) -> list[Spec]:
        drawn = parts.rule("y", up, reference)
        for number, line in enumerate(series):
            field, paint = f"y{number}", keys[number].colour
            where = {"x": across, "y": up | {"field": field}, "color": {"value": paint}}
            at = parts.position_tip("x", frame[x], x_axis, x_style)
            if line.band:
                span = {"y": up | {"field": f"{field}low"}, "y2": {"field": f"{field}high"}}
                drawn.insert(0, layer("area", {"x": across} | span, color=paint, opacity=0.16))
            drawn += _stroke(line, where, [at, tip(field, line.label, style)], len(frame))
        return drawn + parts.marked("x", across, marks, keys)

    faded = replace(legend[0], label=f"{legend[0].label}, without a verdict", colour=TONES["muted"])
    plain, doubted = layers(legend), layers([faded, *legend[1:]])
    groups = list(frame.groupby(by, sort=False, observed=True)) if by else [("", frame)]
    panels, remarks = [], {}
    for name, group in groups[:_MOST_PANELS]:
        shown, remarks["points"] = parts.thinned(group.sort_values(x), _MOST_POINTS, "points")
        source = data(x=shown[x], **{field: shown[column] for field, column in columns.items()})
        title = {"title": text(name)} if by else {}
        height = 150 if len(groups) > 1 else 250
        panels.append(parts.panel(source, doubted if name in grey else plain, height) | title)
    if greyed := sum(name in grey for name, _ in groups):
        legend[:1] = [legend[0]] * (greyed < len(groups)) + [faded]
    if len(groups) > _MOST_PANELS:
        remarks["panels"] = f"Showing {_MOST_PANELS} of {len(groups):,} panels."
    return Drawing(panels, legend, " ".join(remarks.values()).strip())


def _stroke(line: Line, where: Spec, tips: list[Spec], points: int) -> list[Spec]:
    if line.dots:
        return [
            layer("circle", where | {"tooltip": tips}, size=22 if points > 40 else 60, opacity=0.8)
        ]
    dashes: Spec = {"strokeDash": [5, 3]} if line.dashed else {}
    return [
        layer("line", where, strokeWidth=1.8, strokeJoin="round", invalid="filter", **dashes),
        layer("circle", where | {"tooltip": tips}, size=90, opacity=0),
    ]


def areas(
    frame: pd.DataFrame,
    x: str,
    values: Mapping[str, str],
    *,
    axis: str,
    tones: Mapping[str, Tone] | None = None,
) -> Drawing:
    """Areas stacked from the first up. `values` maps each label to its column."""
    frame, remark = parts.thinned(frame.sort_values(x), _MOST_POINTS, "points")
    legend = parts.keys(values, tones)
    source = data(
        x=pd.concat([frame[x]] * len(values)),
        series=[label for label in values for _ in range(len(frame))],
        order=np.repeat(np.arange(len(values)), len(frame)),
        y=np.concatenate([parts.numbers(frame[column]) for column in values.values()]),
    )
    encoding = {
        "x": parts.position("x", frame[x], "", "", log=False),
        "y": quantity("y", axis, zero=True) | {"stack": "zero"},
        "color": colour(legend),
        "order": {"field": "order", "type": "quantitative"},
        "tooltip": [name_tip("series")],
    }
    layers = [layer("area", encoding, opacity=0.9)]
    return Drawing([parts.panel(source, layers, 250)], legend, remark)
