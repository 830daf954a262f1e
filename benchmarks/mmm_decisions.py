"""Regional ROIs and lift tests, against simulated truth.

Usage: python benchmarks/mmm_decisions.py {regions,peaks,lift} [BUSINESSES]
"""

import sys

import numpy as np
import pandas as pd
from mmm_honesty import analyse
from mmm_speed import panel_table

import uncurse
from uncurse.jobs.demo.run import business_table
from uncurse.media.synthetic.business import simulate_business
from uncurse.media.synthetic.panel import simulate_panel, with_peak


def regions(count=24):
    """30 regions x 104 weeks x 4 channels; in every other panel, one is bought only nationally."""
    frames, national = [], []
    for seed in range(int(count)):
        panel = simulate_panel(seed, 30, 104, 4, national_channels=seed % 2)
        table = panel_table(panel)
        candidates = panel.candidates.reshape(len(table), -1)
        table = table.join(pd.DataFrame(candidates).add_prefix("candidate_"))
        result = uncurse.mmm(
            table, outcome="revenue", geo="geo", population="population", spend="spend_*",
            controls="control_*", candidates="candidate_*", grid=False, ess=200, workers=1,
        )  # fmt: skip
        frames.append(result.regions.assign(truth=panel.regional_roi.T.ravel(), panel=seed))
        national.append(result.table.assign(truth=panel.roi))
    rows, whole = pd.concat(frames, ignore_index=True), pd.concat(national)
    alone = (rows["raw"] - rows["truth"]).abs() <= 1.645 * rows["raw_se"]
    print(f"national coverage {whole['truth'].between(whole['low'], whole['high']).mean():.1%}")
    print(
        f"regional coverage {rows['truth'].between(rows['low'], rows['high']).mean():.1%}", end=""
    )
    print(f"; unpooled {alone.mean():.1%}")
    for name in ("estimate", "raw"):
        top = rows.sort_values(name, ascending=False).groupby(["panel", "channel"]).head(10)
        rmse = np.sqrt(((rows[name] - rows["truth"]) ** 2).mean())
        claimed = top[name].sum() / top["truth"].sum()
        print(f"{name}: top ten claimed / true {claimed:.3f}; RMSE {rmse:.2f}")


def peaks(count=12):
    """12 regions x 104 weeks x 3 channels, with a sharp peak whose height differs by region."""
    panels = [with_peak(simulate_panel(k, 12, 104, 3), k) for k in range(200, 200 + int(count))]
    for growth in (True, False):
        frames = {"national": [], "regional": []}
        for panel in panels:
            result = uncurse.mmm(
                panel_table(panel), outcome="revenue", geo="geo", population="population",
                spend="spend_*", controls="control_*", growth=growth, grid=False, ess=100,
                workers=1,
            )  # fmt: skip
            frames["national"].append(result.table.assign(truth=panel.roi))
            frames["regional"].append(result.regions.assign(truth=panel.regional_roi.T.ravel()))
        for name, each in frames.items():
            rows = pd.concat(each)
            rmse = np.sqrt(((rows["estimate"] - rows["truth"]) ** 2).mean())
            held = rows["truth"].between(rows["low"], rows["high"]).mean()
            print(f"{growth=} {name}: RMSE {rmse:.2f}; coverage {held:.1%}", flush=True)


def lift(count=60):
    """An eight-week holdout of the first channel, measured to 10% or 25% of its true lift."""
    errors = []
    for seed in range(int(count)):
        business = simulate_business(seed, hidden_demand=0.3)
        rng = np.random.default_rng(seed)
        start = int(rng.integers(20, 140))
        weeks, dark = slice(start, start + 8), business.spend.copy()
        dark[weeks, 0] = 0
        true_lift = (business.contribution() - business.contribution(dark))[weeks, 0].sum()
        found = [analyse(business, grid=False, ess=300).table.iloc[0]]
        for precision in (0.1, 0.25):
            test = {
                "channel": [business_table(business).columns[2]],
                "start": [business.dates[start]],
                "end": [business.dates[start + 7]],
                "spend_change": [business.spend[weeks, 0].sum()],
                "lift": [true_lift * (1 + precision * rng.normal())],
                "se": [precision * true_lift],
            }
            found.append(
                analyse(business, grid=False, ess=300, lift_tests=pd.DataFrame(test)).table.iloc[0]
            )
        truth = business.roi[0]
        errors.append(
            [(row["estimate"] - truth, row["low"] <= truth <= row["high"]) for row in found]
        )
    for title, (bias, coverage) in zip(
        ("no test", "test to 10%", "test to 25%"), np.mean(errors, 0), strict=True
    ):
        print(f"{title}: bias in ROI {bias:+.2f}, coverage {coverage:.0%}")


if __name__ == "__main__":
    {"regions": regions, "peaks": peaks, "lift": lift}[sys.argv[1]](*sys.argv[2:])
