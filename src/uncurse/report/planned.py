"""What any report says about its plan, and the wording that the plan's own pages share."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import pandas as pd

from uncurse.report import formats
from uncurse.report.cells import text
from uncurse.report.page import Block, Code, Column, Page, Section, Table

PROOF = (
    "The chain of hashes reveals an entry that was edited, removed or moved. It cannot reveal a "
    "cut end or a wholly rewritten ledger, so it proves order and completeness to others only up "
    "to a head that was published, for example in a commit. It knows nothing of tries that were "
    "never recorded, and its times are the recording machine's."
)


def with_plan(page: Page, plan: Mapping[str, Any]) -> Page:
    """The page, opening with how the run stands to its plan and what was decided."""
    opening = [" ".join(_standing(plan)), *_decided(plan), *page.opening]
    summary = [*page.summary, *amendment_tables(plan["amendments"])]
    sections = chain(page.sections, [Section("The plan", list(_details(plan)))])
    return replace(page, opening=opening, summary=summary, sections=sections)


def with_gate(page: Page, gate: Mapping[str, Any]) -> Page:
    """The page, opening with what the gate did."""
    did = {
        "pass": "passes",
        "block": "blocks",
        "unsettled": "cannot be settled",
        "deviated": "stops at a deviation",
    }[gate["outcome"]]
    sentence = f"The gate {did} (exit status {gate['exit_status']}). {gate['reason']}"
    return replace(page, opening=[sentence, *page.opening])


def counted(tries: int, states: Mapping[str, int]) -> str:
    """Such as "5 tries (4 finished, 1 failed)"."""
    parts = ", ".join(f"{count:,} {state}" for state, count in states.items())
    plain = set(states) <= {"finished"}
    return formats.plural(tries, "try", "tries") + ("" if plain else f" ({parts})")


def when(time: str) -> str:
    return f"{time[:10]} {time[11:16]} UTC"


def amendment_tables(amendments: Sequence[Mapping[str, Any]]) -> list[Table]:
    """A table for each, so that a phone has room for long values."""
    return [
        Table(
            pd.DataFrame(each["changes"]).set_index("what"),
            [Column("was", "From"), Column("now", "To")],
            title=f"Amended on {when(each['time'])}, "
            + ("after results had been seen" if each["seen"] else "before any result"),
            note=f"The reason: {each['why']}",
            index="Changed",
            rows=1000,
        )
        for each in amendments
    ]


def publishing(files: Sequence[str], subject: str, head: str) -> list[Block]:
    names = shlex.join(files)
    return [
        "To let others check it, publish the ledger's head, for example in a commit:",
        Code(f"git add {names}\ngit commit -m '{subject}' {names} -m 'Head {head}'"),
    ]


def _standing(plan: Mapping[str, Any]) -> Iterator[str]:
    name = plan["name"]
    match plan["status"]:
        case "not locked":
            yield f"The plan {name} is not locked, so this run is a rehearsal and is not recorded."
        case "deviated":
            what = ", ".join(each["what"] for each in plan["deviations"])
            yield f"This run deviates from {name} in {what}."
        case "as amended":
            yield f"This run follows {name} as amended after results had been seen."
        case _:
            yield f"This run went as planned in {name}, locked on {when(plan['locked'])}."
            if plan["amendments"]:
                yield "The plan was amended before any result."
    if plan["tries"]:
        included = "" if plan["entry"] is None else ", this one included"
        yield f"The ledger counts {counted(plan['tries'], plan['states'])}{included}."
    if plan["entry"] is not None and "varies" in (plan["decision"] or {}):
        yield f"It has met {formats.plural(plan['candidates'], 'different candidate')}."


def _decided(plan: Mapping[str, Any]) -> Iterator[str]:
    decision = plan["decision"]
    if not decision or "rule" not in decision:
        return
    outcome = {True: "is met", False: "is not met", None: "could not be settled"}[decision["met"]]
    values = "; ".join(f"{name} is {_value(each)}" for name, each in decision["values"].items())
    sentence = f"The decision rule, {decision['rule']}, {outcome}" + f" ({values})" * bool(values)
    says = "Had this run followed it, the plan would say" if plan["deviations"] else "The plan says"
    action = f" {says}: {decision['action'].rstrip('.')}." if decision["action"] else ""
    yield f"{sentence}.{action}"


def _value(value: Any) -> str:
    if not isinstance(value, float):
        return text(value)
    return f"{value:.4g}" if abs(value) < 1000 else f"{value:,.1f}"


def _details(plan: Mapping[str, Any]) -> Iterator[Block]:
    if question := (plan["decision"] or {}).get("question"):
        yield f"The question: {question}"
    if plan["deviations"]:
        frame = pd.DataFrame(plan["deviations"]).set_index("what")
        columns = [Column("was", "Planned"), Column("now", "This run")]
        yield Table(frame, columns, title="Deviations", index="What", rows=1000)
    if (release := plan.get("release")) and release["changes"]:
        frame = pd.DataFrame(release["changes"]).set_index("what")
        columns = [Column(side, f"In {release[side]}") for side in ("was", "now")]
        yield Table(frame, columns, title="Changed by the release", index="What", rows=1000)
    if plan["head"]:
        yield from ("The ledger's head after this run:", Code(plan["head"]), PROOF)
    else:
        yield "Lock the plan with `uncurse plan lock` to have its runs recorded."
