"""Forward search: add the candidate that brings a submodel closest to the reference.

Closest means by Kullback-Leibler divergence from the reference's mean prediction, which is the same
as the highest likelihood with that prediction as the outcome. A candidate with score s (the
gradient) and curvature H, after taking out what the submodel spans, gains s' H^-1 s / 2. That is
exact for a linear model, and Rao's score test for a logistic one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import expit

from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.projection.problem import Problem, bernoulli_log_density

_REPEATED = 1e-11
"""A column adds nothing if this share of its squared length is all that is new."""

_TIE = 1e-9
_MOST_RIVALS = 4
_CLOSE_RIVAL = 0.7
"""Candidates whose score test reaches this share of the best are fitted in full."""
_NEWTON_STEPS = 60


@dataclass(frozen=True)
class Path:
    """Nested submodels, from the controls alone upward."""

    order: Ints
    basis: Floats
    """(directions, rows), orthonormal over the training rows. Each submodel spans a first few."""
    ranks: Ints
    """How many directions each size has."""
    fitted: Floats
    """(sizes, held-out rows): the linear predictor of the target's projection."""


def forward_search(
    problem: Problem, target: Floats, test: Ints, size: int, order: Ints | None = None
) -> Path:
    """Project `target`, each row's expected outcome, on all rows but `test`.

    With `order`, candidates enter in that order and nothing is searched for.
    """
    train = np.ones(len(target))
    train[test] = 0
    widest = problem.fixed + int(np.sort(np.diff(problem.starts))[::-1][:size].sum())
    model = (_Logistic if problem.logistic else _Linear)(problem, target, train, widest)
    model.add(slice(0, problem.fixed))
    taken = np.zeros(problem.candidates, dtype=np.bool_)
    entered, ranks, fitted = [], [model.rank], [model.predictor[test]]
    for step in range(size):
        candidate = model.best(taken) if order is None else int(order[step])
        model.add(problem.terms(candidate))
        taken[candidate] = True
        entered.append(candidate)
        ranks.append(model.rank)
        fitted.append(model.predictor[test])
    basis = model.basis[: model.rank]
    return Path(np.array(entered, dtype=np.int64), basis, np.array(ranks), np.array(fitted))


def fit_logistic(
    columns: Floats, target: Floats, weights: Floats, start: Floats
) -> tuple[Floats, float]:
    """Coefficients and log-likelihood for outcomes or probabilities, by damped Newton steps.

    `columns` is (terms, rows). It stops when the Newton decrement, twice the gain that a step
    promises, is below 1e-4.
    """
    coefficients, predictor = start, start @ columns
    fit = float(weights @ bernoulli_log_density(target, predictor))
    for _ in range(_NEWTON_STEPS):
        chance = expit(predictor)
        score = columns @ (weights * (target - chance))
        step = _solve((columns * (weights * chance * (1 - chance))) @ columns.T, score)
        promised = float(step @ score)
        if promised < 1e-4:
            return coefficients + step, fit + promised / 2
        for _ in range(40):
            predictor = (coefficients + step) @ columns
            new_fit = float(weights @ bernoulli_log_density(target, predictor))
            if new_fit >= fit:
                break
            step = step / 2
        coefficients, fit = coefficients + step, new_fit
    return coefficients, fit


def _solve(matrix: Floats, right: Floats) -> Floats:
    """A trace of ridge bears repeated columns and probabilities that round to 0 or 1."""
    matrix.flat[:: len(matrix) + 1] += 1e-12 * matrix.trace() + 1e-200
    return np.asarray(dposv(matrix, right)[1])


class _Submodel:
    """A growing orthonormal basis. Held-out rows follow each step and take no part in it."""

    def __init__(self, problem: Problem, target: Floats, train: Floats, widest: int) -> None:
        self.problem, self.target, self.train = problem, target, train
        self.basis = np.empty((widest, len(target)))
        self.rank = 0
        self.predictor = np.zeros(len(target))
        self.lengths = problem.squares @ train
        self.weights = train
        self._curvatures: dict[int, Floats] = {}

    def _extend(self, terms: slice) -> int:
        """Write the terms' new directions after the present ones, and return the rank with them.

        This is Gram-Schmidt, with the inner product over the training rows.
        """
        rank = self.rank
        for column, length in zip(self.problem.columns[terms], self.lengths[terms], strict=True):
            known = self.basis[:rank]
            column = column - (known @ (column * self.train)) @ known
            left = (column * column) @ self.train
            if left < 1e-3 * length:  # Cancellation has cost digits, which a second pass restores.
                column -= (known @ (column * self.train)) @ known
            if left > _REPEATED * length:
                self.basis[rank] = column / np.sqrt(left)
                rank += 1
        return rank

    def _gains(
        self, score: Floats, own: Floats, overlap: Floats, solved: Floats, taken: Bools
    ) -> Floats:
        """What each candidate adds, if the fit is quadratic in its coefficients.

        Of the terms' `own` curvature, `overlap.T @ solved` is what the submodel has already.
        """
        problem = self.problem
        curvature = own - np.einsum("dt,dt->t", overlap, solved)
        usable = curvature > _REPEATED * self.lengths
        gains = (score * score / np.where(usable, curvature, np.inf))[problem.starts[:-1]]
        for candidate in problem.wide:
            if not taken[candidate]:
                terms = problem.terms(candidate)
                new = self._curvature_of(candidate) - overlap[:, terms].T @ solved[:, terms]
                new += np.diag(_REPEATED * self.lengths[terms])
                gains[candidate] = score[terms] @ _solve(new, score[terms])
        gains[taken] = -1
        return np.asarray(gains)

    def _curvature_of(self, candidate: int) -> Floats:
        if candidate not in self._curvatures:
            columns = self.problem.columns[self.problem.terms(candidate)]
            self._curvatures[candidate] = (columns * self.weights) @ columns.T
        return self._curvatures[candidate]


class _Linear(_Submodel):
    def __init__(self, problem: Problem, target: Floats, train: Floats, widest: int) -> None:
        super().__init__(problem, target, train, widest)
        self._score = problem.columns @ (target * train)
        self._overlap = np.empty((widest, len(problem.columns)))
        self._counted = 0

    def add(self, terms: slice) -> None:
        before, self.rank = self.rank, self._extend(terms)
        new = self.basis[before : self.rank]
        self.predictor = self.predictor + (new @ (self.target * self.train)) @ new

    def best(self, taken: Bools) -> int:
        new, overlap = slice(self._counted, self.rank), self._overlap[: self.rank]
        directions, self._counted = self.basis[new] * self.train, self.rank
        overlap[new] = directions @ self.problem.columns.T
        self._score -= (directions @ self.target) @ overlap[new]
        return _first_best(self._gains(self._score, self.lengths, overlap, overlap, taken))


class _Logistic(_Submodel):
    def __init__(self, problem: Problem, target: Floats, train: Floats, widest: int) -> None:
        super().__init__(problem, target, train, widest)
        self._coefficients = np.zeros(0)

    def add(self, terms: slice) -> None:
        self._coefficients = self._fit_with(terms)[0]
        self.rank = len(self._coefficients)
        self.predictor = self._coefficients @ self.basis[: self.rank]

    def best(self, taken: Bools) -> int:
        """A score test ranks the candidates, and full fits settle any close contest."""
        problem, basis = self.problem, self.basis[: self.rank]
        chance = expit(self.predictor)
        self.weights, self._curvatures = self.train * chance * (1 - chance), {}
        weighted = basis * self.weights
        overlap = weighted @ problem.columns.T
        solved = _solve(weighted @ basis.T, overlap)
        score = problem.columns @ (self.train * (self.target - chance))
        gains = self._gains(score, problem.squares @ self.weights, overlap, solved, taken)
        leaders = np.argsort(-gains, kind="stable")[:_MOST_RIVALS]
        rivals = np.sort(leaders[gains[leaders] >= _CLOSE_RIVAL * gains[leaders[0]]])
        # Small gains are as good as quadratic.
        if len(rivals) < 2 or gains[leaders[0]] < 0.5:
            return _first_best(gains)
        fits = np.array([self._fit_with(problem.terms(rival))[1] for rival in rivals])
        return int(rivals[_first_best(fits)])

    def _fit_with(self, terms: slice) -> tuple[Floats, float]:
        rank = self._extend(terms)
        start = np.concatenate([self._coefficients, np.zeros(rank - self.rank)])
        return fit_logistic(self.basis[:rank], self.target, self.train, start)


def _first_best(values: Floats) -> int:
    """Ties go to the first, so that rounding does not choose between copies."""
    top = values.max()
    return int((values >= top - _TIE * abs(top)).argmax())
