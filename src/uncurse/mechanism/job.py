"""What a registry line declares: a name, its options, its input and the symptom it treats."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, TypeAlias

from uncurse.mechanism.shared import Common

if TYPE_CHECKING:
    from uncurse.result import Result

P = ParamSpec("P")


@dataclass(frozen=True)
class Input:
    """A job's positional argument."""

    name: str
    about: str
    kind: Literal["one", "several", "result", "word"] = "one"
    """A `result` reaches the job as Findings; a `word` is text that is not a path."""
    is_written: bool = False
    """Whether the job also writes there, which limits where a plan may point it."""


TABLE = Input("table", "A CSV, TSV, Excel or Parquet file; in Python, also a frame.")
RESULT = Input("result", "A folder saved with `out`; in Python, also a Result.", "result")


@dataclass(frozen=True)
class Job:
    """One command, under the same names in Python and in the shell."""

    name: str
    """Such as "rank", or "simulate winner" within a group."""
    options: type[Common]
    symptom: str
    input: Input | None

    @property
    def introduction(self) -> str:
        """The symptom, then what the job does about it."""
        return f"{self.symptom}\n\n{inspect.getdoc(self.options)}"

    @property
    def module(self) -> str:
        """The module that holds `run`: beside the options, and named for a group's member."""
        package = self.options.__module__.rpartition(".")[0]
        return f"{package}.{self.name.partition(' ')[2] or 'run'}"


class Group:
    """Subclass to gather jobs under one word. The docstring is the group's symptom."""


Command: TypeAlias = Job | type[Group]


def members(namespace: object) -> dict[str, Command]:
    """The jobs and groups of the registry or of a group, in the order written."""
    return {
        name: value
        for name, value in vars(namespace).items()
        if isinstance(value, Job) or (isinstance(value, type) and Group in value.__bases__)
    }


def job(
    name: str, options: Callable[P, Common], symptom: str, takes: Input = TABLE
) -> Callable[Concatenate[Any, P], "Result"]:
    """A job whose module has `run(source, options)`."""
    return _declared(name, options, symptom, takes)  # type: ignore[no-any-return]


def job_without_input(
    name: str, options: Callable[P, Common], symptom: str
) -> Callable[P, "Result"]:
    """A job whose module has `run(options)`."""
    return _declared(name, options, symptom, None)  # type: ignore[no-any-return]


def _declared(name: str, options: Any, symptom: str, takes: Input | None) -> Any:
    """A Job, which type checkers are to see as the function that `uncurse` makes of it."""
    return Job(name, options, symptom, takes)
