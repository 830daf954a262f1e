"""What all parts of the page of `rank` share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.page import Block, Chart, Column, KeyFigure

RELATIVE = formats.pattern("+z,.1%")
"""A lift as a share of its control. Differences between rates are never written with %."""


class PageTop(NamedTuple):
    """The top of the page."""

    opening: list[str]
    figures: list[KeyFigure]
    blocks: list[Block]


@dataclass(frozen=True)
class View:
    """The findings, with the wording and formats that all parts of the page share."""

    findings: Findings

    def fact(self, name: str) -> Any:
        """None if the release that stored the result did not have it."""
        return self.findings.facts.get(name)

    @property
    def table(self) -> pd.DataFrame:
        return self.findings.frames["table"]

    @property
    def winners(self) -> pd.DataFrame:
        return self.findings.frames["winners"]

    @cached_property
    def leaders(self) -> pd.DataFrame:
        """The best rows by pooled value, with the raw winner among the first ten."""
        best = self.table.nsmallest(50, "rank")
        winner = self.fact("winner")
        if winner is None or winner in best.index[:10]:
            return best
        rest = best.drop(index=winner, errors="ignore")
        return pd.concat([rest[:9], self.table.loc[[winner]], rest[9:]])

    @property
    def level(self) -> str:
        return formats.level(self.findings.options["level"])

    @property
    def control(self) -> str | None:
        control: str | None = self.findings.options["control"]
        return control

    @property
    def axis(self) -> str:
        outcome = self.fact("outcome")
        return str(f"Rate of {outcome['column']}" if outcome["is_rate"] else outcome["column"])

    @property
    def single(self) -> bool:
        """Whether all rows compete in one group."""
        return bool(self.fact("groups") == 1)

    @property
    def is_rate(self) -> bool:
        return bool(self.fact("outcome")["is_rate"])

    @property
    def scale(self) -> int:
        """Differences between rates are shown in percentage points."""
        return 100 if self.is_rate else 1

    @property
    def is_ratio(self) -> bool:
        return bool(self.fact("outcome").get("is_ratio"))

    @property
    def style(self) -> str:
        return ".3~p" if self.is_rate else ""

    @cached_property
    def value(self) -> formats.Format:
        shown = [*self.winners["raw"][:50], *self.winners["low"][:50], *self.winners["high"][:50]]
        if not self.is_rate:
            return formats.fitted(shown)
        plain = formats.fitted(100 * value for value in shown)
        return lambda value: plain(value) if pd.isna(value) else plain(100 * value) + "%"

    @cached_property
    def difference(self) -> formats.Format:
        """A signed lift."""
        rows = self.table.loc[self.winners.index[:50]]
        reach = (rows["lift_high"] - rows["lift_low"]).median() / 2
        # Two digits of the intervals' reach: they come from draws, so a third would be noise.
        plain = formats.fitted([10 * self.scale * (reach or rows["lift"].abs().max() / 10)])
        return lambda value: "+" * bool(value > 0) + plain(self.scale * value)

    @property
    def unit(self) -> str:
        """What follows a difference in a sentence."""
        return " points" if self.is_rate else " in logarithms" * self.is_ratio

    @property
    def in_unit(self) -> str:
        """What follows the name of a difference in a heading."""
        return ", in percentage points" if self.is_rate else self.unit

    @cached_property
    def bare_gap(self) -> formats.Format:
        """A difference in a table, whose note gives the unit."""
        return (lambda value: formats.number(100 * value)) if self.is_rate else self.value

    def gap(self, value: float) -> str:
        """A difference in a sentence."""
        return formats.number(value * self.scale) + self.unit

    def span(self, row: Any, prefix: str = "") -> str:
        return formats.interval(row[f"{prefix}low"], row[f"{prefix}high"], self.value)

    def name(self, label: object) -> str:
        text = str(label)
        if not self.fact("outcome")["labelled"]:
            return f"Row {text}"
        return f"{self.findings.options['label'] or 'Row'} {text}" if text.isdigit() else text

    def shown(self, rows: pd.DataFrame, total: int, order: str) -> str:
        """The note under a table that leaves rows out."""
        note = f"{len(rows)} of {total:,}, {order}. The saved table has them all."
        return note if total > len(rows) else ""

    @property
    def size_columns(self) -> list[Column]:
        return [Column("n", "n", formats.count)] if "n" in self.table else []

    def group_columns(self, rows: pd.DataFrame) -> list[Column]:
        """The group, unless the rows' names begin with it."""
        named = all(str(name).startswith(f"{group} / ") for name, group in rows["group"].items())
        return [] if named else [Column("group", "Group")]

    def exaggeration(self, ratio: float, note: str) -> KeyFigure:
        if not self.fact("pooling")["weights"]:
            return KeyFigure("Exaggeration", "Unknown", "too few rows to pool")
        times = "All of it" if ratio > 100 else f"{ratio:.1f}\N{MULTIPLICATION SIGN}"
        return KeyFigure("Exaggeration", formats.MISSING if pd.isna(ratio) else times, note)

    def forest(self) -> Chart:
        """The best rows, or with groups the surest winners."""
        single = self.single
        centred = single and self.fact("pooling")["weights"]
        drawing = charts.forest(
            self.leaders[:20] if single else self.winners.nlargest(20, "chance_best"),
            axis=self.axis,
            raw="raw",
            label=f"Expected, with its {self.level} interval",
            reference=self.fact("pooling")["centre"] if centred else None,
            style=self.style,
            log=self.is_ratio,
        )
        title = f"The {'best rows' if single else 'surest winners'}, raw and expected"
        note = "The line is what the rows were pulled towards." if centred else ""
        return Chart("forest", title, drawing, note)

    @property
    def value_columns(self) -> list[Column]:
        return [
            Column("raw", "Raw", self.value, "raw"),
            Column("estimate", "Expect", self.value, "honest"),
            Column(("low", "high"), f"{self.level} interval", self.value),
        ]
