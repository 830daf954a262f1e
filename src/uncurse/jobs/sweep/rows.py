"""What the rows of a log are called, their order in time, and how many there may be."""

from collections import Counter

import numpy as np
import pandas as pd

from uncurse.errors import InputError, check_limit
from uncurse.findings import Caveat
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.codes import combined
from uncurse.tables import Table
from uncurse.tables.naming import called
from uncurse.tables.table import Missing

MOST_TRIALS = 100_000
DATA_SET = (
    r"((params?|config|tags?|user attrs|eval|test|val|validation) )?"
    r"(data ?sets?|data|task|benchmark|corpus|env|environment)( (name|id))?"
)
_WHEN = (
    r"(created|creation|start|started|submitted|submission)( (at|on|time|date))?|datetime start"
    r"|timestamp|date|datetime|(trial|run) (number|no|index)|trial|number"
)


def check_trials(table: Table, count: int) -> None:
    cure = "Split the search into parts, and analyse the part that holds the winner."
    check_limit(table.name, count, MOST_TRIALS, "trials", cure)


def row_names(table: Table, label: str | None) -> tuple[list[str], list[Caveat]]:
    """A distinct name for each row: its label, or else its number."""
    rows = range(len(table))
    if label is None:
        return [table.row_name(row) for row in rows], []
    names = [name or table.row_name(row) for row, name in enumerate(table.labels(label))]
    taken, seen, again = set(names), Counter[str](), []
    for row in rows:
        name = names[row]
        seen[name] += 1
        if seen[name] > 1:
            while (numbered := f"{name}#{seen[name]}") in taken:
                seen[name] += 1
            names[row] = numbered
            again.append(numbered)
    message = (
        f"{table.place(label)} repeats some names. Each row was taken as a try of its own, and "
        "numbered. If they are examples, folds or seeds, name their column with `id`, `fold` or "
        "`repeat`."
    )
    return names, [Caveat("repeated_labels", message, tuple(again))] if again else []


def time_codes(table: Table, column: str, missing: Missing = "refuse") -> Ints:
    """Each row's place among the distinct numbers, dates or timestamps of a column."""
    if table.kind(column) == "number":
        return np.unique(table.numbers(column, missing=missing), return_inverse=True)[1]
    days = table.dates(column, missing=missing)
    labels, codes = table.categories(column)
    moments = pd.to_datetime(list(labels), format="ISO8601", utc=True, errors="coerce")
    if np.count_nonzero(moments.isna()) <= ("" in labels):
        return np.unique(moments.tz_localize(None).to_numpy()[codes], return_inverse=True)[1]
    # The table has settled the order of day and month, so only the time of day is taken from here.
    moments = pd.to_datetime(list(labels), format="mixed", utc=True, errors="coerce")
    clock = np.unique((moments - moments.normalize()).to_numpy(), return_inverse=True)[1]
    return combined(np.unique(days, return_inverse=True)[1], clock[codes])


def search_order(table: Table, column: str | None) -> Ints | None:
    """Each row's place in the search, by `column` or by one that is named for when trials began.

    The order of the rows says nothing: exports are sorted by name, by score or newest first.
    """
    for name in [column] if column else called(_WHEN, table.columns):
        if column is None and table.kind(name) not in ("number", "date"):
            continue
        try:
            codes = time_codes(table, name, "keep" if column else "refuse")
        except InputError:
            if column:
                raise
            continue
        # Times that mostly tie, such as the day or that of an import, do not order the trials.
        if 2 * (codes.max() + 1) > len(codes):
            return codes
    return None


def is_sorted(scores: Floats) -> bool:
    """Whether the known scores rise or fall throughout, in too many steps for that to be chance."""
    steps = np.diff(scores[np.isfinite(scores)])
    return bool(np.count_nonzero(steps) >= 4 and ((steps >= 0).all() or (steps <= 0).all()))
