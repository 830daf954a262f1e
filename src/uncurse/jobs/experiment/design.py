"""Propose a regional test, with the precision that it showed on periods the search never saw."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtri

from uncurse.errors import InputError, listing
from uncurse.findings import Caveat, Findings
from uncurse.jobs.experiment import handover
from uncurse.jobs.experiment.brief import Brief, detectable_signal
from uncurse.jobs.experiment.checks import placebo_frame
from uncurse.jobs.experiment.known import Known, read_known
from uncurse.jobs.experiment.options import Design
from uncurse.jobs.experiment.panel import read_panel, refuse_wild_cell, usable
from uncurse.jobs.mmm.guesses import looks_like_money
from uncurse.report import formats
from uncurse.stats.geo.design import Candidate, Search, Verdict, judge
from uncurse.stats.intervals import tails
from uncurse.stats.power import retrodesign
from uncurse.tables import read_table
from uncurse.tables.text import spelt

_DEFAULT_LIFT = 0.05
_STRAINED = 1.05
_FEW_TESTS = 3


def run(source: Any, options: Design) -> Findings:
    named = options.spend if isinstance(options.spend, str) else None
    known = read_known(options, options.channel or named)
    brief = _brief(source, options, known)
    panel, options, calendar = brief.panel, brief.options, brief.panel.calendar
    money = bool(options.value) or looks_like_money(panel.table, panel.column)
    wanted = _wanted(options)
    search = Search(panel.outcome[:, : brief.searched], calendar.year, brief.scope(), options.seed)
    candidates = dict(zip(("searched", "randomized"), search.candidates(), strict=True))
    chosen = {kind: brief.choose(each, wanted) for kind, each in candidates.items() if each}
    if "randomized" in chosen:
        chosen["randomized"] = search.draw(chosen["randomized"])
    elif options.randomize:
        raise InputError("`randomize` needs at least two regions that may or may not be treated.")
    verdicts = {
        kind: judge(
            panel.outcome,
            each.treated,
            each.length + options.cooldown,
            calendar.year,
            brief.searched,
        )
        for kind, each in chosen.items()
    }
    kind = "randomized" if options.randomize else "searched"
    design, verdict = chosen[kind], verdicts[kind]

    scale = brief.effects(design, verdict.error)
    if wanted is None or wanted[0] not in scale:
        wanted = _model_effect(brief, design, known) or _default_effect(scale, money)
    signal = wanted[1] / scale[wanted[0]]
    chances = retrodesign(signal, 1 - options.level, verdict.df)
    start, end = handover.planned_dates(calendar, design.length, options.start)
    facts: dict[str, Any] = {
        "outcome": panel.column,
        "money": money,
        "step": calendar.step,
        "method": kind,
        "change": "dark" if brief.dark else "more",
        "channel": options.channel,
        "treated": panel.names(design.treated),
        "length": design.length,
        "start": str(start),
        "end": str(end),
        "share": panel.share_of(design.treated, len(calendar.labels)),
        "spend_change": brief.spend_change(design),
        "intensity": brief.intensity(design),
        "assumed": {"unit": wanted[0]} | {unit: signal * each for unit, each in scale.items()},
        "power": chances.power.item(),
        "wrong_sign": chances.type_s.item(),
        "exaggeration": chances.exaggeration.item(),
        "tried": search.tried,
        "searched_until": str(calendar.last_day(brief.searched - 1)),
        "judged_periods": len(calendar.labels) - brief.searched,
    }
    facts["read_plan"] = handover.plan_text(brief, facts, start, end)
    placebos = placebo_frame(verdict.placebos, 1.0, verdict.df, options.level)
    frames = {
        "table": _detectable(brief, design, verdict),
        "assignment": handover.assignment(brief, design, start, end),
        "designs": pd.DataFrame(
            [_summary(brief, chosen[k], verdicts[k]) for k in chosen], list(chosen)
        ),
        "candidates": _candidates(brief, candidates[kind]),
        "power_curve": _power_curve(brief, design, verdict),
        "time_placebos": placebos.set_axis(calendar.labels[verdict.placebos.where].astype(str)),
    }
    facts["file"] = handover.write_plan(facts["read_plan"], options)
    caveats = (
        *_doubts(brief, facts),
        *(
            known.doubts(panel.column, design.length, options.cooldown, calendar.year)
            if known
            else ()
        ),
        *panel.caveats,
    )
    return Findings("experiment design", frames, facts, caveats)


def _brief(source: Any, options: Design, known: Known | None) -> Brief:
    """The model's channel has its spend from the panel's column of that name, or from the model."""
    table = read_table(source, **options.reading)
    if known and not (options.change or options.budget):
        options = replace(options, change=known.change)
    if known and options.spend is None:
        options = replace(options, spend=spelt(known.name, table.columns))
    column = table.column(options.spend) if isinstance(options.spend, str) else None
    panel = read_panel(table, options, column, options.treated)
    if known and options.spend is None:
        options = replace(options, spend=known.spend_rate(panel.calendar.year))
    options = replace(options, channel=known.name if known else options.channel or column)
    forced, barred = (
        panel.named(options.treated, "treated"),
        panel.named(options.untreated, "untreated"),
    )
    if (forced & barred).any():
        raise InputError(
            f"{listing(panel.names(forced & barred))} cannot be both `treated` and `untreated`."
        )
    options = replace(options, untreated=panel.names(barred))
    periods = len(panel.calendar.labels)
    panel = usable(panel, forced, periods, periods)
    refuse_wild_cell(panel, slice(None))
    return Brief(panel, options)


def _wanted(options: Design) -> tuple[str, float] | None:
    if options.lift:
        return "relative_lift", options.lift
    return ("roi", options.roi) if options.roi else None


def _model_effect(brief: Brief, design: Candidate, known: Known | None) -> tuple[str, float] | None:
    """What the media mix model expects this test to find."""
    move, options = brief.intensity(design), brief.options
    if known is None or np.isnan(move):
        return None
    roi = float(known.roi(move, design.length, options.cooldown, brief.panel.calendar.year).mean())
    return ("roi", roi * (options.value or 1.0)) if roi > 0 else None


def _default_effect(scale: dict[str, float], money: bool) -> tuple[str, float]:
    """Breaking even; or else a modest lift; or else, for a signed outcome, one standard error."""
    if money and "roi" in scale:
        return "roi", 1.0
    return ("relative_lift", _DEFAULT_LIFT) if "relative_lift" in scale else ("lift", scale["lift"])


def _detectable(brief: Brief, design: Candidate, verdict: Verdict) -> pd.DataFrame:
    options = brief.options
    judged = verdict.error * detectable_signal(options.level, options.power, verdict.df)
    low, high = judged * np.sqrt(verdict.evidence / chdtri(verdict.evidence, tails(options.level)))
    raw = design.error * detectable_signal(options.level, options.power)
    errors = {"raw": raw, "estimate": judged, "low": low, "high": high}
    frame = pd.DataFrame({name: brief.effects(design, each) for name, each in errors.items()})
    return frame.add_prefix("detectable_", axis=0)


def _described(brief: Brief, design: Candidate) -> dict[str, Any]:
    return {
        "regions": len(design.treated),
        "share": brief.usual_outcome[design.treated].sum() / brief.usual_outcome.sum(),
        "length": design.length,
        "spend_change": brief.spend_change(design) or np.nan,
    }


def _summary(brief: Brief, design: Candidate, verdict: Verdict) -> dict[str, Any]:
    detectable = _detectable(brief, design, verdict)["estimate"]
    treated = ";".join(brief.panel.names(design.treated))
    return (
        _described(brief, design)
        | {str(k): v for k, v in detectable.items()}
        | {"treated": treated}
    )


def _candidates(brief: Brief, candidates: list[Candidate]) -> pd.DataFrame:
    signal = detectable_signal(brief.options.level, brief.options.power)
    rows = [
        _described(brief, each)
        | {f"raw_{unit}": size for unit, size in brief.effects(each, signal * each.error).items()}
        for each in candidates
    ]
    return pd.DataFrame(rows).drop_duplicates(ignore_index=True)


def _power_curve(brief: Brief, design: Candidate, verdict: Verdict) -> pd.DataFrame:
    signals, alpha = np.linspace(0.25, 5, 39), 1 - brief.options.level
    chances = retrodesign(signals, alpha, verdict.df)
    effects = {unit: signals * each for unit, each in brief.effects(design, verdict.error).items()}
    return pd.DataFrame(
        {
            **effects,
            "power": chances.power,
            "raw_power": retrodesign(signals * verdict.error / design.error, alpha).power,
            "wrong_sign": chances.type_s,
            "exaggeration": chances.exaggeration,
        }
    )


def _doubts(brief: Brief, facts: dict[str, Any]) -> Iterator[Caveat]:
    options, calendar = brief.options, brief.panel.calendar
    if facts["power"] < options.power:
        yield Caveat(
            "low_power",
            f"At the assumed effect the power is {formats.chance(facts['power'])}, and a "
            f"significant result would overstate it {formats.times(facts['exaggeration'])} on "
            "average. A larger change in spend, a larger `max_share` or a longer test would help.",
        )
    if facts["intensity"] > _STRAINED * options.increase:
        yield Caveat(
            "saturation",
            f"The budget multiplies the treated regions' spend by "
            f"{formats.number(1 + facts['intensity'])}. Returns fall as spend rises, so the test "
            "will find a lower ROI than today's spend has. Allow a larger `max_share` or `length`.",
        )
    if facts["share"] > _STRAINED * options.max_share:
        yield Caveat(
            "large_share",
            f"The treated regions are {formats.percent(facts['share'])} of the market, more than "
            "`max_share`, because of their sizes and the regions that were asked for.",
        )
    if facts["judged_periods"] < _FEW_TESTS * (facts["length"] + options.cooldown):
        yield Caveat(
            "short_history",
            f"The design was judged on only {calendar.count(facts['judged_periods'])}, so what it "
            "can detect is uncertain: plan on the upper end of the interval.",
        )
