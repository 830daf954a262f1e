"""Wide and long tables as one thing: a column of values for each candidate, over shared units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from uncurse.errors import InputError, listing, plural
from uncurse.findings import Caveat
from uncurse.jobs.sweep.options import Options
from uncurse.jobs.sweep.rows import check_trials
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.codes import combined, first_repeat
from uncurse.stats.search.metrics import pass_at_k
from uncurse.tables import Table
from uncurse.tables.naming import called

_UNIT = (
    r"(example|sample|row|item|question|task|case|image|doc|obs) ?(id|no|idx|index)?"
    r"|id|idx|index|column 1|unnamed 0|fold|split|seed|repeat"
)
"""What every candidate is scored on. Not every id will do: `model_id` names a candidate."""
_OF_A_TRIAL = r"(model|trial|run|arch|config|candidate|system) ?(id|name|number)?|state|status"
_SCORE = r"((val|valid|validation|test|cv|mean) )?(score|acc|accuracy|loss|error|value)"
_FOLD = r"(fold|split) ?\d+"


@dataclass(frozen=True)
class Layout:
    """Where each candidate's value for each example, fold or seed is."""

    table: Table
    names: list[str]
    columns: list[str]
    """The columns of values: one per candidate if wide."""
    count: int
    """Of units."""
    unit: Ints | None = None
    """Each row's unit, unless every row is one."""
    rows: Sequence[Ints] = ()
    """In a long table, each candidate's rows."""
    caveats: tuple[Caveat, ...] = ()

    @property
    def is_long(self) -> bool:
        return bool(self.rows)

    def reader(
        self, read: Callable[[str], Floats], pass_at: int | None = None
    ) -> Callable[[int], Floats]:
        """From a reader of columns, one of candidates. Repeats are averaged, and gaps are NaN."""
        if (unit := self.unit) is None:
            return lambda candidate: read(self.columns[candidate])
        shared = read(self.columns[0]) if self.is_long else None

        def spread(candidate: int) -> Floats:
            rows, column = self._cells(candidate)
            values = (read(column) if shared is None else shared)[rows]
            counts = np.bincount(unit[rows], minlength=self.count)
            sums = np.bincount(unit[rows], values, self.count)
            if pass_at:
                self._check_samples(candidate, values, counts[unit[rows]], pass_at)
                return pass_at_k(counts, sums.astype(np.float64), pass_at)
            return np.asarray(sums / np.where(counts > 0, counts, np.nan))

        return spread

    def _cells(self, candidate: int) -> tuple[Ints, str]:
        if self.is_long:
            return self.rows[candidate], self.columns[0]
        return np.arange(len(self.table)), self.columns[candidate]

    def _check_samples(self, candidate: int, values: Floats, counts: Ints, pass_at: int) -> None:
        rows, column = self._cells(candidate)
        if (partial := np.isfinite(values) & (values != 0) & (values != 1)).any():
            at = int(partial.argmax())
            raise InputError(
                f"{self.table.place(column, int(rows[at]))}: '{self.names[candidate]}' scores "
                f"{values[at]:g}, but `pass_at` needs 1 for right and 0 for wrong."
            )
        if counts.min() < pass_at:
            place = self.table.place(column, int(rows[counts.argmin()]))
            raise InputError(
                f"{place}: '{self.names[candidate]}' has {plural(counts.min(), 'sample')} of this "
                f"question, and `pass_at` is {pass_at}."
            )

    def per_unit(self, column: str, codes: Ints) -> Ints:
        """A property of the units, which all rows of a unit must agree on."""
        if self.unit is None:
            return codes
        found = codes[np.unique(self.unit, return_index=True)[1]]
        if (differs := found[self.unit] != codes).any():
            place = self.table.place(column, int(differs.argmax()))
            raise InputError(f"{place}: this differs from an earlier row of the same example.")
        return found

    def gap(self, candidate: int, unit: int) -> str:
        """Where a candidate's value is lacking, to start a message with."""
        if self.unit is None:
            return f"{self.table.place(self.columns[candidate], unit)}: no finite value"
        rows, column = self._cells(candidate)
        if len(own := rows[self.unit[rows] == unit]):
            values = self.table.take(own).numbers(column, missing="keep", infinite=True)
            first = int(own[np.isfinite(values).argmin()])
            return f"{self.table.place(column, first)}: no finite value"
        row = self.table.row_name(int(np.argmax(self.unit == unit)))
        return f"{self.table.name}: '{self.names[candidate]}' lacks the example in row {row}"


def unit_column(table: Table) -> str | None:
    """A column that by its name counts or names the rows."""
    return next(iter(called(_UNIT, table.columns)), None)


def wide(table: Table, options: Options) -> Layout:
    """A row per unit and a column per candidate."""
    roles = (options.id, options.fold, options.repeat, options.truth, options.cluster, options.time)
    taken = {table.column(name) for name in (*roles, options.group) if name is not None}
    free = [name for name in table.columns if name not in taken]
    check_trials(table, len(table.select(options.candidates) or free))
    if options.candidates:
        names = [name for name in table.select(options.candidates) if name not in taken]
        others = []
    else:
        _refuse_trials_as_rows(table, options, free, has_roles=any(roles))
        wanted = {"number", "empty", table.kind(options.truth) if options.truth else ""}
        counting = {name for name in free[:1] if table.counts_rows(name)}
        counting.update(called(_UNIT, free))
        names = [name for name in free if name not in counting and table.kind(name) in wanted]
        if options.truth and table.kind(options.truth) == "text":
            classes = {label.casefold() for label in table.categories(options.truth)[0]}
            names = [name for name in names if _may_predict(table, name, classes)]
        expected = {*names, *called(_UNIT, free)}
        others = [name for name in free if name not in expected]
    if not names:
        raise InputError(f"There is no column of scores to compare.\n{table.overview()}")
    message = f"These columns were not taken as candidates: {listing(others)}."
    caveats = (Caveat("columns_left_out", message),) if others else ()
    if not options.pass_at:
        return Layout(table, names, names, len(table), caveats=caveats)
    if options.id is None:
        raise InputError("`pass_at` needs `id`, the column that names each sample's question.")
    questions, unit = table.categories(options.id, missing="refuse")
    return Layout(table, names, names, len(questions), unit, caveats=caveats)


def _may_predict(table: Table, column: str, classes: set[str]) -> bool:
    """Text that never names a class is a remark."""
    if table.kind(column) != "text":
        return True
    return any(label.casefold() in classes for label in table.categories(column)[0])


def _refuse_trials_as_rows(
    table: Table, options: Options, free: Sequence[str], *, has_roles: bool
) -> None:
    """Read as a row per example, such a table would have one of its settings win."""
    if len(called(_FOLD, free)) > 1:
        raise InputError(
            "This looks like a row per trial and a column per fold: name those columns with "
            f"`folds`. If they are the trials, name them with `candidates`.\n{table.overview()}"
        )
    scores = any(table.kind(name) == "number" for name in called(_SCORE, free))
    if has_roles:
        by_trial = scores and len(free) > 1 and not options.truth
    else:
        by_trial = scores or bool(called(_OF_A_TRIAL, free))
    if by_trial or (options.label and not options.truth):
        cure = "`candidates`" if has_roles or options.label else "`id` or `candidates`"
        raise InputError(
            "This looks like a row per trial: name the column of scores with `score`. If it "
            f"has a row per example, name {cure}.\n{table.overview()}"
        )


def long(
    table: Table, label: str, units: Sequence[str], column: str, repeat: str | bool = False
) -> Layout:
    """A row per unit and candidate. Rows that differ only in the column `repeat` share a unit, as
    do any repeated rows if it is True."""
    labels, codes = table.categories(label, missing="refuse")
    check_trials(table, len(labels))
    unit = combined(*(table.categories(name, missing="refuse")[1] for name in units))
    key = [codes, unit, *([table.categories(repeat)[1]] if isinstance(repeat, str) else [])]
    if repeat is not True and (twice := first_repeat(combined(*key))):
        raise InputError(
            f"{table.place(units[0], twice[1])}: this repeats row {table.row_name(twice[0])} "
            "for the same trial. If they are separate runs, name their column with `repeat`."
        )
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    listed = sorted(range(len(labels)), key=lambda code: groups[code][0])
    names, rows = [labels[code] for code in listed], [groups[code] for code in listed]
    return Layout(table, names, [table.column(column)], int(unit.max()) + 1, unit, rows)
