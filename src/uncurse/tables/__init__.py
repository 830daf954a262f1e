"""Users' files and frames, read into checked tables."""

from uncurse.tables.periods import Periods, read_periods
from uncurse.tables.sources import read_table
from uncurse.tables.table import Design, Table

__all__ = ["Design", "Periods", "Table", "read_periods", "read_table"]
