"""The sections on lift tests, the self-check and forecasts."""

from collections.abc import Iterator

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.charts import Line
from uncurse.report.page import Block, Chart, Column, Section, Table, Tabs
from uncurse.report.pages.mmm.terms import roi_format


def digest(findings: Findings) -> Iterator[Block]:
    """A line on each further analysis, for readers who see only the summary."""
    frames, facts = findings.frames, findings.facts
    if "lift_tests" in frames:
        tests = frames["lift_tests"]
        channels = formats.in_full(list(tests["channel"].unique()))
        yield f"The answers take in {formats.plural(len(tests), 'lift test')}, of {channels}."
    if check := facts.get("check_summary"):
        power = frames["check"]["power"].sort_values(ascending=False)
        found = formats.in_full([f"{name} {part:.0%}" for name, part in power.items()])
        yield (
            f"Self-check: in {check['refits']:,} simulations on this data, the intervals held "
            f"{check['headline']['coverage']:.0%} of the planted ROIs. How often a real effect "
            f"was found: {found}."
        )
    if validation := facts.get("validation"):
        yield (
            f"Forecasts of held-out periods missed by {formats.percent(validation['error'])}, "
            f"against {formats.percent(validation['error_without_media'])} without media."
        )


def sections(findings: Findings) -> Iterator[Section]:
    if "lift_tests" in findings.frames:
        yield _lift_tests(findings)
    if "check" in findings.frames:
        yield _check(findings)
    if "forecasts" in findings.frames:
        yield _forecasts(findings)


def _lift_tests(findings: Findings) -> Section:
    columns = [
        Column("channel", "Channel"),
        Column("lift", "Measured", formats.compact),
        Column("se", "± se", formats.compact),
        Column("without_tests", "Model alone", formats.compact, "raw"),
        Column(("without_tests_low", "without_tests_high"), "Interval", formats.compact),
        Column("estimate", "With tests", formats.compact, "honest"),
        Column("contradicted", "Contradicted"),
        Column("start", "From"),
        Column("end", "To"),
    ]
    text = (
        "Every ROI above is fitted to these tests as well as to the history. The table sets each "
        "measured lift beside what the model expected without the tests, and with them."
    )
    return Section(
        "Experiments", [text, Table(findings.frames["lift_tests"], columns, index="Test")]
    )


def _check(findings: Findings) -> Section:
    summary, frame = findings.facts["check_summary"], findings.frames["check"]
    ours, theirs = summary["headline"], summary["winner"]
    text = (
        f"Known ROIs were planted on this spend and these controls {summary['refits']:,} times. "
        f"The headline's intervals held {ours['coverage']:.0%} of them, and those of a winner "
        f"crowned among {summary['rivals']} specifications {theirs['coverage']:.0%}."
    )
    if findings.frames["table"]["spend"].count() > 1:
        text += (
            f" The top channel's ROI was claimed at {ours['top_exaggeration']:.2f} times its truth "
            f"by the headline and {theirs['top_exaggeration']:.2f} times by the winner."
        )

    def scores(prefix: str) -> list[Column]:
        return [
            Column(f"{prefix}power", "Found", ".0%"),
            Column(f"{prefix}wrong_sign", "Wrong order", formats.percent),
            Column(f"{prefix}exaggeration", "Exaggeration", ".2f"),
            Column(f"{prefix}coverage", "Coverage", ".0%"),
            Column(f"{prefix}error", "Error in contribution", formats.compact),
        ]

    note = (
        "Found: how often a working channel was surely above a tenth of a typical effect. Wrong "
        "order: how often a confident comparison with another channel was the wrong way round. "
        "Exaggeration: the estimate over the truth, when found. The check cannot see demand that "
        "is in no column."
    )
    panes = {
        label: Table(frame, scores(prefix), index="Channel", note=note, rows=None)
        for label, prefix in (("The headline model", ""), ("The best-scoring model", "winner_"))
    }
    placebo = [
        Column("placebo_roi", "Mean ROI given", roi_format(findings)),
        Column("placebo_credited", "Shifts credited", ".0%"),
        Column("placebo_failed", "Beyond chance"),
    ]
    title = "Placebo: each channel's spend, shifted in time"
    shifted = (
        "Spend at the wrong dates causes nothing, so it should get an ROI near 0 and no credit."
    )
    placebos = Table(frame, placebo, title=title, index="Channel", note=shifted, rows=None)
    return Section("Can this data answer the question?", [text, Tabs(panes), placebos])


def _forecasts(findings: Findings) -> Section:
    facts = findings.facts["validation"]
    text = (
        f"{formats.plural(facts['origins'], 'forecast')} of "
        f"{formats.plural(facts['horizon'], findings.facts['step'])} each, fitted only to "
        f"what came before, missed by {formats.percent(facts['error'])} on average. Without "
        f"media they missed by {formats.percent(facts['error_without_media'])}. The intervals "
        f"held {facts['coverage']:.0%} of the outcomes."
    )
    series = [
        Line("outcome", "Recorded", "muted", dots=True),
        Line("estimate", "Forecast", "honest", band=("low", "high")),
        Line("without_media", "Without media", "other", dashed=True),
    ]
    drawing = charts.lines(
        findings.frames["forecasts"], "date", series, axis=findings.facts["outcome"]
    )
    return Section(
        "Forecasts of held-out periods", [text, Chart("forecasts", "Forecasts", drawing)]
    )
