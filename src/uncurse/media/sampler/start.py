"""Lay out a chain's memory, and start it at a random point."""

import math

import numpy as np

from uncurse.media.curves import Curve
from uncurse.media.model import ERROR_VARIANCES, Model
from uncurse.media.sampler.state import (
    Chain,
    Collapse,
    Columns,
    DensityWork,
    Effects,
    ErrorWork,
    Gram,
    Noise,
    RegionalWork,
    Regression,
    Scales,
    SetWork,
    Shapes,
    Shared,
    SmoothWork,
    Summary,
)
from uncurse.media.vectors import LANES, aligned, padded
from uncurse.stats.arrays import Floats


class Layout:
    """Named views into one vector, so that a draw is recorded with one copy."""

    def __init__(self, model: Model, detailed: bool) -> None:
        regions, columns, _ = model.series.basis.shape
        channels, signed = len(model.media.exposure), len(model.signed.chance)
        self.shapes: dict[str, tuple[int, ...]] = {
            "reported": (channels,),
            "signal": (channels,),
            "coordinates": (channels, 3, 2),
            "variants": (channels, 3),
            "drift": model.drift.centre.shape,
            "pace": (channels,),
            "group_scales": (model.shrinkage.group.max() + 1,),
            "share": (channels,),
            "alive": (channels,),
            "boost": (channels,),
            "spread": (1,),
            "signed": (signed,),
            "signed_option": (signed,),
            "set_scores": model.series.column_sets.shape[:1],
            "set_chances": model.series.column_sets.shape[:1],
            "curves": (channels, len(Curve._fields)),
            "regional_spread": (channels,),
            "rho": (2,),
            "chances": (len(ERROR_VARIANCES),),
            "power": (1,),
            "lifts": model.media.lift.shape,
            "sigma": (regions + 1,),
            "amplitude": (channels, regions),
            "regional_reported": (channels, regions),
            "mimic_amplitude": (channels, regions),
            "shared_coefficients": (columns * (regions > 1),),
            "coefficients": (regions, columns),
        }
        ends = np.cumsum([math.prod(shape) for shape in self.shapes.values()]).tolist()
        self.places = dict(zip(self.shapes, map(slice, [0, *ends], ends), strict=False))
        self.size: int = ends[-1]
        self.recorded: int = self.size if detailed else self.places["amplitude"].stop

    def view(self, values: Floats, name: str) -> Floats:
        return values[..., self.places[name]].reshape(*values.shape[:-1], *self.shapes[name])


def new_shared(model: Model, chain: Chain) -> Shared | None:
    regions, columns, periods = model.series.basis.shape
    if regions == 1:
        return None
    size = padded(periods + columns)
    precision = chain.regional_scales.precision
    return Shared(aligned(size), aligned(size, size), precision, aligned(columns, size))


def new_chain(model: Model, layout: Layout, rng: np.random.Generator) -> Chain:
    """A chain at a random start."""
    regions, columns, periods = model.series.basis.shape
    channels, length = model.media.exposure.shape
    tests, terms = model.media.lift.size, channels + len(model.signed.chance)
    vector = np.zeros(layout.size)
    named = {name: layout.view(vector, name) for name in layout.shapes}
    _start(model, named, rng)
    named["regional"] = np.ones((channels, regions))
    named["variance"], named["error"] = aligned(2, regions + 1, periods)
    named["variance"][:] = 1.0
    named["inverse_height"] = np.exp(-named["power"] * model.series.log_size, out=aligned(periods))

    def scales(groups: Floats, slab: Floats) -> Scales:
        return Scales(groups, np.ones(columns), slab**-2.0, np.zeros(columns))

    def stages(rows: int) -> Columns:
        return Columns(
            aligned(rows, length),
            aligned(rows, length - model.lags + 1),
            aligned(rows, periods),
            np.zeros((rows, regions)),
            aligned(rows, model.signed.columns.shape[1]),
            np.zeros(model.lags),
            np.zeros(len(model.drift.basis)),
        )

    width = padded(periods + columns)
    features = padded(regions * (periods + columns) + tests) + (width if regions > 1 else 0)
    diagonal, lagged = aligned(2, regions + 1, periods)
    residual, proposed = aligned(2, features)
    weights, other_weights, spare_row = aligned(3, width)
    kinds, reach = len(ERROR_VARIANCES), periods + LANES
    sets, optional = model.series.column_sets.shape
    return Chain(
        vector,
        Shapes(*(named[name] for name in Shapes._fields)),
        Effects(*(named[name] for name in Effects._fields)),
        Noise(*(named[name] for name in Noise._fields)),
        Summary(*(named[name] for name in Summary._fields)),
        scales(named["group_scales"], model.shrinkage.slab),
        scales(np.ones(model.regional_shrinkage.group.max() + 1), model.regional_shrinkage.slab),
        SmoothWork._make(
            [
                np.zeros(columns, dtype=np.int64),
                *aligned(3, columns, padded(columns)),
                *aligned(4, padded(columns)),
                named["group_scales"].copy(),
            ]
        ),
        model.shares._replace(centre=model.shares.centre.copy()),
        Collapse(
            diagonal,
            lagged,
            aligned(regions, columns, width),
            weights,
            other_weights,
            spare_row,
            regions * periods + tests,
        ),
        SetWork(
            aligned(optional, width),
            np.zeros((optional, optional)),
            np.zeros((sets, optional, optional)),
            np.zeros(sets),
            *np.zeros((2, optional)),
        ),
        stages(channels),
        Shapes(*(np.zeros((1, *layout.shapes[name][1:])) for name in Shapes._fields)),
        stages(1),
        Regression(
            aligned(terms, features),
            residual,
            proposed,
            aligned(model.signed.columns.shape[1]),
            np.ones(regions),
        ),
        Gram(np.zeros((terms, terms)), *np.zeros((4, terms)), *np.zeros((3, channels))),
        ErrorWork(aligned(periods), aligned(kinds, periods), np.zeros(kinds), *aligned(2, periods)),
        DensityWork._make(
            [
                *aligned(6, reach),
                *aligned(4, 2, reach),
                aligned(kinds, reach),
                *aligned(2, 3, periods),
            ]
        ),
        RegionalWork(
            np.zeros(regions),
            np.zeros(regions),
            np.zeros((tests, regions)),
            *np.zeros((2, regions)),
        ),
    )


def _start(model: Model, named: dict[str, Floats], rng: np.random.Generator) -> None:
    prior = model.shares
    named["coordinates"][:] = rng.normal(size=named["coordinates"].shape)
    named["variants"][:] = model.curves.chances.argmax(axis=2)
    named["group_scales"][:] = 1.0
    named["spread"][:] = prior.spread_centre
    share = prior.centre * np.where(prior.pooled, rng.uniform(0.05, 0.4), 1.0)
    named["share"][:], named["alive"][:] = share / max(1.0, 1.3 * share.sum()), 1.0
    named["regional_spread"][:] = prior.regional_spread * rng.uniform(0.3, 1.0, len(share))
    named["sigma"][:] = 0.3 * model.shrinkage.slab[1]
    named["rho"][:] = rng.uniform(0.0, 0.6, 2)
    named["chances"][:] = model.noise.mixture / model.noise.mixture.sum()
    named["power"][:] = model.noise.power_centre
