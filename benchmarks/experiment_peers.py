"""`experiment` beside other tools: power at equal false-lift rates, and time.

python benchmarks/experiment_peers.py PEER power DATA [RUNS [FOLDER]]
python benchmarks/experiment_peers.py PEER speed [SECONDS_TO_READ SECONDS_TO_DESIGN]

PEER is a Python with experiment_peers.txt. FOLDER keeps the peers' scores for the next run.
"""

import importlib
import os
import signal
import subprocess
import sys
import tempfile
import time
import zlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from experiment_cases import DAILY, panels, sales
from experiment_peer import TIMED, TIMED_REGIONS
from geo_panels import as_table

import uncurse
from uncurse.stats.geo.design import split
from uncurse.stats.geo.imitation import Window
from uncurse.stats.geo.lift import measure
from uncurse.stats.geo.rivals import RIVALS, lift_by

SCRIPT = Path(__file__).with_name("experiment_peer.py")
TREATED = 4
BARS = {
    "uncurse": 1.0,
    "CausalPy": 1.645,
    "augsynth-py, plain": -0.1,
    "augsynth-py, ridge": -0.1,
    "Meridian GeoX": -0.1,
}
"""The score above which each tool claims a lift at a stated 10%."""
PLANTED = {
    "matched markets, untreated half": (35, 0.05),
    "Womply, as an index": (30, 0.05),
    "plain": (104, 0.02),
    "seasons": (104, 0.035),
    "all at once": (104, 0.04),
}
"""The periods of history that every tool gets, and the lift, which is up and down by turns."""


def power_at_ten_percent(scores):
    """`scores` is (..., runs, without and with the lift). Ties at the bar are split at random."""
    scores = scores + 1e-12 * np.random.default_rng(0).random(scores.shape)
    return np.mean(scores[..., 1] > np.quantile(scores[..., 0], 0.9, axis=-1)[..., None], axis=-1)


def own_scores(draw, history, planted):
    """The cases, and by tool (runs, without and with the lift, its own test and its estimate)."""
    rng, cases, scores = np.random.default_rng(99), [], defaultdict(list)
    for part in planted:
        outcome, year, start, length = draw(rng)
        controls, target = split(outcome[:, start - history : start + length], np.arange(TREATED))
        cases.append(np.vstack([target, controls]))
        window = Window(history, length, year)
        total, lift = target[window.periods].sum(), measure(controls, target, window)
        lifts = np.array([[0], [part * total]])
        scores["uncurse"].append(abs(lift.estimate + lifts) / [lift.margin(0.9)[0], total])
        for rival, estimator in RIVALS.items():
            error = lift_by(estimator, controls, target, window)
            scores[rival].append(abs(error + lifts) / [np.nan, total])
    return np.array(cases), scores


def all_scores(peer, data, runs, folder):
    """By tool, (panels, runs, 2, 2). Peers' scores of the same cases are taken from `folder`."""
    draws, found, files = panels(data), [], []
    for name, (history, size) in PLANTED.items():
        planted = np.resize([size, -size], runs)
        cases, scores = own_scores(draws[name], history, planted)
        file = Path(folder, f"{name} {zlib.crc32(cases.tobytes() + planted.tobytes()):08x}.npz")
        if not file.exists():
            np.savez(file, cases=cases, start=history, planted=planted)
        found.append(scores)
        files.append(file)
    subprocess.run([peer, SCRIPT, "power", *files], check=True)
    found = [dict(np.load(file)) | own for file, own in zip(files, found, strict=True)]
    return {tool: np.array([each[tool] for each in found]) for tool in (*BARS, *RIVALS)}


def power(peer, data, runs=200, folder=None):
    with tempfile.TemporaryDirectory() as scratch:
        found = all_scores(peer, data, int(runs), folder or scratch)
    again = np.random.default_rng(0).integers(int(runs), size=(500, int(runs)))
    for kind, title in enumerate(["By its own test (false lifts at 10%)", "By its estimate"]):
        print(f"\n{title}", *PLANTED, "Mean", "Behind uncurse", sep=" | ")
        for tool in found if kind else BARS:
            scores = found[tool][..., kind]
            powers = power_at_ten_percent(scores)
            cells = [f"{each:.0%}" for each in powers]
            if not kind:
                false = np.mean(scores[..., 0] > BARS[tool], axis=1)
                cells = [f"{cell} ({rate:.0%})" for cell, rate in zip(cells, false, strict=True)]
            both = np.array([found["uncurse"][..., kind], scores])
            lead = -100 * np.diff(power_at_ten_percent(both).mean(axis=1)).item()
            error = (
                100 * np.diff(power_at_ten_percent(both[:, :, again]).mean(axis=1), axis=0).std()
            )
            print(tool, *cells, f"{powers.mean():.0%}", f"{lead:z.0f} ± {error:.0f}", sep=" | ")


def peer_seconds(command, limit):
    """None if it passes the limit, which starts after its imports."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as child:
        child.stdout.readline()
        try:
            printed = child.communicate(timeout=limit)[0]
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            return None
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return float(printed.split()[-1])


def speed(peer, reading=8, designing=25):
    """200 regions by 730 days, in memory. Each tool is timed on its first call, after imports."""
    outcome = sales(replace(DAILY, regions=200, periods=730), np.random.default_rng(0))
    table = as_table("D", sales=outcome, spend=0.05 * outcome)
    test = {
        "treated": [f"R{n:02}" for n in range(TIMED_REGIONS)],
        "start": table["date"][702].date(),
    }
    jobs = {"read": (test, float(reading)), "design": ({"spend": "spend"}, float(designing))}
    print("| Job | Tool | Time | Over ours |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "panel.npz")
        np.savez(file, outcome=outcome, start=702)
        for job, (options, limit) in jobs.items():
            importlib.import_module(f"uncurse.jobs.experiment.{job}")
            call, began = getattr(uncurse.experiment, job), time.perf_counter()
            call(table, outcome="sales", **options)
            ours = time.perf_counter() - began
            print(f"| {job} | uncurse | {ours:.2f} s | |", flush=True)
            for tool in TIMED[job]:
                seconds = peer_seconds([peer, SCRIPT, "timed", file, job, tool], limit)
                over, seconds = "over " * (seconds is None), seconds or limit
                cells = f"{over}{seconds:.3g} s | {over}{seconds / ours:.1f}x"
                print(f"| {job} | {tool} | {cells} |", flush=True)


if __name__ == "__main__":
    peer, study, *rest = sys.argv[1:]
    {"power": power, "speed": speed}[study](peer, *rest)
