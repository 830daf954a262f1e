"""How stable the order of the channels is across models, and which model the user picked."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from uncurse.errors import InputError, suggestion
from uncurse.stats.spread import rank_stability


def chosen_model(wanted: str, names: Sequence[str]) -> str:
    """The model of that name, which may be given as its file or without its run."""
    for name in (wanted, wanted.rpartition(".")[0]):
        matches = [each for each in names if each == name] or [
            each for each in names if each.endswith(f"/{name}") or name.endswith(f"/{each}")
        ]
        if len(matches) == 1:
            return matches[0]
    raise InputError(
        f"There is no one model '{wanted}' to be `chosen`. {suggestion(wanted, names)}"
    )


def ranking(roi: pd.DataFrame, chosen: str | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """Frames and facts from models by channels, over the channels that every model has.

    The order is compared with the chosen model's, or else with that of the medians.
    """
    common = roi.dropna(axis=1)
    if min(common.shape) < 2:
        return {}, {}
    reference = common.median() if chosen is None else common.loc[chosen]
    stable = rank_stability(common.to_numpy(), reference.to_numpy(dtype=float))
    places = [str(place + 1) for place in range(common.shape[1])]
    ranks = pd.DataFrame(stable.rank_shares, common.columns, places)
    facts = {
        "top_channel": reference.idxmax(),
        "same_top": stable.same_top,
        "same_order": stable.same_order,
    }
    return {"ranks": ranks.iloc[(-reference.to_numpy()).argsort(kind="stable")]}, facts
