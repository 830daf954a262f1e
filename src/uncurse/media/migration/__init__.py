"""Models stored in formats 1 and 2, as today's records.

Those formats kept only the data and draws, whose meaning lay in the code of releases 0.1.0 and
0.2.0. This package holds that meaning, with its constants frozen. Format 1 is format 2 without
`growth`, and with Hill slopes that have no upper bound.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.data import Knowledge, LiftTest, Market
from uncurse.media.design import Design
from uncurse.media.effects import MediaEffects
from uncurse.media.fitted import Errors, FittedModel
from uncurse.media.migration.design import earlier_design

Arrays = Mapping[str, NDArray[Any]]
_MARKET = (
    *("outcome", "exposure", "spend", "controls", "candidates"),
    *("candidate_source", "holidays", "window"),
)


def earlier_market(model: Mapping[str, Any], arrays: Arrays, step: str) -> Market:
    tests = tuple(
        LiftTest(np.array([channel]), np.array(regions), start, arrays[f"test_{n}"][None], lift, se)
        for n, (channel, regions, start, lift, se) in enumerate(model["tests"])
    )
    data: dict[str, Any] = {name: arrays[name] for name in _MARKET}
    return Market(
        step,
        **data,
        population=arrays.get("population"),
        known={channel: Knowledge(roi=(low, high)) for channel, low, high in model["roi_ranges"]},
        tests=tests,
    )


def earlier_choices(model: Mapping[str, Any]) -> tuple[Specification, Assumptions]:
    """What comes closest to the stored model, for jobs that refit it."""
    assumed = {"growth": False, **model["assumed"], "drift": False, "confounding": False}
    return Specification(**model["choices"]), Assumptions(**assumed)


def earlier_fitted(model: Mapping[str, Any], arrays: Arrays, market: Market) -> FittedModel:
    design = earlier_design(market, *earlier_choices(model), model["parts"])
    drawn = {
        name.removeprefix("draws_"): np.concatenate(values)
        for name, values in arrays.items()
        if name.startswith("draws_")
    }
    count = len(drawn["reported"])
    power = drawn.get("power", np.zeros((count, 1)))[:, 0]
    fitted = FittedModel(
        earlier_effects(design, market, drawn),
        drawn["coefficients"],
        np.zeros((count, 0, len(design.parts))),
        Errors(drawn["sigma"], drawn["rho"], drawn["chances"], power),
        drawn["reported"],
        len(arrays["draws_reported"]),
    )
    return fitted if len(market.outcome) == 1 else _with_departures(fitted, market)


def earlier_effects(design: Design, market: Market, drawn: Arrays) -> MediaEffects:
    """From `coordinates`, `forms` and `amplitude`."""
    (length, bend), (midpoint, steepness) = drawn["coordinates"].transpose(2, 3, 0, 1)
    carryover, saturation = drawn["forms"].transpose(2, 0, 1)
    unit, form = max(market.max_lag, 1) / 24, carryover.astype(np.int64)
    decay, bend = -1 / np.log(0.85 * ndtr(length)), ndtr(bend)
    lag_scale = unit * np.where(form == 1, np.sqrt(decay + decay**2), decay)
    shapes = [0 * bend, unit * 3 * bend**2, 0.2 * 10 ** (bend**1.5), 4 ** (bend**2)]
    slope = np.where(saturation == 0, np.exp(0.2 + 0.6 * steepness), 1.0)
    half = np.exp(0.6 + 0.75 * midpoint + 4 * np.maximum(1 - slope, 0))
    fields = [carryover, lag_scale, np.choose(form, shapes), saturation, half, slope]
    curves = np.stack([*fields, *np.zeros((3, *half.shape))], axis=-1)
    # Format 1's steeper curves fit one peak, and would explode beyond the recorded spend.
    return MediaEffects(design, curves, curves[..., :0], drawn["amplitude"], steepest=3.0)


def _with_departures(fitted: FittedModel, market: Market) -> FittedModel:
    """Regions' own coefficients were not kept. Ridge regression on their misses recovers them."""
    design, seen = fitted.design, market.observed
    columns = design.columns(market) * seen[..., None]
    ridge = np.diag(np.r_[1e-6, np.full(columns.shape[2] - 1, 10.0)])
    solver = np.linalg.solve(columns.mT @ columns + ridge, columns.mT)
    # Each draw's media is taken as its total, spread over time as the mean draw's is.
    shapes = fitted.media.thinned(40).paths(market, by_region=True).mean(axis=0)
    shapes /= (shapes.sum(axis=2, keepdims=True) + 1e-300) * design.levels[:, None]
    totals = fitted.media.contributions(market, counted=seen)[..., 0]
    own = (solver @ np.nan_to_num(market.relative_outcome)[..., None])[..., 0]
    own = own - np.einsum("gjc,dcg->dgj", solver @ shapes.transpose(1, 2, 0), totals)
    own -= np.einsum("gjk,dk->dgj", solver @ columns, fitted.coefficients, optimize=True)
    return replace(fitted, departures=own)
