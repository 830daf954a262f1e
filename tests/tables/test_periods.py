from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uncurse.errors import InputError
from uncurse.tables import read_periods, read_table


@pytest.mark.parametrize(
    "text",
    [
        *["2024-01-29", "2024/1/29", "29/01/2024", "1/29/2024", "29.01.24", "1/29/24", "20240129"],
        *["Jan 29, 2024", "29-Jan-24", "29JAN2024", "Monday, January 29th 2024", "29. Januar 2024"],
        *["29 janv. 2024", "29 de enero de 2024", "2024年1月29日", "w/c 29 Jan 2024", "45320"],
        *["2024-01-29T23:30:00-05:00", "2024-01-29 00:00:00.000 UTC", "1/29/2024 12:00:00 AM"],
        *["Mon Jan 29 00:00:00 CET 2024", "2024-W05", "2024W051", "KW 5/2024", "45320.75"],
        *["2024-01-29/2024-02-04", "Jan 29, 2024 - Feb 4, 2024", "1706486400"],
        *["lunedì 29 gennaio 2024", "maandag 29 januari 2024", "Mo., 29. Jänner 2024"],
    ],
)
def test_spellings_of_a_day(column, text):
    assert column([text]).dates("x").tolist() == [date(2024, 1, 29)]


@pytest.mark.parametrize("text", ["2024-03", "03/2024", "Mar-24", "März 2024", "202403", "2024M03"])
def test_spellings_of_a_month(column, text):
    assert column([text]).dates("x").tolist() == [date(2024, 3, 1)]


def test_day_order_comes_from_the_column_the_option_or_the_file(saved, column):
    assert str(column(["01/02/2024", "13/02/2024"]).dates("x")[0]) == "2024-02-01"
    assert str(column(["01/02/2024", "02/13/2024"]).dates("x")[0]) == "2024-01-02"
    assert str(column(["01/02/2024"], dayfirst=False).dates("x")[0]) == "2024-01-02"
    assert str(saved("x,y\n01/02/2024,25/02/2024\n").dates("x")[0]) == "2024-02-01"
    with pytest.raises(
        InputError, match=r"row 2: '01/02/2024' could be 2024-02-01 or .*`dayfirst`"
    ):
        column(["01/02/2024"]).dates("x")


def test_a_year_of_month_starts_could_be_twelve_days(column):
    cells = [f"01/{month:02}/2024" for month in range(1, 13)]
    with pytest.raises(InputError, match="`dayfirst`"):
        read_periods(column(cells), "x")
    assert read_periods(column(cells, dayfirst=True), "x").step == "month"


@pytest.mark.parametrize("bad", ["31/02/2024", "soon", "02/25/2024"])
def test_a_bad_date_is_named(column, bad):
    with pytest.raises(InputError, match=f"row 3: '{bad}' is not a date"):
        column(["20/01/2024", bad, "22/01/2024"]).dates("x")


def test_numbers_are_dates_only_under_a_header_that_says_so(saved):
    table = saved("date,sales,sales_to_date,week\n45320,45320,45320,1\n45327,45327,45327,2\n")
    assert list(map(table.kind, table.columns)) == ["date", "number", "number", "number"]


STEPS = [
    *(("D", "day"), ("B", "business day"), ("7D", "week"), ("14D", "fortnight")),
    *(("10D", "10-day period"), ("28D", "4-week period"), ("SMS", "half-month")),
    *(("MS", "month"), ("ME", "month"), ("BME", "month"), ("QS", "quarter"), ("QE", "quarter")),
]


@settings(max_examples=120, derandomize=True, deadline=None)
@given(
    st.dates(date(1995, 1, 1), date(2035, 1, 1)),
    st.sampled_from(STEPS),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%b %d, %Y"]),
    st.permutations(range(40)),
)
def test_a_series_reads_back_in_any_spelling_and_order(start, steps, spelling, order):
    days = pd.date_range(start, periods=40, freq=steps[0])
    periods = read_periods(read_table({"x": list(days[order].strftime(spelling))}), "x")
    assert periods.dates.tolist() == list(days.date)
    assert (periods.step, periods.period.tolist()) == (steps[1], order)


def test_years_with_week_numbers(column):
    assert read_periods(column([f"2024-{week:02}" for week in range(1, 20)]), "x").step == "week"


@pytest.mark.parametrize(("step", "lost"), [("MS", "2022-06-01"), ("ME", "2022-06-30")])
def test_a_missing_or_repeated_month_is_named(column, step, lost):
    days = list(pd.date_range("2022-01-01", periods=30, freq=step).strftime("%d/%m/%Y"))
    with pytest.raises(InputError, match=f"row 7: the monthly series has a gap. {lost} is missing"):
        read_periods(column(days[:5] + days[6:]), "x")
    with pytest.raises(InputError, match=f"row 32: {lost} appears again, after row 7"):
        read_periods(column([*days, days[5]]), "x")


@pytest.mark.parametrize(
    ("offsets", "message"),
    [
        ([0, 7, 15, 21, 28], "row 4: 2024-01-16 is out of step .* 2024-01-15"),
        ([0, 14, 23, 60, 71], "row 3: 2024-01-15 comes 14 days after .* no regular step"),
        ([0, 1, 2, 5, 6], "2024-01-04 to 2024-01-05 is missing"),
        ([0], "at least two"),
    ],
)
def test_odd_steps(column, offsets, message):
    with pytest.raises(InputError, match=message):
        read_periods(column(np.datetime64("2024-01-01") + offsets), "x")


def test_an_unbalanced_panel(saved):
    text = "geo,day\nb,2024-01-15\na,2024-01-01\nb,2024-01-08\na,2024-01-15\n"
    periods = read_periods(saved(text), "day", "geo")
    assert (periods.groups, periods.group.tolist()) == (("a", "b"), [1, 0, 1, 0])
    assert periods.period.tolist() == [2, 0, 1, 2]
    with pytest.raises(InputError, match="row 6: 2024-01-08 appears again for 'b'"):
        read_periods(saved(text + "B,2024-01-08\n"), "day", "geo")
    with pytest.raises(InputError, match="2024-01-22 is missing"):
        read_periods(saved(text + "c,2024-01-29\n"), "day", "geo")
