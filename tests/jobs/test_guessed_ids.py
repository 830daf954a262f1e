import numpy as np
import pandas as pd
import pytest

from uncurse.common.dependence import find_dependence
from uncurse.tables import read_table

ROWS = 400
PEOPLE = np.random.default_rng(0).permutation(ROWS) // 5


def found(**columns):
    return find_dependence(read_table(pd.DataFrame(columns)), None, [])


@pytest.mark.parametrize("name", ["email", "savings_account", "per_person"])
def test_amounts_and_counts_under_a_persons_name_are_no_ids(name):
    rng = np.random.default_rng(1)
    amounts = np.round(rng.exponential(50, ROWS), 2) * (rng.random(ROWS) < 0.5)
    assert found(**{name: amounts}) is None
    assert found(**{name: rng.poisson(20, ROWS)}) is None
    for ids in (PEOPLE, np.sort(rng.poisson(20, ROWS)), [f"p{k}" for k in rng.poisson(20, ROWS)]):
        assert found(**{name: ids}).column == name


def test_a_flag_or_a_kind_does_not_hide_an_id():
    assert found(new_user=PEOPLE % 2, customer=PEOPLE % 3, user_id=PEOPLE).column == "user_id"


@pytest.mark.parametrize("nobody", ["0", "Guest", ""])
def test_rows_under_a_placeholder_are_not_one_person(nobody):
    ids = np.where(PEOPLE < 50, nobody, PEOPLE.astype(str))
    assert found(customer_id=ids).clusters.max() + 1 == 250 + 30
    assert found(customer_id=PEOPLE).clusters.max() + 1 == 80
