from dataclasses import replace

import numpy as np
import pytest
from media import oracle

from uncurse.jobs.mmm.summaries import marginal_draws, response_draws
from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.migration import earlier_effects
from uncurse.media.migration.design import earlier_design

MARKET = oracle.small_market(0, channels=2)
MULTIPLES = np.array([0.5, 1.0, 2.0])


def hill(midpoint, steepness):
    """As format 1 stored it."""
    drawn = {
        "coordinates": np.tile([[0.0, 0.0], [midpoint, steepness]], (1, 2, 1, 1)),
        "forms": np.zeros((1, 2, 2)),
        "amplitude": np.ones((1, 2, 1)),
    }
    design = earlier_design(MARKET, Specification(), Assumptions(), [])
    media = earlier_effects(design, MARKET, drawn)
    return media, replace(media, steepest=np.inf).contributions(MARKET, MULTIPLES)


def test_a_curve_that_fits_one_peak_does_not_explode_beyond_the_data():
    curves, unlimited = hill(2.5, 4.5)
    recorded = unlimited[0, ..., 1]
    assert (unlimited[0, ..., 2] > 1000 * recorded).all()
    doubled = response_draws(MARKET, curves, MULTIPLES, recorded)[0, ..., 2]
    assert doubled / recorded == pytest.approx(8)
    assert marginal_draws(MARKET, curves, recorded)[0] / recorded == pytest.approx(3, rel=1e-3)


def test_an_ordinary_s_curve_is_left_alone():
    curves, unlimited = hill(1.0, 1.2)
    found = response_draws(MARKET, curves, MULTIPLES, unlimited[0, ..., 1])
    assert found == pytest.approx(unlimited)
