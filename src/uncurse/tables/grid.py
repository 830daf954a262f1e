"""Named columns of cells as a source holds them, before any is read as a number or a date."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from uncurse.findings import Caveat
from uncurse.stats.arrays import Bools
from uncurse.tables.text import PADDING

Cells: TypeAlias = Any
"""One column as an Arrow array, chunked or not."""


@dataclass(frozen=True)
class RawTable:
    name: str
    headers: Sequence[str]
    """As written: they may be blank or repeat."""
    length: int
    cells: Callable[[int], Cells]
    """The column at a position. Frames convert it only when asked."""
    row_names: Any
    """What the user calls each row: its number in a file, or a frame's index."""
    comma_separated: bool = False
    caveats: tuple[Caveat, ...] = ()
    typed: Callable[[int], Cells | None] = lambda at: None
    """The column in the source's own Arrow type, if it has one."""
    numeric: Callable[[int], NDArray[Any] | None] = lambda at: None
    """A view of the column, if the source holds it as NumPy's numbers."""


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def chunks_of(cells: Cells) -> list[Cells]:
    return list(cells.chunks) if isinstance(cells, pa.ChunkedArray) else [cells]


def trimmed(cells: Cells) -> Cells:
    """The cells as one array of text without padding; an empty cell is the empty text."""
    text = pc.utf8_trim(cells.cast(pa.large_string()), PADDING)
    if text.null_count:
        text = text.fill_null("")
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def distinct(cells: Cells) -> tuple[Cells, NDArray[np.int32]]:
    """The distinct cells, and each row's index into them. Work on these is done once for all."""
    encoded = cells.dictionary_encode(null_encoding="encode")
    if isinstance(encoded, pa.ChunkedArray):
        # The last chunk's dictionary serves them all.
        indices = [chunk.indices.to_numpy() for chunk in encoded.chunks]
        values = encoded.chunks[-1].dictionary if indices else pa.array([], cells.type)
        return values, np.concatenate([np.empty(0, np.int32), *indices])
    return encoded.dictionary, encoded.indices.to_numpy()


def blank(cells: Cells) -> Bools:
    lengths = pc.binary_length(pc.utf8_trim(cells, PADDING)).to_numpy(zero_copy_only=False)
    found: Bools = ~(lengths > 0)  # A null has the length NaN.
    return found
