import numpy as np
import pandas as pd
import pytest

import uncurse
from uncurse import InputError

MODELS = pd.DataFrame(
    {
        "model": ["ours", "theirs", "small"],
        "size": [700, 650, 30],
        "a": [0.8, 0.7, 0.3],
        "b": [0.6, 0.54, 0.3],
        "c": [0.5, 0.58, np.nan],
        "d": [0.4, 0.44, 0.2],
    }
)
RNG = np.random.default_rng(0)
MARKUP = "<script>alert(1)</script>"
WIDE = pd.DataFrame(RNG.normal(size=(40, 12))).add_prefix("m").rename(columns={"m1": MARKUP})


def test_the_reported_advantage_is_set_against_all_benchmarks():
    result = uncurse.sweep(MODELS, reported=["a", "b"], model="ours", baseline="theirs")
    assert result.table.loc["ours", ["raw", "estimate"]].tolist() == pytest.approx([0.08, 0.01])
    assert result.benchmarks.index.tolist() == list("abcd")
    assert (result.p_subset, result.p_shopping) == pytest.approx((1 / 6, 3 / 8))
    assert result.table["benchmarks"].tolist() == [4, 4, 3]


def test_without_a_baseline_the_rival_is_the_other_models():
    result = uncurse.sweep(MODELS, reported="a", minimize=True)
    assert (result.model, result.table.loc["small", "raw"]) == ("small", pytest.approx(0.45))
    assert "model_chosen" in {caveat.code for caveat in result.caveats}


def test_benchmarks_on_different_scales_are_not_averaged_as_they_are():
    mixed, options = MODELS.assign(d=100 * MODELS["d"]), {"reported": "a", "benchmarks": "?"}
    with pytest.raises(InputError, match="set `standardize`"):
        uncurse.sweep(mixed, **options)
    first, second = (uncurse.sweep(each, standardize=True, **options) for each in (mixed, MODELS))
    pd.testing.assert_frame_equal(first.table, second.table)


def test_a_model_must_have_the_reported_benchmarks():
    with pytest.raises(InputError, match="'small' or its baseline has no score on: c"):
        uncurse.sweep(MODELS, reported="c", model="small")


@pytest.mark.parametrize(
    ("table", "options", "charts"),
    [
        (WIDE, {"baseline": MARKUP, "level": 0.8}, {"differences", "budget", "leaders", "luck"}),
        (WIDE, {"score": "m0", "se": 0.5, "params": MARKUP}, {"budget", "leaders"}),
        (WIDE, {"score": "m0", "se": 0.5, "order": "m2"}, {"history", "budget", "leaders"}),
        (MODELS.replace("ours", MARKUP), {"reported": "a"}, {"benchmarks", "subsets"}),
    ],
)
def test_each_kind_of_log_has_a_report_and_loads_again(tmp_path, table, options, charts):
    result = uncurse.sweep(table, out=tmp_path / "out", **options)
    assert MARKUP not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    loaded = uncurse.load(tmp_path / "out")
    assert loaded.to_dict() == result.to_dict()
    assert set(loaded.charts) == charts
