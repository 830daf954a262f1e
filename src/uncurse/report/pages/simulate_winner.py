"""The page of `simulate winner`."""

from collections.abc import Iterator

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.formats import share
from uncurse.report.page import Chart, Column, KeyFigure, Page, Section, Table


def page(findings: Findings) -> Page:
    options, facts, row = findings.options, findings.facts, findings.frames["table"].iloc[0]
    style = formats.fitted([facts["mean"] - facts["se"], facts["mean"] + facts["se"], row["raw"]])
    level = formats.level(options["level"])
    labels = {
        "raw": "Its score when it won",
        "estimate": "Its score after pooling",
        "truth": "Its true value",
        "rerun": "Its score on a rerun",
        "rerun_worse": "The rerun is worse",
        "truly_best": "It is truly the best, or tied",
        "coverage": f"Its usual {level} interval holds the truth",
    }
    rates = {"rerun_worse", "truly_best", "coverage"}
    shown = pd.DataFrame(
        {"value": row[list(labels)], "error": row[[f"{name}_mc_error" for name in labels]].array}
    )
    scores = shown.drop(index=list(rates)).rename(index=labels)
    chances = shown[shown.index.isin(rates)].rename(index=labels)
    fine = formats.pattern(f".{max(len(style(facts['se']).partition('.')[2]) + 2, 1)}f")
    score_columns = [Column("value", "Average", style), Column("error", "Monte Carlo error", fine)]
    rate_columns = [Column("value", "Share", share), Column("error", "Monte Carlo error", ".2%")]
    return Page(
        "What happens to the winner",
        subtitle=(
            f"{facts['replications']:,} simulated searches; standard error {facts['se']:.3g}, "
            f"true spread {options['spread']:g}, correlation {options['correlation']:g}"
        ),
        opening=[
            f"The best of {formats.plural(options['candidates'], 'candidate')} scores "
            f"{style(row['raw'])} on average, and {style(row['rerun'])} when it is measured again. "
            f"The rerun is worse in {share(row['rerun_worse'])} of searches.",
            f"Partial pooling, which sees only the first scores, expects {style(row['estimate'])}.",
        ],
        figures=[
            KeyFigure("When it won", style(row["raw"]), "the raw score", "raw"),
            KeyFigure("Corrected", style(row["estimate"]), "by partial pooling", "honest"),
            KeyFigure("On a rerun", style(row["rerun"]), "with fresh noise"),
        ],
        summary=[
            Table(scores, score_columns, index="The winner"),
            Table(chances, rate_columns, index="How often"),
        ],
        sections=_sections(findings),
    )


def _sections(findings: Findings) -> Iterator[Section]:
    runs = pd.DataFrame(dict(findings.arrays)).head(600)
    drawing = charts.scatter(
        runs, "raw", "rerun", x_axis="Score when it won", axis="Score on a rerun", diagonal=True
    )
    text = (
        "A candidate wins by being good, by being lucky, or both. A rerun keeps the quality and "
        "draws new luck, so most points fall below the line where the two scores are equal."
    )
    chart = Chart("rerun", "The winner beside its rerun", drawing, "Each point is one search.")
    yield Section("Why it falls back", [text, chart])
