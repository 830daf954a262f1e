"""What a result keeps of its data and posterior, so that later jobs need no refit."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncurse.errors import InputError
from uncurse.findings import Findings
from uncurse.jobs.mmm.study import Study
from uncurse.media import migration
from uncurse.media.effects import MediaEffects
from uncurse.media.fitted import FittedModel
from uncurse.media.storage import restored, stored

MODEL_FORMAT = 6
"""The design and the curves are stored with every number that they need. Only a change to the
formulas in media/curves.py or media/terms/shapes.py, or to a record's fields, is a new format."""

_FIRST_WITH_DESIGN = 3


def keep(study: Study, fitted: FittedModel | None = None) -> Findings:
    arrays: dict[str, NDArray[Any]] = {}
    parts = {
        f.name: getattr(study, f.name) for f in fields(study) if f.metadata.get("stored", True)
    }
    model = {
        "format": MODEL_FORMAT,
        "study": {name: stored(part, name, arrays) for name, part in parts.items()},
        "fitted": stored(fitted, "fitted", arrays),
    }
    return Findings("mmm", {}, {"model": model}, arrays=arrays)


def saved_study(found: Findings) -> Study:
    """The data and the headline's choices, as they were fitted."""
    model, arrays = _model(found), found.arrays
    if model["format"] >= _FIRST_WITH_DESIGN:
        return Study(**{name: restored(part, arrays) for name, part in model["study"].items()})
    return Study(
        migration.earlier_market(model, arrays, found.facts["step"]),
        *migration.earlier_choices(model),
        arrays["days"].astype("datetime64[D]"),
        found.facts["outcome"],
        found.facts["money"],
        **model["names"],
    )


def saved_model(found: Findings) -> FittedModel:
    """The headline."""
    model = _model(found)
    if model["format"] < _FIRST_WITH_DESIGN:
        return migration.earlier_fitted(model, found.arrays, saved_study(found).market)
    fitted: FittedModel = restored(model["fitted"], found.arrays)
    return fitted


def winner_effects(found: Findings, headline: FittedModel) -> MediaEffects | None:
    """Those of the grid's best-scoring specification, if a grid was fitted."""
    drawn = {
        name.removeprefix("winner_"): values
        for name, values in found.arrays.items()
        if name.startswith("winner_")
    }
    if not drawn:
        return None
    if _model(found)["format"] < _FIRST_WITH_DESIGN:
        return migration.earlier_effects(headline.design, saved_study(found).market, drawn)
    # A grid without drift has only the last of the headline's columns: the user's change dates.
    lacking = headline.media.drift.shape[2] - drawn["drift"].shape[2]
    drift = np.pad(drawn["drift"], [(0, 0), (0, 0), (lacking, 0)])
    return replace(
        headline.media, curves=drawn["curves"], drift=drift, amplitude=drawn["amplitude"]
    )


def _model(found: Findings) -> Any:
    if found.job != "mmm":
        raise InputError(f"This is a result of `{found.job}`; only one of `mmm` can be used here.")
    if found.facts["model"]["format"] > MODEL_FORMAT:
        raise InputError("This media mix model was saved by a later uncurse. Upgrade to use it.")
    return found.facts["model"]
