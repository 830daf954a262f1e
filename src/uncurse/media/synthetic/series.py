"""Random weekly series from which simulated businesses are put together."""

import numpy as np

from uncurse.stats.arrays import Bools, Floats

WEEKS_PER_YEAR = 365.25 / 7


def standardised(series: Floats) -> Floats:
    """Each column with mean 0 and deviation 1."""
    return np.asarray((series - series.mean(axis=0)) / series.std(axis=0))


def persistent(rng: np.random.Generator, weeks: int, correlation: float) -> Floats:
    """A stationary AR(1) series of unit variance."""
    shocks = rng.standard_normal(weeks)
    shocks[1:] *= np.sqrt(1 - correlation**2)
    return np.convolve(shocks, correlation ** np.arange(weeks))[:weeks]


def smooth_trend(rng: np.random.Generator, weeks: int) -> Floats:
    """Growth or decline with bends a year or so apart, standardised."""
    years = np.arange(weeks) / WEEKS_PER_YEAR
    centres = np.arange(-0.5, years[-1] + 1, 0.5)
    bumps = np.exp(-0.5 * ((years[:, None] - centres) / 0.5) ** 2)
    return standardised(rng.normal(0.3, 1) * years + 0.5 * bumps @ rng.normal(size=len(centres)))


def growth(rng: np.random.Generator, earlier: int, weeks: int) -> Floats:
    """Size, with mean 1 over the last `weeks`, in which it grows 2- to 15-fold and may slow."""
    time = np.arange(-earlier, weeks) / weeks
    slowing = rng.uniform(0, 0.9)
    size = (2 * 7.5 ** rng.random()) ** (time + slowing * time * (1 - time))
    return np.asarray(size / size[earlier:].mean())


def yearly_season(rng: np.random.Generator, weeks: int) -> Floats:
    """A yearly wave with one broad peak on top, standardised."""
    angle = 2 * np.pi * np.arange(weeks) / WEEKS_PER_YEAR
    first, second, peak = rng.uniform(0, 2 * np.pi, 3)
    wave = np.cos(angle - first) + rng.uniform(0, 0.6) * np.cos(2 * angle - second)
    return standardised(wave + rng.uniform(0, 1.2) * np.exp(4 * (np.cos(angle - peak) - 1)))


def flights(rng: np.random.Generator, weeks: int) -> Floats:
    """Bursts of a few weeks, each with a weight of its own, and nothing between them."""
    pressure = np.zeros(weeks)
    usual_gap = rng.uniform(3, 9)
    week = int(rng.integers(0, 6))
    while week < weeks:
        length = int(rng.integers(2, 9))
        pressure[week : week + length] = rng.lognormal(0, 0.35)
        week += length + min(1 + int(rng.exponential(usual_gap)), 20)
    return pressure


def budget_shares(rng: np.random.Generator, channels: int) -> Floats:
    """Shares of the budget; the largest can be eight times the smallest."""
    sizes = 8 ** rng.random(channels)
    return np.asarray(sizes / sizes.sum())


def flighted_channels(rng: np.random.Generator, channels: int) -> Bools:
    """About two channels in five run in bursts."""
    return rng.permutation(channels) < round(0.4 * channels)


def media_plan(rng: np.random.Generator, flighted: Bools, log_pull: Floats) -> Floats:
    """Spend (weeks, channels) with mean 1, drawn up and down by `log_pull` of the same shape.

    About half of the channels follow one campaign calendar, and so move together.
    """
    weeks, channels = log_pull.shape
    campaigns, shared_flights = persistent(rng, weeks, 0.7), flights(rng, weeks)
    together = rng.permutation(channels) < max(2, channels // 2)
    plan = np.exp(log_pull)
    for channel in range(channels):
        swing = persistent(rng, weeks, rng.uniform(0.3, 0.85))
        if together[channel]:
            swing = 0.6 * swing + 0.8 * campaigns
        if flighted[channel]:
            bursts = flights(rng, weeks)
            if together[channel]:
                bursts = np.where(np.arange(weeks) // 26 % 3 == channel % 3, bursts, shared_flights)
            plan[:, channel] *= bursts * np.exp(0.2 * swing)
        else:
            plan[:, channel] *= np.exp(rng.uniform(0.25, 0.5) * swing)
    return np.asarray(plan / plan.mean(axis=0))


def spikes(rng: np.random.Generator, weeks: int) -> Floats:
    """One week in 25 is off by 4 to 10 noise deviations, mostly upward."""
    size = rng.uniform(4, 10, weeks) * rng.choice([1.0, -1.0], weeks, p=[0.8, 0.2])
    return np.where(rng.random(weeks) < 0.04, size, 0.0)


def drops(rng: np.random.Generator, earlier: int, weeks: int, count: int) -> Floats:
    """Spend with mean 1 over the last `weeks`, all of it in `count` of them."""
    spend = np.zeros(earlier + weeks)
    spend[earlier + rng.choice(weeks, count, replace=False)] = rng.lognormal(0, 0.25, count)
    return np.asarray(spend * weeks / spend.sum())


def decline(rng: np.random.Generator, weeks: int) -> Floats:
    """From 1 to between 0.2 and 0.5, within anything from a quarter to the whole time."""
    progress = (np.arange(weeks) / weeks - rng.uniform(0.35, 0.65)) / rng.uniform(0.02, 0.2)
    return np.asarray(rng.uniform(0.2, 0.5) ** (1 / (1 + np.exp(-progress))))


def collapse(rng: np.random.Generator, weeks: int) -> Floats:
    """A fall within two weeks, some months at the bottom, and a recovery over 2 to 16 weeks."""
    times = rng.uniform(0.2, 0.6) * weeks + np.cumsum([0, 2, *rng.uniform([10, 2], [25, 16])])
    depth = rng.uniform(0.2, 0.5)
    return np.asarray(np.interp(np.arange(weeks), times, [1, depth, depth, 1]))


def week_starts(weeks: int) -> np.typing.NDArray[np.datetime64]:
    """Mondays, from the first of 2022."""
    return np.datetime64("2022-01-03") + np.arange(weeks) * np.timedelta64(7, "D")
