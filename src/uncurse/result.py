"""What every job returns: findings that cannot be changed, and the ways to see and keep them."""

import copy
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NoReturn

import pandas as pd
from numpy.typing import NDArray

from uncurse.errors import suggestion
from uncurse.findings import Caveat, Findings
from uncurse.record.exports import as_dict
from uncurse.record.folder import read_folder, write_folder
from uncurse.record.plain import plain

if TYPE_CHECKING:
    import altair


class Result:
    """The answer of one job.

    `table` is the main table and `caveats` the doubts about it. The job's other tables and
    values are attributes too; `dir(result)` lists them. Each access gives a copy.

    Examples:
        >>> import uncurse
        >>> result = uncurse.design(effect=2.8, se=1)
        >>> result.job, result.table["power"].round(2).tolist()
        ('design', [0.8])
    """

    __slots__ = ("_findings",)
    _findings: Findings

    def __init__(self, findings: Findings) -> None:
        names = [*findings.frames, *findings.facts]
        taken = vars(Result).keys() - {"table"}
        if "table" not in findings.frames or len(set(names) - taken) < len(names):
            raise ValueError(f"Frames and facts need a 'table' and names of their own: {names}")
        settled = replace(
            findings,
            frames=dict(findings.frames),
            facts=plain(findings.facts),
            options=plain(findings.options),
            arrays={name: _read_only(array) for name, array in findings.arrays.items()},
            caveats=tuple(
                replace(caveat, rows=tuple(map(str, caveat.rows))) for caveat in findings.caveats
            ),
        )
        object.__setattr__(self, "_findings", settled)

    @property
    def job(self) -> str:
        """The name of the job that gave this result."""
        return self._findings.job

    @property
    def table(self) -> pd.DataFrame:
        """The main table."""
        return self._findings.frames["table"].copy()

    @property
    def caveats(self) -> tuple[Caveat, ...]:
        """The doubts that stand beside the numbers."""
        return self._findings.caveats

    @property
    def options(self) -> dict[str, Any]:
        """The options of the run, defaults included."""
        return copy.deepcopy(dict(self._findings.options))

    @property
    def arrays(self) -> Mapping[str, NDArray[Any]]:
        """Numeric bulk, such as posterior draws; read-only."""
        return MappingProxyType(self._findings.arrays)

    @property
    def findings(self) -> Findings:
        """A copy of everything, as plain data."""
        return replace(
            self._findings,
            frames={name: frame.copy() for name, frame in self._findings.frames.items()},
            facts=copy.deepcopy(self._findings.facts),
            options=self.options,
            arrays=dict(self.arrays),
        )

    @property
    def charts(self) -> "Mapping[str, altair.TopLevelMixin]":
        """The report's charts by name, as Altair charts."""
        from uncurse.report.notebook import Charts

        return Charts(self._findings)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints: missing values are None and infinities are strings.

        Returns:
            The job's name, its values, `caveats` and `options`, and each table as a list of rows.

        Examples:
            >>> import uncurse
            >>> result = uncurse.design(effect=2.8, se=1)
            >>> round(result.to_dict()["table"][0]["power"], 2)
            0.8
        """
        return as_dict(self._findings)

    def save(self, folder: str | os.PathLike[str], *, indexed: bool = False) -> Path:
        """Write the report, the exports and the file that `load` reads.

        Args:
            folder: Where to save. Only an earlier result of the same job is ever replaced.
            indexed: Whether report.html shows only indices and shares, and no amounts.

        Returns:
            The folder.

        Examples:
            >>> import uncurse
            >>> result = uncurse.design(effect=2.8, se=1)
            >>> sorted(path.name for path in result.save("saved").glob("re*"))
            ['report.html', 'result.json', 'result.uncurse']
        """
        from uncurse.report.html import report

        path = Path(folder).expanduser()
        write_folder(path, self._findings, report(self._findings, indexed=indexed))
        return path

    def show(self) -> None:
        """Print the summary.

        Examples:
            >>> import uncurse
            >>> result = uncurse.design(effect=2.8, se=1)
            >>> result.show()  # doctest: +ELLIPSIS
            What this study can tell you
            ...
        """
        from uncurse.report.terminal import summary

        print(summary(self._findings, for_terminal=True), end="")

    def __repr__(self) -> str:
        from uncurse.report.terminal import summary

        return summary(self._findings, for_terminal=False).strip("\n")

    def _repr_html_(self) -> str:
        from uncurse.report.notebook import display

        return display(self._findings)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in self._findings.frames:
            return self._findings.frames[name].copy()
        if name in self._findings.facts:
            return copy.deepcopy(self._findings.facts[name])
        raise AttributeError(f"This result has no '{name}'. {suggestion(name, dir(self))}")

    def __dir__(self) -> list[str]:
        own = [name for name in vars(Result) if not name.startswith("_")]
        return sorted({*own, *self._findings.frames, *self._findings.facts})

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A result cannot be changed.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("A result cannot be changed.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Result, (self._findings,)


def load(folder: str | os.PathLike[str]) -> Result:
    """Read a result that was saved with `out` or `Result.save`, without refitting.

    Args:
        folder: The folder, or the file result.uncurse from it. Any release may have saved it.

    Returns:
        The result, exactly as it was saved.

    Examples:
        >>> import uncurse
        >>> result = uncurse.design(effect=2.8, se=1, out="saved")
        >>> uncurse.load("saved").table.equals(result.table)
        True
    """
    return Result(read_folder(Path(folder).expanduser()))


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view
