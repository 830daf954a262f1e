"""What noise does: the winner's lead among equal rows, and the spread of a rerun."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, log_ndtr

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.pooling.likelihoods import Counts, Likelihood

_BUDGET = 4_000_000
_RUNS = 999
_CROWD, _NOISIEST = 500, 50


class Leads(NamedTuple):
    """The best raw value less its group's mean, averaged over the groups."""

    observed: float
    lucky: Floats
    """The same in simulated reruns whose rows are truly equal within each group."""

    @property
    def p(self) -> float:
        matched = np.sum(self.lucky >= self.observed * (1 - 1e-9))
        return float((1 + matched) / (1 + len(self.lucky)))


def lucky_leads(
    likelihood: Likelihood,
    group: Ints,
    sign: int,
    rng: np.random.Generator,
    covariance: Floats | None = None,
) -> Leads:
    """Every row is informative. The mean gives precise rows more weight."""
    order = np.argsort(group, kind="stable")
    rows = likelihood.take(order)
    starts = np.flatnonzero(np.diff(group[order], prepend=-1))
    sizes = np.diff(starts, append=len(order))
    if isinstance(rows, Counts):
        raw, weight = rows.successes / rows.trials, rows.trials
    else:
        raw, weight = rows.value, 1 / (rows.variance + (rows.variance.mean() / 100 or 1))
    weight = weight / np.repeat(np.add.reduceat(weight, starts), sizes)
    level = np.repeat(np.add.reduceat(weight * raw, starts), sizes)
    root = None
    if covariance is not None:
        variance, axes = np.linalg.eigh(covariance)
        root = (axes[order] * np.sqrt(np.maximum(variance, 0))).T

    def lead(values: Floats) -> Floats:
        values = sign * values
        best = np.maximum.reduceat(values, starts, axis=1).sum(axis=1)
        return np.asarray((best - values @ weight) / len(starts))

    def rerun(count: int) -> Floats:
        if isinstance(rows, Counts):
            trials = np.maximum(np.rint(rows.trials), 1).astype(np.int64)[:, None]
            # With a row's draws side by side, NumPy sets its sampler up only once for them.
            hits = rng.binomial(trials, np.clip(level, 0, 1)[:, None], (len(raw), count))
            return np.asarray(hits / trials).T
        noise = rng.standard_normal((count, len(raw)))
        return noise * np.sqrt(rows.variance) if root is None else noise @ root

    observed = float(lead((raw - level)[None])[0])
    if len(starts) == 1 and len(raw) > _CROWD and root is None and not isinstance(rows, Counts):
        return Leads(observed, _leads_in_crowd(np.sqrt(rows.variance), weight, rng))
    runs, step = int(np.clip(_BUDGET // len(raw), 19, _RUNS)), max(1_000_000 // len(raw), 1)
    lucky = [lead(rerun(min(step, runs - done))) for done in range(0, runs, step)]
    return Leads(observed, np.concatenate(lucky))


def _leads_in_crowd(se: Floats, weight: Floats, rng: np.random.Generator) -> Floats:
    """Draw the noisiest rows, and of the rest only their best, from its distribution function.

    The rest's part in the mean is left out: it averages zero, and hardly varies beside their best.
    """
    rest, noisiest = np.split(np.argpartition(se, -_NOISIEST), [-_NOISIEST])
    noise = rng.standard_normal((_RUNS, _NOISIEST)) * se[noisiest]
    widest = se[rest].max()
    # Errors as shares of the widest, to three decimals.
    rows = np.bincount(np.rint(1000 * se[rest] / (widest or 1)).astype(np.int64))
    used, heights = np.flatnonzero(rows), np.linspace(0, 7, 71)
    log_below = log_ndtr(1000 * heights[:, None] / np.maximum(used, 1e-3)) @ rows[used]
    evenly = (np.arange(_RUNS) + rng.random()) / _RUNS
    # The distribution is nearly straight on Gumbel's scale.
    height = np.interp(-np.log(-np.log(evenly)), -np.log(1e-300 - log_below), heights)
    return np.asarray(np.maximum(noise.max(axis=1), widest * height) - noise @ weight[noisiest])


def rerun_rates(mean: Floats, sd: Floats, trials: Floats, level: float) -> Floats:
    """The ends of an interval for the rate in as many new trials, by a matching beta curve."""
    variance = sd**2 + (mean * (1 - mean) - sd**2) / trials
    size = np.maximum(mean * (1 - mean) / variance - 1, 1e-3)
    chances = np.array([[1 - level], [1 + level]]) / 2
    return np.asarray(
        np.round(betaincinv(mean * size, (1 - mean) * size, chances) * trials) / trials
    )
