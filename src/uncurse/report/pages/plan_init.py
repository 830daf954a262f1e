"""What to do with a new plan."""

import shlex

from uncurse.errors import listing
from uncurse.findings import Findings
from uncurse.report.page import Code, Page


def page(findings: Findings) -> Page:
    facts, table = findings.facts, findings.frames["table"]
    file, required = shlex.quote(facts["file"]), table.index[table["required"]]
    opening = ["It lists each option, with its meaning and its default."]
    if len(required):
        opening.append(f"It needs at least: {listing(required)}.")
    return Page(
        f"Wrote {facts['file']}",
        opening=[
            *opening,
            "Fill it in, with a decision rule, before you look at the outcome. Then:",
        ],
        summary=[Code(f"uncurse plan lock {file}\nuncurse {facts['planned']} --plan {file}")],
    )
