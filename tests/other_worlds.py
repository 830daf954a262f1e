"""Businesses that are built unlike those of `media/synthetic`, mostly from steady channels.

From a generator, a world gives the spend, the outcome as a function of any spend, and a date step.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter

WEEKS, BASELINE = 156, 7e5


def wander(rng, periods, rho, deviation):
    shocks = rng.normal(0, deviation * np.sqrt(1 - rho**2), periods + 50)
    return lfilter([1], [1, -rho], shocks)[50:]


def season(rng, periods=WEEKS, year=52.18):
    angles = 2 * np.pi * np.arange(periods) / year
    return sum(0.12 / k * np.sin(k * angles + rng.uniform(0, 2 * np.pi)) for k in (1, 2))


def carried(values, kept):
    return lfilter([1 - kept], [1, -kept], values, zi=[kept * values[:8].mean()])[0]


def budgets(rng, follows, channels=4, flighted=0):
    """Spend that `follows` a log series in part. The first channels run in flights."""
    periods = len(follows)
    logs = [wander(rng, periods, 0.4, rng.uniform(0.2, 0.5)) for _ in range(channels)]
    spend = np.exp(np.transpose(logs) + follows[:, None] * rng.random(channels))
    spend[:, :flighted] *= np.repeat(rng.random((periods, flighted)) < 0.3, 4, axis=0)[:periods]
    return spend / spend.mean(axis=0) * rng.dirichlet([4] * channels) * 1e5


def effects(rng, spend, curve=lambda rng: partial(hill, half=rng.uniform(0.7, 3))):
    """From any spend to each channel's contribution. At this spend, ROIs have a median of 1.65."""
    parts = [(curve(rng), rng.uniform(0, 0.6), each[each > 0].mean()) for each in spend.T]

    def responses(other):
        pairs = zip(parts, other.T, strict=True)
        return np.transpose(
            [bend(carried(each, kept) / unit) for (bend, kept, unit), each in pairs]
        )

    roi = rng.lognormal(0.5, 0.55, spend.shape[1])
    scales = roi * spend.sum(axis=0) / responses(spend).sum(axis=0)
    return lambda other: responses(other) * scales


def hill(stock, half, slope=1.0):
    return stock**slope / (stock**slope + half**slope)


def baseline(rng, logs):
    return BASELINE * np.exp(logs + wander(rng, len(logs), 0.2, rng.uniform(0.01, 0.04)))


def steady(curve, rng):
    logs = season(rng)
    spend, rest = budgets(rng, logs), baseline(rng, logs)
    caused = effects(rng, spend, curve)
    return spend, lambda other: rest + caused(other).sum(axis=1), "7D"


def multiplied(rng):
    """The log of the outcome is linear in the logs of spend."""
    logs = season(rng)
    spend, rest = budgets(rng, logs, 5, 1), baseline(rng, logs)
    caused = effects(rng, spend, lambda rng: lambda stock: np.log1p(2 * stock))
    return spend, lambda other: rest * np.exp(caused(other).sum(axis=1) / BASELINE), "7D"


def subscriptions(rng):
    """Media wins customers, who keep paying with a half-life of 10 to 34 weeks."""
    logs, kept = season(rng), rng.uniform(0.93, 0.98)
    spend, rest = budgets(rng, logs, 4, 2), BASELINE * np.exp(logs + wander(rng, WEEKS, 0.4, 0.1))
    caused, noise = effects(rng, spend), rng.lognormal(0, 0.01, WEEKS)

    def outcome(other):
        won = rest + caused(other).sum(axis=1)
        return noise * lfilter([1 - kept], [1, -kept], won, zi=[kept * won[:52].mean()])[0]

    return spend, outcome, "7D"


def lockstep(rng):
    """One quarterly budget, split in fixed parts."""
    logs = season(rng)
    total = np.exp(np.repeat(wander(rng, 12, 0.5, 0.35), 13) + logs + wander(rng, WEEKS, 0.3, 0.1))
    spend = np.outer(total, 1e5 * rng.dirichlet([4] * 6)) * rng.lognormal(0, 0.05, (WEEKS, 6))
    rest, caused = baseline(rng, logs), effects(rng, spend)
    return spend, lambda other: rest + caused(other).sum(axis=1), "7D"


def commission(rng):
    """The last channel is paid a part of the sales that would have come anyway."""
    logs = season(rng)
    spend, rest = budgets(rng, logs, 5, 2), baseline(rng, logs + wander(rng, WEEKS, 0.5, 0.06))
    spend[:, -1] = 0.025 * rest * np.exp(wander(rng, WEEKS, 0.5, 0.06))
    caused = effects(rng, spend)
    return spend, lambda other: rest + caused(other).sum(axis=1), "7D"


def bidding(rng):
    """Daily spend follows the weekday, the day's demand and sales that nobody recorded."""
    sales = np.repeat(rng.random(180) < 0.06, 3) * rng.uniform(0.3, 0.9)
    logs = np.resize(rng.normal(0, 0.12, 7), 540) + wander(rng, 540, 0.7, 0.1) + sales
    logs += season(rng, 540, 365.25)
    spend, rest = budgets(rng, logs), baseline(rng, logs)
    caused = effects(rng, spend)
    return spend, lambda other: rest + caused(other).sum(axis=1), "D"


def borrowed(rng):
    """Two fifths of what media sells would have been sold in the next weeks."""
    logs = season(rng)
    spend, rest = budgets(rng, logs, 5, 2), baseline(rng, logs)
    caused = effects(rng, spend)

    def outcome(other):
        sold = 1.6 * caused(other).sum(axis=1)
        return rest + sold - 0.4 * carried(np.r_[sold[0], sold[:-1]], 0.75)

    return spend, outcome, "7D"


def shortages(rng):
    """Three times stock runs out for some weeks, and two channels are cut back."""
    logs, stock = season(rng), np.ones(WEEKS)
    for start in rng.integers(10, 150, 3):
        stock[start : start + rng.integers(2, 6)] = rng.uniform(0.3, 0.7)
    spend, rest = budgets(rng, logs, 5, 2), baseline(rng, logs)
    spend[:, -2:] *= stock[:, None] ** 2
    caused = effects(rng, spend)
    return spend, lambda other: stock * (rest + caused(other).sum(axis=1)), "7D"


def months(rng):
    logs = season(rng, 42, 12) + np.linspace(0, 0.2, 42)
    spend, rest = budgets(rng, logs, 5), baseline(rng, logs)
    caused = effects(rng, spend)
    return spend, lambda other: rest + caused(other).sum(axis=1), "MS"


CURVES = {
    "roots": lambda rng: partial(pow, exp=rng.uniform(0.3, 0.7)),
    "logarithms": lambda rng: partial(lambda x, k: np.log1p(k * x), k=rng.uniform(3, 30)),
    "saturated": lambda rng: partial(hill, half=rng.uniform(0.2, 1.5)),
    "s_curves": lambda rng: partial(hill, half=rng.uniform(0.6, 1.8), slope=rng.uniform(1.3, 3)),
    "lines": lambda rng: np.positive,
}
_OTHERS = (multiplied, subscriptions, lockstep, commission, bidding, borrowed, shortages, months)
WORLDS = {name: partial(steady, curve) for name, curve in CURVES.items()}
WORLDS |= {world.__name__: world for world in _OTHERS}


def business(world, seed):
    """Its table, and by channel the true ROI and marginal ROI."""
    spend, outcome, step = WORLDS[world](np.random.default_rng([seed, len(world)]))
    dates = pd.date_range("2021-01-04", periods=len(spend), freq=step)
    table = pd.DataFrame(spend).add_prefix("spend_").assign(date=dates, revenue=outcome(spend))

    def returns(cut):
        lost = [outcome(spend) - outcome(spend * (1 - cut * own)) for own in np.eye(spend.shape[1])]
        return np.sum(lost, axis=1) / (cut * spend.sum(axis=0))

    truth = {"roi": returns(1.0), "marginal": returns(0.001)}
    return table, pd.DataFrame(truth, table.columns[: spend.shape[1]])
