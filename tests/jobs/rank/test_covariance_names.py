"""A covariance in another order than the estimates, with its names as programs write them."""

import numpy as np
import pandas as pd
import pytest

import uncurse

NAMES = ["North East", "South", "West"]
ROWS = pd.DataFrame({"region": NAMES, "estimate": [1.0, 2.0, 4.0]})
SHUFFLED = np.array([[9, 0.1, 0.2], [0.1, 1, 0.3], [0.2, 0.3, 4]])


def errors(path, headers, names=None):
    pd.DataFrame(SHUFFLED, names, headers).to_csv(path / "v.csv", index=names is not None)
    result = uncurse.rank(ROWS, label="region", estimate="estimate", covariance=path / "v.csv")
    return result.table["se"].tolist()


@pytest.mark.parametrize(
    ("headers", "names"),
    [
        (["WEST", "NORTH EAST", "SOUTH"], None),
        (["West", "North.East", "South"], ["West", "North East", "South"]),
        (["V1", "V2", "V3"], ["West", "North East", "South"]),
    ],
)
def test_names_are_matched_however_they_are_spelt(tmp_path, headers, names):
    assert errors(tmp_path, headers, names) == pytest.approx([1, 2, 3])


def test_other_names_are_taken_in_order_unless_they_show_another(tmp_path):
    assert errors(tmp_path, ["NE", "South", "W"]) == pytest.approx([3, 1, 2])
    with pytest.raises(uncurse.InputError, match=r"another order.*North East"):
        errors(tmp_path, ["West", "NE", "South"])
