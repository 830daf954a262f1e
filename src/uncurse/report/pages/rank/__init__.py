"""The page of `rank`: the winner's claim, its worth, and how the rows were pooled."""

from collections.abc import Iterator

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.page import Block, Chart, Column, KeyFigure, Page, Table
from uncurse.report.pages.rank.sections import sections
from uncurse.report.pages.rank.view import View

_SHAPES = {
    "normal": "a bell curve",
    "heavy": "one with outliers",
    "sparse": "one where most rows are equal",
    "mixture": "a free shape",
}
_ALONE = {
    "normal": "a normal population",
    "heavy": "a population with outliers",
    "sparse": "a population in which most rows are equal",
    "mixture": "a population of free shape",
    "ash": "a population centred on zero (adaptive shrinkage)",
}


def page(findings: Findings) -> Page:
    view = View(findings)
    tried, groups = view.fact("tried"), view.fact("groups")
    single = groups == 1
    subtitle = formats.plural(tried, "row") + ("" if single else f" in {groups:,} groups")
    direction = "lower" if findings.options["minimize"] else "higher"
    opening, figures = _one_winner(view) if single else _many_winners(view)
    return Page(
        "What the best row is really worth" if single else "What the winners are really worth",
        subtitle=f"{view.axis}: {subtitle}; {direction} is better",
        opening=[*opening, _method(view)],
        figures=figures,
        summary=list(_leaders(view) if single else _winners(view)),
        sections=sections(view),
    )


def _one_winner(view: View) -> tuple[list[str], list[KeyFigure]]:
    winner, value = view.winners.iloc[0], view.value
    name, choice = view.name(view.fact("winner")), view.fact("choice")
    opening = [
        f"{name} has the best raw value, {value(winner['raw'])}. Expect "
        f"{value(winner['estimate'])} ({view.level} interval {view.span(winner)}); a rerun of the "
        f"same size would show {view.span(winner, 'rerun_')}."
    ]
    if view.control is not None:
        row = view.table.loc[view.fact("winner")]
        opening.append(
            f"Its difference from the control is {view.gap(winner['lead'])}, against a raw "
            f"{view.gap(winner['raw_lead'])}, and its chance of beating the control is "
            f"{formats.chance(row['chance_beats_control'])}."
        )
    if choice != view.fact("winner"):
        better = view.table.loc[choice]
        opening.append(
            f"{view.name(choice)} is the better choice: expect {value(better['estimate'])} "
            f"({view.span(better)})."
        )
    contenders = formats.plural(int(winner["contenders"]), "row")
    return opening, [
        KeyFigure("Raw claim", value(winner["raw"]), name, "raw"),
        KeyFigure("Expect", value(winner["estimate"]), view.span(winner), "honest"),
        KeyFigure("Exaggeration", _times(winner["exaggeration"]), f"lead over {view.base}"),
        KeyFigure(
            "Chance it is best", formats.chance(winner["chance_best"]), f"{contenders} may be best"
        ),
    ]


def _many_winners(view: View) -> tuple[list[str], list[KeyFigure]]:
    winners = view.winners
    raw, lead = float(winners["raw_lead"].mean()), float(winners["lead"].mean())
    clear = int((winners["chance_best"] >= view.findings.options["level"]).sum())
    opening = [
        f"On average a group's raw winner differs from {view.base} by {view.gap(raw)}. Expect "
        f"{view.gap(lead)}. The winner is at least {view.level} sure to be best in {clear:,} of "
        f"{len(winners):,} groups."
    ]
    exaggeration = raw / lead if raw * lead > 0 else float("inf" if raw else "nan")
    return opening, [
        KeyFigure("Raw lead", view.gap(raw), f"over {view.base}", "raw"),
        KeyFigure("Expect", view.gap(lead), "on average", "honest"),
        KeyFigure("Exaggeration", _times(exaggeration), "of the average lead"),
        KeyFigure("Clear winners", formats.count(clear), f"of {len(winners):,} groups"),
    ]


def _times(ratio: float) -> str:
    if pd.isna(ratio):
        return formats.MISSING
    return "All of it" if ratio > 100 else f"{ratio:.1f}\N{MULTIPLICATION SIGN}"


def _method(view: View) -> str:
    pooling, options = view.fact("pooling"), view.findings.options
    weights = dict(sorted(pooling["weights"].items(), key=lambda item: -item[1]))
    if not weights:
        return "The rows are too few to pool."
    first = next(iter(weights))
    if first == "one_spread":
        text = "Rows were pooled within their groups, with one spread learnt from all the groups."
    elif first.startswith("varying_spreads"):
        text = "Rows were pooled within their groups, with spreads learnt across all the groups."
        text += " Outliers were allowed for." * first.endswith("outliers")
    elif weights[first] > 0.99:
        text = f"Rows were pooled towards {_ALONE[first]}."
    else:
        shares = [f"{_SHAPES[name]} {share:.0%}" for name, share in weights.items() if share > 0.01]
        text = f"Pooling averaged over possible populations: {', '.join(shares)}."
    if options["covariates"]:
        text += f" Each row's expected value depends on {', '.join(options['covariates'])}."
    if pooling["precision_trend"] != "none":
        text += " Precise rows differ from noisy ones, so each was pulled towards rows like itself."
    if power := pooling["precision_power"]:
        text += f" True values vary {'more' if power > 0 else 'less'} among the noisy rows."
    return text


def _forest(view: View, frame: pd.DataFrame, title: str) -> Chart:
    centre = view.fact("pooling")["centre"]
    single = view.fact("groups") == 1 and view.fact("pooling")["weights"]
    drawing = charts.forest(
        frame,
        axis=view.axis,
        raw="raw",
        label=f"Expected, with its {view.level} interval",
        reference=centre if single else None,
        style=view.style,
        log=view.is_ratio,
    )
    return Chart("forest", title, drawing, "The line is the population's centre." if single else "")


def _shown(frame: pd.DataFrame, total: int, order: str) -> str:
    return f"{len(frame)} of {total:,}, {order}. The saved table has them all." * (
        total > len(frame)
    )


def _leaders(view: View) -> Iterator[Block]:
    shown = view.leaders[:20]
    yield _forest(view, shown, "The best rows, raw and pooled")
    columns = [
        *view.value_columns,
        Column("chance_best", "Best", formats.chance),
        Column(("rank_low", "rank_high"), "Rank", formats.count),
    ]
    if view.control is not None:
        columns.append(Column("chance_beats_control", "Beats control", formats.chance))
    note = _shown(shown, len(view.table), "best first, with the raw winner")
    yield Table(shown, columns, note=note, caveats=True)


def _winners(view: View) -> Iterator[Block]:
    shown = view.winners.nlargest(20, "chance_best")
    yield _forest(view, shown, "The surest winners, raw and pooled")
    columns = [*view.value_columns, Column("chance_best", "Best", formats.chance)]
    if not all(str(name).startswith(f"{group} / ") for name, group in shown["group"].items()):
        columns.insert(0, Column("group", "Group"))
    note = _shown(shown, len(view.winners), "surest first")
    yield Table(shown, columns, index="Winner", note=note, caveats=True)
