"""`simulate hacking`: false positives from each freedom of analysis, alone and together."""

import pandas as pd

from uncurse.findings import Findings
from uncurse.jobs.simulate.options import Hacking
from uncurse.jobs.simulate.shared import planned_runs, with_errors
from uncurse.stats.experiments.hacking import ANALYSTS, Study, false_positives
from uncurse.stats.experiments.runs import mean

_CLASSIC = {"stopping", "outcomes", "covariate", "conditions"}


def run(options: Hacking) -> Findings:
    study = Study(
        n=options.n,
        extra=options.extra,
        looks=options.looks,
        outcomes=options.outcomes,
        correlation=options.correlation,
        conditions=options.conditions,
        cutoffs=options.cutoffs,
        dummy_coding=options.coding == "dummy",
        alpha=options.alpha,
    )
    everything = set(map(str, options.freedoms))
    scenarios: dict[str, set[str]] = {name: {name} for name in options.freedoms}
    if everything > _CLASSIC:
        scenarios["classic_four"] = _CLASSIC
    if len(everything) > 1:
        scenarios["together"] = everything
    with planned_runs(options, study.work(everything)) as runs:
        found = false_positives(study, list(scenarios.values()), runs)
    rates = {name: mean(found[:, :, at]) for at, name in enumerate(ANALYSTS)}
    tests = [study.tests(freedoms) for freedoms in scenarios.values()]
    table = pd.DataFrame({"tests": tests, **with_errors(rates)}, index=list(scenarios))
    return Findings("simulate hacking", {"table": table}, {"replications": runs.replications})
