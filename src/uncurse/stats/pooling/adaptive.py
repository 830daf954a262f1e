"""A population of any shape, skewed or lumpy, for inputs with enough rows to show one.

It is a mixture of fixed normal curves, whose weights w are fitted by EM:
w_c <- (sum_i w_c f_ci / sum_d w_d f_di + prior_c) / (rows + prior), where f (curves, rows) holds
each row's density under each curve. Cross-validation decides its weight beside the simpler shapes.
"""

import numpy as np
from scipy.special import expit

from uncurse.stats.arrays import Floats
from uncurse.stats.pooling.centre import Regression, Sample, propagate
from uncurse.stats.pooling.learning import Scales, Weighed
from uncurse.stats.pooling.populations import Populations

FEWEST_ROWS = 60
FOLDS = 6
STEPS = 150
_DOUBT = 1.0
_HANDICAP = 3.5
"""The log odds against the free mixture before the data is seen."""

# A standard exponential distribution, as a normal curve for each of five slices.
_SLICES = np.array([0, 0.8, 2, 3.7, 6, 10])
_TAIL_SHARES = -np.diff(np.exp(-_SLICES))
_TAIL_PLACES = _SLICES[:-1] + 0.42 * np.diff(_SLICES)
_TAIL_WIDTHS = 0.45 * np.diff(_SLICES)


def with_adaptive(
    weighed: Weighed, sample: Sample, centre: Regression, scales: Scales, *, alone: bool
) -> tuple[float, Weighed]:
    """Fit a free mixture, and give it as much weight as it earns on rows that it has not seen.

    The number is the log score of the whole on such rows.
    """
    mean, variance = weighed.guess()
    residual = sample.likelihood.approximate()[0] - sample.offset - mean
    if sample.stretch is not None:
        residual = residual / sample.stretch
    curves = _dictionary(residual, sample.copies, scales)
    log = sample.likelihood.evidence(*sample.priors(curves, mean[None], variance[None])).log
    peak = log.max(axis=0)
    density = np.exp(np.maximum(log - peak, -200))
    fold = np.argsort(np.argsort(residual)) % FOLDS
    # The last column holds no row out.
    training = sample.copies[:, None] * (fold[:, None] != np.arange(FOLDS + 1))
    weights = _maximise(density, training, curves.weight)
    held_out = np.log(np.einsum("cr,cr->r", density, weights[:, fold])) + peak
    score, rival = sample.copies @ held_out - _HANDICAP, sample.copies @ _left_out(weighed)
    share = 1.0 if alone else float(expit(score - rival))
    score = float(score if alone else np.logaddexp(score, rival))
    if share < 1e-3:
        return score, weighed

    free = _smoothed(curves, weights[:, -1] * sample.copies.sum())
    populations = Populations.joined([weighed.populations, free])
    fit = propagate(sample, centre, free, (mean, variance), sweeps=2)
    return score, Weighed(
        populations,
        [*weighed.family, "mixture"],
        np.append((1 - share) * weighed.chance, share),
        weighed.fit.joined(fit),
    )


def _smoothed(curves: Populations, rows: Floats) -> Populations:
    """Smooth the bumps that few rows vouch for, or an extreme row would be its own prior.

    The outermost on each side become one exponential tail with their mean and variance, since a
    ragged tail would shrink the winner by a ragged amount. Any that remain are widened.
    """
    shift = curves.shift
    further = (np.sign(shift) == np.sign(shift[:, None])) & (abs(shift) >= abs(shift[:, None]))
    beyond = further @ rows
    outermost = np.clip(np.sqrt(rows.sum()) - (beyond - rows), 0, rows)
    tails = []
    for side in (-1, 1):
        taken = outermost * (side * shift > 0)
        if taken.sum() < 2:
            continue
        # A wild outlier would stretch the tail, so it keeps its own bump.
        middle = shift[np.searchsorted(np.cumsum(taken), taken.sum() / 2)]
        taken *= abs(shift) <= 3 * abs(middle)
        mean = np.average(shift, weights=taken)
        scale = np.sqrt(np.average((shift - mean) ** 2 + curves.sd**2, weights=taken))
        places = mean + side * scale * (_TAIL_PLACES - 1)
        tails.append(np.stack([taken.sum() * _TAIL_SHARES, places, scale * _TAIL_WIDTHS]))
        rows = rows - taken
    widened = np.hypot(curves.sd, _DOUBT * shift / np.sqrt(1 + beyond))
    kept = rows > 0.02
    kept[-1] = True
    rows, shift, sd = np.hstack([*tails, np.stack([rows, shift, widened])[:, kept]])
    return Populations(np.zeros(len(rows), dtype=np.int64), rows / rows.sum(), shift, sd)


def _dictionary(residual: Floats, copies: Floats, scales: Scales) -> Populations:
    """Bumps that widen with their distance from the centre, then centred curves of all widths.

    The weights are a prior worth about one row, which keeps the tails from ending at the
    most extreme row.
    """
    bulk = float(np.sqrt(np.average(np.minimum(residual**2, 9 * scales.usual**2), weights=copies)))
    unit = max(2.5 * scales.fine, 0.8 * bulk)
    low, high = np.arcsinh(np.array([residual.min(), residual.max()]) / unit)
    step = max(0.3, (high - low) / 40)
    places = step * np.arange(np.floor(low / step), np.ceil(high / step) + 1)
    reach = 2 * max(float(np.abs(residual).max()), scales.noise)
    widths = np.geomspace(0.05 * min(scales.noise, 2 * scales.fine), reach, 8)
    shift = np.concatenate([unit * np.sinh(places), np.zeros(len(widths))])
    sd = np.concatenate([0.6 * step * unit * np.cosh(places), widths])
    weight = np.concatenate([np.zeros(len(places)), np.full(len(widths), 1 / len(widths))])
    return Populations(np.zeros(len(sd), dtype=np.int64), weight, shift, sd)


def _maximise(density: Floats, training: Floats, prior: Floats) -> Floats:
    """Mixture weights for each column of `training`. Stopping EM early keeps them smooth."""
    total = training.sum(axis=0)[:, None] + prior.sum()
    # Single precision is twice as fast. The floors keep its products from underflow.
    by_curve, by_row, shares, added = (
        np.ascontiguousarray(values, np.float32)
        for values in (
            density + 1e-18,
            density.T + 1e-18,
            training.T / total,
            prior / total + 1e-18,
        )
    )
    weights = np.full(added.shape, 1 / len(density), np.float32)
    for _ in range(STEPS):
        weights *= (shares / (weights @ by_curve)) @ by_row
        weights += added
    return weights.T.astype(np.float64)


def _left_out(weighed: Weighed) -> Floats:
    """Each row's log density under the populations, as weighed by the other rows."""
    log = np.log(weighed.chance + 1e-300)[:, None] - weighed.fit.log_predictive
    peak = log.max(axis=0)
    return np.asarray(-peak - np.log(np.exp(log - peak).sum(axis=0)))
