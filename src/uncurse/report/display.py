"""The names and the currency that a result asks to be shown in. Its data keeps the columns' own."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import formats

_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_NAMING = ("outcome", "channel", "test_next", "feeds", "line", "scenario", "against", "cause")
"""The facts and columns whose values are names."""
_NAMED_COLUMNS = {"beats": "", "timeline": "media_"}
"""Frames with a column for each channel, and what stands before its name."""


def with_display_names(findings: Findings) -> Findings:
    """For a renderer: the same findings, with every name that has a display name replaced."""
    names: Mapping[str, str] = (findings.facts.get("display") or {}).get("names") or {}
    if not names:
        return findings
    # A name that is also a word, such as `search`, stays as it is in an option or a file's name.
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w`'])(?:{longest_first})(?![\w`]|\.\w)")

    def reworded(words: str) -> str:
        return pattern.sub(lambda found: names[found[0]], words)

    def label(name: Any) -> Any:
        return reworded(name) if isinstance(name, str) else name

    def frame(kind: str, given: pd.DataFrame) -> pd.DataFrame:
        given = given.rename(index=label)
        if (prefix := _NAMED_COLUMNS.get(kind)) is not None:
            given = given.rename(columns={prefix + old: prefix + new for old, new in names.items()})
        cells = [name for name in _NAMING if name in given and given[name].dtype.kind == "O"]
        return given.assign(**{name: given[name].map(label) for name in cells})

    def fact(key: str, value: Any) -> Any:
        if isinstance(value, dict) and key != "display":
            return {name: fact(name, each) for name, each in value.items()}
        return label(value) if key in _NAMING else value

    caveats = (
        replace(each, message=reworded(each.message), rows=tuple(map(reworded, each.rows)))
        for each in findings.caveats
    )
    return replace(
        findings,
        frames={kind: frame(kind, each) for kind, each in findings.frames.items()},
        facts=fact("", dict(findings.facts)),
        caveats=tuple(caveats),
    )


def currency(findings: Findings) -> str:
    """Its sign or code; empty if none was given."""
    given = (findings.facts.get("display") or {}).get("currency") or ""
    return _SIGNS.get(given.upper(), given)


def money(findings: Findings, style: formats.Format = formats.compact) -> formats.Format:
    """Such as $1.20M, -€300k or CHF 45.0k."""
    sign = currency(findings)
    sign += "\N{NO-BREAK SPACE}" * sign[-1:].isalpha()

    def amount(value: float | None) -> str:
        return re.sub(r"(?=\d)", lambda _: sign, style(value), count=1)

    return amount


def outcome_amount(findings: Findings, style: formats.Format = formats.compact) -> formats.Format:
    """For amounts of the outcome, which may or may not be money."""
    return money(findings, style) if findings.facts.get("money") else style


def outcome_change(findings: Findings) -> formats.Format:
    return outcome_amount(findings, formats.signed)


def outcome_axis(findings: Findings, title: str = "") -> str:
    """The title of an axis in the outcome's units; by default its name."""
    title = title or findings.facts["outcome"]
    return in_currency(findings, title) if findings.facts.get("money") else title


def in_currency(findings: Findings, title: str) -> str:
    """The title of an axis of money."""
    return f"{title} ({currency(findings)})" if currency(findings) else title
