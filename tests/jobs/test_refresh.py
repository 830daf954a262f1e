from dataclasses import replace

import numpy as np
import pytest
from businesses import CHANNELS, caveats, fit, national, plain_fit, regional

import uncurse
from uncurse.cli import main
from uncurse.findings import Caveat
from uncurse.report.html import report
from uncurse.report.pages.refresh import page


def test_two_more_weeks_move_little(tmp_path):
    table = national(158)
    fit(table[:156], out=tmp_path / "old")
    fit(table, out=tmp_path / "new")
    result = uncurse.refresh(tmp_path / "old", tmp_path / "new")
    assert result.table["change_in_widths"].abs().max() < 0.2
    assert {caveat.code for caveat in result.caveats} <= {"mostly_prior", "follows_demand"}
    assert "Every ROI stayed" in repr(result)
    assert "moves" in result.charts
    assert caveats(uncurse.refresh(tmp_path / "new", tmp_path / "old"), "reversed")


def test_restated_spend_is_named_with_the_roi_that_it_moved():
    table = national()
    later = fit(table.assign(social=table["social"] * 3), spend=["search", "social"], organic="tv")
    result = uncurse.refresh(plain_fit(), later)
    assert caveats(result, "moved")[0].rows == ("social",)
    assert "social" in caveats(result, "restated")[0].message
    assert "tv" in caveats(result, "other_channels")[0].message
    assert "organic" in caveats(result, "other_options")[0].message


def test_the_doubts_of_both_fits_are_repeated():
    little = Caveat("mostly_prior", "Little.", ("tv",))
    short = Caveat("not_converged", "Short.", ("social",))
    earlier, later = (
        uncurse.Result(replace(plain_fit().findings, caveats=own))
        for own in [(short, little), (little,)]
    )
    result = uncurse.refresh(earlier, later)
    assert [(c.message, c.rows) for c in result.caveats] == [
        ("Earlier fit: Short.", ("social",)),
        ("Both fits: Little.", ("tv",)),
    ]
    shown = page(result.findings)
    assert shown.alarms == ["Earlier fit: Short."]
    assert shown.summary[-1].grey == {"tv", "social"}
    assert "No verdict" in report(result.findings)


@pytest.mark.parametrize("job", [uncurse.why, uncurse.forecast])
def test_other_jobs_keep_the_channels_of_a_doubt(job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    little = Caveat("mostly_prior", "Little.", ("tv",))
    result = job(uncurse.Result(replace(plain_fit().findings, caveats=(little,))))
    assert little in result.caveats
    assert "Little. (tv)" in repr(result)


def test_headers_in_another_case_are_the_same_channels():
    result = uncurse.refresh(plain_fit(), fit(national().rename(columns=str.upper)))
    assert list(result.table.index) == ["TV", "SEARCH", "SOCIAL"]


def test_a_dead_channel_does_not_move():
    table = national()
    result = fit(table.assign(sales=30 * table["search"] + 20 * table["tv"] + 1))
    assert not uncurse.refresh(result, result).table["moved"].any()


def with_a_change(kind):
    """Three always-on channels. In the last 13 weeks something takes 12% of sales."""
    rng, table = np.random.default_rng(4), national(156)[["week"]]
    table[CHANNELS] = rng.lognormal(np.log(3e4), 0.45, (156, 3))
    caused = 2.4e5 * table[CHANNELS] / (table[CHANNELS] + 3e4)
    table["sales"] = 6.4e5 + caused.sum(axis=1) + rng.normal(0, 1.5e4, 156)
    lost = {"none": 0.0, "baseline": 1.2e5, "freak": 1.2e5 * (table.index == 150), **caused}[kind]
    table["sales"] -= lost * (table.index >= 143)
    return table


@pytest.fixture(scope="module")
def earlier():
    return fit(with_a_change("none")[:143])


@pytest.mark.parametrize("kind", ["social", "tv", "baseline"])
def test_a_lasting_change_raises_the_alarm_and_is_traced(earlier, kind):
    result = uncurse.refresh(earlier, fit(with_a_change(kind), ess=50))
    new, text = result.new_periods, " ".join(repr(result).split())
    assert result.alarm
    assert new["cause"] == (None if kind == "baseline" else kind)
    assert new["since"] == new["dates"][0] == "2024-09-30"
    assert new["miss"] == pytest.approx(-13 * 1.2e5, rel=0.2)
    assert "fell short" in text
    assert "no reason to change course" not in text
    assert ("shift in the baseline" if kind == "baseline" else "stopped working") in text
    assert "forecast" in result.charts


@pytest.mark.parametrize("kind", ["none", "freak"])
def test_noise_and_a_freak_week_raise_none(earlier, kind):
    result = uncurse.refresh(earlier, fit(with_a_change(kind), ess=50))
    assert not result.alarm
    assert result.gate["outcome"] == "pass"


def test_the_alarm_blocks_a_gate(earlier, tmp_path):
    later = fit(with_a_change("social"), ess=50, out=tmp_path / "new")
    assert (
        main(["refresh", str(earlier.save(tmp_path / "old")), str(tmp_path / "new"), "--gate"]) == 3
    )
    assert uncurse.refresh(later, later).gate["outcome"] == "unsettled"


def test_regions_are_matched_by_name():
    table = regional(periods=66)
    options = {"geo": "region", "population": "people", "ess": 50}
    before = fit(table[table["week"] < table["week"][60]], **options)
    after = table[table["region"] != "R0"]
    new = uncurse.refresh(before, fit(after, **options)).new_periods
    assert new["outcome"] == pytest.approx(after["sales"][after["week"] >= table["week"][60]].sum())
    assert new["estimate"] == pytest.approx(new["outcome"], rel=0.15)


def test_bad_input():
    with pytest.raises(uncurse.InputError, match="two saved results"):
        uncurse.refresh(plain_fit())
    with pytest.raises(uncurse.InputError, match="'sales' and the other 'sales value'"):
        uncurse.refresh(plain_fit(), fit(national(), value=2))


def test_a_model_stored_without_growth_is_told_from_one_with_it():
    found = fit(national(), growth=False).findings
    options = {name: value for name, value in found.options.items() if name != "growth"}
    result = uncurse.refresh(uncurse.Result(replace(found, options=options)), plain_fit())
    assert "growth" in caveats(result, "other_options")[0].message
