"""The words and orders that the parts of the page share."""

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import display, formats


def interval_name(findings: Findings) -> str:
    return f"{formats.level(findings.options['level'])} interval"


def one_unit(findings: Findings) -> str:
    """Such as "$1 spent"."""
    if not display.currency(findings):
        return "unit of spend"
    return f"{display.money(findings, formats.count)(1)} spent"


def roi_axis(findings: Findings) -> str:
    return f"ROI: {findings.facts['outcome']} per {one_unit(findings)}"


def roi_format(findings: Findings) -> formats.Format:
    return formats.fitted(findings.frames["table"]["estimate"])


def break_even(findings: Findings) -> float | None:
    """The ROI above which a channel pays back, if the outcome is money."""
    return 1 / findings.options["margin"] if findings.facts["money"] else None


def paid_channels(findings: Findings) -> pd.DataFrame:
    """Highest ROI first."""
    table = findings.frames["table"]
    return table[table["spend"].notna()].sort_values("estimate", ascending=False)
