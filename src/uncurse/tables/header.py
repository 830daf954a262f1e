"""Which of the first rows of a file names the columns, and which are only its title."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from uncurse.errors import InputError, listing
from uncurse.findings import Caveat
from uncurse.tables.notation import NARROW, Form, notation_of
from uncurse.tables.spellings import days_meant
from uncurse.tables.text import PADDING, quoted, tidy

HEAD_ROWS = 60
"""The header must be among this many first rows."""

_COUNTED_COLUMNS = 200
_JUDGED_COLUMNS = 40
_FAILURE = re.compile(r"fail(ed)?|crashed|pruned|pending|running|timeout|oom|tbd", re.IGNORECASE)
"""What a first row of data may hold in place of a number."""
_NINES = NARROW | str.maketrans("012345678", "9" * 9)


@dataclass(frozen=True)
class Header:
    names: list[str]
    first_row: int
    """The number of rows above the data."""
    caveats: tuple[Caveat, ...]


def is_number(text: str) -> bool:
    return notation_of(text.translate(_NINES)).form is Form.NUMBER


def is_value(text: str) -> bool:
    """Whether a cell without padding holds a number or a date."""
    return is_number(text) or bool(re.search(r"\d", text) and days_meant(text))


def find_header(name: str, head: Sequence[Sequence[str]]) -> Header:
    """Choose the header among the first rows of a file."""
    rows = {at: row for at, row in enumerate(head) if any(cell.strip(PADDING) for cell in row)}
    if not rows:
        raise InputError(f"{name} is empty.")
    at = _header_row(rows)
    caveats = []
    if titles := [_shown(row) for above, row in rows.items() if above < at]:
        message = f"{name}: the table starts in row {at + 1}. Left out above: {listing(titles, 3)}."
        caveats.append(Caveat("title_rows", message))
    names = [tidy(cell) for cell in rows[at]]
    if _is_data(names, [row for below, row in rows.items() if below > at][:5]):
        message = (
            f"{name}: row {at + 1} looks like data and was read as data, so the columns are called "
            "column_1, column_2 and so on. Add a row of names to choose others."
        )
        numbered = [f"column_{number + 1}" for number in range(len(names))]
        return Header(numbered, at, (*caveats, Caveat("no_header", message)))
    return Header(names, at + 1, tuple(caveats))


def _shown(row: Sequence[str]) -> str:
    return quoted(" ".join(row))


def _header_row(rows: dict[int, Sequence[str]]) -> int:
    cells = {
        at: list(filter(None, map(str.strip, row[:_COUNTED_COLUMNS], repeat(PADDING))))
        for at, row in rows.items()
    }
    counts = [len(row) for row in cells.values()]
    later = sorted(counts[len(counts) // 2 :])
    usual = later[len(later) // 2]
    # A header may lack a name or two, but a title fills only a small part of its row.
    candidates = [
        at
        for at, row in cells.items()
        if (2 * len(row) > usual or (len(row) == 1 and usual == 2 and _names_index(rows, at)))
        and not (row[0].startswith("# ") and len(row) < usual)
    ]
    chosen = candidates[0]
    passed_data = 0
    for at in candidates[1:]:
        if any(map(is_value, cells[at][:_JUDGED_COLUMNS])):
            passed_data += len(cells[at]) >= usual and not _is_remark(cells[at])
            if passed_data > 1 and not any(map(is_value, cells[chosen][:_JUDGED_COLUMNS])):
                return chosen
        elif (passed_data <= 1 or at - 1 not in cells) and _is_better_header(cells, chosen, at):
            chosen, passed_data = at, 0
    return chosen


def _names_index(rows: dict[int, Sequence[str]], at: int) -> bool:
    """Whether a row is like `,p`, the header that a saved series gets, right above its data."""
    below = rows.get(at + 1, ())
    return not rows[at][0].strip() and len(below) > 1 and is_value(below[1].strip(PADDING))


def _is_remark(row: Sequence[str]) -> bool:
    return row[0].endswith(":") or row[0].startswith("#")


def _is_better_header(cells: dict[int, list[str]], earlier: int, at: int) -> bool:
    """Whether a row of words heads the table, and the earlier one was a title after all."""
    row, title = cells[at], cells[earlier]
    following = next((cells[below] for below in cells if below > at), [])
    if not any(map(is_value, following[:_JUDGED_COLUMNS])) or row == title:
        return False
    if any(notation_of(cell).form is not Form.WORD for cell in row[-2:] if len(cell) > 1):
        return False
    if _FAILURE.fullmatch(row[-1]):
        return False
    if len(set(row)) != len(set(title)):
        return len(set(row)) > len(set(title))
    starts_block = at - 1 not in cells and at + 1 in cells
    return _is_remark(title) or starts_block or any(map(is_value, title[:_JUDGED_COLUMNS]))


def _is_data(names: list[str], below: list[Sequence[str]]) -> bool:
    """Whether the first row is one more row of data. Years, dates or 0, 1, 2 may be names."""
    values = []
    for at, name in enumerate(names[:_JUDGED_COLUMNS]):
        column = [text for row in below if at < len(row) and (text := tidy(row[at]))]
        if column and all(map(is_value, column)):
            if not is_value(name) or is_number(name) != is_number(column[0]):
                return False
            values.append((name, column))
    if not values:
        return False
    if all(re.fullmatch("[0-9]+", name) for name, _ in values):
        numbers = np.array([float(name) for name, _ in values])
        steps = np.diff(numbers)
        # Such as 10, 20, 30 or 128, 256, 512.
        if len(steps) > 1 and steps[0] > 0 and (len(set(steps)) == 1 or all(steps == numbers[:-1])):
            return False
        fractions = all(any("." in cell or "," in cell for cell in column) for _, column in values)
        counts_up = (steps == 1).all() and (len(steps) > 0 or names == ["0"])
        return not (counts_up or (len(steps) > 0 and fractions and len(set(names)) == len(names)))
    return not all(all(cell in ("0", "1") for cell in column) for _, column in values)
