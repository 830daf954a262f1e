"""Time `adjust` beside statsmodels, and compare their answers.

    python benchmarks/adjust_speed.py PEER_PYTHON [large] [small] [shell]

PEER_PYTHON is an interpreter that has statsmodels and pandas.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import side_by_side, time_command, time_snippet

PEER_NAMES = {"bh": "fdr_bh", "holm": "holm", "hommel": "hommel"}
OURS = "import uncurse; uncurse.adjust([0.1, 0.2], method='hommel')"
PEER = "from statsmodels.stats.multitest import multipletests"


def in_python(peer, count, method, repeats):
    data = f"import numpy as np; p = np.random.default_rng(0).random({count}); p[::20] **= 8"
    ours = f"print(uncurse.adjust(p, method={method!r}).table['adjusted'].to_numpy().sum())"
    theirs = f"print(multipletests(p, method={PEER_NAMES[method]!r})[1].sum())"
    timings = {
        "uncurse": time_snippet(ours, f"{OURS}; {data}", repeats=repeats),
        "statsmodels": time_snippet(theirs, f"{PEER}; {data}", peer, repeats),
    }
    sums = [float(timing.output.split()[0]) for timing in timings.values()]
    side_by_side(
        f"{method}, {count:,} values (sums differ by {sums[0] / sums[1] - 1:.0e})", timings
    )


def in_shell(peer, count):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "p.csv"
        pd.DataFrame({"p": np.random.default_rng(0).random(count)}).to_csv(path, index=False)
        read = f"import pandas; p = pandas.read_csv({str(path)!r}).p"
        script = f"{PEER}; {read}; multipletests(p, method='fdr_bh')"
        ours = [sys.executable, "-m", "uncurse", "adjust", path, "--method", "bh"]
        timings = {
            "uncurse": time_command(ours, 3),
            "statsmodels": time_command([peer, "-c", script], 3),
        }
    side_by_side(f"bh from a file of {count:,} values, with start-up", timings)


if __name__ == "__main__":
    peer, parts = sys.argv[1], sys.argv[2:] or ["large", "small", "shell"]
    if "large" in parts:
        in_python(peer, 10_000_000, "bh", 3)
        in_python(peer, 10_000_000, "holm", 3)
        in_python(peer, 20_000, "hommel", 1)
    if "small" in parts:
        in_python(peer, 100, "bh", 21)
    if "shell" in parts:
        in_shell(peer, 100)
        in_shell(peer, 1_000_000)
