"""Learn the proposals from the draws so far."""

import numpy as np

from uncurse.media.model import CARRYOVER, DRIFT, SATURATION, TAIL, Model
from uncurse.media.sampler.proposals import CurveProposals, Proposals, Rhythm
from uncurse.media.sampler.start import Layout
from uncurse.stats.arrays import Floats, Ints

_FEWEST_VISITS = 30
_INFLATION = 1.25
_ARCHIVED = 64
_FEWEST_EXTRA = 4
_SCALAR_WORK = 100_000
"""What the moves on one share, or on the errors, take as long as."""
_FIRST_ARCHIVE = np.random.default_rng(0).normal(size=(2, _ARCHIVED))


def schedule(model: Model) -> Ints:
    """One sweep's moves on a channel, each as the bits of the blocks that it changes."""
    free = (model.curves.chances > 0).sum(axis=2).max(axis=0, initial=0)
    carryover, saturation, tail, drift = (1 << b for b in (CARRYOVER, SATURATION, TAIL, DRIFT))
    moves = [carryover, saturation]
    # A panel's sweep starts with a costly factorisation, so it makes more moves from each.
    if free[CARRYOVER] > 2 or len(model.series.outcome) > 1:
        moves += [carryover | saturation, saturation]
    moves += [tail] * int(free[TAIL] > 1) + [drift] * 2 * bool(model.drift.wanders.size)
    return np.array(moves, dtype=np.int64)


def prior_proposals(model: Model) -> Proposals:
    channels, blocks, variants = model.curves.chances.shape
    slots, terms = (channels, blocks, variants + 1), model.drift.wanders.size
    panel = len(model.series.outcome) > 1
    curves = CurveProposals(
        np.zeros((*slots, 2)),
        np.tile([1.0, 0.0, 1.0], (*slots, 1)),
        np.tile(_FIRST_ARCHIVE, (*slots, 1, 1)),
        model.curves.chances,
        switching=False,
        caution=3.0 if panel else 1.0,
    )
    moves = schedule(model)
    return Proposals(
        curves,
        np.zeros((channels, terms)),
        np.tile(np.diag(np.where(model.drift.wanders, 0.3, 1.0)), (channels, 1, 1)),
        np.full(channels, 0.7),
        moves,
        np.full(channels, max(len(moves), 4)),
        Rhythm(2, curves_every=1, errors_every=2 + panel, error_rounds=2, option_rounds=3),
        set_weights=np.r_[0.0, np.full(len(model.series.column_sets) - 1, -np.inf)],
        stand_ins=np.tile([-1.0, 1.5], (model.shrinkage.group.max() + 1, 1)),
    )


def with_demand_pinned(proposals: Proposals) -> Proposals:
    """For the grid's chains, in which hidden demand has one shape and needs no further offers."""
    return proposals._replace(rhythm=proposals.rhythm._replace(option_rounds=1))


def lightened(proposals: Proposals, model: Model) -> Proposals:
    """For chains that are reweighted: more draws of the shares, which are cheap and on which the
    weights depend, and fewer of what costs much or hardly moves an ROI."""
    regions, columns, periods = model.series.basis.shape
    moves = np.round(1 + 3 * proposals.coupling**2).astype(np.int64) + 2 * model.drift.wanders.any()
    # Costs in multiplications, roughly. A slow step is best repeated as the root of its cost.
    factoring = regions * periods * columns * (columns + periods * (regions > 1)) + _SCALAR_WORK
    moving = moves.sum() * regions * periods * (columns + model.lags + 60)
    ratio = factoring / (moving + _SCALAR_WORK * len(moves))
    every, wait = (2, 7.0) if regions == 1 else (3, 3.0)
    cycles = min(max(round(wait * ratio**0.5), 1), 6)
    rhythm = Rhythm(2, every, errors_every=every * cycles, error_rounds=2, option_rounds=1)
    return proposals._replace(moves=moves, rhythm=rhythm)


def for_laggards(usual: Ints, moves: Ints, ess: Floats) -> Ints:
    """Sampling ends with the slowest channel, so it gets more moves the further it lags, up to as
    many as all channels usually make. `ess` is what `moves` gave."""
    if not np.isfinite(ess).all():
        return moves
    lag = np.median(ess) / ess
    lagging = lag > max(lag.max() / 1.3, 1.4)
    extra = np.clip(
        usual * lag, _FEWEST_EXTRA, max(usual.sum() / lagging.sum().clip(1), _FEWEST_EXTRA)
    )
    return np.where(lagging, usual + extra.astype(np.int64), np.maximum(moves // 2, usual))


def tuned(proposals: Proposals, model: Model, layout: Layout, draws: Floats) -> Proposals:
    """`draws` is (draws, recorded quantities)."""
    signal = layout.view(draws, "signal")
    scales = np.log(layout.view(draws, "group_scales"))
    proposals = proposals._replace(
        stand_ins=np.c_[scales.mean(axis=0), np.maximum(scales.std(axis=0), 0.7)],
        curves=_tuned_curves(proposals.curves, model, layout, draws),
        coupling=(signal / (signal + 2.0)).mean(axis=0),
    )
    if not model.drift.wanders.size:
        return proposals
    drift = layout.view(draws, "drift").transpose(1, 0, 2)
    mean = drift.mean(axis=1)
    covariance = (drift - mean[:, None]).mT @ (drift - mean[:, None]) / len(draws)
    # Few draws overstate the correlations.
    identity = np.eye(mean.shape[1])
    covariance = covariance * (1 + identity * (0.05 + 20 / len(draws))) + 1e-5 * identity
    return proposals._replace(drift_mean=mean.copy(), drift_root=np.linalg.cholesky(covariance))


def _tuned_curves(
    old: CurveProposals, model: Model, layout: Layout, draws: Floats
) -> CurveProposals:
    """A variant that the draws hardly visited keeps the proposal that it had."""
    points = layout.view(draws, "coordinates").transpose(1, 2, 3, 0)
    visited = layout.view(draws, "variants").transpose(1, 2, 0)[:, :, None]
    visited = visited == np.arange(old.chances.shape[2])[:, None]
    visits = visited.sum(axis=-1)
    chances = old.chances
    if old.switching:
        prior = np.sqrt(model.curves.chances)
        chances = 0.5 * prior / prior.sum(axis=2, keepdims=True) + 0.5 * visits / len(draws)

    enough = np.nonzero(visits >= _FEWEST_VISITS)
    inside, count = visited[enough], visits[enough]
    x, y = points[enough[:2]].transpose(1, 0, 2)
    mean_x, mean_y, xx, xy, yy = (
        np.einsum("nd,nd->n", inside, values) / count for values in (x, y, x * x, x * y, y * y)
    )
    # Few visits understate the spread and overstate the correlation.
    doubt = 10.0 / count
    variance_x, variance_y = (
        _INFLATION * (1 + doubt) * (square - mean * mean) + 0.01 * doubt + 1e-8
        for square, mean in ((xx, mean_x), (yy, mean_y))
    )
    first = np.sqrt(variance_x)
    cross = _INFLATION * (xy - mean_x * mean_y) / first
    second = np.sqrt(variance_y - cross * cross)
    spaced = (np.cumsum(count) - count)[:, None] + np.arange(_ARCHIVED) * count[
        :, None
    ] // _ARCHIVED
    along = (x[inside][spaced] - mean_x[:, None]) / first[:, None]
    across = (y[inside][spaced] - mean_y[:, None] - cross[:, None] * along) / second[:, None]

    mean, root, archive = old.mean.copy(), old.root.copy(), old.archive.copy()
    mean[enough], root[enough] = np.c_[mean_x, mean_y], np.c_[first, cross, second]
    archive[enough] = np.stack([along, across], axis=1)
    return old._replace(mean=mean, root=root, archive=archive, chances=np.array(chances, order="C"))
