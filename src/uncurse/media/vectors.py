"""The vector arithmetic that compiled code is made of. Nothing here allocates."""

import math
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from uncurse.media.compilation import inlined, step
from uncurse.stats.arrays import Floats
from uncurse.stats.normal_tail import mills_polynomial

LANES = 32
"""Doubles that one turn of an unrolled vector loop takes. Leftovers are several times slower."""


def padded(length: int) -> int:
    return -(-length // LANES) * LANES


def aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line: a vector load that straddles two costs double."""
    size = math.prod(shape)
    spare = np.zeros(size + LANES)
    start = -spare.__array_interface__["data"][0] % 64 // spare.itemsize
    return spare[start : start + size].reshape(shape)


def _reinterpreter(source: Any, target: Any) -> Any:
    def reinterpret(_context: Any, _value: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), generate

    return intrinsic(reinterpret)


_as_float = _reinterpreter(numba.int64, numba.float64)
_as_bits = _reinterpreter(numba.float64, numba.int64)
_LN2 = math.log(2.0)
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@inlined
def exp(x: float) -> float:
    """exp to 3e-10, saturating at +-100. Unlike the C library's, it vectorises."""
    x = x if x > -100.0 else -100.0
    x = x if x < 100.0 else 100.0
    power = np.floor(x / _LN2 + 0.5)
    r = x - power * _LN2
    q = r * r  # Grouped as by Estrin (1960), since Horner's steps each wait for the last.
    tail = (1 / 24 + r / 120) + q * ((1 / 720 + r / 5040) + q / 40320)
    series = (1.0 + r) + q * (1 / 2 + r / 6) + (q * q) * tail
    return float(series * _as_float((np.int64(np.int32(power)) + 1023) << 52))


@inlined
def log(x: float) -> float:
    """log of a positive normal number to 3e-11. Unlike the C library's, it vectorises."""
    bits = _as_bits(x)
    power = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = _as_float(bits - (power << 52))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    q = s * s
    tail = (2 / 5 + q * (2 / 7)) + (q * q) * (2 / 9 + q * (2 / 11))
    series = (2.0 + q * (2 / 3)) + (q * q) * tail
    return float(s * series + np.int32(power) * _LN2)


_MILLS = mills_polynomial(13).convert(kind=np.polynomial.Polynomial, domain=(0, 1 / 4)).coef
"""In powers of u = 8 t - 1 = (4 - x) / (4 + x), since those of t would cancel."""


@inlined
def mills_ratio(x: float) -> float:
    """Phi(-x) / phi(x) for x >= 0, to 2e-10."""
    inverse = 1.0 / (4.0 + x)
    u = (4.0 - x) * inverse
    even = odd = 0.0
    for k in range(12, -1, -2):
        even, odd = even * (u * u) + _MILLS[k], odd * (u * u) + _MILLS[k + 1]
    return float((even + u * odd) * inverse)


@step
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(left.size):
        total += left[i] * right[i]
    return total


@step
def add(target: Floats, weight: float, source: Floats) -> None:
    for i in range(target.size):
        target[i] += weight * source[i]


@step
def assign(target: Floats, weight: float, source: Floats) -> None:
    for i in range(target.size):
        target[i] = weight * source[i]


@step
def scale(target: Floats, weight: float) -> None:
    for i in range(target.size):
        target[i] *= weight


@step
def clear(target: Floats) -> None:
    for i in range(target.size):
        target[i] = 0.0


@step
def dots(rows: Floats, vector: Floats, out: Floats) -> None:
    """out = rows @ vector, over the first `out.size` rows and `vector.size` columns."""
    blocked = out.size - out.size % 4
    for k in range(0, blocked, 4):
        a, b, c, d = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        sum_a = sum_b = sum_c = sum_d = 0.0
        for i in range(vector.size):
            sum_a += a[i] * vector[i]
            sum_b += b[i] * vector[i]
            sum_c += c[i] * vector[i]
            sum_d += d[i] * vector[i]
        out[k], out[k + 1], out[k + 2], out[k + 3] = sum_a, sum_b, sum_c, sum_d
    for k in range(blocked, out.size):
        out[k] = dot(vector, rows[k])


@step
def subtract(target: Floats, weights: Floats, rows: Floats, start: int) -> None:
    """target -= weights @ rows[:, start:], over as many rows and columns as those two have."""
    blocked = weights.size - weights.size % 4
    for k in range(0, blocked, 4):
        a, b = rows[k][start:], rows[k + 1][start:]
        c, d = rows[k + 2][start:], rows[k + 3][start:]
        w_a, w_b, w_c, w_d = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for i in range(target.size):
            target[i] -= w_a * a[i] + w_b * b[i] + w_c * c[i] + w_d * d[i]
    for k in range(blocked, weights.size):
        add(target, -weights[k], rows[k][start:])


@step
def paired_dots(rows: Floats, left: Floats, right: Floats, out: Floats, other: Floats) -> None:
    """`dots` for two vectors at once, which reads each row half as often."""
    blocked = out.size - out.size % 4
    for k in range(0, blocked, 4):
        a, b, c, d = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        sum_a = sum_b = sum_c = sum_d = other_a = other_b = other_c = other_d = 0.0
        for i in range(left.size):
            x, y = left[i], right[i]
            sum_a, other_a = sum_a + a[i] * x, other_a + a[i] * y
            sum_b, other_b = sum_b + b[i] * x, other_b + b[i] * y
            sum_c, other_c = sum_c + c[i] * x, other_c + c[i] * y
            sum_d, other_d = sum_d + d[i] * x, other_d + d[i] * y
        out[k], out[k + 1], out[k + 2], out[k + 3] = sum_a, sum_b, sum_c, sum_d
        other[k], other[k + 1], other[k + 2], other[k + 3] = other_a, other_b, other_c, other_d
    for k in range(blocked, out.size):
        out[k], other[k] = dot(left, rows[k]), dot(right, rows[k])


@step
def paired_subtract(
    left: Floats, right: Floats, weights: Floats, other: Floats, rows: Floats, start: int
) -> None:
    """`subtract` from two targets at once, which reads each row half as often."""
    blocked = weights.size - weights.size % 4
    for k in range(0, blocked, 4):
        a, b = rows[k][start:], rows[k + 1][start:]
        c, d = rows[k + 2][start:], rows[k + 3][start:]
        w_a, w_b, w_c, w_d = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        v_a, v_b, v_c, v_d = other[k], other[k + 1], other[k + 2], other[k + 3]
        for i in range(left.size):
            at_a, at_b, at_c, at_d = a[i], b[i], c[i], d[i]
            left[i] -= w_a * at_a + w_b * at_b + w_c * at_c + w_d * at_d
            right[i] -= v_a * at_a + v_b * at_b + v_c * at_c + v_d * at_d
    for k in range(blocked, weights.size):
        add(left, -weights[k], rows[k][start:])
        add(right, -other[k], rows[k][start:])


@step
def interpolate(table: Floats, place: float) -> float:
    """The table's value at a fractional index, and its end value beyond either end."""
    place = min(max(place, 0.0), table.size - 1.000001)
    below = int(place)
    return float(table[below] + (place - below) * (table[below + 1] - table[below]))
