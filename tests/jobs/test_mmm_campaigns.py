from functools import cache

import numpy as np
import pandas as pd
from businesses import CHANNELS, fit, national, regional
from readings import export, sales

import uncurse

LONG = {"spend": "Cost", "channel": "Channel", "campaign": "Campaign"}


def adds_up(result):
    campaigns = result.campaigns.assign(caused=lambda t: t["spend"] * t["estimate"])
    sums = campaigns.groupby("channel")[["spend", "caused", "p_best_in_channel"]].sum()
    table = result.table.loc[sums.index]
    np.testing.assert_allclose(sums["spend"], table["spend"])
    np.testing.assert_allclose(sums["caused"] / sums["spend"], table["estimate"], 1e-6)
    np.testing.assert_allclose([*sums["p_best_in_channel"], campaigns["p_best"].sum()], 1)


@cache
def planted():
    """Four campaigns take turns at one channel's budget, and return 1, 1, 1 and 5."""
    rng, table = np.random.default_rng(0), national()
    turn, spend = rng.integers(4, size=104), rng.uniform(2000, 12000, 104)
    table["sales"] += spend * np.array([1, 1, 1, 5])[turn]
    names = np.array(["<b>a</b>", "b", "c", "star"])[turn]
    video = {"Day": table["week"], "Channel": "video", "Campaign": names, "Cost": spend}
    return fit(table, media=pd.DataFrame(video), **LONG | {"spend": [*CHANNELS, "Cost"]})


def test_the_campaign_that_works_is_found_and_subtotals_are_the_channels():
    result = planted()
    adds_up(result)
    found = result.campaigns.set_index("campaign")
    assert found.loc["star", "estimate"] > 2.5 * found.loc[["b", "c"], "estimate"].max()
    assert found.loc["star", "low"] < 5 < found.loc["star", "high"]
    assert found.loc["star", "p_best_in_channel"] > 0.85
    assert found.index[:3].tolist() == CHANNELS


def test_the_page_and_the_saved_result(tmp_path):
    saved = uncurse.load(planted().save(tmp_path))
    pd.testing.assert_frame_equal(saved.campaigns, planted().campaigns)
    text = " ".join(repr(saved).split())
    assert "Of 7 campaigns" in text
    assert "Totals by file" in text
    assert "campaigns_video" in saved.charts
    assert "<b>a</b>" not in (tmp_path / "report.html").read_text("utf-8")


def test_campaigns_that_are_alike_are_pooled_and_one_that_ended_cannot_win():
    rows = export(campaigns=6)
    early = rows["Campaign"].eq("tv 0")
    rows.loc[early & (rows["Day"] > "2023-01-02"), "Campaign"] = "tv 6"
    result = fit(sales(), media=rows, **LONG, start="2023-01-02")
    adds_up(result)
    spreads = result.campaigns.groupby("channel")[["raw", "estimate"]].std()
    assert (spreads["estimate"] < spreads["raw"] / 3).all()
    assert result.campaigns["estimate"].max() < 2 * result.table["estimate"].max()


def test_regions_exposure_and_a_channel_without_spend():
    table = regional(regions=2, periods=40)
    rows = table.melt(["week", "region"], ["tv", "search"], "Channel", "Cost")
    rows["Campaign"] = rows["Channel"] + np.where(rows.index % 5 < 2, " cheap", " dear")
    rows["Impressions"] = rows["Cost"] * np.where(rows.index % 5 < 2, 120, 100)
    options = {"geo": "region", "organic": "social", "exposure": "Impressions", "ess": 50}
    result = fit(table.drop(columns=["tv", "search"]), media=rows, **LONG, **options)
    adds_up(result)
    assert len(result.campaigns) == 4


def test_a_campaign_of_the_last_week_is_not_marked_down_for_what_is_still_to_come():
    rows = export(campaigns=3)
    last = rows["Day"] >= national()["week"].iloc[-1]
    rows.loc[last, "Campaign"] = rows["Channel"] + " late"
    result = fit(sales(), media=rows, **LONG)
    adds_up(result)
    late = result.campaigns[result.campaigns["campaign"].str.endswith("late")].set_index("channel")
    ratios = (late["estimate"] / result.table["estimate"]).dropna()
    assert len(ratios) >= 2
    assert ratios.between(0.7, 1.5).all()
