"""`permute` against R's multtest, on the leukaemia data of Golub et al.

    python benchmarks/permute_agreement.py DATA_FOLDER

It needs mt_golub.csv in the folder, and Rscript with multtest.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

import uncurse

R = """
suppressMessages(library(multtest))
d <- read.csv(commandArgs(TRUE)[1]); x <- t(as.matrix(d[-1]))
progress <- capture.output(found <- mt.maxT(x, d$aml, B = 10000))
found <- found[order(found$index), ]
cat(format(found$teststat, digits = 15), found$adjp)
"""

if __name__ == "__main__":
    path = Path(sys.argv[1]) / "mt_golub.csv"
    printed = subprocess.check_output(["Rscript", "-e", R, path], text=True)
    statistic, adjusted = np.array(printed.split(), dtype=float).reshape(2, -1)
    table = uncurse.permute(path, group="aml").table
    print(f"Largest difference in t: {np.abs(table['statistic'] - statistic).max():.1e}")
    print(f"Largest difference in adjusted p: {np.abs(table['adjusted'] - adjusted).max():.3f}")
    print(f"Rejections: {table['reject'].sum()} and {(adjusted <= 0.05).sum()}")
