import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uncurse.errors import InputError
from uncurse.tables import read_table


def ga4(days):
    """A new week on each Sunday, counted from 1 January."""
    starts = pd.Series((days.day_of_week == 6) | (days.day_of_year == 1))
    return days.year * 100 + starts.groupby(days.year).cumsum().to_numpy()


NUMBERINGS = {
    "ISO": lambda days: days.strftime("%G%V"),
    "Google Analytics": ga4,
    "week 0": lambda days: days.strftime("%Y-%U"),
}


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1998, 2040), st.sampled_from(list(NUMBERINGS)))
def test_three_years_of_weeks_show_their_numbering(year, numbering):
    days = pd.date_range(f"{year}-01-01", f"{year + 3}-12-31")
    weeks = pd.Series(days).groupby(NUMBERINGS[numbering](days)).agg(["min", "size"])[1:-1]
    table = read_table({"Year week": list(weeks.index)})
    assert table.kind("Year week") == "date"
    assert table.dates("Year week").tolist() == list(weeks["min"].dt.date)
    assert table.week_lengths("Year week").tolist() == list(weeks["size"])
    assert numbering in table.caveats[0].message.split(". If")[0]


@pytest.mark.parametrize(
    ("header", "first", "caveats"),
    [
        ("month", "2024-02-01", 0),
        ("week", "2024-01-08", 1),
        ("ISO year ISO week", "2024-01-08", 0),
        ("yearWeek", "2024-01-07", 1),
        ("GA4 week", "2024-01-07", 0),
    ],
)
def test_within_a_year_the_name_decides(header, first, caveats):
    table = read_table({header: [202402, 202403, 202404]})
    assert (str(table.dates(header)[0]), len(table.caveats)) == (first, caveats)


@pytest.mark.parametrize(("header", "bad"), [("ISO week", "202353"), ("week", "202360")])
def test_a_week_that_does_not_exist_is_named(saved, header, bad):
    with pytest.raises(InputError, match=f"row 4: '{bad}' is not a date"):
        saved(f"{header},y\n202351,1\n202352,2\n{bad},3\n").dates(header)


def test_weeks_that_passed_through_a_column_of_floats(saved):
    days = saved("Year week,y\n202353.0,1\n202401.0,2\n").dates("Year week")
    assert list(map(str, days)) == ["2023-12-31", "2024-01-01"]


def test_iso_spelling_outweighs_the_name_that_google_uses():
    table = read_table({"year_week": ["2024-W02", "2024-W03"]})
    assert (str(table.dates("year_week")[0]), table.caveats) == ("2024-01-08", ())


def test_other_dates_have_no_week_lengths():
    assert read_table({"week": ["2024-01-01", "2024-01-08"]}).week_lengths("week") is None
