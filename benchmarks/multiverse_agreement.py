"""Compare every family, kind of error and fixed effect of `multiverse` with statsmodels.

    python benchmarks/multiverse_agreement.py --peer PYTHON_WITH_STATSMODELS

With `--rows 90 --save tests/jobs/multiverse/statsmodels.json` it rewrites the tests' reference.
"""

import argparse
import json
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

OUTCOMES = {"linear": "y", "logistic": "won", "poisson": "count", "negative_binomial": "count"}
EFFECTS = {"none": "", "site": " + C(site)", "site + wave": " + C(site) + C(wave)"}


def simulated(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(3)
    a, b, noise = rng.normal(size=(3, rows)).round(2)
    x = (0.5 * a + rng.normal(size=rows)).round(2)
    site = rng.integers(5, size=rows)
    signal = 0.3 * x + 0.4 * a + 0.1 * site
    return pd.DataFrame(
        {
            "x": x,
            "a": a,
            "b": b,
            "site": site,
            "wave": rng.integers(3, size=rows),
            "team": rng.integers(22, size=rows),
            "y": (signal + noise * (1 + abs(x))).round(2),
            "won": (rng.logistic(size=rows) < signal).astype(int),
            "count": rng.poisson(np.exp(1 + signal) * rng.gamma(1.5, 1 / 1.5, rows)),
        }
    )


def reference(rows: int) -> dict[str, object]:
    import statsmodels
    import statsmodels.formula.api as smf

    data, fits = simulated(rows), []
    models = dict(
        zip(OUTCOMES, [smf.ols, smf.logit, smf.poisson, smf.negativebinomial], strict=True)
    )
    kinds = {
        "classical": {},
        "robust": {"cov_type": "HC1"},
        "clustered": {"cov_type": "cluster", "cov_kwds": {"groups": data["team"]}},
    }
    for family, effects, errors, b in product(OUTCOMES, EFFECTS, kinds, [False, True]):
        formula = f"{OUTCOMES[family]} ~ x + a{' + b' * b}{EFFECTS[effects]}"
        model = models[family](formula, data)
        settings: dict[str, object] = {"use_t": True}
        if family != "linear":
            start = model.fit(disp=0, maxiter=500).params
            settings = {"method": "newton", "start_params": start, "disp": 0, "tol": 1e-12}
        fit = model.fit(**settings, **kinds[errors])
        numbers = [fit.params["x"], fit.bse["x"], fit.pvalues["x"], fit.conf_int(0.1)[0]["x"]]
        fits.append([family, effects, errors, b, *(float(f"{n:.12g}") for n in numbers)])
    return {
        "statsmodels": statsmodels.__version__,
        "data": data.to_dict("list"),
        "columns": ["regression", "fixed_effects", "errors", "b", "estimate", "se", "p", "low"],
        "fits": fits,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="A Python with statsmodels. Without it, act as the peer.")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--save", type=Path)
    arguments = parser.parse_args()
    if not arguments.peer:
        json.dump(reference(arguments.rows), sys.stdout, separators=(",", ":"))
        return
    import uncurse

    command = [arguments.peer, __file__, "--rows", str(arguments.rows)]
    text = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    if arguments.save:
        arguments.save.write_text(text + "\n")
    theirs = json.loads(text)
    expected = pd.DataFrame(theirs["fits"], columns=theirs["columns"])
    print(f"Largest relative difference from statsmodels {theirs['statsmodels']}")
    for family, outcome in OUTCOMES.items():
        ours = uncurse.multiverse(
            theirs["data"],
            outcome=[outcome],
            treatment=["x"],
            controls=["a"],
            candidates=["b"],
            fixed_effects=list(EFFECTS),
            regression=[family],
            errors=["classical", "robust", "clustered"],
            cluster=["team"],
        ).table
        both = ours.merge(expected, on=theirs["columns"][:4])
        gaps = {
            n: (both[f"{n}_x"] / both[f"{n}_y"] - 1).abs().max() for n in ("estimate", "se", "p")
        }
        print(
            f"  {family:<18} {len(both)} fits",
            *(f"{n} {gap:.0e}" for n, gap in gaps.items()),
            sep="  ",
        )


if __name__ == "__main__":
    main()
