"""The encompassing model's answers, as tables."""

import numpy as np
import pandas as pd

from uncurse.findings import Findings
from uncurse.jobs.mmm.future.periods import a_quarter
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.study import Study
from uncurse.jobs.mmm.summaries import driver_slopes, marginal_draws, response_draws
from uncurse.media.curves import CARRYOVERS, SATURATIONS
from uncurse.media.effects import MediaEffects
from uncurse.media.fit import Sample
from uncurse.media.fitted import FittedModel
from uncurse.media.terms.shapes import standardised
from uncurse.stats.arrays import Floats
from uncurse.stats.intervals import interval, scalar_interval

_TIMELINE_DRAWS = 400
_CURVE_MULTIPLES = np.r_[0.0, 0.05, np.arange(1, 21) / 10]


def headline(study: Study, fit: Sample, fitted: FittedModel, options: Options) -> Findings:
    market, level = study.market, options.level
    shares = fit["reported"]
    roi, contribution = study.roi(shares), shares * market.total_outcome
    reported_outcome = float(np.nansum(market.outcome[:, market.window]))
    whole = np.nan if market.signed else reported_outcome or np.nan
    media, regional = fitted.media, fit["regional_reported"] * market.total_outcome
    responses = response_draws(market, media, _CURVE_MULTIPLES, regional.mean(axis=0)).sum(axis=2)
    marginal = marginal_draws(market, media, regional.mean(axis=0)).sum(axis=2) / study.spend
    above = roi[:, :, None] > roi[:, None, :]
    ties = roi[:, :, None] == roi[:, None, :]
    on_top = np.nan_to_num(roi, nan=-1.0) == np.nan_to_num(roi, nan=-1.0).max(axis=1)[:, None]
    if_paid = np.where(study.paid, 1.0, np.nan)

    table = pd.DataFrame(
        {
            **interval(roi, level),
            "ess": fit.ess,
            "rhat": fit.rhat,
            "spend": study.spend,
            **interval(contribution, level, "contribution"),
            "share": contribution.mean(axis=0) / whole,
            **interval(marginal, level, "marginal"),
            "p_best": (on_top / on_top.sum(axis=1, keepdims=True)).mean(axis=0) * if_paid,
            "p_payback": (roi * options.margin > 1).mean(axis=0) * if_paid
            if study.money
            else np.nan,
            "p_dead": 1 - fit["alive"].mean(axis=0),
            "exposure": study.drivers,
        },
        index=study.channels,
    )
    # Where the ROI may be zero, the cost has no upper limit.
    table[["cost", "cost_low", "cost_high"]] = 1 / table[["estimate", "high", "low"]]
    beats = pd.DataFrame((above + ties / 2).mean(axis=0), study.channels, study.channels)
    beats = beats.mask(np.eye(len(beats), dtype=np.bool_)).loc[study.paid, study.paid]
    timeline, quality = _timeline(study, fitted, level)
    frames = {
        "table": table,
        # A channel may be called `name`, which exports keep for the index.
        "beats": beats.rename(columns={"name": "name "}),
        "curves": _response_curves(study, responses, level),
        "forms": _forms(study, media),
        "carryover": _carryover(study, media),
        "timeline": timeline,
        "effects": _effects(study, fitted, level),
    }
    if len(study.regions) > 1:
        frames["regions"] = _regions(study, fit, regional, level)
    paid_total = contribution[:, study.paid].sum(axis=1)
    reported_dates = study.dates[market.window]
    facts = {
        "outcome": study.outcome,
        "money": study.money,
        "step": market.step,
        "periods": len(study.dates),
        "region_count": len(study.regions),
        "fitted_dates": [str(study.dates[0]), str(study.dates[-1])],
        "reported_dates": [str(reported_dates[0]), str(reported_dates[-1])],
        "total_outcome": reported_outcome,
        "media_share": scalar_interval(contribution.sum(axis=1) / whole, level),
        "media_outcome": scalar_interval(contribution.sum(axis=1), level),
        "blended_roi": scalar_interval(paid_total / (np.nansum(study.spend) or np.nan), level),
        "fit": quality
        | {
            "autocorrelation": float(fit["rho"][:, 0].mean()),
            "outlier_share": float(fit["chances"][:, 1:].sum(axis=1).mean()),
            "chains": len(fit.draws),
            "draws": len(shares),
            "converged": fit.converged,
        },
    }
    return Findings("mmm", frames, facts)


def _response_curves(study: Study, responses: Floats, level: float) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "channel": np.repeat(study.channels, len(_CURVE_MULTIPLES)),
            "multiple": np.tile(_CURVE_MULTIPLES, len(study.channels)),
            "spend": np.outer(study.spend, _CURVE_MULTIPLES).ravel(),
            **interval(responses.reshape(len(responses), -1), level),
        }
    )


def _carryover(study: Study, media: MediaEffects) -> pd.DataFrame:
    """The part of one period's effect that has arrived by each lag, over a year."""
    profile = media.thinned(300).lag_profiles(study.market, 4 * a_quarter(study.market) + 1)
    channel, lag = np.indices(profile.shape).reshape(2, -1)
    columns = {"weight": profile.ravel(), "arrived": profile.cumsum(axis=1).ravel()}
    return pd.DataFrame({"channel": np.array(study.channels)[channel], "lag": lag, **columns})


def _forms(study: Study, media: MediaEffects) -> pd.DataFrame:
    market, tail = study.market, media.parameter("tail_share")
    quick = media.thinned(300).with_parameters(tail_share=0.0).lag_profiles(market)
    profile = media.thinned(300).lag_profiles(market, a_quarter(market) + 1)
    kept = media.parameter("tail_retention")
    columns = {
        "immediate": profile[:, 0],
        "within_quarter": profile.sum(axis=1),
        "mean_lag": quick @ np.arange(quick.shape[1]) + (tail * kept / (1 - kept)).mean(axis=0),
        "slow_tail": (tail > 0).mean(axis=0),
        "saturates_first": media.parameter("saturates_first").mean(axis=0),
    }
    for kind, names in (("carryover", CARRYOVERS), ("saturation", SATURATIONS)):
        columns |= {name: (media.parameter(kind) == k).mean(0) for k, name in enumerate(names)}
    return pd.DataFrame(columns, index=study.channels)


def _timeline(
    study: Study, model: FittedModel, level: float
) -> tuple[pd.DataFrame, dict[str, float]]:
    few = model.thinned(_TIMELINE_DRAWS)
    baseline, media = few.baseline(study.market)[:, 0], few.media.paths(study.market)[:, :, 0]
    actual = np.nansum(study.market.outcome, axis=0)
    # Few draws are affordable here; scaled, they add up to the table's contributions.
    paths = media.mean(axis=0)
    drawn = paths[:, study.market.window].sum(axis=1)
    target = model.reported.mean(axis=0) * study.market.total_outcome
    paths *= np.divide(target, drawn, out=np.ones_like(drawn), where=drawn > 0)[:, None]
    fitted = interval(baseline + media.sum(axis=1), level, "fitted")
    frame = pd.DataFrame(
        {
            "date": study.dates,
            "outcome": actual,
            **fitted,
            "baseline": fitted["fitted"] - paths.sum(axis=0),
            **{f"media_{name}": path for name, path in zip(study.channels, paths, strict=True)},
        }
    )
    seen = study.market.observed.any(axis=0)
    actual, misses = actual[seen], (actual - fitted["fitted"])[seen]
    quality = {
        "r_squared": float(1 - (misses**2).mean() / actual.var()),
        "mean_error": float(np.abs(misses).mean() / np.abs(actual).mean()),
    }
    return frame, quality


def _effects(study: Study, fitted: FittedModel, level: float) -> pd.DataFrame:
    """Per deviation of each term, as a share of the mean outcome. A constant has none."""
    roles = ["controls"] * len(study.control_terms) + ["candidates"] * len(study.candidate_terms)
    terms = np.concatenate([study.market.controls, study.market.candidates], axis=2)
    varies = standardised(terms, study.market).any(axis=(0, 1))
    draws = np.where(varies, driver_slopes(study, fitted), np.nan)
    return pd.DataFrame(
        {"role": roles, **interval(draws, level)},
        index=[*study.control_terms, *study.candidate_terms],
    )


def _regions(study: Study, fit: Sample, contribution: Floats, level: float) -> pd.DataFrame:
    """`raw` is least squares on a region's own data, given the shared curves and shocks."""
    market = study.market
    spend = np.where(market.reported_spend > 0, market.reported_spend, np.nan).T
    assert fit.unpooled is not None
    own, own_error = fit.unpooled
    paths = fit.media().thinned(20).paths(market, by_region=True).sum(axis=0)
    whole = paths.sum(axis=2)
    inside = np.divide(
        paths[..., market.window].sum(2), whole, out=np.ones_like(whole), where=whole > 0
    )
    per_share = market.total_outcome * market.regional_split.T * inside / spend
    roi = interval(contribution / spend, level)
    frame = pd.DataFrame(
        {
            "channel": np.repeat(study.channels, len(study.regions)),
            "region": np.tile(study.regions, len(study.channels)),
            "raw": (own * per_share).ravel(),
            "raw_se": (own_error * per_share).ravel(),
            **{name: values.ravel() for name, values in roi.items()},
            "spend": spend.ravel(),
            "contribution": contribution.mean(axis=0).ravel(),
        }
    )
    return frame.assign(rank=frame.groupby("channel")["estimate"].rank(ascending=False))
