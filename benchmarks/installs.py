"""Install the last commit as users would, outside the checkout, and run it.

Run `python benchmarks/installs.py --oldest python3.11 --newest python3.13`. It needs git and uv,
on Linux or macOS. Started by root, it runs the read-only install as `nobody`, who must be able to
run the oldest Python.
"""

import argparse
import os
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
COMPILING = "Compiling the sampler"
MMM = "mmm first/data.csv --date date --outcome revenue --spend 'spend_*' --no-grid"
JOBS = (
    f"{MMM} --seed 1 --out later",
    "allocate first",
    "refresh first later",
    "show first",
    "project first",
    "rank cells.csv --label cell --estimate lift --se se",
    "adjust cells.csv --estimate lift --se se",
    "sweep sqlite:///studies.db --n 500",
    "multiverse people.csv --outcome y --treatment treated --candidates 'x*'",
    "project people.csv --outcome y --candidates 'x*'",
    "permute people.csv --group treated --outcomes 'y,x*'",
    "compare narrow.npy wide.npy",
    "design --effect 2 --se 8.1",
    "explain",
    "simulate winner --candidates 100 --base-rate 0.8 --n 200",
    "plan init explain --file plan.toml",
    "plan lock plan.toml",
    "plan verify plan.toml",
    "log tries.ledger depth=6 --score 0.83",
    "ledger tries.ledger",
    "holdout seal people.csv --outcome treated --metric auc",
    "holdout score holdout --predictions guesses.csv --key holdout.key",
)
WITH_EXTRAS = """
import distributed, optuna
from uncurse.jobs.mmm.datatree import to_datatree
study = optuna.create_study(storage="sqlite:///studies.db", direction="maximize")
study.optimize(lambda trial: trial.suggest_float("x", 0.7, 0.8), n_trials=10)
assert "roi" in to_datatree("first")["posterior"]
"""


@dataclass(frozen=True)
class Install:
    """An environment, and the home folder in which its user works."""

    environment: Path
    home: Path
    user: str | None = None

    def run(self, program: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            [self.environment / "bin" / program, *arguments],
            cwd=self.home,
            env={"HOME": str(self.home), "OPENBLAS_NUM_THREADS": "1", "PATH": os.defpath},
            user=self.user,
            capture_output=True,
            text=True,
            check=False,
        )
        clean = done.returncode == 0 and "Warning" not in done.stderr
        report(clean, " ".join([program, *arguments]).splitlines()[0], done.stderr)
        return done


failures: list[str] = []


def report(passed: bool, claim: str, detail: str = "") -> None:
    print(f"  {'ok    ' if passed else 'FAILED'} {claim}", flush=True)
    if not passed:
        print(detail)
        failures.append(claim)


def install(folder: Path, python: str, uv: str, *requirements: object) -> Install:
    environment, home = folder / "environment", folder / "home"
    home.mkdir(parents=True)
    subprocess.run([uv, "venv", "--quiet", "--python", python, environment], check=True)
    command = [uv, "pip", "install", "--quiet", "--python", environment, *map(str, requirements)]
    subprocess.run(command, check=True, cwd=folder)
    return Install(environment, home)


def compiles_once(place: Install) -> None:
    first, second = (
        place.run("uncurse", "demo", "--no-grid", "--json", "--out", out)
        for out in ("first", "second")
    )
    compiled = [COMPILING in done.stderr for done in (first, second)]
    report(compiled == [True, False], "only the first run compiles")
    report(first.stdout == second.stdout != "", "both runs give the same JSON")


def read_only(place: Install) -> None:
    for folder, _, _ in os.walk(place.environment):
        Path(folder).chmod(0o555)
    if os.geteuid() == 0:
        place.home.chmod(0o777)
        place = Install(place.environment, place.home, "nobody")
    compiles_once(place)
    kept = [any(folder.rglob("*advance*.nbc")) for folder in (place.home, place.environment)]
    report(kept == [True, False], "the sampler is kept in the user's cache")
    place.run("uncurse", "demo", "--out", "whole")


def write_inputs(folder: Path) -> None:
    random = np.random.default_rng(0)
    cells = {"cell": list("abcdefgh"), "lift": random.normal(size=8), "se": 0.5}
    pd.DataFrame(cells).to_csv(folder / "cells.csv", index=False)
    people = pd.DataFrame(random.normal(size=(200, 4)), columns=["y", "x1", "x2", "x3"])
    people = people.assign(y=people["y"] + people["x1"], treated=np.arange(200) % 2)
    people.to_csv(folder / "people.csv", index=False)
    pd.DataFrame({"prediction": random.random(40)}).to_csv(folder / "guesses.csv", index=False)
    residuals = random.normal(size=50) - random.normal(0, 0.1, size=(1000, 1))
    for name, sd in {"narrow": 1.0, "wide": 1.5}.items():
        np.save(folder / name, -0.5 * (residuals / sd) ** 2 - np.log(sd))


def every_job(place: Install) -> None:
    compiles_once(place)
    write_inputs(place.home)
    place.run("python", "-c", WITH_EXTRAS.strip())
    for number, job in enumerate(JOBS):
        words = shlex.split(job)
        if "--out" not in words and words[0] not in ("log", "show"):
            words += ["--out", f"report{number}"]
        place.run("uncurse", *words)


def main() -> None:
    checks = ("wheel", "git", "floors")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--oldest", default="python3.11", help="The oldest supported Python.")
    parser.add_argument("--newest", default="python3.13", help="The newest supported Python.")
    parser.add_argument("--uv", default="uv", help="The uv program.")
    parser.add_argument("--only", choices=checks, help="Run one of the checks.")
    options = parser.parse_args()
    chosen, uv = [options.only] if options.only else checks, options.uv
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        scratch.chmod(0o755)
        clone = scratch / "clone"
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
        subprocess.run([uv, "build", "--quiet", "--python", options.oldest, clone], check=True)
        (wheel,) = clone.glob("dist/*.whl")
        if "wheel" in chosen:
            print("A wheel, read-only, on the oldest Python")
            read_only(install(scratch / "wheel", options.oldest, uv, wheel))
        if "git" in chosen:
            print("A git URL, on the newest Python")
            compiles_once(install(scratch / "git", options.newest, uv, f"git+{clone.as_uri()}"))
        if "floors" in chosen:
            print("The oldest versions that pyproject.toml allows")
            # A wheel's own requirements do not count as direct, so the project file names them.
            floors = ["--resolution=lowest-direct", "-r", clone / "pyproject.toml"]
            extras = [f"--extra={extra}" for extra in ("dask", "optuna")]
            every_job(install(scratch / "floors", options.oldest, uv, wheel, *floors, *extras))
    raise SystemExit(f"{len(failures)} checks failed." if failures else 0)


if __name__ == "__main__":
    main()
