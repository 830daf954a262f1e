"""What a column's name suggests: its words, and whether it names an id. Every job asks here."""

import re
import unicodedata
from collections.abc import Iterable

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"[^\W_]+")
_ID = (
    r"(.+ )?(id|uuid|guid|idx)|(example|sample|row|item|question|task|case|image|doc|obs|user)"
    r" ?(id|no|key|idx|index)|key|index|row|unnamed 0"
)


def words(name: str) -> list[str]:
    """In lower case: `valAUC_top5`, `Val AUC (top5)` and `val.auc.top5` give val, auc, top5."""
    parts = written_words(unicodedata.normalize("NFKC", name), humps=True)
    return [part.casefold() for part in parts]


def written_words(text: str, *, humps: bool = False) -> list[str]:
    """In their own letter case. With `humps`, `valAUC` is two words."""
    return _WORD.findall(_CAMEL_HUMP.sub(" ", text) if humps else text)


def squashed(name: str) -> str:
    """The words without their joints, so that `solID` is `sol_id` and `TikTok` is `tiktok`."""
    return "".join(words(name))


def is_called(pattern: str, name: str) -> bool:
    """Whether a regular expression matches the whole of a name's words, joined by spaces."""
    return bool(re.fullmatch(pattern, " ".join(words(name))))


def mentions(pattern: str, name: str) -> bool:
    """Whether a regular expression matches one or more whole words of a name."""
    return bool(re.search(rf"\b(?:{pattern})\b", " ".join(words(name))))


def called(pattern: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if is_called(pattern, name)]


def is_id(name: str) -> bool:
    """Whether a name says that its column tells rows apart. `price_index` and `paid` do not."""
    return is_called(_ID, name)
