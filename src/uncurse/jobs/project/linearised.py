"""A fitted media mix model as a regression on its candidates alone, for projection."""

import numpy as np

from uncurse.jobs.mmm.study import Study
from uncurse.media.fitted import FittedModel
from uncurse.media.whitening import whitened
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.projection.problem import Problem, Reference

_MOST_DRAWS = 2000


def candidate_regression(study: Study, fitted: FittedModel, seed: int) -> tuple[Problem, Reference]:
    """The outcome's unit is the deviation of its noise. Coefficients are the model's own draws."""
    market, design = study.market, fitted.design
    paths = fitted.media.thinned(40).paths(market, by_region=True).mean(axis=0)
    media = (paths / design.levels[:, None] / market.spans).transpose(1, 2, 0)
    fitted = fitted.thinned(_MOST_DRAWS)
    offered = np.array(design.parts) == "candidates"
    slopes = fitted.coefficients[:, offered]
    unexplained = market.relative_outcome - media.sum(axis=2)
    series = np.concatenate([unexplained[..., None], design.columns(market)[..., offered]], axis=2)
    rows = whitened(fitted, market, series, np.r_[1.0, -slopes.mean(axis=0)], media, ~offered).T
    widths_offered = np.bincount(market.candidate_source, minlength=len(study.candidates))
    return _standardised(rows[0], rows[1:], slopes, widths_offered, np.random.default_rng(seed))


def _standardised(
    outcome: Floats, columns: Floats, slopes: Floats, widths: Ints, rng: np.random.Generator
) -> tuple[Problem, Reference]:
    unit = (outcome - slopes.mean(axis=0) @ columns).std()
    sizes = np.sqrt((columns**2).mean(axis=1))
    sizes[sizes == 0] = 1
    # Empty terms stand for the level, which has been taken out, and for a category of one label.
    empty = np.r_[0, np.cumsum(widths)[widths == 0]]
    basis = np.insert(columns / sizes[:, None], empty, 0, axis=0)
    draws = np.insert(slopes * sizes / unit, empty, 0, axis=1)
    problem = Problem(basis, outcome / unit, np.cumsum([1, *np.maximum(widths, 1)]), logistic=False)
    return problem, Reference(draws, basis, None).with_inferred_noise(problem.outcome, rng)
