"""The page of a media mix model."""

from collections.abc import Iterator
from dataclasses import replace

from uncurse.findings import Findings
from uncurse.report import formats
from uncurse.report.page import Block, Page, Section, Table, Tabs
from uncurse.report.pages import why
from uncurse.report.pages.mmm import (
    assumptions,
    campaigns,
    channels,
    diagnostics,
    evidence,
    frequency,
    funnels,
    model,
    next_test,
    opening,
    regions,
    search,
    sources,
    timing,
    verdicts,
)

_TECHNICAL = (
    *("sampled_grid", "grid_not_converged", "high_pareto_k", "stacking_gap", "winner_disagrees"),
    "failed_fits",
)
"""Caveats on the grid and the self-check, on which the headline does not rest."""


def page(findings: Findings) -> Page:
    facts = findings.facts
    first, last = facts["reported_dates"]
    places = f" in {facts['region_count']} regions" if facts["region_count"] > 1 else ""
    span = f"{formats.plural(facts['periods'], facts['step'])}{places}"
    fitted = "" if facts["reported_dates"] == facts["fitted_dates"] else "fitted to "
    origin = "A simulated business, " if "truth" in findings.frames["table"] else ""
    grey = verdicts.grey(findings)
    return Page(
        f"What media adds to {facts['outcome']}",
        subtitle=f"{origin}{first} to {last}, {fitted}{span}",
        alarms=list(opening.alarms(findings)),
        verdicts=opening.headings(findings),
        opening=list(opening.opening(findings)),
        figures=list(opening.figures(findings)),
        summary=[_greyed(block, grey) for block in _summary(findings)],
        digest=list(_digest(findings)),
        technical=_TECHNICAL,
        sections=(
            replace(section, blocks=[_greyed(block, grey) for block in section.blocks])
            for section in _sections(findings)
        ),
    )


def _greyed(block: Block, grey: list[str]) -> Block:
    """A channel that has no verdict at the top gets none from the colour of a later table."""

    def table(own: Table, about: str = "") -> Table:
        rows = list(own.frame.index) if about in grey else grey * (own.index == "Channel")
        return replace(own, grey=[*own.grey, *rows])

    if isinstance(block, Tabs):
        panes = block.panes.items()
        return Tabs({k: table(pane, k) if isinstance(pane, Table) else pane for k, pane in panes})
    return table(block) if isinstance(block, Table) else block


def _summary(findings: Findings) -> Iterator[Block]:
    yield from channels.summary(findings)
    yield from funnels.summary(findings)
    yield from frequency.summary(findings)
    yield from campaigns.leaders(findings)
    yield from regions.extremes(findings)
    yield from sources.joined_files(findings)


def _digest(findings: Findings) -> Iterator[Block]:
    yield from assumptions.digest(funnels.direct(findings))
    yield from timing.digest(findings)
    yield from evidence.digest(findings)


def _sections(findings: Findings) -> Iterator[Section]:
    """What a budget holder asks comes first, and what an analyst checks after it."""
    asked = list(_for_a_budget_holder(findings))
    yield from sorted(asked, key=lambda section: section.for_analyst)
    yield from (replace(section, for_analyst=True) for section in _for_an_analyst(findings))


def _for_a_budget_holder(findings: Findings) -> Iterator[Section]:
    yield from model.sections(findings)
    yield from why.sections(findings)
    yield from funnels.sections(findings)
    yield from frequency.sections(findings)
    yield from timing.sections(findings)
    yield from campaigns.sections(findings)
    yield from regions.sections(findings)
    yield from model.comparisons(findings)
    yield from next_test.sections(findings)


def _for_an_analyst(findings: Findings) -> Iterator[Section]:
    yield from assumptions.sections(funnels.direct(findings))
    yield from evidence.sections(findings)
    yield from search.sections(funnels.direct(findings))
    yield from sources.sections(findings)
    yield from diagnostics.sections(findings)
