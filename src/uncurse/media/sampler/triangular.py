"""The upper Cholesky factor U of a precision U'U, and solves with it. All work in place, on as many
rows and columns as their vector has."""

import math

from uncurse.media.compilation import step
from uncurse.media.vectors import add, assign, clear, dot, scale, subtract
from uncurse.stats.arrays import Floats


@step
def factorise(upper: Floats, work: Floats) -> None:
    """Overwrite the upper triangle with U. A row with no precision at all, such as padding, gets a
    diagonal of one."""
    for i in range(work.size):
        for k in range(i):
            work[k] = upper[k, i]
        row = upper[i][i : work.size]
        subtract(row, work[:i], upper, i)
        row[0] = row[0] if row[0] > 0.0 else 1.0
        scale(row, 1.0 / math.sqrt(row[0]))


@step
def solve_forward(upper: Floats, vector: Floats) -> None:
    """vector = U'^-1 vector."""
    for i in range(vector.size):
        vector[i] /= upper[i, i]
        add(vector[i + 1 :], -vector[i], upper[i][i + 1 :])


@step
def solve_back(upper: Floats, vector: Floats) -> None:
    """vector = U^-1 vector."""
    for i in range(vector.size - 1, -1, -1):
        vector[i] = (vector[i] - dot(vector[i + 1 :], upper[i][i + 1 :])) / upper[i, i]


@step
def invert(upper: Floats, out: Floats, work: Floats) -> None:
    """out = (U'U)^-1 = R'R, for R = U'^-1. Spoils U, and takes whole rows, padding included."""
    for i in range(work.size):
        for k in range(i):
            work[k] = upper[k, i]
        clear(out[i])
        out[i, i] = 1.0
        row = out[i][: i // 8 * 8 + 8]
        subtract(row, work[:i], out, 0)
        scale(row, 1.0 / upper[i, i])
    row = upper[0][: (work.size + 7) // 8 * 8]
    for i in range(work.size):
        for k in range(i, work.size):
            work[k] = -out[k, i]
        clear(row)
        subtract(row, work[i:], out[i:], 0)
        assign(out[i][: row.size], 1.0, row)
