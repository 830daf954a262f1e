"""The page of `simulate schools`."""

from collections.abc import Iterator

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.formats import share
from uncurse.report.page import Chart, Column, KeyFigure, Page, Section, Table

_WAYS = {
    "none": "No correction",
    "bonferroni": "Bonferroni",
    "bh": "Benjamini-Hochberg",
    "pooling": "Partial pooling",
    "plug_in": "Pooling, spread plugged in",
}
_COLUMNS = [
    Column("any_claim", "Any claim", share),
    Column("claims", "Claims per study", formats.number),
    Column("right_sign", "Right sign", share),
    Column("any_wrong", "Any wrong sign", share),
    Column("exaggeration", "Exaggeration", formats.times),
]


def page(findings: Findings) -> Page:
    facts, table = findings.facts, findings.frames["table"]
    raw, pooled = table.loc["none"], table.loc["pooling"]
    groups = f"{facts['groups']} groups" if facts["own_groups"] else "The eight schools"
    worst = table[["any_claim_mc_error", "right_sign_mc_error"]].max().fillna(0)
    note = (
        f"Monte Carlo errors are at most {100 * worst.iloc[0]:.1f} points for any claim and "
        f"{100 * worst.iloc[1]:.1f} for the right sign. Exaggeration is claimed over true size."
    )
    named = table.rename(index=_WAYS)
    return Page(
        "Comparing every pair of groups",
        subtitle=(
            f"{groups}, {facts['pairs']:,} pairs, true spread {facts['spread']:.3g}; "
            f"{facts['replications']:,} simulated studies"
        ),
        opening=[
            f"With no correction, some pair is called different in {share(raw['any_claim'])} of "
            f"studies{_signs(table, 'none')}.",
            f"Partial pooling makes a claim in {share(pooled['any_claim'])}"
            f"{_signs(table, 'pooling')}.",
        ],
        figures=[
            KeyFigure("A wrong sign, uncorrected", share(raw["any_wrong"]), "of studies", "raw"),
            KeyFigure("A wrong sign, pooled", share(pooled["any_wrong"]), "of studies", "honest"),
        ],
        summary=[Table(named, _COLUMNS, index="Method", note=note)],
        sections=_sections(named),
    )


def _signs(table: pd.DataFrame, way: str) -> str:
    right = table["right_sign"][way]
    return "" if pd.isna(right) else f", and {share(right)} of the claims have the right sign"


def _sections(table: pd.DataFrame) -> Iterator[Section]:
    values = {"Any claim": "any_claim", "Any claim with the wrong sign": "any_wrong"}
    drawing = charts.bars(
        table,
        values,
        axis="Share of studies",
        style="%",
        tones={"Any claim": "muted", "Any claim with the wrong sign": "raw"},
    )
    yield Section(
        "Claims and mistakes",
        [
            "Bonferroni and Benjamini-Hochberg raise the bar but keep the raw differences, so what "
            "passes is exaggerated. Partial pooling pulls the groups together instead, by as much "
            "as the data suggests, and claims a difference when its interval excludes zero.",
            Chart("claims", "How often each method speaks, and errs", drawing),
            "The last row takes the estimated (REML) spread of the groups for certain. Partial "
            "pooling averages over every spread that the data allows, under flat priors.",
        ],
    )
