"""A column of cells as days, with the order of day and month decided from the whole column."""

from datetime import date
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from uncurse.stats.arrays import Bools
from uncurse.tables.grid import Cells, distinct, is_text, trimmed
from uncurse.tables.notation import Form, notation_of
from uncurse.tables.spellings import ORDERS, TIME, Order, days_meant

Days: TypeAlias = NDArray[np.datetime64]

_MOST_SPELLINGS = 200_000
_EPOCH = date(1970, 1, 1).toordinal()
_NO_DAY = np.iinfo(np.int64).min


def holds_days(cells: Cells) -> bool:
    return bool(pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type))


def plain_days(cells: Cells) -> Days | None:
    """The days of a column that holds dates, or nothing but their ISO spelling."""
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        cells = pc.local_timestamp(cells)
    if not holds_days(cells):
        if not is_text(cells):
            return None
        try:
            cells[:4].cast(pa.date32())  # A cast that fails is slow, so try a few cells first.
            cells = cells.cast(pa.date32())
        except pa.ArrowInvalid:
            return None
    days: Days = cells.to_numpy(zero_copy_only=False).astype("datetime64[D]")
    return days


class WrittenDates:
    """A column of text, grouped by the distinct spellings of its dates."""

    def __init__(self, cells: Cells) -> None:
        written, rows = distinct(cells)
        dateless, codes = distinct(pc.replace_substring_regex(trimmed(written), TIME, " "))
        self.spellings: list[str] = dateless.to_pylist()
        self.codes = codes.take(rows)
        """Each row's index into `spellings`."""
        self._counts = np.bincount(self.codes, minlength=len(self.spellings))

    @cached_property
    def missing(self) -> Bools:
        blank = [notation_of(text).form is Form.MISSING for text in self.spellings]
        found: Bools = np.array(blank, bool)[self.codes]
        return found

    @cached_property
    def _days(self) -> dict[Order, Days]:
        """Each spelling's day under each order."""
        meant = [days_meant(text) for text in self.spellings]
        return {
            order: np.array(
                [days[order].toordinal() - _EPOCH if order in days else _NO_DAY for days in meant],
                np.int64,
            ).view("datetime64[D]")
            for order in ORDERS
        }

    @cached_property
    def _unread(self) -> dict[Order, int]:
        return {
            order: int(self._counts[np.isnat(days)].sum()) for order, days in self._days.items()
        }

    @property
    def is_dates(self) -> bool:
        """Whether most cells that hold anything hold a date."""
        if len(self.spellings) > _MOST_SPELLINGS:
            return False
        dated = len(self.codes) - min(self._unread.values())
        return 2 * dated > int((~self.missing).sum())

    @cached_property
    def readings(self) -> dict[Order, Days]:
        """The orders that read the most cells. Of two that agree, only the first is kept."""
        unread = self._unread
        best: dict[Order, Days] = {}
        for order, days in self._days.items():
            repeats = any(np.array_equal(days, other, equal_nan=True) for other in best.values())
            if unread[order] == min(unread.values()) and not repeats:
                best[order] = days
        return {order: days.take(self.codes) for order, days in best.items()}

    @property
    def dayfirst(self) -> bool | None:
        """Whether the day comes first, if the cells show it."""
        by_day, by_month = (self._unread[order] for order in ORDERS[:2])
        return None if by_day == by_month else by_day < by_month
