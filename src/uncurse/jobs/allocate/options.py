"""The options of `allocate`."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from uncurse.errors import InputError
from uncurse.jobs.mmm.future.options import ScenarioOptions
from uncurse.mechanism.shared import NonNegative, Positive, Share, TableSource


@dataclass(frozen=True, kw_only=True)
class Options(ScenarioOptions):
    """Split a budget for the time to come under a saved `mmm` result, and say what the move is
    worth and whether the evidence supports it. By default, plan a year like the latest one."""

    budget: Positive | None = None
    """The total to spend. By default, today's; with a known `margin`, less if that earns more."""
    target_marginal: Positive | None = None
    """In place of a budget: spend on each line until its next unit returns only this much."""
    start: datetime.date | None = None
    """Plan for periods like those from this date on. By default, the latest year."""
    end: datetime.date | None = None
    """Plan for periods like those up to this date."""
    effectiveness: Literal["now", "then"] = "now"
    """Whether channels work as they do now or, for hindsight, as they did in those periods."""
    scenario: TableSource | None = None
    """In place of past periods: a table of future ones to improve on, as `forecast` takes."""
    timing: bool = False
    """Move spend between the future periods too. Without a `scenario` or `horizon`, a quarter."""
    committed: TableSource | None = None
    """A table like a scenario, of spend that is booked and can be neither cut nor moved."""
    by: Literal["channel", "region", "both"] = "channel"
    """What to split it over. Within each, the mix stays as it was."""
    max_change: NonNegative = 0.3
    """How far each may move from today's mix, as a part of its spend."""
    bounds: Sequence[str] | Mapping[str, Sequence[NonNegative]] = ()
    """Limits in money that override `max_change`: NAME=LOW:HIGH, or {name: [low, high]}. An end
    left out is open."""
    max_risk: Share = 0.25
    """The highest chance of a loss at which a move is advised. Else a smaller one is, or none."""

    @property
    def looks_ahead(self) -> bool:
        """Whether the plan is for dated periods to come."""
        given = self.scenario is not None or self.committed is not None
        return bool(given or self.horizon or self.timing or self.prices)

    def __post_init__(self) -> None:
        if self.budget is not None and self.target_marginal is not None:
            raise InputError("`target_marginal` finds the budget. Give it or `budget`, not both.")
        if self.scenario is not None and self.horizon is not None:
            raise InputError("A `scenario` has its own periods. Give it or `horizon`, not both.")
        if self.looks_ahead and (self.start or self.end or self.effectiveness == "then"):
            raise InputError(
                "`start`, `end` and `effectiveness` are about past periods. They do not go with "
                "`scenario`, `horizon`, `timing`, `committed` or `prices`."
            )
