"""How near the ROIs of campaigns come to the truth, beside no pooling and full pooling.

python benchmarks/mmm_campaigns.py WORLD [BUSINESSES [FIRST_SEED]]   WORLD is a key of WORLDS
python benchmarks/mmm_campaigns.py time [REPEATS]
"""

import sys
import tempfile
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd

import uncurse
from uncurse.media.synthetic.business import simulate_business
from uncurse.media.synthetic.curves import LEAD_IN


@dataclass(frozen=True)
class World:
    campaigns: int = 8
    """In each of five channels."""
    weeks: tuple[int, int] = (4, 40)
    """How long a campaign runs. The first of each channel never stops."""
    spread: tuple[float, float] = (0.2, 0.8)
    """Each business's deviation of log effectiveness lies evenly between these."""
    dead: float = 0.0
    """The share of campaigns that do nothing, which the model's prior does not expect."""
    own_curves: bool = False
    """Whether each campaign saturates by itself, against the model."""
    planned: bool = False
    """Whether the analyst declares, as is true, that no spend follows hidden demand."""
    regime: str = "typical"


WORLDS = {
    "typical": World(),
    "planned": World(planned=True),
    "hidden_demand": World(regime="hidden_demand"),
    "alike": World(spread=(0, 0)),
    "some_dead": World(dead=0.25),
    "own_curves": World(own_curves=True),
    "many": World(campaigns=100, weeks=(1, 8)),
}
OPTIONS = {"outcome": "revenue", "controls": "demand,price", "candidates": "rival,promotion"}
OPTIONS |= {"grid": False, "workers": 1}


def simulate(seed, world):
    """The sales table, the export, and each campaign's true ROI."""
    business, rng = simulate_business(seed, world.regime), np.random.default_rng([seed, 1])
    media, periods = business.media, len(business.dates)
    caused, spread = business.contribution(), rng.uniform(*world.spread)
    outcome, rows, truth = business.outcome - caused.sum(axis=1), [], {}
    weeks = np.arange(-LEAD_IN, periods)
    for c, curve in enumerate(media.curves):
        budget = np.r_[media.earlier_spend[:, c], business.spend[:, c]]
        starts = rng.choice(np.flatnonzero(business.spend[:, c]), world.campaigns)[:, None]
        running = (weeks >= starts) & (weeks < starts + rng.integers(*world.weeks, starts.shape))
        running[0] = True
        weights = (
            running * rng.lognormal(0, 0.6, starts.shape) * rng.lognormal(0, 0.2, running.shape)
        )
        spend = budget * weights / weights.sum(axis=0)
        if world.own_curves:
            typical = spend.sum(axis=1) / (spend > 0).sum(axis=1)
            parts = [
                curve.response(own / size) * size for own, size in zip(spend, typical, strict=True)
            ]
            parts = np.array(parts) * caused[:, c].sum() / np.sum(parts)
        else:
            stock = np.array([np.convolve(own, curve.lag_weights, "valid") for own in spend])
            parts = caused[:, c] * stock / stock.sum(axis=0).clip(1e-300)
        effectiveness = rng.lognormal(-(spread**2) / 2, spread, len(spend))
        effectiveness *= (rng.random(len(spend)) >= world.dead) / (1 - world.dead)
        outcome = outcome + effectiveness @ parts
        for k, own in enumerate(spend[:, LEAD_IN:]):
            # The spend whose effect has arrived: a late campaign has more to come.
            acted = np.convolve(spend[k], curve.lag_weights, "valid").sum() / sum(curve.lag_weights)
            truth[f"{c}.{k}x"] = effectiveness[k] * parts[k].sum() / acted
            labels = {"Channel": f"channel {c}", "Campaign": f"{c}.{k}x"}
            rows.append(pd.DataFrame({"Week": business.dates, **labels, "Cost": own})[own > 0])
    sales = pd.DataFrame({"Week": business.dates, "revenue": outcome})
    sales[["demand", "price"]] = business.controls
    sales[["rival", "promotion"]] = business.candidates[:, :2]
    return sales, pd.concat(rows), pd.Series(truth)


def analyse(seed, world):
    sales, export, truth = simulate(seed, world)
    planned = list(export["Channel"].unique()) * world.planned
    result = uncurse.mmm(
        sales, media=export, campaign="Campaign", planned=planned, ess=200, **OPTIONS
    )
    found = result.campaigns
    return found.assign(
        business=seed,
        truth=truth[found["campaign"]].to_numpy(),
        channel_roi=result.table["estimate"][found["channel"]].to_numpy(),
    )


def summarise(found):
    covered = (found["low"] <= found["truth"]) & (found["truth"] <= found["high"])
    by_business = covered.groupby(found["business"]).mean()
    print(f"coverage {covered.mean():.1%} (standard error {by_business.sem():.1%})")
    names = {"estimate": "partial pooling", "raw": "no pooling", "channel_roi": "full pooling"}
    for column, name in names.items():
        error = np.sqrt(((found[column] - found["truth"]) ** 2).mean())
        top = found.loc[found.groupby("business")[column].idxmax()]
        claimed = top[column].mean() / top["truth"].mean()
        unsure = (top[column] - claimed * top["truth"]).sem() / top["truth"].mean()
        print(
            f"{name}: RMSE {error:.2f}; its top campaign claims {claimed:.2f} (standard error "
            f"{unsure:.2f}) of a true {top['truth'].mean():.2f}"
        )
    top = found.loc[found.groupby("business")["estimate"].idxmax()]
    sums = found.assign(caused=found["truth"] * found["spend"]).groupby(["business", "channel"])
    channel = (sums["caused"].transform("sum") / sums["spend"].transform("sum"))[top.index]
    within = (top["estimate"] / top["channel_roi"]).mean() / (top["truth"] / channel).mean()
    print(
        f"the top campaign's channel claims {top['channel_roi'].mean() / channel.mean():.2f}, "
        f"and its lead over that channel {within:.2f}"
    )


def timings(repeats=3):
    """Median seconds of a fit with its report, in a warm process and without the grid."""
    print("| Campaigns | Processor: without, with | Clock: without, with |")
    for count, weeks in ((8, (4, 40)), (100, (1, 8)), (600, (1, 8))):
        sales, export, _ = simulate(0, World(campaigns=count, weeks=weeks))
        found = np.zeros((repeats + 1, 2, 2))
        for run in range(count > 8, repeats + 1):  # Only the first needs warming up.
            for k, campaign in enumerate([None, "Campaign"]):
                with tempfile.TemporaryDirectory() as out:
                    start = np.array([time.process_time(), time.perf_counter()])
                    uncurse.mmm(sales, media=export, campaign=campaign, out=out, **OPTIONS)
                    found[run, :, k] = [time.process_time(), time.perf_counter()] - start
        cells = (f"{without:.1f}, {both:.1f}" for without, both in np.median(found[1:], axis=0))
        print(f"| {5 * count:,} | {' | '.join(cells)} |", flush=True)


def accuracy(world, count=60, first=0):
    results = [analyse(seed, world) for seed in range(first, first + count)]
    summarise(pd.concat(results, ignore_index=True))


if __name__ == "__main__":
    name, numbers = sys.argv[1], map(int, sys.argv[2:])
    if name == "time":
        timings(*numbers)
    else:
        accuracy(WORLDS[name], *numbers)
