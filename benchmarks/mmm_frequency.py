"""How often the best frequency and the ROI lie in their intervals, on simulated businesses.

python benchmarks/mmm_frequency.py [BUSINESSES] [WORLD ...]
"""

import sys

import numpy as np
import pandas as pd

import uncurse
from uncurse.jobs.demo.run import business_table
from uncurse.media.synthetic.business import CANDIDATE_NAMES, CONTROL_NAMES
from uncurse.media.synthetic.reach import simulate_reach

WORLDS = {"hill": {}, "strong_weibull": {"foreign": True, "roi": 4.0}}
EDGE = 1.000001
"""A truth at the edge of the frequencies tried differs from the fit's edge by rounding."""


def trial(seed, world):
    truth = simulate_reach(seed, **WORLDS[world])
    table = business_table(truth.business).assign(people=truth.reach, times=truth.frequency)
    name = table.columns[2 + truth.channel]
    roles = {"spend": "spend_*", "controls": CONTROL_NAMES, "candidates": CANDIDATE_NAMES}
    roles |= {"reach": {name: "people"}, "frequency": {name: "times"}}
    result = uncurse.mmm(table, outcome="revenue", **roles, grid=False, workers=1, ess=100)
    best, roi = result.frequencies.loc[name], result.table.loc[name]
    true_roi = truth.business.roi[truth.channel]
    return {
        "best frequency held": best["low"] / EDGE <= truth.best <= best["high"] * EDGE,
        "its error, as a log": abs(np.log(best["estimate"] / truth.best)),
        "that of keeping today's": abs(np.log(best["frequency"] / truth.best)),
        "interval / range tried": np.log(best["high"] / best["low"])
        / np.log(best["highest"] / best["lowest"]),
        "ROI held": roi["low"] <= true_roi <= roi["high"],
        "ROI": roi["estimate"],
        "true ROI": true_roi,
    }


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 40
    for world in sys.argv[2:] or WORLDS:
        found = pd.DataFrame([trial(seed, world) for seed in range(count)])
        print(world, found.mean().round(2).to_string(), sep="\n", flush=True)
