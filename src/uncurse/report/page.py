"""The vocabulary in which a job describes its page. All strings are plain text."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeAlias

import pandas as pd

from uncurse.report.formats import Format
from uncurse.report.palette import Tone

Spec: TypeAlias = dict[str, Any]
"""A Vega-Lite specification."""


@dataclass(frozen=True)
class KeyFigure:
    """One number that the reader should leave with."""

    label: str
    value: str
    note: str = ""
    tone: Tone | None = None


@dataclass(frozen=True)
class Column:
    """A column of a table. A pair of names shows as an interval."""

    name: str | tuple[str, str]
    label: str = ""
    format: Format | str | None = None
    """A function from `formats`, or a specification such as ".2f". By default it suits the data."""
    tone: Tone | None = None
    written: bool = False
    """The cells are numbers that are text already, and are aligned as numbers."""


@dataclass(frozen=True, eq=False)
class Table:
    """The first rows of a frame, labelled by its index."""

    frame: pd.DataFrame
    columns: Sequence[Column] = ()
    """All of the frame's columns by default."""
    _: KW_ONLY
    title: str = ""
    note: str = ""
    index: str | None = ""
    """The heading of the row labels; None leaves them out."""
    rows: int | None = 50
    """The most rows to show. The rest are counted. With None, even a terminal shows them all."""
    caveats: bool = False
    """Whether these are rows of the main table, beside which caveats stand."""
    grey: Collection[str] = ()
    """The rows without a verdict, whose figures must not look like findings."""


@dataclass(frozen=True)
class Key:
    """An entry of a chart's legend."""

    label: str
    colour: str
    shape: Literal["dot", "diamond", "tick", "line", "block"] = "block"


@dataclass(frozen=True)
class Drawing:
    """What a chart builder returns."""

    panels: Sequence[Spec]
    """One specification, or several as small multiples."""
    legend: Sequence[Key] = ()
    remark: str = ""
    """What was left out of the drawing, if anything."""


@dataclass(frozen=True)
class Chart:
    """A drawing with its captions."""

    name: str
    """Its key in `Result.charts`."""
    title: str
    drawing: Drawing
    note: str = ""


@dataclass(frozen=True)
class Tabs:
    """Alternatives of which a screen shows one, and print shows all."""

    panes: Mapping[str, Chart | Table]


@dataclass(frozen=True)
class Code:
    """Text to copy, such as a command."""

    text: str


@dataclass(frozen=True)
class Widget:
    """A template from report/templates, for the HTML report only. It may call `drawChart`."""

    template: str
    data: Mapping[str, Any] = field(default_factory=dict)


Block: TypeAlias = str | Table | Chart | Tabs | Code | Widget


@dataclass(frozen=True)
class Section:
    """A titled part of the HTML report. A string is a paragraph."""

    title: str
    blocks: Sequence[Block]
    for_analyst: bool = False
    """The first such section opens the analyst's part of the report."""


@dataclass(frozen=True)
class Page:
    """All that is shown of one result. Renderers add the caveats and options themselves."""

    title: str
    _: KW_ONLY
    subtitle: str = ""
    alarms: Sequence[str] = ()
    """What undoes the answer, and so comes before it."""
    verdicts: Mapping[str, str] = field(default_factory=dict)
    """Short headings, each with what it applies to. They stand above the opening."""
    opening: Sequence[str] = ()
    """A few sentences that answer the question."""
    figures: Sequence[KeyFigure] = ()
    summary: Sequence[Block] = ()
    """Shown everywhere, though a terminal shows only its text, code and tables."""
    digest: Sequence[Block] = ()
    """What a terminal or notebook, which has no sections, shows of them after the summary."""
    technical: Collection[str] = ()
    """Codes of the caveats that the HTML report keeps for the analyst's part."""
    sections: Iterable[Section] = ()
    """Only in the HTML report. With a generator, the terminal never pays for them."""


def flattened(blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks, with each set of tabs replaced by its panes."""
    for block in blocks:
        yield from block.panes.values() if isinstance(block, Tabs) else [block]
