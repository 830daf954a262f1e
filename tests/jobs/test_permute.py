import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import uncurse
from uncurse import InputError
from uncurse.cli import main


def trial(rows=40):
    values = np.random.default_rng(0).normal(size=(rows, 4))
    values[::2, 0] += 2
    frame = pd.DataFrame(values, columns=list("abcd"))
    return frame.assign(arm=["active", "placebo"] * (rows // 2))


def caveats(result):
    return {caveat.code: caveat for caveat in result.caveats}


def test_two_groups_from_the_shell(tmp_path, capsys):
    frame, path = trial(), tmp_path / "trial.csv"
    frame.assign(note="text", same=7).to_csv(path, index=False)
    assert (
        main(["permute", str(path), "--group", "arm", "--json", "--out", str(tmp_path / "o")]) == 0
    )
    found = json.loads(capsys.readouterr().out)
    table = pd.DataFrame(found["table"]).set_index("name")
    welch = stats.ttest_ind(frame.iloc[::2, :4], frame.iloc[1::2, :4], equal_var=False)
    assert_allclose(table["statistic"][:4], welch.statistic)
    assert_allclose(table["p"][:4], welch.pvalue, atol=0.02)
    assert list(table.index[table["reject"]]) == ["a"]
    assert [caveat["code"] for caveat in found["caveats"]] == ["not_numbers", "not_testable"]
    assert uncurse.load(tmp_path / "o").to_dict() == found


def test_ties_and_a_study_too_small_to_speak():
    frame = pd.DataFrame({"y": [0.1, 0.2, 0.3, 0], "g": [1, 1, 0, 0]})
    result = uncurse.permute(frame, group="g", alternative="greater")
    assert result.exact and result.table["p"]["y"] == 4 / 6
    assert "too_few_rows" in caveats(result)


def test_workers_change_nothing_and_seeds_share_nothing():
    one, two, other = (
        uncurse.permute(trial(), group="arm", workers=workers, seed=seed, permutations=2000)
        for workers, seed in ((1, 7), (2, 7), (1, 8))
    )
    assert one.to_dict() == two.to_dict()
    assert not set(one.arrays["maxima"]) & set(other.arrays["maxima"])


def test_pairs_long_wide_and_as_differences_agree():
    long = trial(20).assign(who=np.arange(20) // 2)
    after, before = (long.iloc[at::2, :4].reset_index(drop=True) for at in (0, 1))
    plain = uncurse.permute(after - before, null=0.5).table
    assert_allclose(plain["statistic"], stats.ttest_rel(after - 0.5, before).statistic)
    wide = after.add_prefix("post_").join(before.add_prefix("pre_"))
    beside = uncurse.permute(wide, outcomes="post_*", minus="pre_*", null=0.5).table
    assert_frame_equal(beside.set_axis(plain.index), plain)
    lonely = pd.concat([long, long.head(1).assign(who=99)]).sample(frac=1, random_state=0)
    paired = uncurse.permute(lonely, group="arm", pair="who", null=0.5)
    assert_frame_equal(paired.table, plain)
    assert "99" in caveats(paired)["unpaired"].message


def test_strata_remove_a_confounded_difference():
    site = np.repeat([0, 1, 2], [30, 30, 2])
    arm = np.repeat([0, 1, 0, 1, 1], [25, 5, 5, 25, 2])
    y = 5 * site + np.random.default_rng(0).normal(size=62)
    frame = pd.DataFrame({"site": site, "arm": arm, "y": y})
    assert uncurse.permute(frame, group="arm", ignore="site").table["reject"]["y"]
    within = uncurse.permute(frame, group="arm", strata="site")
    assert within.table["p"]["y"] > 0.05 and within.strata == 2
    assert "one_group_strata" in caveats(within)


def test_two_of_several_groups_and_gaps():
    frame = pd.concat([trial(), trial().assign(arm="third")], ignore_index=True)
    frame.loc[3, "b"], frame["d"] = None, np.nan
    result = uncurse.permute(frame, group="arm", control="Active", treatment="placebo")
    assert result.table["n"].tolist() == [40, 39, 40]
    assert result.table["statistic"]["a"] < -4
    assert set(caveats(result)) >= {"other_groups", "missing_values"}


@pytest.mark.parametrize("permutations", [199, 10**6])
def test_the_critical_value_is_where_the_strongest_outcome_starts_to_survive(permutations):
    verdicts = set()
    for shift in np.linspace(0, 3, 12):
        frame = trial(12).eval(f"b = b + {shift} * (index % 2)").drop(columns="a")
        result = uncurse.permute(frame, group="arm", permutations=permutations)
        beyond = result.table["tested"].abs().max() > result.critical + 1e-9
        assert beyond == bool(result.rejected)
        verdicts.add(beyond)
    assert len(verdicts) == 2


def test_likely_slips_are_pointed_out(tmp_path):
    frame = trial().assign(arm=[0, 1] * 20, entry=range(40))
    assert {"possible_group", "row_numbers"} <= set(caveats(uncurse.permute(frame)))
    nothing = uncurse.permute(frame.assign(a=1), group="arm", outcomes="a", out=tmp_path)
    assert nothing.rejected == 0 and "not_testable" in caveats(nothing)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "a"}, "limit of 200 comparisons"),
        ({"group": "arm", "control": "plasebo"}, "Did you mean 'placebo'"),
        ({"group": "arm", "pair": "site"}, "row 2: '1' already has a row"),
        ({"group": "arm", "strata": "arm"}, "No stratum holds both"),
        ({"group": "lone"}, "has one row"),
        ({"strata": "site"}, "needs `group`"),
        ({"outcomes": ["a", "b", "c"], "minus": ["d", "site"]}, "2 columns for 3 outcomes"),
        ({"outcomes": "arm"}, "column 'arm'"),
        ({"ignore": "*"}, "No column of numbers"),
        ({"permutations": 10**9}, "permutations"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        uncurse.permute(trial().assign(site=1, lone=[1] + [0] * 39), **options)


def test_treatment_alone_names_the_column_and_ids_are_not_tested():
    frame = trial().assign(user_id=np.arange(40) ** 2, lipid=np.arange(40) % 3)
    result = uncurse.permute(frame, treatment="arm")
    pd.testing.assert_frame_equal(result.table, uncurse.permute(frame, group="arm").table)
    assert "lipid" in result.table.index and "user_id" not in result.table.index
    assert "ids_left_out" in caveats(result)


@pytest.mark.parametrize(
    ("size", "treated", "noisy", "gaps"),
    [(30, 15, "arm", 0.6), (30, 15, "arm != (site % 2 == 0)", 0.6), (4, 1, "arm", 0)],
)
def test_strata_keep_the_level_when_the_noisy_rows_are_few_or_missing(size, treated, noisy, gaps):
    rng, (site, place) = np.random.default_rng(0), np.divmod(np.arange(120), size)
    design = pd.DataFrame({"site": site, "arm": place < treated})
    rows = design.eval(noisy).to_numpy()[:, None]
    values = rng.normal(size=(120, 2000)) * np.where(rows, 4, 1)
    values[rows & (rng.random(values.shape) < gaps)] = np.nan
    frame = design.join(pd.DataFrame(values).add_prefix("y"))
    result = uncurse.permute(frame, group="arm", strata="site", permutations=499)
    assert 0.03 < (result.table["p"] <= 0.05).mean() < 0.07


def test_strata_with_gaps_give_the_statistic_of_the_rows_that_are_left():
    frame = trial().assign(site=np.arange(40) // 8)
    frame.loc[[0, 2, 3, 9, *range(17, 24)], "b"] = None
    found, expected = (
        uncurse.permute(rows, group="arm", strata="site", permutations=99).table["statistic"]["b"]
        for rows in (frame, frame.dropna())
    )
    assert found == pytest.approx(expected, rel=0.02)
