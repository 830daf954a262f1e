"""What every importer gives: one model's draws, pointwise densities and data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uncurse.findings import Caveat
from uncurse.stats.arrays import Floats


@dataclass(frozen=True)
class Wanted:
    parameters: Sequence[str] = ()
    """Names and globs. Without any, an importer gives ROI, or else every small variable."""
    log_likelihood: Sequence[str] = ()
    """The variables that may hold the pointwise log-likelihood."""


@dataclass(frozen=True, eq=False)
class Rows:
    """What is known of the data that a model was fitted to."""

    count: int | None = None
    outcome: str = ""
    labels: NDArray[np.str_] | None = None
    """None where there are only positions."""
    values: Floats | None = None
    periods: int = 0
    """For a time series, how many dates there are. The rows then run in time order."""


@dataclass(frozen=True, eq=False)
class Draws:
    """Named quantities."""

    names: list[str]
    values: Floats
    """(chains, draws, quantities)"""
    is_roi: bool = False
    spend: Floats | None = None
    """Each channel's total."""
    variables: tuple[str, ...] = ()
    """All that could have been asked for."""


@dataclass(frozen=True, eq=False)
class OutsideFit:
    name: str
    tool: str
    draws: Draws
    rows: Rows
    log_lik: Floats | None = None
    """(draws, rows), of the outcome in its own units."""
    caveats: tuple[Caveat, ...] = ()
    divergences: int | None = None
