"""A row that may belong to no population keeps room for its own value."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import uncurse
from uncurse.stats.pooling import pool
from uncurse.stats.pooling.standouts import standout_room


def rows(count=40, top=3.2):
    equal = stats.norm.ppf((np.arange(count - 1) + 0.5) / (count - 1))
    return pd.DataFrame({"arm": range(count), "estimate": np.append(equal, top), "se": 1.0})


@pytest.mark.parametrize(("count", "top"), [(40, 3.2), (1000, 4.0)])
def test_the_outer_end_is_that_of_the_contaminated_prior(count, top):
    frame = rows(count, top)
    found = uncurse.rank(frame, label="arm", draws=100).table.iloc[-1]
    plain = pool(frame["estimate"], frame["se"]).summary()
    assert found["estimate"] == pytest.approx(plain.estimate[-1])
    assert found["low"] == pytest.approx(plain.low[-1])
    # If the other rows are exactly equal, the row is one of them or stands alone.
    share = 8 / count
    odds = share / (1 - share) * stats.norm.pdf(top, 0, 37**0.5) / stats.norm.pdf(top)
    apart = (odds / (1 + odds) - share) / (1 - share)
    assert found["high"] == pytest.approx(top + stats.norm.isf(0.05 / apart), abs=0.35)
    assert found["high"] > plain.high[-1] + 0.3


def test_ordinary_rows_and_those_that_say_little_get_no_room():
    pooled = pool(np.append(rows()["estimate"], 50), [*[1] * 40, 100])
    room = standout_room(pooled, pooled.summary(), 0.9)
    assert not room[:, 5:34].any()
    assert room[:, -1].max() < 0.01


def test_lifts_inherit_the_room_and_the_verdict_keeps_its_end(monkeypatch):
    hits = np.r_[500, np.round(500 + 22 * rows(20)["estimate"])]
    frame = pd.DataFrame({"arm": range(21), "conversions": hits, "visitors": 10_000})
    found = uncurse.rank(frame, label="arm", control="0").table.iloc[-1]
    monkeypatch.setattr("uncurse.jobs.rank.columns.standout_room", lambda *_: np.zeros((2, 21)))
    plain = uncurse.rank(frame, label="arm", control="0").table.iloc[-1]
    for end in ("high", "lift_high", "relative_lift_high"):
        assert found[end] > plain[end]
    assert found[["lift", "lift_low"]].tolist() == plain[["lift", "lift_low"]].tolist()


def test_few_rows_get_room_for_the_shape_of_their_population(monkeypatch):
    def widths(rows):
        cells = pd.DataFrame({"estimate": np.resize([-1.5, -0.5, 0.5, 1.5], rows), "se": 1.0})
        table = uncurse.rank(cells, draws=100, pairs=False).table
        return (table["high"] - table["low"]).mean()

    roomy = np.array([widths(8), widths(40)])
    monkeypatch.setattr("uncurse.jobs.rank.columns.for_any_shape", lambda *given: given[-1])
    few, many = roomy / [widths(8), widths(40)]
    assert 1 == many < 1.05 < few < 1.125
