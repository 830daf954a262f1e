"""The tables and doubts of a selection, whatever the reference model was."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import listing
from uncurse.findings import Caveat
from uncurse.stats.projection.folds import Fold
from uncurse.stats.projection.selection import Selection
from uncurse.stats.student import critical_value

_STABLE_SHARE = 0.7


def size_table(
    selection: Selection, names: Sequence[str], level: float, scale: float = 1.0
) -> pd.DataFrame:
    """A row per size. `scale` is the unit in which the outcome was fitted."""
    found = selection.validation
    shortfall = found.shortfall
    reach = critical_value(1 - level, shortfall.df) * shortfall.se
    densities = found.searched.log_density
    columns = {
        "added": ["", *(names[candidate] for candidate in found.order)],
        "raw": (found.unsearched.log_density - found.reference.log_density).sum(axis=1),
        "estimate": shortfall.estimate,
        "low": shortfall.estimate - reach,
        "high": shortfall.estimate + reach,
        "se": shortfall.se,
        "elpd": (densities - np.log(scale)).sum(axis=1),
        "rmse": scale * np.sqrt(found.searched.squared_error.mean(axis=1)),
        "meets_rule": selection.acceptable,
    }
    return pd.DataFrame(columns).rename_axis("size")


def entry_frames(selection: Selection, names: Sequence[str]) -> dict[str, pd.DataFrame]:
    """`variables` has every candidate; `entries` those that some fold's search took."""
    found = selection.validation
    shares = found.entry_shares(len(names))
    step = np.full(len(names), np.inf)
    step[found.order] = np.arange(1, len(found.order) + 1)
    size = len(found.order) if selection.size is None else selection.size
    order = np.lexsort([-shares.sum(axis=1), step])
    variables = pd.DataFrame(
        {
            "selected": (step <= size) | (selection.size is None),
            "step": np.where(np.isfinite(step), step, np.nan),
            "frequency": shares[:, size],
        },
        index=list(names),
    ).iloc[order]
    entries = pd.DataFrame(shares[:, 1:], list(names), [str(k) for k in range(1, shares.shape[1])])
    return {"variables": variables, "entries": entries.iloc[order[shares[order, -1] > 0]]}


def selection_facts(
    selection: Selection, controls: Sequence[str], names: Sequence[str], scale: float = 1.0
) -> dict[str, Any]:
    """Where no size will do, nothing can be dropped, and so every candidate is selected."""
    kept = list(names) if selection.kept is None else [names[k] for k in selection.kept]
    reference = selection.validation.reference
    return {
        "selected": [*controls, *kept],
        "size": selection.size,
        "dropped": [] if selection.kept is None else [n for n in names if n not in kept],
        "controls": list(controls),
        "tolerance": selection.tolerance,
        "reference_elpd": float((reference.log_density - np.log(scale)).sum()),
        "reference_rmse": scale * float(np.sqrt(reference.squared_error.mean())),
    }


def selection_caveats(selection: Selection, names: Sequence[str], repeated: bool) -> list[Caveat]:
    found, size, caveats = selection.validation, selection.size, []
    if size is None:
        largest = len(found.order)
        cure = "Raise `max_size`, or keep" if largest < len(names) else "Keep"
        message = (
            f"No submodel of up to {largest} candidates predicts as well as the reference model, "
            f"so no candidate was dropped. {cure} the reference model."
        )
        caveats.append(Caveat("no_size_meets_rule", message))
    if not repeated:
        message = "The search saw the rows that score it, so the submodels look too good."
        caveats.append(Caveat("search_not_validated", message))
    if size and repeated:
        shares = found.entry_shares(len(names))[:, size]
        steps = [k for k in range(size) if shares[found.order[k]] < _STABLE_SHARE]
        shaky = [f"{names[found.order[k]]} ({shares[found.order[k]]:.0%})" for k in steps]
        rivals = [k for k in np.argsort(-shares)[: size + 3] if k not in found.order[:size]]
        others = listing(f"{names[k]} ({shares[k]:.0%})" for k in rivals if shares[k] > 0)
        message = (
            f"These were kept in only some folds: {listing(shaky)}. "
            f"Other folds took instead: {others}."
        )
        if shaky:
            caveats.append(Caveat("unstable_choice", message, tuple(str(k + 1) for k in steps)))
    return caveats


def unreliable_folds(folds: Sequence[Fold], which: str) -> list[Caveat]:
    doubtful = sum(not fold.reliable for fold in folds)
    message = (
        f"In {doubtful:,} of {len(folds):,} folds{which} the reference's draws cannot show what it "
        "would be without those rows: Pareto k is high. Its score is then too good, and too many "
        "variables may be kept."
    )
    return [Caveat("unreliable_validation", message)] if doubtful else []
