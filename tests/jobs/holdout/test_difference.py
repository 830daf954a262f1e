import numpy as np
import pandas as pd
import pytest

import uncurse
from uncurse import InputError


@pytest.fixture
def sealed(tmp_path):
    """A holdout, and its test rows' true labels."""
    x = np.random.default_rng(0).normal(size=5000)
    table = pd.DataFrame({"x": x, "y": (x > 0).astype(int)})
    uncurse.holdout.seal(table, outcome="y", to=tmp_path / "holdout")
    return tmp_path / "holdout", (
        pd.read_csv(tmp_path / "holdout" / "test.csv")["x"] > 0
    ).to_numpy()


def wrong_in(truth, rows):
    return (truth ^ (np.arange(len(truth)) < rows)).astype(int)


def test_two_looks_are_compared_row_by_row(sealed):
    folder, truth = sealed
    first = uncurse.holdout.score(folder, predictions=wrong_in(truth, 300), name="old")
    assert "difference" not in dir(first)
    second = uncurse.holdout.score(folder, predictions=wrong_in(truth, 280), again=True)
    assert second.scores["low"][2] < second.scores["raw"][1]
    assert second.difference == pytest.approx(0.02)
    reach = second.multiplier * np.sqrt(0.02 * 0.98 / 1000)
    assert second.difference_low == pytest.approx(0.02 - reach, abs=0.002)
    assert second.gate["outcome"] == "pass"
    assert "look 2 scored 0.020" in repr(second)

    options = {"predictions": wrong_in(truth, 400), "again": True, "margin": 0.02}
    with pytest.raises(InputError, match="Did you mean 'old'"):
        uncurse.holdout.score(folder, baseline="odl", **options)
    third = uncurse.holdout.score(folder, baseline="old", **options)
    assert (third.looks, third.difference) == (3, pytest.approx(-0.1))
    assert third.gate["outcome"] == "block"


def test_a_look_without_its_rows_gives_a_wider_difference(sealed):
    folder, truth = sealed
    uncurse.holdout.score(folder, predictions=wrong_in(truth, 300))
    next(folder.glob("look-*.sealed")).unlink()
    second = uncurse.holdout.score(folder, predictions=wrong_in(truth, 280), again=True)
    assert second.difference_low < -0.03
    assert "unpaired" in {caveat.code for caveat in second.caveats}


def test_the_ladder_tells_no_difference(sealed):
    folder, truth = sealed
    uncurse.holdout.score(folder, predictions=wrong_in(truth, 300))
    climbed = uncurse.holdout.score(folder, predictions=wrong_in(truth, 100), ladder=True)
    assert "difference" not in dir(climbed)
