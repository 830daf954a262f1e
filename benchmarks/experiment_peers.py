"""`experiment` beside other tools: power at equal false-lift rates, and time.

python benchmarks/experiment_peers.py PEER power DATA [RUNS]
python benchmarks/experiment_peers.py PEER speed [SECONDS_TO_READ SECONDS_TO_DESIGN]

PEER is a Python with causalpy 0.9.0, nutpie, augsynth-py 0.6.0 and geoexp 0.3.0. CausalPy needs an
older PyMC than the other peers do, so it has an environment of its own.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from experiment_cases import DAILY, panels, sales
from geo_panels import as_table

import uncurse
from uncurse.stats.geo.design import split
from uncurse.stats.geo.imitation import Window
from uncurse.stats.geo.lift import measure
from uncurse.stats.geo.rivals import RIVALS, lift_by

SCRIPT = Path(__file__).with_name("experiment_peer.py")
TREATED = 4
BARS = {"uncurse": 1.0, "CausalPy": 1.645, "augsynth": -0.1}
"""The score above which each tool claims a lift at a stated 10%."""
PLANTED = {
    "matched markets, untreated half": (35, 0.08),
    "Womply, as an index": (30, 0.05),
    "plain": (104, 0.025),
    "seasons": (104, 0.035),
    "all at once": (104, 0.04),
}
"""The periods of history that every tool gets, and the lift."""


def power_at_ten_percent(scores):
    """`scores` is (runs, without and with the lift). Ties at the bar are split at random."""
    null, lifted = (scores + 1e-12 * np.random.default_rng(0).random(scores.shape)).T
    return np.mean(lifted > np.quantile(null, 0.9))


def own_scores(draw, history, planted, runs):
    """The cases, and by tool (runs, without and with the lift, its own test and its estimate)."""
    rng, cases, scores = np.random.default_rng(99), [], defaultdict(list)
    for _ in range(runs):
        outcome, year, start, length = draw(rng)
        controls, target = split(outcome[:, start - history : start + length], np.arange(TREATED))
        cases.append(np.vstack([target, controls]))
        window = Window(history, length, year)
        total, lift = target[window.periods].sum(), measure(controls, target, window)
        lifts = np.array([[0], [planted * total]])
        scores["uncurse"].append(abs(lift.estimate + lifts) / [lift.margin(0.9)[0], total])
        for rival, estimator in RIVALS.items():
            error = lift_by(estimator, controls, target, window)
            scores[rival].append(abs(error + lifts) / [np.nan, total])
    return cases, scores


def power(peer, data, runs=100):
    draws, found = panels(data), {}
    with tempfile.TemporaryDirectory() as folder:
        files = {name: Path(folder, f"{number}.npz") for number, name in enumerate(PLANTED)}
        for name, (history, planted) in PLANTED.items():
            cases, found[name] = own_scores(draws[name], history, planted, int(runs))
            np.savez(files[name], cases=cases, start=history, planted=planted)
        subprocess.run([peer, SCRIPT, "power", *files.values()], check=True)
        for name, file in files.items():
            found[name] |= dict(np.load(file))
    print(
        "Power by its own test / by its estimate's size (its own false lifts)", *PLANTED, sep=" | "
    )
    for tool in found["plain"]:
        cells = []
        for scores in (np.array(each[tool]) for each in found.values()):
            cell = f"{power_at_ten_percent(scores[..., 1]):.0%}"
            if tool in BARS:
                false = np.mean(scores[:, 0, 0] > BARS[tool])
                cell = f"{power_at_ten_percent(scores[..., 0]):.0%} / {cell} ({false:.0%})"
            cells.append(cell)
        print(tool, *cells, sep=" | ")


def speed(peer, reading=6, designing=25):
    """200 regions by 730 days. A peer that passes the limit is stopped."""
    outcome = sales(replace(DAILY, regions=200, periods=730), np.random.default_rng(0))
    table = as_table("D", sales=outcome, spend=0.05 * outcome)
    test = {"treated": [f"R{n:02}" for n in range(20)], "start": table["date"].iloc[702].date()}
    for name, options in ("read", test), ("read", test), ("design", {"spend": "spend"}):
        began = time.perf_counter()
        getattr(uncurse.experiment, name)(table, outcome="sales", **options)
        print(f"uncurse experiment {name}: {time.perf_counter() - began:.2f} s", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "panel.npz")
        np.savez(file, outcome=np.vstack([outcome[:20].sum(axis=0), outcome[20:]]), start=702)
        for tool in "CausalPy", "augsynth-py", "geoexp":
            command = [peer, SCRIPT, "timed", file, tool]
            with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as child:
                child.stdout.readline()
                limit = float(designing if tool == "geoexp" else reading)
                try:
                    print(f"{tool}: {float(child.communicate(timeout=limit)[0].split()[-1]):.1f} s")
                except subprocess.TimeoutExpired:
                    os.killpg(child.pid, signal.SIGKILL)
                    print(f"{tool}: over {limit:g} s", flush=True)


if __name__ == "__main__":
    peer, study, *rest = sys.argv[1:]
    {"power": power, "speed": speed}[study](peer, *rest)
