"""Charts with a line for each row of a frame, labelled by its index."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from uncurse.report.charts import parts
from uncurse.report.charts.parts import colour, data, layer, name_tip, numbers, quantity, tip
from uncurse.report.page import Drawing, Key, Spec
from uncurse.report.palette import SOFT_INK, TONES, Tone

_MOST_SLOPES = 300


def forest(
    frame: pd.DataFrame,
    *,
    axis: str,
    estimate: str = "estimate",
    low: str = "low",
    high: str = "high",
    label: str = "Honest estimate",
    raw: str | None = None,
    raw_label: str = "Raw claim",
    truth: str | None = None,
    other: str | None = None,
    other_label: str = "Other",
    doubtful: str | None = None,
    doubtful_label: str = "No verdict",
    reference: float | None = None,
    style: str = "",
    log: bool = False,
    rows: int = 40,
) -> Drawing:
    """Intervals, with raw claims, a second opinion and known truths beside them.

    Rows where the column `doubtful` is true are grey.
    """
    frame, remark = parts.first_rows(frame, rows)
    names = parts.labels(frame.index)
    offered = {
        "estimate": (estimate, Key(label, TONES["honest"], "dot")),
        "raw": (raw, Key(raw_label, TONES["raw"], "diamond")),
        "other": (other, Key(other_label, TONES["other"], "block")),
        "truth": (truth, Key("Truth", TONES["truth"], "tick")),
    }
    points = {field: (column, key) for field, (column, key) in offered.items() if column}
    legend = [key for _, key in points.values()]
    values = {field: numbers(frame[column]) for field, (column, _) in points.items()}
    ends = np.stack([numbers(frame[low]), numbers(frame[high])])
    drawn = np.concatenate([*ends, *values.values()])
    drawn = drawn[np.isfinite(drawn) & ((drawn > 0) | (not log))]
    if log:
        values = {field: np.where(value > 0, value, np.nan) for field, value in values.items()}
    least, most = (drawn.min(), drawn.max()) if drawn.size else (1.0, 1.0)
    margin = (most - least or 1.0) / 10
    clipped = np.clip(ends, *((least / 2, most * 2) if log else (least - margin, most + margin)))
    unbounded = (clipped != ends) & ~np.isnan(ends)
    if unbounded.any():
        remark = f"{remark} An arrow marks an interval without a limit.".strip()

    x, y = quantity("estimate", axis, style, log=log), parts.category("name", names, grid=True)
    tips = [name_tip("name"), *(tip(field, key.label, style) for field, (_, key) in points.items())]
    tips[2:2] = [tip("low", "From", style), tip("high", "To", style)]
    shapes: dict[str, Spec] = {
        "estimate": {"size": 95, "stroke": "white", "strokeWidth": 1.2},
        "raw": {"shape": "diamond", "size": 130, "stroke": "white", "strokeWidth": 1},
        "other": {"shape": "square", "size": 55},
        "truth": {"shape": "M-.1 -1H.1V1H-.1Z", "size": 420},
    }
    span = {"x": x | {"field": "start"}, "x2": {"field": "end"}, "y": y, "tooltip": tips}
    grey: Spec = {}
    if doubtful and frame[doubtful].any():
        legend.insert(1, Key(doubtful_label, TONES["muted"], "dot"))
        values["grey"] = numbers(frame[doubtful])
        grey = {"condition": {"test": "datum.grey", "value": TONES["muted"]}}
    span["color"] = colour(legend, label) | grey
    layers = [
        *parts.rule("x", x, reference),
        layer("rule", span, strokeWidth=6, strokeCap="round", opacity=0.3),
    ]
    for side, cut, edge in zip(("left", "right"), unbounded, clipped, strict=True):
        if cut.any():
            arrows = data(name=np.array(names)[cut], estimate=edge[cut])
            look: Spec = {"shape": f"triangle-{side}", "size": 170, "color": TONES["honest"]}
            layers.append(layer("point", {"x": x, "y": y}, arrows, filled=True, **look))
    for field, (_, key) in reversed(points.items()):
        where = {"x": x | {"field": field}, "y": y, "color": colour(legend, key.label)}
        where["color"] |= grey if field == "estimate" else {}
        layers.append(
            layer("point", where | {"tooltip": tips}, filled=True, opacity=1, **shapes[field])
        )
    source = data(name=names, low=ends[0], high=ends[1], start=clipped[0], end=clipped[1], **values)
    if grey and frame[doubtful].all():
        del legend[0]
    height = max(len(names), 1) * (36 if len(names) <= 10 else 23)
    return Drawing([parts.panel(source, layers, height)], legend, remark)


def bars(
    frame: pd.DataFrame,
    values: Mapping[str, str],
    *,
    axis: str,
    tones: Mapping[str, Tone] | None = None,
    stacked: bool = False,
    reference: float | None = None,
    most: float | None = None,
    style: str = "",
    rows: int = 40,
) -> Drawing:
    """Horizontal bars. `values` maps each series' label to its column; `tones` goes by label."""
    frame, remark = parts.first_rows(frame, rows)
    names, lone = parts.labels(frame.index), len(values) == 1
    legend = parts.keys(values, tones or (dict.fromkeys(values, "honest") if lone else None))
    source = data(
        name=names * len(values),
        series=[label for label in values for _ in names],
        order=np.repeat(np.arange(len(values)), len(names)),
        value=np.concatenate([numbers(frame[column]) for column in values.values()]),
    )
    x = quantity("value", axis, style, zero=True)
    x["scale"] |= {} if most is None else {"domainMax": most}
    y = parts.category("name", names)
    y["scale"]["paddingInner"] = 0.3
    encoding = {
        "x": x | {"stack": "zero" if stacked else None},
        "y": y,
        "color": colour(legend),
        "order": {"field": "order", "type": "quantitative"},
        "tooltip": [name_tip("name"), name_tip("series", "Of"), tip("value", axis, style)],
    }
    abreast = 1 if stacked else len(values)
    if abreast > 1:
        encoding["yOffset"] = {"field": "series", "scale": {"domain": list(values)}}
    layers = [layer("bar", encoding), *parts.rule("x", x, reference)]
    height = max(len(names), 1) * (16 + 12 * abreast)
    return Drawing([parts.panel(source, layers, height)], [] if lone else legend, remark)


def slopes(
    frame: pd.DataFrame,
    *,
    axis: str,
    label: str = "Honest",
    winner: object = None,
    style: str = "",
) -> Drawing:
    """A line from each `raw` down to its `estimate`. `winner` is a label of the index."""
    frame = frame.sort_values("raw")
    frame, remark = parts.thinned(
        frame, _MOST_SLOPES, "rows", np.flatnonzero(frame.index == winner)
    )
    names = parts.labels(frame.index)
    legend = [Key("Raw", TONES["raw"], "dot"), Key(label, TONES["honest"], "dot")]
    source = data(
        name=names * 2,
        series=["Raw"] * len(names) + [label] * len(names),
        value=np.concatenate([numbers(frame["raw"]), numbers(frame["estimate"])]),
        winner=np.tile(frame.index == winner, 2),
    )
    y = parts.category("series", ["Raw", label])
    y["scale"] |= {"type": "point", "padding": 0.12}
    where = {"x": quantity("value", axis, style), "y": y}
    faint = 0.45 if len(names) <= 60 else 0.18
    path = where | {
        "detail": {"field": "name"},
        "opacity": {"condition": {"test": "datum.winner", "value": 1}, "value": faint},
        "size": {"condition": {"test": "datum.winner", "value": 2.2}, "value": 1},
    }
    dots = where | {
        "color": colour(legend),
        "tooltip": [name_tip("name"), tip("value", axis, style)],
    }
    layers = [layer("line", path, color=SOFT_INK), layer("circle", dots, size=50, opacity=0.85)]
    return Drawing([parts.panel(source, layers, 190)], remark=remark)
