"""Direct, indirect and total ROI of the channels that feed others."""

from dataclasses import fields, replace
from graphlib import CycleError

import numpy as np
import pandas as pd

from uncurse.errors import InputError, listing
from uncurse.findings import Caveat, Findings
from uncurse.jobs.mmm.beliefs import named_pairs, place_of
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.study import Study
from uncurse.media.effects import evenly
from uncurse.media.fitted import FittedModel
from uncurse.media.funnels.funnel import Funnel, affordable_draws, only_channels, upstream_first
from uncurse.media.funnels.link import Link
from uncurse.stats.arrays import Floats
from uncurse.stats.intervals import interval
from uncurse.tables import Table

_STREAM, _NUDGE = 15, 1e-3


def declared_links(table: Table, study: Study, options: Options) -> list[tuple[int, int]]:
    """Each feeder's place among the channels, with that of a channel that it feeds."""
    pairs = []
    for feeder, fed in named_pairs("drives", options.drives, "FEEDER=FED"):
        for name in [fed] if isinstance(fed, str) else fed:
            first, second = (
                place_of(table, "drives", each.strip(), study.channels, "is no channel")
                for each in (feeder, name)
            )
            pairs.append((first, second))
    try:
        upstream_first(pairs)
    except CycleError as error:
        circle = " feeds ".join(study.channels[c] for c in error.args[1])
        raise InputError(f"`drives` runs in a circle: {circle}. Keep the stronger link.") from None
    exposure = study.market.observed_exposure.sum(axis=0)[study.market.observed.any(axis=0)]
    for place, _ in pairs:
        if np.ptp(exposure[:, place]) <= 1e-6 * exposure[:, place].max():
            raise InputError(
                f"`drives` names '{study.channels[place]}', which never changes, so nothing shows "
                "what it feeds."
            )
    return list(dict.fromkeys(pairs))


def saved_funnel(found: Findings) -> Funnel | None:
    names = [field.name for field in fields(Link)][2:]
    links = (
        Link(feeder, fed, *(found.arrays[f"funnel.{n}.{name}"] for name in names))
        for n, (feeder, fed) in enumerate(found.facts.get("funnel_links", ()))
    )
    return Funnel(tuple(links)) if "funnel_links" in found.facts else None


def with_funnels(
    found: Findings,
    study: Study,
    fitted: FittedModel,
    pairs: list[tuple[int, int]],
    options: Options,
) -> Findings:
    """A feeder's ROI, and all that follows from it, becomes its total. Contributions stay the
    model's own, so that they still add up to media's."""
    if not pairs:
        return found
    market, level = study.market, options.level
    rng = np.random.default_rng(np.random.SeedSequence(options.seed, spawn_key=(_STREAM,)))
    funnel = Funnel.fit(market, fitted.media, pairs, rng)
    few = fitted.take(evenly(len(fitted), affordable_draws(market)))
    table, curves = found.frames["table"].copy(), found.frames["curves"].copy()
    ends = ["", "_low", "_high"]
    table[[f"direct{end}" for end in ends]] = table[["estimate", "low", "high"]]
    multiples = np.r_[curves["multiple"].unique(), 1.0, 1 + _NUDGE]
    caused, rows = few.reported * market.total_outcome, {}
    for c in funnel.feeders:
        name, spend = study.channels[c], study.spend[c]
        through = funnel.indirect(market, few, c)
        indirect, cost, stirred = (
            each.sum(axis=1) @ through.basis(multiples).T
            for each in (through.outcome, through.cost, through.stirred)
        )
        direct = only_channels(few.media, [c]).contributions(market, multiples)[:, c].sum(axis=1)
        # The few draws are scaled to the table's mean, so that the parts add up exactly.
        direct *= table["contribution"].iloc[c] / (direct[:, -2].mean() or 1.0)
        # Demand that it stirs up would come even if the fed channels were held as they were.
        direct, indirect, total = direct + stirred, indirect - stirred, direct + indirect
        caused[:, c] = total[:, -2]
        rows[name] = _parts(direct[:, -2], indirect[:, -2], cost[:, -2], spend, level)
        marginal = (total[:, -1] - total[:, -2]) / _NUDGE / spend
        own = interval(caused[:, c] / spend, level) | interval(marginal, level, "marginal")
        if study.money and study.paid[c]:
            own["p_payback"] = (options.margin * caused[:, c] > spend + cost[:, -2]).mean()
        own |= interval(direct[:, -2] / spend, level, "direct")
        for column, value in own.items():
            table.loc[name, column] = float(value)
        for column, values in interval(total[:, :-2], level).items():
            curves.loc[curves["channel"] == name, column] = values
    parts = pd.DataFrame(rows, dtype=float).T
    table[["indirect", "total", "extra_cost"]] = parts[["indirect", "total", "extra_cost"]]
    table = table.fillna({"indirect": 0 * table["estimate"], "total": table["estimate"]})
    table["extra_cost"] = table["extra_cost"].fillna(0.0)
    table[["cost", "cost_low", "cost_high"]] = 1 / table[["estimate", "high", "low"]]
    beats, roi = found.frames["beats"], (caused / study.spend)[:, study.paid]
    if roi.size:
        on_top = roi == roi.max(axis=1, keepdims=True)
        table.loc[study.paid, "p_best"] = (on_top / on_top.sum(axis=1, keepdims=True)).mean(axis=0)
        above = (1 + np.sign(roi[:, :, None] - roi[:, None, :]).mean(axis=0)) / 2
        beats = beats.where(beats.isna(), above)
    links = _links(study, funnel, level)
    frames = {"table": table, "curves": curves, "beats": beats, "funnels": parts, "links": links}
    arrays = {
        f"funnel.{n}.{field.name}": getattr(link, field.name)
        for n, link in enumerate(funnel.links)
        for field in fields(Link)[2:]
    }
    return replace(
        found,
        frames={**found.frames, **frames},
        facts={**found.facts, "funnel_links": [[each.feeder, each.fed] for each in funnel.links]},
        arrays={**found.arrays, **arrays},
        caveats=(*found.caveats, *_doubts(links)),
    )


def _parts(
    direct: Floats, indirect: Floats, cost: Floats, spend: float, level: float
) -> dict[str, Floats]:
    draws = {
        "direct": direct / spend,
        "indirect": indirect / spend,
        "total": (direct + indirect) / spend,
        "indirect_contribution": indirect,
        "extra_cost": cost,
        "with_cost": (direct + indirect) / (spend + cost.clip(0)),
    }
    return {k: v for name, each in draws.items() for k, v in interval(each, level, name).items()}


def _links(study: Study, funnel: Funnel, level: float) -> pd.DataFrame:
    """`estimate` is the share of the fed channel's exposure that the link brings."""
    market, rows = study.market, []
    counted = (market.observed & market.window) * market.spans
    for link in funnel.links:
        own = market.exposure_rates[..., link.feeder]
        induced = np.array([link.induced(w, own)[0] for w in range(len(link.lags))])
        whole = (market.exposure_rates[:, market.max_lag :, link.fed] * counted).sum()
        share = (induced[..., market.max_lag :] * counted).sum(axis=(1, 2)) / (whole or np.nan)
        names = {"channel": study.channels[link.feeder], "feeds": study.channels[link.fed]}
        lag = (link.lags @ np.arange(link.lags.shape[1])).mean()
        rows.append(names | interval(share.clip(max=1), level) | {"mean_lag": lag})
    return pd.DataFrame(rows)


def _doubts(links: pd.DataFrame) -> list[Caveat]:
    unclear = links[links["low"] <= 0]
    pairs = listing(unclear["channel"] + " feeds " + unclear["feeds"])
    message = (
        f"The data does not show that {pairs}. The indirect ROI allows for that, and is negative "
        "where one channel seems to take the other's place."
    )
    return [Caveat("weak_link", message, tuple(unclear["channel"].unique()))] * bool(len(unclear))
