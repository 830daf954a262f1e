"""The page of `simulate hacking`."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.formats import share
from uncurse.report.page import Chart, Column, KeyFigure, Page, Section, Table

_COLUMNS = [
    Column("tests", "Possible tests"),
    Column("fixed", "Fixed beforehand", share, "honest"),
    Column("chosen", "One test, chosen after", share),
    Column("search", "Full search", share, "raw"),
    Column("corrected", "Search, corrected", share),
]


def page(findings: Findings) -> Page:
    options, table = findings.options, findings.frames["table"]
    row, named = table.iloc[-1], table.rename(index=_names(findings.options))
    error = 100 * table.filter(like="mc_error").to_numpy().max()
    note = f"Shares of false positives. Monte Carlo errors are at most {error:.2f} points."
    return Page(
        "How often nothing looks like something",
        subtitle=(
            f"{findings.facts['replications']:,} simulated experiments with no true effect, "
            f"{options['n']:,} per condition, alpha {options['alpha']:g}"
        ),
        opening=[
            f"A test fixed beforehand finds an effect in {share(row['fixed'])} of experiments. "
            f"Searching all {formats.count(row['tests'])} possible tests finds one in "
            f"{share(row['search'])}.",
            "It takes no search to go wrong: one test, chosen after a look at the averages, "
            f"finds one in {share(row['chosen'])}.",
        ],
        figures=[
            KeyFigure("Fixed beforehand", share(row["fixed"]), "false positives", "honest"),
            KeyFigure("One test, chosen after", share(row["chosen"]), "false positives", "other"),
            KeyFigure("Full search", share(row["search"]), "false positives", "raw"),
        ],
        summary=[Table(named, _COLUMNS, index="Freedom", note=note)],
        sections=_sections(named, options["alpha"]),
    )


def _names(options: Mapping[str, Any]) -> dict[str, str]:
    return {
        "stopping": f"Stop early ({options['looks']} looks)",
        "outcomes": f"{options['outcomes']} outcomes or their mean",
        "covariate": "A covariate or interaction",
        "conditions": f"Choose among {options['conditions']} conditions",
        "outliers": "Exclude outliers",
        "tails": "Switch tails",
        "classic_four": "All but outliers and tails",
        "together": "All together",
    }


def _sections(table: pd.DataFrame, alpha: float) -> Iterator[Section]:
    drawing = charts.bars(
        table,
        {"Fixed beforehand": "fixed", "Chosen after": "chosen", "Full search": "search"},
        axis="False positives",
        tones={"Fixed beforehand": "honest", "Chosen after": "other", "Full search": "raw"},
        reference=alpha,
        style="%",
    )
    yield Section(
        "Three analysts, the same data",
        [
            "The first fixes one test before the data exists. The second also runs only one test, "
            "but on whichever comparison shows the widest gap between averages, and stops "
            "collecting once that gap looks large. The third runs every test and reports the best.",
            Chart(
                "false_positives", "False positives by freedom", drawing, "The line marks alpha."
            ),
            "A search is safe if every try is counted: the last column above applies "
            "Bonferroni's correction. The second analyst has no tries to count, and needs a plan "
            "made beforehand or fresh data.",
        ],
    )
