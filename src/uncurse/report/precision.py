"""Round a chart's data to what it draws, since whoever gets a report can read its source."""

import copy
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from uncurse.report.page import Spec

_TOOLTIP_DIGITS = 4
_LOG_DIGITS = 3
_FEWEST_DIGITS = 2
"""A value far smaller than its axis still shows in a tooltip, where 0 would be wrong."""

Rows = list[dict[str, Any]]


def as_drawn(panel: Spec) -> Spec:
    """The panel with each position rounded to a pixel, and each other number as in a tooltip."""
    panel = copy.deepcopy(panel)
    # By the identity of a table and a field: how finely any axis draws it. None is a date.
    steps: dict[tuple[int, str], float | None] = {}
    logarithmic, tables = set(), {}
    for view in panel.get("vconcat", [panel]):
        axes = defaultdict(list)
        for layer in view["layer"]:
            rows = layer.get("data", view.get("data", panel["data"]))["values"]
            tables[id(rows)] = rows
            for axis, field, encoding in _positions(layer["encoding"]):
                if encoding.get("type") == "temporal":
                    steps[id(rows), field] = None
                elif encoding.get("scale", {}).get("type") == "log":
                    logarithmic.add((id(rows), field))
                elif encoding.get("type") == "quantitative":
                    axes[axis].append((rows, field, encoding.get("scale", {}).get("zero")))
        for axis, drawn in axes.items():
            if step := _step(drawn, view["width" if axis == "x" else "height"]):
                steps |= {(id(rows), field): step for rows, field, _ in drawn}
    for key, rows in tables.items():
        for row in rows:
            for field, value in row.items():
                if isinstance(value, float) and value:
                    digits = _LOG_DIGITS if (key, field) in logarithmic else _TOOLTIP_DIGITS
                    row[field] = _rounded(value, steps.get((key, field), 0.0), digits)
    return panel


def _positions(encoding: Spec) -> Iterator[tuple[str, str, Spec]]:
    """Each field on an axis. The far end of a span, `x2` or `y2`, shares its start's scale."""
    for axis in "x", "y":
        for channel in axis, f"{axis}2":
            if "field" in encoding.get(channel, ()):
                yield axis, encoding[channel]["field"], encoding[axis]


def _step(drawn: list[tuple[Rows, str, Any]], pixels: float) -> float:
    """The largest power of ten within one pixel of the axis; 0 if all its values are one."""
    values = [row[field] for rows, field, _ in drawn for row in rows if row.get(field) is not None]
    values += [0.0] * any(from_zero for *_, from_zero in drawn)
    pixel = (max(values, default=0) - min(values, default=0)) / pixels
    return 10.0 ** math.floor(math.log10(pixel)) if 0 < pixel < math.inf else 0.0


def _rounded(value: float, step: float | None, digits: int) -> float:
    if step is None:
        return value
    if step:
        digits = math.floor(math.log10(abs(value))) - round(math.log10(step)) + 1
    return float(f"{value:.{max(digits, _FEWEST_DIGITS)}g}")
