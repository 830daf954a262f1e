"""A readout of five metrics beside tea-tasting: agreement, then time and memory.

python benchmarks/readout_peer.py PEER agreement | speed [USERS]
"""

import json
import sys

from timing import side_by_side, time_snippet

USERS = """
import numpy as np
rng, count = np.random.default_rng(0), {count}
habit, treated = rng.gamma(2, 0.5, count), rng.integers(2, size=count)
columns = {{"user": np.arange(count), "variant": treated}}
for period, lift in (("_before", 0), ("", 0.02)):
    sessions = columns["sessions" + period] = 1 + rng.poisson(2 * habit)
    orders = columns["orders" + period] = rng.binomial(sessions, 0.2 * (1 + lift * treated))
    columns["revenue" + period] = orders * rng.lognormal(2, 0.5, count)
columns["latency"] = rng.lognormal(5, 0.3, count)
import {library}
frame = {library}.DataFrame(columns)
del columns, habit, treated, sessions, orders
"""
OURS = """uncurse.rank(
    frame, label="variant", control="0", outcome="revenue", guardrails="latency=+1%",
    outcomes=["sessions", "orders", "orders/sessions"], covariates="*_before",
)"""
THEIRS = """tt.Experiment(
    revenue=tt.Mean("revenue", "revenue_before"),
    sessions=tt.Mean("sessions", "sessions_before"),
    orders=tt.Mean("orders", "orders_before"),
    rate=tt.RatioOfMeans("orders", "sessions", "orders_before", "sessions_before"),
    latency=tt.Mean("latency"),
).analyze(frame)"""
METRICS = {
    "Mean": ("revenue", None, "revenue", None, None, None),
    "Mean, CUPED": ("revenue", "revenue_before", "revenue", None, "revenue_before", None),
    "Ratio": ("orders/sessions", None, "orders", "sessions", None, None),
    "Ratio, CUPED": (
        *("revenue/sessions", "revenue_before/sessions_before"),
        *("revenue", "sessions", "revenue_before", "sessions_before"),
    ),
}


def agreement(peer, count=100_000):
    users = USERS.format(count=count, library="pandas")
    print("| Metric | Lift | Interval's ends | Relative interval's ends |, in standard errors")
    for name, (outcome, covariate, *columns) in METRICS.items():
        ours = time_snippet(
            f"row = uncurse.rank(frame, label='variant', control='0', outcome={outcome!r}, "
            f"covariates={[covariate] if covariate else []}).metrics.iloc[0]\n"
            "print(row[['lift', 'lift_low', 'lift_high', 'relative_lift_low', "
            "'relative_lift_high', 'se', 'control']].astype(float).tolist())",
            users + "import uncurse",
        )
        theirs = time_snippet(
            f"metric = tt.RatioOfMeans(*{columns}, confidence_level=0.9)\n"
            "row = tt.Experiment(metric=metric).analyze(frame)['metric']\n"
            "print([float(x) for x in (row.effect_size, row.effect_size_ci_lower, "
            "row.effect_size_ci_upper, row.rel_effect_size_ci_lower, "
            "row.rel_effect_size_ci_upper)])",
            users + "import tea_tasting as tt",
            peer,
        )
        *own, se, control = json.loads(ours.output)
        gaps = [abs(a - b) / se for a, b in zip(own, json.loads(theirs.output), strict=True)]
        print(f"| {name} | {gaps[0]:.0e} | {max(gaps[1:3]):.0e} | {max(gaps[3:]) * control:.0e} |")


def speed(peer, count=5_000_000):
    """Peak memory includes the frame and its making."""
    for library in ("polars", "pandas"):
        users = USERS.format(count=count, library=library)
        timings = {
            "uncurse": time_snippet(OURS, users + "import uncurse", repeats=5),
            "tea-tasting": time_snippet(THEIRS, users + "import tea_tasting as tt", peer, 5),
        }
        side_by_side(f"Five metrics of {count:,} users, in a {library} frame", timings)


if __name__ == "__main__":
    {"agreement": agreement, "speed": speed}[sys.argv[2]](sys.argv[1], *map(int, sys.argv[3:]))
