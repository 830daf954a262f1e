"""Predictions as a value per example whose mean is the metric.

AUC and F1 are no means. Each example gets the metric plus its first-order influence on it, which
has the metric as its mean and the metric's sampling variance (DeLong's, for AUC).
"""

import numpy as np

from uncurse.stats.arrays import Bools, Floats, Ints

LEAST_CHANCE = 1e-15
"""A log loss counts a smaller probability as this one."""


def log_losses(chance_of_truth: Floats) -> Floats:
    return np.asarray(-np.log(np.maximum(chance_of_truth, LEAST_CHANCE)))


def pass_at_k(samples: Ints, right: Floats, k: int) -> Floats:
    """The chance that any of k samples is right, without bias, from c right among n >= k:
    1 - C(n - c, k) / C(n, k) (Chen et al., 2021). It is NaN without samples."""
    drawn = np.where(samples > 0, samples, np.nan)
    all_wrong = np.ones(len(samples))
    for before in range(min(k, int(samples.max()))):
        all_wrong *= np.maximum(drawn - right - before, 0) / (drawn - before)
    return np.asarray(1 - all_wrong)


def auc_values(scores: Floats, positive: Bools) -> Floats:
    """Ties count as half. Both classes must occur."""
    _, level = np.unique(scores, return_inverse=True)
    above, below = (np.bincount(level, side) / side.sum() for side in (positive, ~positive))
    beats = np.cumsum(below) - below / 2
    beaten_by = 1 - np.cumsum(above) + above / 2
    auc, share = float(above @ beats), positive.mean()
    influence = np.where(positive, (beats[level] - auc) / share, 0)
    influence += np.where(positive, 0, (beaten_by[level] - auc) / (1 - share))
    return auc + influence


def root_values(squares: Floats) -> Floats:
    """For a root mean square: the derivative of sqrt(m) is 1 / (2 sqrt(m))."""
    root = np.sqrt(squares.mean())
    return np.asarray(root + (squares - root**2) / (2 * root) if root else squares)


def r2_values(squares: Floats, truth: Floats) -> Floats:
    """For 1 - E / V, the squared errors' mean over the outcome's variance."""
    spread = (truth - truth.mean()) ** 2
    unexplained = squares.mean() / spread.mean()
    return np.asarray(1 - unexplained - (squares - unexplained * spread) / spread.mean())


def balanced_values(right: Bools, truth: Ints) -> Floats:
    """For the mean over the classes of the share of each that was predicted right."""
    _, classes, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    recalls = np.bincount(classes, right) / sizes
    weights = len(truth) / (len(sizes) * sizes[classes])
    return np.asarray(recalls.mean() + weights * (right - recalls[classes]))


def f1_values(predicted: Ints, truth: Ints, positive: int | None) -> Floats:
    """The F1 of one class, or with None its mean over the classes that occur or are predicted."""
    classes = max(int(predicted.max()), int(truth.max())) + 1
    right = predicted == truth
    hits = np.bincount(truth, right, classes) / len(truth)
    size = np.bincount(truth, minlength=classes) + np.bincount(predicted, minlength=classes)
    counted = size > 0 if positive is None else np.arange(classes) == positive
    share = np.maximum(size, 1) / len(truth)
    f1, weight = 2 * hits / share, counted / counted.sum()
    cost = weight * f1 / share
    influence = 2 * right * (weight / share)[truth] - cost[truth] - cost[predicted]
    return np.asarray(weight @ f1 + influence)
