"""A channel's column of the regression, from its parameters."""

from uncurse.media.compilation import step
from uncurse.media.curves import Curve, add_tail, effectiveness
from uncurse.media.model import (
    CARRYOVER,
    COORDINATE_REACH,
    KNOTS_PER_UNIT,
    SATURATION,
    TAIL,
    CurvePrior,
    DriftPrior,
    Media,
)
from uncurse.media.vectors import dot, exp, interpolate, scale
from uncurse.stats.arrays import Floats


@step
def _parameter(tables: Floats, coordinates: Floats, variants: Floats, block: int, k: int) -> float:
    place = (coordinates[block, k] + COORDINATE_REACH) * KNOTS_PER_UNIT
    return interpolate(tables[block, int(variants[block]), k], place)


@step
def curve_at(prior: CurvePrior, c: int, coordinates: Floats, variants: Floats) -> Curve:
    """Channel c's curve at these coordinates (3, 2) and variants (3,)."""
    tables, saturation = prior.quantiles[c], int(variants[SATURATION])
    slope = _parameter(tables, coordinates, variants, SATURATION, 1)
    stretch = exp(prior.shallow_stretch[c] * max(1.0 - slope, 0.0))
    return Curve(
        prior.forms[CARRYOVER, int(variants[CARRYOVER])],
        _parameter(tables, coordinates, variants, CARRYOVER, 0),
        _parameter(tables, coordinates, variants, CARRYOVER, 1),
        prior.forms[SATURATION, saturation],
        _parameter(tables, coordinates, variants, SATURATION, 0) * stretch,
        slope,
        prior.saturates_first[saturation],
        _parameter(tables, coordinates, variants, TAIL, 0),
        _parameter(tables, coordinates, variants, TAIL, 1),
    )


@step
def effectiveness_at(prior: DriftPrior, c: int, drift: Floats, work: Floats, out: Floats) -> None:
    for j in range(drift.size):
        work[j] = prior.centre[c, j] + prior.width[c, j] * drift[j]
    effectiveness(work, prior.basis, out)


@step
def scale_column(
    c: int,
    curve: Curve,
    response: Floats,
    heights: Floats,
    media: Media,
    observed: Floats,
    lags: int,
    tail_start: int,
    scales: Floats,
    column: Floats,
) -> None:
    """Overwrite `column` with the response, after its tail and times each period's effectiveness,
    scaled so that its coefficient is the channel's share; and `scales` with that scaling."""
    regions, periods = scales.size, heights.size
    stride, arms = periods + lags - 1, media.arms
    for g in range(regions):
        own = column[g * periods : (g + 1) * periods]
        add_tail(curve, response[g * stride :], tail_start, own)
        for t in range(periods):
            own[t] *= heights[t]
        scales[g] = media.total[c, g] / (dot(own, observed[g]) + 1e-100)
        scale(own, scales[g])
    for a in range(arms.test.size):
        lift = slow = 0.0
        # Both arms have the same past, so the difference of their slow stocks starts at zero.
        for t in range(arms.periods[a] if arms.channel[a] == c else 0):
            period = arms.first[a] + t
            change = response[arms.region[a] * stride + period] - response[arms.start[a] + t]
            slow = curve.tail_retention * slow + (1.0 - curve.tail_retention) * change
            lift += heights[period] * (change + curve.tail_share * (slow - change))
        column[regions * periods + a] = lift * scales[arms.region[a]] * arms.weight[a]
