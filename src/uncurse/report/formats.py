"""Numbers as people read them. Every format takes missing and infinite values."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from itertools import accumulate
from typing import Any, TypeAlias

from uncurse.errors import in_full as in_full
from uncurse.errors import listing
from uncurse.errors import plural as plural

Format: TypeAlias = Callable[[Any], str]
MISSING = "\N{EN DASH}"
_SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
_SIGNED_ZERO = re.compile(r"^[-+](?=[0.]+%?$)")


def _total(finite: Callable[[float], str]) -> Format:
    @wraps(finite)
    def formatted(value: float | None) -> str:
        if value is None or math.isnan(value):
            return MISSING
        if math.isinf(value):
            return "∞" if value > 0 else "-∞"
        return finite(value)

    return formatted


def pattern(specification: str) -> Format:
    """A format from a Python format specification, such as ".2f" or "+.1%".

    What rounds to zero has no sign, since "+0.0%" beside a fall reads as a contradiction.
    """
    return _total(lambda value: _SIGNED_ZERO.sub("", format(value, specification)))


def _decimals(size: float) -> int:
    """How many decimals show three significant digits."""
    return max(0, 2 - math.floor(math.log10(float(f"{size:.3g}")))) if size else 0


@_total
def number(value: float) -> str:
    """Three significant digits, and every digit before the point: 0.0123, 1.50, 12,346."""
    if value and not 1e-4 <= abs(value) < 1e15:
        return f"{value:.2e}"
    return f"{value:z,.{_decimals(abs(value))}f}"


@_total
def compact(value: float) -> str:
    """A large amount in few characters: 12.3k, 4.50M."""
    for size, suffix in _SUFFIXES:
        if size * 0.9995 <= abs(value) < 1e15:
            return number(float(f"{value / size:.3g}")) + suffix
    return number(value)


@_total
def signed(value: float) -> str:
    """A change in few characters: +12.3k, -4.50M."""
    return "+" * bool(value > 0) + compact(value)


def signed_interval(change: Mapping[str, float], style: Format = signed) -> str:
    """Such as "+1.20M (-300k to +2.50M)", from `estimate`, `low` and `high`."""
    return f"{style(change['estimate'])} ({interval(change['low'], change['high'], style)})"


@_total
def count(value: float) -> str:
    """A whole number with its digits grouped."""
    return f"{value:z,.0f}"


@_total
def percent(value: float) -> str:
    """A share as a percentage, with a decimal only below 10%."""
    return f"{value:z,.1%}" if 0 < abs(value) < 0.0995 else f"{value:z,.0%}"


@_total
def share(value: float) -> str:
    """A computed rate, to one decimal, that is never rounded to none or all."""
    if 0 < value < 0.0005 or 0.9995 <= value < 1:
        return "<0.1%" if value < 0.5 else ">99.9%"
    return f"{value:z.1%}"


@_total
def times(value: float) -> str:
    """A ratio, followed by a multiplication sign."""
    return f"{number(value)}\N{MULTIPLICATION SIGN}"


@_total
def chance(value: float) -> str:
    """An estimated probability, which is never rounded to a certainty."""
    return "<1%" if value < 0.01 else ">99%" if value > 0.99 else f"{value:.0%}"


@_total
def p_value(value: float) -> str:
    """A p-value, whose size stays readable however small it is."""
    # The least p of 1,000 resamples is 1 / 1,001, which is to read like its neighbours.
    return f"{value:.1e}" if 0 < value < 0.00095 else f"{value:.{4 if 0 < value < 0.1 else 3}f}"


def fitted(values: Iterable[float]) -> Format:
    """One format for values that are read together, with the decimals that tell them apart."""
    finite = sorted(value for value in values if math.isfinite(value))
    sizes = sorted(abs(value) for value in finite if value)
    if not sizes:
        return count
    typical, spread = sizes[len(sizes) // 2], finite[-1] - finite[0]
    if typical < 1e-4 or sizes[-1] >= 1e15 or sizes[-1] > 1e4 * typical:
        return number
    decimals = _decimals(typical)
    if spread > 1e-6 * typical:
        decimals = max(decimals, _decimals(spread) - 1)
    return pattern(f"z,.{decimals}f")


def interval(low: float, high: float, style: Format | None = None) -> str:
    """Such as "1.20 to 3.45"."""
    style = style or fitted([low, high])
    ends = style(low), style(high)
    return MISSING if ends == (MISSING, MISSING) else " to ".join(ends)


def level(probability: float) -> str:
    """An interval's level as it was asked for: "90%", "99.5%"."""
    return f"{100 * probability:g}%"


def names(items: Iterable[object], room: int = 70) -> str:
    """As many names as fit in about `room` characters, and a count of the rest."""
    texts = list(map(str, items))
    fitting = sum(length <= room for length in accumulate(len(text) + 2 for text in texts))
    return in_full(texts) if fitting + 1 >= len(texts) else listing(texts, max(fitting, 1))
