"""A media mix model's posterior, in the layout that ArviZ reads."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from uncurse.common.earlier import earlier_mmm
from uncurse.errors import InputError
from uncurse.jobs.mmm.stored import saved_model, saved_study
from uncurse.jobs.mmm.summaries import driver_slopes
from uncurse.media.curves import CARRYOVERS, SATURATIONS
from uncurse.result import Result
from uncurse.stats.arrays import Floats

if TYPE_CHECKING:
    import xarray


def to_datatree(result: Result | str | os.PathLike[str]) -> "xarray.DataTree":
    """The headline's draws, the outcome and the spend of an `mmm` result, for ArviZ.

    Args:
        result: A result of `mmm`, or the folder of a saved one.

    Returns:
        An xarray DataTree with the groups `posterior`, `observed_data` and `constant_data`.

    Examples:
        >>> import uncurse
        >>> uncurse.to_datatree(uncurse.demo(grid=False)).posterior["roi"].dims
        ('chain', 'draw', 'channel')
    """
    import xarray

    if (found := earlier_mmm(result)) is None:
        raise InputError("to_datatree takes a result of `mmm`, or the folder of a saved one.")
    study, fitted = saved_study(found), saved_model(found)

    def by_chain(draws: Floats) -> Floats:
        return draws.reshape(fitted.chains, len(draws) // fitted.chains, *draws.shape[1:])

    market, shares = study.market, by_chain(fitted.reported)
    sample, per_channel = ("chain", "draw"), ("chain", "draw", "channel")
    terms = by_chain(driver_slopes(study, fitted))
    carryover, saturation = (
        by_chain(fitted.media.parameter(name)).astype(np.int64)
        for name in ("carryover", "saturation")
    )
    posterior: dict[str, Any] = {
        "roi": (per_channel, study.roi(shares)),
        "contribution": (per_channel, shares * market.total_outcome),
        "carryover_form": (per_channel, carryover, {"forms": ", ".join(CARRYOVERS)}),
        "saturation_form": (per_channel, saturation, {"forms": ", ".join(SATURATIONS)}),
        "effect": ((*sample, "term"), terms),
        "autocorrelation": (sample, by_chain(fitted.errors.rho[:, 0])),
    }
    coords: dict[str, Any] = {
        "chain": np.arange(shares.shape[0]),
        "draw": np.arange(shares.shape[1]),
        "channel": study.channels,
        "term": [*study.control_terms, *study.candidate_terms],
    }
    if not terms.size:
        del posterior["effect"], coords["term"]
    where: dict[str, Any] = {"geo": study.regions, "date": study.dates.astype("datetime64[ns]")}
    if len(study.regions) > 1:
        spend = np.where(market.reported_spend > 0, market.reported_spend, np.nan).T
        regional = fitted.media.contributions(market)[..., 0] / spend
        posterior["regional_roi"] = (*per_channel, "geo"), regional.reshape(*shares.shape, -1)
        coords["geo"] = study.regions
    spent = {"spend": (("geo", "date", "channel"), market.spend)}
    groups = {
        "posterior": xarray.Dataset(posterior, coords, {"inference_library": "uncurse"}),
        "observed_data": xarray.Dataset({"outcome": (("geo", "date"), market.outcome)}, where),
        "constant_data": xarray.Dataset(spent, where | {"channel": study.channels}),
    }
    return xarray.DataTree.from_dict(groups)
