"""Move the scales of trend, season and ridge with the whole baseline integrated out.

Given its coefficients a scale can hardly move, and given the scale nor can they. Worse, trend and
season can each explain the yearly wave, which makes two modes. So these moves see no coefficient.

The baseline is drawn as b = A'(m + z), for a root A of its covariance and standard normal z. The
coefficients under these scales then have the covariance C = A_s'A_s and the mean A_s'm, so the data
gives them the precision D = C^-1 - P and the score h = C^-1 A_s'm, whatever their prior precision P
is. Another P has the log likelihood

    (log det P - log det (D + P) + h' (D + P)^-1 h) / 2.

The other coefficients' law given these does not depend on P, so they follow by regression.
"""

from numpy.random import Generator

from uncurse.media.compilation import step
from uncurse.media.model import Shrinkage
from uncurse.media.sampler.chance import accept, normal, uniform
from uncurse.media.sampler.scales import precision_at, stretch_ratio
from uncurse.media.sampler.state import Scales, SmoothWork
from uncurse.media.sampler.triangular import factorise, invert, solve_back, solve_forward
from uncurse.media.vectors import add, assign, dot, dots, exp, log
from uncurse.stats.arrays import Floats

_MOVES, _LONGEST = 5, 3.0


@step
def _density(groups: Floats, prior: Shrinkage, count: int, work: SmoothWork) -> float:
    """Of these scales' logs. Leaves the factor U of D + P in `upper`, and U'^-1 h in `solved`."""
    upper, solved, total = work.upper, work.solved[:count], 0.0
    for i in range(count):
        j = work.places[i]
        precision = precision_at(prior, j, groups[prior.group[j]])
        assign(upper[i][i:count], 1.0, work.information[i][i:])
        upper[i, i] += precision
        total += 0.5 * log(precision)
        if prior.group[j] != prior.group[j - 1]:
            total += stretch_ratio(1.0, groups[prior.group[j]])
    factorise(upper, solved)
    assign(solved, 1.0, work.score)
    solve_forward(upper, solved)
    for i in range(count):
        total += 0.5 * solved[i] * solved[i] - log(upper[i, i])
    return total


@step
def move_smoothness(
    root: Floats,
    start: int,
    mean: Floats,
    drawn: Floats,
    prior: Shrinkage,
    scales: Scales,
    work: SmoothWork,
    rng: Generator,
) -> None:
    """A is `root[:, start:]`, m is `mean`, and `drawn` is m + z. Changes `drawn` and the groups'
    scales, but not their precisions."""
    count, loadings, information = 0, work.loadings, work.information
    for j in range(drawn.size):
        # A column that is not in the chain's present set has no row.
        if prior.group[j] >= 0 and not prior.local[j] and root[j, start + j]:
            for k in range(drawn.size):
                loadings[count, k] = root[k, start + j]
            dots(loadings, loadings[count][: drawn.size], work.solved[: count + 1])
            for i in range(count + 1):
                work.upper[i, count] = work.solved[i]
            work.places[count], count = j, count + 1
    solved, centre, old = work.solved[:count], work.centre[:count], work.old[:count]
    dots(loadings, mean[: drawn.size], centre)
    dots(loadings, drawn, old)
    factorise(work.upper, solved)
    invert(work.upper, information, solved)
    for i in range(count):
        row = information[i][:count]
        work.score[i] = dot(row, centre)
        row[i] -= scales.precision[work.places[i]]

    groups, offer = scales.groups, work.groups
    current = _density(groups, prior, count, work)
    # The larger the factor that had to be made, the more moves it is worth.
    for _ in range(_MOVES + root.shape[1] // 32 if count else 0):
        assign(offer, 1.0, groups)
        for _ in range(2):
            group = prior.group[work.places[int(uniform(rng) * count)]]
            offer[group] = groups[group] * exp(_LONGEST * uniform(rng) * normal(rng))
        density = _density(offer, prior, count, work)
        if accept(density - current, rng):
            assign(groups, 1.0, offer)
            current = density

    _density(groups, prior, count, work)
    for i in range(count):
        solved[i] += normal(rng)
    solve_back(work.upper, solved)
    add(solved, -1.0, old)
    for i in range(count):
        pull = dot(solved, information[i]) + scales.precision[work.places[i]] * solved[i]
        add(drawn, pull, loadings[i])
