import html
import json
import re

import numpy as np
import pytest

import uncurse
from uncurse.cli import main
from uncurse.report import formats

READER = """<script>
const seen = [], area = document.getElementById("explain");
const slide = (id, value) => {
  document.getElementById(id).value = value;
  document.getElementById(id).dispatchEvent(new Event("input"));
};
const steps = [
  () => document.getElementById("resample").click(),
  () => { slide("candidates", 6); slide("noise", 5); slide("correlation", 2); slide("alpha", 2); },
  () => slide("candidates", 0),
  () => document.body.append(Object.assign(document.createElement("output"),
                                           { textContent: JSON.stringify(seen) })),
];
area.addEventListener("drawn", () => {
  const slots = [...area.querySelectorAll("[data-show]")];
  const charts = [...area.querySelectorAll("svg")].map((svg) => svg.innerHTML);
  seen.push({ ...Object.fromEntries(slots.map((b) => [b.dataset.show, b.textContent])), charts });
  steps.shift()();
});
</script>"""


def test_a_reader_moves_the_sliders_in_a_browser_that_may_fetch_nothing(browse, tmp_path):
    result = uncurse.explain(out=tmp_path / "out")
    page = tmp_path / "out" / "report.html"
    text = page.read_text(encoding="utf-8")
    assert "default-src 'none'" in text
    page.write_text(READER.join(text.rsplit("</body>", 1)), encoding="utf-8")
    visit = browse(page)
    assert visit.console == []
    log = re.search(r"<output>(.*)</output>", visit.dom, re.S).group(1)
    start, resampled, moved, alone = json.loads(html.unescape(log))

    assert (start["candidates"], start["noise"], len(start["charts"])) == ("50", "1.5", 4)
    assert resampled["raw"] != start["raw"] and resampled["mean_raw"] == start["mean_raw"]
    assert resampled["charts"][0] != start["charts"][0]
    assert all(new != old for new, old in zip(moved["charts"], resampled["charts"], strict=True))
    assert "No. 10" in moved["charts"][0] and "No. 2" not in alone["charts"][0]

    search = uncurse.design(candidates=100, correlation=0.5).table.iloc[0]
    strict = uncurse.design(effect=1, se=3, alpha=0.0005).table.iloc[0]
    assert moved["expected_max"] == f"{search['expected_max']:.2f}"
    assert moved["any_false_positive"] == formats.share(search["any_false_positive"])
    assert moved["exaggeration"] == f"{strict['exaggeration']:.2f}"
    assert moved["type_s"] == formats.share(strict["type_s"])
    (case,) = result.table.query("candidates == 100 and noise == 3 and correlation == 0.5").index
    shown = [float(moved[name]) for name in ("raw", "rerun", "pooled", "truth")]
    assert shown == pytest.approx(result.arrays["samples"][case, 1, 0], abs=0.0051)


def test_the_samples_bear_out_the_page():
    result = uncurse.explain(candidates=37, noise=0.7, correlation=0.1)
    assert 37 in result.stops["candidates"] and "37 candidates" in repr(result)
    many = (result.table["candidates"] >= 20).to_numpy()
    raw, rerun, pooled, truth = result.arrays["samples"][many, :, 0].mean(axis=(0, 1))
    assert [raw, truth] == pytest.approx(result.table[many][["raw", "truth"]].mean(), abs=0.2)
    assert abs(pooled - truth) < 0.2 * (raw - truth) and abs(rerun - truth) < 0.3
    estimates, heights = np.moveaxis(result.arrays["densities"], 3, 0)
    tails = np.trapezoid(heights, estimates)[:, [0, 2]].sum(axis=1)
    assert tails == pytest.approx(result.filters["power"], abs=0.003)


def test_without_a_folder_it_says_how_to_get_the_page(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["explain"]) == 0
    assert "--out FOLDER" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
