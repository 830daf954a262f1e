"""Which columns hold the results, where the user has not named them all."""

import re
from dataclasses import replace
from typing import Any

from uncurse.common.labels import sounds_like_loss
from uncurse.errors import InputError, listing
from uncurse.findings import Caveat
from uncurse.jobs.rank.measurements import FORMS, whole_numbers
from uncurse.jobs.rank.options import Options
from uncurse.tables import Table
from uncurse.tables.naming import called, mentions, words

_USUAL = {
    "successes": r"conversions|clicks|orders|purchases|signups",
    "trials": r"visitors|impressions|users|sessions|n",
    "mean": r"(.+ )?(mean|avg)|(mean|avg) .+",
    "sd": r"(.+ )?(sd|std|stddev)|(sd|std|stddev) .+",
    "n": r"n|count|users|visitors",
}
_DEVIATION = {"sd", "std", "stddev", "dev", "deviation"}
_MEAN = {"mean", "avg"}
_COUNTED = re.compile(
    r"n|num|number|count|size|sent|delivered|exposed|reach|(user|visitor|visit|session|impression"
    r"|(page)?view|click|open|order|purchase|transaction|conversion|signup|lead|install|buyer"
    r"|customer|recipient|respon(se|dent)|observation|sample)s"
)
_PEOPLE = r"(user|visitor|customer|recipient|subscriber|member|patient|participant|player)s|people"
_EVENTS = (
    r"(page ?)?views?|impr(ession)?s?|clicks?|orders?|purchases?|transactions?|events?|requests?"
    r"|searches|queries|opens"
)
_HARMS = r"churn\w*|bounce[sd]?|refund\w*|crash\w*|unsub\w*|cancel\w*|cp[acilm]|cac|deaths?"
_WAYS = """Name the columns in one of these ways:
  `successes` and `trials`, such as conversions and visitors
  `mean`, `sd` and `n`, such as of revenue per user
  `outcome` and `label`, if each row is one user or observation
  `estimate` with `se`, with `low` and `high`, or with a `covariance`"""


def settled(table: Table, options: Options) -> tuple[Options, list[Caveat]]:
    """The options with exactly one form of input, taken from the headers if none was named."""
    named = {name for form in FORMS for name in form if getattr(options, name) is not None}
    headers = {column.casefold() for column in table.columns} - {"outcome", "covariance"}
    lacking = sorted((set(form) - named for form in FORMS if named <= set(form)), key=bool)
    exact = [{name: name for name in names} for names in lacking if names <= headers]
    usual = [] if exact else [found for names in lacking if (found := _usual(table, names))]
    if not exact and len(usual) != 1:
        raise InputError(f"{_WAYS}\n{table.overview()}")
    columns: dict[str, Any] = (exact or usual)[0]
    options = replace(options, **columns)
    if usual:
        _check_deviation(options, columns)
        _check_size(table, options, columns)
    if options.ratio and not options.low:
        raise InputError("`ratio` needs `low` and `high`. With `se`, give logarithms.")
    if options.add_up and options.estimate:
        raise InputError("`add_up` is for counts and means. Estimates cannot be added up.")
    if options.cumulative:
        options = replace(options, add_up=True)
    if not (options.outcome or options.add_up):
        for name in ("cluster", "time", "strata"):
            if getattr(options, name):
                raise InputError(f"`{name}` is for rows that are merged: set `add_up`.")
    options = replace(options, minimize=_direction(options))
    roles = listing(f"{column!r} as `{name}`" for name, column in columns.items())
    return options, [Caveat("guessed_columns", f"Read {roles}.")] if usual else []


def counts_people(name: str) -> bool:
    return mentions(_PEOPLE, name) and not counts_events(name)


def counts_events(name: str) -> bool:
    """Whether a size counts things that a randomised user has several of."""
    return mentions(_EVENTS, name)


def _direction(options: Options) -> bool:
    name = str(options.outcome or options.successes or options.mean or options.estimate)
    measured = name.partition("/")[0].partition(" per ")[0].partition("_per_")[0]
    if options.minimize is None and (sounds_like_loss(measured) or mentions(_HARMS, measured)):
        raise InputError(
            f"{name!r} sounds like a loss, for which lower is better. Set `minimize` to true or "
            "false (--minimize or --no-minimize)."
        )
    return bool(options.minimize)


def _usual(table: Table, names: set[str]) -> dict[str, str]:
    """A column for each option, if just one has a usual header for it."""
    found = {}
    for name in sorted(names):
        columns = called(f"{name.replace('_', ' ')}|{_USUAL.get(name, name)}", table.columns)
        if len(columns) != 1 or name in ("outcome", "covariance"):
            return {}
        found[name] = columns[0]
    return found


def _words(header: str | None) -> set[str]:
    return set(words(header or ""))


def _check_deviation(options: Options, guessed: dict[str, str]) -> None:
    """Neither `std_error` nor `age_sd` is the deviation of `revenue`."""
    if guessed.keys() & {"mean", "sd"} and (
        _words(options.sd) - _DEVIATION - (_words(options.mean) - _MEAN)
    ):
        raise InputError(
            f"Cannot tell whether {options.sd!r} is the standard deviation of the observations "
            f"behind {options.mean!r}. If it is, name them in `sd` and `mean`. If it is a standard "
            "error, name them in `se` and `estimate`."
        )


def _check_size(table: Table, options: Options, guessed: dict[str, str]) -> None:
    """An order value is no mean over visitors, and conversions may be out of clicks."""
    role = "trials" if options.trials else "n"
    if role not in guessed:
        return
    size, result = guessed[role], str(options.successes or options.mean)
    others = [size, result, options.sd, options.label, *table.select(options.group_columns)]
    used = {table.column(name) for name in others if name}
    rivals = [
        name
        for name in table.columns
        if name not in used
        and any(map(_COUNTED.fullmatch, _words(name)))
        and table.kind(name) == "number"
    ]
    if not rivals and role == "trials":
        return
    if role == "trials":
        hits = whole_numbers(table, result, "keep")[0]
        rivals = [name for name in rivals if not (table.numbers(name, missing="keep") < hits).any()]
    elif size.casefold() in ("users", "visitors") and (subject := _words(result) - _MEAN):
        if size.casefold().removesuffix("s") in subject:
            return
        if not rivals:
            raise InputError(
                f"Cannot tell whether {result!r} is a mean over all the {size!r}. Name the column "
                "that counts its observations in `n`."
            )
    if rivals:
        raise InputError(
            f"Cannot tell which column counts the observations behind {result!r}. Name one in "
            f"`{role}`: {listing(map(repr, [size, *rivals]))}."
        )
