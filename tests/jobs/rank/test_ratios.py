"""Ratios with intervals are pooled as logarithms."""

import numpy as np
import pandas as pd
import pytest

import uncurse
from uncurse import InputError

Y = np.array([0.9, -0.6, 0.1, -0.2, 0.35, -1.1, 0.05, 0.5])
SE = np.array([0.5, 0.2, 0.1, 0.3, 0.15, 0.6, 0.25, 0.4])
LOGS = pd.DataFrame({"estimate": Y, "low": Y - 1.96 * SE, "high": Y + 1.96 * SE})
RATIOS = np.exp(LOGS)
VALUES = ["raw", "estimate", "low", "high"]


def test_ratios_give_what_their_logarithms_give(tmp_path):
    logs, ratios = uncurse.rank(LOGS), uncurse.rank(RATIOS, out=tmp_path)
    for name, columns in (("table", ["reml"]), ("winners", ["rerun_low", "hybrid_high"])):
        expected = np.exp(getattr(logs, name)[VALUES + columns].to_numpy())
        assert getattr(ratios, name)[VALUES + columns].to_numpy() == pytest.approx(expected)
    assert ratios.table["chance_wrong_sign"].tolist() == pytest.approx(
        logs.table["chance_wrong_sign"].tolist()
    )
    assert "read_as_ratios" in [caveat.code for caveat in ratios.caveats]
    assert "in logarithms" in (tmp_path / "report.html").read_text()


def test_a_reference_is_a_ratio_too():
    chances = [
        uncurse.rank(table, null=at).table["chance_wrong_sign"].tolist()
        for table, at in ((RATIOS, 1.5), (LOGS, np.log(1.5)))
    ]
    assert chances[0] == pytest.approx(chances[1])


def test_rounded_ratios_are_recognised_and_positive_estimates_are_not():
    assert uncurse.rank(RATIOS.round(2)).outcome["is_ratio"]
    assert not uncurse.rank((LOGS + 3).round(2)).outcome["is_ratio"]


def test_a_lower_end_rounded_to_zero_keeps_its_error():
    rounded = RATIOS.copy()
    rounded.loc[5, "low"] = 0
    assert uncurse.rank(rounded).table["se"].tolist() == pytest.approx(SE, rel=1e-4)


def test_what_has_no_logarithm_is_refused():
    with pytest.raises(InputError, match="row 1: has no logarithm"):
        uncurse.rank(LOGS, ratio=True)
    with pytest.raises(InputError, match="`ratio` needs `low` and `high`"):
        uncurse.rank(RATIOS.assign(se=SE), se="se", ratio=True)
    with pytest.raises(InputError, match="above 0"):
        uncurse.rank(RATIOS, null=0)
