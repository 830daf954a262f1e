"""Where a sealed holdout's parts are, and what to do with them."""

import shlex

from uncurse.findings import Findings
from uncurse.report import formats
from uncurse.report.page import Code, Column, KeyFigure, Page, Section, Table


def page(findings: Findings) -> Page:
    facts, copies = findings.facts, findings.frames["duplicates"]
    how = "at random" if facts["by"] == "random" else f"by {facts['by']} ({facts['column']})"
    words = ["uncurse", "holdout", "score", facts["folder"], "--predictions", "FILE"]
    often = "as often as you like, by the Ladder" if facts["ladder"] else "once"
    listed = Table(copies, [Column("train_row", "Equals training row")], rows=200)
    return Page(
        f"Sealed the labels of {formats.plural(facts['test_rows'], 'test row')}",
        subtitle=f"Split {how}; {facts['label']} will be scored by {facts['metric']}",
        opening=[
            f"Train on {facts['train_file']}, and predict the rows of {facts['test_file']}.",
            f"The key is {facts['key']}. Give it to whoever will score: without it the labels "
            "cannot be opened.",
            "The source is unchanged and still holds every label, so put that out of reach too.",
        ],
        figures=[
            KeyFigure("Training rows", formats.count(facts["train_rows"])),
            KeyFigure("Test rows", formats.count(facts["test_rows"])),
            KeyFigure("Duplicates across the split", formats.count(facts["duplicated"])),
        ],
        summary=[f"Then score {often}:", Code(shlex.join([*words, "--key", facts["key"]]))],
        sections=[Section("Duplicates across the split", [listed])] if len(copies) else [],
    )
