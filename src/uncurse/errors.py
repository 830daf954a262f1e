"""The error that users can act on, and the wording that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class InputError(ValueError):
    """A table, option or plan cannot be used. The message names the place and the cure.

    Examples:
        >>> import uncurse
        >>> try:
        ...     uncurse.design(efect=1)
        ... except uncurse.InputError as error:
        ...     print(error)
        Unknown option 'efect'. Did you mean 'effect'?
    """


def require(package: str, purpose: str) -> None:
    """Refuse, with the command that installs it, if an optional package is missing."""
    if find_spec(package) is None:
        raise InputError(f"{purpose} needs {package}. Install it with: pip install {package}")


def check_limit(name: str, count: int, limit: int, unit: str, cure: str) -> None:
    if count > limit:
        raise InputError(f"{name} is over the limit of {limit:,} {unit}. {cure}")


def plural(how_many: int, noun: str, nouns: str = "") -> str:
    """Such as "1 channel" or "1,200 trials"."""
    return f"{how_many:,} {noun if how_many == 1 else nouns or noun + 's'}"


def listing(items: Iterable[object], most: int = 8) -> str:
    """Name the first few items and count the rest."""
    names = [str(item) for item in items]
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def in_full(items: Iterable[object]) -> str:
    """Such as "a, b and c": for channels, of which a reader must miss none."""
    names = [str(item) for item in items]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def suggestion(wanted: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists the names if none is near."""
    by_folded = {name.casefold(): name for name in known}
    near = get_close_matches(wanted.casefold(), by_folded, n=1)
    if near:
        return f"Did you mean '{by_folded[near[0]]}'?"
    return f"Choose from: {listing(by_folded.values(), 30)}."
