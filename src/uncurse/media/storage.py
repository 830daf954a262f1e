"""The model's records as plain JSON and named arrays, and back.

The names of the records and of their fields are part of the stored format.
"""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.data import Knowledge, LiftTest, Market
from uncurse.media.design import Design
from uncurse.media.effects import MediaEffects
from uncurse.media.fitted import Errors, FittedModel
from uncurse.media.terms.shapes import Inputs, Tabulated, Waves, Yearly
from uncurse.media.terms.term import Normal, Signed, Term, Varying

_RECORDS: dict[str, type] = {
    record.__name__: record
    for record in (
        *(Market, Knowledge, LiftTest, Specification, Assumptions),
        *(Design, Term, Waves, Tabulated, Yearly, Inputs, Normal, Signed, Varying),
        *(FittedModel, MediaEffects, Errors),
    )
}


def stored(value: Any, name: str, arrays: dict[str, NDArray[Any]]) -> Any:
    """`value` as JSON. Its arrays are added to `arrays`, under names that begin with `name`."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if is_dataclass(value):
        parts = {
            f.name: stored(getattr(value, f.name), f"{name}.{f.name}", arrays)
            for f in fields(value)
        }
        return {"record": type(value).__name__, "fields": parts}
    if isinstance(value, Mapping):
        return {
            "items": [[k, stored(value[k], f"{name}.{n}", arrays)] for n, k in enumerate(value)]
        }
    if isinstance(value, tuple):
        return {"tuple": [stored(each, f"{name}.{n}", arrays) for n, each in enumerate(value)]}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    return value.item() if isinstance(value, np.generic) else value


def restored(tree: Any, arrays: Mapping[str, NDArray[Any]]) -> Any:
    match tree:
        case {"array": name}:
            return arrays[name]
        case {"record": name, "fields": parts}:
            return _RECORDS[name](**{key: restored(part, arrays) for key, part in parts.items()})
        case {"items": items}:
            return {key: restored(part, arrays) for key, part in items}
        case {"float": text}:
            return float(text)
        case {"tuple": parts}:
            return tuple(restored(part, arrays) for part in parts)
    return tree
