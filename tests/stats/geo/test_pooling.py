"""Pooling a test with a model's draws."""

import numpy as np
import pytest
from scipy.stats import norm

from uncurse.stats.geo.pooling import pool

NORMAL = norm.ppf((np.arange(400) + 0.5) / 400)


def test_agreement_is_close_to_weighting_by_precision():
    found = pool(NORMAL, 0.8, 1.0, 1e6, 0.9)
    assert found.estimate == pytest.approx(0.4, abs=0.04)
    assert found.high - found.low == pytest.approx(2 * 1.645 / np.sqrt(2), rel=0.05)
    assert found.conflict < 0.05


def test_a_test_overrules_a_model_that_is_sure_and_wrong():
    found = pool(8 + 0.3 * NORMAL, 1.0, 0.3, 20, 0.9)
    assert found.low < 1 < found.high < 2 and found.conflict > 0.9
