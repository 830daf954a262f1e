"""Arrays with named dimensions, in groups: the layout that ArviZ made common."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncurse.errors import InputError, suggestion
from uncurse.stats.arrays import Floats

SAMPLE = ("chain", "draw")


@dataclass(frozen=True, eq=False)
class Labelled:
    values: NDArray[Any]
    dims: tuple[str, ...]
    labels: Mapping[str, NDArray[np.str_]] = field(default_factory=dict)
    """For those dimensions that have them."""

    def along(self, dim: str) -> NDArray[np.str_]:
        """A dimension's labels, or else its positions."""
        positions = np.arange(self.values.shape[self.dims.index(dim)])
        return self.labels[dim] if dim in self.labels else positions.astype(np.str_)

    def spread(self, dims: Sequence[str]) -> Floats:
        """The values with their axes in this order, and of length one where they have none."""
        if not set(self.dims) <= set(dims):
            raise InputError(f"An array over {self.dims} does not fit one over {tuple(dims)}.")
        ordered = self.values.transpose([self.dims.index(d) for d in dims if d in self.dims])
        index = tuple(slice(None) if dim in self.dims else None for dim in dims)
        return np.asarray(ordered[index], dtype=np.float64)

    @property
    def inner(self) -> tuple[str, ...]:
        """The dimensions other than chain and draw."""
        return tuple(dim for dim in self.dims if dim not in SAMPLE)

    @property
    def samples(self) -> int:
        """The draws of all chains."""
        sizes = zip(self.dims, self.values.shape, strict=True)
        return math.prod(size for dim, size in sizes if dim in SAMPLE)

    def by_chain(self) -> Floats:
        """(chains, draws, all the rest)"""
        values = self.spread((*SAMPLE, *self.inner))
        return values.reshape(*values.shape[:2], -1)

    def cells(self) -> NDArray[np.str_]:
        """A label for each entry on the last axis of `by_chain`."""
        names = np.array([""])
        for place, dim in enumerate(self.inner):
            names = (names[:, None] + ", " * bool(place) + self.along(dim)).ravel()
        return names


Group = Mapping[str, Callable[[], Labelled]]
"""Variables by name. Each is read only when it is called for."""


@dataclass(frozen=True, eq=False)
class Saved:
    """One fit, as it was stored."""

    name: str
    groups: Mapping[str, Group]
    attributes: Mapping[str, Any] = field(default_factory=dict)

    def variables(self, group: str) -> list[str]:
        return list(self.groups.get(group, ()))

    def find(self, group: str, *names: str) -> Labelled | None:
        """The first of these variables that there is."""
        held = self.groups.get(group, {})
        name = next((name for name in names if name in held), None)
        if name is None:
            return None
        found = held[name]()
        if found.values.dtype.kind not in "biuf":
            raise InputError(f"{self.name}: '{name}' does not hold numbers.")
        if not found.values.size:
            raise InputError(f"{self.name}: '{name}' is empty.")
        return found

    def get(self, group: str, *names: str) -> Labelled:
        found = self.find(group, *names)
        if found is None:
            known = self.variables(group)
            hint = suggestion(names[0], known) if known else "It has no such group."
            raise InputError(f"{self.name} has no '{names[0]}' in its {group}. {hint}")
        return found


def as_labels(values: NDArray[Any]) -> NDArray[np.str_]:
    """Coordinates as text that is the same from a file and from memory."""
    if values.dtype.kind == "M":
        return np.asarray(np.datetime_as_string(values, unit="auto"))
    if values.dtype.kind in "OS":  # A stacked dimension's labels are tuples.
        return np.array(
            [
                each.decode(errors="replace") if isinstance(each, bytes) else str(each)
                for each in values
            ]
        )
    return values.astype(np.str_)


def finite(values: Floats, place: str) -> Floats:
    """Draws (chains, draws, ...) that have been checked."""
    if not np.isfinite(values).all():
        index = tuple(np.argwhere(~np.isfinite(values))[0])
        where = f"chain {index[0] + 1}, draw {index[1] + 1}"
        raise InputError(f"{place} is {values[index]} in {where}; it must be finite.")
    return values
