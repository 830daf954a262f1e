import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uncurse.report import formats


@pytest.mark.parametrize(
    ("style", "value", "text"),
    [
        (formats.number, 1.5, "1.50"),
        (formats.number, 9.999, "10.0"),
        (formats.number, 12345.6, "12,346"),
        (formats.number, -0.0, "0"),
        (formats.number, 3e-20, "3.00e-20"),
        (formats.compact, 999_999, "1.00M"),
        (formats.compact, -12_345, "-12.3k"),
        (formats.percent, 0.034, "3.4%"),
        (formats.chance, 1.0, ">99%"),
        (formats.p_value, 3e-40, "3.0e-40"),
        (formats.p_value, 0.0496, "0.0496"),
        (formats.p_value, 1 / 1001, "0.0010"),
        (formats.pattern("+z.1%"), -0.0002, "0.0%"),
        (formats.pattern("+.1%"), -0.002, "-0.2%"),
        (formats.count, math.inf, "∞"),
        (formats.chance, math.nan, formats.MISSING),
    ],
)
def test_known_values(style, value, text):
    assert style(value) == text


@given(st.floats(-1e300, 1e300, allow_subnormal=False))
def test_a_number_reads_back_within_half_a_percent(value):
    assert float(formats.number(value).replace(",", "")) == pytest.approx(value, rel=0.0051, abs=0)


def test_long_lists_of_names_are_counted():
    assert formats.names(["tv", "radio", "search"]) == "tv, radio and search"
    assert formats.names(["x" * 80, "b", "c"]) == "x" * 80 + " and 2 more"


def test_close_values_get_the_decimals_that_tell_them_apart():
    assert formats.interval(0.91231, 0.91274) == "0.91231 to 0.91274"
    assert formats.interval(1.2, math.inf) == "1.20 to ∞"
