"""Simulation-based calibration of the media mix sampler, at length.

Usage: python benchmarks/mmm_calibration.py [SIMULATIONS]
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from media.calibration import ranks, uniformity

CASES = {
    "national": (1, False),
    "national, a lift test and a user's prior": (1, True),
    "three regions, a gap, a lift test and a user's prior": (3, True),
}

if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    for title, (regions, tested) in CASES.items():
        sweeps = 600 if regions == 1 else 2500
        verdicts = uniformity([ranks(seed, regions, tested, sweeps) for seed in range(count)])
        worst = min(verdicts, key=lambda name: verdicts[name][0])
        roi = np.mean([cover for name, (_, cover) in verdicts.items() if "reported" in name])
        print(
            f"{title}: {len(verdicts)} parameters; least p {verdicts[worst][0]:.4f} ({worst}), "
            f"{min(verdicts[worst][0] * len(verdicts), 1):.2f} after Bonferroni; "
            f"90% intervals of ROI cover {roi:.1%}",
            flush=True,
        )
