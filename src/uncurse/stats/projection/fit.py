"""Fit the reference model: a regression under a regularised horseshoe or a ridge prior.

The regularised horseshoe is that of Piironen and Vehtari (2017):

    beta_j ~ Normal(0, 1 / (1 / slab^2 + 1 / (tau lambda_j)^2))
    lambda_j ~ half-Cauchy(1),    tau ~ half-Cauchy(p0 / (p - p0) x sigma / sqrt(n))

for p candidates, of which p0 are expected to matter, and n rows. For sigma it takes the deviation
that the controls leave, or in a logistic model 1 / sqrt(m (1 - m)) at the mean outcome m. Under
ridge every lambda is 1, and tau's scale lets the candidates together explain a quarter of sigma^2.

A chain's draws are (draws, terms + 2): the coefficients, the global scale and sigma.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from uncurse.stats.arrays import Bools, Floats, Mapper
from uncurse.stats.convergence import convergence
from uncurse.stats.projection.gibbs import Model, advance
from uncurse.stats.projection.problem import Problem, Reference

SLAB = 2.5
"""The most that a candidate's prior deviation can be, in standard units."""

_CHAINS, _DRAWS, _WARM_UP = 4, 500, 150
_REFIT_DRAWS, _REFIT_WARM_UP = 400, 100
_WANTED_ESS, _WANTED_RHAT = 400, 1.02
"""400 effective draws put a mean's Monte Carlo error at a twentieth of its posterior deviation."""
_MOST_THINNING = 16
_WATCHED_ROWS = 24
_VALUES_PER_CALL = 2e8


@dataclass(frozen=True)
class Prior:
    horseshoe: bool = True
    expected: float | None = None
    """A guess at how many candidates matter: by default half of a few, or five of many."""


@dataclass(frozen=True)
class ReferenceFit:
    """The reference model's draws, and how well its chains converged."""

    reference: Reference
    ess: float
    rhat: float
    """The worst among a spread of rows' predictions, which is all that projection uses."""
    thinning: int


def fit_reference(problem: Problem, prior: Prior, seed: int, mapper: Mapper = map) -> ReferenceFit:
    """Sample until the predictions have converged. Threads do not change the draws."""
    model = _model(problem, prior, np.ones(len(problem.outcome), dtype=np.bool_))
    chains = [_Chain(model, np.random.default_rng([seed, 0, k])) for k in range(_CHAINS)]
    spread = np.linspace(0, len(problem.outcome) - 1, _WATCHED_ROWS).astype(np.int64)
    thinning = 1
    draws = np.array(list(mapper(lambda chain: chain.run(_WARM_UP + _DRAWS)[_WARM_UP:], chains)))
    while True:
        watched = [draws[..., :-2] @ problem.columns[:, spread], draws[..., -1:]]
        found = convergence(np.concatenate(watched, axis=-1))
        ess, rhat = float(np.nanmin(found.ess_bulk)), float(np.nanmax(found.rhat))
        if (ess >= _WANTED_ESS and rhat <= _WANTED_RHAT) or thinning == _MOST_THINNING:
            return ReferenceFit(_reference(problem, np.concatenate(draws)), ess, rhat, thinning)
        # The older half was warm-up after all, and the newer is thinned to make room.
        thinning *= 2
        kept = draws[:, _DRAWS // 2 :: 2]
        more = mapper(partial(_Chain.run, count=_DRAWS - kept.shape[1], thinning=thinning), chains)
        draws = np.concatenate([kept, np.array(list(more))], axis=1)


def refit(
    problem: Problem, prior: Prior, train: Bools, thinning: int, rng: np.random.Generator
) -> Reference:
    """A shorter fit to some rows. It starts afresh, so that nothing of the others leaks in."""
    chain = _Chain(_model(problem, prior, train), rng)
    return _reference(problem, chain.run(_REFIT_WARM_UP + _REFIT_DRAWS, thinning)[_REFIT_WARM_UP:])


class _Chain:
    def __init__(self, model: Model, rng: np.random.Generator) -> None:
        self._model, self._rng = model, rng
        terms = len(model.columns)
        self._state = np.r_[np.zeros(terms), math.exp(rng.normal()), 1.0]
        self._local = np.ones(terms)

    def run(self, count: int, thinning: int = 1) -> Floats:
        draws = np.empty((count, len(self._state)))
        # Compiled code does not notice Ctrl-C, so it runs in short pieces.
        piece = max(1, int(_VALUES_PER_CALL / (self._model.columns.size * thinning)))
        for start in range(0, count, piece):
            part = draws[start : start + piece]
            advance(self._model, self._state, self._local, part, thinning, self._rng)
        return draws


def _reference(problem: Problem, draws: Floats) -> Reference:
    sigma = None if problem.logistic else draws[:, -1].copy()
    return Reference(np.ascontiguousarray(draws[:, :-2]), problem.columns, sigma)


def _model(problem: Problem, prior: Prior, train: Bools) -> Model:
    columns, outcome = problem.columns[:, train], problem.outcome[train]
    terms, rows = columns.shape
    if not problem.logistic and rows > terms + 1:
        # A rotation leaves every sum of squares as it was, in far fewer rows.
        rotated = np.transpose(np.linalg.qr(np.vstack([columns, outcome]).T, mode="r"))
        columns, outcome = rotated[:-1], rotated[-1]

    if problem.logistic:
        share = (outcome.sum() + 0.5) / (rows + 1)
        noise = 1 / math.sqrt(share * (1 - share))
    else:
        controls = columns[: problem.fixed].T
        left = outcome - controls @ np.linalg.lstsq(controls, outcome)[0]
        noise = max(math.sqrt(left @ left / rows), 1e-5)
    shrunk = terms - problem.fixed
    if prior.horseshoe:
        expected = prior.expected or min(problem.candidates / 2, 5.0)
        # Piironen and Vehtari (2017), equation 3.12.
        base = expected / (problem.candidates - expected) * noise / math.sqrt(rows)
    else:
        base = 0.5 * noise / math.sqrt(shrunk)
    slab = np.full(terms, SLAB)
    slab[: problem.fixed] = 10.0 if problem.logistic else 100.0
    return Model(
        np.ascontiguousarray(columns),
        np.ascontiguousarray(outcome),
        rows,
        problem.logistic,
        problem.fixed,
        slab,
        base,
        prior.horseshoe,
    )
