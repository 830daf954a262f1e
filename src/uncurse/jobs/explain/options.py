"""The options of `explain`."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Le

from uncurse.mechanism.shared import Seeded, Share


@dataclass(frozen=True, kw_only=True)
class Options(Seeded):
    """Make one interactive page about the winner's curse, which needs no network. `out` names the
    folder for it. The options set where its sliders start."""

    candidates: Annotated[int, Ge(1), Le(10_000)] = 50
    """How many things were tried."""
    noise: Annotated[float, Ge(0.05), Le(100)] = 1.5
    """The standard error of a score, in standard deviations of the candidates' true values."""
    correlation: Share = 0.0
    """Between the errors of any two candidates."""
