"""Which lift test is worth running."""

from collections.abc import Iterator

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, display, formats
from uncurse.report.page import Chart, Code, Column, Section, Table

_VERBS = {"dark": "stop", "more": "double"}


def _values(findings: Findings) -> pd.DataFrame:
    """A test that can change no decision is left with a worth the size of a rounding error."""
    values = findings.frames["test_values"]
    dust = values["worth"] < 1e-9 * abs(findings.facts["media_outcome"]["estimate"])
    return values.assign(worth=values["worth"].mask(dust, 0.0))


def verdict(findings: Findings) -> str:
    test, best = findings.facts["next_test"], _values(findings).iloc[0]
    amount, moved = display.outcome_amount(findings), best["spend_change"]
    source = "taken from other uses" if moved > 0 else "put to other uses"
    amounts = (
        f"What it teaches would add about {amount(best['worth'])} of {findings.facts['outcome']} "
        "through a better split of next year's budget."
    )
    if best["cost"]:
        amounts += f" With the money {source} meanwhile, it costs about {amount(best['cost'])}."
    if best["net"] <= 0:
        return f"No lift test pays for itself. The nearest is of {test['channel']}. {amounts}"
    return (
        f"Test {test['channel']} next, with a lift test: {_VERBS[best['change']]} it for "
        f"{formats.plural(test['length'], findings.facts['step'])} in "
        f"{formats.percent(test['share'])} of the market ({display.money(findings)(abs(moved))} "
        f"{'more' if moved > 0 else 'less'} spend), and compare with the rest. {amounts}"
    )


def sections(findings: Findings) -> Iterator[Section]:
    if "next_test" not in findings.facts:
        return
    test, values = findings.facts["next_test"], _values(findings)
    drawing = charts.bars(
        values,
        {"Would add": "worth", "Would cost": "cost"},
        axis=display.outcome_axis(findings),
        tones={"Would add": "honest", "Would cost": "muted"},
        rows=len(values),
    )
    columns = [
        Column("verb", "Test"),
        Column("spend_change", "Change in spend", display.money(findings, formats.signed)),
        Column("worth", "Would add", display.outcome_amount(findings)),
        Column("cost", "Would cost", display.outcome_amount(findings)),
        Column("narrowing", "Doubt removed", ".0%"),
    ]
    about = (
        "A lift test changes a channel's spend in some regions only, and so measures what it "
        "causes. It is worth running if its result could change the budget. Each channel is given "
        f"a typical regional test, with an error of {formats.percent(test['error'])} of the "
        "treated regions' outcome, after which next year's budget is split again, each moving by "
        "up to 30%. The cost is not the change in spend, but the outcome lost by having that "
        "money in the wrong place meanwhile."
    )
    yield Section(
        "Which test is worth running?",
        [
            about,
            Chart("test_values", "What each test would add and cost", drawing),
            Table(
                values.assign(verb=values["change"].map(_VERBS)),
                columns,
                index="Channel",
                rows=None,
                note="Doubt removed: how much narrower the interval of that change's effect gets.",
            ),
            "To design it on your outcome by region:",
            Code("uncurse experiment design PANEL --outcome COLUMN --mmm THIS_FOLDER --out test"),
        ],
    )
