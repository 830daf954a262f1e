"""Time `permute` beside R's multtest on the leukaemia data of Golub et al., and compare answers.

    python benchmarks/permute_speed.py DATA_FOLDER

It needs mt_golub.csv in the folder, and Rscript with multtest.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Timing, side_by_side, time_call, time_command

import uncurse

R = """
suppressMessages(library(multtest))
d <- read.csv(commandArgs(TRUE)[1]); x <- t(as.matrix(d[-1]))
seconds <- system.time(capture.output(found <- mt.maxT(x, d$aml, B = 10000)))[["elapsed"]]
found <- found[order(found$index), ]
cat(seconds, format(found$teststat, digits = 15), found$adjp)
"""


def main(path):
    frame = pd.read_csv(path)
    peer = time_command(["Rscript", "-e", R, path])
    numbers = np.array(peer.output.split(), dtype=float)
    statistic, adjusted = numbers[1:].reshape(2, -1)
    side_by_side(
        "3,051 outcomes, 38 rows, 10,000 permutations",
        {
            "uncurse": time_call(lambda: uncurse.permute(frame, group="aml"), 5),
            "uncurse, one worker": time_call(
                lambda: uncurse.permute(frame, group="aml", workers=1), 5
            ),
            "uncurse, from the file": time_call(lambda: uncurse.permute(path, group="aml"), 5),
            "multtest": Timing(numbers[0]),
        },
    )
    shell = time_command([sys.executable, "-m", "uncurse", "permute", path, "--group", "aml"], 3)
    side_by_side("With start-up and reading", {"uncurse": shell, "multtest": peer})
    table = uncurse.permute(frame, group="aml").table
    print(f"Largest difference in t: {np.abs(table['statistic'] - statistic).max():.1e}")
    print(f"Largest difference in adjusted p: {np.abs(table['adjusted'] - adjusted).max():.3f}")
    print(f"Rejections: {table['reject'].sum()} and {(adjusted <= 0.05).sum()}")

    rng = np.random.default_rng(0)
    for rows in (100, 100_000):
        tall = pd.DataFrame(rng.normal(size=(rows, 10))).assign(arm=rng.integers(2, size=rows))
        timing = time_call(lambda tall=tall: uncurse.permute(tall, group="arm"), 1, warm=False)
        side_by_side(f"10 outcomes, {rows:,} rows", {"uncurse": timing})


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "mt_golub.csv")
