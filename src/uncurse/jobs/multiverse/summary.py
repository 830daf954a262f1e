"""From each specification's estimate to the findings: shares, spread and the joint test."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import InputError
from uncurse.findings import Caveat, Findings
from uncurse.jobs.multiverse.choices import Choice, Specifications
from uncurse.jobs.multiverse.estimates import Estimates
from uncurse.jobs.multiverse.options import Options
from uncurse.stats import corrections
from uncurse.stats.arrays import Bools
from uncurse.stats.intervals import tails
from uncurse.stats.multiverse import joint
from uncurse.stats.spread import spread_by_choice
from uncurse.stats.student import critical_value

_STATISTICS = ("mean_z", "share_significant", "median", "largest_z")


def summarise(
    grid: Specifications,
    found: Estimates,
    options: Options,
    *,
    same_scale: bool,
    extras: Mapping[str, Any],
    always: Sequence[Choice] = (),
) -> Findings:
    """`extras` are further columns, and `always` the choices to show even if they never vary."""
    fitted = found.fitted
    if not fitted.any():
        opening = (
            "" if len(grid) == 1 else f"None of the {len(grid):,} specifications could be fitted. "
        )
        raise InputError(f"{opening}{pd.Series(found.reasons).mode()[0]}")
    varied = [each for each in grid.choices if np.ptp(grid.taken(each))]
    shown = [each for each in grid.choices if each in varied or each in always]
    index = pd.RangeIndex(1, len(grid) + 1, name="specification")
    picks = pd.DataFrame(grid.columns(shown), index)
    test = joint.joint_test(found.tallies, options.level) if found.tallies else None
    numbers = pd.DataFrame(_numbers(found, fitted, test, options) | dict(extras), index)
    table = pd.concat([numbers, picks], axis=1)[fitted]

    measure = "estimate" if same_scale else "statistic"
    headings = {each: grid.headings()[each] for each in varied}
    frames = {
        "table": table,
        "failures": picks[~fitted].assign(reason=pd.array(found.reasons[~fitted], dtype="string")),
        "spread": _spread(grid, headings, fitted, table[measure]),
        "alternatives": _alternatives(grid, headings, fitted, table),
    }
    facts = _facts(grid, table, test) | {"same_scale": same_scale}
    facts["choices"] = list(headings.values())
    arrays = {}
    if test:
        frames |= _joint_frames(test, options.level)
        arrays = {f"null_{name}": getattr(test, name).null for name in _STATISTICS}
    caveats = _caveats(grid, frames["failures"], table, test, options)
    return Findings("multiverse", frames, facts, tuple(caveats), arrays)


def _numbers(
    found: Estimates, fitted: Bools, test: joint.JointTest | None, options: Options
) -> dict[str, Any]:
    estimate, se, p = found.estimate, np.where(fitted, found.se, np.nan), found.p
    margin = se * critical_value(1 - options.level, np.where(fitted, found.df, np.inf))
    numbers = {"estimate": estimate, "se": se, "low": estimate - margin, "high": estimate + margin}
    statistic = np.where(np.isnan(se), joint.deviate(p, estimate), estimate / se)
    numbers |= {"statistic": statistic, "p": p}
    if test:
        adjusted = np.maximum(test.adjusted(found.z), found.p_resampled)
        numbers |= {"p_resampled": found.p_resampled, "adjusted": np.maximum(adjusted, p)}
    else:
        numbers["adjusted"] = corrections.adjusted(np.where(fitted, p, np.nan), "holm")
    return numbers | {"significant": p <= options.alpha}


def _facts(
    grid: Specifications, table: pd.DataFrame, test: joint.JointTest | None
) -> dict[str, Any]:
    estimate, significant = table["estimate"].to_numpy(), table["significant"].to_numpy()
    sizes = (np.abs(estimate), np.abs(table["statistic"].to_numpy()))
    best = np.lexsort([-sizes[0], -sizes[1], table["p"].to_numpy()])[0]
    exact = grid.size < 2**53
    return {
        "grid_size": grid.size if exact else float(grid.size),
        "ruled_out": round(grid.ruled_out) if exact else grid.ruled_out,
        "sampled": grid.sampled,
        "tried": len(grid),
        "fitted": len(table),
        "failed": len(grid) - len(table),
        "median": np.median(estimate),
        "positive_share": np.mean(estimate > 0),
        "negative_share": np.mean(estimate < 0),
        "significant": significant.sum(),
        "significant_share": significant.mean(),
        "significant_positive": np.sum(significant & (estimate > 0)),
        "significant_negative": np.sum(significant & (estimate < 0)),
        "best": table.index[best],
        "best_p": table["p"].iloc[best],
        "best_adjusted": table["adjusted"].iloc[best],
        "joint_p": test.mean_z.p if test else None,
    }


def _spread(
    grid: Specifications, headings: Mapping[Choice, str], fitted: Bools, values: "pd.Series[float]"
) -> pd.DataFrame:
    """Each choice's share of the variance; what is left is due to choices acting together."""
    known = np.isfinite(values.to_numpy())
    shares = np.zeros(len(headings))
    if headings and known.any():
        codes = np.column_stack([grid.taken(each) for each in headings])[fitted][known]
        shares = spread_by_choice(np.asarray(values, dtype=np.float64)[known], codes).shares[:, 0]
    index = pd.Index(list(headings.values()), name="choice", dtype="string")
    frame = pd.DataFrame(
        {"share": shares, "deviation": np.sqrt(shares) * values.std(ddof=0)}, index
    )
    return frame.sort_values("share", ascending=False, kind="stable")


def _alternatives(
    grid: Specifications, headings: Mapping[Choice, str], fitted: Bools, table: pd.DataFrame
) -> pd.DataFrame:
    estimate, statistic, significant = (
        table[name].to_numpy() for name in ("estimate", "statistic", "significant")
    )
    records = []
    for each, heading in headings.items():
        taken = grid.taken(each)[fitted]
        for code in np.unique(taken):
            among = taken == code
            medians = np.median([estimate[among], statistic[among]], axis=1)
            shares = np.mean(estimate[among] > 0), significant[among].mean()
            records.append((heading, each.labels[code], among.sum(), *medians, *shares))
    names = ["choice", "alternative", "specifications", "estimate", "statistic"]
    return pd.DataFrame(records, columns=[*names, "positive_share", "significant_share"])


def _joint_frames(test: joint.JointTest, level: float) -> dict[str, pd.DataFrame]:
    records = []
    for name in _STATISTICS:
        statistic: joint.Statistic = getattr(test, name)
        ends = np.quantile(statistic.null, tails(level))
        records.append((statistic.observed, *ends, statistic.p))
    low, middle, high = test.null_curves
    curves = {"place": joint.PLACES, "observed": test.observed_curve, "null": middle}
    return {
        "joint": pd.DataFrame(
            records,
            pd.Index(_STATISTICS, name="statistic"),
            ["observed", "null_low", "null_high", "p"],
        ),
        "null_curve": pd.DataFrame(curves | {"null_low": low, "null_high": high}),
    }


def _caveats(
    grid: Specifications,
    failures: pd.DataFrame,
    table: pd.DataFrame,
    test: joint.JointTest | None,
    options: Options,
) -> list[Caveat]:
    caveats = []
    if len(failures):
        message = (
            f"{len(table):,} of {len(grid):,} specifications gave a result. The others are listed "
            f"in `failures`, most often for this reason: {failures['reason'].mode()[0]}"
        )
        caveats.append(Caveat("failed_specifications", message))
    if grid.sampled:
        whole = grid.size - grid.ruled_out
        size = f"{whole:,.0f}" if whole < 1e15 else f"{whole:.3g}"
        message = (
            f"A random sample of {len(grid):,} of the {size} specifications was fitted. Shares "
            "are estimates, and the grid's best may be missing. `max_specs` sets the size."
        )
        caveats.append(Caveat("sampled_grid", message))
    if test and test.lost > 0:
        message = f"{test.lost:.2%} of the fits to resamples failed, and the joint test skips them."
        caveats.append(Caveat("failed_resamples", message))
    if test and (len(test.mean_z.null) + 1) * options.alpha < 1:
        message = f"So few resamples cannot give a p-value as low as {options.alpha:g}."
        caveats.append(Caveat("few_resamples", message))
    return caveats
