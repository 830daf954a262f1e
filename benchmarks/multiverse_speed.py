"""Time `multiverse`, beside the specification-curve package and statsmodels.

python benchmarks/multiverse_speed.py peers --peer PYTHON_WITH_SPECIFICATION_CURVE
python benchmarks/multiverse_speed.py large
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import side_by_side, time_call, time_command, time_snippet

import uncurse

UNCURSE = [sys.executable, "-m", "uncurse", "multiverse"]
QUESTION = ["--outcome", "y", "--treatment", "x", "--candidates", "c*"]
READ = (
    "import itertools, pandas as pd; data = pd.read_csv({!r}); names = list(data.filter(like='c'))"
)
PACKAGE = "specification_curve.SpecificationCurve(data, 'y', 'x', names).fit()"
LOOP = """
for size in range(len(names) + 1):
    for subset in itertools.combinations(names, size):
        design = data[['x', *subset]].assign(one=1.0).to_numpy()
        sm.{}(data[{!r}].to_numpy(), design).fit(disp=0).bse
"""


def simulated(rows: int, candidates: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    others = rng.normal(size=(rows, candidates))
    x = rng.normal(size=rows) + 0.2 * others.sum(axis=1)
    signal = 0.1 * x + 0.1 * others.sum(axis=1)
    return pd.DataFrame(others, columns=[f"c{at}" for at in range(candidates)]).assign(
        x=x,
        y=signal + rng.normal(size=rows),
        won=(rng.logistic(size=rows) < signal).astype(int),
        visits=rng.poisson(np.exp(1 + signal) * rng.gamma(2, 0.5, rows)),
    )


def peers(path: Path, peer: str) -> None:
    data = simulated(1000, 10)
    data.to_csv(path, index=False)
    read = READ.format(str(path))

    def ours(outcome: str = "y", **options: object):
        given = {"outcome": outcome, "treatment": "x", "candidates": "c*", "resamples": 0} | options
        return time_call(lambda: uncurse.multiverse(data, **given), repeats=5)

    setup = f"{read}; import specification_curve"
    side_by_side(
        "1,024 linear specifications on 1,000 rows, in Python",
        {
            "uncurse": ours(),
            "uncurse, robust errors": ours(errors="robust"),
            "uncurse, 1,000 resamples": ours(resamples=1000),
            "specification-curve": time_snippet(PACKAGE, setup, peer, repeats=3),
        },
    )
    side_by_side(
        "The same from a file, start-up included",
        {
            "uncurse": time_command([*UNCURSE, path, *QUESTION, "--resamples", 0], 3),
            "uncurse, 1,000 resamples": time_command([*UNCURSE, path, *QUESTION], 3),
            "specification-curve": time_command([peer, "-c", f"{setup}; {PACKAGE}"]),
        },
    )
    for family, outcome, model in [
        ("logistic", "won", "Logit"),
        ("poisson", "visits", "Poisson"),
        ("negative_binomial", "visits", "NegativeBinomial"),
    ]:
        loop = LOOP.format(model, outcome)
        model_options = {"regression": family, "errors": "classical"}
        side_by_side(
            f"1,024 {family} specifications",
            {
                "uncurse": ours(outcome, **model_options),
                "uncurse, 1,000 resamples": ours(outcome, resamples=1000, **model_options),
                "a loop of statsmodels": time_snippet(
                    loop, f"{read}; import statsmodels.api as sm", peer
                ),
            },
        )


def large(path: Path) -> None:
    simulated(1000, 17).to_csv(path, index=False)
    command = [*UNCURSE, path, *QUESTION]
    side_by_side(
        "100,000 linear specifications on 1,000 rows, in the shell",
        {
            "no joint test": time_command([*command, "--resamples", 0]),
            "1,000 resamples": time_command(command),
            "and --out": time_command([*command, "--out", path.parent / "report"]),
        },
    )
    simulated(100_000, 10).to_csv(path, index=False)
    side_by_side(
        "1,024 linear specifications on 100,000 rows, in the shell",
        {
            "no joint test": time_command([*command, "--resamples", 0]),
            "1,000 resamples": time_command(command),
        },
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["peers", "large"])
    parser.add_argument("--peer", default=sys.executable)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "data.csv"
        peers(file, arguments.peer) if arguments.part == "peers" else large(file)
