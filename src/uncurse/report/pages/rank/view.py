"""What all parts of the page of `rank` share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import formats
from uncurse.report.page import Column


@dataclass(frozen=True)
class View:
    """The findings, with the wording and formats that all parts of the page share."""

    findings: Findings

    def fact(self, name: str) -> Any:
        return self.findings.facts[name]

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
    def base(self) -> str:
        return "the average row" if self.control is None else "the control"

    @property
    def axis(self) -> str:
        outcome = self.fact("outcome")
        return str(f"Rate of {outcome['column']}" if outcome["is_rate"] else outcome["column"])

    @property
    def is_ratio(self) -> bool:
        return bool(self.fact("outcome").get("is_ratio"))

    @property
    def style(self) -> str:
        return ".3~p" if self.fact("outcome")["is_rate"] else ""

    @cached_property
    def value(self) -> formats.Format:
        shown = [*self.winners["raw"][:50], *self.winners["low"][:50], *self.winners["high"][:50]]
        if not self.fact("outcome")["is_rate"]:
            return formats.fitted(shown)
        plain = formats.fitted(100 * value for value in shown)
        return lambda value: plain(value) if pd.isna(value) else plain(100 * value) + "%"

    def gap(self, value: float) -> str:
        """A difference in a sentence."""
        if self.fact("outcome")["is_rate"]:
            return f"{formats.number(100 * value)} points"
        return formats.number(value) + " in logarithms" * self.is_ratio

    def span(self, row: Any, prefix: str = "") -> str:
        return formats.interval(row[f"{prefix}low"], row[f"{prefix}high"], self.value)

    def name(self, label: object) -> str:
        text = str(label)
        return text if self.fact("outcome")["labelled"] and not text.isdigit() else f"Row {text}"

    @property
    def value_columns(self) -> list[Column]:
        return [
            Column("raw", "Raw", self.value, "raw"),
            Column("estimate", "Expect", self.value, "honest"),
            Column(("low", "high"), f"{self.level} interval", self.value),
        ]
