"""The grid's leave-one-out scores beside brute-force refits, under serial correlation.

Usage: python benchmarks/mmm_leave_one_out.py
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from media.markets import correlated_market
from media.refits import left_out_log_density

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.studies.grid import GridFitter, grid_effort

if __name__ == "__main__":
    market, choices = correlated_market(), Specification("geometric", "hill", (0, 1), "linear")
    fitter = GridFitter.of(market, Assumptions(), grid_effort(market, 400), 0)
    ours = fitter(((0,), [choices]))["pointwise"][0]
    slow = np.array(
        [left_out_log_density(fitter.baselines, choices, t, 40_000) for t in range(len(ours))]
    )
    print(f"elpd {ours.sum():.2f} against {slow.sum():.2f} from {len(slow)} refits")
    print(f"per period: RMS difference {np.sqrt(np.mean((ours - slow) ** 2)):.3f}, ", end="")
    print(f"largest {np.abs(ours - slow).max():.3f}; the scores' deviation is {slow.std():.2f}")
