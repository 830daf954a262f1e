"""A result of every job, full of awkward names, in a browser, a notebook and a terminal."""

import contextlib
import html
import json
import re
from pathlib import Path

import businesses
import geo_panels
import numpy as np
import pandas as pd
import pytest
import toy

import uncurse
from uncurse.jobs import registry
from uncurse.jobs.plan.proposal import plannable
from uncurse.jobs.plan.spelling import vocabulary_of
from uncurse.mechanism.job import Job, members
from uncurse.report.html import report as html_report

TAG, MARKUP, FIELD = "</script><i id=hit>", "[red]x[/] :smile: $a$", "a.b[0] \"q\" 'r' \\ {{ 7*7 }}"
ESCAPE = "\x1b[2J\u202e" + "a_long_name_" * 5
NAMES = [TAG, MARKUP, FIELD, ESCAPE]
WITHOUT_NAMES = {
    *("demo", "design", "explain", "simulate winner", "simulate schools", "simulate hacking"),
    *("plan init", "plan lock", "holdout seal"),
}

# Appended to each report. It answers once the charts are drawn, or have had time to be.
PROBE = """<script>(async () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const charts = all(".panel, [id^=chart-]");
  const blank = () => charts.filter((each) => !each.querySelector(".role-mark *"));
  for (let waits = 0; !document.body.dataset.drawn || (blank().length && waits++ < 20); ) {
    await new Promise((resume) => setTimeout(resume, 20));
  }
  parent.postMessage({
    charts: charts.length,
    blank: blank().map((each) => each.closest("figure").firstElementChild.textContent),
    overhang: document.documentElement.scrollWidth - document.documentElement.clientWidth,
    injected: all("#hit").length,
    text: document.querySelector("main").innerText,
    labels: all("svg text").map((each) => each.textContent),
  }, "*");
})()</script>"""
PHONE = """<iframe width="375" height="700"></iframe><output></output><script>
const jobs = %s, seen = {}, frame = document.querySelector("iframe");
const next = () => jobs.length && (frame.src = `${jobs[0]}/report.html`);
addEventListener("message", ({ data }) => {
  seen[jobs.shift()] = data;
  document.querySelector("output").textContent = JSON.stringify(seen);
  next();
});
next();
</script>"""


def media():
    renamed = dict(zip([*businesses.CHANNELS, "price"], [TAG, FIELD, ESCAPE, MARKUP], strict=True))
    table = businesses.national(periods=60).rename(columns=renamed)
    options = {"spend": [TAG, FIELD, ESCAPE], "controls": [MARKUP]}
    earlier = businesses.fit(table[:-4], **options)
    grid = businesses.EIGHT | {"max_specs": 3}
    extras = {"check": True, "refits": 10, "validate": True, "origins": 1, "horizon": 4}
    later = businesses.fit(table, grid=grid, **options, **extras)
    timed = uncurse.allocate(later, timing=True, max_risk=1)
    plans = dict(zip(NAMES, (timed.schedule, timed.schedule.iloc[:, :3]), strict=False))
    planning = [timed, uncurse.forecast(later, scenarios=plans), uncurse.why(later)]
    return [later, uncurse.allocate(later), uncurse.refresh(earlier, later), *planning]


def analyses():
    random = np.random.default_rng(0)
    cells = pd.DataFrame(
        {"label": NAMES, "value": [9, 2, 1, 3], "se": 1, "p": [0.001, 0.2, 0.5, 1]}
    )
    wide = pd.DataFrame(random.normal(size=(40, 4)), columns=NAMES)
    study = wide.assign(y=wide[TAG] + random.normal(size=40), arm=np.arange(40) % 2)
    fits = {name: random.normal(-1, 0.1, (200, 30)) for name in NAMES}
    return [
        uncurse.toy(cells),
        uncurse.rank(cells, label="label", estimate="value", se="se"),
        uncurse.sweep(wide),
        uncurse.adjust(cells, label="label", p="p"),
        uncurse.permute(study, group="arm", permutations=99),
        uncurse.multiverse(study, outcome="y", treatment="arm", candidates=NAMES, resamples=20),
        uncurse.project(study, outcome="y", candidates=NAMES, folds=2, repeats=1),
        uncurse.compare(fits),
        uncurse.design(effect=1, se=1, candidates=5),
        uncurse.explain(),
        uncurse.simulate.winner(replications=20),
        uncurse.simulate.schools(replications=20),
        uncurse.simulate.hacking(replications=20),
    ]


def experiments():
    sales = geo_panels.sales(geo_panels.World(regions=4, periods=30), np.random.default_rng(0))
    panel = geo_panels.as_table(sales=sales).assign(region=np.repeat(NAMES, 30))
    shared = {"outcome": "sales", "treated": [TAG], "channel": MARKUP}
    return [
        uncurse.experiment.design(panel, **shared, spend=1000),
        uncurse.experiment.read(panel, **shared, start="2023-06-26", cooldown=1, spend_change=9),
    ]


def records():
    results = [uncurse.plan.init("rank", file="draft.toml")]
    plan = Path("plan.toml")
    plan.write_text('job = "design"\ncandidates = 5')
    results.append(uncurse.plan.lock(plan))
    plan.write_text('job = "design"\ncandidates = 6')
    results += [uncurse.plan.amend(plan, why=" ".join(NAMES)), uncurse.plan.verify(plan)]
    for score, name in enumerate(NAMES):
        uncurse.log("tries.ledger", {"model": name, TAG: score}, name=name, score=score)
    rows = pd.DataFrame({"id": range(200), "y": np.sin(np.arange(200))})
    results += [uncurse.ledger("tries.ledger"), uncurse.holdout.seal(rows, outcome="y", id="id")]
    guesses = pd.read_csv("holdout/test.csv").assign(y=0.1)
    return [
        *results,
        uncurse.holdout.score("holdout", predictions=guesses, key="holdout.key", name=TAG),
    ]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, contextlib.chdir(tmp_path_factory.mktemp("jobs")):
        toy.register(lambda *arguments: patch.setattr(*arguments, raising=False))
        found = {result.job: result for result in [*media(), *analyses(), *records()]}
        found |= {result.job: result for result in experiments()}
        found["demo"] = uncurse.demo(grid=False, workers=1)
        assert set(found) == {name for name in job_names(registry) if not name.startswith("kit")}
        yield found


def job_names(namespace):
    for command in members(namespace).values():
        yield from [command.name] if isinstance(command, Job) else job_names(command)


def test_every_report_draws_offline_and_fits_a_phone(results, browse, tmp_path):
    for job, result in results.items():
        report = result.save(tmp_path / job) / "report.html"
        report.write_bytes(report.read_bytes() + PROBE.encode())
    (tmp_path / "phone.html").write_text(PHONE % json.dumps(list(results)))
    visit = browse(tmp_path / "phone.html")
    assert visit.console == []
    seen = json.loads(html.unescape(re.search("<output>(.*)</output>", visit.dom, re.S)[1]))
    assert list(seen) == list(results)
    for job, page in seen.items():
        assert (page["blank"], page["overhang"], page["injected"]) == ([], 0, 0), job
        assert page["charts"] >= len(results[job].charts), job
        assert TAG in page["text"] or job in WITHOUT_NAMES, job
        assert not re.search("[\x1b\u202e]", page["text"] + "".join(page["labels"])), job
    assert seen["explain"]["charts"] == 4
    for job in "toy", "rank", "sweep", "multiverse":
        assert {TAG, MARKUP, FIELD} <= set(seen[job]["labels"]), job
    assert {TAG, FIELD} <= set(seen["mmm"]["labels"])


def test_names_stay_text_in_every_notebook_and_terminal(results):
    for job, result in results.items():
        text, display = repr(result), result._repr_html_()
        assert TAG in text or job in WITHOUT_NAMES, job
        assert not re.search("[\x1b\u202e]", text + display), job
        assert not re.search("</?script|<i id", display), job
    assert all(name in repr(results["toy"]) for name in (TAG, MARKUP, FIELD))
    assert TAG not in results["toy"].charts["roi"].to_html()
    assert "\x1b" not in repr(results["toy"].charts)


def test_every_job_has_a_report_of_indices(results):
    for job, result in results.items():
        page = html_report(result.findings, indexed=True)
        assert "<i id" not in page, job
        assert "Options of this run" not in page, job


def test_a_rule_may_name_all_that_a_result_holds(results):
    for job, result in results.items():
        if job in plannable():
            found, known = result.findings, vocabulary_of(plannable()[job])
            names = [*found.frames, *found.facts, *found.frames["table"].columns]
            assert [
                each for each in names if each not in known and each not in (*NAMES, "made_by")
            ] == [], job


def test_the_browser_would_notice_a_request(browse, tmp_path):
    report = uncurse.design(candidates=5).save(tmp_path / "out") / "report.html"
    report.write_bytes(report.read_bytes() + b'<img src="other.png">')
    assert "Content Security Policy" in browse(report).console[0]
