"""What the pages on media say of numbers that they derive themselves."""

from dataclasses import replace

import businesses

import uncurse
from uncurse.findings import Caveat
from uncurse.report import formats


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
