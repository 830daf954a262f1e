"""What noise that carries over does to a selection. Columns are (terms, rows in order of time)."""

import numpy as np

from uncurse.stats.arrays import Floats
from uncurse.stats.student import critical_value

_ALARMS = 0.01
_NEIGHBOURS = {1: 1.0, 2: 0.5}


def has_noisy_measure(white: Floats, outcome: Floats) -> bool:
    """Whether a term of a whitened regression is a noisy measure of something slow.

    Whitening takes out what is slow and leaves the error, so that term's coefficient collapses. But
    the neighbouring periods measure the same thing, and so add to the term, with its sign (compare
    Griliches and Hausman, 1986). That is a t test of one more column, for each term that counts.
    """
    inverse = np.linalg.pinv(white @ white.T, hermitian=True)
    slopes = inverse @ (white @ outcome)
    errors = outcome - slopes @ white
    free = len(outcome) - len(white) - 1
    variance = errors @ errors / free
    counts = slopes**2 > 4 * variance * inverse.diagonal()
    counts[0] = False
    if not counts.any():
        return False
    signed = white[counts] * np.sign(slopes[counts, None])
    near = np.zeros_like(signed)
    for lag, weight in _NEIGHBOURS.items():
        near[:, lag:] += weight * signed[:, :-lag]
        near[:, :-lag] += weight * signed[:, lag:]
    near -= near @ white.T @ inverse @ white
    bar = critical_value(2 * _ALARMS / counts.sum(), free)
    return bool((near @ errors > bar * np.sqrt(variance * np.vecdot(near, near)) + 1e-9).any())
