"""Lists of winners: whether a table holds only what passed a filter, and what they add up to."""

from typing import Any

import numpy as np

from uncurse.common.filters import filter_found
from uncurse.errors import InputError
from uncurse.findings import Caveat
from uncurse.jobs.rank.cells import Cells
from uncurse.jobs.rank.options import Options
from uncurse.jobs.rank.winners import Columns
from uncurse.stats.arrays import Ints
from uncurse.stats.pooling.filtered import Listed, fit_listed
from uncurse.stats.pooling.likelihoods import Estimates
from uncurse.stats.pooling.over_controls import OverControls
from uncurse.stats.student import critical_value
from uncurse.tables.naming import mentions

_FEWEST_FOR_TOTAL = 4
_TESTS = "tests?|exp|experiments?"
_SEGMENTS = (
    "segment|subgroup|cohort|country|region|state|city|market|locale|language|device|platform|os"
    "|browser|channel|source|age|gender|sex|tier|plan"
)


def fit_if_filtered(cells: Cells, options: Options) -> Listed | OverControls | None:
    """For lifts over controls, or estimates of effects. Rates and means have no null to pass."""
    tests = len(np.unique(cells.group)) if cells.control is not None else len(cells.rows)
    told = bool(options.filtered or options.filter_p or (options.family_size or 0) > tests)
    effects = options.estimate is not None and not cells.measured.is_rate
    if cells.covariance is not None or not (effects or cells.control is not None):
        if told:
            raise InputError(
                "A filter applies to effects: give `estimate` without `covariance`, or a `control`."
            )
        return None
    chosen = options.prior != "auto" or cells.covariates is not None
    if options.filtered is False or options.family_size == tests or (chosen and not told):
        return None
    if (options.family_size or tests) < tests:
        raise InputError(
            f"`family_size` is {options.family_size:,}, but {tests:,} tests are listed. It counts "
            "every test that was run, listed or not."
        )
    given: dict[str, Any] = {"p": options.filter_p, "tried": options.family_size}
    found = _fit(cells, options, filtered=told or None, listing=_listing(options), **given)
    if found is None or cells.control is None:
        return found
    return OverControls(Estimates.of(cells.raw, cells.se), found, cells.control)


def _listing(options: Options) -> str:
    """What the list is of, by the names of the columns that tell its entries apart."""
    names = options.group_columns or [options.label or ""]
    if any(mentions(_TESTS, name) for name in names):
        return "tests"
    return "segments" if all(mentions(_SEGMENTS, name) for name in names) else "results"


def _fit(cells: Cells, options: Options, **filtering: Any) -> Listed | None:
    control = cells.control
    if control is None:
        null = options.null or 0.0
        null = float(np.log(null)) if null and cells.measured.logged else null
        se = np.sqrt(np.maximum(cells.se**2 - (options.control_se or 0) ** 2, 0))
        return fit_listed(Estimates.of(cells.raw, se), null=null, **filtering)
    se = np.where(cells.competing, np.hypot(cells.se, cells.se[control]), np.inf)
    return fit_listed(Estimates.of(cells.raw - cells.raw[control], se), cells.group, **filtering)


def _lifts(posterior: Listed | OverControls) -> Listed:
    return posterior.lifts if isinstance(posterior, OverControls) else posterior


def about_filter(
    posterior: Listed | OverControls | None, options: Options
) -> tuple[dict[str, Any] | None, list[Caveat]]:
    told = bool(options.filtered or options.filter_p or options.family_size)
    return (None, []) if posterior is None else filter_found(_lifts(posterior), told)


def total_of_winners(
    cells: Cells, listed: Listed | OverControls | None, table: Columns, best: Ints, options: Options
) -> dict[str, Any] | None:
    """The summed lifts of a filtered list, or of a complete list's significant winners."""
    control = cells.control
    if listed is None and (control is None or len(best) < _FEWEST_FOR_TOTAL):
        return None
    model = _fit(cells, options, filtered=False) if listed is None else _lifts(listed)
    if model is None:
        return None
    rows = np.flatnonzero(cells.competing) if control is None else best
    rows = rows[model.likelihood.informative[rows]]
    value = model.likelihood.value - model.null
    if listed is None:
        bar = critical_value(options.alpha) * np.sqrt(model.likelihood.variance[rows])
        rows = rows[options.sign * value[rows] > bar]
    if not len(rows):
        return None
    # Where winners lie on both sides of the null, each counts in its own direction.
    mixed = control is None and np.ptp(np.sign(value[rows])) > 0
    weights = {"": np.sign(value[rows]) if mixed else np.ones(len(rows))}
    if control is not None and np.isfinite(table.get("relative_lift", np.nan * value)[rows]).all():
        weights["relative_"] = 1 / table["estimate"][control[rows]]
    raw = value if control is None else table["raw_lift"]
    pooled = table["estimate"] - model.null if control is None else table["lift"]
    total: dict[str, Any] = {"count": len(rows), "of_sizes": bool(mixed)}
    for prefix, weight in weights.items():
        middle, low, high = model.total(rows, weight, options.level)
        estimate = float(weight @ pooled[rows])
        # The total is that of the table's own figures. Its interval also spans the model's own.
        ends = {"low": low + min(estimate - middle, 0), "high": high + max(estimate - middle, 0)}
        found = {"raw": float(weight @ raw[rows]), "estimate": estimate} | ends
        total |= {prefix + name: figure for name, figure in found.items()}
    return total
