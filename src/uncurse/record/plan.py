"""Read a plan: a TOML file that holds a job's options and a decision rule. See docs/plans.md."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uncurse.errors import InputError, suggestion
from uncurse.record.disk import as_path, check_version

VERSION = 1
_DECISION = ("question", "rule", "then", "otherwise", "varies")


@dataclass(frozen=True)
class Plan:
    path: Path
    text: str
    job: str | None
    options: dict[str, Any]
    """As written, with the job's input among them."""
    decision: dict[str, Any]


def read_plan(path: Path, job: str | None = None) -> Plan:
    """The plan, which must be for `job` if both name one."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read the plan {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The plan {path} is not UTF-8 text, which TOML requires.") from None
    plan = parse_plan(path, text)
    if job and plan.job not in (None, job):
        raise InputError(f"The plan {path} is for '{plan.job}', not for '{job}'.")
    return plan


def parse_plan(path: Path, text: str) -> Plan:
    try:
        entries = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The plan {path} is not valid TOML: {error}.") from None
    if not entries:
        raise InputError(f"The plan {path} holds no options.")
    check_version(f"The plan {path}", entries.pop("version", VERSION), VERSION)
    job, decision = entries.pop("job", None), _decision(path, entries.pop("decision", {}))
    return Plan(path, text, None if job is None else str(job), entries, decision)


def ledger_of(plan: Path) -> Path:
    """The ledger beside a plan, or beside the file that it links to."""
    return (plan.resolve() if plan.is_symlink() else plan).with_suffix(".ledger")


def lock_of(ledger: Path) -> Path:
    return ledger.with_suffix(".lock")


def ledger_at(source: object) -> Path:
    """The ledger that a user means: the path itself, or the one beside a plan."""
    path = as_path(source, "a ledger or a plan")
    return ledger_of(path) if path.suffix.lower() == ".toml" else path


def _decision(path: Path, written: Any) -> dict[str, Any]:
    decision = written if isinstance(written, dict) else {"rule": written}
    for name, value in decision.items():
        if name not in _DECISION:
            raise InputError(
                f"Unknown entry 'decision.{name}' in {path}. {suggestion(name, _DECISION)} "
                "The job's options go above the line [decision]."
            )
        if name == "varies":
            decision[name] = [str(each) for each in (value if isinstance(value, list) else [value])]
        elif not isinstance(value, str):
            raise InputError(f"'decision.{name}' in {path} should be text in quotes.")
    if "rule" not in decision and {"then", "otherwise"} & set(decision):
        raise InputError(f"[decision] in {path} says what to do, but has no 'rule'.")
    return decision
