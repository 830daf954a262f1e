"""What should make a reader wary of a comparison of Bayesian fits."""

from collections.abc import Iterator, Sequence

import numpy as np

from uncurse.errors import listing
from uncurse.findings import Caveat, Findings
from uncurse.jobs.compare.scored import Scored

_HIGHEST_RHAT = 1.05
_FEW_OBSERVATIONS = 30


def doubts(fits: Sequence[Scored], found: Findings) -> Iterator[Caveat]:
    yield from _of_estimates(fits, found)
    yield from _of_scores(fits, found)
    models = found.frames["models"]
    unsettled = models["rhat"][models["rhat"] > _HIGHEST_RHAT]
    if len(unsettled):
        which = listing(f"{name} (R-hat {rhat:.2f})" for name, rhat in unsettled.items())
        yield Caveat("not_converged", f"The chains disagree in: {which}. Sample these for longer.")
    diverged = models["divergences"][models["divergences"] > 0]
    if len(diverged):
        which = listing(f"{name} ({count:,.0f})" for name, count in diverged.items())
        yield Caveat("divergences", f"The sampler diverged, so the draws may be biased: {which}.")
    yield from dict.fromkeys(caveat for model in fits for caveat in model.fit.caveats)


def _of_estimates(fits: Sequence[Scored], found: Findings) -> Iterator[Caveat]:
    table, estimates = found.frames["table"], found.frames["estimates"]
    plausible = estimates[estimates["model"].isin(found.facts["tied"])]
    mixed = table.loc[plausible["quantity"]]
    means, low, high = plausible["estimate"].to_numpy(), *mixed[["low", "high"]].to_numpy().T
    outside = ((means < low) | (means > high)) & ~np.isclose(means, low, atol=0)
    if rows := tuple(plausible["quantity"][outside].unique()):
        message = (
            f"A model that cannot be told from the best falls outside the interval for: "
            f"{listing(rows)}. Predicting well does not settle these; `weights` 'equal' shows more."
        )
        yield Caveat("tied_models_disagree", message, rows)
    if rows := tuple(table.index[table["models"] < len(fits)]):
        message = (
            f"Only some models have {listing(rows)}, so only those are mixed. If leaving one out "
            "means that it is zero, set `absent` to 'zero'."
        )
        yield Caveat("not_in_every_model", message, rows)
    if "spend" not in table:
        return
    excessive = []
    for model in fits:
        draws, outcome = model.fit.draws, model.fit.rows.values
        if draws.spend is None or outcome is None:
            continue
        if (share := model.summary[0] @ draws.spend / outcome.sum()) > 1:
            excessive.append(f"{model.fit.name} ({share:.0%})")
    if excessive:
        message = f"Media is credited with more than the whole outcome in: {listing(excessive)}."
        yield Caveat("implausible_roi", message)


def _of_scores(fits: Sequence[Scored], found: Findings) -> Iterator[Caveat]:
    facts, models = found.facts, found.frames["models"]
    if unscored := [model.fit.name for model in fits if model.loo is None]:
        message = (
            f"There is no pointwise log-likelihood in {listing(unscored)}, so nothing says which "
            "model is best, and all are weighted equally."
        )
        if any(model.fit.tool == "arrays" for model in fits):
            message += " If one of their variables holds it, name that in `log_likelihood`."
        yield Caveat("no_log_likelihood", message)
    unchecked = [model.fit.name for model in fits if model.fit.rows.values is None]
    if unchecked and len(fits) > 1:
        message = (
            f"The observed outcome is not stored in {listing(unchecked)}, so it is taken on trust "
            "that all were fitted to the same one, in the same units and order."
        )
        yield Caveat("outcome_unchecked", message)
    if facts["winner"] is None:
        return
    shaky = models["unreliable"][models["unreliable"] > 0]
    if len(shaky):
        which = listing(f"{name} ({count:,.0f})" for name, count in shaky.items())
        reasons = {model.loo.reason for model in fits if model.loo} - {""}
        why = min(reasons) if reasons else "Pareto k is high"
        message = f"Some observations' scores are unreliable, and likely too good ({why}): {which}."
        yield Caveat("unreliable_loo", message)
    if facts["observations"] < _FEW_OBSERVATIONS:
        message = f"With {facts['observations']} observations, differences in elpd are unsteady."
        yield Caveat("few_observations", message)
    if not facts["stacking_certified"]:
        yield Caveat("stacking_not_optimal", "The stacking weights could not be proved the best.")
