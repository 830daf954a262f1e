from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from businesses import caveats, fit, national, plain_fit, regional, regional_fit, with_drift

import uncurse
from uncurse.jobs.mmm.stored import saved_model, saved_study

SLOPE, LIFT = -4e4, 6e4


def planted():
    """In the second year the price is 1 higher, promotions are twice as common, and TV doubles."""
    rng, table = np.random.default_rng(0), national()[["week"]]
    later = table.index >= 52
    for name in ("tv", "search", "social"):
        table[name] = rng.lognormal(np.log(2e4), 0.5, 104) * (1 + later * (name == "tv"))
    table["clicks"] = table["search"] / np.where(later, 2.0, 1.0)
    table["price"] = 10 + later + rng.normal(0, 0.5, 104)
    table["promo"] = 1.0 * (table.index % np.where(later, 4, 8) == 0)
    table["promo_cost"] = 2e4 * table["promo"]
    media = table[["tv", "clicks", "social"]]
    caused = 1.5e5 * media / (media + 3e4)
    table["sales"] = 1e6 + caused.sum(axis=1) + SLOPE * table["price"] + LIFT * table["promo"]
    table["sales"] += rng.normal(0, 5e3, 104)
    return table, caused[later].sum() - caused[~later].sum()


@cache
def planted_fit():
    options = {"exposure": "search=clicks", "promotions": "promo=promo_cost"}
    return fit(planted()[0], controls=["price", "promo"], **options)


@pytest.mark.parametrize("result", [plain_fit, regional_fit, planted_fit])
def test_the_parts_add_up_to_the_recorded_change(result):
    due_to, change = result().due_to, result().change
    assert due_to["estimate"].sum() == pytest.approx(change["after"] - change["before"])
    assert abs(due_to["estimate"]["unexplained"]) < 0.03 * change["before"]
    assert {"trend", "season", "price", "tv: spend", "tv: effectiveness"} <= set(due_to.index)
    assert "due_to" in result().charts


def test_planted_causes_are_found():
    (table, media), found = planted(), planted_fit().due_to["estimate"]
    change = table[["price", "promo"]][52:].sum() - table[["price", "promo"]][:52].sum()
    assert found["price"] == pytest.approx(SLOPE * change["price"], rel=0.1)
    assert found["promo"] == pytest.approx(LIFT * change["promo"], rel=0.1)
    assert found["tv: spend"] == pytest.approx(media["tv"], rel=0.25)
    assert found["search: media price"] == pytest.approx(media["clicks"], rel=0.35)
    assert abs(found["search: spend"]) < abs(found["search: media price"]) / 2


def test_a_regional_part_has_the_sign_that_its_figures_suggest():
    """Three small regions raise their price by 3, and the large one cuts it by as much."""
    rng, table = np.random.default_rng(0), regional(periods=104)
    large, later = table["region"] == "R0", table.index % 104 >= 52
    table["price"] = 20 + later * np.where(large, -3, 3) + rng.normal(0, 1, len(table))
    table["tv"] = rng.lognormal(0, 0.5, len(table)) * np.where(later, 0.4, 1)
    size = np.where(large, 1e6, 1e5)
    swing = 0.3 * table["tv"] / (1 + table["tv"]) - 0.02 * (table["price"] - 20)
    table["sales"] = size * (1 + swing + rng.normal(0, 0.01, len(table)))
    table["tv"] *= 0.05 * size
    found = fit(table.drop(columns="people"), geo="region").due_to
    price, tv = found.loc["price"], found.loc["tv: spend"]
    assert price["after"] < price["before"]
    true = -0.02 * (size * table["price"]) @ (2 * later - 1)
    assert price["estimate"] == pytest.approx(true, rel=0.15)
    assert tv["after"] < tv["before"]
    assert tv["high"] < 0


def test_a_sure_but_tiny_cause_is_not_given_as_the_reason():
    found = uncurse.why(planted_fit()).findings
    assert "clear causes are price (-" in repr(uncurse.Result(found))
    change = found.facts["change"] | {"after": 3 * found.facts["change"]["before"]}
    larger = replace(found, facts={**found.facts, "change": change})
    assert "No single cause" in repr(uncurse.Result(larger))


def test_controls_come_in_their_own_units():
    table, found = planted()[0], planted_fit().controls
    assert found["estimate"].tolist() == pytest.approx([SLOPE, LIFT], rel=0.1)
    elasticity = SLOPE * table["price"].sum() / table["sales"].sum()
    assert found["elasticity"]["price"] == pytest.approx(elasticity, rel=0.1)
    assert np.isnan(found["elasticity"]["promo"])
    assert found["roi"]["promo"] == pytest.approx(LIFT / 2e4, rel=0.1)
    again = uncurse.why(planted_fit(), promotions={"PROMO": 2 * table["promo_cost"].sum()})
    assert again.controls["roi"]["promo"] == pytest.approx(found["roi"]["promo"] / 2)
    assert "When price rises by 1%" in repr(again)


def test_effectiveness_is_told_from_spend():
    result = with_drift(plain_fit(), [0.0, 0.0, 0.5])
    found = uncurse.why(result).table["estimate"]
    market, media = saved_study(result.findings).market, saved_model(result.findings).media
    paths = media.paths(market).mean(axis=0)[2, 0]
    assert found["social: effectiveness"] < -0.3 * paths[:52].sum()
    assert found["tv: effectiveness"] == pytest.approx(0, abs=1e-6)
    whole = found["social: effectiveness"] + found["social: spend"]
    assert whole == pytest.approx(paths[52:].sum() - paths[:52].sum(), rel=0.05)


def test_any_two_periods():
    sales = national().set_index("week")["sales"]
    result = uncurse.why(plain_fit(), after="2023-Q3")
    assert result.change["dates_before"] == ["2022-07-04", "2022-09-26"]
    assert result.change["after"] == pytest.approx(sales["2023-07":"2023-09"].sum())
    result = uncurse.why(plain_fit(), before="2023-01", after="2023-02-01:2023-04-30")
    change = sales["2023-02":"2023-04"].sum() - sales["2023-01":"2023-01"].sum()
    assert result.table["estimate"].sum() == pytest.approx(change)
    assert result.table["estimate"].idxmax() == "more or fewer periods"
    assert caveats(result, "unequal_periods")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"after": "last summer"}, "Write `after` as"),
        ({"after": "2023-13"}, "Write `after` as"),
        ({"after": "2031"}, "No period"),
        ({"after": "2022"}, "less than a year"),
        ({"before": "2023", "after": "2023-Q2"}, "overlap"),
        ({"promotions": "prise=5"}, "Did you mean 'price'"),
        ({"promotions": "price=0"}, "above 0"),
        ({"promotions": "price=cost"}, "no column"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(uncurse.InputError, match=message):
        uncurse.why(plain_fit(), **options)
