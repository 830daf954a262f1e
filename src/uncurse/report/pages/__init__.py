"""One module per job, named for it, with `page(findings) -> Page`."""

from importlib import import_module
from importlib.util import find_spec

from uncurse.findings import Findings
from uncurse.report.page import Page, Section, Table
from uncurse.report.planned import with_plan


def page_for(findings: Findings) -> Page:
    """The job's page, with how the run stands to its plan if it had one."""
    page = _own_page(findings)
    return with_plan(page, findings.facts["plan"]) if "plan" in findings.facts else page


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
