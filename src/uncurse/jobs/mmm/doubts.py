"""What should make a reader hesitate over the headline."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from uncurse.errors import in_full, listing
from uncurse.findings import Caveat, Findings
from uncurse.jobs.mmm.over_time import acting_spend
from uncurse.jobs.mmm.study import Study
from uncurse.media.effects import MediaEffects
from uncurse.media.fit import Effort
from uncurse.media.terms.shapes import standardised

_MOSTLY_PRIOR = 0.6
_TWINS = 0.97
_HIGH_SHARE = 0.5
_MODEST_ROI, _HIGH_ROI = 3.0, 10.0
_FOLLOWS_DEMAND, _INFLATED = 0.78, 1.3
"""Steady spend starts at a chance of 0.6, so the data must more than double its odds."""
_CARRIED_OVER = 1.25
_FEW_PERIODS = 0.02
_MOSTLY_LATE = 0.8


def doubts(study: Study, found: Findings, media: MediaEffects, effort: Effort) -> Iterator[Caveat]:
    table = found.frames["table"]
    short = table[(table["ess"] < effort.ess) | (table["rhat"] > effort.rhat)]
    if len(short):
        # A mean's Monte Carlo error, over the 3.3 deviations that a 90% interval spans.
        wobble = f" by about {0.3 / np.sqrt(short['ess'].min()):.0%} of their intervals' width"
        yield Caveat(
            "not_converged",
            f"Sampling was extended and still fell short for {in_full(short.index)}: effective "
            f"sample size {short['ess'].min():.0f} of {effort.ess:.0f}, R-hat "
            f"{short['rhat'].max():.3f}. Another seed would move these numbers"
            f"{wobble * bool(short['rhat'].max() <= effort.rhat)}.",
            tuple(short.index),
        )
    yield from _plausibility(study, found)
    yield from _identification(study)
    yield from _hidden_demand(study, table)
    yield from _lasting(study, media)
    yield from window_edges(study, media)
    if constant := list(found.frames["effects"].query("estimate.isna()").index):
        within = " within a region" if len(study.regions) > 1 else ""
        message = f"Constant{within}, so without a measurable effect: {listing(constant)}."
        yield Caveat("constant_control", message)
    if names := tuple(table.index[table["prior_weight"] > _MOSTLY_PRIOR]):
        whom = "any channel" if len(names) == len(table) > 1 else in_full(names)
        yield Caveat(
            "mostly_prior",
            f"The data says little about {whom}: most of the answer is the prior (what the model "
            "assumes beforehand) and what the other channels suggest. A lift test, or larger "
            "swings in spend, would help.",
            names,
        )
    years = len(study.dates) / study.market.per_year
    if years < 1.5:
        yield Caveat(
            "short_history",
            f"With {len(study.dates)} {study.market.step}s of data, season and trend can hardly be "
            "told from media. Two years or more are better.",
        )


def window_edges(study: Study, media: MediaEffects) -> Iterator[Caveat]:
    """A window's ROI is what was caused in it over what was spent in it, whenever it acts."""
    market = study.market
    if market.window.all():
        return
    acting, spend = acting_spend(study, media), market.spend.sum(axis=0).T
    felt, bought = (each[:, market.window].sum(axis=1) for each in (acting, spend))
    for skewed, fate in (
        (felt > _CARRIED_OVER * bought, "comes from spend before them, so the ROI is too high"),
        (bought > _CARRIED_OVER * felt, "falls after them, so the ROI is too low"),
    ):
        if names := tuple(np.array(study.channels)[skewed & study.paid].tolist()):
            yield Caveat(
                "window_carryover",
                f"For {in_full(names)}, the reported dates cut through a campaign: much of the "
                f"effect {fate}. Move `start` or `end` to take in whole campaigns.",
                names,
            )


def _plausibility(study: Study, found: Findings) -> Iterator[Caveat]:
    share, roi = found.facts["media_share"]["estimate"], found.facts["blended_roi"]["estimate"]
    everyone = tuple(study.channels)
    # A young direct-to-consumer brand does buy most of its sales, at a modest ROI.
    if share > _HIGH_SHARE and not (study.money and roi < _MODEST_ROI):
        message = f"Media is credited with {share:.0%} of {study.outcome}, more than is usual."
        yield Caveat("implausible", f"{message} {_advice(study)}", everyone)
    elif study.money and roi > _HIGH_ROI:
        message = f"Media is credited with {roi:.0f} times its cost, far more than is usual."
        if not study.assumed.money:
            message += " Is spend in thousands? Then give both in one unit."
        yield Caveat("implausible", f"{message} {_advice(study)}", everyone)
    timeline = found.frames["timeline"]
    # Where media causes everything, the baseline is zero give or take the fit's own error.
    short = timeline["baseline"] < timeline["fitted_low"] - timeline["fitted_high"]
    below = timeline["date"][short & (timeline["outcome"] > 0)]
    if len(below) and not (study.assumed.net or study.market.signed):
        yield Caveat(
            "negative_baseline",
            f"Media is credited with more than all of {study.outcome} in {len(below)} of "
            f"{len(timeline)} {study.market.step}s, first on {below.iloc[0]:%Y-%m-%d}. "
            + _advice(study),
            everyone if len(below) > _FEW_PERIODS * len(timeline) else (),
        )


def _advice(study: Study) -> str:
    advice = (
        "Spend that rises with demand looks like this. Add what drives demand as `controls`, or "
        "anchor a channel with `lift_tests` or `priors`."
    )
    unused = study.unused()
    return f"{advice} The model does not use {listing(unused)}." if unused else advice


def _lasting(study: Study, media: MediaEffects) -> Iterator[Caveat]:
    lasts = (media.parameter("tail_share") > _MOSTLY_LATE).mean(axis=0) > 0.5
    if study.assumed.stock > 0.5 and (names := tuple(np.array(study.channels)[lasts].tolist())):
        yield Caveat(
            "lasting_effects",
            f"{study.outcome} is taken to come from customers who stay, so the effects of "
            f"{in_full(names)} are assumed to last for months. ROIs count what was paid within the "
            "data. New customers as the outcome would give a sharper answer. If customers do not "
            "stay, set `stock` to false.",
            names,
        )


def _identification(study: Study) -> Iterator[Caveat]:
    market, names = study.market, np.array(study.channels)
    seen = market.observed
    exposure = standardised(market.observed_exposure, market)[seen]
    if constant := tuple(names[~exposure.any(axis=0)]):
        yield Caveat(
            "not_identifiable",
            f"Not identifiable: {listing(constant)} never changes, so it cannot be told from the "
            "baseline. Its answer comes from the prior and the other channels.",
            constant,
        )
    terms = np.concatenate([market.controls, market.candidates], axis=2)
    others = np.hstack([exposure, standardised(terms, market)[seen]])
    labels = [*study.channels, *study.control_terms, *study.candidate_terms]
    correlation = np.abs(exposure.T @ others) / len(exposure)
    groups = {tuple(np.flatnonzero(row > _TWINS)) for row in correlation}
    for group in sorted(group for group in groups if len(group) > 1):
        members = [labels[k] for k in group]
        yield Caveat(
            "not_identifiable",
            f"Not identifiable one by one: {in_full(members)} move together. The data measures "
            "their sum, and the prior splits it.",
            tuple(name for name in members if name in study.channels),
        )


def _hidden_demand(study: Study, table: pd.DataFrame) -> Iterator[Caveat]:
    """Of the channels that have no lift test: it has settled this for the others."""
    inflated = table["if_independent"] > _INFLATED * table["estimate"]
    inflated &= ~np.isin(np.arange(len(table)), study.market.tested_channels)
    if names := tuple(table.index[inflated & (table["p_confounded"] > _FOLLOWS_DEMAND)]):
        yield Caveat(
            "follows_demand",
            f"{in_full(names)}: spend probably follows demand that is in no column. The ROI has "
            "been lowered and its interval widened for that. A lift test would settle it; if the "
            "spend was fixed in advance, list the channel under `planned`.",
            names,
        )
