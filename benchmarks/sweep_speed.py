"""Time `uncurse sweep` beside arch, and at its largest.

Run it in an environment that has arch and uncurse, on one thread:

    OPENBLAS_NUM_THREADS=1 python benchmarks/sweep_speed.py [PART ...]

The parts are ours, arch, large and large_floats; the default is the first two. Run each large
part in a process of its own, since it reads that process's peak memory (on Linux).
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import uncurse


def timed(task, function):
    """The median of the calls that fit in a second."""
    times = []
    while sum(times) < 1:
        start = time.perf_counter()
        answer = function()
        times.append(time.perf_counter() - start)
    print(f"{task}: {np.median(times):.3f} s", flush=True)
    return answer


def losses():
    """200 close models on 2,000 examples; the baseline is one of the worst."""
    rng = np.random.default_rng(0)
    shifts = rng.normal(size=(2000, 8)) @ rng.normal(0, 0.06, (8, 200))
    frame = pd.DataFrame(
        (rng.normal(size=(2000, 1)) + shifts + rng.normal(0, 0.02, (2000, 200))) ** 2
    )
    frame = frame.add_prefix("m")
    return frame, frame.mean().sort_values().index[-20]


def time_ours():
    frame, baseline = losses()
    options = {"minimize": True, "baseline": baseline, "alpha": 0.1}
    result = timed("Python, 2,000 x 200", lambda: uncurse.sweep(frame, **options))
    print(f"  keeps {len(result.confidence_set)}, rejects {result.table['reject'].sum()}")
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "losses.csv"), index=False)
        words = [
            sys.executable,
            "-m",
            "uncurse",
            "sweep",
            path,
            "--minimize",
            "--baseline",
            baseline,
        ]
        timed("Shell, from CSV", lambda: subprocess.run(words, check=True, capture_output=True))
    rng = np.random.default_rng(0)
    for trials in (200, 20_000):
        table = pd.DataFrame({"accuracy": rng.normal(0.8, 0.02, trials), "x": rng.random(trials)})
        timed(
            f"One score each, {trials:,} trials",
            lambda table=table: uncurse.sweep(table, score="accuracy", n=2000, params="x"),
        )


def time_arch():
    from arch.bootstrap import MCS, StepM

    frame, baseline = losses()
    settings = {"size": 0.1, "reps": 1000, "block_size": 1, "bootstrap": "circular", "seed": 0}
    kept = MCS(frame, method="R", **settings)
    timed("arch confidence set", kept.compute)
    better = StepM(frame[baseline], frame.drop(columns=baseline), **settings)
    timed("arch step-down", better.compute)
    print(f"  keeps {len(kept.included)}, rejects {len(better.superior_models)}")


def time_large(kind=np.uint8):
    rng = np.random.default_rng(0)
    scores = np.empty((50_000, 10_000), dtype=kind)
    skill = rng.normal(200, 1.5, 10_000)
    for rows in np.split(scores, 500):
        rows[:] = rng.integers(256, size=rows.shape, dtype=np.uint8) < skill
        if kind is not np.uint8:
            rows *= rng.random((len(rows), 1))
    frame = pd.DataFrame(scores, copy=False)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    timed(f"50,000 x 10,000 of {kind.__name__}", lambda: uncurse.sweep(frame, baseline="0"))
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    print(f"  peak memory {grown * 1024 / 1e9:.2f} GB beyond the input")


def time_large_floats():
    time_large(np.float64)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["ours", "arch"]:
        globals()[f"time_{part}"]()
