"""Steps that add up to a change."""

import numpy as np
import pandas as pd

from uncurse.report.charts import parts
from uncurse.report.charts.parts import colour, data, layer, name_tip, numbers, quantity, tip
from uncurse.report.page import Drawing
from uncurse.report.palette import INK


def waterfall(frame: pd.DataFrame, *, axis: str, total: str) -> Drawing:
    """Each row's `estimate` starts where the one above ended. A line marks its `low` to `high`."""
    steps = numbers(frame["estimate"])
    starts, steps = np.r_[0.0, steps.cumsum()[:-1], 0.0], np.r_[steps, steps.sum()]
    low, high = (np.r_[numbers(frame[end]), np.nan] for end in ("low", "high"))
    names = parts.labels([*frame.index, total])
    legend = parts.keys(("Up", "Down", total), {"Up": "honest", "Down": "raw", total: "muted"})
    source = data(
        name=names,
        series=[*("Up" if step >= 0 else "Down" for step in steps[:-1]), total],
        start=starts, end=starts + steps, least=starts + low, most=starts + high,
        step=steps, low=low, high=high,
    )  # fmt: skip
    x, y = quantity("start", axis, zero=True), parts.category("name", names, grid=True)
    y["scale"]["paddingInner"] = 0.3
    tips = [name_tip("name"), tip("step", "Change"), tip("low", "From"), tip("high", "To")]
    bars = {"x": x, "x2": {"field": "end"}, "y": y, "color": colour(legend), "tooltip": tips}
    whiskers = {"x": x | {"field": "least"}, "x2": {"field": "most"}, "y": y, "tooltip": tips}
    layers = [
        *parts.rule("x", x, 0.0),
        layer("bar", bars),
        layer("rule", whiskers, color=INK, opacity=0.55, invalid="filter"),
    ]
    return Drawing([parts.panel(source, layers, 26 * len(names))], legend)
