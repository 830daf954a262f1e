"""The lines of a budget, their bounds, and what every way of valuing them provides."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from uncurse.errors import InputError, listing, suggestion
from uncurse.jobs.allocate.options import Options
from uncurse.jobs.mmm.study import Study
from uncurse.stats.arrays import Floats, Ints


@dataclass(frozen=True)
class Lines:
    """The lines of the budget: sets of channels in regions that grow or shrink together."""

    names: list[str]
    owner: Ints
    """(channels, regions): the line that each belongs to, or -1 if it has no spend."""

    def add_up(self, values: Floats) -> Floats:
        """From (channels, regions, ...) to (lines, ...)."""
        totals = np.zeros((len(self.names), *values.shape[2:]))
        np.add.at(totals, self.owner[self.owner >= 0], values[self.owner >= 0])
        return totals


class Choices(NamedTuple):
    """(lines, points)"""

    spend: Floats
    """Rising from each line's low bound to its high one."""
    mean: Floats
    """The outcome expected."""
    doubt: Floats
    """The deviation of what it adds to today's."""


class Responses(Protocol):
    """What each line causes at any spend within its bounds. `amounts` is (lines,)."""

    def at(self, amounts: Floats) -> Floats:
        """(draws, lines)"""

    def slope(self, amounts: Floats) -> Floats:
        """(lines,): the mean outcome from one more unit."""

    def marginals(self) -> Floats:
        """(draws, lines): the outcome from one more unit, at today's spend."""

    def choices(self, low: Floats, high: Floats, today: Floats) -> Choices: ...


def budget_lines(study: Study, spend: Floats, by: str) -> Lines:
    """`spend` is today's: (channels, regions)."""
    if by != "channel" and len(study.regions) == 1:
        raise InputError(f"`by` is '{by}', but the model has no regions. Fit it with `geo`.")
    bought = spend > 0
    if by == "channel":
        # Carryover can reach a region that has no spend in these periods.
        bought |= bought.any(axis=1, keepdims=True)
    if not bought.any():
        raise InputError("There is no spend in the periods to plan for, so there is no budget.")
    channel, region = np.mgrid[: bought.shape[0], : bought.shape[1]]
    keys = {"channel": channel, "region": region, "both": channel * bought.shape[1] + region}[by]
    _, first, line = np.unique(keys[bought], return_index=True, return_inverse=True)
    owner = np.full(bought.shape, -1)
    owner[bought] = line
    pattern = {"channel": "{0}", "region": "{1}", "both": "{0} / {1}"}[by]
    pairs = zip(channel[bought][first], region[bought][first], strict=True)
    return Lines([pattern.format(study.channels[c], study.regions[g]) for c, g in pairs], owner)


def spend_grid(low: Floats, high: Floats, spend: Floats, points: int) -> Floats:
    """(lines, points). However generous a bound, points stay close together around `spend`."""
    return np.asarray((np.geomspace(low + spend, high + spend, points) - spend).clip(low, high).T)


def bounds(
    names: list[str], mix: Floats, booked: Floats, total: tuple[float, float], options: Options
) -> tuple[Floats, Floats]:
    """Each line's low and high, such that some split of a `total` from least to most is within."""
    low, high = mix * max(1 - options.max_change, 0), mix * (1 + options.max_change)
    high = np.maximum(high, booked)
    places = {name.casefold(): place for place, name in enumerate(names)}
    stated = list(_stated_bounds(options))
    for name, ends in stated:
        if (place := places.get(name.strip().casefold())) is None:
            raise InputError(
                f"`bounds` names '{name}', which is no line of this budget. A line needs some "
                f"spend in the periods to plan for. {suggestion(name, names)}"
            )
        if len(ends) != 2 or not 0 <= ends[0] <= ends[1]:
            raise InputError(f"The bounds of '{name}' must be a low and then a high, not {ends}.")
        if ends[1] < booked[place] * (1 - 1e-9):
            raise InputError(
                f"`bounds` allows '{name}' {ends[1]:,.0f}, but {booked[place]:,.0f} is `committed`."
            )
        low[place], high[place] = ends
    low, (least, most) = np.maximum(low, booked), total
    if np.isinf(most) and (endless := [names[place] for place in np.flatnonzero(np.isinf(high))]):
        raise InputError(f"Without a budget, `bounds` needs a high for {listing(endless)}.")
    if not low.sum() <= most * (1 + 1e-9) or not least <= high.sum() * (1 + 1e-9):
        rest = f", with the rest within {options.max_change:.0%} of today's mix,"
        limits = [f"bounds on {listing(name for name, _ in stated)}"] * bool(stated)
        limits += ["`committed` amounts"] * bool(booked.any())
        raise InputError(
            f"The {' and '.join(limits)} cannot hold: they{rest * (len(stated) < len(names))} "
            f"allow a total from {low.sum():,.0f} to {high.sum():,.0f}, and the budget is "
            f"{most:,.0f}. Change `bounds`, `budget` or `max_change`."
        )
    return low, np.maximum(np.minimum(high, most - (low.sum() - low)), low)


def _stated_bounds(options: Options) -> Iterator[tuple[str, list[float]]]:
    if isinstance(options.bounds, Mapping):
        yield from ((name, list(ends)) for name, ends in options.bounds.items())
        return
    for item in options.bounds:
        name, _, ends = item.rpartition("=")
        try:
            low, high = ends.split(":")
            yield name, [float(low or 0), float(high or "inf")]
        except ValueError:
            raise InputError(f"Write each of `bounds` as NAME=LOW:HIGH, not '{item}'.") from None
