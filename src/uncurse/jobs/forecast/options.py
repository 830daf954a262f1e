"""The options of `forecast`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from uncurse.errors import InputError
from uncurse.jobs.mmm.future.options import ScenarioOptions
from uncurse.mechanism.shared import UNRECORDED, TableSource


@dataclass(frozen=True, kw_only=True)
class Options(ScenarioOptions):
    """Forecast the outcome and profit of each plan for the periods to come, under a saved `mmm`
    result, and say how far the plans differ. Without a plan, write one to edit."""

    scenarios: Sequence[TableSource] | Mapping[str, TableSource] = ()
    """Tables of future periods, with the fitted table's columns but the outcome. What is not given
    continues as last year. The others are compared with the first."""
    template: Path | None = field(default=None, metadata=UNRECORDED)
    """Without `scenarios`: where to write one to edit. By default scenario.csv, in `out` if that
    is given. An existing file is never replaced."""

    def __post_init__(self) -> None:
        for name in ("horizon", "template"):
            if len(self.scenarios) and getattr(self, name) is not None:
                raise InputError(f"`{name}` is for a forecast without `scenarios`. Give one.")
