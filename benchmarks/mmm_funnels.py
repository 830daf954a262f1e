"""How well `drives` finds a feeding channel's total ROI, on simulated businesses.

python benchmarks/mmm_funnels.py [BUSINESSES] [WORLD ...]
"""

import sys

import pandas as pd

import uncurse
from uncurse.jobs.demo.run import business_table
from uncurse.media.synthetic.business import CANDIDATE_NAMES, CONTROL_NAMES
from uncurse.media.synthetic.funnel import simulate_funnel

WORLDS = {
    "bursts": {},
    "follows_demand": {"regime": "hidden_demand"},
    "always_on": {"flighted": False},
    "no_link": {"share": 0.0},
}


def trial(seed, world):
    truth = simulate_funnel(seed, **WORLDS[world])
    table = business_table(truth.business)
    feeder, fed = table.columns[[2 + truth.feeder, 2 + truth.fed]]
    roles = {"spend": "spend_*", "controls": CONTROL_NAMES, "candidates": CANDIDATE_NAMES}
    quick = {"grid": False, "workers": 1, "ess": 100, "seed": seed}
    result = uncurse.mmm(table, outcome="revenue", drives={feeder: fed}, **roles, **quick)
    truths = {
        "true_total": truth.total_roi,
        "true_indirect": truth.indirect_roi,
        "true_extra_cost": truth.extra_cost,
    }
    spend = table[feeder].sum()
    unlinked = result.table["contribution"][feeder] / spend
    return {**result.funnels.loc[feeder], **truths, "spend": spend, "unlinked": unlinked}


def summary(found):
    def held(name, low, high):
        return found[f"true_{name}"].between(found[low], found[high]).mean()

    truth = found["true_total"].mean()
    missed = found["total"] - found["true_total"]
    extra = (found[["extra_cost", "true_extra_cost"]].T / found["spend"]).mean(axis=1)
    return {
        "businesses": len(found),
        "total / truth": found["total"].mean() / truth,
        "its standard error": missed.sem() / truth,
        "without drives / truth": found["unlinked"].mean() / truth,
        "total held": held("total", "total_low", "total_high"),
        "indirect held": held("indirect", "indirect_low", "indirect_high"),
        "indirect": found["indirect"].mean(),
        "true indirect": found["true_indirect"].mean(),
        "extra cost per unit": extra["extra_cost"],
        "true extra cost": extra["true_extra_cost"],
        "extra cost held": held("extra_cost", "extra_cost_low", "extra_cost_high"),
    }


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 40
    for world in sys.argv[2:] or WORLDS:
        found = pd.DataFrame([trial(seed, world) for seed in range(count)])
        print(world, pd.Series(summary(found)).round(2).to_string(), sep="\n", flush=True)
