import json

import numpy as np
import pytest
from businesses import CHANNELS, caveats, fit, grid_fit, national, plain_fit, regional_fit

import uncurse
from uncurse.cli import main
from uncurse.jobs.mmm.stored import saved_model, saved_study


def expected_outcome(result, multiples):
    """From the posterior, with no interpolation: (channels, multiples)."""
    found, multiples = result.findings, np.array(multiples)
    caused = saved_model(found).media.contributions(saved_study(found).market, multiples)
    return caused.sum(axis=2).mean(axis=0)


@pytest.mark.parametrize("fitted", [plain_fit, regional_fit])
def test_it_agrees_with_the_roi_table(fitted):
    table, plan = fitted().table, uncurse.allocate(fitted()).table
    np.testing.assert_allclose(plan["roi"], table["estimate"], rtol=1e-6)
    np.testing.assert_allclose(plan["estimate"], table["marginal"], rtol=1e-6)
    assert plan["plan"].sum() == pytest.approx(table["spend"].sum())
    assert plan["change"].abs().max() <= 0.3 + 1e-9


@pytest.mark.parametrize("times", [0.01, 1, 1.5, 100])
def test_the_gain_is_the_posteriors_at_any_budget(times):
    spend = plain_fit().table["spend"]
    result = uncurse.allocate(plain_fit(), budget=times * spend.sum(), max_change=0.8)
    plan = result.table["plan"]
    caused = expected_outcome(plain_fit(), [*plan / spend, times, 1])
    assert plan.sum() == pytest.approx(times * spend.sum())
    assert result.gain["estimate"] == pytest.approx(caused.trace() - caused[:, 3].sum(), rel=0.01)
    over_spent = result.gain_over_spent["estimate"]
    assert over_spent == pytest.approx(caused.trace() - caused[:, 4].sum(), rel=0.01)
    assert ("than was spent" in repr(result)) == (times != 1)


def test_no_split_on_a_lattice_is_better():
    spend, multiples = plain_fit().table["spend"].to_numpy(), np.linspace(0.2, 1.8, 41)
    caused = expected_outcome(plain_fit(), multiples)
    i, j, k = np.indices((41, 41, 41))
    cost = spend[0] * multiples[i] + spend[1] * multiples[j] + spend[2] * multiples[k]
    best = (caused[0, i] + caused[1, j] + caused[2, k])[cost <= spend.sum()].max()
    result = uncurse.allocate(plain_fit(), max_change=0.8)
    assert result.media_outcome + result.gain["estimate"] >= best * (1 - 1e-5)
    assert 0 < result.p_loss < 1


def test_the_winners_plan_is_worth_no_more():
    result = uncurse.allocate(grid_fit())
    assert result.winner["estimate"] <= result.gain["estimate"] * (1 + 1e-4)
    assert result.winner["promised"] >= 0
    assert set(result.charts) == {"plan", "marginal"}


def test_finer_lines_gain_more():
    channel, region, both = (
        uncurse.allocate(regional_fit(), by=by) for by in ("channel", "region", "both")
    )
    assert list(region.table.index) == ["R0", "R1", "R2", "R3"]
    assert len(both.table) == 12
    assert both.gain["estimate"] >= max(channel.gain["estimate"], region.gain["estimate"]) > 0


def test_no_freedom_no_move():
    result = uncurse.allocate(plain_fit(), max_change=0)
    assert result.p_loss == 0
    np.testing.assert_allclose(
        result.table["marginal_at_plan"], result.table["estimate"], rtol=0.01
    )
    assert "Keep today's mix" in repr(result)


def test_bounds_in_the_shell_and_in_python(tmp_path, capsys):
    folder = str(plain_fit().save(tmp_path))
    assert main(["allocate", folder, "--bounds", "TV=:0,search=400000:", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    plan = [row["plan"] for row in printed["table"]]
    assert plan[0] == 0
    assert plan[1] >= 400_000
    assert printed["caveats"][0]["code"] == "extrapolated"
    same = uncurse.allocate(folder, bounds={"tv": [0, 0], "search": [4e5, np.inf]})
    assert same.table["plan"].tolist() == plan


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": ["tv=1e8:1e9"]}, "bounds on tv cannot hold"),
        ({"bounds": ["social=0:0"]}, "bounds on social cannot hold"),
        ({"bounds": ["serch=0:1"]}, "Did you mean 'search'"),
        ({"bounds": ["tv=5"]}, "NAME=LOW:HIGH"),
        ({"bounds": {"tv": [5, 1]}}, "low and then a high"),
        ({"by": "region"}, "no regions"),
        ({"start": "2040-01-01"}, "No period"),
        ({"budget": 5, "target_marginal": 1}, "not both"),
        ({"target_marginal": 1, "bounds": ["tv=0:"]}, "needs a high for tv"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(uncurse.InputError, match=message):
        uncurse.allocate(plain_fit(), **options)


def test_it_takes_only_a_media_mix_model():
    with pytest.raises(uncurse.InputError, match="result of `allocate`"):
        uncurse.allocate(uncurse.allocate(plain_fit()))


def test_dates_give_what_a_fit_that_reports_them_gives():
    table = national()
    start = table["week"][52].date()
    refitted, result = fit(table, start=start), uncurse.allocate(plain_fit(), start=start)
    assert result.budget == pytest.approx(table[CHANNELS][52:].sum(axis=None))
    assert result.reported_dates == refitted.reported_dates
    np.testing.assert_allclose(result.table["roi"], refitted.table["estimate"], rtol=0.1)


def test_one_years_budget_over_two_years_is_pointed_out():
    result = uncurse.allocate(plain_fit(), budget=plain_fit().table["spend"].sum() / 2)
    assert "set `start`" in caveats(result, "extrapolated")[0].message


@pytest.mark.parametrize("target", [0.5, 1.0, 1.5, 100])
def test_a_target_return_finds_the_budget(target):
    spend, multiples = plain_fit().table["spend"].to_numpy(), np.linspace(0.1, 1.9, 91)
    result = uncurse.allocate(plain_fit(), target_marginal=target, max_change=0.9)
    plan = result.table["plan"].to_numpy()
    profits = expected_outcome(plain_fit(), multiples) - target * np.outer(spend, multiples)
    ours = expected_outcome(plain_fit(), plan / spend).diagonal() - target * plan
    assert (ours >= profits.max(axis=1) - 1e-4 * spend).all()
    assert result.budget == pytest.approx(plan.sum())


def test_a_generous_bound_does_not_coarsen_the_plan():
    near, far = (
        uncurse.allocate(
            plain_fit(), target_marginal=1, bounds={name: [0, high] for name in CHANNELS}
        ).table["plan"]
        for high in (10 * plain_fit().table["spend"].max(), 1e11)
    )
    np.testing.assert_allclose(far, near, rtol=0.03)
