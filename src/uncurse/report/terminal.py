"""The short summary for a terminal. All text goes in as `Text`, so markup is never obeyed."""

import io
from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from uncurse.console import printable
from uncurse.findings import Caveat, Findings
from uncurse.report.cells import SUMMARY_ROWS, TextColumn, caveat_text, text_table
from uncurse.report.page import Code, KeyFigure, Table, flattened
from uncurse.report.pages import page_for
from uncurse.report.palette import Tone

_WIDEST = 100
_LONGEST_NAME = 36
_GAP = 3
_CAVEAT_STYLE = "yellow"
# The report's blue and orange, in shades that read on both dark and light terminals.
_STYLES: dict[Tone | None, str] = {"honest": "bold color(32)", "raw": "color(172)", "muted": "dim"}


def summary(findings: Findings, *, for_terminal: bool) -> str:
    """The summary as text; with colours if it is for standard output and that takes them."""
    screen = Console(force_jupyter=False) if for_terminal else Console(file=io.StringIO())
    width = min(screen.width, _WIDEST) if screen.is_terminal else _WIDEST
    coloured = screen.is_terminal and for_terminal and not screen.legacy_windows
    page = io.StringIO()
    console = Console(file=page, force_terminal=coloured, force_jupyter=False, height=25)
    for part in _parts(findings):
        # A table that cannot fit runs over the edge, since a cropped number would mislead.
        console.width = max(width, _narrowest(part))
        if isinstance(part, Grid):
            _tighten(part, console)
        console.print(part, soft_wrap=isinstance(part, Text) and part.no_wrap)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines()) + "\n"


def _text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)


def _narrowest(part: RenderableType) -> int:
    columns = part.columns if isinstance(part, Grid) else []
    return sum((column.min_width or 0) + _GAP for column in columns)


def _tighten(grid: Grid, console: Console) -> None:
    """Wrap the headings of a wide table. Left alone, rich would crop its last column."""
    natural = console.measure(grid, options=console.options.update_width(10_000)).maximum
    if natural > console.width:
        for column in grid.columns:
            column.width = column.min_width


def _parts(findings: Findings) -> Iterator[RenderableType]:
    page = page_for(findings)
    yield _text(page.title, "bold")
    if page.subtitle:
        yield _text(page.subtitle, "dim")
    if page.opening:
        yield from (Text(), _text(" ".join(page.opening)))
    if page.figures:
        yield from (Text(), _figures(page.figures))
    for block in flattened(page.summary):
        match block:
            case str():
                yield from (Text(), _text(block))
            case Code():
                yield from (Text(), Text(printable(block.text), no_wrap=True))
            case Table():
                yield from (Text(), *_table(block, findings.caveats))
    if findings.caveats:
        yield from (Text(), _caveats(findings))


def _figures(figures: Sequence[KeyFigure]) -> Grid:
    grid = Grid.grid(padding=(0, 2))
    for _ in range(3):
        grid.add_column(overflow="fold")
    for figure in figures:
        value = _text(figure.value, _STYLES.get(figure.tone, "bold"))
        grid.add_row(_text(figure.label), value, _text(figure.note, "dim"))
    return grid


def _table(table: Table, caveats: Sequence[Caveat]) -> Iterator[RenderableType]:
    shown = text_table(table, caveats, SUMMARY_ROWS)
    columns = [(column, _STYLES.get(column.tone, "")) for column in shown.columns]
    if any(shown.marks):
        marks = ["".join(f"[{number}]" for number in row) for row in shown.marks]
        columns.append((TextColumn("", marks, numeric=False), _CAVEAT_STYLE))
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
    for column, style in columns:
        longest = max(map(cell_len, [*column.cells, *column.label.split(), ""]))
        whole = column.numeric or longest <= _LONGEST_NAME
        grid.add_column(
            _text(column.label),
            justify="right" if column.numeric else "left",
            style=style,
            min_width=longest if whole else _LONGEST_NAME,
            overflow="fold",
        )
    for row in zip(*(column.cells for column, _ in columns), strict=True):
        grid.add_row(*map(_text, row))
    if table.title:
        yield _text(table.title, "bold")
    yield grid
    if shown.note:
        yield _text(shown.note, "dim")


def _caveats(findings: Findings) -> Grid:
    grid = Grid.grid(padding=(0, 1))
    grid.add_column(style=_CAVEAT_STYLE, no_wrap=True)
    grid.add_column(overflow="fold")
    for number, caveat in enumerate(findings.caveats, 1):
        grid.add_row(_text(f"[{number}]"), _text(caveat_text(caveat, findings)))
    return grid
