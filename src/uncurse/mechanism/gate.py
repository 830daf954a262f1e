"""The gate: one outcome for a script to act on, from the plan, its rule or the job's verdict."""

from dataclasses import replace
from typing import Any

from uncurse.errors import listing
from uncurse.findings import Findings, gate_verdict

EXIT_STATUS = {"pass": 0, "block": 3, "unsettled": 4, "deviated": 5}


def gated(findings: Findings) -> Findings:
    """The findings with the fact `gate` settled."""
    gate = _outcome(findings)
    gate["exit_status"] = EXIT_STATUS[gate["outcome"]]
    return replace(findings, facts={**findings.facts, "gate": gate})


def _outcome(findings: Findings) -> dict[str, Any]:
    plan = findings.facts.get("plan") or {}
    if plan.get("deviations"):
        what = listing(each["what"] for each in plan["deviations"])
        reason = (
            f"The run differs from the lock in {what}. Whatever is meant to be new in each run "
            "goes in `varies`, under [decision]."
        )
        return {"outcome": "deviated", "reason": reason}
    decision = plan.get("decision") or {}
    if "rule" in decision:
        said = "The plan's rule is met." if decision["met"] else "The plan's rule is not met."
        return gate_verdict(decision["met"], decision["problem"] or said)
    if own := findings.facts.get("gate"):
        return dict(own)
    return gate_verdict(None, "There is nothing to decide by. Give a plan with a decision rule.")
