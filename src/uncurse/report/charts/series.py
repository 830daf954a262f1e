"""Charts along a date or a number: lines with bands, and stacked areas."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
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
) -> Drawing:
    """Lines with bands. `by` gives small multiples; `marks` stand on a numeric x axis."""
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
    layers = parts.rule("y", up, reference)
    columns = {}
    for number, line in enumerate(series):
        field = f"y{number}"
        where = {"x": across, "y": up | {"field": field}, "color": colour(legend, line.label)}
        tips = [parts.position_tip("x", frame[x], x_axis, x_style), tip(field, line.label, style)]
        columns[field] = line.column
        if line.band:
            columns |= {f"{field}low": line.band[0], f"{field}high": line.band[1]}
            span = {"y": up | {"field": f"{field}low"}, "y2": {"field": f"{field}high"}}
            layers.insert(
                0, layer("area", {"x": across} | span, color=legend[number].colour, opacity=0.16)
            )
        layers += _stroke(line, where, tips, len(frame))
    layers += parts.marked("x", across, marks, legend)

    groups = list(frame.groupby(by, sort=False, observed=True)) if by else [("", frame)]
    panels, remarks = [], {}
    for name, group in groups[:_MOST_PANELS]:
        shown, remarks["points"] = parts.thinned(group.sort_values(x), _MOST_POINTS, "points")
        source = data(x=shown[x], **{field: shown[column] for field, column in columns.items()})
        title = {"title": text(name)} if by else {}
        panels.append(parts.panel(source, layers, 150 if len(groups) > 1 else 250) | title)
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
