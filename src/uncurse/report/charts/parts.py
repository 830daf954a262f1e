"""The pieces of Vega-Lite that the chart builders share."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from uncurse.report.cells import text
from uncurse.report.page import Key, Spec
from uncurse.report.palette import CATEGORIES, FONT, INK, RULE, SOFT_INK, TONES, Tone

WIDTH = 620
"""Of a chart outside the report, where each is fitted to the window."""
_EXPRESSION_BREAKERS = str.maketrans({'"': "\u201d", "\\": "\u2216", "\n": " ", "\r": " "})
_SYMBOLS = {
    "dot": "circle",
    "diamond": "diamond",
    "block": "square",
    "tick": "M-.25 -1.3H.25V1.3H-.25Z",
    "line": "M-1.3 -.25H1.3V.25H-1.3Z",
}

THEME: Spec = {
    "font": FONT,
    "background": "white",
    "aria": False,
    "padding": 4,
    "view": {"stroke": None},
    "axis": {
        "domain": False,
        "ticks": False,
        "gridColor": "#eceef1",
        "labelColor": SOFT_INK,
        "labelFontSize": 11.5,
        "labelPadding": 7,
        "labelOverlap": True,
        "labelSeparation": 10,
        "titleColor": SOFT_INK,
        "titleFontSize": 12,
        "titleFontWeight": 400,
        "titlePadding": 9,
    },
    "axisQuantitative": {"tickCount": 5},
    "axisTemporal": {
        "tickCount": 6,
        "grid": False,
        "domain": True,
        "domainColor": RULE,
        "labelFlush": 8,  # Pixels. A date in the padding after the last dot would be cut off.
    },
    "axisDiscrete": {
        "labelColor": INK,
        "labelFontSize": 12.5,
        "labelOverlap": False,
        "labelLimit": 420,
        "labelPadding": 10,
    },
    "legend": {
        "orient": "top",
        "title": None,
        "labelColor": SOFT_INK,
        "labelFontSize": 12,
        "labelLimit": 300,
    },
    "title": {"anchor": "start", "color": INK, "fontSize": 13, "fontWeight": 600, "limit": 600},
}


@dataclass(frozen=True)
class Mark:
    """A labelled position on an axis, drawn as a rule."""

    label: str
    value: float
    tone: Tone = "muted"


def data(**columns: Any) -> Spec:
    """Inline data from columns of equal length. What cannot be drawn becomes null."""
    rows = zip(*map(_drawable, columns.values()), strict=True)
    return {"values": [dict(zip(columns, row, strict=True)) for row in rows]}


def _drawable(column: Any) -> list[Any]:
    if isinstance(column, list) and all(isinstance(value, str) for value in column):
        return column
    series = pd.Series(column)
    if is_time(series):
        return list(
            series.dt.as_unit("ms").astype("int64").astype(object).where(series.notna(), None)
        )
    if not pd.api.types.is_numeric_dtype(series):
        return [text(value) for value in series.tolist()]
    return [float(f"{x:.9g}") if math.isfinite(x) else None for x in numbers(series).tolist()]


def numbers(column: "pd.Series[Any]") -> np.ndarray[Any, np.dtype[np.float64]]:
    """A column as floats, with NaN for what is missing."""
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def is_time(column: "pd.Series[Any]") -> bool:
    return pd.api.types.is_datetime64_any_dtype(column)


def labels(values: Iterable[Any]) -> list[str]:
    """Names for an axis, where equal ones would fall on one line."""
    seen: Counter[str] = Counter()
    names = []
    for name in map(text, values):
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def quantity(
    field: str, title: str | None, style: str = "", *, log: bool = False, zero: bool = False
) -> Spec:
    """A numeric position. `style` is a d3 format, such as "%"; by default 1500000 is 1.5M."""
    short = "abs(datum.value) >= 1e4 ? replace(format(datum.value, '~s'), 'G', 'B') : datum.label"
    # Without a precision, Vega gives ticks the decimals that tell them apart.
    style = style if log else re.sub(r"\.\d(?=[%f])", "", style)
    axis: Spec = {"format": style} if style else {"labelExpr": f"datum.label && ({short})"}
    scale = {"type": "log"} if log else {"zero": zero}
    axis["title"] = title and text(title)
    return {"field": field, "type": "quantitative", "scale": scale, "axis": axis}


def position(field: str, column: "pd.Series[Any]", title: str, style: str, log: bool) -> Spec:
    """A horizontal position that is a date or a number."""
    if is_time(column):
        # Over a short span ticks are days, and the first of a month must look like the others.
        first = "%b %Y" if column.max() - column.min() > pd.Timedelta(days=180) else "%-d %b %Y"
        day = f"utcFormat(datum.value, utcdate(datum.value) == 1 ? '{first}' : '%-d %b %Y')"
        axis = {"title": title or None, "labelExpr": f"datum.value % 864e5 ? datum.label : {day}"}
        return {"field": field, "type": "temporal", "scale": {"type": "utc"}, "axis": axis}
    encoding = quantity(field, title or None, style, log=log)
    encoding["scale"]["nice"] = False
    encoding["axis"]["grid"] = False
    if pd.api.types.is_integer_dtype(column):
        encoding["axis"]["tickMinStep"] = 1
    return encoding


def category(field: str, names: Sequence[str], **axis: Any) -> Spec:
    """A position among names, in the order given."""
    scale = {"domain": list(names)}
    return {"field": field, "type": "nominal", "scale": scale, "axis": {"title": None} | axis}


def keys(names: Iterable[str], tones: Mapping[str, Tone] | None, shape: Any = "block") -> list[Key]:
    """A colour for each name: its tone's, or else the next of the neutral categories."""
    spare, tones = cycle(CATEGORIES), tones or {}
    return [
        Key(name, TONES[tones[name]] if name in tones else next(spare), shape) for name in names
    ]


def colour(legend: Sequence[Key], only: str | None = None) -> Spec:
    """Colour by the field `series`, or paint a whole layer as the entry `only`."""
    if only is not None:
        return {"value": next(key.colour for key in legend if key.label == only)}
    scale = {"domain": [key.label for key in legend], "range": [key.colour for key in legend]}
    return {"field": "series", "type": "nominal", "scale": scale, "legend": None}


def legend_layer(legend: Sequence[Key]) -> Spec:
    """An empty layer that only brings a legend. The report has its own, which can wrap."""
    abreast = max(90 // (max(len(key.label) for key in legend) + 4), 1)
    # Vega-Lite merges legends that have one domain, and those of the marks are switched off.
    legend = [Key(f"{key.label} ", key.colour, key.shape) for key in legend]
    paint = colour(legend) | {"legend": {"columns": abreast, "symbolOpacity": 1}}
    shapes = paint["scale"] | {"range": [_SYMBOLS[key.shape] for key in legend]}
    encoding = {"fill": paint, "shape": paint | {"scale": shapes}}
    return layer("point", encoding, data(series=[]), filled=True)


def tip(field: str, title: str, style: str = "") -> Spec:
    """A number in a tooltip."""
    style = ".2~%" if style.endswith("%") else ",.4~r"
    return name_tip(field, title) | {"type": "quantitative", "format": style}


def name_tip(field: str, title: str = "Name") -> Spec:
    """Text in a tooltip. Vega-Lite pastes the title into an expression, hence the care."""
    title = title.translate(_EXPRESSION_BREAKERS) or "Value"
    return {"field": field, "type": "nominal", "title": title}


def position_tip(field: str, column: "pd.Series[Any]", title: str, style: str) -> Spec:
    if is_time(column):
        return {"field": field, "type": "temporal", "timeUnit": "utcyearmonthdate", "title": "Date"}
    return tip(field, title or "At", style)


def layer(kind: str, encoding: Spec, source: Spec | None = None, **mark: Any) -> Spec:
    """One kind of mark, over the chart's data or its own."""
    own = {} if source is None else {"data": source}
    return own | {"mark": {"type": kind} | mark, "encoding": encoding}


def rule(channel: str, like: Spec, value: float | None, **mark: Any) -> list[Spec]:
    """A dashed line across the chart at `value` on the scale of `like`; nothing for None."""
    if value is None or not np.isfinite(value):
        return []
    style = {"color": SOFT_INK, "strokeDash": [3, 3]} | mark
    return [layer("rule", {channel: like | {"field": "at"}}, data(at=[value]), **style)]


def marked(channel: str, like: Spec, marks: Sequence[Mark], legend: Sequence[Key]) -> list[Spec]:
    """Rules for marks, whose entries `mark_keys` has put in the legend."""
    if not marks:
        return []
    source = data(at=[mark.value for mark in marks], series=[mark.label for mark in marks])
    encoding = {
        channel: like | {"field": "at"},
        "color": colour(legend),
        "tooltip": [name_tip("series"), *[tip("at", "At")] * (like["type"] != "temporal")],
    }
    return [layer("rule", encoding, source, strokeWidth=2)]


def mark_keys(marks: Sequence[Mark]) -> list[Key]:
    return [Key(mark.label, TONES[mark.tone], "tick") for mark in marks]


def panel(source: Spec, layers: Sequence[Spec], height: float) -> Spec:
    return {"data": source, "layer": list(layers), "width": WIDTH, "height": height}


def first_rows(frame: pd.DataFrame, most: int) -> tuple[pd.DataFrame, str]:
    """The rows that fit, and the remark that says so."""
    cut = len(frame) > most
    return frame.head(most), f"Showing {most:,} of {len(frame):,} rows." if cut else ""


def thinned(
    frame: pd.DataFrame, most: int, noun: str, keep: Iterable[int] = ()
) -> tuple[pd.DataFrame, str]:
    """Evenly spaced rows with both ends and the positions in `keep`, and a remark."""
    if len(frame) <= most:
        return frame, ""
    rows = sorted({*np.linspace(0, len(frame) - 1, most).round().astype(int).tolist(), *keep})
    return frame.iloc[rows], f"Showing {len(rows):,} of {len(frame):,} {noun}, evenly spaced."
