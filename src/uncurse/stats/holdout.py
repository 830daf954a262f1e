"""A score on held-out rows: its interval after several looks, and the Ladder's rule.

Scores are means of a value per row. Someone who has seen k scores can combine what they learnt
in any way, and so gain up to the length of the k errors taken together. Intervals therefore use
Scheffé's multiplier for k dimensions. Bonferroni's holds only for looks fixed beforehand.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.student import critical_value

_ONE_ERROR_TAIL = 0.1587
_LOG_LEAST_TAIL = -650.0
_LARGE_DF = 1e7


@dataclass(frozen=True)
class Precision:
    """What an interval needs to know of a mean, apart from the mean."""

    se: float
    skew: float
    """Of the mean's sampling distribution."""
    df: float


def precision(values: Floats, clusters: Ints | None = None, rarer: int | None = None) -> Precision:
    """Rows of a cluster may depend on each other. Clusters are numbered from 0, without gaps.

    `rarer` is the size of the rarest class, for a metric that rests on it.
    """
    rows = len(values)
    errors = values - values.mean()
    if clusters is None:
        weights, df = np.full(1, 1 / rows), rows - 1.0
    else:
        errors, weights = np.bincount(clusters, errors), np.bincount(clusters) / rows
        df = max(1 / float(weights @ weights) - 1, 1.0)
    if rarer is not None:
        df = min(df, max(rarer - 1.0, 1.0))
    scale = float(max(errors.max(), -errors.min()))
    if scale == 0:
        return Precision(0.0, 0.0, df)
    errors /= scale
    # A large cluster pulls the mean towards itself, which hides that share of its error.
    squares = errors * errors
    variance = float((squares.reshape(len(weights), -1).sum(axis=1) / (1 - weights)).sum())
    skew = float(squares @ errors) / variance**1.5
    return Precision(scale / rows * math.sqrt(variance), skew, df)


def multiplier(level: float, df: float, shown: int, hidden: int = 0) -> float:
    """How many standard errors an interval spans on each side, for all of `shown` scores at once.

    `hidden` counts looks that the Ladder answered with "no better". Which ones those were is
    itself news, so the error rate is shared among all the ways that it could have gone.
    """
    log_tail = math.log1p(-level)
    every = _radius(log_tail, df, shown + hidden)
    looks = shown + hidden
    ways = special.gammaln(looks + 1) - special.gammaln(shown) - special.gammaln(hidden + 1)
    if not hidden or log_tail - ways < _LOG_LEAST_TAIL:
        return every
    return min(every, _radius(log_tail - float(ways), df, shown))


def _radius(log_tail: float, df: float, dimensions: int) -> float:
    df = min(df, _LARGE_DF)
    share = float(special.betaincinv(df / 2, dimensions / 2, math.exp(log_tail)))
    return math.sqrt(df * (1 - share) / share) if share else math.inf


def auc_rows(rows: int, rarer: int) -> int:
    """The most independent rows that an AUC is worth. A lucky sample of a rare class would
    otherwise understate its own error."""
    return min(rows, 4 * rarer)


def rate_interval(rate: float, known: Precision, rows: int, errors: float) -> tuple[float, float]:
    """Wilson's interval with a continuity correction, at the number of independent rows that
    would give this standard error. If all rows agree, each independent unit counts once."""
    size = min(rate * (1 - rate) / known.se**2, rows) if known.se and 0 < rate < 1 else known.df + 1

    def lower(share: float) -> float:
        share, pull = share - 0.5 / size, errors**2 / size
        if share <= 0:
            return 0.0
        reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
        return share**2 / (share + pull / 2 + reach)

    return lower(rate), 1 - lower(1 - rate)


def loss_interval(mean: float, known: Precision, errors: float) -> tuple[float, float]:
    """A sample that missed the large losses also hides its skew. So the mean is taken to be as
    skewed as a gamma variable, at least: by twice its relative error."""
    least = 2 * known.se / mean if mean > 0 else 0.0
    ends = [skewed_interval(mean, replace(known, skew=s), errors) for s in (known.skew, least)]
    low, high = ends[0][0], max(ends[0][1], ends[1][1])
    return max(low, 0.0), high


def skewed_interval(mean: float, known: Precision, errors: float) -> tuple[float, float]:
    """Student's interval, stretched towards the long tail by Hall's (1992) transformation.

    With b a third of the skew, t + b t^2 + b^2 t^3 / 3 + b / 2 is nearly symmetric. Each end is
    the further of Student's and that cubic's inverse.
    """
    bend = known.skew / 3
    ends = np.array([errors, -errors])
    if abs(bend) > 1e-8:
        bent = (np.cbrt(1 + 3 * bend * (ends - bend / 2)) - 1) / bend
        ends = np.array([max(errors, bent[0]), min(-errors, bent[1])])
    low, high = mean - known.se * ends
    return float(low), float(high)


def climbs(gains: Floats, clusters: Ints | None, submission: int) -> bool:
    """Whether a submission beats the leader, from its gain on each row.

    Blum and Hardt (2015) ask for one paired standard error. Someone who changes a few predictions
    at a time passes that in about one try of six, so here the chance of passing by luck is
    divided by the number of the submission.
    """
    known = precision(gains, clusters)
    needed = float(critical_value(2 * _ONE_ERROR_TAIL / submission, known.df))
    return bool(gains.mean() > needed * known.se)


def released(score: float, se: float, step: float | None) -> float:
    """The score as the Ladder shows it: further digits would only betray labels."""
    if step is None:
        return round(score, -math.floor(math.log10(se / 3))) if se else score
    return float(f"{round(score / step) * step:.12g}")
