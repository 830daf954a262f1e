"""The standard error of one score, from the size of the validation set or for want of it."""

import numpy as np

from uncurse.stats.arrays import Floats

SMALL_SET = 100
"""Where nothing gives the number of validation examples, intervals allow for so few."""
_LOSS_VARIATION = 2**0.5
"""A loss's standard deviation over its mean, from example to example: that of squared normal
errors. Absolute errors and log losses usually vary less."""


def rate_errors(rates: Floats, size: Floats | float) -> Floats:
    """Binomial errors, sqrt(p (1 - p) / n), with p = (hits + 1) / (n + 2) so that a perfect rate
    has one too. A leading rate is partly luck, so it gets the error of a rate that is lower by 1.5
    errors, though not below the median.
    """

    def error(rate: Floats) -> Floats:
        eased = (rate * size + 1) / (size + 2)
        return np.asarray(np.sqrt(eased * (1 - eased) / size))

    return error(np.maximum(np.minimum(rates, np.median(rates)), rates - 1.5 * error(rates)))


def rate_end(rates: Floats, errors: Floats, size: Floats) -> Floats:
    """The true rate p from which each of `rates` lies so many of p's own `errors` away: an end of
    Wilson's interval, the upper one for positive `errors`. Near 0 or 1 it is the further end,
    because a rate that is less perfect is also noisier.
    """
    pull = errors**2 / size
    reach = np.sign(errors) * np.sqrt(pull * rates * (1 - rates) + pull**2 / 4)
    return np.asarray((rates + pull / 2 + reach) / (1 + pull))


def loss_errors(losses: Floats, size: Floats | float) -> Floats:
    """Errors in proportion to each mean loss. A diverged trial gets the median's."""
    return np.asarray(np.minimum(losses, np.median(losses)) * _LOSS_VARIATION / np.sqrt(size))


def fewest_examples(rates: Floats) -> int:
    """`SMALL_SET`, or fewer if every rate is a count out of fewer, to three decimals.

    Digits never narrow an interval: an AUC, for one, is a count out of thousands of pairs.
    """
    distinct = np.unique(rates)[-200:, None]
    sizes = np.arange(5, SMALL_SET)
    fits = (np.abs(distinct * sizes - np.round(distinct * sizes)) <= 5.01e-4 * sizes).all(axis=0)
    return int(sizes[fits][0]) if fits.any() and len(distinct) > 2 else SMALL_SET


def likely_examples(rates: Floats) -> int | None:
    """The number of examples that accuracies appear to be counts of. It may move an estimate, and
    must never narrow an interval.

    Balanced accuracies and means over folds have large, odd denominators of their own, so a large
    number must be round. A power of ten may only be rounding.
    """
    distinct = np.unique(rates)[-200:, None]
    sizes = np.append(np.arange(SMALL_SET, 2000), np.arange(2000, 100_001, 500))
    # The tolerance admits rates that were stored in single precision.
    fits = (np.abs(distinct * sizes - np.round(distinct * sizes)) < 2e-7 * sizes).all(axis=0)
    size = int(sizes[fits][0]) if fits.any() and len(distinct) >= 8 else None
    return None if size is None or np.log10(size) % 1 == 0 else size


def assumed_errors(scores: Floats) -> Floats:
    """Errors on a small validation set of signed scores that are no rates.

    A loss's error is in proportion to it. Where the best tenth of the losses differ severalfold,
    training is unstable, and the error is half their range. Other scores may have their zero
    anywhere, so theirs is also at least twice the spread of the better half of the field.
    """
    size, middle = np.abs(scores), np.median(scores)
    if (scores < 0).all():
        unstable = min((np.quantile(size, 0.1) - size.min()) / 2, 3 * size.min())
        return loss_errors(size, SMALL_SET).clip(min=float(unstable))
    spread = np.sqrt(np.mean((scores[scores >= middle] - middle) ** 2))
    return np.full(len(scores), max(size[scores.argmax()] / SMALL_SET**0.5, 2 * spread))
