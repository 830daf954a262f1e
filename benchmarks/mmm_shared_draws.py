"""The grid's shared draws beside long chains of each specification's own, on the real files.

Usage: python benchmarks/mmm_shared_draws.py DATA_FOLDER

ROI gaps are in the Monte Carlo errors that each fit reports, so honest ones have an RMS near 1.
"""

import sys
from pathlib import Path

import numpy as np
from mmm_speed import REAL_FILES

from uncurse.jobs.mmm.multiverse import plan_multiverse
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.reading import read_data
from uncurse.media.studies.grid import GridFitter, families, grid_effort

LONG = 4000


def gaps(fitter, long, family, rows):
    """For shared draws and then short chains of their own: the gaps in ROI, and in elpd."""
    shared = fitter(((1, 0), family))
    for row in rows:
        exact, alone = (
            each(((key, row), [family[row]])) for key, each in enumerate([long, fitter], 2)
        )
        found = []
        for fit, place in ((shared, row), (alone, 0)):
            error = exact["shares"][0].std(axis=0) * np.sqrt(1 / fit["ess"][place] + 1 / LONG)
            roi = (fit["mean"][place] - exact["mean"][0]) / error
            found.append([*roi, (fit["pointwise"][place] - exact["pointwise"][0]).sum()])
        yield found


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for name, (file, words, _) in REAL_FILES.items():
        lists = {
            key: words[key].split(",")
            for key in ("spend", "controls", "candidates")
            if key in words
        }
        options = Options(**words | lists)
        table, study, _ = read_data(Path(sys.argv[1]) / file, options)
        specifications = plan_multiverse(table, study, options).specifications(0)
        fitter = GridFitter.of(study.market, study.assumed, grid_effort(study.market, 400), 0)
        long = GridFitter(fitter.baselines, grid_effort(study.market, LONG), 0)
        found = []
        for group in families(specifications, study.market)[::2]:
            family = [specifications[number] for number in group]
            found += gaps(fitter, long, family, rng.choice(len(family), 2, replace=False).tolist())
        for title, each in zip(("shared", "alone"), np.swapaxes(found, 0, 1), strict=True):
            roi, elpd = each[:, :-1], each[:, -1]
            print(
                f"{name}, {len(each)} specifications, {title}: ROI gaps have RMS "
                f"{np.sqrt((roi**2).mean()):.2f} and reach {np.abs(roi).max():.1f}; elpd is "
                f"{elpd.mean():+.2f} off on average, with RMS {np.sqrt((elpd**2).mean()):.2f}",
                flush=True,
            )
