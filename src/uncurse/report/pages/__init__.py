"""One module per job, named for it, with `page(findings) -> Page`."""

from importlib import import_module
from importlib.util import find_spec

from uncurse.findings import Findings
from uncurse.report.page import Page, Section, Table
from uncurse.report.planned import with_gate, with_plan


def page_for(findings: Findings) -> Page:
    """The job's page, with how the run stands to its plan and its gate."""
    page = _own_page(findings)
    if "plan" in findings.facts:
        page = with_plan(page, findings.facts["plan"])
    gate = findings.facts.get("gate") or {}
    return with_gate(page, gate) if "exit_status" in gate else page


def _own_page(findings: Findings) -> Page:
    """The job's own page, or its frames as they are if it has none."""
    module = f"{__name__}.{findings.job.replace(' ', '_')}"
    if find_spec(module):
        page: Page = import_module(module).page(findings)
        return page
    return Page(
        f"uncurse {findings.job}",
        summary=[Table(findings.frames["table"], caveats=True)],
        sections=[
            Section(name, [Table(frame)])
            for name, frame in findings.frames.items()
            if name != "table"
        ],
    )
