"""What the pages of `adjust` and `permute` share."""

import numpy as np
import pandas as pd

from uncurse.findings import Findings
from uncurse.report import formats
from uncurse.report.charts import parts
from uncurse.report.page import Chart, Column, Drawing, Key, KeyFigure
from uncurse.report.palette import TONES

P_COLUMNS = (
    Column("p", "p alone", formats.p_value, "raw"),
    Column("adjusted", "Adjusted", formats.p_value, "honest"),
    Column("reject", "Survives"),
)
_DRAWN_ROWS = 25
_SMALLEST_DRAWN = 1e-12


def verdict(findings: Findings, tested: str) -> list[str]:
    """How many results survive, and what that promises."""
    facts, alpha = findings.facts, formats.level(findings.options["alpha"])
    verb = "survives" if facts["rejected"] == 1 else "survive"
    return [
        f"Of {tested}, {facts['significant']:,} would pass alone at {alpha} and "
        f"{facts['rejected']:,} {verb} the correction.",
        facts["guarantee"],
    ]


def counts(findings: Findings, method: str) -> list[KeyFigure]:
    """The results that pass before and after the correction."""
    facts, alpha = findings.facts, formats.level(findings.options["alpha"])
    return [
        KeyFigure("Significant alone", formats.count(facts["significant"]), f"at {alpha}", "raw"),
        KeyFigure("Survive", formats.count(facts["rejected"]), method, "honest"),
    ]


def before_and_after(top: pd.DataFrame, alpha: float) -> Chart:
    """Each of the strongest tests, from its own p-value to its adjusted one."""
    top = top.dropna(subset="p").head(max(_DRAWN_ROWS, 2 * int(top["reject"].sum())))
    top, remark = parts.thinned(top, _DRAWN_ROWS, "strong tests")
    names = parts.labels(top.index)
    ends = top[["p", "adjusted"]].clip(lower=_SMALLEST_DRAWN)
    source = parts.data(
        name=names, p=top["p"], adjusted=top["adjusted"], start=ends["p"], end=ends["adjusted"]
    )
    legend = [Key("Alone", TONES["raw"], "diamond"), Key("Adjusted", TONES["honest"], "dot")]
    x = parts.quantity("start", "p-value", "~g", log=True)
    least = int(np.floor(np.log10(min(ends["p"].min(), alpha))))
    x["axis"]["values"] = [10.0**power for power in range(0, least - 1, -1 - (least < -6))]
    y = parts.category("name", names, grid=True)
    tips = [parts.name_tip("name"), parts.tip("p", "Alone"), parts.tip("adjusted", "Adjusted")]
    layers = [
        *parts.rule("x", x, alpha),
        parts.layer("rule", {"x": x, "x2": {"field": "end"}, "y": y}, color=TONES["muted"]),
    ]
    for field, key, shape in zip(("start", "end"), legend, ("diamond", "circle"), strict=True):
        where = {"x": x | {"field": field}, "y": y, "color": parts.colour(legend, key.label)}
        layers.append(
            parts.layer(
                "point", where | {"tooltip": tips}, shape=shape, filled=True, size=90, opacity=1
            )
        )
    if (top["p"] < _SMALLEST_DRAWN).any():
        remark = f"{remark} Values below {_SMALLEST_DRAWN:g} are drawn there.".strip()
    drawing = Drawing([parts.panel(source, layers, 22 * len(names))], legend, remark)
    note = f"A test survives if its adjusted value is left of the line at {formats.level(alpha)}."
    return Chart("adjusted", "The strongest tests, before and after", drawing, note)
