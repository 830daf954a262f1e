import json

import numpy as np
import pandas as pd
import pytest
from businesses import CHANNELS, EIGHT, caveats, fit, grid_fit, national, plain_fit

import uncurse
from uncurse.cli import main
from uncurse.jobs.mmm.calendar import holiday_columns
from uncurse.media.synthetic.business import simulate_business

ROI = ["estimate", "low", "high"]


def same_roi(result, times=1):
    """Rounding can send a chain down another path, so allow for Monte Carlo error."""
    expected = plain_fit().table
    moved = result.table["estimate"].to_numpy() / times - expected["estimate"]
    assert (moved.abs() < 0.08 * (expected["high"] - expected["low"])).all()


def test_the_headline_holds_the_true_rois():
    """Of 60 intervals at 90%, fewer than 46 hold their truths once in 500 tries."""
    held = 0
    for seed in range(20):
        table = fit(national(seed=seed), ess=50, candidates=["rival", "promotion"]).table
        truth = simulate_business(seed, periods=104, channels=3).roi
        held += ((table["low"] <= truth) & (truth <= table["high"])).sum()
    assert held >= 46
    table = plain_fit().table
    assert list(table.index) == CHANNELS
    assert (table["ess"] >= 100).all()
    assert (table["rhat"] <= 1.01).all()


def test_one_number_in_the_table_the_curve_and_the_timeline():
    result = plain_fit()
    table, timeline, beats = result.table, result.timeline, result.beats
    np.testing.assert_allclose(table["spend"], national()[CHANNELS].sum())
    np.testing.assert_allclose(table["estimate"] * table["spend"], table["contribution"])
    np.testing.assert_allclose(result.curves.query("multiple == 1")["estimate"], table.contribution)
    media = timeline.filter(like="media_")
    np.testing.assert_allclose(media.sum(), table["contribution"])
    np.testing.assert_allclose(media.sum(axis=1) + timeline["baseline"], timeline["fitted"])
    np.testing.assert_allclose((beats + beats.T).fillna(1), 1)
    assert table["p_best"].sum() == pytest.approx(1)


def test_workers_change_nothing_and_seeds_share_nothing():
    assert fit(national(), grid=EIGHT, workers=2).to_dict() == grid_fit().to_dict()
    seven, eight = (fit(national(), seed=seed).arrays["fitted.reported"] for seed in (7, 8))
    assert not np.intersect1d(seven[seven > 0], eight).size


def test_units():
    table = national()
    same_roi(fit(table.assign(price=table["price"] * 1e9)))
    plain, scaled = (fit(table.assign(sales=table["sales"] * k), money=False) for k in (1, 128))
    np.testing.assert_allclose(scaled.table[ROI], 128 * plain.table[ROI])
    table[["sales", *CHANNELS]] *= 100
    same_roi(fit(table))


def test_row_order_and_index_do_not_matter():
    shuffled = national().sample(frac=1, random_state=0).set_axis([7] * 104)
    pd.testing.assert_frame_equal(fit(shuffled).table, plain_fit().table)


def test_months_by_their_first_or_last_day():
    starts, ends = (
        fit(national(36).assign(week=pd.date_range("2020-01", periods=36, freq=freq)), country="US")
        for freq in ("MS", "ME")
    )
    assert starts.step == "month"
    pd.testing.assert_frame_equal(starts.table, ends.table)


def test_daily_data_learns_weekdays_and_holidays():
    days = pd.date_range("2022-10-01", periods=140)
    table = national(140).assign(week=days)
    table["sales"] *= 1 + 0.3 * (days.day_of_week == 5) + (days == "2022-12-25")
    result = fit(table, country="DE", max_lag=14)
    misses = (result.timeline["fitted"] / result.timeline["outcome"] - 1).abs()
    assert result.step == "day"
    assert misses[days.day_of_week == 5].mean() < 0.06
    assert misses[days == "2022-12-25"].item() < 0.1
    assert caveats(result, "short_history")


def test_a_holiday_falls_in_its_week():
    weeks = np.array(["2023-06-26", "2023-07-03", "2023-07-10"], "datetime64[D]")
    assert holiday_columns("us", ["Independence Day"], weeks, "week").tolist() == [[0], [1], [0]]


def test_one_channel():
    result = fit(national(), spend="social", controls=[], grid=EIGHT | {"max_specs": 2})
    assert "The return on social is" in repr(result)
    assert "beats" not in result.charts


def test_text_and_constant_controls():
    table = national()
    table = table.assign(event=np.where(table["promotion"] > 0, "sale", "na"), shops=12)
    result = fit(
        table, controls=["event", "shops", "demand"], candidates="rival", shrinkage="ridge"
    )
    assert list(result.effects.index) == ["event=sale", "shops", "demand", "rival"]
    assert result.effects.loc["event=sale", "low"] > 0
    assert np.isnan(result.effects.loc["shops", "estimate"])
    assert "shops" in caveats(result, "constant_control")[0].message


@pytest.mark.parametrize("exposure", [["search_clicks", "TV GRP"], ["tv=TV GRP"], {"tv": "TV GRP"}])
def test_exposure_drives_the_response_and_spend_the_roi(exposure):
    table = national()
    table = table.assign(**{"TV GRP": table["tv"] / 8, "search_clicks": table["search"] * 4})
    table["tv"] = table["tv"].mean()
    result = fit(table, exposure=exposure)
    assert result.table.loc["tv", "exposure"] == "TV GRP"
    same_roi(result)


@pytest.mark.parametrize("paid", [[], ["tv", "search"]])
def test_channels_without_spend_get_contributions(paid):
    organic = [name for name in CHANNELS if name not in paid]
    result = fit(national(), spend=paid, organic=organic, grid=EIGHT | {"max_specs": 2})
    social = result.table.loc["social"]
    assert social[[*ROI, "raw"]].isna().all()
    truth = simulate_business(1, periods=104, channels=3).contribution()[:, 2].sum()
    assert social["contribution_low"] < truth < social["contribution_high"]
    assert "specifications_social" in result.charts


@pytest.mark.parametrize("value", [2, "2", "worth"])
def test_a_value_turns_conversions_into_money(value):
    table = national().rename(columns={"sales": "orders"}).assign(worth=2)
    result = fit(table, outcome="orders", value=value)
    doubled = fit(national().assign(sales=2 * table["orders"]))
    np.testing.assert_allclose(result.table[ROI], doubled.table[ROI])
    assert result.money


def test_the_cost_of_a_conversion_may_be_unbounded():
    result = fit(national().rename(columns={"sales": "orders"}), outcome="orders", level=0.98)
    search = result.table.loc["search"]
    assert search["low"] == 0
    assert search["cost_high"] == np.inf
    assert search["cost"] == 1 / search["estimate"]
    assert np.isnan(search["p_payback"])
    assert "to ∞" in repr(result)


def test_a_window_reports_its_own_spend_and_the_carryover_into_it():
    table = national()
    table.loc[96:, "tv"] = 0
    table.loc[94:95, "tv"] = 20_000
    result = fit(table, start=table["week"][96].date())
    assert result.table.loc["search", "spend"] == pytest.approx(table["search"][96:].sum())
    assert np.isnan(result.table.loc["tv", "estimate"])
    assert result.table.loc["tv", "contribution"] > 0
    table.loc[96, "tv"] = 100
    cut = fit(table, start=table["week"][96].date())
    assert "tv" in caveats(cut, "window_carryover")[0].rows


def test_a_tight_prior_decides():
    result = fit(national(), priors={"tv": [4, 4.2]})
    np.testing.assert_allclose(result.table.loc["tv", ["low", "high"]].tolist(), [4, 4.2], 0.02)
    assert "tv" in caveats(result, "mostly_prior")[0].rows


def test_without_carryover_all_acts_at_once():
    assert np.allclose(
        fit(national(), max_lag=0, harmonics=0, carryover="geometric").forms["immediate"], 1
    )


def test_constant_identical_and_idle_channels_are_named():
    table = national()
    constant = fit(table.assign(tv=1000))
    assert caveats(constant, "not_identifiable")[0].rows == ("tv",)
    assert "Too little evidence: tv" in " ".join(repr(constant).split())
    twins = fit(table.assign(tv=table["search"]))
    assert caveats(twins, "not_identifiable")[0].rows == ("tv", "search")
    idle = fit(table.assign(tv=0))
    assert "tv" in caveats(idle, "not_identifiable")[0].message
    assert list(idle.table.index) == ["search", "social"]


def test_an_implausible_fit_says_so_everywhere(tmp_path):
    table = national()
    result = fit(table.assign(sales=30 * table["search"] + 20 * table["tv"] + 1), out=tmp_path)
    assert caveats(result, "implausible")[0].rows == tuple(CHANNELS)
    saved = [(tmp_path / name).read_text("utf-8") for name in ("report.html", "result.json")]
    for text in (repr(result), *saved, repr(uncurse.allocate(result))):
        assert "more than is usual" in text
    assert "(tv, search, social)" not in " ".join(repr(result).split())


def test_outcomes_not_yet_recorded_are_left_out_and_named():
    table = national()
    table.loc[100:, "sales"] = [0, 0, np.nan, np.nan]
    result = fit(table)
    pd.testing.assert_frame_equal(result.table, fit(table[:100]).table)
    assert "2023-12-04 to 2023-12-25" in caveats(result, "not_yet_recorded")[0].message


def changed(row, column, value):
    table = national()
    table.loc[row, column] = value
    return table


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (changed(5, "tv", -1), {}, "'tv', row 5.*negative"),
        (changed(5, "tv", np.nan), {}, "'tv', row 5.*no value"),
        (national().drop(index=5), {}, "2022-02-07 is missing"),
        (national().iloc[[*range(104), 5]], {}, "2022-02-07 appears again"),
        (national()[:8], {}, "8 weeks are too few"),
        (national().assign(sales=5), {}, "never changes"),
        (national().assign(sales=0), {}, "too few outcomes"),
        (national(), {"outcome": None}, "(?s)`outcome`\\..*uncurse mmm"),
        (national(), {"spend": "serch"}, "Did you mean 'search'"),
        (national(), {"controls": "tv"}, "named twice"),
        (national(), {"exposure": "rival"}, "SPEND=rival"),
        (national(), {"country": "Narnia"}, "ISO code"),
        (national(), {"value": "-2"}, "greater than 0"),
        (national(), {"start": "2030-01-01"}, "No period"),
        (national(), {"priors": {"tv": [3, 1]}}, "low, high"),
        (national(), {"priors": {"price": [1, 3]}}, "no spend"),
        (national(), {"priors": {"tv": [900, 1000]}}, "low ends"),
        (national(), {"grid": {"trend": []}}, "no trend"),
        (national(), {"grid": {"control_sets": [["price"]]}}, "under `candidates`"),
        (national(), {"validate": True, "horizon": 80}, "at most 52"),
        (national(), {"national": "tv"}, "`population`"),
    ],
)
def test_bad_input(table, options, message):
    with pytest.raises(uncurse.InputError, match=message):
        fit(table, **options)


def test_a_plan_sets_the_grid_and_the_priors_in_the_shell(tmp_path, capsys):
    national().to_csv(tmp_path / "weeks.csv", index=False)
    plan = tmp_path / "plan.toml"
    plan.write_text(
        'table = "weeks.csv"\noutcome = "sales"\nspend = ["tv", "s[eo]*"]\n'
        'candidates = ["rival", "promotion"]\n[priors]\ntv = [4, 4.2]\n[grid]\n'
        'carryover = ["delayed"]\nsaturation = ["hill"]\ntrend = ["linear"]\ness = 50\n'
        'control_sets = [[], ["promotion"]]\n'
    )
    assert main(["mmm", "--plan", str(plan), "--ess", "50", "--json"]) == 0
    specs = pd.DataFrame(json.loads(capsys.readouterr().out)["specs"])
    assert specs["control_set"].tolist() == ["no candidates"] * 2 + ["promotion"] * 2
    assert specs["roi_tv"].between(4, 4.2).all()


def test_hostile_names_stay_text(tmp_path):
    names = ["<img src=x onerror=alert(1)>", "=1+1", "prior"]
    table = national().rename(columns=dict(zip(CHANNELS, names, strict=True)))
    result = fit(table, spend=names, grid=EIGHT | {"max_specs": 2}, out=tmp_path / "out")
    assert set(result.specs["roi_prior"]) == {"pooled"}
    assert '"\'=1+1"' in (tmp_path / "out/table.csv").read_text()


def test_no_colour_means_two_things_in_the_area_charts():
    def colours(name):
        chart = plain_fit().charts[name].to_dict(validate=False)
        scale = chart["layer"][0]["encoding"]["color"]["scale"]
        return dict(zip(scale["domain"], scale["range"], strict=True))

    channels, whole = colours("media"), colours("decomposition")
    assert set(whole) == {"Baseline", "Media"}
    assert len({*channels.values(), *whole.values()}) == len(channels) + 2


def test_a_closure_is_not_credited_to_the_budget_that_stopped_with_it():
    table = national()
    table.loc[40:59, ["sales", *CHANNELS]] = 0
    table.loc[59, "sales"] = 1
    result = fit(table, grid=EIGHT, validate=True, origins=1, check=True, refits=10)
    assert "20 of 104 rows" in caveats(result, "closed")[0].message
    usual = plain_fit().table
    assert result.table["estimate"].between(usual["low"], usual["high"]).all()
    assert result.timeline[["outcome", "fitted"]][40:60].eq(0).all(axis=None)
    assert uncurse.allocate(result).budget == pytest.approx(table[CHANNELS][-52:].sum(axis=None))
    assert result.charts


@pytest.mark.parametrize("idle", [0.15, 0.6])
def test_zeros_that_come_by_chance_are_no_closure(idle):
    table = national()
    table["sales"] *= np.random.default_rng(0).random(len(table)) > idle
    assert not caveats(fit(table), "closed")
