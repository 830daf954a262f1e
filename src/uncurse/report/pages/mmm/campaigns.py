"""Campaigns within channels."""

from collections.abc import Iterator

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, display, formats
from uncurse.report.page import Block, Chart, Column, Section, Table, Tabs
from uncurse.report.pages.mmm.terms import roi_axis

_CLEAR = 0.5
_MOST_DRAWN = 30


def leaders(findings: Findings) -> Iterator[Block]:
    """For the summary."""
    if "campaigns" not in findings.frames:
        return
    frame = findings.frames["campaigns"].set_index("campaign")
    ranked = frame.sort_values("estimate", ascending=False)
    number = formats.fitted(ranked["estimate"])
    crowned, likeliest = (frame.iloc[int(frame[by].argmax())] for by in ("raw", "p_best"))
    verdict = (
        "The best is probably"
        if likeliest["p_best"] > _CLEAR
        else "There is no clear best; the likeliest is"
    )
    yield (
        f"Of {formats.plural(len(frame), 'campaign')}, {crowned.name} looks best taken alone, with "
        f"an ROI of {number(crowned['raw'])}; expect {number(crowned['estimate'])} "
        f"({number(crowned['low'])} to {number(crowned['high'])}). {verdict} {likeliest.name}, "
        f"with a chance of {formats.chance(likeliest['p_best'])}."
    )
    columns = [Column("channel", "Channel"), *_columns(findings, ranked, "p_best")]
    yield Table(ranked, columns, title="The leading campaigns", index="Campaign", rows=5)


def sections(findings: Findings) -> Iterator[Section]:
    if "campaigns" not in findings.frames:
        return
    spread, money = findings.facts["campaign_spread"], findings.facts["money"]
    drawings, tables = {}, {}
    for key, rows in findings.frames["campaigns"].groupby("channel", sort=False):
        name, own = str(key), rows.set_index("campaign").sort_values("estimate", ascending=False)
        if len(own) < 2:
            continue
        drawing = charts.forest(
            own,
            axis=roi_axis(findings),
            label=f"Pooled ROI, with its {formats.level(findings.options['level'])} interval",
            raw="raw",
            raw_label="Taken alone",
            reference=1 / findings.options["margin"] if money else None,
            rows=_MOST_DRAWN,
        )
        drawings[name] = Chart(f"campaigns_{name}", f"The campaigns of {name}", drawing)
        spend, caused = own["spend"].sum(), own["contribution"].sum()
        note = (
            f"Together they spent {display.money(findings)(spend)} for an ROI of "
            f"{formats.fitted(own['estimate'])(caused / spend)}, which is the channel's."
        )
        columns = _columns(findings, own, "p_best_in_channel")
        tables[name] = Table(own, columns, index="Campaign", rows=100, note=note)
    about = (
        "Campaigns share their channel's carryover and saturation. Taken alone, a short campaign "
        "gets the credit for whatever happened while it ran, so each is pulled toward its channel "
        "as far as the data says that campaigns are alike. One typically differs from its channel "
        f"by about {spread['estimate']:.0%} ({spread['low']:.0%} to {spread['high']:.0%})."
    )
    if tables:
        yield Section("Campaigns", [about, Tabs(drawings), Tabs(tables)])


def _columns(findings: Findings, frame: pd.DataFrame, chance: str) -> list[Column]:
    number = formats.fitted(frame["estimate"])
    return [
        Column("spend", "Spend", display.money(findings)),
        Column("raw", "Taken alone", number, "raw"),
        Column("estimate", "ROI", number, "honest"),
        Column(("low", "high"), f"{formats.level(findings.options['level'])} interval", number),
        Column(chance, "Is the best", formats.chance),
    ]
