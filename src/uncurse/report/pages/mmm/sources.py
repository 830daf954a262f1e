"""Where the fitted table came from."""

from collections.abc import Iterator

from uncurse.findings import Findings
from uncurse.report import formats
from uncurse.report.page import Block, Column, Section, Table

_PARTS = {"other_dates": "Other dates", "counted_twice": "Counted twice", "mended": "Mended"}


def joined_files(findings: Findings) -> Iterator[Block]:
    """For the summary, where a join must be checked against each platform's own total."""
    sources = findings.frames.get("sources")
    if sources is not None and sources["file"].nunique() > 1:
        yield _totals(findings)


def sections(findings: Findings) -> Iterator[Section]:
    if "sources" not in findings.frames:
        return
    rows = formats.plural(len(findings.frames["data"]), "row")
    blocks: list[Block] = [f"The table that was fitted has {rows}. It is `.data`, and `data.csv`."]
    if holidays := findings.facts["holidays"]:
        blocks.append(f"These days have terms of their own: {'; '.join(holidays)}.")
    if findings.frames["sources"]["file"].nunique() == 1:
        blocks.append(_totals(findings))
    yield Section("The data", blocks)


def _totals(findings: Findings) -> Table:
    sources = findings.frames["sources"]
    parts = [Column(name, label, ",.0f") for name, label in _PARTS.items() if sources[name].any()]
    columns = [
        Column("column", "Column"),
        Column("total", "In the file", ",.0f"),
        Column("fitted", "Fitted", ",.0f"),
        *parts,
    ]
    note = "Each file's total is the sum of the columns after it." if parts else ""
    frame = sources.set_index("file")
    return Table(frame, columns, title="Totals by file", index="File", rows=110, note=note)
