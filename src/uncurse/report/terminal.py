"""The short summary for a terminal, laid out as lines of styled text. Markup is never obeyed."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeAlias

from rich.cells import cell_len

from uncurse.console import fit_for, printable
from uncurse.findings import Findings
from uncurse.report.cells import SUMMARY_ROWS, TextColumn, TextTable, caveat_text, text_table
from uncurse.report.display import with_display_names
from uncurse.report.page import Code, KeyFigure, Table, flattened
from uncurse.report.pages import page_for
from uncurse.report.palette import Tone

Line: TypeAlias = list[tuple[str, str]]
"""Pieces of text, each with its style."""

_WIDEST_PROSE = 100
_UNLIMITED = 10_000
_PIPED_TABLE = 120
_SHORT_NAME = 16
_GAP = 2
_CAVEAT_STYLE = "yellow"
# The report's blue and orange, in shades that read on both dark and light terminals.
_STYLES: dict[Tone | None, str] = {"honest": "bold color(32)", "raw": "color(172)", "muted": "dim"}


def summary(findings: Findings, *, for_terminal: bool) -> str:
    """The summary as text; with colours if it is for standard output and that takes them."""
    on_screen = sys.stdout.isatty() or bool(os.environ.get("FORCE_COLOR"))
    columns = shutil.get_terminal_size().columns
    # In a pipe a sentence stays on one line, for grep to find and a pager to wrap.
    widths = (min(columns, _WIDEST_PROSE), columns) if on_screen else (_UNLIMITED, _PIPED_TABLE)
    lines = [
        [(fit_for(sys.stdout, words), style) for words, style in line]
        for line in _lines(findings, *widths)
    ]
    if on_screen and for_terminal:
        return _coloured(lines)
    return "".join("".join(words for words, _ in line).rstrip() + "\n" for line in lines)


def _coloured(lines: Sequence[Line]) -> str:
    from rich.console import Console
    from rich.text import Text

    console = Console(force_jupyter=False)
    if console.legacy_windows:  # It would print the colours' codes.
        console = Console(force_jupyter=False, color_system=None)
    with console.capture() as captured:
        for line in lines:
            text = Text.assemble(*line)
            text.rstrip()
            console.print(text, soft_wrap=True)
    return captured.get()


def _lines(findings: Findings, width: int, table_width: int) -> Iterator[Line]:
    findings = with_display_names(findings)
    page = page_for(findings)
    yield from _prose(page.title, width, "bold")
    yield from _prose(page.subtitle, width, "dim")
    for sentence in page.alarms:
        yield from ([], *_prose(sentence, width, _CAVEAT_STYLE))
    yield from [[]] * bool(page.verdicts)
    for heading, words in page.verdicts.items():
        yield from _hanging([(f"{printable(heading)}: ", "bold")], words, width)
    for sentence in page.opening:
        yield from ([], *_prose(sentence, width))
    if page.figures:
        yield from ([], *_figures(page.figures, width))
    for block in flattened([*page.summary, *page.digest]):
        match block:
            case str():
                yield from ([], *_prose(block, width))
            case Code():
                yield from ([], [(printable(block.text), "")])
            case Table():
                shown = text_table(block, findings.caveats, SUMMARY_ROWS)
                yield from ([], *_prose(block.title, width, "bold"))
                yield from (*_table(shown, table_width), *_prose(shown.note, width, "dim"))
    if findings.caveats:
        yield []
    for number, caveat in enumerate(findings.caveats, 1):
        yield from _hanging([(f"[{number}] ", _CAVEAT_STYLE)], caveat_text(caveat, findings), width)


def _wrapped(words: str, width: int) -> list[str]:
    """Lines of at most `width` cells; a wide character takes two."""
    words = printable(words)
    fits = max(width, 1) * len(words) // max(cell_len(words), 1)
    return textwrap.wrap(words, max(fits, 1), break_on_hyphens=False)


def _prose(words: str, width: int, style: str = "") -> list[Line]:
    return [[(line, style)] for line in _wrapped(words, width)]


def _hanging(start: Line, words: str, width: int, style: str = "") -> Iterator[Line]:
    """Prose that begins after `start` and stays clear of it."""
    indent = sum(cell_len(text) for text, _ in start)
    for line in _prose(words, max(width - indent, 20), style) or [[]]:
        yield start + line
        start = [(" " * indent, "")]


def _padded(words: str, width: int, right: bool = False) -> str:
    space = " " * (width - cell_len(words))
    return space + words if right else words + space


def _figures(figures: Sequence[KeyFigure], width: int) -> Iterator[Line]:
    rows = [(printable(figure.label), printable(figure.value)) for figure in figures]
    widths = [max(map(cell_len, column)) + _GAP for column in zip(*rows, strict=True)]
    for figure, row in zip(figures, rows, strict=True):
        label, value = map(_padded, row, widths)
        start = [(label, ""), (value, _STYLES.get(figure.tone, "bold"))]
        yield from _hanging(start, figure.note, width, "dim")


@dataclass(frozen=True)
class _Column:
    width: int
    right: bool
    style: str
    heading: list[str]
    cells: list[list[str]]
    """For each row, its lines."""


def _table(shown: TextTable, width: int) -> Iterator[Line]:
    """To fit, headings wrap, then long names take a line each. A number is never cut."""
    styled = [(column, _STYLES.get(column.tone, "")) for column in shown.columns]
    marks = [f"[{','.join(map(str, row))}]" if row else "" for row in shown.marks]
    marked = styled + [(TextColumn("", marks, numeric=False), _CAVEAT_STYLE)] * any(marks)
    for wrap_headings in False, True:
        columns = [_column(*each, wrap_headings, width) for each in marked]
        if _span(columns) <= width:
            yield from _grid(columns, [[] for _ in marks])
            return
    above: list[list[Line]] = [[] for _ in marks]
    columns = [_column(*each, True, max(width // 2, _SHORT_NAME)) for each in marked]
    if columns[0].width > _SHORT_NAME:
        above = [_prose(name, width) or [[]] for name in shown.columns[0].cells]
        for lines, mark in zip(above, marks, strict=True):
            lines[-1].append((f" {mark}", _CAVEAT_STYLE))
        columns = [_Column(0, False, "", [], [[] for _ in marks]), *columns[1 : len(styled)]]
    for place, part in enumerate(_fitting(columns, width)):
        yield from [[]] * bool(place)
        yield from _grid(part, above)


def _column(column: TextColumn, style: str, wrap_heading: bool, longest: int) -> _Column:
    cells = [
        [printable(cell)] if column.numeric else _wrapped(cell, longest) for cell in column.cells
    ]
    label = printable(column.label)
    unbroken = label.split() if wrap_heading else [label]
    width = max(map(cell_len, ["", *unbroken, *(line for cell in cells for line in cell)]))
    return _Column(width, column.numeric, style, _wrapped(label, width), cells)


def _span(columns: Sequence[_Column]) -> int:
    return sum(column.width + _GAP for column in columns) - _GAP


def _fitting(columns: Sequence[_Column], width: int) -> Iterator[list[_Column]]:
    """A table that is still too wide goes on below, under the same row labels."""
    part = list(columns[:2])
    for column in columns[2:]:
        if _span([*part, column]) > width:
            yield part
            part = part[:1]
        part.append(column)
    yield part


def _grid(columns: Sequence[_Column], above: Sequence[Sequence[Line]]) -> Iterator[Line]:
    def line(texts: Sequence[str], style: str = "") -> Line:
        return [
            (_padded(text, column.width, column.right) + " " * _GAP, style or column.style)
            for text, column in zip(texts, columns, strict=True)
        ]

    upwards = zip_longest(*(reversed(column.heading) for column in columns), fillvalue="")
    yield from reversed([line(texts, "dim") for texts in upwards])
    yield [("─" * _span(columns), "dim")]
    for name, *row in zip(above, *(column.cells for column in columns), strict=True):
        yield from name
        yield from map(line, zip_longest(*row, fillvalue=""))
