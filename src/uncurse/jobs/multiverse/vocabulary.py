"""All that an expression can do: the operators, and a few functions of whole columns.

NaN is a missing value, and spreads. Infinity marks a value that cannot be computed, such as the
log of zero: it spreads too, but is never taken for missing, so no row is lost unseen.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce, wraps
from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import InputError
from uncurse.expressions import truth
from uncurse.stats.arrays import Floats

Operation = Callable[..., Floats]


@dataclass(frozen=True)
class Function:
    apply: Operation
    fewest: int = 1
    most: float = 1


def by_row(operation: Callable[..., Any]) -> Operation:
    @wraps(operation)
    def guarded(*arguments: Floats) -> Floats:
        with np.errstate(all="ignore"):
            result = np.asarray(operation(*arguments), dtype=np.float64)
        sound = reduce(np.logical_and, map(np.isfinite, arguments), np.isfinite(result))
        missing = reduce(np.logical_or, map(np.isnan, arguments))
        return np.where(missing, np.nan, np.where(sound, result, np.inf))

    return guarded


def _of_column(operation: Callable[..., Any]) -> Operation:
    """The operation sees the column's known values, and its settings as plain numbers."""

    def guarded(column: Floats, *settings: Floats) -> Floats:
        known, result = np.isfinite(column), column.copy()
        if known.any():
            with np.errstate(all="ignore"):
                values = operation(column[known], *map(_share, settings))
            result[known] = np.where(np.isfinite(values), values, np.inf)
        return result

    return guarded


def _share(setting: Floats) -> float:
    if np.ptp(setting) != 0 or not 0 <= setting[0] <= 1:
        raise InputError("the second argument must be one number from 0 to 1")
    return float(setting[0])


def _case(*arguments: Floats) -> Floats:
    result = arguments[-1] if len(arguments) % 2 else np.full_like(arguments[0], np.nan)
    for condition, value in reversed(list(zip(arguments[::2], arguments[1::2], strict=False))):
        unknown = ~np.isfinite(truth(condition))
        result = np.where(unknown, condition, np.where(condition == 1, value, result))
    return result


def _mean_of_known(*items: Floats) -> Floats:
    """As a questionnaire is scored: the mean of the items that were answered."""
    with np.errstate(all="ignore"):
        return np.asarray(np.nansum(items, axis=0) / np.sum(~np.isnan(items), axis=0))


def _filled(values: Floats, stand_in: Floats) -> Floats:
    return np.where(np.isnan(values), stand_in, values)


def _standardized(values: Floats) -> Floats:
    centred = values - values.mean()
    return np.asarray(centred / np.sqrt(centred @ centred / np.float64(len(values) - 1)))


def _winsorized(values: Floats, share: float = 0.01) -> Floats:
    return np.clip(values, *np.quantile(values, sorted([share, 1 - share])))


FUNCTIONS = {
    "log": Function(by_row(np.log)),
    "log1p": Function(by_row(np.log1p)),
    "log10": Function(by_row(np.log10)),
    "asinh": Function(by_row(np.arcsinh)),
    "sqrt": Function(by_row(np.sqrt)),
    "square": Function(by_row(np.square)),
    "exp": Function(by_row(np.exp)),
    "abs": Function(by_row(np.abs)),
    "round": Function(by_row(lambda x, digits=0: np.rint(x * 10**digits) / 10**digits), 1, 2),
    "clip": Function(by_row(np.clip), 3, 3),
    "sum": Function(by_row(lambda *each: sum(each)), 2, np.inf),
    "mean": Function(_mean_of_known, 2, np.inf),
    "min": Function(by_row(lambda *each: np.min(each, axis=0)), 2, np.inf),
    "max": Function(by_row(lambda *each: np.max(each, axis=0)), 2, np.inf),
    "case": Function(_case, 2, np.inf),
    "missing": Function(lambda x: np.isnan(x).astype(np.float64)),
    "fill": Function(_filled, 2, 2),
    "center": Function(_of_column(lambda x: x - x.mean())),
    "standardize": Function(_of_column(_standardized)),
    "rank": Function(_of_column(lambda x: pd.Series(x).rank().to_numpy())),
    "winsorize": Function(_of_column(_winsorized), 1, 2),
    "median": Function(_of_column(np.median)),
    "quantile": Function(_of_column(np.quantile), 2, 2),
}
