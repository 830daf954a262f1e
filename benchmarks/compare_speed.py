"""`uncurse compare` beside ArviZ, on NetCDF files of simulated regressions.

Usage: python compare_speed.py PYTHON_WITH_ARVIZ [DATA], where DATA holds a Robyn export.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from timing import side_by_side, time_call, time_command, time_snippet

import uncurse

ARVIZ = """
table = arviz.compare({path.stem: arviz.from_netcdf(path) for path in paths}, round_to="none")
print(table[["elpd", "weight"]].to_json())
"""


def write_fits(folder: Path, models: int, rows: int) -> list[Path]:
    """Each leaves out another of the predictors, and has 4 chains of 1,000 exact draws."""
    rng = np.random.default_rng(0)
    predictors = rng.normal(size=(rows, models))
    y = predictors @ rng.normal(0, 2 / np.sqrt(rows), models) + rng.normal(size=rows)
    paths = [folder / f"model{k}.nc" for k in range(models)]
    for k, path in enumerate(paths):
        x = np.delete(predictors, k, axis=1)
        covariance = np.linalg.inv(x.T @ x)
        beta = rng.multivariate_normal(covariance @ x.T @ y, covariance, (4, 1000))
        log_lik = -0.5 * (y - beta @ x.T) ** 2 - 0.5 * np.log(2 * np.pi)
        groups = {
            "posterior": {"beta": (("chain", "draw", "term"), beta[..., :3])},
            "log_likelihood": {"y": (("chain", "draw", "row"), log_lik)},
            "observed_data": {"y": ("row", y)},
        }
        xr.DataTree.from_dict({k: xr.Dataset(v) for k, v in groups.items()}).to_netcdf(path)
    return paths


def measure(peer: str, models: int, rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = write_fits(Path(folder), models, rows)
        setup = f"import arviz, pathlib; paths = sorted(pathlib.Path({folder!r}).iterdir())"
        theirs = time_snippet(ARVIZ, setup, peer)
        timings = {
            "uncurse, Python": time_call(lambda: uncurse.compare(paths)),
            "ArviZ, Python": theirs,
            "uncurse, shell": time_command([sys.executable, "-m", "uncurse", "compare", *paths]),
            "ArviZ, as a script": time_command([peer, "-c", setup + ARVIZ]),
        }
        side_by_side(f"{models} models of {rows:,} observations", timings)
        reference = pd.DataFrame(json.loads(theirs.output))
        gaps = (uncurse.compare(paths).models[["elpd", "weight"]] - reference).abs().max()
        print(f"  largest difference: elpd {gaps['elpd']:.4f}, weight {gaps['weight']:.4f}")


if __name__ == "__main__":
    measure(sys.argv[1], 4, 150)
    measure(sys.argv[1], 12, 1000)
    for export in Path(sys.argv[2]).glob("*pareto_aggregated.csv") if sys.argv[2:] else ():
        timings = {
            "Python": time_call(lambda path=export: uncurse.compare(path)),
            "shell": time_command([sys.executable, "-m", "uncurse", "compare", export], 3),
        }
        side_by_side(export.name, timings)
