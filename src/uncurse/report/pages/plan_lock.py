"""What a lock has recorded."""

from uncurse.findings import Findings
from uncurse.report.page import Column, Page, Section, Table
from uncurse.report.planned import PROOF, publishing, when


def page(findings: Findings) -> Page:
    facts = findings.facts
    plan, _, ledger = facts["files"]
    table = Table(findings.frames["table"], [Column("value", "Locked as")], rows=1000, caveats=True)
    return Page(
        f"Locked {plan}",
        subtitle=f"For {facts['planned']}, on {when(facts['time'])}",
        opening=[f"Every run with this plan is now recorded in {ledger}, failed ones too."],
        summary=[table, *publishing(facts["files"], "Lock the plan", facts["head"])],
        sections=[Section("What this proves", [PROOF])],
    )
