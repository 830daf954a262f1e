"""The best frequency of each channel that has a reach."""

from collections.abc import Iterator

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.charts import Line
from uncurse.report.page import Block, Chart, Column, Section, Table
from uncurse.report.pages.mmm import terms


def summary(findings: Findings) -> Iterator[Block]:
    if (frame := findings.frames.get("frequencies")) is None:
        return
    level = terms.interval_name(findings)
    columns = [
        Column("frequency", "Now", ".1f"),
        Column(("lowest", "highest"), "Tried", ".1f"),
        Column("estimate", "Best", ".1f", "honest"),
        Column(("low", "high"), level, ".1f"),
        Column("p_higher", "Above now", formats.chance),
        Column("gain", "Gain", "+z.0%"),
        Column(("gain_low", "gain_high"), "Its interval", "+z.0%"),
    ]
    note = (
        f"Frequency: how often each person reached sees the channel in a {findings.facts['step']}. "
        "Best: among those tried, the one at which an impression does most. Gain: in the channel's "
        "effect, had the same impressions been bought at the best frequency throughout."
    )
    yield Table(frame, columns, title="Frequency", index="Channel", caveats=True, note=note)


def sections(findings: Findings) -> Iterator[Section]:
    if (curves := findings.frames.get("frequency_curves")) is None:
        return
    label = f"Effect of an impression, with its {terms.interval_name(findings)}"
    drawing = charts.lines(
        curves, "frequency", [Line("estimate", label, "honest", band=("low", "high"))],
        axis="Against today's", x_axis="Frequency", by="channel", reference=1.0, style=".0%",
    )  # fmt: skip
    text = (
        "The same budget can reach many people once or few people often. Too few sightings go "
        "unnoticed, and too many are wasted. This assumes that an impression costs the same at any "
        "frequency, and that there are more people to reach."
    )
    chart = Chart("frequency", "What an impression does at each frequency", drawing)
    yield Section("How often to show an advert", [text, chart])
