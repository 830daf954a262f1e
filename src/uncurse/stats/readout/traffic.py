"""What the sizes and totals of a test's parts show about how it was run and exported."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, logsumexp

from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.codes import combined

_ROUND_SHARES = np.array([1, 2, 5, 10, 15, 20, 25, 30, 40]) / 100
_DISPERSIONS = np.geomspace(1, 300, 30)


def split_moves(size: Floats, arm: Ints, stratum: Ints, group: Ints) -> Floats:
    """By group, Pearson's p-value for one split in all strata. `group` is by arm.

    The other arrays have one entry for each arm and stratum that occurs.
    """
    used = size > 0
    size, arm, groups = size[used], arm[used], int(group.max()) + 1
    owner = group[arm]
    column = combined(owner, stratum[used])
    total = np.bincount(owner, size, groups)
    expected = np.bincount(arm, size)[arm] * np.bincount(column, size)[column] / total[owner]
    statistic = np.maximum(np.bincount(owner, size**2 / expected, groups) - total, 0)
    df = np.maximum(_distinct(arm, owner, groups) - 1, 0) * (_distinct(column, owner, groups) - 1)
    return np.where(df > 0, chdtrc(np.maximum(df, 1), statistic), 1.0)


def linked(arm: Ints, stratum: Ints, group: Ints, reference: Ints) -> Bools:
    """By arm, whether strata that arms share lead from it to its group's `reference` arm."""
    column, reached = combined(group[arm], stratum), np.zeros(len(group), dtype=bool)
    reached[reference] = True
    while True:
        found = np.bincount(arm, np.bincount(column, reached[arm])[column] > 0, len(group)) > 0
        if not (found & ~reached).any():
            return reached
        reached |= found


def mismatch(size: Floats, shares: Floats) -> float:
    """Pearson's p-value for the arms' sizes against the intended shares."""
    expected = shares / shares.sum() * size.sum()
    return float(chdtrc(len(size) - 1, ((size - expected) ** 2 / expected).sum()))


def likeliest_plan(size: Floats) -> Floats:
    """The uneven split, of those that people choose, which is nearest to these sizes.

    They are: one arm with a round share and the others equal; one arm twice or thrice each other;
    and, among a few arms, multiples of 5% that are not all but equal.
    """
    arms = len(size)
    odd = np.abs(np.log((size + 0.5) / (np.median(size) + 0.5))).argmax()
    rounds = [*_ROUND_SHARES, 0.5, *(1 - _ROUND_SHARES)]
    rounds += [times / (times + arms - 1) for times in (1 / 3, 1 / 2, 2, 3)]
    rounds += [1 - (arms - 1) * each for each in _ROUND_SHARES if (arms - 1) * each < 1]
    plans = [
        np.where(np.arange(arms) == at, share, (1 - share) / (arms - 1))
        for at, share in product({0, odd}, rounds)
    ]
    twentieths = np.round(20 * size / size.sum())
    if twentieths.min() > 0 and twentieths.sum() == 20 and np.ptp(twentieths) > 2:
        plans.append(twentieths / 20)
    return np.asarray(plans[int(np.argmax(np.log(plans) @ size))])


class Interaction(NamedTuple):
    """By group, how far the arms' differences vary between parts."""

    chi_square: Floats
    df: Floats
    log_scale: Floats
    """The log of the volume in which the totals' contrasts vary: their normal density's divisor."""


def interaction(
    size: Floats, total: Floats, noise: Floats | None, arm: Ints, part: Ints, group: Ints
) -> Interaction:
    """What arm + part leaves of the rows' means. `noise` is an observation's variance, by row.

    Without it the observations are 0 or 1. `group` is by arm, and all else by row. In a group of
    one arm, parts have no effects of their own.
    """
    used, groups = size > 0, int(group.max()) + 1
    size, mean, arm = size[used], total[used] / size[used], arm[used]
    owner = group[arm]
    column = combined(owner, part[used] * (np.bincount(group)[owner] > 1))
    residual = mean.copy()
    for _ in range(100):
        before = size @ residual**2
        for codes in (arm, column):
            residual -= np.bincount(codes, size * residual)[codes] / np.bincount(codes, size)[codes]
        if before - size @ residual**2 <= 1e-6 * before:
            break
    across = np.bincount(column, size)[column]
    if noise is None:
        rate = np.clip(mean - residual, 0.5 / (across + 1), 1 - 0.5 / (across + 1))
        variance = rate * (1 - rate)
    else:
        variance = np.maximum(noise[used], 1e-300)
    rows = np.bincount(owner, minlength=groups)
    df = rows - _distinct(arm, owner, groups) - _distinct(column, owner, groups) + 1
    log_scale = 0.5 * (1 - size / across) * np.log(size * variance)
    return Interaction(
        np.bincount(owner, size * residual**2 / variance, groups).astype(np.float64),
        np.maximum(df, 0) * (rows > 0),
        np.bincount(owner, log_scale, groups).astype(np.float64),
    )


def evidence_for_steps(
    as_written: Interaction, as_steps: Interaction, overdispersed: float
) -> float:
    """The log likelihood ratio that rising rows are running totals, not a growing test's days.

    Days err independently. Running totals share most of their data with the row before, so they
    are too smooth as written, and it is their steps that err independently. Each reading gets the
    normal likelihood of its residuals. With chance `overdispersed` their variance is some multiple
    of the stated one.
    """
    prior = 1 / _DISPERSIONS
    prior *= overdispersed / prior.sum()
    prior[0] += 1 - overdispersed

    def log_likelihood(found: Interaction) -> float:
        fit = found.chi_square.sum() / _DISPERSIONS + found.df.sum() * np.log(_DISPERSIONS)
        return float(logsumexp(-0.5 * fit, b=prior) - found.log_scale.sum())

    return log_likelihood(as_steps) - log_likelihood(as_written)


def size_interaction(size: Floats, arm: Ints, part: Ints, group: Ints) -> Interaction:
    """How far the arms' shares of the sizes vary between parts."""
    column = combined(group[arm], part)
    across = np.bincount(column, size).astype(np.float64)[column]
    share = np.bincount(arm, size)[arm] / np.bincount(arm, across)[arm]
    return interaction(across, size, share, arm, part, group)


def _distinct(codes: Ints, owner: Ints, groups: int) -> Floats:
    """How many codes each group has. No code is in two groups."""
    owners = owner[np.unique(codes, return_index=True)[1]]
    return np.bincount(owners, minlength=groups).astype(np.float64)
