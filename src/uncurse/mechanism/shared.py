"""The options that mean the same in every job, and the types that options are written in."""

import os
from concurrent.futures import Executor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from annotated_types import Ge, Gt, Le, Lt

Probability: TypeAlias = Annotated[float, Gt(0), Lt(1)]
Share: TypeAlias = Annotated[float, Ge(0), Le(1)]
Positive: TypeAlias = Annotated[float, Gt(0)]
NonNegative: TypeAlias = Annotated[float, Ge(0)]
Count: TypeAlias = Annotated[int, Ge(0)]
PositiveCount: TypeAlias = Annotated[int, Ge(1)]
Metric: TypeAlias = Literal["accuracy", "auc", "f1", "log_loss", "squared_error", "absolute_error"]
TableSource: TypeAlias = Path | Any
"""A path, or in Python anything else that the job can read, such as a frame."""

UNRECORDED = {"recorded": False}
"""Field metadata for an option that cannot change the numbers: results leave it out."""


@dataclass(frozen=True, kw_only=True)
class Common:
    """Options of every job."""

    plan: str | Path | None = field(default=None, metadata=UNRECORDED)
    """A TOML file of options. Options given directly override it. A locked one records the run."""
    out: str | Path | None = field(default=None, metadata=UNRECORDED)
    """A folder for report.html, result.json, the tables as CSV and the saved result."""
    indexed: bool = field(default=False, metadata=UNRECORDED)
    """With `out`: make report.html show only indices and shares, for readers who must not learn
    the amounts. The folder's other files still hold them."""
    gate: bool = field(default=False, metadata=UNRECORDED)
    """For CI: exit with 3 if the plan's rule or the job's verdict blocks, 4 if it cannot be
    settled, and 5 if the run deviates from its locked plan."""

    @property
    def workspace(self) -> Path | None:
        """Where a job may keep resumable work. The job creates it and clears it."""
        return None if self.out is None else Path(self.out) / ".uncurse-work"

    @property
    def serial_blas(self) -> bool:
        """Whether BLAS is held to one thread while the job runs."""
        return False


@dataclass(frozen=True, kw_only=True)
class Reading(Common):
    """Options of jobs that read a table."""

    sheet: str | int | None = None
    """A workbook's sheet to read, by name or counted from 1."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a file that leaves it in doubt."""
    dayfirst: bool | None = None
    """Whether 01/02/2024 is 1 February, for a file that leaves it in doubt."""
    encoding: str | None = None
    """The code page of a text file that is not Unicode or Windows-1252: cp1251, cp932, gbk."""

    @property
    def reading(self) -> dict[str, Any]:
        """The keyword arguments of `read_table`."""
        return {name: getattr(self, name) for name in ("sheet", "decimal", "dayfirst", "encoding")}


@dataclass(frozen=True, kw_only=True)
class Intervals(Common):
    """Options of jobs that report intervals."""

    level: Probability = 0.9
    """The probability that each interval holds."""


@dataclass(frozen=True, kw_only=True)
class Seeded(Common):
    """Options of jobs that draw random numbers."""

    seed: Count = 0
    """The same seed gives the same numbers."""


@dataclass(frozen=True, kw_only=True)
class Parallel(Common):
    """Options of jobs with worker threads."""

    workers: PositiveCount | None = field(default=None, metadata=UNRECORDED)
    """How many cores to use; all of them by default. It never changes the numbers."""

    @property
    def serial_blas(self) -> bool:
        return True

    @property
    def threads(self) -> int:
        """`workers`, or else the number of cores that this process may use."""
        if self.workers is not None:
            return self.workers
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1


@dataclass(frozen=True, kw_only=True)
class Distributed(Parallel):
    """Options of jobs whose many fits can run in other processes or on other machines."""

    scheduler: str | None = field(default=None, metadata=UNRECORDED)
    """The address of a Dask scheduler to run the fits on."""
    executor: Executor | None = field(default=None, metadata=UNRECORDED)
    """Any concurrent.futures.Executor to run the fits on."""
