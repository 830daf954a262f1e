import json
from dataclasses import replace

import numpy as np
import pytest
from businesses import (
    CHANNELS,
    caveats,
    fit,
    grid_fit,
    national,
    plain_fit,
    regional_fit,
    with_drift,
)

import uncurse
from uncurse.cli import main
from uncurse.findings import Caveat
from uncurse.jobs.mmm.stored import saved_model, saved_study
from uncurse.report import display


def hindsight(result, **options):
    """For all the reported periods, as they were."""
    return uncurse.allocate(result, start=result.reported_dates[0], effectiveness="then", **options)


def expected_outcome(result, multiples):
    """From the posterior, with no interpolation: (channels, multiples)."""
    found, multiples = result.findings, np.array(multiples)
    caused = saved_model(found).media.contributions(saved_study(found).market, multiples)
    return caused.sum(axis=2).mean(axis=0)


@pytest.mark.parametrize("fitted", [plain_fit, regional_fit])
def test_it_agrees_with_the_roi_table(fitted):
    table, plan = fitted().table, hindsight(fitted()).table
    np.testing.assert_allclose(plan["roi"], table["estimate"], rtol=1e-6)
    np.testing.assert_allclose(plan["estimate"], table["marginal"], rtol=1e-6)
    assert plan["plan"].sum() == pytest.approx(table["spend"].sum())
    assert plan["change"].abs().max() <= 0.3 + 1e-9


@pytest.mark.parametrize("times", [0.01, 1, 1.5, 100])
def test_the_gain_is_the_posteriors_at_any_budget(times):
    spend = plain_fit().table["spend"]
    result = hindsight(plain_fit(), budget=times * spend.sum(), max_change=0.8)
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
    result = hindsight(plain_fit(), max_change=0.8)
    assert result.media_outcome + result.gain["estimate"] >= best * (1 - 1e-5)
    assert 0 < result.p_loss < 1


def test_the_winners_plan_is_shown_in_profit_beside_a_gain_in_profit():
    result = uncurse.allocate(grid_fit(), margin=0.3)
    worth = result.profit["estimate"] + 0.3 * (result.winner["estimate"] - result.gain["estimate"])
    amount = display.outcome_amount(result.findings)
    assert amount(worth) != amount(result.winner["estimate"])
    # Where the bounds leave it no choice, the winner promises nothing of its own, and is not shown.
    added = result.gain_over_spent["estimate"] + 5 * abs(worth)
    promises = {"promised": 2 * abs(worth), "promised_over_spent": added}
    facts = result.findings.facts | {"winner": result.winner | promises}
    shown = repr(uncurse.Result(replace(result.findings, facts=facts)))
    assert f"its plan is worth {amount(worth)}" in " ".join(shown.split())
    assert amount(0.3 * added - (result.budget - result.table["spend"].sum())) in shown


def test_the_winner_values_a_change_of_budget_itself():
    kept, cut = uncurse.allocate(grid_fit()), uncurse.allocate(grid_fit(), target_marginal=100)
    assert kept.winner["promised_over_spent"] == pytest.approx(kept.winner["promised"])
    theirs = cut.winner["promised_over_spent"] - cut.winner["promised"]
    ours = cut.gain_over_spent["estimate"] - cut.gain["estimate"]
    assert theirs < 0
    assert theirs != pytest.approx(ours, rel=1e-4)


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
    # One is a mean of up to 4,000 draws, the other of 1,000 of them.
    table = result.table
    monte_carlo_error = (table["high"] - table["low"]) / 3.29 / np.sqrt(1000)
    assert (abs(table["marginal_at_plan"] - table["estimate"]) < 3 * monte_carlo_error).all()
    assert "Keep today's mix" in repr(result)


def test_a_channel_that_is_stopped_has_a_marginal_roi_of_a_sensible_size():
    name = plain_fit().table.index[0]
    row = uncurse.allocate(plain_fit(), bounds={name: [0, 0]}, max_change=2).table.loc[name]
    assert row["plan"] == 0 < row["marginal_at_plan"] < 10 * row["roi"]


def test_bounds_in_the_shell_and_in_python(tmp_path, capsys):
    folder = str(plain_fit().save(tmp_path))
    assert main(["allocate", folder, "--bounds", "TV=:0,search=200000:", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    plan = [row["plan"] for row in printed["table"]]
    assert plan[0] == 0
    assert plan[1] >= 200_000
    assert printed["caveats"][0]["code"] == "extrapolated"
    same = uncurse.allocate(folder, bounds={"tv": [0, 0], "search": [2e5, np.inf]})
    assert same.table["plan"].tolist() == plan


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": ["tv=1e8:1e9"]}, "bounds on tv cannot hold"),
        ({"bounds": ["social=0:0"]}, "bounds on social cannot hold"),
        ({"bounds": ["serch=0:1"]}, "Did you mean 'search'"),
        ({"bounds": ["tv=5"]}, "NAME=LOW:HIGH"),
        ({"bounds": {"tv": [5, 1]}}, "low and then a high"),
        ({"timing": True, "start": "2023-01-02"}, "about past periods"),
        ({"horizon": 500}, "limit of 3 years"),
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


def test_todays_mix_is_the_latest_years():
    result = uncurse.allocate(plain_fit())
    np.testing.assert_allclose(result.table["spend"], national()[CHANNELS][-52:].sum())
    assert result.reported_dates == ["2023-01-02", "2023-12-25"]
    assert uncurse.allocate(plain_fit(), end="2023-06-30").reported_dates[0] == "2022-07-04"


def test_a_channel_that_has_faded_is_valued_as_it_is_now():
    found = with_drift(plain_fit(), [0.0, 0.0, 1.5])
    now, then = (uncurse.allocate(found, effectiveness=when) for when in ("now", "then"))
    assert now.table["estimate"]["social"] < 0.8 * then.table["estimate"]["social"]
    assert now.table["change"]["social"] < 0
    np.testing.assert_allclose(now.table["roi"], then.table["roi"])


def test_a_move_is_advised_only_within_the_risk():
    bold = uncurse.allocate(plain_fit(), max_risk=1)
    assert bold.verdict == "move"
    np.testing.assert_allclose(bold.table["advised"], bold.table["plan"])
    timid = uncurse.allocate(plain_fit(), max_risk=0)
    assert timid.verdict == "hold"
    np.testing.assert_allclose(timid.table["advised"], timid.table["spend"])
    assert "Hold: the evidence supports no move" in repr(timid)
    assert "Move" not in repr(timid)
    forced = uncurse.allocate(plain_fit(), max_risk=0, bounds=["tv=:100000"])
    assert forced.table["advised"]["tv"] <= 100_000.01


def test_a_smaller_move_is_advised_where_only_that_is_safe():
    bold = uncurse.allocate(regional_fit(), by="both", max_change=1, max_risk=1)
    careful = uncurse.allocate(regional_fit(), by="both", max_change=1, max_risk=0.9 * bold.p_loss)
    assert careful.verdict == "smaller move"
    assert careful.advice["p_loss"] < bold.p_loss
    assert 0 < careful.advice["gain"]["estimate"] < bold.gain["estimate"]
    assert careful.table["advised"].sum() == pytest.approx(bold.budget)


def test_a_fit_that_did_not_converge_gives_no_advice():
    found = replace(grid_fit().findings, caveats=(Caveat("not_converged", "R-hat 1.4."),))
    result = uncurse.allocate(uncurse.Result(found), max_risk=1)
    assert result.verdict == "none"
    np.testing.assert_allclose(result.table[["plan", "advised"]].T, [result.table["spend"]] * 2)
    assert "No advice" in repr(result)
    assert "winner_plan" not in result.table


@pytest.mark.parametrize("margin", [0.1, 0.45, 1.0])
@pytest.mark.parametrize("periods", [{}, {"horizon": 13}])
def test_with_a_margin_no_line_gets_money_that_does_not_come_back(margin, periods):
    result = uncurse.allocate(plain_fit(), margin=margin, **periods)
    table, spent = result.table, result.table["spend"].sum()
    above_its_floor = table["plan"] > 1.001 * table["minimum"]
    assert (margin * table["marginal_at_plan"][above_its_floor] > 0.97).all()
    assert result.budget <= spent * (1 + 1e-9)
    assert result.profit["estimate"] >= 0
    if margin == 0.1:
        assert result.budget == pytest.approx(0.7 * spent)
        whole = uncurse.allocate(plain_fit(), margin=margin, budget=spent, max_risk=1, **periods)
        assert caveats(whole, "loses_money")


@pytest.mark.parametrize("target", [0.5, 1.0, 1.5, 100])
def test_a_target_return_finds_the_budget(target):
    spend, multiples = plain_fit().table["spend"].to_numpy(), np.linspace(0.1, 1.9, 91)
    result = hindsight(plain_fit(), target_marginal=target, max_change=0.9)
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
