"""Carryover and saturation: how exposure over time becomes a response.

Stored results hold a `Curve` for each draw, in periods and typical exposures. So the formulas here
are part of the stored format, and the priors, which are in `curve_priors.py`, are not.
"""

import math
from typing import NamedTuple

from uncurse.media.compilation import inlined, step
from uncurse.media.vectors import add, assign, clear, exp, log, scale
from uncurse.stats.arrays import Floats

CARRYOVERS = ("geometric", "delayed", "weibull_cdf", "weibull_pdf")
SATURATIONS = ("hill", "logistic", "michaelis_menten")
_GEOMETRIC, _DELAYED, _WEIBULL_CDF = range(3)
_HILL, _LOGISTIC = range(2)

_DARK = 1e-6
_TINY = 1e-100
_NEGLIGIBLE = 1e-13


class Curve(NamedTuple):
    """One channel's response. Every field is a float, so that a curve is a row of an array."""

    carryover: float
    """Its place in `CARRYOVERS`."""
    lag_scale: float
    """In periods: the decay time, the width of a delayed hump, or the Weibull scale."""
    lag_shape: float
    """The lag of a delayed hump's peak, or the Weibull shape."""
    saturation: float
    """Its place in `SATURATIONS`."""
    half: float
    """The exposure, in typical active periods, at which the response is half its ceiling."""
    slope: float
    """Of a Hill curve."""
    saturates_first: float
    """1 if each period's exposure saturates before it carries over."""
    tail_share: float
    """The part of the response that arrives slowly, as a brand's does."""
    tail_retention: float
    """How much of that part's stock lasts from one period to the next."""


@step
def curve_of(row: Floats) -> Curve:
    return Curve(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8])


@inlined
def _weibull_survival(time: float, shape: float) -> float:
    return exp(-exp(shape * log(time + _TINY)))


@step
def carryover_weights(curve: Curve, out: Floats) -> None:
    """The share of one period's exposure that acts at each lag; the shares sum to one."""
    rate, shape = 1.0 / curve.lag_scale, curve.lag_shape
    if curve.carryover == _GEOMETRIC:
        for lag in range(out.size):
            out[lag] = exp(-lag * rate)
    elif curve.carryover == _DELAYED:
        for lag in range(out.size):
            out[lag] = exp(-(lag - shape) * rate * (lag - shape) * rate)
    else:
        for lag in range(out.size):
            out[lag] = _weibull_survival(lag * rate, shape)
        if curve.carryover != _WEIBULL_CDF:
            for lag in range(out.size - 1):
                out[lag] -= out[lag + 1]
            out[out.size - 1] -= _weibull_survival(out.size * rate, shape)
    total = 0.0
    for lag in range(out.size):
        total += out[lag]
    scale(out, 1.0 / total)


@step
def carry_over(exposure: Floats, weights: Floats, out: Floats) -> None:
    """Convolve. `exposure` starts `weights.size - 1` periods before `out`."""
    longest = felt = weights.size - 1
    while felt > 0 and weights[felt] < _NEGLIGIBLE:
        felt -= 1
    clear(out)
    blocked = min(felt + 4 - felt % 4, weights.size - weights.size % 4)
    for lag in range(0, blocked, 4):
        earlier = exposure[longest - lag - 3 :]
        a, b, c, d = weights[lag + 3], weights[lag + 2], weights[lag + 1], weights[lag]
        for t in range(out.size):
            out[t] += a * earlier[t] + b * earlier[t + 1] + c * earlier[t + 2] + d * earlier[t + 3]
    for lag in range(blocked, felt + 1):
        add(out, weights[lag], exposure[longest - lag :])


@step
def saturate(curve: Curve, multiple: float, stock: Floats, out: Floats) -> None:
    """The response, between 0 and 1, to `multiple` times the stock."""
    half = curve.half / (multiple + _TINY)
    if curve.saturation == _HILL:
        log_half, slope = log(half), curve.slope
        for t in range(out.size):
            out[t] = log(stock[t] + _TINY)
        for t in range(out.size):
            out[t] = 1.0 / (1.0 + exp(slope * (log_half - out[t])))
    elif curve.saturation == _LOGISTIC:
        rate = math.log(3.0) / half
        for t in range(out.size):
            out[t] = 2.0 / (1.0 + exp(-rate * stock[t])) - 1.0
    else:
        for t in range(out.size):
            out[t] = stock[t] / (stock[t] + half)


@step
def respond(
    curve: Curve,
    multiple: float,
    exposure: Floats,
    stocked: bool,
    lag_weights: Floats,
    stock: Floats,
    out: Floats,
) -> None:
    """Carry over and saturate `multiple` times the exposure, in the curve's order.

    `stock` is as long as `exposure`, and holds the first of the two stages afterwards. `stocked`
    says that it already holds the exposure carried over, which is then not done again.
    """
    first = curve.saturates_first > 0.0
    if first:
        saturate(curve, multiple, exposure, stock)
    if first or not stocked:
        carryover_weights(curve, lag_weights)
        carry_over(stock if first else exposure, lag_weights, out if first else stock[: out.size])
    if not first:
        saturate(curve, multiple, stock, out)


@step
def add_tail(curve: Curve, response: Floats, earlier: int, out: Floats) -> None:
    """out = (1 - s) r + s b, where b[t] = k b[t - 1] + (1 - k) r[t] is the slow stock.

    Before the first period, b is the mean of the first `earlier` responses, or 0 if the channel
    starts from nothing.
    """
    share, kept = curve.tail_share, curve.tail_retention
    if share == 0.0:
        assign(out, 1.0, response)
        return
    slow, count = 0.0, min(earlier, out.size)
    for t in range(count if response[0] > _DARK else 0):
        slow += response[t] / count
    for t in range(out.size):
        value = response[t]
        slow = kept * slow + (1.0 - kept) * value
        out[t] = value + share * (slow - value)


@step
def effectiveness(coefficients: Floats, basis: Floats, out: Floats) -> None:
    """out = exp(coefficients @ basis): each period's factor on a channel's response."""
    clear(out)
    for j in range(coefficients.size):
        add(out, coefficients[j], basis[j])
    for t in range(out.size):
        out[t] = exp(out[t])
