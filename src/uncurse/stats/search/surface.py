"""What the hyperparameters say about the noise in one score per trial."""

import numpy as np

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.search.ceilings import Ceiling

FEWEST_TRIALS = 20
_MOST_TRIALS = 400
_LENGTHS = (0.15, 0.4, 1.0, 2.5)
"""Length scales, where each hyperparameter's whole range is about 1."""
_RIDGES = np.geomspace(1e-6, 30, 12)
"""Noise variances over the surface's, from interpolation to nearly a constant."""


def repeat_variance(scores: Floats, setting: Ints) -> float:
    """The variance between runs of one setting, among the better settings; 0 if unknown."""
    counts = np.bincount(setting)
    means = np.bincount(setting, scores) / np.maximum(counts, 1)
    squares = np.bincount(setting, (scores - means[setting]) ** 2)
    repeated = counts > 1
    better = repeated & (means >= np.median(scores))
    used = better if (counts[better] - 1).sum() >= 3 else repeated
    df = int((counts[used] - 1).sum())
    return float(squares[used].sum() / df) if df >= 2 else 0.0


def surface_ceiling(
    scores: Floats, settings: Floats, ordered: list[bool], rng: np.random.Generator
) -> list[Ceiling]:
    """The error of predicting good trials from the others, which their own noise cannot exceed.

    `settings` is (trials, hyperparameters); those that are not `ordered` hold category codes.
    """
    if len(scores) < FEWEST_TRIALS or not np.ptp(scores):
        return []
    middle, high = np.quantile(scores, [0.5, 0.9])
    rows = rng.permutation(len(scores))[:_MOST_TRIALS]
    # Diverged trials would bend the surface; ordinary noise does not reach this far down.
    y = np.maximum(scores[rows], middle - 3 * (high - middle)) - middle
    distance = _distances(y, settings[rows], ordered)
    if not distance.any() or not np.ptp(y):
        return []
    y -= y.mean()
    residuals = min(
        (each for length in _LENGTHS for each in _left_out(y, distance / length)),
        key=lambda each: float(np.abs(each).mean()),
    )
    # Chosen by prediction and not by score, which would cut the noise short.
    good = np.argsort(residuals - y)[: len(y) // 2]
    sd = float(np.sqrt(np.mean(residuals[good] ** 2)))
    # A surface that explains a quarter of the variance has taken out true differences.
    return [Ceiling("surface", sd, len(good), is_tight=bool(residuals.var() < 0.75 * y.var()))]


def _distances(y: Floats, settings: Floats, ordered: list[bool]) -> Floats:
    """Distances by rank, on which a logarithmic range is even, weighted by what matters."""
    squared, total = np.zeros((len(y), len(y))), 1e-300
    for column, has_order in zip(settings.T, ordered, strict=True):
        levels, codes = np.unique(column, return_inverse=True)
        if len(levels) < 2 or (not has_order and len(levels) > len(y) / 2):
            continue
        bins = codes * min(len(levels), 5) // len(levels) if has_order else codes
        counts = np.bincount(bins)
        between = np.sum(np.bincount(bins, y - y.mean()) ** 2 / counts) / len(y)
        weight = max(between - (len(counts) - 1) * y.var() / len(y), 0.01 * y.var())
        gaps = codes[:, None] - codes
        squared += weight * ((gaps / (len(levels) - 1)) ** 2 if has_order else (gaps != 0) / 2)
        total += weight
    return np.asarray(np.sqrt(squared / total))


def _left_out(y: Floats, distance: Floats) -> Floats:
    """Leave-one-out residuals of a Matern 3/2 smoother, a row for each amount of smoothing.

    With K the kernel and A = (K + ridge I)^-1, residual i is (A y)[i] / A[i, i] (Rasmussen and
    Williams, 2006, section 5.4.2). One eigendecomposition of K serves every ridge.
    """
    values, vectors = np.linalg.eigh((1 + 3**0.5 * distance) * np.exp(-(3**0.5) * distance))
    inverse = 1 / (np.maximum(values, 0) + _RIDGES[:, None])
    return np.asarray(((inverse * (y @ vectors)) @ vectors.T) / (inverse @ vectors.T**2))
