"""Compare every pair of groups in several ways, and check each claim against the truth.

The experiment is that of Gelman, Hill and Yajima (2012), on the schools of Rubin (1981).
"""

import numpy as np

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.corrections import adjusted
from uncurse.stats.experiments.runs import Outcomes, Runs
from uncurse.stats.pooling.normal import normal_hierarchies
from uncurse.stats.student import two_sided

EIGHT_SCHOOLS = (15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0)
"""The standard errors of the eight coaching effects."""
WAYS = ("none", "bonferroni", "bh", "pooling", "plug_in")


def pairwise_claims(se: Floats, spread: float, alpha: float, runs: Runs) -> Outcomes:
    """By replication and way: the `claims` made, those with the `right` sign, and the summed
    sizes of the `claimed` and the `true` differences among them.
    """
    unit = float(np.median(se))
    se, spread = se / unit, spread / unit
    first, second = np.triu_indices(len(se), 1)

    def once(count: int, rng: np.random.Generator) -> Outcomes:
        truth = spread * rng.standard_normal((count, len(se)))
        seen = truth + se * rng.standard_normal(truth.shape)
        real, raw = truth[:, first] - truth[:, second], seen[:, first] - seen[:, second]
        p = two_sided(raw / np.hypot(se[first], se[second]))
        fit = normal_hierarchies(seen, se)
        means, greater = fit.means(), fit.chance_greater(first, second)
        plugged, plugged_p = _plug_in(seen, se, first, second)
        ways = [
            (raw, p),
            (raw, adjusted(p, "bonferroni")),
            (raw, adjusted(p, "bh")),
            (means[:, first] - means[:, second], 2 * np.minimum(greater, 1 - greater)),
            (plugged, plugged_p),
        ]
        gap = np.stack([gap for gap, _ in ways], axis=1)
        claimed = np.stack([tail <= alpha for _, tail in ways], axis=1)
        return {
            "claims": claimed.sum(axis=2),
            "right": (claimed & (gap * real[:, None] > 0)).sum(axis=2),
            "claimed": unit * (claimed * np.abs(gap)).sum(axis=2),
            "true": unit * (claimed * np.abs(real[:, None])).sum(axis=2),
        }

    return runs.of(once, 8 * len(first) + 200)


def _plug_in(seen: Floats, se: Floats, first: Ints, second: Ints) -> tuple[Floats, Floats]:
    """Pooled differences and their tail areas, when the REML spread is taken for certain.

    `seen` is (replications, groups). With weights w_j = 1 / (se_j^2 + tau^2) and their mean mu, the
    restricted deviance

        sum w_j (y_j - mu)^2 + log sum w_j - sum log w_j

    is minimised over a grid of tau that is even near zero and geometric above. Group j then shrinks
    by B_j = se_j^2 w_j, and a difference has variance tau^2 (B_i + B_j) + (B_i - B_j)^2 / sum w.
    """
    least = se.min() / 4
    reach = 2 * np.ptp(seen, axis=1).max()
    variances = (least * np.sinh(np.arange(0, np.arcsinh(reach / least) + 0.02, 0.02))) ** 2
    weight = 1 / (se[:, None] ** 2 + variances)
    total = weight.sum(axis=0)
    centres = seen @ weight / total
    deviance = seen**2 @ weight - centres**2 * total + np.log(total) - np.log(weight).sum(axis=0)
    best = deviance.argmin(axis=1)
    variance, shrinkage = variances[best, None], se**2 * weight.T[best]
    means = (1 - shrinkage) * (seen - centres[np.arange(len(seen)), best, None])
    gap = means[:, first] - means[:, second]
    gap_variance = variance * (shrinkage[:, first] + shrinkage[:, second])
    gap_variance += (shrinkage[:, first] - shrinkage[:, second]) ** 2 / total[best, None]
    return gap, two_sided(gap / np.sqrt(gap_variance + 1e-20))
