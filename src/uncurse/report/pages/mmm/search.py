"""The sections on the grid: specification curves, the spread, and the winner."""

from collections.abc import Iterator

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.page import Block, Chart, Column, Section, Table, Tabs
from uncurse.report.pages.mmm.diagnostics import form_name
from uncurse.report.pages.mmm.terms import paid_channels, roi_axis

_CHOICES = {
    "Carryover": "carryover",
    "Saturation": "saturation",
    "Controls": "control_set",
    "Trend": "trend",
    "ROI prior": "roi_prior",
}
_SLIGHT = 0.1
_ASSUMED = {"The prior's level": "prior_level", "Hidden demand": "confounding"}


def sections(findings: Findings) -> Iterator[Section]:
    if "search" not in findings.facts:
        return
    yield Section("How much the choices matter", list(_multiverse(findings)))
    yield Section("What picking a winner would claim", list(_winner(findings)))


def _specs(findings: Findings) -> pd.DataFrame:
    """With the choices as words. A set of controls keeps the user's spelling."""
    specs = findings.frames["specs"]
    worded = [name for name in _CHOICES.values() if name != "control_set"]
    return specs.assign(**{name: specs[name].map(form_name) for name in worded})


def _varied(specs: pd.DataFrame) -> dict[str, str]:
    return {label: name for label, name in _CHOICES.items() if specs[name].nunique() > 1}


def _multiverse(findings: Findings) -> Iterator[Block]:
    frames, search = findings.frames, findings.facts["search"]
    yield (
        f"Each of {search['fitted']:,} specifications is a model that an analyst could defend. "
        "The headline, which the rest of this report shows, is one model that leaves their choices "
        "open. "
        "A flat curve means that the answer does not depend on the choices; a step shows, in the "
        "panel below it, the choice that matters."
    )
    yield from _beyond_the_grid(findings)
    panes: dict[str, Chart | Table] = {}
    specs, by_channel = _specs(findings), frames["spec_effects"].groupby("channel")
    for name, row in frames["table"].sort_values("estimate", ascending=False).iterrows():
        effects = by_channel.get_group(name)
        paid = row["spend"] > 0
        own = (
            ["estimate", "low", "high"]
            if paid
            else [f"contribution{end}" for end in ("", "_low", "_high")]
        )
        drawing = charts.specification_curve(
            effects.set_index("spec").join(specs[[*_CHOICES.values(), "plausible"]]),
            _CHOICES,
            axis=roi_axis(findings) if paid else "Contribution",
            label="Predicts worse",
            highlight="plausible",
            highlight_label="Cannot be told from the best",
            winner=search["winner"],
            winner_label="Best-scoring",
            headline=(row[own[0]], row[own[1]], row[own[2]]),
        )
        panes[str(name)] = Chart(
            f"specifications_{name}", f"{name} in every specification", drawing
        )
    yield Tabs(panes)

    causes = _varied(specs) | {
        label: name for label, name in _ASSUMED.items() if name in frames["spread"]
    }
    causes["Combinations and noise"] = "interactions"
    drawing = charts.bars(
        frames["spread"],
        causes,
        axis="Share of variance",
        stacked=True,
        style=".0%",
        rows=len(frames["spread"]),
    )
    yield Chart("spread", "What drives the spread across specifications", drawing)
    if len(frames.get("ranks", ())) > 1:
        top = paid_channels(findings).iloc[0]
        yield (
            f"{top.name} has the highest estimate in the headline. It is first in "
            f"{formats.percent(search['same_top'])} of specifications. These share one data "
            "set and its noise, so that is not its chance of truly being best, which is "
            f"{formats.chance(top['p_best'])}."
        )


def _beyond_the_grid(findings: Findings) -> Iterator[str]:
    """Why a headline can lie outside the estimates of all specifications."""
    paid, fitted = paid_channels(findings), findings.facts["search"]["fitted"]
    gap = (paid["estimate"] - paid["estimate"].clip(paid["grid_low"], paid["grid_high"])).abs()
    slight = gap <= _SLIGHT * (paid["high"] - paid["low"])
    if len(names := paid.index[(gap > 0) & slight]):
        # Of n + 1 exchangeable estimates, a given one is the least or the greatest 2 times.
        yield (
            f"For {formats.in_full(names)}, the headline lies just outside the specifications' "
            f"estimates, by under {_SLIGHT:.0%} of its interval's width. That is no disagreement. "
            "The headline is a fit of its own and not their average, and any further specification "
            f"would lie outside these {fitted:,} with a chance of "
            f"{formats.chance(2 / (fitted + 1))}."
        )
    if len(names := paid.index[(gap > 0) & ~slight]):
        # The headlines of early releases held no more than their grid.
        fuller = (
            ", and allows for what they leave out, such as a curve that bends early, a slow brand "
            "effect, and hidden demand with a pattern of its own"
        ) * ("slow_tail" in findings.frames["forms"])
        yield (
            f"For {formats.in_full(names)}, the headline lies outside the estimates of all "
            f"specifications. Use the headline: it weighs each choice by the data{fuller}."
        )


def _winner(findings: Findings) -> Iterator[Block]:
    search, specs, table = findings.facts["search"], _specs(findings), findings.frames["table"]
    alpha = 1 - findings.options["level"]
    lead = (
        f"The winner's leave-one-out score is {search['lead']:.1f} above the median "
        f"specification's, where luck alone would give about {search['lucky_lead']:.1f}. "
    )
    if search["p_lead"] > alpha:
        lead += "That is within luck's reach: " + (
            "the data does not favour any specification."
            if search["plausible"] == search["fitted"]
            else f"{search['fitted'] - search['plausible']:,} of the {search['fitted']:,} predict "
            "clearly worse than the winner, but it does not stand out from the rest."
        )
    elif search["p_clear_winner"] > alpha:
        lead += (
            "So some specifications do predict better than others, but there is no clear winner: "
            f"{search['plausible']:,} cannot be told from the best."
        )
    else:
        lead += "It predicts clearly best, though predicting well does not prove its ROIs right."
    yield lead
    paid = table[table["spend"].notna()].sort_values("estimate", ascending=False)
    if len(paid):
        roi = formats.fitted(paid["estimate"])
        columns = [
            Column("estimate", "Headline", roi, "honest"),
            Column("raw", "Top model", roi, "raw"),
            Column(("raw_low", "raw_high"), "Its interval", roi),
            Column("winner_gap", "Against headline", "+.0%"),
            Column("stacked", "Stacked", roi),
            Column(("stacked_low", "stacked_high"), "Its interval", roi),
            Column(("grid_low", "grid_high"), f"All {search['fitted']:,} fitted", roi),
        ]
        note = "Stacking mixes the specifications with the weights that predict best."
        yield Table(
            paid,
            columns,
            title="Three ways to report an ROI",
            index="Channel",
            note=note,
            rows=None,
        )
    drawing = charts.histogram(
        findings.arrays["lucky_leads"],
        axis="Lead of the best score over the median",
        label="Simulated searches",
        marks=[charts.Mark("The winner", search["lead"], "raw")],
    )
    yield Chart("luck", "The leads that luck gives among equally good specifications", drawing)
    columns = [
        *(Column(name, label) for label, name in _varied(specs).items()),
        Column("behind", "Behind", ".1f"),
        Column("behind_se", "± se", ".1f"),
        Column("weight", "Weight", ".0%"),
        Column("pareto_k", "Pareto k", ".2f"),
    ]
    best = specs.sort_values("elpd", ascending=False)
    note = (
        "Behind: the best one's lead in leave-one-out log score. Weight: in stacking. Above a "
        "Pareto k of 0.7, a score is less reliable."
    )
    title = "The best-scoring specifications"
    yield Table(best, columns, title=title, index=None, rows=10, note=note)
