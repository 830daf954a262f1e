"""A saved media mix model of PyMC-Marketing: ROI, and the log-likelihood that it seldom stores."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.special import gammaln, log_ndtr

from uncurse.errors import InputError, listing
from uncurse.findings import Caveat
from uncurse.stats.arrays import Floats
from uncurse.tables.fits import arviz
from uncurse.tables.fits.fit import Draws, OutsideFit, Wanted
from uncurse.tables.fits.labelled import SAMPLE, Labelled, Saved, finite

TOOL = "PyMC-Marketing"

_MEDIA = ("channel_contribution", "channel_contributions")
_OTHER_PARTS = (
    ("intercept_contribution", "intercept"),
    ("control_contribution", "control_contributions"),
    ("yearly_seasonality_contribution",),
)


def is_pymc_marketing(saved: Saved) -> bool:
    return bool(set(_MEDIA) & set(saved.variables("posterior")))


def read_pymc_marketing(saved: Saved, wanted: Wanted) -> OutsideFit:
    observed = saved.get("observed_data", "y", *saved.variables("observed_data"))
    dims = arviz.time_first(observed)
    axes = (*SAMPLE, *dims)
    scale = _target_scale(saved, observed, axes)
    media = saved.get("posterior", *_MEDIA)
    mean = _mean(saved, media, axes)
    outcome = observed.spread(axes)
    rows = arviz.rows_of(observed, dims, "", outcome * scale)
    if wanted.parameters:
        draws = arviz.parameter_draws(saved, wanted.parameters)
    else:
        draws = _roi(saved, media, mean, scale, axes)

    stored = saved.find("log_likelihood", *wanted.log_likelihood, "y")
    density = _rebuilt(saved, outcome, mean, axes) if stored is None else stored.spread(axes)
    log_lik, caveats = None, []
    if density is None:
        message = (
            f"{saved.name} stores no log-likelihood, and its kind cannot be rebuilt. Call "
            "`pymc.compute_log_likelihood` before saving it."
        )
        caveats.append(Caveat("likelihood_unknown", message))
    else:
        # Models that scale the outcome differently are comparable only in its own units.
        log_lik = arviz.flat_log_lik(density - np.log(np.abs(scale)), saved.name)
    return OutsideFit(
        saved.name, TOOL, draws, rows, log_lik, tuple(caveats), arviz.divergences(saved)
    )


def _setting(saved: Saved, name: str) -> Any:
    try:
        return json.loads(saved.attributes.get(name, "null"))
    except json.JSONDecodeError:
        raise InputError(f"{saved.name} is damaged: its '{name}' is not JSON.") from None


def _target_scale(saved: Saved, observed: Labelled, axes: tuple[str, ...]) -> Floats:
    if (stored := saved.find("constant_data", "target_scale")) is not None:
        return stored.spread(axes)
    # Releases before 0.14 kept no scale, but kept the outcome both scaled and as given.
    given = saved.get("fit_data", saved.attributes.get("target_column", "y"), "y")
    return np.full((1,) * len(axes), np.abs(given.values).max() / np.abs(observed.values).max())


def _mean(saved: Saved, media: Labelled, axes: tuple[str, ...]) -> Floats | None:
    """The linear predictor. Where it is not stored it is the sum of the parts, if all are known."""
    if (stored := saved.find("posterior", "mu")) is not None:
        return stored.spread(axes)
    parts = [media, *(saved.find("posterior", *names) for names in _OTHER_PARTS)]
    known = {name for names in (_MEDIA, *_OTHER_PARTS) for name in names}
    added = [
        name
        for name in saved.variables("posterior")
        if name.endswith(("_effect", "_effect_contribution")) and name not in known
    ]
    needed = [True, True, _setting(saved, "control_columns"), _setting(saved, "yearly_seasonality")]
    missing = any(need and part is None for need, part in zip(needed, parts, strict=True))
    if added or missing or _setting(saved, "mu_effects"):
        return None
    total: Floats = np.zeros((1,) * len(axes))
    for part in filter(None, parts):
        extra = [dim for dim in part.dims if dim not in axes]
        total = total + part.spread([*extra, *axes]).sum(axis=tuple(range(len(extra))))
    return total


def _roi(
    saved: Saved, media: Labelled, mean: Floats | None, scale: Floats, axes: tuple[str, ...]
) -> Draws:
    """What the outcome would lose without each channel, within the fitted dates, over spend."""
    effect = media.spread((*axes, "channel"))
    if saved.attributes.get("link") == "log":
        if mean is None:
            raise InputError(f"{saved.name} has a log link, so ROI needs `mu` in its posterior.")
        effect = -np.exp(mean)[..., None] * np.expm1(-effect)
    weights = np.broadcast_to(scale[0, 0], effect.shape[2:-1]).ravel()
    total = weights @ effect.reshape(*effect.shape[:2], len(weights), -1)
    channels = media.along("channel").tolist()
    spend = _spend(saved, channels)
    if not (spend > 0).all():
        unpaid = listing(name for name, paid in zip(channels, spend, strict=True) if not paid > 0)
        raise InputError(f"{saved.name} has no spend, and so no ROI, for: {unpaid}.")
    return Draws(channels, finite(total / spend, f"{saved.name}: ROI"), is_roi=True, spend=spend)


def _spend(saved: Saved, channels: list[str]) -> Floats:
    stored = saved.find("constant_data", "channel_spend")
    # Older releases keep `channel_data` scaled, and the amounts only with the data.
    if stored is None and set(channels) <= set(saved.variables("fit_data")):
        return np.array([np.nansum(saved.get("fit_data", name).values) for name in channels], float)
    stored = stored or saved.get("constant_data", "channel_data")
    others = [dim for dim in stored.dims if dim != "channel"]
    return np.asarray(stored.spread(["channel", *others]).reshape(len(channels), -1).sum(axis=1))


def _normal(y: Floats, mu: Floats, sigma: Floats) -> Floats:
    return np.asarray(((y - mu) / sigma) ** 2 * -0.5 - np.log(sigma * np.sqrt(2 * np.pi)))


def _student(y: Floats, mu: Floats, sigma: Floats, nu: Floats) -> Floats:
    constant = gammaln((nu + 1) / 2) - gammaln(nu / 2) - np.log(sigma * np.sqrt(nu * np.pi))
    return np.asarray(constant - (nu + 1) / 2 * np.log1p(((y - mu) / sigma) ** 2 / nu))


def _log_normal(y: Floats, mu: Floats, sigma: Floats) -> Floats:
    return _normal(np.log(y), mu, sigma) - np.log(y)


def _truncated_normal(y: Floats, mu: Floats, sigma: Floats, lower: Floats) -> Floats:
    return np.asarray(_normal(y, mu, sigma) - log_ndtr((mu - lower) / sigma))


_DENSITIES: Mapping[tuple[str, ...], Callable[..., Floats]] = {
    ("Normal", "sigma"): _normal,
    ("StudentT", "nu", "sigma"): _student,
    ("LogNormal", "sigma"): _log_normal,
    ("TruncatedNormal", "lower", "sigma"): _truncated_normal,
}


def _rebuilt(saved: Saved, y: Floats, mean: Floats | None, axes: tuple[str, ...]) -> Floats | None:
    """The pointwise log-likelihood from the model's settings, if its kind is one of those above."""
    likelihood = (_setting(saved, "model_config") or {}).get("likelihood", {})
    settings = likelihood.get("kwargs", {})
    density = _DENSITIES.get((likelihood.get("dist"), *sorted(settings)))
    if density is None or mean is None:
        return None
    values = {}
    for name, setting in settings.items():
        drawn = saved.find("posterior", f"y_{name}", f"likelihood_{name}", name)
        if isinstance(setting, int | float):
            values[name] = np.array(float(setting))
        elif drawn is not None:
            values[name] = drawn.spread(axes)
        else:
            return None
    return density(y, mean, **values)
