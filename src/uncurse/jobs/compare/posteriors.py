"""Bayesian fits side by side: their scores, and each quantity across them and mixed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import InputError, listing
from uncurse.findings import Findings
from uncurse.jobs.compare.doubts import doubts
from uncurse.jobs.compare.options import Options
from uncurse.jobs.compare.ranking import chosen_model, ranking
from uncurse.jobs.compare.scored import QUANTILES, Scored, aligned, per_common_spend
from uncurse.stats.arrays import Floats
from uncurse.stats.model_search import audit_search, mixture_summary
from uncurse.stats.resampling import time_block
from uncurse.stats.stacking import stacking_weights
from uncurse.tables.fits.arviz import is_named

_COLUMNS = [
    *("raw", "raw_low", "raw_high", "estimate", "low", "high", "equal", "equal_low", "equal_high"),
    *("lowest", "highest", "models"),
]


def audit_posteriors(fits: Sequence[Scored], options: Options) -> Findings:
    fits, rescaled = per_common_spend(fits)
    names = [model.fit.name for model in fits]
    pointwise = pd.DataFrame(
        {
            model.fit.name: model.loo.pointwise[order]
            for model, order in zip(fits, aligned(fits), strict=True)
            if model.loo is not None
        }
    )
    quantities, left_out = _quantities(fits, options)
    if not quantities and pointwise.empty:
        raise InputError(
            f"There is nothing to compare: no log-likelihood in {listing(names)}, and no small "
            "variable in common. Store the log-likelihood, or name the `parameters`."
        )
    models, facts = _scores(fits, pointwise, options)
    stacked = options.weights == "stacking" and pointwise.shape[1] == len(fits)
    models["weight"] = models["stacking"] if stacked else 1 / len(fits)
    chosen = facts["winner"] if options.chosen is None else chosen_model(options.chosen, names)
    estimates = _estimates(fits, quantities, options.absent == "zero")
    table = _table(fits, estimates, chosen, models, pointwise if stacked else None, options.level)
    is_roi = all(model.fit.draws.is_roi for model in fits)
    frames = {"table": table, "models": models, "estimates": estimates}
    facts |= {
        "tools": sorted({model.fit.tool for model in fits}),
        "quantity": "ROI" if is_roi else "parameter",
        "mixed_by": "stacking" if stacked else "equal",
        "chosen": chosen,
        "not_shown": left_out,
    }
    if is_roi:
        spends = [
            pd.Series(model.fit.draws.spend, model.fit.draws.names, dtype=float) for model in fits
        ]
        table["spend"] = pd.concat(spends, axis=1).median(axis=1)
        by_model = estimates.pivot(index="model", columns="quantity", values="estimate")
        rank_frames, rank_facts = ranking(by_model[quantities].rename_axis(columns=None), chosen)
        frames, facts = frames | rank_frames, facts | rank_facts
    found = Findings("compare", frames, facts, arrays={"pointwise": pointwise.to_numpy(float)})
    return replace(found, caveats=(*rescaled, *doubts(fits, found)))


def _quantities(fits: Sequence[Scored], options: Options) -> tuple[list[str], list[str]]:
    """What to report, and what else the fits hold."""
    held = [model.fit.draws for model in fits]
    every = list(dict.fromkeys(name for draws in held for name in draws.names))
    for pattern in options.parameters:
        if not any(is_named(name, pattern) for name in every):
            known = listing(dict.fromkeys(name for draws in held for name in draws.variables), 30)
            raise InputError(f"No model has a parameter '{pattern}'. They hold: {known or 'none'}.")
    if options.parameters or options.absent == "zero" or any(draws.is_roi for draws in held):
        if len({draws.is_roi for draws in held}) > 1:
            plain = listing(model.fit.name for model in fits if not model.fit.draws.is_roi)
            raise InputError(
                f"There is no ROI in {plain} to set beside that of the media mix models. "
                "Name the `parameters` to compare."
            )
        return every, []
    shared = set(every).intersection(*(draws.names for draws in held))
    shown = {name.partition("[")[0] for name in shared}
    others = dict.fromkeys(name for draws in held for name in draws.variables if name not in shown)
    return [name for name in every if name in shared], list(others)


def _scores(
    fits: Sequence[Scored], pointwise: pd.DataFrame, options: Options
) -> tuple[pd.DataFrame, dict[str, Any]]:
    models = pd.DataFrame(
        {
            model.fit.name: {
                "elpd": model.loo.elpd if model.loo else np.nan,
                "se": model.loo.se if model.loo else np.nan,
                "p_loo": model.loo.p_loo if model.loo else np.nan,
                "unreliable": model.loo.unreliable.sum() if model.loo else np.nan,
                "rhat": model.rhat,
                "divergences": model.fit.divergences,
                "draws": model.draws,
            }
            for model in fits
        },
        dtype=float,
    ).T
    models.insert(0, "tool", [model.fit.tool for model in fits])
    scored = pointwise.columns
    facts: dict[str, Any] = {"winner": None, "tied": [], "observations": len(pointwise) or None}
    if pointwise.empty:
        return models, facts
    periods = max(model.fit.rows.periods for model in fits)
    block = options.block or (time_block(periods) if periods else 1)
    block *= len(pointwise) // periods if periods else 1
    search = audit_search(pointwise.to_numpy(), seed=options.seed, block=block)
    for name, values in {
        "behind": search.behind,
        "behind_se": search.behind_se,
        "p_best": search.p_best,
        "stacking": search.stacking.weights,
    }.items():
        models[name] = pd.Series(values, scored)
    models["tied"] = models.index.isin(np.array(scored)[search.tied(options.level)])
    luck, ranked = search.luck, models.sort_values("behind", kind="stable")
    return models, facts | {
        "winner": scored[luck.winner],
        "tied": list(ranked.index[ranked["tied"]]),
        "block": block,
        "lead": luck.lead * len(pointwise),
        "lucky_lead": luck.lucky_lead * len(pointwise),
        "p_luck": luck.p,
        "stacked_elpd": search.stacking.elpd,
        "stacking_certified": search.stacking.certified,
    }


def _estimates(fits: Sequence[Scored], quantities: list[str], zero: bool) -> pd.DataFrame:
    """A row per model and quantity."""
    records = []
    for model in fits:
        own = dict(zip(model.fit.draws.names, model.summary.T, strict=True))
        wanted = quantities if zero else [name for name in quantities if name in own]
        records += [(model.fit.name, name, *own.get(name, np.zeros(3))) for name in wanted]
    return pd.DataFrame(records, columns=["model", "quantity", "estimate", "low", "high"])


def _table(
    fits: Sequence[Scored],
    estimates: pd.DataFrame,
    chosen: str | None,
    models: pd.DataFrame,
    pointwise: pd.DataFrame | None,
    level: float,
) -> pd.DataFrame:
    """Where only some models have a quantity, those are stacked again among themselves.

    Stacking may give all weight to one of two models that predict alike and disagree on a cause. So
    its interval also holds that of an equal mix of the tied models.
    """
    quantiles = {
        model.fit.name: dict(zip(model.fit.draws.names, model.fit.draws.values[0].T, strict=True))
        for model in fits
    }
    weights: dict[tuple[str, ...], Floats] = {tuple(models.index): models["weight"].to_numpy()}
    zero, rows = np.zeros(QUANTILES), {}
    for quantity, group in estimates.groupby("quantity", sort=False):
        having, means = tuple(group["model"]), group["estimate"].to_numpy()
        even = np.full(len(having), 1 / len(having))
        if having not in weights and pointwise is not None:
            weights[having] = stacking_weights(pointwise[list(having)].to_numpy()).weights
        draws = np.array([quantiles[name].get(str(quantity), zero) for name in having])[..., None]
        raw = group.iloc[having.index(chosen), 2:] if chosen in having else [np.nan] * 3
        mixes = [
            (shares @ means, *np.ravel(mixture_summary(draws, shares, level)[1:]))
            for shares in (weights.get(having, even), even)
        ]
        estimate, low, high = mixes[0]
        if pointwise is not None and (tied := models.loc[list(having), "tied"].to_numpy()).any():
            ends = np.ravel(mixture_summary(draws, tied / tied.sum(), level)[1:])
            low, high = min(low, ends[0]), max(high, ends[1])
        rows[quantity] = [
            *raw,
            estimate,
            low,
            high,
            *mixes[1],
            means.min(),
            means.max(),
            len(having),
        ]
    table = pd.DataFrame(list(rows.values()), list(rows), _COLUMNS, dtype=float)
    return table.astype({"models": int})
