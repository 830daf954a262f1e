"""`simulate winner`: the best of many, beside its rerun."""

import numpy as np
import pandas as pd

from uncurse.findings import Caveat, Findings
from uncurse.jobs.simulate.options import Winner
from uncurse.jobs.simulate.shared import planned_runs, with_errors
from uncurse.stats.experiments.runs import mean
from uncurse.stats.experiments.winner import FEWEST_POOLED, Candidates, winners

_KEPT = 2000


def run(options: Winner) -> Findings:
    field = _field(options)
    with planned_runs(options, 5 * options.candidates) as runs:
        found = winners(field, runs, options.level)
    raw, truth = found["raw"], found["truth"]
    figures = {name: mean(found[name]) for name in ("raw", "estimate", "truth", "rerun")} | {
        "bias": mean(raw - truth),
        "rerun_worse": mean(found["rerun"] < raw),
        "truly_best": mean(found["truly_best"]),
        "coverage": mean(found["covered"]),
    }
    columns = {name: [float(value)] for name, value in with_errors(figures).items()}
    table = pd.DataFrame(columns, index=["winner"])
    caveats = []
    if options.candidates < FEWEST_POOLED:
        message = (
            f"Pooling needs {FEWEST_POOLED} candidates, so the corrected score is the raw one."
        )
        caveats.append(Caveat("not_pooled", message))
    return Findings(
        "simulate winner",
        {"table": table},
        {"replications": runs.replications, "se": field.se, "mean": field.mean},
        tuple(caveats),
        {name: found[name][:_KEPT] for name in ("raw", "estimate", "truth", "rerun")},
    )


def _field(options: Winner) -> Candidates:
    if options.base_rate and options.n:
        se = float(np.sqrt(options.base_rate * (1 - options.base_rate) / options.n))
        return Candidates(
            options.candidates, options.base_rate, options.spread, se, trials=options.n
        )
    centre, se = options.mean or 0.0, options.se or 1.0
    return Candidates(options.candidates, centre, options.spread, se, options.correlation)
