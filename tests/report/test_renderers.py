import base64
import json
import re

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len

import uncurse
from uncurse import Result
from uncurse.findings import Findings
from uncurse.report import html, vega

AWKWARD = ["<b>bold</b></script>", "[red]x[/] :smile:", "a.b[0] \"q\" 'r' \\", "\x1b[2J{{ 7*7 }}"]


@pytest.fixture
def result(toys):
    return uncurse.toy(pd.DataFrame({"label": AWKWARD, "value": [1, 2, 9, 3]}))


def test_names_stay_text_in_the_terminal(result):
    text = repr(result)
    assert all(name in text for name in AWKWARD[:3])
    assert "\x1b" not in text
    assert re.search(r"\\x1b\[2J.* 0.75 to ∞ +\[1\]\n", text)
    assert "[1] The data sets no upper limit." in text


def test_a_narrow_terminal_gets_colour_and_whole_numbers(result, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("COLUMNS", "30")
    result.show()
    out = capsys.readouterr().out
    assert "\x1b[1m" in out
    assert "2.25 to 7.20" in out
    assert "…" not in out


@pytest.mark.parametrize("width", [40, 60, 80, 120])
def test_a_wide_table_fits_the_terminal_and_loses_nothing(width, monkeypatch):
    names = ["spend_" * 6 + "tv", "検索広告" * 3, "c"]
    values = 1001 + np.arange(27).reshape(3, 9)
    table = pd.DataFrame(values, names, [f"a long heading {n}" for n in range(9)])
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", str(width))
    text = repr(Result(Findings("plain", {"table": table})))
    assert max(map(cell_len, text.splitlines())) <= width
    assert all(name in text for name in names)
    assert sorted(re.findall(r"1,0\d\d", text)) == [f"{value:,}" for value in values.ravel()]


def test_long_tables_are_cut_and_counted(tmp_path):
    result = Result(Findings("plain", {"table": pd.DataFrame({"value": np.arange(5000.0)})}))
    assert "Showing 20 of 5,000 rows." in repr(result)
    report = (result.save(tmp_path) / "report.html").read_text()
    assert "Showing 50 of 5,000 rows." in report
    assert len(report) < 50_000


def test_the_notebook_display_needs_no_script(result):
    display = result._repr_html_()
    assert "&lt;b&gt;bold" in display
    assert "data:image/svg+xml" in display
    assert "<script" not in display
    assert "<b>" not in display


def test_without_its_style_sheet_a_caveat_mark_is_no_part_of_a_name(result):
    words = re.sub("<[^>]*>", "", result._repr_html_())
    assert "{{ 7*7 }} [1]" in words


def test_a_chart_shows_in_a_notebook_without_a_network(result):
    for name in "roi", "parts", "response", f"curve_{AWKWARD[1]}":
        (shown,) = result.charts[name]._repr_mimebundle_(include=None, exclude=None).values()
        picture = re.fullmatch(r'<img src="data:image/svg\+xml;base64,(.*)" alt=.*', shown)[1]
        assert b"role-legend-label" in base64.b64decode(picture), name


def test_charts_are_valid_altair_charts(result):
    charts = result.charts
    assert {"roi", "fit", "response", "beats", "luck"} <= set(charts)
    for name in [name for name in charts if "curve" not in name] + [f"curve_{AWKWARD[0]}"]:
        assert json.loads(charts[name].to_json(validate=False))["title"]
    with pytest.raises(KeyError, match="Did you mean 'roi'"):
        charts["rois"]


@pytest.mark.parametrize("folder", ["cache", "file/cache"])
def test_a_report_is_the_same_whatever_the_cache(result, folder, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr("vl_convert.javascript_bundle", lambda: "the bundle")
    monkeypatch.setattr(vega, "user_cache_path", lambda _: tmp_path / folder)
    monkeypatch.setattr(html, "vega_bundle", vega.vega_bundle.__wrapped__)
    first = html.report(result.findings)
    assert "<script>the bundle</script>" in first
    assert html.report(result.findings) == first
    kept = {path.name.partition("-")[0] for path in tmp_path.glob("cache/*")}
    assert kept == ({"vega"} if folder == "cache" else set())
