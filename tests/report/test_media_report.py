"""The report of `mmm` gives one answer, names every channel, and can be taken apart."""

import base64
import csv
import html
import io
import json
import re
from dataclasses import replace
from pathlib import Path

import businesses
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import uncurse
from uncurse.errors import InputError
from uncurse.findings import Caveat
from uncurse.report import formats
from uncurse.report.display import money
from uncurse.report.download import csv_text
from uncurse.report.html import report
from uncurse.report.page import Column, Table
from uncurse.report.pages.mmm import page, verdicts
from uncurse.report.palette import TONES

JOBS = Path(__file__).parents[1] / "jobs"


def sure(**columns):
    """A result whose channels all pay back beyond doubt, unless `columns` say otherwise."""
    found = businesses.plain_fit().findings
    clear = {"p_payback": 0.99, "if_prior_halved": 2.0, "p_fell": 0.1, "latest_low": 2.0}
    table = found.frames["table"].assign(**clear | columns)
    return replace(found, frames={**found.frames, "table": table}, caveats=())


def words(findings):
    return " ".join(repr(uncurse.Result(findings)).split())


@pytest.mark.parametrize(
    ("columns", "verdict"),
    [
        ({}, verdicts.PAYS),
        ({"p_payback": 0.797}, verdicts.PAYS),
        ({"p_payback": 0.5}, verdicts.UNCLEAR),
        ({"if_prior_halved": 0.9}, verdicts.UNCLEAR),
        ({"p_fell": 0.9, "latest_low": 0.4}, verdicts.FELL),
        ({"p_payback": 0.1, "if_prior_doubled": 0.7}, verdicts.LOSES),
        ({"p_payback": 0.1, "if_prior_doubled": 1.2}, verdicts.UNCLEAR),
    ],
)
def test_verdicts(columns, verdict):
    assert set(verdicts.verdicts(sure(**columns))) == {verdict}
    assert next(iter(page(sure(**columns)).verdicts)) == verdict


@pytest.mark.parametrize("code", ["check_failed", "not_converged", "negative_baseline"])
def test_a_warning_that_undoes_the_answer_comes_first_and_withholds_it(code):
    doubts = (Caveat("short_history", "Short."), Caveat(code, "Undone.", (*businesses.CHANNELS,)))
    found = replace(sure(), caveats=doubts)
    assert repr(uncurse.Result(found)).splitlines()[3] == "Undone."
    assert verdicts.PAYS not in words(found) + report(found)
    assert "99%" not in words(found).partition("What each ROI rests on")[0]


def test_a_channel_without_evidence_is_grey_and_gets_no_chance():
    found = replace(sure(), caveats=(Caveat("mostly_prior", "Little.", ("tv",)),))
    chart, table = page(found).summary[:2]
    drawn = {row["name"]: row["grey"] for row in chart.drawing.panels[0]["data"]["values"]}
    assert drawn == {"tv": 1, "search": 0, "social": 0}
    assert table.frame["p_payback"].isna().to_dict() == {name: name == "tv" for name in drawn}


def test_the_chart_of_ranks_shows_the_chances_that_the_opening_states():
    result = businesses.grid_fit()
    (rows,) = result.charts["ranks"].to_dict(validate=False)["datasets"].values()
    drawn = {row["name"]: row["value"] for row in rows if row["value"] is not None}
    assert drawn == pytest.approx(result.table["p_best"].to_dict())


@pytest.mark.parametrize(
    ("widths", "said"), [(0.0, ""), (0.05, "just outside"), (0.5, "outside the estimates")]
)
def test_a_headline_above_all_its_specifications_is_explained(widths, said):
    found = businesses.grid_fit().findings
    table = found.frames["table"]
    top = table["estimate"] - widths * (table["high"] - table["low"]) * (table.index == "tv")
    table = table.assign(grid_low=top - 1, grid_high=top)
    saved = report(replace(found, frames={**found.frames, "table": table}))
    explained = re.findall(
        "For (.*?), the headline lies (just outside|outside the estimates)", saved
    )
    assert explained == [("tv", said)] * bool(said)


@pytest.mark.parametrize("plausible", [8, 5])
def test_the_data_favours_no_specification_only_if_none_predicts_worse(plausible):
    found = businesses.grid_fit().findings
    search = found.facts["search"] | {"p_lead": 0.5, "plausible": plausible}
    saved = report(replace(found, facts=found.facts | {"search": search}))
    assert ("does not favour any" in saved) == (plausible == 8)
    assert ("3 of the 8 predict clearly worse" in saved) == (plausible == 5)


def test_a_test_that_can_change_nothing_is_worth_nothing():
    found = businesses.plain_fit().findings
    dust = 1e-12 * found.facts["media_outcome"]["estimate"]
    values = found.frames["test_values"].assign(worth=dust, cost=0.0, net=0.0)
    assert "add about 0 of" in words(replace(found, frames={**found.frames, "test_values": values}))


def test_without_a_verdict_a_channel_is_grey_in_every_table_and_curve():
    found = replace(sure(), caveats=(Caveat("mostly_prior", "Little.", ("tv",)),))
    rows = re.findall("<tr>.*?</tr>", report(found))
    blue = {re.search("<td.*?>(.*?)<", row)[1] for row in rows if "honest" in row}
    assert blue & {*businesses.CHANNELS} == {"search", "social"}
    assert blue & {"tv: spend", "search: spend"} == {"search: spend"}
    charts = [block for each in page(found).sections for block in each.blocks]
    (curves,) = (each for each in charts if getattr(each, "name", "") == "response_curves")
    painted = {each["title"]: TONES["honest"] in json.dumps(each) for each in curves.drawing.panels}
    assert painted == {"tv": False, "search": True, "social": True}


def test_no_channel_and_no_worst_region_is_left_out():
    found, names = sure(), [f"a_long_channel_{n:02}" for n in range(45)]
    many = {
        name: found.frames[name].iloc[np.arange(45) % 3].set_axis(names)
        for name in ("table", "forms")
    }
    regions = pd.DataFrame({"region": [f"R{n}" for n in range(90)], "estimate": np.arange(90.0)})
    regions = regions.assign(channel="tv", low=0.0, high=99.0, raw=1.0, spend=1.0, contribution=1.0)
    facts = {name: fact for name, fact in found.facts.items() if name != "next_test"}
    text = words(replace(found, frames=many, facts=facts))
    assert all(text.count(name) >= 3 for name in names)
    assert "more" not in text.partition("Next step")[0]
    regional = replace(found, frames={**found.frames, "regions": regions})
    chart = uncurse.Result(regional).charts["regions_tv"].to_json(validate=False)
    assert '"R0"' in chart
    assert '"R89"' in chart
    saved = report(regional)
    assert all(f">R{n}<" in saved for n in range(90))


def test_the_terminal_shows_what_an_roi_rests_on_beside_common_practice():
    result = businesses.plain_fit()
    style, text = formats.fitted(result.table["estimate"]), repr(result)
    shown = {cell for line in text.splitlines() if line.startswith("tv") for cell in line.split()}
    row = result.table.loc["tv"]
    wanted = ["least_squares", "if_independent", "if_prior_halved", "if_prior_doubled", "latest"]
    assert {*map(style, row[wanted]), f"{row['erased_by']:.2f}"} <= shown
    assert {formats.chance(row["p_fell"]), f"{result.forms['within_quarter']['tv']:.0%}"} <= shown
    assert "2023Q4" in text


@pytest.mark.parametrize("stored", sorted(JOBS.glob("mmm_version*/*.uncurse")), ids=str)
def test_results_of_earlier_releases_render(stored):
    result = uncurse.load(stored)
    assert "Next step" in repr(result)
    assert "For the analyst" in report(result.findings)
    assert {"roi", "carryover", "response_curves"} <= set(result.charts)


def test_display_names_and_the_currency_reach_every_page_but_no_table(tmp_path):
    table = businesses.national().rename(columns={"social": "tv two"})
    options = {"spend": ["tv", "search", "tv two"], "currency": "eur", "out": tmp_path}
    names = ["tv=<Television>", "sales=net sales", "price=Shelf price"]
    result = businesses.fit(table, names=names, **options)
    assert list(result.table.index) == options["spend"]
    text, saved = repr(uncurse.load(tmp_path)), (tmp_path / "report.html").read_text("utf-8")
    assert text.startswith("What media adds to net sales")
    assert f"€{formats.compact(result.table['spend'].sum())}" in text
    assert not re.search(r"\btv\b(?! two)", text)
    assert "&lt;Television&gt;" in saved
    assert "Shelf price" in saved
    ahead = uncurse.allocate(result, horizon=4, timing=True)
    plans = {"less tv": ahead.schedule.assign(tv=0), "tv": ahead.schedule}
    for later in ahead, uncurse.forecast(result, scenarios=plans), uncurse.why(result):
        assert "<Television>" in repr(later)
        assert not re.search(r">tv<|\"tv\"", report(later.findings))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": {"demand": "Demand"}, "controls": []}, "not in the model"),
        ({"names": {"tv": "search"}}, "2 columns would be called 'search'"),
        ({"names": "tv"}, "COLUMN=NAME"),
        ({"currency": "1.1 USD"}, "sign or code"),
    ],
)
def test_bad_display_options(options, message):
    with pytest.raises(InputError, match=message):
        businesses.fit(businesses.national(), **options)


def test_money():
    found = replace(sure(), facts={"display": {"currency": "CHF"}})
    assert list(map(money(found), [-1500, np.nan])) == ["-CHF\xa01.50k", formats.MISSING]


def test_a_table_saves_with_plain_numbers_and_inert_text():
    frame = pd.DataFrame(
        {"a": [1234567.8, np.nan], "p": [0.4567, 0.5], "b": [np.inf, -2.0], "n": [123456, 7]},
        ["=1+1", "Zürich, ZH"],
    )
    columns = [Column("a", "Spend", formats.compact), Column(("p", "b"), "Range", ".0%")]
    assert list(csv.reader(io.StringIO(csv_text(Table(frame, [*columns, Column("n")]))))) == [
        ["name", "Spend", "Range, low", "Range, high", "n"],
        ["'=1+1", "1230000", "0.457", "inf", "123456"],
        ["Zürich, ZH", "", "0.5", "-2", "7"],
    ]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.floats(allow_nan=False), st.sampled_from([formats.compact, formats.count, formats.chance])
)
def test_a_saved_number_reads_as_the_page_does(value, style):
    table = Table(pd.DataFrame({"x": [value]}), [Column("x", format=style)], index=None)
    assert style(float(csv_text(table).split()[1])) == style(value)


PROBE = """<script>(async () => {
  await drawing;
  const saved = [], all = (selector) => [...document.querySelectorAll(selector)];
  HTMLAnchorElement.prototype.click = function () { saved.push([this.download, this.href]); };
  await document.querySelector("figure.chart button.save").onclick();
  document.querySelector("a.mark").dispatchEvent(new MouseEvent("click", { bubbles: true }));
  document.body.textContent = JSON.stringify({
    saved,
    aside: document.querySelector(".aside span").textContent,
    lacking: all("figure").filter((each) => !each.querySelector(".save")).length,
    contents: document.querySelector("nav summary").checkVisibility(),
    broken: all("a[href^='#']").filter((each) => !document.querySelector(each.hash)).length,
  });
})()</script>"""


def test_charts_save_as_images_and_marks_open_without_a_pointer(browse, tmp_path):
    found = replace(sure(), caveats=(Caveat("odd", "Mind tv.", ("tv",)),))
    (tmp_path / "report.html").write_text(report(found) + PROBE, "utf-8")
    visit = browse(tmp_path / "report.html")
    seen = json.loads(html.unescape(re.search("<body[^>]*>(.*)</body>", visit.dom, re.S)[1]))
    ((name, address),) = seen.pop("saved")
    image = base64.b64decode(address.removeprefix("data:image/png;base64,"))
    assert (name, image[1:4], len(image) > 20_000) == ("return-by-channel.png", b"PNG", True)
    assert seen == {"aside": "Mind tv.", "lacking": 0, "contents": True, "broken": 0}


@pytest.mark.parametrize(
    ("claim", "lasting", "said"), [(0.5, True, True), (0.5, False, False), (2.0, True, False)]
)
def test_lasting_effects_explain_an_answer_above_common_practice(claim, lasting, said):
    found = sure(least_squares=lambda table: claim * table["estimate"])
    caveat = Caveat("lasting_effects", "They stay.", tuple(businesses.CHANNELS))
    text = words(replace(found, caveats=(caveat,) * lasting))
    assert ("and effects that last for months, that is" in text) == said
