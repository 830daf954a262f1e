"""Whether new periods broke with a forecast, and what would explain that.

Under each explanation the new outcomes are multivariate Student, with the mean and covariance of
the forecast's draws once these are altered to suit it:

- a channel's effect is multiplied by a factor from some period on;
- the baseline steps up or down from some period on. The step may be just as large as a channel's
  change would be, so that the size of a miss says little against a channel, and its pattern more;
- one period is a freak, which is no lasting change.

The statistic is the Bayes factor of a lasting change against none. Its p-value is its rank among
those of the forecast's own draws, so the search over channels, dates and sizes is paid for.
"""

from typing import NamedTuple

import numpy as np

from uncurse.stats.arrays import Floats

_FACTORS = {0.0: 0.55, 0.35: 0.15, 0.65: 0.1, 1.4: 0.12, 2.0: 0.08}
"""What a channel's effect may be multiplied by, and the prior chance of each."""
_STEPS = (2.0, 6.0)
"""The deviations of a step in the baseline, in those of one period's forecast."""
_CHANNEL_CHANCE, _LIKE_A_CHANNEL = 0.6, 0.6
"""That a lasting change is a channel's; and that the baseline's is as large as a channel's."""
_FROM_THE_START = 0.5
_FREAK_CHANCE, _FREAK_SIZE = 0.2, 6.0
_FREEDOM = 12.0
_MOST_BLOCKS, _MOST_STARTS = 18, 6


class Surprise(NamedTuple):
    p: float
    """The chance of as much evidence for a lasting change, if the forecast's model still held."""
    chances: Floats
    """(channels + 1,): that each is the cause, given a lasting change. The last is the baseline."""
    factors: Floats
    """(channels,): the factor on each one's effect that is expected if it is the cause."""
    starts: Floats
    """(channels + 1,): the likeliest first period of the change, if each is the cause."""


def surprise(outcome: Floats, forecast: Floats, caused: Floats) -> Surprise:
    """From the `outcome` (periods,), its `forecast` (draws, periods), and what each channel
    `caused` in that (draws, channels, periods)."""
    periods = len(outcome)
    edges = np.unique(np.arange(_MOST_BLOCKS) * periods // _MOST_BLOCKS)
    outcome, forecast, caused = (np.add.reduceat(v, edges, -1) for v in (outcome, forecast, caused))
    unit = forecast.std(axis=0).clip(1e-12 * np.abs(forecast).max() + 1e-300)
    cases = np.vstack([outcome, forecast]) / unit
    drawn, blocks = cases[1:], len(edges)
    firsts = np.unique(np.arange(_MOST_STARTS) * blocks // _MOST_STARTS)
    since = np.arange(blocks) >= firsts[:, None]
    when = np.log(np.r_[_FROM_THE_START, np.full(len(firsts) - 1, 1 / _MOST_STARTS / 2)])[:, None]
    factors, sizes = np.array([*_FACTORS]), np.log([*_FACTORS.values()])[:, None]

    mean, covariance = _moments(drawn)
    freaks = _FREAK_SIZE**2 * np.eye(blocks)[:, None] * np.eye(blocks)[..., None]
    usual = np.logaddexp(
        _log_density(cases, mean, covariance) + np.log(1 - _FREAK_CHANCE),
        _pooled(_log_density(cases, mean, covariance + freaks)) + np.log(_FREAK_CHANCE / blocks),
    )

    # Each explanation's evidence is (starts, sizes, cases), with its prior.
    def changed(own: Floats) -> Floats:
        changes = since[:, None, None] * (factors - 1)[:, None, None] * own / unit
        evidence = _log_density(cases, *_moments(drawn + changes)) + when[..., None] + sizes
        return np.asarray(evidence - np.log(caused.shape[1]))

    channels, shape = caused.transpose(1, 0, 2), np.diff(edges, append=periods)
    explanations = [changed(own) + np.log(_CHANNEL_CHANCE) for own in channels]
    shift = since * shape * np.median(unit / shape) / unit
    steps = np.square(_STEPS)[:, None, None] * (shift[:, :, None] * shift[:, None])[:, None]
    free = _log_density(cases, mean, covariance + steps) + when[..., None] - np.log(len(_STEPS))
    flat = [changed(own.sum(axis=1, keepdims=True) * shape / periods) for own in channels]
    either = free + np.log(1 - _LIKE_A_CHANNEL), np.hstack(flat) + np.log(_LIKE_A_CHANNEL)
    explanations.append(np.hstack(either) + np.log(1 - _CHANNEL_CHANCE))

    each = np.array([_pooled(_pooled(evidence)) for evidence in explanations])
    statistic = _pooled(each) - usual
    weights = [np.exp(e[..., 0] - total) for e, total in zip(explanations, each[:, 0], strict=True)]
    return Surprise(
        float((statistic >= statistic[0]).mean()),
        np.exp(each[:, 0] - _pooled(each[:, 0])),
        np.array([weight.sum(axis=0) @ factors for weight in weights[:-1]]),
        np.array([edges[firsts[weight.sum(axis=1).argmax()]] for weight in weights]),
    )


def _pooled(logs: Floats) -> Floats:
    """The log of the sum over the first axis."""
    most = logs.max(axis=0)
    return np.asarray(most + np.log(np.exp(logs - most).sum(axis=0)))


def _moments(draws: Floats) -> tuple[Floats, Floats]:
    """Of (..., draws, blocks). The mean keeps the draws' axis."""
    mean = draws.mean(axis=-2, keepdims=True)
    return mean, (draws - mean).mT @ (draws - mean) / draws.shape[-2]


def _log_density(cases: Floats, mean: Floats, covariance: Floats) -> Floats:
    """(..., cases), but for a constant."""
    blocks = cases.shape[1]
    root = np.linalg.cholesky(covariance + 1e-6 * np.eye(blocks))
    squares = (((cases - mean) @ np.linalg.inv(root).mT) ** 2).sum(axis=-1)
    log_size = np.log(np.diagonal(root, 0, -2, -1)).sum(axis=-1, keepdims=True)
    return np.asarray(-log_size - (_FREEDOM + blocks) / 2 * np.log1p(squares / (_FREEDOM - 2)))
