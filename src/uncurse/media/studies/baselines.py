"""Every specification's baseline, as a choice among the columns of one design.

A column under a horseshoe often rests on a single period of a national model. Its own scale would
make that period's score erratic, by more than specifications differ. So each gets the normal prior
that a short fit with every column finds for it. One that matters only in a poorer baseline, as a
spike does without the promotion behind it, has a wide copy that only such baselines take.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.build import build_model, column_places
from uncurse.media.curve_priors import pinned
from uncurse.media.data import Market
from uncurse.media.design import Design, fit_design
from uncurse.media.fit import Effort, Sampler
from uncurse.media.model import Model, Shrinkage
from uncurse.media.share_prior import share_prior
from uncurse.media.vectors import aligned
from uncurse.stats.arrays import Bools, Floats, Ints

_PILOT = Effort(chains=1, ess=0, rhat=np.inf, warm_up=50, first_sweeps=150)
_NEGLIGIBLE, _CLEAR = 0.6, 3.0
"""Of its standard error: a shrunk coefficient below the first is left to the noise, and one above
the second is needed."""


@dataclass(frozen=True)
class _Superset:
    """The model with every column, horseshoes and all."""

    market: Market
    design: Design
    model: Model
    linear: Bools
    candidate: Bools
    """Of its columns: those that remain under a linear trend, and the candidates'."""
    seed: int
    _sizes: dict[bytes, Floats] = field(default_factory=dict, init=False, repr=False)

    def columns(self, choices: Specification) -> Bools:
        chosen = self.linear | (choices.trend == "flexible")
        chosen[self.candidate] = np.isin(self.market.candidate_source, choices.candidates or ())
        return chosen

    def sizes(self, columns: Bools) -> Floats:
        """(2, columns): the root mean square of each coefficient in a short fit with these columns,
        and its standard error were it alone."""
        if (key := columns.tobytes()) not in self._sizes:
            model = _with_columns(self.model, np.flatnonzero(columns))
            model = model._replace(curves=pinned(model.curves, Specification("geometric", "hill")))
            stream = np.random.SeedSequence(self.seed, spawn_key=(8,))
            pilot = Sampler(self.market, self.design, model, _PILOT, stream).fit()
            found, series = np.zeros((2, len(columns))), self.model.series
            found[0, columns] = np.sqrt((pilot["coefficients"][:, 0] ** 2).mean(axis=0))
            relative = series.basis[0] * np.exp(-pilot["power"].mean() * series.log_size)
            found[1] = pilot["sigma"][:, 0].mean() / (np.linalg.norm(relative, axis=1) + 1e-100)
            self._sizes[key] = found
        return self._sizes[key]

    def needs(self, columns: Bools) -> Bools:
        """The shrunk columns that these need much more than the whole model does."""
        (usual, _), (size, error) = self.sizes(np.ones_like(columns)), self.sizes(columns)
        return np.asarray(self.model.shrinkage.local & (size > _CLEAR * np.maximum(usual, error)))


@dataclass(frozen=True)
class Baselines:
    """What is learnt beforehand is learnt with every column, and so is the same for all."""

    superset: _Superset
    assumed: Assumptions
    model: Model
    """The superset's columns under settled priors, and then the wide copies."""
    kept: Bools
    copied: Ints
    """Of the superset's columns: those worth having, and those with a copy."""

    @classmethod
    def of(cls, market: Market, assumed: Assumptions, seed: int) -> "Baselines":
        choices = Specification(candidates=tuple(np.unique(market.candidate_source).tolist()))
        design = fit_design(market, choices, assumed)
        model, places = build_model(market, design, choices, assumed), column_places(design)[0]
        parts, columns = np.array(design.parts)[places], design.columns(market).T[places]
        straight = fit_design(market, Specification(trend="linear"), assumed).columns(market).T
        own = {column.tobytes() for column in straight}
        linear = (parts != "trend") | [column.tobytes() in own for column in columns]
        superset = _Superset(market, design, model, linear, parts == "candidates", seed)
        every = np.ones(len(parts), dtype=np.bool_)
        unsettled = cls(superset, assumed, model, every, np.zeros(0, dtype=np.int64))
        is_settled = len(market.outcome) == 1 and model.shrinkage.local.any()
        return unsettled._settled() if is_settled else unsettled

    def _settled(self) -> "Baselines":
        superset, prior = self.superset, self.model.shrinkage
        poorest = superset.columns(Specification(trend="linear"))
        (size, error), copied = superset.sizes(self.kept), np.flatnonzero(superset.needs(poorest))
        model = _with_columns(self.model, np.r_[np.arange(len(size)), copied])
        local, slab = model.shrinkage.local, np.r_[size, superset.sizes(poorest)[0, copied]]
        settled = model.shrinkage._replace(
            slab=np.where(local, slab, model.shrinkage.slab),
            group=np.where(local, -1, model.shrinkage.group),
            local=np.zeros_like(local),
        )
        kept = ~prior.local | (size > _NEGLIGIBLE * error)
        return replace(self, model=model._replace(shrinkage=settled), kept=kept, copied=copied)

    @property
    def market(self) -> Market:
        return self.superset.market

    @property
    def design(self) -> Design:
        return self.superset.design

    def columns(self, choices: Specification) -> Bools:
        """Those of the model that a specification has."""
        chosen = self.superset.columns(choices)
        needed = self.superset.needs(chosen) if len(self.copied) else chosen
        return np.concatenate([chosen & self.kept, needed[self.copied]])

    def serving(self, choices: Specification, sets: Bools) -> Model:
        """The model with the forms and the prior of `choices`, for these (sets, columns). Those
        that not all sets have come last, so it gives no `FittedModel`."""
        common = sets.all(axis=0)
        optional = np.flatnonzero(sets.any(axis=0) & ~common)
        model = _with_columns(self.model, np.r_[np.flatnonzero(common), optional])
        members = np.ascontiguousarray(sets[:, optional], dtype=np.float64)
        return model._replace(
            series=model.series._replace(column_sets=members),
            curves=pinned(model.curves, choices),
            shares=share_prior(self.market, choices.roi_prior, self.assumed),
        )


def _with_columns(model: Model, order: Ints) -> Model:
    regions, _, periods = model.series.basis.shape
    basis = np.take(model.series.basis, order, axis=1, out=aligned(regions, len(order), periods))
    return model._replace(
        series=model.series._replace(basis=basis),
        shrinkage=_taken(model.shrinkage, order),
        regional_shrinkage=_taken(model.regional_shrinkage, order),
    )


def _taken(prior: Shrinkage, order: Ints) -> Shrinkage:
    """With the groups that remain numbered afresh."""
    prior = Shrinkage._make(each[order] for each in prior)
    learnt = prior.group >= 0
    prior.group[learnt] = np.unique(prior.group[learnt], return_inverse=True)[1]
    return prior
