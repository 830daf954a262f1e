"""The page of `explain`. Its script picks among these numbers and computes none."""

from typing import Any

import numpy as np

from uncurse.findings import Findings
from uncurse.report import formats
from uncurse.report.charts import parts
from uncurse.report.charts.parts import colour, layer, quantity, tip
from uncurse.report.page import Drawing, Key, Page, Spec, Widget
from uncurse.report.palette import SOFT_INK, TONES

_SLIDERS = {"candidates": "Candidates", "noise": "Noise", "correlation": "Correlation"}
_ROWS = {"name": "rows"}


def page(findings: Findings) -> Page:
    table, options = findings.frames["table"], findings.options
    start = table[(table[list(_SLIDERS)] == [options[name] for name in _SLIDERS]).all(axis=1)]
    raw, truth = start[["raw", "truth"]].iloc[0]
    return Page(
        "Why the winner disappoints",
        subtitle="A simulation in which the truth is known",
        opening=[
            "Every score is part quality and part luck. Pick the best score and you pick both, "
            "but only the quality comes back next time.",
            f"With {formats.plural(options['candidates'], 'candidate')} and noise "
            f"{options['noise']:g} times as large as their real differences, the typical winner "
            f"seems {raw:.2f} above average and is really {truth:.2f} above.",
        ],
        summary=[Widget("explain.html", _lookup(findings))],
    )


def _lookup(findings: Findings) -> dict[str, Any]:
    """Everything that the template and its script need."""
    stops, table = findings.facts["stops"], findings.frames["table"]
    filters, samples = findings.frames["filters"], findings.arrays["samples"]
    drawings = {"rerun": _rerun(), "curve": _curve(), "filter": _filter(), "shrink": _shrink()}
    shown = [each[:, ~np.isnan(each[0, :, 0])].astype(float) for each in samples]
    return {
        "sliders": _SLIDERS,
        "start": {name: stops[name].index(findings.options[name]) for name in _SLIDERS},
        "legends": {name: drawing.legend for name, drawing in drawings.items()},
        "numbers": {
            "stops": stops,
            "specs": {name: drawing.panels[0] for name, drawing in drawings.items()},
            "expected": table.round(4)
            .assign(any_false_positive=table["any_false_positive"].map(formats.share))
            .to_dict("records"),
            "filters": [
                {
                    "power": formats.share(power),
                    "type_s": formats.share(type_s),
                    "exaggeration": round(exaggeration, 4),
                }
                for power, type_s, exaggeration in filters.loc[:, "power":].to_numpy().tolist()
            ],
            "densities": findings.arrays["densities"].round(4).tolist(),
            "samples": [each.round(2).tolist() for each in shown],
            "extents": [[each.min().round(2), each.max().round(2)] for each in shown],
        },
    }


def _steady(x: Spec) -> Spec:
    """Unseen marks at the ends of all samples keep the axis still while one resamples."""
    return layer("point", {"x": x | {"field": "at"}}, {"name": "marks"}, opacity=0)


def _rerun() -> Drawing:
    legend = [
        Key("First score", TONES["raw"], "diamond"),
        Key("Rerun", TONES["other"], "block"),
        Key("True value", TONES["truth"], "tick"),
    ]
    x = quantity("raw", "Score (the average candidate is truly 0)")
    y = {"field": "name", "type": "nominal", "sort": None, "axis": {"title": None, "grid": True}}
    fields = ("raw", "rerun", "truth")
    tips = [tip(field, key.label) for field, key in zip(fields, legend, strict=True)]
    shapes: list[Spec] = [
        {"shape": "diamond", "size": 140},
        {"shape": "square", "size": 75},
        {"shape": "M-.1 -1H.1V1H-.1Z", "size": 330},
    ]
    layers = [
        _steady(x),
        layer("rule", {"x": x, "x2": {"field": "rerun"}, "y": y}, color=TONES["muted"]),
    ]
    for field, key, shape in zip(fields, legend, shapes, strict=True):
        where = {"x": x | {"field": field}, "y": y, "color": colour(legend, key.label)}
        layers.append(layer("point", where | {"tooltip": tips}, filled=True, opacity=1, **shape))
    return Drawing([parts.panel(_ROWS, layers, 240)], legend)


def _curve() -> Drawing:
    legend = [
        Key("The winner's score", TONES["raw"], "line"),
        Key("Its true value", TONES["truth"], "line"),
    ]
    x, y = quantity("candidates", "Candidates", log=True), quantity("raw", "On average", zero=True)
    x["scale"]["nice"] = False
    x["axis"] |= {"values": [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 10_000], "grid": False}
    luck = {"x": x, "y": y, "y2": {"field": "truth"}}
    layers = [layer("area", luck, color=TONES["raw"], opacity=0.12)]
    for field, key in zip(("raw", "truth"), legend, strict=True):
        where = {"x": x, "y": y | {"field": field}, "color": colour(legend, key.label)}
        layers += [
            layer("line", where),
            layer("circle", where, {"name": "marks"}, size=130, opacity=1),
        ]
    return Drawing([parts.panel(_ROWS, layers, 220)], legend)


def _filter() -> Drawing:
    legend = [
        Key("Significant, wrong sign", TONES["other"]),
        Key("Not significant", TONES["muted"]),
        Key("Significant", TONES["raw"]),
        Key("True effect", TONES["truth"], "tick"),
    ]
    x = quantity("estimate", "Estimate")
    x["scale"]["nice"] = x["axis"]["grid"] = False
    y = quantity("density", None, zero=True) | {"axis": None, "stack": None}
    layers = []
    for part, key in enumerate(legend[:3]):
        area = layer("area", {"x": x, "y": y, "color": colour(legend, key.label)}, opacity=0.8)
        layers.append(area | {"transform": [{"filter": {"field": "part", "equal": part}}]})
    layers += parts.rule("x", x, 1, color=TONES["truth"], strokeDash=[1, 0], strokeWidth=2)
    return Drawing([parts.panel(_ROWS, layers, 170)], legend)


def _shrink() -> Drawing:
    legend = [
        Key("First score", TONES["raw"], "dot"),
        Key("Pooled", TONES["honest"], "dot"),
        Key("True value", TONES["truth"], "dot"),
    ]
    x, y = quantity("value", "Score"), parts.category("series", [key.label for key in legend])
    y["scale"] |= {"type": "point", "padding": 0.2}
    path = {
        "detail": {"field": "name"},
        "opacity": {"condition": {"test": "datum.place == 0", "value": 1}, "value": 0.25},
        "order": {"field": "step"},
    }
    dots = {"color": colour(legend), "tooltip": [parts.name_tip("name"), tip("value", "Score")]}
    layers = [
        _steady(x),
        layer("line", {"x": x, "y": y} | path, color=SOFT_INK, strokeWidth=1.5),
        layer("circle", {"x": x, "y": y} | dots, size=60, opacity=0.9),
    ]
    return Drawing([parts.panel(_ROWS, layers, 200)])
