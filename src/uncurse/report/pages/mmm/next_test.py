"""Which lift test is worth running."""

from collections.abc import Iterator

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.page import Chart, Code, Column, Section, Table

_VERBS = {"dark": "stop", "more": "double"}


def verdict(findings: Findings) -> str:
    test, best = findings.facts["next_test"], findings.frames["test_values"].iloc[0]
    amounts = (
        f"add about {formats.compact(best['worth'])} of {findings.facts['outcome']} through a "
        f"better split of next year's budget, and cost about {formats.compact(best['cost'])}"
    )
    if best["net"] <= 0:
        return f"No lift test pays for itself. The nearest, of {test['channel']}, would {amounts}."
    return (
        f"Test {test['channel']} next: {_VERBS[best['change']]} it for "
        f"{formats.plural(test['length'], findings.facts['step'])} in "
        f"{formats.percent(test['share'])} of the market. That would {amounts}."
    )


def sections(findings: Findings) -> Iterator[Section]:
    if "next_test" not in findings.facts:
        return
    test, values = findings.facts["next_test"], findings.frames["test_values"]
    drawing = charts.bars(
        values,
        {"Would add": "worth", "Would cost": "cost"},
        axis=findings.facts["outcome"],
        tones={"Would add": "honest", "Would cost": "muted"},
    )
    columns = [
        Column("verb", "Test"),
        Column("spend_change", "Change in spend", formats.compact),
        Column("worth", "Would add", formats.compact, "honest"),
        Column("cost", "Would cost", formats.compact),
        Column("narrowing", "Doubt removed", ".0%"),
    ]
    about = (
        "A test is worth running if its result could change the budget. Each channel is given a "
        f"typical regional test, with an error of {formats.percent(test['error'])} of the treated "
        "regions' outcome, after which next year's budget is split again, each channel moving by "
        "up to 30%. The cost is the outcome lost by spending in the wrong place meanwhile."
    )
    yield Section(
        "Which test is worth running?",
        [
            about,
            Chart("test_values", "What each test would add and cost", drawing),
            Table(values.assign(verb=values["change"].map(_VERBS)), columns, index="Channel"),
            "To design it on your outcome by region:",
            Code("uncurse experiment design PANEL --outcome COLUMN --mmm THIS_FOLDER --out test"),
        ],
    )
