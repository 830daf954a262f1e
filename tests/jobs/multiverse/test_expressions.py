import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uncurse import InputError
from uncurse.jobs.multiverse.scope import Scope
from uncurse.tables import read_table

NAN, INF = np.nan, np.inf
TABLE = read_table(
    pd.DataFrame(
        {
            "a": [0, 1, 4, NAN],
            "b": [2, 2, 1, 5],
            "net pay ($)": [1, 2, 3, 4],
            "city": ["Oslo", "Rome", "", "Oslo"],
            "day": pd.to_datetime(["2024-01-01", "2024-01-11", None, "2024-02-01"]),
        }
    )
)


def values(text):
    return Scope(TABLE, {}).variable(text, {}, transformed=True).values


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-a + 2 * b ** 2 / 4", [2, 1, -3.5, NAN]),
        ("net pay ($)", [1, 2, 3, 4]),
        ("`net pay ($)` - B", [-1, 0, 2, -1]),
        ("0 < a <= 1", [0, 1, 0, NAN]),
        ("a > 1 or b > 4", [0, 0, 1, 1]),
        ("a >= 1 and b < 5", [0, 1, 1, 0]),
        ("not a > 1", [1, 1, 0, NAN]),
        ("a not in [0, 4]", [0, 1, 0, NAN]),
        ("city == 'oslo'", [1, 0, NAN, 1]),
        ("city in ['Rome']", [0, 1, NAN, 0]),
        ("missing(city)", [0, 0, 1, 0]),
        ("day >= '2024-01-11'", [0, 1, NAN, 1]),
        ("day - median(day)", [-10, 0, NAN, 21]),
        ("log(a)", [INF, 0, np.log(4), NAN]),
        ("exp(-sqrt(a - 1)) > 0", [INF, 1, 1, NAN]),
        ("case(a > 0, log(a), -1)", [-1, 0, np.log(4), NAN]),
        ("case(a == 0, 7, b == 2, 8)", [7, 8, NAN, NAN]),
        ("mean(a, b)", [1, 1.5, 2.5, 5]),
        ("max(a, b)", [2, 2, 4, NAN]),
        ("fill(a, b)", [0, 1, 4, 5]),
        ("round(b / 3, 1)", [0.7, 0.7, 0.3, 1.7]),
        ("clip(a, 1, 3)", [1, 1, 3, NAN]),
        ("rank(b)", [2.5, 2.5, 1, 4]),
        ("standardize(b) * sqrt(3)", [-0.5, -0.5, -1.5, 2.5]),
        ("winsorize(a, 0.25)", [0.5, 1, 2.5, NAN]),
        ("a > quantile(a, 0.5)", [0, 0, 1, NAN]),
        ("category(city, b)", [0, 2, NAN, 1]),
        ("9 ** 9 ** 9 ** 9", [INF] * 4),
    ],
)
def test_vocabulary(text, expected):
    np.testing.assert_allclose(values(text), expected)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("print(a)", "no function print"),
        ("a.mean()", "not allowed"),
        ("(a[0])", "not allowed"),
        ("[x for x in a]", "not allowed"),
        ("(lambda: 1)()", "not allowed"),
        ("(a > 1) & (b > 1)", "join conditions with and"),
        ("a = 1", "Compare with =="),
        ("a > 1 # or b", "cannot be read"),
        ("lgo(a)", "Did you mean 'log'"),
        ("log(a, 2)", "takes 1 argument, not 2"),
        ("log(cty)", "no column 'cty'. Did you mean 'city'"),
        ("city + 1", "holds labels"),
        ("city == 'Olso'", "Did you mean 'Oslo'"),
        ("city < 'Rome'", "no order"),
        ("a == 'Rome'", "compared with numbers"),
        ("day > 'May'", "not a date"),
        ("not b", "a condition is needed"),
        ("quantile(a, 95)", "from 0 to 1"),
        ("a" + "+a" * 500, "nested more than"),
        ("a" + "+a" * 5000, "over the limit"),
    ],
)
def test_anything_else_is_refused_with_a_reason(text, complaint):
    with pytest.raises(InputError, match=complaint):
        values(text)


WORDS = (
    "a b city day 1 0.5 'Oslo' ( ) [ ] , + - * ** == < in not and log( case( mean( category( true"
)


@given(st.lists(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=6), max_size=25))
def test_any_words_give_a_column_or_an_input_error(sentences):
    for words in sentences:
        try:
            assert values(" ".join(words)).shape == (4,)
        except InputError as error:
            assert str(error)
