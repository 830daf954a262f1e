"""Every specification's baseline, as a choice among the columns of one design."""

from dataclasses import dataclass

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
from uncurse.stats.arrays import Bools, Ints

_PILOT = Effort(chains=1, ess=0, rhat=np.inf, warm_up=80, first_sweeps=220)
_NEGLIGIBLE = 0.6
"""Of its standard error: a shrunk coefficient below this size is left to the noise."""


@dataclass(frozen=True)
class Baselines:
    """What is learnt beforehand is learnt with every column, and so is the same for all."""

    market: Market
    assumed: Assumptions
    design: Design
    model: Model
    kept: Bools
    linear: Bools
    candidate: Bools
    """Of the model's columns: those worth having, those that remain under a linear trend, and the
    candidates'."""

    @classmethod
    def of(cls, market: Market, assumed: Assumptions, seed: int) -> "Baselines":
        everything = tuple(np.unique(market.candidate_source).tolist())
        choices = Specification(candidates=everything)
        design = fit_design(market, choices, assumed)
        model, kept = _settled(market, design, build_model(market, design, choices, assumed), seed)
        places = column_places(design)[0]
        parts, columns = np.array(design.parts)[places], design.columns(market).T[places]
        straight = fit_design(market, Specification(trend="linear"), assumed).columns(market).T
        own = {column.tobytes() for column in straight}
        linear = (parts != "trend") | [column.tobytes() in own for column in columns]
        return cls(market, assumed, design, model, kept, linear, parts == "candidates")

    def columns(self, choices: Specification) -> Bools:
        chosen = self.kept & (self.linear | (choices.trend == "flexible"))
        chosen[self.candidate] = np.isin(self.market.candidate_source, choices.candidates or ())
        return chosen

    def serving(self, choices: Specification, sets: Bools) -> Model:
        """The model with the forms and the prior of `choices`, for these (sets, columns). Those
        that not all sets have come last, so it gives no `FittedModel`."""
        model, common = self.model, sets.all(axis=0)
        optional = np.flatnonzero(sets.any(axis=0) & ~common)
        order = np.r_[np.flatnonzero(common), optional]
        regions, _, periods = model.series.basis.shape
        basis = np.take(
            model.series.basis, order, axis=1, out=aligned(regions, len(order), periods)
        )
        members = np.ascontiguousarray(sets[:, optional], dtype=np.float64)
        return model._replace(
            series=model.series._replace(basis=basis, column_sets=members),
            curves=pinned(model.curves, choices),
            shares=share_prior(self.market, choices.roi_prior, self.assumed),
            shrinkage=_taken(model.shrinkage, order),
            regional_shrinkage=_taken(model.regional_shrinkage, order),
        )


def _settled(market: Market, design: Design, model: Model, seed: int) -> tuple[Model, Bools]:
    """With each horseshoe replaced by the normal prior that one short fit finds for its column,
    and the columns that then matter.

    Such a column often rests on a single period of a national model. Its own scale would make that
    period's score erratic, by more than specifications differ, and says nothing of which is best.
    """
    prior = model.shrinkage
    if len(market.outcome) > 1 or not prior.local.any():
        return model, np.ones_like(prior.local)
    plain = model._replace(curves=pinned(model.curves, Specification("geometric", "hill")))
    pilot = Sampler(
        market, design, plain, _PILOT, np.random.SeedSequence(seed, spawn_key=(8,))
    ).fit()
    size = np.sqrt((pilot["coefficients"][:, 0] ** 2).mean(axis=0))
    relative = model.series.basis[0] * np.exp(-pilot["power"].mean() * model.series.log_size)
    error = pilot["sigma"][:, 0].mean() / (np.linalg.norm(relative, axis=1) + 1e-100)
    settled = prior._replace(
        slab=np.where(prior.local, size, prior.slab),
        group=np.where(prior.local, -1, prior.group),
        local=np.zeros_like(prior.local),
    )
    return model._replace(shrinkage=settled), ~prior.local | (size > _NEGLIGIBLE * error)


def _taken(prior: Shrinkage, order: Ints) -> Shrinkage:
    """With the groups that remain numbered afresh."""
    prior = Shrinkage._make(each[order] for each in prior)
    learnt = prior.group >= 0
    prior.group[learnt] = np.unique(prior.group[learnt], return_inverse=True)[1]
    return prior
