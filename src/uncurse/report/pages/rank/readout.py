"""The parts of one test's page beyond its first metric: the verdict, other metrics, and time."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from uncurse.report import charts, formats
from uncurse.report.page import Block, Chart, Column, Section, Table
from uncurse.report.pages.rank.view import RELATIVE, View

_MOST_METRICS = 40


def verdict(view: View) -> list[str]:
    """What to do. A failed check of the split comes before all else."""
    answer, action = view.fact("answer"), view.fact("verdict")
    uneven = [
        each.message for each in view.findings.caveats if each.code == "sample_ratio_mismatch"
    ]
    if action == "ship":
        return [
            f"Ship {view.name(answer['arm'])}. It{answer['reason'].removeprefix(answer['arm'])}"
        ]
    return [*uneven, f"{action.capitalize()}. {answer['reason']}"]


def how_measured(view: View) -> list[str]:
    sentences = []
    if adjusted := view.fact("adjusted_for"):
        sentences.append(f"Lifts are adjusted for {formats.names(adjusted)}.")
    if peeking := view.fact("peeking"):
        sentences.append(
            f"Intervals hold however often the results were looked at, which makes them "
            f"{peeking['widening']:.1f} times as wide. If the end was fixed beforehand, set "
            "`fixed_end`."
        )
        if peeking["corrected_for_stopping"]:
            sentences.append(
                "The data ends just as the result looks good, so the lift is corrected for having "
                "stopped there."
            )
    return [" ".join(sentences)] if sentences else []


def actions(view: View) -> Table:
    frame = view.findings.frames["actions"]
    # Beside the largest loss, one of a thousandth of it is nothing, and is only noise of the draws.
    frame = frame.mask(frame < frame["expected_loss"].max() / 1000, 0.0)
    later = frame["loss_afterwards"]["keep testing"]
    names = [f"Ship {view.name(view.fact('answer')['arm'])}", "Keep testing", "Keep the control"]
    note = (
        f"What each gives up on {view.fact('outcome')['column']}, on average, against the truly "
        f"best arm. Testing loses that only while it runs; as much data again would leave a loss "
        f"of about {view.gap(later)}."
    )
    columns = [Column("expected_loss", "Expected loss", view.gap)]
    return Table(frame.set_axis(names), columns, index="Action", note=note)


def other_metrics(view: View) -> list[Block]:
    frame = view.findings.frames["metrics"]
    if (frame["role"] == "primary").all():
        return []
    several = frame["arm"].nunique() > 1
    rows = frame.iloc[(frame["arm"] != view.fact("answer")["arm"]).argsort(kind="stable")]
    shown = pd.DataFrame(
        [_described(row) for _, row in rows[:_MOST_METRICS].iterrows()],
        index=(rows["metric"] + (": " + rows["arm"] if several else ""))[:_MOST_METRICS],
    )
    columns = [
        Column("status", "Result"),
        Column("lift", "Lift", tone="honest", written=True),
        Column("interval", f"{view.level} interval", written=True),
        Column("relative", "Relative", written=True),
        Column("control", "Control", written=True),
    ]
    note = view.shown(shown, len(frame), "the answer's arm first")
    if (frame["role"] == "secondary").sum() > 1:
        note = f"The secondary metrics' intervals hold together. {note}".strip()
    return [Table(shown, columns, title="All metrics", index="Metric", note=note)]


def _described(row: Any) -> dict[str, str]:
    scale, unit = (100, " points") if row["is_rate"] else (1, "")
    plain = formats.fitted([5 * scale * (row["lift_high"] - row["lift_low"])])

    def signed(value: float) -> str:
        return "+" * bool(value > 0) + plain(scale * value)

    status = row["status"]
    if row["role"] == "guardrail":
        relative = row["margin_is_relative"]
        limit = f"{100 * row['margin']:+g}%" if relative else f"{scale * row['margin']:+g}{unit}"
        status = f"{status} (limit {limit})"
    return {
        "control": formats.number(scale * row["control"]) + "%" * bool(unit),
        "lift": signed(row["lift"]) + unit,
        "interval": formats.interval(row["lift_low"], row["lift_high"], signed),
        "relative": RELATIVE(row["relative_lift"]),
        "status": status,
    }


def over_time(view: View) -> Iterator[Section]:
    looks = view.findings.frames.get("looks")
    if looks is None or looks["time"].nunique() < 2:
        return
    lifts = looks.filter(like="lift") * view.scale
    drawing = charts.lines(
        pd.concat([looks[["time", "arm"]], lifts], axis=1),
        "time",
        [
            charts.Line(
                "lift",
                f"Lift, with its {view.level} interval",
                "honest",
                band=("lift_low", "lift_high"),
            ),
            charts.Line("raw_lift", "Raw lift", "raw", dashed=True),
        ],
        axis=f"Lift over the control{view.in_unit}",
        x_axis=view.fact("peeking")["column"],
        by="arm" if looks["arm"].nunique() > 1 else None,
        reference=0,
    )
    text = (
        "Each point is the lift from the data up to then. An ordinary interval, looked at daily, "
        "soon excludes zero by luck. This band holds the true lift at all looks at once, so you "
        "may stop on any day that it is clear of zero."
    )
    yield Section("The test over time", [text, Chart("looks", "The lift at each look", drawing)])


def total(view: View) -> list[str]:
    """What a list's winners add up to."""
    found = view.fact("total")
    if not found:
        return []
    count = formats.plural(
        found["count"], "listed result" if view.fact("filter") else "significant winner"
    )
    style = formats.fitted(view.scale * found[name] for name in ("raw", "low", "high"))
    raw, estimate, low, high = (
        style(view.scale * found[n]) for n in ("raw", "estimate", "low", "high")
    )
    sentence = (
        f"The {'sizes' if found['of_sizes'] else 'effects' if view.control is None else 'lifts'} "
        f"of the {count} add up to {raw}{view.unit}. Quote {estimate}{view.unit} "
        f"({view.level} interval {low} to {high})."
    )
    if "relative_estimate" in found:
        shares = [
            RELATIVE(found[f"relative_{name}"]) for name in ("estimate", "low", "high", "raw")
        ]
        sentence += " Relative to their controls that is {} ({} to {}), not {}.".format(*shares)
    return [sentence]
