"""The page of `uncurse sweep`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.formats import Format, plural
from uncurse.report.page import Block, Chart, Column, KeyFigure, Page, Section, Table, Tabs
from uncurse.report.pages import sweep_baseline, sweep_benchmarks, sweep_groups

_METHOD = (
    "The search is run again many times in a world where the true scores are known: the observed "
    "scores, drawn together until with noise added they look like what was seen. The luck of the "
    "trial that comes first there is taken off the winner here, and so on down the ranking."
)
_EVIDENCE = {
    "examples": "The noise comes from resampling the examples, the same ones for every trial.",
    "folds": "The noise comes from the spread over folds, widened because their training sets "
    "overlap. A model that is refitted on all the data may score a little better than its folds.",
    "seeds": "The noise comes from the spread over seeds, and from the validation size if given.",
    "scores": "One score per trial does not show the noise, so the estimate is averaged over all "
    "the sizes of noise that the log allows.",
}
_PROGRESS = {
    "history": "When did more search stop paying?",
    "budget": "What a search of each size would have found",
}
_MOST_SETTINGS = 12
_LIMITS = {
    "crowding": "More is ruled out by how closely the scores crowd together.",
    "surface": "More is ruled out by how well the hyperparameters predict the scores.",
}


def page(findings: Findings) -> Page:
    facts = findings.facts
    if facts["kind"] == "benchmarks":
        return sweep_benchmarks.page(findings)
    if "groups" in findings.frames:
        return sweep_groups.page(findings)
    ranked = findings.frames["table"].dropna(subset="raw").sort_values("rank", kind="stable")
    best, level = ranked.loc[facts["winner"]].to_dict(), formats.level(findings.options["level"])
    style = _style(best)
    columns = [
        Column("raw", "Raw", style, "raw"),
        Column("estimate", "Expect", style, "honest"),
        Column(("low", "high"), f"{level} interval", style),
        Column("contender", "Could be best"),
    ]
    summary: list[Block] = [
        _progress(findings),
        Table(ranked, columns, title="Trials, best first", index="Trial", rows=20, caveats=True),
    ]
    title, opening = "What the best trial is worth", list(_opening(findings, best, style, level))
    figures = _figures(facts, best, style, level)
    if "comparison" in facts:
        title = f"Against the baseline, {findings.options['baseline']}"
        opening = [*sweep_baseline.opening(findings), *opening]
        figures = [*sweep_baseline.figures(findings, style), *figures[:2]]
        summary = [*sweep_baseline.blocks(findings, ranked, style), summary[1]]
    return Page(
        title,
        subtitle=_subtitle(facts),
        opening=opening,
        figures=figures,
        summary=summary,
        sections=_sections(findings, ranked, style, level),
    )


def _style(best: Mapping[Any, Any]) -> Format:
    """Enough decimals to show the winner's interval, and a correction within it."""
    step = (best["high"] - best["low"]) / 4
    return formats.fitted([best["raw"], best["raw"] + step])


def _setting(value: Any) -> str:
    if pd.isna(value):
        return formats.MISSING
    is_whole = not isinstance(value, float) or value.is_integer()
    return str(value).removesuffix(".0" * isinstance(value, float)) if is_whole else f"{value:.4g}"


def _axis(facts: Mapping[str, Any]) -> str:
    """The score's name, without what a tool puts before it."""
    return re.sub(r"^(user_attrs_|values?_(?=\D)|metrics\.)", "", facts["score"])


def _subtitle(facts: Mapping[str, Any]) -> str:
    size, kind = facts["size"], facts["kind"]
    evidence = "one score each" if kind == "scores" else plural(size, kind[:-1])
    if kind == "scores" and size:
        evidence += f", from {plural(size, 'example')}"
    source = f" from {facts['origin']}" if facts["origin"] else ""
    better = "lower" if facts["minimize"] else "higher"
    return f"{plural(facts['tries'], 'trial')}{source}; {evidence}; {better} is better"


def _opening(
    findings: Findings, best: Mapping[Any, Any], style: Format, level: str
) -> Iterator[str]:
    facts = findings.facts
    settings = ", ".join(
        f"{name}={_setting(value)}" for name, value in [*facts["winner_params"].items()][:6]
    )
    more = ", \N{HORIZONTAL ELLIPSIS}" * (len(facts["winner_params"]) > 6)
    named = f"{facts['winner']} ({settings}{more})" if settings else facts["winner"]
    unsized = any(caveat.code == "validation_error_unknown" for caveat in findings.caveats)
    where = "With other seeds" if unsized and facts["kind"] == "seeds" else "On fresh data"
    interval = formats.interval(best["low"], best["high"], style)
    within = "" if pd.isna(best["low"]) else f" ({level} interval {interval})"
    yield (
        f"The best trial, {named}, scored {style(best['raw'])}. "
        f"{where}, expect {style(best['estimate'])}{within}."
    )
    if unsized and facts["kind"] == "scores":
        yield "That is rough without the number of validation examples: `n` would narrow it."
    rivals = len(facts["confidence_set"]) - 1
    if facts["clear_winner"]:
        yield "It is a clear winner: every trial that differs from it is worse."
    elif rivals:
        tied = int((findings.frames["table"]["raw"] == best["raw"]).sum()) - 1
        ties = f", and {plural(tied, 'ties', 'tie')} with it" if tied else ""
        yield f"{plural(rivals, 'other trial')} could be the best instead{ties}."
    if facts["tries"] >= 10 and "history" in findings.frames:
        yield _stopping(findings, style)
    table = findings.frames["table"]
    if "reject" in table and (len(table) > 2 or "comparison" not in facts):
        count, baseline = int(table["reject"].sum()), findings.options["baseline"]
        yield (
            f"{plural(count, 'trial beats', 'trials beat')} the baseline, {baseline}, with at "
            f"most a {formats.level(findings.options['alpha'])} chance of any false claim."
            if count
            else f"No trial is shown to beat the baseline, {baseline}."
        )


def _stopping(findings: Findings, style: Format) -> str:
    facts, curve = findings.facts, findings.frames["history"]
    plateau, rest = facts["plateau"], facts["tries"] - facts["plateau"]
    found = f"The best came at trial {int(curve['trials'].iloc[-1]):,}."
    if rest < 0.25 * facts["tries"]:
        doubt = "" if facts["clear_winner"] else ", though the last gains may be luck"
        return f"{found} The search was still gaining near its end{doubt}."
    then, last = curve[curve["trials"] == plateau].iloc[0], curve.iloc[-1]
    sign = -1 if facts["minimize"] else 1
    raw, honest = (style(sign * (last[name] - then[name])) for name in ("raw", "estimate"))
    if then["raw"] == last["raw"]:
        took = plural(plateau, "trial")
        return f"The search took {took} to find it, and {rest:,} more found nothing better."
    return (
        f"{found} Search stopped paying after {plural(plateau, 'trial')}: the other {rest:,} gain "
        f"{raw} in raw score and {honest} in honest score."
    )


def _figures(
    facts: Mapping[str, Any], best: Mapping[Any, Any], style: Format, level: str
) -> list[KeyFigure]:
    effective = facts["effective_tries"]
    worth = (
        f"as much luck as {effective:,.{int(effective < 10)}f} independent ones"
        if effective
        else ""
    )
    interval = formats.interval(best["low"], best["high"], style)
    return [
        KeyFigure("Best raw score", style(best["raw"]), tone="raw"),
        KeyFigure("Honest score", style(best["estimate"]), f"{level}: {interval}", "honest"),
        KeyFigure("Tries", formats.count(facts["tries"]), worth),
        KeyFigure(
            "Could be best", formats.count(len(facts["confidence_set"])), f"{level} confidence set"
        ),
    ]


def _progress(findings: Findings) -> Block:
    facts, frames = findings.facts, findings.frames
    # If the first trial won, the search as it was run is two flat lines.
    ordered = len(frames.get("history", ())) > 1

    def chart(name: str, frame: pd.DataFrame, note: str, marked: bool) -> Chart:
        series = [
            charts.Line("raw", "Best raw score", "raw"),
            charts.Line("estimate", "That trial's honest score", "honest"),
        ]
        early = marked and facts["tries"] >= 10 and 1 < facts["plateau"] <= 0.75 * facts["tries"]
        marks = [charts.Mark("Little to gain from here", facts["plateau"])] * early
        drawing = charts.lines(
            frame, "trials", series, axis=_axis(facts), x_axis="Trials", marks=marks, log_x=True
        )
        return Chart(name, _PROGRESS[name], drawing, note)

    gap = "The gap between the lines is luck."
    average = chart("budget", frames["budget"], f"Averaged over all orders. {gap}", marked=False)
    if not ordered:
        return average
    history = frames["history"]
    until = [*(history["trials"].iloc[1:] - 1e-3), facts["tries"]]
    steps = pd.concat([history, history.assign(trials=until)])
    as_run = chart("history", steps, f"In the order of the search. {gap}", marked=True)
    return Tabs({"As it was run": as_run, "In a random order": average})


def _sections(
    findings: Findings, ranked: pd.DataFrame, style: Format, level: str
) -> Iterator[Section]:
    facts = findings.facts
    forest = charts.forest(ranked, axis=_axis(facts), raw="raw", raw_label="Raw score", rows=20)
    note = (
        f"Bars are {level} intervals. They overlap more than the trials do, because much of the "
        "error is shared: the confidence set allows for that."
    )
    yield Section("The leading trials", [Chart("leaders", "Raw and honest scores", forest, note)])
    if "comparison" in facts and facts["tries"] >= 10:
        yield Section("The search", [_progress(findings)])
    if "settings" in findings.frames:
        settings = findings.frames["settings"].loc[facts["confidence_set"]]
        columns = [Column(name, name, _setting) for name in settings.columns[:_MOST_SETTINGS]]
        about = "Any of these could be the best, so the cheapest or simplest is a fair choice."
        yield Section(
            "The contenders' settings", [about, Table(settings, columns, index="Trial", rows=20)]
        )
    if "reject" in ranked:
        columns = [
            Column("advantage", "Advantage", style),
            Column("advantage_se", "Standard error", style),
            Column("p", "p alone", formats.p_value, "raw"),
            Column("adjusted", "p adjusted", formats.p_value, "honest"),
            Column("reject", "Beats it"),
        ]
        about = (
            f"One-sided tests against {findings.options['baseline']}, adjusted for all trials. "
            "A positive advantage is better. The leaders' advantages are raw, so luck is in them."
        )
        yield Section("Which trials beat it?", [about, Table(ranked, columns, index="Trial")])
    if facts["p_luck"] is not None and len(ranked) > 1:
        drawing = charts.histogram(
            findings.arrays["lucky_leads"],
            axis="Lead of the best trial over the median trial",
            label="Resamples",
            marks=[charts.Mark("Observed lead", facts["lead"], "raw")],
        )
        about = (
            "If all trials were truly equal, the best would lead by as much as it does here in "
            f"{formats.chance(facts['p_luck'])} of searches. A small share says that the trials "
            "differ, and not that the winner is the best."
        )
        chart = Chart("luck", "Leads that luck alone would give", drawing)
        yield Section("Is it all luck?", [about, chart])
    blocks: list[Block] = [_METHOD, _EVIDENCE[facts["kind"]]]
    if facts["own_noise"]:
        low, high = facts["estimate_range"]
        blocks.append(
            "A leading trial's own noise, which the others do not share, has a standard deviation "
            f"of {formats.interval(*facts['own_noise'])}. {_LIMITS.get(facts['noise_limit'], '')} "
            "Over that range, the winner's estimate is "
            f"{formats.interval(low, high, style)}."
        )
    yield Section("How this was worked out", blocks)
