"""The normal hierarchical model for many small data sets at once, as simulations need it.

The priors on the mean and on the spread are flat, so each data set needs at least four rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.pooling.centre import blocks
from uncurse.stats.pooling.learning import normalised


@dataclass(frozen=True)
class NormalHierarchies:
    """Posteriors of data sets that share their standard errors, on one grid of spreads."""

    estimates: Floats
    """By data set and row."""
    spreads: Floats
    chance: Floats
    """By spread and data set."""
    centre: Floats
    """The posterior mean of the population's mean, by spread and data set."""
    centre_variance: Floats
    kept: Floats
    """The weight on the centre, by spread and row."""

    def means(self) -> Floats:
        """Posterior means, by data set and row."""
        own = self.chance.T @ (1 - self.kept)
        return own * self.estimates + (self.chance * self.centre).T @ self.kept

    def chance_greater(self, first: Ints, second: Ints) -> Floats:
        """The chance that row `first[k]` truly exceeds row `second[k]`, by data set and pair."""
        kept, spreads = self.kept, self.spreads[:, None]
        variance = spreads**2 * (kept[:, first] + kept[:, second])
        variance += (kept[:, first] - kept[:, second]) ** 2 * self.centre_variance[:, None]
        rate = variance[:, :, None] ** -0.5
        result = np.empty((len(self.estimates), len(first)))
        for at in blocks(len(result), variance.size):
            rows = self.estimates[at].T
            mean = rows + kept[:, :, None] * (self.centre[:, None, at] - rows)
            greater = ndtr((mean[:, first] - mean[:, second]) * rate)
            result[at] = np.einsum("spd,sd->dp", greater, self.chance[:, at])
        return result


def normal_hierarchies(estimates: Floats, se: Floats) -> NormalHierarchies:
    """Fit each row of `estimates`, a data set with the positive, finite errors `se`."""
    rows = len(se)
    fine = 0.7 * float(se.min())
    reach = max(float(estimates.std(axis=1).max()), float(se.max())) * (1 + 3e3 ** (1 / (rows - 2)))
    step = min(0.25, 0.9 / np.sqrt(rows))
    axis = np.arange(step / 2, np.arcsinh(reach / fine) + step, step)
    spreads = fine * np.sinh(axis)
    weight = 1 / (se**2 + spreads[:, None] ** 2)
    centre_variance = 1 / weight.sum(axis=1)
    middle = estimates.mean(axis=1)
    centred = estimates.T - middle
    centre = centre_variance[:, None] * (weight @ centred)
    misfit = weight @ centred**2 - centre**2 / centre_variance[:, None]
    constant = np.log(np.cosh(axis)) + 0.5 * (np.log(weight).sum(axis=1) + np.log(centre_variance))
    chance = normalised(constant[:, None] - 0.5 * misfit)
    return NormalHierarchies(
        estimates, spreads, chance, centre + middle, centre_variance, se**2 * weight
    )
