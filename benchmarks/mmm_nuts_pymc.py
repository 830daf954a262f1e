"""The national media mix model in PyMC, sampled by NUTS. mmm_nuts.py runs it in the peer's Python.

Usage: python mmm_nuts_pymc.py MODEL.npz SHARES.npy DRAWS

Carryover is geometric, saturation is Hill, and every channel is pooled and alive. The errors'
mixture is summed out; nothing else is integrated out.
"""

import sys

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt


def channel_shares(given):
    spread = pm.LogNormal("spread", np.log(given["spread_centre"]), given["spread_width"])
    relative = given["centre"] * pm.Gamma(
        "luck", spread**-2, spread**-2, shape=len(given["centre"])
    )
    log_total = pm.Uniform("log_total", -8, np.log(given["ceiling"]), initval=-2.0)
    pm.Potential("level", interpolated(given["total_density"], (log_total + 20) * 50))
    return pm.Deterministic("shares", pt.exp(log_total) * relative / relative.sum())


def interpolated(table, place):
    place = pt.clip(place, 0, len(table) - 1.001)
    below = pt.floor(place)
    low, high = (pt.as_tensor(table)[below.astype("int64") + k] for k in (0, 1))
    return low + (place - below) * (high - low)


def parameter(given, name, block, k):
    """(channels, 1), from a standard normal coordinate and each channel's table of quantiles."""
    tables = given["quantiles"][:, block, k]
    place = pt.clip((pm.Normal(name, shape=len(tables)) + 4.5) * 16, 0, tables.shape[1] - 1.001)
    return interpolated(tables.ravel(), place + tables.shape[1] * np.arange(len(tables)))[:, None]


def media_paths(given):
    """(channels, periods), each adding up to the whole outcome."""
    _, periods, lags = given["lagged"].shape
    weights = pt.exp(-np.arange(lags) / parameter(given, "decay", 0, 0))
    weights /= weights.sum(axis=1, keepdims=True)
    stock = (given["lagged"] * weights[:, None]).sum(axis=2)
    slope = parameter(given, "slope", 1, 1)
    log_half = pt.log(parameter(given, "half", 1, 0)) + 4 * pt.maximum(1 - slope, 0)
    response = pt.sigmoid(slope * (pt.log(stock + 1e-100) - log_half))

    share, kept = parameter(given, "tail", 2, 0)[0, 0], parameter(given, "kept", 2, 1)[0, 0]
    time, quick = np.arange(periods), response[0]
    fading = kept**time
    slow = (1 - kept) * fading * pt.cumsum(quick / fading) + kept * fading * quick[:lags].mean()
    response = pt.concatenate([(quick + share * (slow - quick))[None], response[1:]])
    drift = pm.Normal("drift", shape=given["drift_width"].shape)
    response *= pt.exp(
        (given["drift_centre"] + given["drift_width"] * drift) @ given["drift_basis"]
    )
    return given["total"] * response / response.sum(axis=1, keepdims=True)


def baseline(given):
    group = given["group"]
    # A half-Cauchy scale, cut off below, is the tangent of a uniform angle.
    scale = pt.tan(pm.Uniform("angle", np.arctan(1e-3), np.pi / 2, shape=int(group.max()) + 1))
    own = pt.tan(pm.Uniform("own_angle", np.arctan(1e-3), np.pi / 2, shape=len(group)))
    width = given["base"] * scale[group] * pt.where(given["local"], own, 1.0)
    precision = given["slab"] ** -2 + (group >= 0) * width**-2
    return (pm.Normal("standard", shape=len(group)) / pt.sqrt(precision)) @ given["basis"]


def observe(given, errors):
    variance = pm.InverseGamma("variance", given["shape"], given["scale"], initval=0.01)
    rho = pm.TruncatedNormal("rho", given["rho_centre"], given["rho_width"], lower=-1, upper=1)
    chances = pm.Dirichlet("chances", given["mixture"])
    fresh = pt.sqrt(1 - rho**2)
    innovations = pt.concatenate([fresh * errors[:1], errors[1:] - rho * errors[:-1]])
    power = pm.Normal("power", given["power_centre"], given["power_width"])
    heights = pt.exp(power * given["log_size"])[:, None]
    parts = pm.Normal.dist(0, heights * pt.sqrt(variance * given["variances"]))
    density = pt.logsumexp(pt.log(chances) + pm.logp(parts, innovations[:, None]), axis=1)
    pm.Potential("likelihood", density.sum() + pt.log(fresh))


if __name__ == "__main__":
    given = dict(np.load(sys.argv[1]))
    with pm.Model() as model:
        paths = media_paths(given)
        hidden = pm.Exponential("hidden", given["demand_rate"])
        expected = baseline(given) + channel_shares(given) @ paths
        expected += hidden @ pt.where(given["mimics"][:, None], paths, given["demand"])
        observe(given, given["outcome"] - expected)
    trace = nutpie.sample(
        nutpie.compile_pymc_model(model),
        draws=int(sys.argv[3]),
        tune=600,
        chains=4,
        cores=1,
        seed=1,
        target_accept=0.95,
        adaptation="low_rank",
        progress_bar=False,
    )
    print(f"NUTS: {int(trace.sample_stats['diverging'].sum())} divergent transitions")
    np.save(sys.argv[2], trace.posterior["shares"].to_numpy())
