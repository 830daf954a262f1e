"""The page of `rank`: the winner's claim, its worth, and how the rows were pooled."""

from uncurse.findings import Findings
from uncurse.report import formats
from uncurse.report.page import Column, KeyFigure, Page, Table
from uncurse.report.pages.rank import lifts, readout
from uncurse.report.pages.rank.sections import sections
from uncurse.report.pages.rank.view import PageTop, View


def page(findings: Findings) -> Page:
    view = View(findings)
    tried, groups = view.fact("tried"), view.fact("groups")
    single = groups == 1
    if view.control is None:
        noun, summarise = "row", _one_winner if single else _many_winners
    else:
        noun, summarise = "arm", lifts.one_test if single else lifts.many_tests
    subtitle = formats.plural(tried, noun) + ("" if single else f" in {groups:,} groups")
    direction = "lower" if findings.options["minimize"] else "higher"
    opening, figures, blocks = summarise(view)
    return Page(
        f"What the best {noun} is really worth" if single else "What the winners are really worth",
        subtitle=f"{view.axis}: {subtitle}; {direction} is better",
        opening=opening,
        figures=figures,
        summary=blocks,
        sections=sections(view),
    )


def _one_winner(view: View) -> PageTop:
    winner, value = view.winners.iloc[0], view.value
    name, choice = view.name(view.fact("winner")), view.fact("choice")
    opening = [
        f"{name} has the best raw value, {value(winner['raw'])}. Expect "
        f"{value(winner['estimate'])} ({view.level} interval {view.span(winner)}); a rerun of the "
        f"same size would show {view.span(winner, 'rerun_')}."
    ]
    if choice != view.fact("winner"):
        better = view.table.loc[choice]
        opening.append(
            f"{view.name(choice)} is the better choice: expect {value(better['estimate'])} "
            f"({view.span(better)})."
        )
    opening += readout.total(view)
    contenders = formats.plural(int(winner["contenders"]), "row")
    figures = [
        KeyFigure("Raw claim", value(winner["raw"]), name, "raw"),
        KeyFigure("Expect", value(winner["estimate"]), view.span(winner), "honest"),
        view.exaggeration(winner["exaggeration"], "lead over the average row"),
        KeyFigure(
            "Chance it is best", formats.chance(winner["chance_best"]), f"{contenders} may be best"
        ),
    ]
    shown = view.leaders[:20]
    columns = [
        *view.size_columns,
        *view.value_columns,
        Column("chance_best", "Chance best", formats.chance),
        Column(("rank_low", "rank_high"), "Rank", formats.count),
    ]
    note = view.shown(shown, len(view.table), "best first, with the raw winner")
    if not view.fact("outcome")["labelled"]:
        note = f"{note} To show names, give their column as `label`.".strip()
    return PageTop(
        opening, figures, [view.forest(), Table(shown, columns, note=note, caveats=True)]
    )


def _many_winners(view: View) -> PageTop:
    winners = view.winners
    raw, lead = float(winners["raw_lead"].mean()), float(winners["lead"].mean())
    clear = int((winners["chance_best"] >= view.findings.options["level"]).sum())
    opening = [
        f"On average a group's raw winner differs from its average row by {view.gap(raw)}. Expect "
        f"{view.gap(lead)}. The winner is at least {view.level} sure to be best in {clear:,} of "
        f"{len(winners):,} groups."
    ]
    opening += readout.total(view)
    exaggeration = raw / lead if raw * lead > 0 else float("inf" if raw else "nan")
    figures = [
        KeyFigure("Raw lead", view.gap(raw), "over the average row", "raw"),
        KeyFigure("Expect", view.gap(lead), "on average", "honest"),
        view.exaggeration(exaggeration, "of the average lead"),
        KeyFigure("Clear winners", formats.count(clear), f"of {len(winners):,} groups"),
    ]
    shown = winners.nlargest(20, "chance_best")
    columns = [
        *view.group_columns(shown),
        *view.value_columns,
        Column("chance_best", "Chance best", formats.chance),
    ]
    note = view.shown(shown, len(winners), "surest first")
    table = Table(shown, columns, index="Winner", note=note, caveats=True)
    return PageTop(opening, figures, [view.forest(), table])
