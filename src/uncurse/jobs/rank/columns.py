"""The posterior of the cells, and the columns of the main table that follow from it."""

from typing import Any

import numpy as np

from uncurse.jobs.rank.cells import Cells
from uncurse.jobs.rank.options import Options
from uncurse.jobs.rank.winners import Columns
from uncurse.stats.arrays import Floats
from uncurse.stats.pooling import Posterior
from uncurse.stats.pooling.correlated import fit_correlated
from uncurse.stats.pooling.grouped import fit_groups
from uncurse.stats.pooling.likelihoods import Counts, Estimates
from uncurse.stats.pooling.model import fit_population
from uncurse.stats.pooling.pairs import Pairs
from uncurse.stats.pooling.ranking import places, rank_rows
from uncurse.stats.pooling.standouts import for_any_shape, standout_room, with_room


def fit_cells(cells: Cells, options: Options) -> Posterior:
    likelihood = cells.likelihood
    # A control is no draw from the variants' population, so it gets a mean of its own.
    free = None if cells.is_control is None else cells.is_control[:, None].astype(np.float64)
    if cells.covariance is not None:
        return fit_correlated(cells.raw, cells.covariance, covariates=cells.covariates, free=free)
    if options.prior == "ash":
        # Its optimiser takes a fifth of a second to import.
        from uncurse.stats.pooling.ash import fit_ash

        assert isinstance(likelihood, Estimates)
        return fit_ash(likelihood)
    shared: dict[str, Any] = {
        "covariates": cells.covariates,
        "free": free,
        "size": cells.size,
        "follow_precision": options.follow_precision,
    }
    if cells.grouped:
        return fit_groups(likelihood, cells.group, options.prior, **shared)
    return fit_population(likelihood, options.prior, **shared)


def _reference(cells: Cells, posterior: Posterior, options: Options) -> Floats | float:
    if options.null is not None:
        return float(np.log(options.null)) if cells.measured.logged else options.null
    if options.estimate is not None and isinstance(cells.likelihood, Estimates):
        return 0.0
    return cells.group_mean(posterior.centre(), np.ones(len(cells.group), dtype=bool))


def row_columns(
    cells: Cells, posterior: Posterior, options: Options, compare: bool, rng: np.random.Generator
) -> tuple[Columns, Pairs | None]:
    sign, level, control = options.sign, options.level, cells.control
    raw, se, plain = cells.raw, cells.se, cells.measured.unadjusted
    reference = _reference(cells, posterior, options)
    summary = posterior.summary(level, reference)
    exact = se == 0
    for column in (summary.estimate, summary.low, summary.high):
        column[exact] = raw[exact]
    summary.sd[exact] = 0
    ranking, pairs = rank_rows(
        posterior,
        summary,
        cells.group,
        sign=sign,
        level=level,
        draws=options.draws,
        rng=rng,
        control=control,
        compare=compare,
    )
    room = np.zeros((2, len(raw)))
    roomy = options.prior not in ("normal", "ash") and cells.covariance is None
    if roomy:
        room = standout_room(posterior, summary, level)
    if options.control_se:
        # The shared control moves all lifts together: it widens intervals and changes no rank.
        summary = posterior.summary(level, reference, noise=options.control_se**2)
    rank, may_be_best = places(sign * summary.estimate, ranking.chance_best, cells.group, level)
    ends = with_room(summary.estimate, summary.low, summary.high, room)
    ends = for_any_shape(posterior, summary, ends) if roomy else ends
    low, high = ends.clip(0, 1) if isinstance(cells.likelihood, Counts) else ends
    columns: Columns = {
        "raw": raw,
        "estimate": summary.estimate,
        "low": low,
        "high": high,
        "se": se,
        "sd": summary.sd,
        "shrinkage": summary.shrinkage,
        "chance_wrong_sign": summary.wrong_sign,
        "chance_best": ranking.chance_best,
        "rank": rank,
        "rank_low": ranking.rank_low,
        "rank_high": ranking.rank_high,
        "expected_loss": ranking.expected_loss,
        "may_be_best": may_be_best,
    }
    if plain is not None:
        columns |= {"raw": plain[cells.rows], "adjusted": raw}
    if control is None:
        return columns, pairs
    if plain is not None:
        columns["adjusted_lift"], raw = raw - raw[control], columns["raw"]
    own = control == np.arange(len(control))
    lift = summary.estimate - summary.estimate[control]
    beats = np.where(own, np.nan, ranking.chance_beats_control)
    lift_low, lift_high = with_room(lift, ranking.lift_low, ranking.lift_high, room * ~own)
    columns |= {
        "shrinkage": np.where(own & (not cells.grouped), 0.0, summary.shrinkage),
        "chance_wrong_sign": np.where(sign * lift > 0, 1 - beats, beats),
        "raw_lift": raw - raw[control],
        "lift": lift,
        "lift_low": lift_low,
        "lift_high": lift_high,
        "chance_beats_control": beats,
    }
    if cells.size is not None:
        # A share of a control that may be near zero says nothing.
        sure = ((summary.estimate > 3 * summary.sd) & (raw > 0))[control]
        with np.errstate(divide="ignore", invalid="ignore"):
            base = summary.estimate[control]
            shares = {
                "raw_relative_lift": raw / raw[control] - 1,
                "relative_lift": lift / base,
                "relative_lift_low": ranking.relative_low + (lift_low - ranking.lift_low) / base,
                "relative_lift_high": ranking.relative_high
                + (lift_high - ranking.lift_high) / base,
            }
        columns |= {name: np.where(sure, share, np.nan) for name, share in shares.items()}
    return columns, pairs
