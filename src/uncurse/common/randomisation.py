"""What was randomised, and when: the columns that make a table's rows depend on each other."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from uncurse.errors import InputError
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.codes import combined
from uncurse.tables import Table
from uncurse.tables.categories import categories_of
from uncurse.tables.columns import Kind
from uncurse.tables.naming import is_called, is_id, mentions

NO_COLUMN = "none"
"""As the value of `time` or `cluster`: use no column, and guess none."""

_CLOCK = (
    r"((test|experiment|exp|calendar|report|assignment|exposure) )?"
    r"(day|date|week|month|quarter|year|period|time|timestamp|ts|t|ds|dt)"
    r"( (no|num|number|index|idx|id|key|of (test|experiment)))?"
)
_STAGE = r"((test|ramp|rollout) )?(phase|stage|wave|ramp|ramp up|rollout)( (no|number|id))?"
_ENTRY = r"assign\w*|expos\w*|enrol\w*|entry|entered|bucket\w*|randomi[sz]\w*|first"
_UNRELATED = (
    r"birth\w*|dob|born|last|end\w*|expir\w*|updated|export\w*|churn\w*|cancel\w*|conver\w*"
    r"|purchase\w*|refund\w*|death|died|discharge\w*"
)
_WHO = (
    r"(user|visitor|customer|client|account|member|subscriber|player|patient|subject"
    r"|participant|person|respondent|household|cookie|anonymous|distinct)"
)
_PERSON_ID = rf"(\w+ )?{_WHO}( pseudo)? ?(id|uuid|key|no|number|hash)|{_WHO}|uid|device ?id"
_PERSON = rf"{_PERSON_ID}|(\w+ )?{_WHO}( pseudo)?|email"
_NOBODY = {"0", "-1", "guest", "anonymous", "unknown", "(not set)"}
_CROWD = 5
"""A label of `_NOBODY` is a placeholder if it has so many times the rows of any other id."""
_PLACE = r"store|shop|school|class|classroom|clinic|hospital|village|city|market|geo|firm|company"
_SMALL_TABLE = 50_000
_STRAY_GAPS = 0.1
"""Up to this share, gaps in a column of dates are slips to mend and not its meaning."""
_NESTED = 0.8
"""The share of repeated ids that must keep to one arm. Real tests leak a few."""


@dataclass(frozen=True)
class Timeline:
    """The periods of a table, in order."""

    column: str
    period: NDArray[Any]
    """By row, numbered from 0."""
    labels: "pd.Index[Any]"
    elapsed: Floats | None
    """By period, days since the first. None for stages, which have no place on a calendar."""


def declines(table: Table, named: str) -> bool:
    """Whether `time` or `cluster` asks for no column."""
    return named.casefold() == NO_COLUMN and named not in table.columns


def kind_of(table: Table, column: str) -> Kind:
    """`Table.kind`, without a pass over a large Arrow column whose type settles it."""
    grid = table.whole.grid
    if grid.length > _SMALL_TABLE and not mentions(_CLOCK, column):
        position = table.columns.index(table.column(column))
        if grid.numeric(position) is None and holds_numbers(grid.typed(position)):
            return "number"
    return table.kind(column)


def holds_numbers(typed: Any) -> bool:
    """Whether a column in its source's own Arrow type, if it has one, is numbers without nulls."""
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean
    return typed is not None and not typed.null_count and any(each(typed.type) for each in kinds)


def coded(table: Table, column: str) -> tuple[tuple[str, ...], NDArray[Any]]:
    """`Table.categories` without gaps. In a large table only the distinct values become text."""
    whole, position = table.whole.grid, table.columns.index(table.column(column))
    if len(table) == whole.length > _SMALL_TABLE:
        distinct, codes = _encoded(whole.typed(position), whole.cells, position)
        # Listed twice, since labels that never repeat are not checked for rival spellings.
        found = categories_of(pa.concat_arrays([distinct, distinct]))
        if codes is not None and len(found.names) == len(distinct) and found.names[0]:
            rank = found.codes[: len(distinct)].astype(np.min_scalar_type(-len(distinct)))
            in_order = (np.diff(rank) > 0).all()
            return tuple(found.names), codes if in_order else rank.take(codes)
    return table.categories(column, missing="refuse")


def _encoded(typed: Any, cells: Any, position: int) -> tuple[Any, NDArray[Any] | None]:
    """A column's distinct values, and each row's index into them unless some are missing."""
    values = cells(position) if typed is None else typed
    if not values.null_count and pa.types.is_integer(values.type):
        numbers = np.asarray(values)
        # Arms are mostly numbered from 0, and are then their own codes.
        seen = np.unique(numbers[:: len(numbers) // 5000])
        numbered = seen[0] == 0 and len(seen) == int(seen[-1]) + 1 < 128
        if numbered and numbers.view(f"u{numbers.itemsize}").max() == seen[-1]:
            return pa.array(seen), numbers.astype(np.int8)
    if not pa.types.is_dictionary(values.type):
        values = pc.dictionary_encode(values)
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    distinct = values.dictionary
    if pa.types.is_string_view(distinct.type):
        distinct = distinct.cast(pa.large_string())
    if values.null_count or distinct.null_count:
        return distinct, None
    codes = values.indices.to_numpy()
    # A frame's categories may include some that no row has.
    sampled = np.unique(codes[:: len(codes) // 5000])
    unused = len(sampled) < len(distinct) and not np.bincount(codes, None, len(distinct)).all()
    return distinct, None if unused else codes


def find_timeline(table: Table, named: str | None, taken: Collection[str]) -> Timeline | None:
    """From the column `named`, or else the likeliest to say when each row entered the data.

    A date that many rows lack, or that is named for an outcome, is never guessed: it may
    depend on the treatment.
    """
    if named is not None:
        return None if declines(table, named) else _timeline(table, table.column(named))
    free = [name for name in table.columns if name not in taken and not mentions(_UNRELATED, name)]
    dated = [name for name in free if kind_of(table, name) == "date"]
    named_so = [name for name in free if is_called(f"{_CLOCK}|{_STAGE}", name)]
    dated.sort(key=lambda name: (not mentions(_ENTRY, name), name not in named_so))
    for name in dict.fromkeys([*dated, *sorted(named_so, key=lambda n: is_called(_STAGE, n))]):
        try:
            if _can_be_time(table, name):
                return _timeline(table, name)
        except InputError as error:
            cure = "If this column does not say when a row was seen, set `time` to none."
            raise InputError(f"{error} {cure}") from None
    return None


def _can_be_time(table: Table, name: str) -> bool:
    kind = table.kind(name)
    if kind == "date":
        gaps = np.isnat(table.dates(name, missing="keep", series=True)).mean()
        plainly_time = is_called(_CLOCK, name) or mentions(_ENTRY, name)
        return bool(gaps <= _STRAY_GAPS * plainly_time)
    if kind == "text":
        labels = table.categories(name)[0]
        return bool(labels[0]) and (is_called(_STAGE, name) or not is_called("time|t", name))
    try:
        values = table.numbers(name, whole=True)
    except InputError:
        return False
    # A column called `time` is more often a duration, unless it counts steps or is a timestamp.
    steps = np.diff(np.unique(values)) if is_called("time|t", name) else np.ones(1)
    return bool(values.min() > 1e8 or (len(steps) > 3 and (steps == 1).all()) or len(steps) == 1)


def _timeline(table: Table, column: str) -> Timeline:
    kind = table.kind(column)
    if kind == "date":
        days, period = _distinct(table.dates(column, series=True).astype("M8[D]").view(np.int64))
        return Timeline(column, period, pd.DatetimeIndex(days.view("M8[D]")), days - days[0] + 0.0)
    if kind == "number":
        values = table.numbers(column)
        if values.min() > 1e8:
            seconds = values / 1000 ** (np.log10(values.max() / 1e8) // 3)
            days, period = _distinct((seconds // 86_400).astype(np.int64))
            labels = pd.DatetimeIndex(days.view("M8[D]"))
            return Timeline(column, period, labels, days - days[0] + 0.0)
        whole = values.astype(np.int64)
        steps, period = _distinct(whole) if (whole == values).all() else _sorted(values)
    else:
        names, period = coded(table, column)
        found = [re.fullmatch(r"\D*(\d+)\D*", name) for name in names]
        if not all(found):
            # Stages come in the order in which the table first shows them.
            order = pd.unique(period)
            return Timeline(column, np.argsort(order)[period], pd.Index(names).take(order), None)
        steps, place = _sorted(np.array([int(each[1]) for each in found if each]))
        period = place[period]
    lengths = {"week": 7, "month": 30, "quarter": 91, "year": 365}
    length = next((days for word, days in lengths.items() if mentions(word, column)), 1)
    elapsed = None if is_called(_STAGE, column) else (steps - steps[0]) * float(length)
    return Timeline(column, period, pd.Index(steps), elapsed)


def _sorted(values: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    distinct, place = np.unique(values, return_inverse=True)
    return distinct, place


def _distinct(values: Ints) -> tuple[Ints, NDArray[Any]]:
    """The sorted distinct whole numbers and each row's place among them, by counting if it can."""
    low = values.min()
    if values.max() - low > 100_000:
        return _sorted(values)
    values = values - low
    present = np.bincount(values) > 0
    place = (np.cumsum(present) - 1).astype(np.min_scalar_type(-int(present.sum())))
    return np.flatnonzero(present) + low, place.take(values)


def names_a_person(name: str) -> bool:
    return is_called(_PERSON, name)


def id_codes(table: Table, name: str) -> Ints:
    """By row, in the order of the labels. Rows without an id, or with a placeholder for a person's,
    are each a unit of their own."""
    return _apart(name, *table.categories(name))


def _apart(name: str, labels: tuple[str, ...], codes: Ints) -> Ints:
    sizes, alone = np.bincount(codes), (codes == 0) & (not labels[0])
    commonest, crowd = int(sizes.argmax()), _CROWD * np.sort(sizes)[:-1].max(initial=0)
    if names_a_person(name) and labels[commonest].casefold() in _NOBODY:
        alone |= (codes == commonest) & (sizes[commonest] > crowd)
    codes = codes.astype(np.int64)
    return combined(codes, alone * (1 + np.arange(len(codes)))) if alone.any() else codes


def _laid_out_as_ids(codes: Ints) -> bool:
    """Whether each value's rows stand together, or all have about as many. Amounts and counts under
    a name such as `email` or `savings_account` do neither."""
    sizes = np.bincount(codes)
    together = np.count_nonzero(np.diff(codes)) < len(sizes)
    return bool(together or sizes.max() <= 1.5 * np.median(sizes))


def find_units(
    table: Table,
    named: str | None,
    taken: Collection[str],
    arm: NDArray[Any],
    group: Ints,
    people_only: bool = False,
) -> tuple[str, Ints] | None:
    """The column of what was randomised and each row's unit, if units have several rows.

    Unless it is `named`, it is the coarsest id that names a person or keeps to one arm. `arm` is
    by row and `group` by arm. An id in two arms is a unit in each.
    """
    if named is not None:
        if declines(table, named):
            return None
        codes = table.categories(named, missing="refuse")[1]
        return table.column(named), pd.factorize(codes * len(group) + arm)[0]
    found, few = [], []
    for name in table.columns:
        person, other = names_a_person(name), is_id(name) or is_called(_PLACE, name)
        if name in taken or not (person or (other and not people_only)):
            continue
        if not _may_repeat(table, name) or table.kind(name) not in ("number", "text"):
            continue
        labels, codes = table.categories(name)
        plainly = other or is_called(_PERSON_ID, name)
        if not plainly and table.kind(name) == "number" and not _laid_out_as_ids(codes):
            continue
        codes = _apart(name, labels, codes)
        unit = pd.factorize(codes * len(group) + arm)[0]
        units = int(unit.max()) + 1
        if units == len(table) or units < 2 * len(group):
            continue
        # `new_user` and `customer` may be flags or kinds, which an id never is.
        many = len(labels) > 2 * len(group) + 10
        if (person and many) or (len(group) > 1 and _keeps_to_one_arm(codes, unit, group[arm])):
            found.append((name, unit))
        elif len(group) == 1 and (plainly or len(labels) > 2):
            few.append((name, unit))
    # With one arm there is no telling a few people from kinds, so those must not hide an id.
    return min(found or few, key=lambda each: int(each[1].max()), default=None)


def _keeps_to_one_arm(codes: Ints, unit: Ints, group: Ints) -> bool:
    member = pd.factorize(codes.astype(np.int64) * (group.max() + 1) + group)[0]
    owner = np.zeros(unit.max() + 1, dtype=np.int64)
    owner[unit] = member
    repeated = np.bincount(member) > 1
    return bool((np.bincount(owner)[repeated] == 1).mean() >= _NESTED)


def _may_repeat(table: Table, name: str) -> bool:
    """A quick look at a random sample of a large table's ids.

    If a share f of n rows are in pairs, a sample of m holds about f m^2 / 2n of them. So
    m = 50 sqrt(n) finds a dozen where f is 1%, which would change an error by half a percent.
    """
    grid, rows = table.whole.grid, len(table)
    if rows != grid.length or rows <= _SMALL_TABLE:
        return True
    drawn = np.sort(np.random.default_rng(0).integers(rows, size=int(50 * np.sqrt(rows))))
    drawn = drawn[np.diff(drawn, prepend=-1) > 0]
    ids = grid.cells(table.columns.index(name)).take(drawn)
    rising = pc.all(pc.less(ids[:-1], ids[1:]), skip_nulls=False).as_py()
    return not rising and len(pc.unique(ids)) < len(drawn)
