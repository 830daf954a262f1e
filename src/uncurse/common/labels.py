"""Columns that label rows: the groups that they define, and guesses where the user named none."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from uncurse.stats.arrays import Ints
from uncurse.tables.naming import is_called, mentions

if TYPE_CHECKING:
    from uncurse.tables import Table

_MOST_SEARCHED = 10
_MOST_IDS = 1_000_000
_CONTROLS = (
    r"((the|group) )?(control|ctrl|ctl|placebo|baseline|before|pre|hold ?out|old|original|untreated"
    r"|unexposed|sham|usual care|status quo)( (group|arm|variant|cell))?"
)
UNBOUNDED_LOSS = (
    r"\w*loss(es)?|r?ms[el]|rmsle|mae|s?mape|nll|perplexity|ppl|deviance|entropy|squared"
)
_LOSS = rf"{UNBOUNDED_LOSS}|err(or)?s?|[wc]er|cost|brier|regret|latency|fid|crps|[ab]ic|bpb|bpc"
_AMOUNT = (
    r"(n|num|max|min|total)( .*)?|(.* )?(n|df|size|count|depth|total)"
    r"|users|visitors|sessions|impressions|clicks|conversions|trials|successes|epochs|steps"
)


def crossed(table: "Table", columns: Sequence[str]) -> tuple[tuple[str, ...], Ints]:
    """The combinations of labels that occur, and each row's index into them."""
    names, codes = table.categories(columns[0], missing="refuse")
    for column in columns[1:]:
        labels, own = table.categories(column, missing="refuse")
        present, codes = np.unique(codes.astype(np.int64) * len(labels) + own, return_inverse=True)
        pairs = (divmod(code, len(labels)) for code in present.tolist())
        names = tuple(f"{names[left]} / {labels[right]}" for left, right in pairs)
    return names, codes.astype(np.int64)


def naming_column(
    table: "Table", taken: Iterable[str | None] = (), *, repeats: bool = False
) -> str | None:
    """An early column of distinct texts, or else a first column of ids, that is not `taken`.

    With `repeats`, a first column of text will do even if its labels repeat.
    """
    used = {table.column(name) for name in taken if name}
    first = table.columns[0]
    for column in table.columns[:_MOST_SEARCHED]:
        if column not in used and table.kind(column) == "text":
            forgiven = repeats and column == first
            if forgiven or len(table.categories(column)[0]) == len(table):
                return column
    if first in used or is_called(_AMOUNT, first) or len(table) > _MOST_IDS:
        return None
    if table.kind(first) != "number" or np.modf(table.whole.numbers(0).values[:100])[0].any():
        return None
    ids = table.categories(first)[0]
    return (
        first
        if len(ids) == len(table) and all(each.removesuffix(".0").isdigit() for each in ids)
        else None
    )


def usual_controls(names: Iterable[str]) -> list[str]:
    """The names that controls go by."""
    return [name for name in names if is_called(_CONTROLS, name)]


def sounds_like_loss(name: str) -> bool:
    """Whether a name suggests that lower is better. No job guesses the direction of such a one."""
    return mentions(rf"({_LOSS})\d*", name) and not mentions("neg", name)
