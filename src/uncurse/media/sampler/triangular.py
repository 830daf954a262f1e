"""The upper Cholesky factor U of a precision U'U, and solves with it. All work in place, on as many
rows and columns as their vector has."""

import math

from uncurse.media.compilation import step
from uncurse.media.vectors import add, dot, scale, subtract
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
