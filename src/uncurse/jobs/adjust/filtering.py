"""A list that holds only the tests which passed: its effects, and its p-values."""

import numpy as np
from scipy.special import ndtri

from uncurse.errors import InputError
from uncurse.jobs.adjust.options import Options
from uncurse.jobs.adjust.reading import Effects, Tests
from uncurse.stats.arrays import Floats
from uncurse.stats.pooling.filtered import Listed, fit_listed
from uncurse.stats.pooling.likelihoods import Estimates

_MOST_ENDPOINTS = 5


def fit_if_filtered(tests: Tests, size: int, options: Options) -> Listed | None:
    """For the rows that are `known`. Without estimates, p-values stand for them if need be."""
    if options.filtered is False or not (tests.effects or options.filtered or options.filter_p):
        return None
    z = -ndtri(np.maximum(tests.p, 1e-300) / 2)
    effects = tests.effects or Effects(z, np.ones(len(z)), np.full(len(z), np.inf))
    known = effects.known
    if not np.isfinite(effects.se[known]).any():
        return None
    estimates = Estimates.of(effects.raw[known], effects.wide_se[known])
    listing = "endpoints" if len(estimates) <= _MOST_ENDPOINTS else "results"
    found = fit_listed(
        estimates, filtered=options.filtered, p=options.filter_p, tried=size, listing=listing
    )
    if found is None and (options.filtered or options.filter_p):
        raise InputError("A filter was named, but no listed test has a usable estimate or p-value.")
    return found


def given_listing(p: Floats, listed: Listed) -> Floats:
    """P-values among the tests of nothing that would have been listed, however many were run.

    Such a test's p-value has density 1 up to the filter's, and `leak` beyond it.
    """
    assert listed.filter is not None
    cut, leak = listed.filter.p, listed.filter.leak
    below = np.minimum(p, cut) + leak * np.maximum(p - cut, 0)
    return np.asarray(below / (cut + leak * (1 - cut)))
