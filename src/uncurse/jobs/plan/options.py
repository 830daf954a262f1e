"""The options of `uncurse plan`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uncurse.errors import InputError
from uncurse.mechanism.job import Input
from uncurse.mechanism.shared import UNRECORDED, Common, TableSource

JOB = Input("job", "The job to plan, such as mmm or simulate winner.", "several")
PLAN = Input("plan", "The plan's TOML file.")


@dataclass(frozen=True, kw_only=True)
class Planning(Common):
    """Options of the commands that work on plans, and so decide nothing themselves."""

    gate: bool = field(default=False, init=False)
    indexed: bool = field(default=False, init=False)


@dataclass(frozen=True, kw_only=True)
class Init(Planning):
    """Write a plan that lists every option of a job, with its meaning and its default."""

    file: Path = Path("plan.toml")
    """Where to write it. An existing file is never replaced."""
    data: Sequence[Path] = ()
    """The data that the job will read. It need not exist yet."""

    def __post_init__(self) -> None:
        if self.plan or Path(self.out or "").suffix == ".toml":
            raise InputError("Name the plan to write with `file` (--file).")


@dataclass(frozen=True, kw_only=True)
class OnPlan(Planning):
    """Options of the commands that take a plan."""

    plan: str | Path | None = field(default=None, metadata=UNRECORDED)
    """The plan, if it is not given first."""
    data: TableSource | None = None
    """The data, in place of what the plan names."""


@dataclass(frozen=True, kw_only=True)
class Lock(OnPlan):
    """Record the plan's options with their defaults, its decision rule and its data's fingerprint.

    From then on, every run with this plan is recorded in the ledger beside it.
    """

    options: Mapping[str, Any] = field(default_factory=dict)
    """Further options of the job that TOML cannot hold, such as a function."""


@dataclass(frozen=True, kw_only=True)
class Amend(Lock):
    """Edit a locked plan, then record what changed, why, and whether results had been seen."""

    why: str
    """The reason for the change, in quotes."""
    seen: bool | None = None
    """Whether you have seen results. If the ledger holds any, you have."""

    def __post_init__(self) -> None:
        if not self.why.strip():
            raise InputError("`why` is empty: give the reason for the change.")


@dataclass(frozen=True, kw_only=True)
class Verify(OnPlan):
    """Check the ledger, the plan and the data against the lock. Any fault is an error (exit 2)."""

    head: str | None = None
    """A head that was published earlier. It reveals a ledger that was cut short or rewritten."""
