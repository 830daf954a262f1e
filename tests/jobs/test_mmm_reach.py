"""Reach and frequency as a channel's exposure."""

from functools import cache

import businesses
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uncurse.errors import InputError
from uncurse.jobs.demo.run import business_table
from uncurse.media.frequency import Reached, hill
from uncurse.media.synthetic.business import CONTROL_NAMES
from uncurse.media.synthetic.reach import simulate_reach
from uncurse.report.html import report

TRUTH = simulate_reach(2, roi=8.0)
NAME = business_table(TRUTH.business).columns[2 + TRUTH.channel]
TABLE = business_table(TRUTH.business).assign(people=TRUTH.reach, times=TRUTH.frequency)


def fit(table=TABLE, **options):
    roles = {"outcome": "revenue", "spend": "spend_*", "controls": CONTROL_NAMES}
    roles |= {"reach": f"{NAME}=people", "frequency": {NAME: "times"}}
    return businesses.fit(table, **roles | options)


@cache
def plain():
    return fit()


def test_a_strong_channel_shows_its_best_frequency():
    result = plain()
    best = result.frequencies.loc[NAME]
    assert best["low"] / 1.1 <= TRUTH.best <= best["high"] * 1.1
    assert best["high"] - best["low"] < (best["highest"] - best["lowest"]) / 2
    assert best["frequency"] == pytest.approx(np.average(TRUTH.frequency, weights=TRUTH.reach))
    assert list(result.table.index) == [name for name in TABLE if name.startswith("spend_")]
    assert not businesses.caveats(result, "frequency_assumed")
    assert "Above now" in repr(result)
    assert "How often to show an advert" in report(result.findings)


def test_the_stored_draws_are_those_of_the_table():
    result = plain()
    shares = result.arrays["fitted.reported"][:, TRUTH.channel]
    roi = shares * TABLE["revenue"].sum() / TABLE[NAME].sum()
    np.testing.assert_allclose(
        np.quantile(roi, [0.05, 0.95]), result.table.loc[NAME, ["low", "high"]].astype(float)
    )


def test_a_frequency_that_hardly_moves_is_not_measured():
    steady = (3 + 0.01 * np.sin(np.arange(len(TABLE)))) * (TRUTH.reach > 0)
    result = fit(TABLE.assign(times=steady, people=TABLE[NAME] * 30))
    assert businesses.caveats(result, "frequency_assumed")[0].rows == (NAME,)
    assert abs(result.frequencies["gain"][NAME]) < 0.01


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.floats(0.5, 15), st.floats(0.4, 6))
def test_the_best_frequency_is_what_a_search_finds(half, slope):
    reached, curve = (
        Reached(0, np.ones((1, 99)), np.linspace(1, 12, 99)[None], (1, 12)),
        (half, slope),
    )
    tried = np.linspace(*reached.tried, 3000)
    found = tried[(hill(tried, np.array(curve)) / tried).argmax()]
    assert reached.best(np.array([curve]))[0] == pytest.approx(found, abs=0.01)
    assert reached.exposure(np.array(curve), found).sum() >= 0.99 * reached.reach.sum()


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {"frequency": ()}, "go together"),
        (TABLE, {"period": "month"}, "does not add up"),
        (TABLE, {"frequency": "spend_tv_2=times"}, "spend_tv_2"),
        (TABLE.assign(times=TABLE["times"] / 100), {}, r"'times'.*row \d+.*at least 1"),
        (TABLE, {"reach": f"{NAME}=times", "frequency": f"{NAME}=people"}, "cannot be right"),
    ],
)
def test_bad_columns(table, options, message):
    with pytest.raises(InputError, match=message):
        fit(table, **options)
