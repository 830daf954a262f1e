"""What an amendment has changed."""

from uncurse.findings import Findings
from uncurse.report.page import Column, Page, Table
from uncurse.report.planned import publishing, when


def page(findings: Findings) -> Page:
    facts = findings.facts
    seen = (
        "Results had been seen, and every later report will say so."
        if facts["seen"]
        else "It is recorded as made before any result: the ledger holds none, and you named none."
    )
    columns = [Column("was", "From"), Column("now", "To")]
    return Page(
        f"Amended {facts['files'][0]}",
        subtitle=when(facts["time"]),
        opening=[seen, f"The reason: {facts['why']}"],
        summary=[
            Table(findings.frames["table"], columns, index="Changed", rows=1000),
            *publishing(facts["files"], "Amend the plan", facts["head"]),
        ],
    )
