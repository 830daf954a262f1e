import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uncurse.report import charts
from uncurse.report.palette import TONES

BUILDERS = [
    lambda frame: charts.forest(frame, axis="x", raw="raw"),
    lambda frame: charts.forest(frame, axis="x", raw="raw", log=True),
    lambda frame: charts.bars(frame, {"Raw": "raw"}, axis="x"),
    lambda frame: charts.slopes(frame, axis="x"),
    lambda frame: charts.specification_curve(frame, ["choice"], axis="x", winner=0),
    lambda frame: charts.lines(frame, "raw", [charts.Line("low", "Low")], axis="x", by="choice"),
    lambda frame: charts.areas(frame, "raw", {"Low": "low"}, axis="x"),
    lambda frame: charts.scatter(frame, "raw", "low", x_axis="x", axis="y", group="choice"),
    lambda frame: charts.heat_map(frame.drop(columns="choice"), label="x"),
    lambda frame: charts.histogram(frame["raw"], axis="x"),
]


def frame_of(values):
    columns = dict.fromkeys(["raw", "estimate", "low", "high"], np.array(values, dtype=float))
    return pd.DataFrame(columns).assign(choice="a")


def rows(drawing):
    return drawing.panels[0]["data"]["values"]


@given(st.lists(st.floats(width=32), max_size=4))
def test_any_values_give_strict_json(values):
    for build in BUILDERS:
        assert json.dumps(build(frame_of(values)).panels, allow_nan=False)


@pytest.mark.parametrize("build", BUILDERS[:-1])
def test_large_data_is_thinned_and_says_so(build):
    drawing = build(frame_of(np.arange(1, 50_001)))
    assert len(rows(drawing)) <= 2500
    assert "of 50,000" in drawing.remark


def test_a_thinned_curve_keeps_its_ends_and_its_winner():
    drawing = charts.specification_curve(
        frame_of(np.arange(9999)[::-1]), ["choice"], axis="x", winner=4321, most=10
    )
    drawn = {row["estimate"]: row["series"] for row in rows(drawing)}
    assert (min(drawn), max(drawn), drawn[9998 - 4321]) == (0, 9998, "Winner")


def test_a_forest_keeps_repeated_names_apart_and_unbounded_limits_visible():
    frame = frame_of([1, 2]).set_axis(["tv", "tv"]).assign(high=[3, np.inf])
    drawing = charts.forest(frame, axis="ROI", raw="raw")
    first, second = rows(drawing)
    assert first["name"] != second["name"]
    assert second["end"] > first["end"] == 3
    assert "without a limit" in drawing.remark
    assert [key.colour for key in drawing.legend] == [TONES["honest"], TONES["raw"]]


def test_dates_are_drawn_on_their_own_day():
    frame = pd.DataFrame({"day": np.array(["1970-01-02"], "datetime64[D]"), "y": [1]})
    drawing = charts.lines(frame, "day", [charts.Line("y", "y")], axis="y")
    assert rows(drawing)[0]["x"] == 86_400_000


def test_a_histogram_counts_every_finite_value():
    drawing = charts.histogram([1, 1 + 1e-15, np.nan], axis="x")
    assert sum(row["count"] for row in rows(drawing)) == 2
    assert drawing.remark.startswith("1 missing")
