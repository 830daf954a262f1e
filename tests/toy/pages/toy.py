"""A page with every kind of block and chart, labelled by the toy's names."""

import itertools

import numpy as np
import pandas as pd

from uncurse.report import charts, formats
from uncurse.report.charts import Line, Mark
from uncurse.report.page import Chart, Code, Column, KeyFigure, Page, Section, Table, Tabs


def page(findings):
    table, winner = findings.frames["table"], findings.facts["winner"]
    columns = [
        Column("raw", "Raw claim", tone="raw"),
        Column("estimate", "Honest ROI", tone="honest"),
        Column(("low", "high"), "90% interval"),
    ]
    best = table.loc[winner]
    forest = charts.forest(table, axis="ROI", raw="raw", reference=1)
    return Page(
        "What each toy is really worth",
        subtitle=formats.plural(len(table), "toy"),
        opening=[
            f"{winner} looks best, but half of its lead is luck.",
            "The others cannot be told apart, so spread the budget until a test says more.",
        ],
        figures=[
            KeyFigure("The winner's claim", formats.number(best["raw"]), winner, "raw"),
            KeyFigure("Honest ROI", formats.number(best["estimate"]), "after halving", "honest"),
            KeyFigure("Tried", formats.count(len(table))),
        ],
        summary=[
            Chart("roi", "Return on each unit spent", forest, "Bars are 90% intervals."),
            Table(table, columns, caveats=True),
        ],
        sections=_sections(table.head(8), winner),
    )


def _sections(table, winner):
    random = np.random.default_rng(0)
    names = list(table.index)
    axes = {
        "Carryover": ["geometric", "delayed", "Weibull CDF", "Weibull PDF"],
        "Curve": ["Hill", "logistic", "Michaelis-Menten"],
        "Controls": ["none", "all", "price", "events", winner],
        "Trend": ["linear", "flexible"],
        "Pooled": [True, False],
    }
    specs = pd.DataFrame(itertools.product(*axes.values()), columns=list(axes))
    curves = {}
    for name in names:
        middle = 2 + specs["Pooled"] * 0.6 + random.normal(0, 0.3, len(specs))
        specs = specs.assign(estimate=middle, low=middle - 1, high=middle + 1.4, good=middle > 2.7)
        drawing = charts.specification_curve(
            specs, list(axes), axis=name, winner=5, headline=(2.1, 1.2, 3.1), highlight="good"
        )
        curves[name] = Chart(f"curve_{name}", f"{name} in 240 specifications", drawing)
    yield Section("Do the choices matter?", ["Each column is one analysis.", Tabs(curves)])

    weeks = pd.DataFrame(random.gamma(9, 9e3, (208, len(names))), columns=names)
    weeks["base"] = 1e6 + 3e5 * np.sin(np.arange(208) / 8.3)
    fit = weeks.sum(axis=1)
    weeks = weeks.assign(fit=fit, low=fit * 0.9, high=fit * 1.1, seen=random.normal(fit, 9e4))
    weeks["date"] = pd.date_range("2020-01-06", periods=208, freq="7D")
    fitted = Line("fit", "Model", "honest", band=("low", "high"))
    seen = Line("seen", "Observed", "truth", dots=True)
    stack = {"Baseline": "base"} | {name: name for name in names}
    spend = pd.DataFrame(itertools.product(names, range(0, 50000, 1000)), columns=["of", "spend"])
    spend = spend.assign(fit=spend["spend"] ** 0.5 * 400).eval("low = fit / 2\nhigh = fit * 1.3")
    beats = pd.DataFrame(random.random((len(names),) * 2), names, names)
    both = {"Raw": "raw", "Honest": "estimate"}
    tones = {"Raw": "raw", "Honest": "honest"}
    drawings = {
        "fit": charts.lines(weeks, "date", [fitted, seen], axis="Sales"),
        "parts": charts.areas(weeks, "date", stack, axis="Sales", tones={"Baseline": "muted"}),
        "response": charts.lines(spend, "spend", [fitted], axis="Sales", x_axis="Spend", by="of"),
        "bars": charts.bars(table, both, axis="ROI", tones=tones),
        "stacked": charts.bars(
            beats / 8, {name: name for name in names}, axis="Share", stacked=True, style="%"
        ),
        "slopes": charts.slopes(table, axis="ROI", winner=winner),
        "beats": charts.heat_map(beats, label=winner, format=formats.chance, centre=0.5),
        "scatter": charts.scatter(weeks, "fit", "seen", x_axis=winner, axis="Seen", diagonal=True),
        "luck": charts.histogram(
            random.gumbel(size=999), axis="Lead", marks=[Mark(winner, 3, "raw")]
        ),
    }
    blocks = [Chart(name, name.capitalize(), drawing) for name, drawing in drawings.items()]
    yield Section("Over time", blocks[:3])
    yield Section("Everything else", [*blocks[3:], Code(f"uncurse toy --value '{winner}'")])
