"""The tests to correct, from an array or a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from uncurse.common.labels import crossed, naming_column
from uncurse.errors import InputError, listing
from uncurse.findings import Caveat
from uncurse.jobs.adjust.options import MOST_TESTS, Options
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.tables.naming import squashed

if TYPE_CHECKING:
    from uncurse.tables import Table

_USUAL_NAME = re.compile(r"(raw)?p(val|value)?s?|pr?[tz]")


@dataclass(frozen=True)
class Effects:
    """Estimates with their errors. Either may be missing."""

    raw: Floats
    se: Floats
    df: Floats

    @property
    def known(self) -> Bools:
        return np.asarray(~np.isnan(self.raw) & ~np.isnan(self.se))

    @property
    def wide_se(self) -> Floats:
        """An estimated standard error gives the estimate the wider variance of Student's t."""
        return np.asarray(self.se / np.sqrt(1 - 2 / np.maximum(self.df, 3)))

    def p(self) -> Floats:
        """Two-sided. An estimate of exactly zero is no evidence, whatever its error."""
        from uncurse.stats.student import two_sided

        with np.errstate(divide="ignore", invalid="ignore"):
            size = np.abs(self.raw) / np.where((self.raw == 0) & (self.se == 0), 1, self.se)
        return two_sided(size, self.df)


@dataclass(frozen=True)
class Tests:
    """A row for each listed test."""

    p: Floats
    names: "pd.Index[Any]"
    family: Ints | None = None
    families: tuple[str, ...] = ("all",)
    stated: Floats | None = None
    """Each family's size, if the user gave it."""
    effects: Effects | None = None
    caveats: list[Caveat] = field(default_factory=list)


def read_tests(source: Any, options: Options) -> Tests:
    """Read and check the tests."""
    if isinstance(source, list | tuple | np.ndarray) or hasattr(source, "is_between"):
        return _from_array(source, options)
    if isinstance(source, pd.Series) and pd.api.types.is_numeric_dtype(source):
        return _from_array(source.to_numpy(float, na_value=np.nan), options, source.index)
    from uncurse.tables import read_table

    table = read_table(source, **options.reading)
    effects = _effects(table, options)
    column = _p_column(table, options)
    if column is None and effects:
        p = effects.p()
    else:
        column = column or _only_column(table)
        p = table.numbers(column, missing="keep", low=0, high=1)
    family, families = None, Tests.families
    if options.family:
        families, family = crossed(table, table.select(options.family))
    stated = _stated(table, options.family_size, family, families)
    names = _names(source, table, options.label, [column, options.estimate, options.se])
    return Tests(p, names, family, families, stated, effects, list(table.caveats))


def _from_array(source: Any, options: Options, names: "pd.Index[Any] | None" = None) -> Tests:
    for option in ("p", "label", "family", "estimate"):
        if getattr(options, option):
            raise InputError(f"`{option}` names a column, but an array has none. Pass a table.")
    try:
        p = np.array(source, dtype=np.float64)
        if isinstance(source, np.ma.MaskedArray):
            p[np.ma.getmaskarray(source)] = np.nan
        stated = (
            None if options.family_size is None else np.array([int(options.family_size)], float)
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"P-values and `family_size` must be numbers: {error}.") from None
    if p.ndim != 1 or not len(p):
        raise InputError(f"P-values must be one list of at least one number, not shape {p.shape}.")
    return Tests(
        p, pd.RangeIndex(len(p)) if names is None else names.to_flat_index(), stated=stated
    )


def _p_column(table: "Table", options: Options) -> str | None:
    if options.p:
        return options.p
    usual = [name for name in table.columns if _USUAL_NAME.fullmatch(squashed(name))]
    if len(usual) > 1:
        raise InputError(f"{table.name} has several p-value columns: {listing(usual)}. Set `p`.")
    return usual[0] if usual else None


def _only_column(table: "Table") -> str:
    if len(table.columns) > 1:
        raise InputError(
            f"Name the column of p-values with `p`, or give `estimate` and `se`. {table.overview()}"
        )
    return table.columns[0]


def _effects(table: "Table", options: Options) -> Effects | None:
    if options.estimate is None or options.se is None:
        return None
    return Effects(
        table.numbers(options.estimate, missing="keep"),
        table.numbers(options.se, missing="keep", low=0, infinite=True),
        _number_or_column(table, options.df or np.inf, low=1, infinite=True),
    )


def _number_or_column(table: "Table", given: float | str, **checks: Any) -> Floats:
    if isinstance(given, str):
        return table.numbers(given, **checks)
    return np.full(len(table), float(given))


def _stated(
    table: "Table", given: int | str | None, family: Ints | None, families: tuple[str, ...]
) -> Floats | None:
    if given is None:
        return None
    sizes = _number_or_column(table, given, low=1, high=MOST_TESTS, whole=True)
    family = np.zeros(len(table), dtype=np.int64) if family is None else family
    stated = sizes[np.unique(family, return_index=True)[1]]
    for row in np.flatnonzero(sizes != stated[family])[:1]:
        raise InputError(
            f"{table.place(str(given), row)}: the size is {sizes[row]:,.0f}, but an earlier row of "
            f"the same family says {stated[family[row]]:,.0f}."
        )
    return stated


def _names(
    source: Any, table: "Table", label: str | Sequence[str] | None, taken: list[str | None]
) -> "pd.Index[Any]":
    """The label column, a frame's index, a column that looks like names, or else positions."""
    if label is None and isinstance(source, pd.DataFrame | pd.Series):
        return source.index.to_flat_index()
    if label and not isinstance(label, str):
        columns = table.select(label)
        names, codes = crossed(table, columns)
        return pd.Index(names, name=" / ".join(columns), dtype="str").take(codes)
    if column := str(label) if label else naming_column(table, taken):
        return pd.Index(table.labels(column), name=table.column(column), dtype="str")
    return pd.RangeIndex(len(table))
