"""What the pages on media say of numbers that they derive themselves."""

import re
from dataclasses import replace
from html import unescape

import businesses
import pytest

import uncurse
from uncurse.findings import Caveat
from uncurse.report import formats
from uncurse.report.html import report


def test_the_money_caused_is_the_sum_of_the_channels():
    result = businesses.plain_fit()
    caused = formats.compact(result.table["contribution"].sum())
    assert f"Caused by media {caused}" in " ".join(repr(result).split())


def test_a_larger_budget_is_stated_as_profit():
    fit = businesses.plain_fit().findings
    fit = replace(fit, options=fit.options | {"margin": 0.25})
    spent = uncurse.allocate(uncurse.Result(fit)).table["spend"].sum()
    advice = uncurse.allocate(uncurse.Result(fit), budget=1.2 * spent, max_risk=1)
    profit = 0.25 * advice.gain_over_spent["estimate"] - 0.2 * spent
    stated = repr(advice).partition("profit after media changes by ")[2].split()[0]
    assert stated.removeprefix("+") == formats.compact(profit)


def test_a_plan_that_rests_on_the_prior_says_so_first():
    advice = uncurse.allocate(businesses.plain_fit(), max_risk=1).findings
    doubt = Caveat("mostly_prior", "The data says little.", tuple(businesses.CHANNELS))
    for caveats in (), (doubt,):
        text = repr(uncurse.Result(replace(advice, caveats=caveats)))
        assert text.splitlines()[3].startswith("Test before you act") == bool(caveats)


def test_advice_and_refreshes_of_earlier_releases_still_render():
    """Those had only these facts and columns."""
    kept = {"outcome", "money", "margin", "reported_dates", "budget", "gain", "gain_over_spent"}
    kept |= {"p_loss", "media_outcome", "optimality_gap", "dates_before", "dates_after"}
    fit = businesses.plain_fit()
    for result, words in (uncurse.allocate(fit), "Move"), (uncurse.refresh(fit, fit), "Every ROI"):
        found = result.findings
        table = found.frames["table"].drop(columns="advised", errors="ignore")
        facts = {name: fact for name, fact in found.facts.items() if name in kept}
        earlier = uncurse.Result(replace(found, frames={"table": table}, facts=facts))
        assert words in repr(earlier)
        assert earlier.charts


def words(findings):
    return " ".join(repr(uncurse.Result(findings)).split())


def test_a_miss_without_an_alarm_is_no_reason_for_calm():
    table = businesses.national(158)
    found = uncurse.refresh(businesses.fit(table[:156]), businesses.fit(table)).findings
    new = found.facts["new_periods"]
    for outcome, calm in (new["estimate"], True), (0.99 * new["low"], False):
        scored = new | {"outcome": outcome, "miss": outcome - new["estimate"]}
        text = words(replace(found, facts=found.facts | {"alarm": False, "new_periods": scored}))
        assert ("no reason to change course" in text) == calm
        assert ("outside its interval" in text) != calm


@pytest.mark.parametrize("job", [uncurse.allocate, uncurse.forecast, uncurse.why])
def test_a_warning_that_undoes_the_model_opens_what_is_built_on_it(job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A forecast without a scenario writes one.
    doubt = Caveat("check_failed", "Undone.", tuple(businesses.CHANNELS))
    model = uncurse.Result(replace(businesses.plain_fit().findings, caveats=(doubt,)))
    assert repr(job(model)).splitlines()[3] == "Undone."


def test_a_scenario_that_may_well_lose_is_not_called_the_best():
    plan = uncurse.allocate(businesses.plain_fit(), horizon=4).schedule
    plans = {"dark": plan.assign(tv=0, search=0, social=0), "on": plan}
    found = uncurse.forecast(businesses.plain_fit(), scenarios=plans).findings
    for p_loss in 0.1, 0.6:
        best = found.facts["best"] | {"scenario": "on", "p_loss": p_loss}
        text = words(replace(found, facts=found.facts | {"best": best}))
        assert "'on' gains most on average" in text
        assert ("no firm reason to leave 'dark'" in text) == (p_loss > 0.5)


def test_a_cut_of_every_channel_alike_shows_no_rival_plan_and_no_zero_gains():
    cut = uncurse.allocate(businesses.grid_fit(), margin=0.01)
    assert cut.table["advised"].tolist() == pytest.approx(list(0.7 * cut.table["spend"]))
    remixed = uncurse.allocate(businesses.grid_fit(), max_risk=1)
    for shown in "model's promise", "An analyst who", "Same mix":
        assert shown not in unescape(report(cut.findings))
        assert shown in unescape(report(remixed.findings))


def test_a_best_guess_that_is_not_advised_does_not_look_like_the_advice():
    found = uncurse.allocate(businesses.plain_fit(), max_risk=1).findings
    table = found.frames["table"]
    frames = {"table": table.assign(advised=table["spend"])}
    held = replace(found, frames=frames, facts=found.facts | {"verdict": "hold"})
    for each, advised in (found, True), (held, False):
        why = report(each).partition("<h2>Why</h2>")[2].partition("</table>")[0]
        assert ("too risky to advise" in why) != advised
        assert bool(re.search("<td[^>]*honest", why)) == advised


@pytest.mark.parametrize(("rows", "said"), [(("tv",), True), ((), True), (("social",), False)])
def test_a_cause_that_is_mostly_assumed_is_not_simply_called_clear(rows, said):
    found = uncurse.why(businesses.plain_fit()).findings
    table = found.frames["table"].assign(low=-1.0, high=1.0)
    table.loc["tv: spend", ["estimate", "low", "high"]] = 1e9
    doubt = Caveat("mostly_prior", "Little.", rows)
    found = replace(found, frames={**found.frames, "table": table}, caveats=(doubt,))
    assert "the spend on tv" in words(found)
    assert ("more assumed than measured" in words(found)) == said


def test_scenarios_are_called_assumed_only_if_they_differ_in_a_channel_without_evidence():
    plan = uncurse.allocate(businesses.plain_fit(), horizon=4).schedule
    plan = plan.assign(social=[3000, 3000, 0, 0])
    others = [
        (plan.assign(tv=plan["tv"] + 1000), False),
        (plan.assign(social=2 * plan["social"]), True),
        (plan.assign(social=plan["social"].to_numpy()[::-1]), True),
    ]
    doubt = Caveat("mostly_prior", "Little.", ("social",))
    for other, said in others:
        found = uncurse.forecast(businesses.plain_fit(), scenarios={"a": plan, "b": other}).findings
        assert ("test before you act" in words(replace(found, caveats=(doubt,)))) == said


def test_a_changed_budget_is_set_beside_the_one_it_replaces():
    cut = uncurse.allocate(businesses.plain_fit(), margin=0.01)
    assert f"in place of {formats.compact(cut.table['spend'].sum())}," in repr(cut).splitlines()[1]
    assert "in place of" not in repr(uncurse.allocate(businesses.plain_fit())).splitlines()[1]
