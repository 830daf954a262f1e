"""`experiment design`: its rules, its promise, and the plan that it hands to `read`."""

import numpy as np
import pandas as pd
import pytest
from geo_panels import World, as_table, sales

import uncurse
from uncurse import InputError
from uncurse.stats.power import retrodesign


@pytest.fixture(scope="module")
def future():
    outcome = sales(World(regions=20, periods=70, sizes=0.5), np.random.default_rng(0))
    return as_table(sales=outcome, tv=0.05 * outcome.mean(axis=1, keepdims=True) + 0 * outcome)


@pytest.fixture(scope="module")
def history(future):
    return future[future["date"] < "2024-02-26"]


def design(history, **options):
    return uncurse.experiment.design(history, **{"outcome": "sales", "length": 4} | options)


def test_going_dark_withholds_what_the_regions_spend(history):
    result = design(history, spend="tv", treated="R03", untreated=["R04", "r05"], roi=0.4)
    table, plan = result.table["estimate"], result.assignment
    treated = plan[plan["group"] == "treated"]
    assert "R03" in treated.index and not {"R04", "R05"} & set(treated.index)
    assert list(treated.index) == result.treated and result.share <= 0.31
    withheld = 4 * history.groupby("region")["tv"].mean()[result.treated].sum()
    assert result.spend_change == pytest.approx(-withheld) == plan["spend_change"].sum()
    assert (treated["spend_per_period"] == 0).all()
    assert (result.start, result.end) == ("2024-02-26", "2024-03-24")
    assert table["detectable_roi"] == pytest.approx(table["detectable_lift"] / withheld)
    curve = result.power_curve
    assert np.interp(table["detectable_roi"], curve["roi"], curve["power"]) == pytest.approx(
        0.8, abs=0.01
    )
    normal = retrodesign(0.4 / table["detectable_roi"] * 2.486, 0.1)
    assert result.power == pytest.approx(normal.power, abs=0.05)
    assert result.exaggeration == pytest.approx(normal.exaggeration, rel=0.2)


def test_a_budget_is_spent_whole_or_caps_what_is_withheld(history):
    more = design(history, spend="tv", budget=9000, length=[4, 8])
    assert more.spend_change == 9000 and 0 < more.intensity <= 1
    assert "saturation" in {each.code for each in design(history, spend="tv", budget=1e6).caveats}
    dark = design(history, spend=11_000, budget=5000, change="dark")
    assert -5000 <= dark.spend_change < 0 and dark.intensity == pytest.approx(-1)
    assert design(history, budget=5000, regions=2).designs["regions"].tolist() == [2, 2]


def test_an_easy_target_gets_a_cheaper_test(history):
    easy, hard = (design(history, spend="tv", roi=roi) for roi in (5, 0.1))
    assert abs(easy.spend_change) < 0.6 * abs(hard.spend_change)
    assert easy.power > 0.8 and "low_power" in {each.code for each in hard.caveats}


def test_later_periods_judge_the_design_and_do_not_choose_it(history):
    noisy = history.copy()
    later = noisy["date"] > "2023-09-10"
    noisy.loc[later, "sales"] *= np.random.default_rng(1).lognormal(0, 0.12, later.sum())
    calm, rough = (design(each, regions=4) for each in (history, noisy))
    assert calm.searched_until == "2023-09-10" and rough.treated == calm.treated
    calm, rough = (each.table.loc["detectable_relative_lift"] for each in (calm, rough))
    assert rough["raw"] == pytest.approx(calm["raw"])
    assert rough["estimate"] > 1.8 * calm["estimate"]


def test_a_randomised_design_takes_one_region_of_each_group(history):
    first, again, other = (design(history, randomize=True, regions=5, seed=s) for s in (1, 1, 2))
    assert first.treated == again.treated != other.treated
    counts = pd.crosstab(first.assignment["matched_group"], first.assignment["group"])
    assert counts.to_numpy().tolist() == [[3, 1]] * 5


def test_the_plan_locks_and_reads_the_test(history, future, tmp_path):
    design(history, spend="tv", regions=2, out=tmp_path)
    proposed = design(history, spend="tv", cooldown=1, out=tmp_path)
    plan = tmp_path / "plan.toml"
    assert plan.read_text() == proposed.read_plan and (tmp_path / "assignment.csv").exists()
    uncurse.plan.lock(plan)
    with pytest.raises(InputError, match="holds another plan"):
        design(history, spend="tv", regions=2, out=tmp_path)
    dark = future["region"].isin(proposed.treated) & future["date"].between(
        proposed.start, proposed.end
    )
    ran = future.assign(sales=future["sales"] - 4 * future["tv"] * dark, tv=future["tv"] * ~dark)
    result = uncurse.experiment.read(ran, plan=plan)
    assert (result.plan["status"], result.plan["decision"]["met"]) == ("as planned", True)
    assert result.spend_change == pytest.approx(proposed.spend_change)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"untreated": "Nowhere"}, "`untreated` names 'Nowhere'"),
        ({"treated": "R01", "untreated": "R01"}, "R01 cannot be both"),
        ({"length": 30}, "history is too short. It has 60 weeks.* needs 70"),
        ({"regions": 20}, "from 1 to 19"),
        ({"treated": [f"R{n:02}" for n in range(20)]}, "no region is left"),
        ({"lift": 5}, "For 5%, write 0.05"),
        ({"mmm": "nowhere"}, "which nowhere is not"),
        ({"roi": 2}, "needs a change in spend"),
        ({"start": "2024-01-01"}, "must come after the history"),
        ({"start": "2024-03-06"}, "on 2024-03-04 or 2024-03-11"),
    ],
)
def test_bad_options_are_named(history, options, message):
    with pytest.raises(InputError, match=message):
        design(history, **options)
