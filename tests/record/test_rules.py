import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uncurse import InputError
from uncurse.findings import Caveat, Findings
from uncurse.record.rules import decide, parse_rule

TABLE = pd.DataFrame(
    {
        "low": [1.5, 0.2, np.nan],
        "high": [np.inf, 1.0, 2.0],
        "reject": [True, False, False],
        "kind": ["paid", "paid", "own"],
    },
    index=["tv", "paid search", "#1"],
)
FACTS = {"winner": "tv", "joint": {"p": 0.01}, "selected": ["age"], "gap": None}
FOUND = Findings("toy", {"table": TABLE, "specs": TABLE[:2]}, FACTS, (Caveat("weak", "."),))


@pytest.mark.parametrize(
    ("rule", "met"),
    [
        ("low['tv'] > 1", True),
        ("low[winner] > 2 * high['paid search']", False),
        ("low.tv > 1 and\n high.tv > 1e300", True),
        ("0 < low['paid search'] < 0.1", False),
        ("winner == 'tv' and winner in ['tv', 'radio'] and winner != 'x'", True),
        ("'age' in selected and 'sex' not in selected and count(selected) == 1", True),
        ("joint.p <= 0.05 and not caveat('other') and caveat('weak')", True),
        ("reject['tv'] and count(reject) == 1 and reject.tv == true", True),
        ("count(kind == 'paid') == 2", True),
        ("all(specs.low > 0) and min(specs['high']) == 1 and abs(-low.tv) == 1.5", True),
        ("9 ** 9 ** 9 > low.tv and `winner` in ('tv', 'x')", True),
        ("any(low > 1)", True),
        ("all(low > 1)", False),
        ("any(low > 1 and high < 3)", None),
        ("all(low > 0)", None),
        ("max(low) > 1", None),
        ("not low['#1'] > 0", None),
        ("gap > 0 or low.tv > 1", True),
        ("gap > 0 and low.tv > 2", False),
    ],
)
def test_rules_and_missing_values(rule, met):
    verdict = decide(rule, FOUND)
    assert verdict.met is met
    assert verdict.problem == ("" if met is not None else "A value that it needs is missing.")


@pytest.mark.parametrize(
    ("rule", "problem"),
    [
        ("lwo['tv'] > 1", "Did you mean 'low'?"),
        ("low['TV '] > 1", "Did you mean 'tv'?"),
        ("low > 1", "each of 3 rows"),
        ("low.tv", "needs a condition"),
        ("winner > 1", "needs a number"),
        ("all(low > specs.low)", "rows differ"),
        ("table.to_csv == 1", "has no 'to_csv'"),
    ],
)
def test_a_faulty_rule_says_why(rule, problem):
    verdict = decide(rule, FOUND)
    assert verdict.met is None
    assert problem in verdict.problem


@pytest.mark.parametrize(
    "rule",
    [
        "print('x')",
        "table.to_csv('x')",
        "low.__class__",
        "[x for x in low]",
        "(lambda: 1)()",
        "f'{low}'",
        "low.tv > 1 # and more",
        "low = 1",
        "",
        "-" * 101 + "1",
        "1 + " * 600 + "1",
    ],
)
def test_code_is_no_rule(rule):
    with pytest.raises(InputError):
        parse_rule(rule)


ATOMS = st.sampled_from(
    [*TABLE, *FACTS, "table", "specs", "1", "0", "'tv'", "low.tv", "true", "1" + "0" * 30]
)
BINARY = ["+", "/", "<", "==", "!=", "and", "or", "in"]
UNARY = ["not ({})", "-({})", "any({})", "count({})", "median({})", "abs({})", "low[{}]", "({})[1]"]
RULES = st.recursive(
    ATOMS,
    lambda inner: (
        st.builds("({}) {} ({})".format, inner, st.sampled_from(BINARY), inner)
        | st.builds(str.format, st.sampled_from(UNARY), inner)
    ),
    max_leaves=4,
)


@given(st.lists(RULES, min_size=10, max_size=10))
def test_no_rule_can_lose_a_finished_run(rules):
    for rule in rules:
        verdict = decide(rule, FOUND)
        assert (verdict.met is None) == bool(verdict.problem)
