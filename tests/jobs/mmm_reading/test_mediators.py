"""Controls that media moves: query volume and site traffic."""

import numpy as np
import pandas as pd
import pytest
from readings import read, refusal

import uncurse


def market(seed=0, raised=30.0, regions=1):
    """TV runs in bursts and raises the queries, which search follows. `own` is free of TV."""
    rng, weeks = np.random.default_rng(seed), 156
    tv = np.repeat(rng.random(weeks // 3) < 0.35, 3) * rng.uniform(500, 1500, weeks)
    stock = np.convolve(tv / 1000, 0.6 * 0.4 ** np.arange(20))[:weeks]
    own = 100 + np.convolve(rng.normal(0, 4, weeks), 0.5 ** np.arange(20))[:weeks]
    queries = own + raised * stock / (1 + stock / 2)
    columns = {
        "sales": 200 * queries + 2 * tv + rng.normal(0, 1500, weeks),
        "tv": tv,
        "search": 5 * queries * rng.lognormal(0, 0.05, weeks),
        "social": rng.lognormal(6, 0.2, weeks),
        "query_volume": queries,
        "own": own,
    }
    table = pd.DataFrame(
        columns, pd.date_range("2022-01-03", periods=weeks, freq="7D", name="week")
    )
    sizes = range(1, regions + 1)
    return pd.concat((table * n).assign(region=f"R{n}") for n in sizes).reset_index()


@pytest.mark.parametrize(("seed", "regions"), [(0, 1), (1, 1), (2, 3)])
def test_queries_lose_what_tv_adds_and_keep_the_demand_that_search_follows(seed, regions):
    table = market(seed, regions=regions)
    options = {"controls": ["query_volume"]} | ({"geo": "region"} if regions > 1 else {})
    reading = read(table, **options)
    assert "the bursts of tv." in reading.notes["moved_by_media"]
    given, own = (table[name].to_numpy().reshape(regions, -1) for name in ("query_volume", "own"))
    fitted = reading.market.controls[..., 0]
    np.testing.assert_allclose(fitted.mean(axis=1), given.mean(axis=1))
    assert ((fitted - own).std(axis=1) < 0.25 * (given - own).std(axis=1)).all()
    assert "moved_by_media" not in read(reading.data, **options).notes


def test_other_controls_and_queries_that_tv_leaves_alone_stay_as_they_are():
    for table, name, as_is in [
        (market(raised=0), "query_volume", []),
        (market(), "query_volume", ["query_volume"]),
        (market().rename(columns={"query_volume": "promotion"}), "promotion", []),
    ]:
        reading = read(table, controls=[name], as_is=as_is)
        np.testing.assert_array_equal(reading.market.controls[0, :, 0], table[name])


def test_traffic_that_media_brings_is_no_control():
    table = market().rename(columns={"query_volume": "site_visits"})
    assert "'site_visits' rises with" in refusal(table, controls=["site_visits"])
    weather = np.random.default_rng(1).normal(100, 10, len(table))
    assert not read(table.assign(mall_footfall=weather), controls=["mall_footfall"]).notes


@pytest.mark.parametrize("name", ["query_volume", "site_visits"])
@pytest.mark.parametrize("seed", range(3))
def test_tv_that_is_bought_for_a_yearly_peak_does_not_cause_it(seed, name):
    table = market(seed, raised=0).rename(columns={"query_volume": name})
    advent = table["week"].dt.isocalendar()["week"].between(49, 51)
    table.loc[advent, [name, "sales"]] *= 1.6
    table.loc[advent, "tv"] = 2000.0
    table["search"] = table["social"].to_numpy()[::-1]
    np.testing.assert_array_equal(
        read(table, controls=[name]).market.controls[0, :, 0], table[name]
    )


def test_a_whole_category_s_queries_are_demand_that_media_meets():
    table = market().rename(columns={"query_volume": "category_searches"})
    assert "moved_by_media" not in read(table, controls=["category_searches"]).notes


def timed_market(seed, shape):
    """Queries are high around TV's bursts: `shape` weighs the five weeks about each."""
    table = market(seed, raised=0)
    rise = 25 * np.convolve(table["tv"] / 1000, shape, "same")
    return table.assign(query_volume=table["own"] + rise, sales=table["sales"] + 200 * rise)


@pytest.mark.parametrize(
    ("shape", "least", "most"),
    [
        ([0, 0, 0.5, 0.3, 0.2], 0.05, 0.15),
        ([0, 0, 1, 0, 0], 0.25, 0.4),
        ([0.1, 0.25, 0.3, 0.25, 0.1], 0.9, 1),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_events_sets_the_chance_that_bursts_were_timed(seed, shape, least, most):
    table = timed_market(seed, shape)
    chance, share = read(table, controls=["query_volume"]).market.known[0].timed
    assert least <= chance <= most
    sold = 200 * (table["query_volume"] - table["own"]).sum() / table["sales"].sum()
    assert 0.5 * sold < share < 1.6 * sold


def test_tv_s_interval_reaches_its_roi_whether_it_raised_the_queries_or_met_them():
    table, direct, total = timed_market(0, [0, 0, 1, 0, 0]), 0.6, 2.1
    table["sales"] *= 0.3
    roles = {"outcome": "sales", "spend": ["tv", "search", "social"], "controls": ["query_volume"]}
    doubted, planned = (
        uncurse.mmm(table, **roles, planned=names, grid=False, ess=200).table.loc["tv"]
        for names in ([], ["tv"])
    )
    assert doubted["low"] < direct < total < doubted["high"]
    assert 0.8 * total < planned["low"] < 1.1 * total
    assert total < planned["high"]


def test_regions_without_tv_add_nothing_to_what_its_queries_sold():
    with_tv, without = timed_market(0, [0, 0, 1, 0, 0]), market(1, raised=0).assign(region="R2")
    without = without.assign(sales=3 * (without["sales"] - 2 * without["tv"]), tv=0.0)
    table = pd.concat([with_tv, without])
    _, share = read(table, controls=["query_volume"], geo="region").market.known[0].timed
    sold = 200 * (table["query_volume"] - table["own"]).sum() / table["sales"].sum()
    assert 0.5 * sold < share < 1.6 * sold
