"""What a job found, as plain data. Every job returns this one shape."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True)
class Caveat:
    """A doubt that stands beside the numbers.

    Examples:
        >>> import pandas as pd
        >>> import uncurse
        >>> tests = pd.DataFrame({"test": ["a", "b"], "p": [0.01, None]})
        >>> result = uncurse.adjust(tests, label="test")
        >>> [(caveat.code, caveat.rows) for caveat in result.caveats]
        [('missing_p', ('b',))]
    """

    code: str
    """A name that stays the same, for scripts and decision rules."""
    message: str
    rows: tuple[str, ...] = ()
    """Names of the rows of the main table that it concerns; empty if it concerns them all. One
    that `forecast` or `why` takes over from its model names channels."""


@dataclass(frozen=True, eq=False)
class Findings:
    """The numbers of one run, apart from how they are shown or stored."""

    job: str
    frames: Mapping[str, pd.DataFrame]
    """Named tables with a flat index. The main one is called `table`."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """Named values that JSON can hold."""
    caveats: tuple[Caveat, ...] = ()
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Numeric bulk, such as posterior draws: saved and loaded, but not printed."""
    options: Mapping[str, Any] = field(default_factory=dict)


def gate_verdict(passed: bool | None, reason: str) -> dict[str, Any]:
    """The fact `gate` of a job that decides. `passed` is None if the data cannot say."""
    outcome = "unsettled" if passed is None else "pass" if passed else "block"
    return {"outcome": outcome, "reason": reason}
