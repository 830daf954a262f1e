"""What the source of a report gives away."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import uncurse
from uncurse import Caveat, InputError
from uncurse.findings import Findings
from uncurse.report import charts
from uncurse.report.html import report
from uncurse.report.precision import as_drawn

DATES = pd.date_range("2024-01-01", periods=60, freq="W")
REVENUE = np.random.default_rng(0).normal(1.2e6, 1e5, 60).round(2)


def line_of(values, **options):
    frame = pd.DataFrame({"date": DATES[: len(values)], "y": values})
    return charts.lines(frame, "date", [charts.Line("y", "y")], axis="y", **options).panels[0]


def drawn(panel, field):
    return np.array([row[field] for row in panel["data"]["values"]])


def test_revenue_is_held_to_a_pixel_and_dates_exactly():
    panel = line_of(REVENUE)
    held = as_drawn(panel)
    np.testing.assert_array_equal(drawn(held, "y0"), REVENUE.round(-3))
    np.testing.assert_array_equal(drawn(held, "x"), drawn(panel, "x"))
    np.testing.assert_array_equal(drawn(panel, "y0"), REVENUE)


@given(st.lists(st.floats(-(2**40), 2**40, width=32), min_size=2, max_size=30), st.booleans())
def test_no_point_moves_by_a_pixel(values, zero):
    panel = line_of(values, zero=zero)
    exact = drawn(panel, "y0")
    if span := np.ptp([*exact, *[0] * zero]):
        assert np.abs(drawn(as_drawn(panel), "y0") - exact).max() <= span / panel["height"]


def test_small_values_keep_their_place_on_a_log_axis():
    frame = pd.DataFrame({"estimate": [1.23456e-4, 98765.4]}).eval("low = estimate / 2")
    panel = charts.forest(frame.assign(high=frame["estimate"]), axis="x", log=True).panels[0]
    assert list(drawn(as_drawn(panel), "estimate")) == [1.23e-4, 98800]


def test_a_saved_report_holds_no_exact_amounts(toys):
    result = uncurse.toy(pd.DataFrame({"label": list("abcde"), "value": REVENUE[:5]}))
    specs = re.findall(r'<script type="application/json">(.*?)</script>', report(result.findings))
    assert specs
    assert not any(f"{amount:.0f}"[:6] in "".join(specs) for amount in REVENUE[:5])
    assert all(map(json.loads, specs))
    assert "This file reveals the names and amounts" in report(result.findings)


def business(money, outcome):
    """The same result, in other units of money and of the outcome."""
    roi = np.array([2.0, 0.5]) * outcome / money
    columns = {
        "raw": 2 * roi,
        "estimate": roi,
        "low": roi / 2,
        "high": 4 * roi,
        "p_best": [0.9, 0.1],
    }
    columns |= {
        "spend": money * np.array([300, 100]),
        "contribution": outcome * np.array([600, 50]),
    }
    table = pd.DataFrame(columns | {"new_amount": money * 77}, ["tv2", "radio"])
    series = dict.fromkeys(["outcome", "fitted", "baseline"], outcome * REVENUE)
    doubt = Caveat("odd", f"tv2 spent ${money * 1234.5:,} on 2024-03-03, 40% of {money}k.")
    frames = {"table": table, "timeline": pd.DataFrame(series).assign(date=DATES)}
    return Findings("mmm", frames, {"total": outcome}, (doubt,), options={"budget": money})


def test_an_indexed_report_is_the_same_whatever_the_amounts():
    page = report(business(1, 1), indexed=True)
    assert page == report(business(4096, 32), indexed=True)
    assert "tv2 spent $… on 2024-03-03, 40% of …." in page
    assert all(f">{cell}<" in page for cell in ("160", "40", "75%", "92%"))


def test_a_result_with_nothing_to_index_says_so():
    findings = replace(business(1, 1), frames={"table": pd.DataFrame({"count": [123456]})})
    assert "nothing that can be shown" in report(findings, indexed=True)


def test_rows_of_different_units_are_not_indexed_against_each_other():
    def page(size):
        rows = {"lift": size * np.array([2, 1, 3]), "relative_lift": [0.2, 0.1, 0.3]}
        table = pd.DataFrame(rows, ["estimate", "low", "high"]).T
        return report(Findings("experiment read", {"table": table}), indexed=True)

    assert page(10) == page(5000)
    assert "by 20% (10% to 30%)" in page(10)


def test_any_job_can_save_it(toys, toy_table, tmp_path):
    uncurse.toy(toy_table, out=tmp_path / "out", indexed=True)
    assert "in indices and shares" in (tmp_path / "out" / "report.html").read_text()
    with pytest.raises(InputError, match="needs 'out'"):
        uncurse.toy(toy_table, indexed=True)
