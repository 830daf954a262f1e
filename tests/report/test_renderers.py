import json
import re

import numpy as np
import pandas as pd
import pytest

from uncurse import Result
from uncurse.findings import Findings
from uncurse.report import bundle

AWKWARD = ["<b>bold</b></script>", "[red]x[/] :smile:", "a.b[0] \"q\" 'r' \\", "\x1b[2J{{ 7*7 }}"]


@pytest.fixture
def result(toys):
    return toys.toy(pd.DataFrame({"label": AWKWARD, "value": [1, 2, 9, 3]}))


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


def test_charts_are_valid_altair_charts(result):
    charts = result.charts
    assert {"roi", "fit", "response", "beats", "luck"} <= set(charts)
    for name in [name for name in charts if "curve" not in name] + [f"curve_{AWKWARD[0]}"]:
        assert json.loads(charts[name].to_json(validate=False))["title"]
    with pytest.raises(KeyError, match="Did you mean 'roi'"):
        charts["rois"]


def test_a_cache_that_cannot_be_written_does_not_stop_a_report(tmp_path, monkeypatch):
    monkeypatch.setattr("vl_convert.javascript_bundle", lambda: "script")
    (tmp_path / "file").touch()
    for cache in (tmp_path / "file" / "cache", tmp_path / "cache"):
        monkeypatch.setattr(bundle, "user_cache_path", lambda _, cache=cache: cache)
        assert bundle.vega_bundle.__wrapped__() == "script"
    assert [path.read_text() for path in cache.iterdir()] == ["script"]


def test_a_browser_draws_every_chart_offline_and_without_complaint(result, browse, tmp_path):
    report = result.save(tmp_path / "out") / "report.html"
    visit = browse(report)
    assert visit.console == []
    assert 'data-drawn="true"' in visit.dom
    panels = re.findall(r'<div class="panel">(.*?)<script', visit.dom, re.S)
    assert len(panels) == 17
    assert all("<svg" in panel and "role-mark" in panel for panel in panels)
    assert "&lt;b&gt;bold&lt;/b&gt;&lt;/script&gt;</text>" in panels[0]


def test_the_browser_check_would_notice_a_request(browse, tmp_path):
    result = Result(Findings("plain", {"table": pd.DataFrame({"value": [1]})}))
    report = result.save(tmp_path / "out") / "report.html"
    report.write_text(report.read_text().replace("</main>", '<img src="other.png"></main>'))
    assert "Content Security Policy" in browse(report).console[0]


def test_long_headings_wrap_rather_than_crop_the_last_column():
    columns = {f"a rather long heading {number}": [0.5] for number in range(5)}
    table = pd.DataFrame(columns | {"exaggeration": [123.0]}, index=["a long name for this row"])
    text = repr(Result(Findings("plain", {"table": table})))
    assert "exaggeration" in text and "123" in text
