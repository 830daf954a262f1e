"""`simulate schools`: pairwise claims under each way of handling many comparisons."""

import numpy as np
import pandas as pd

from uncurse.errors import InputError
from uncurse.findings import Caveat, Findings
from uncurse.jobs.simulate.options import Schools
from uncurse.jobs.simulate.shared import planned_runs, with_errors
from uncurse.stats.arrays import Floats
from uncurse.stats.experiments.runs import mean, ratio
from uncurse.stats.experiments.schools import EIGHT_SCHOOLS, WAYS, pairwise_claims

FEWEST_GROUPS, MOST_GROUPS = 4, 300
_WIDEST_RATIO = 1e6
_SCHOOLS_SPREAD = 5.0


def run(options: Schools) -> Findings:
    se, caveats = _errors(options)
    own = bool(options.se) or options.table is not None
    spread = options.spread
    if spread is None:
        spread = _SCHOOLS_SPREAD * float(np.median(se) / np.median(EIGHT_SCHOOLS))
        if own:
            message = (
                f"The true effects were given a spread of {spread:.3g}, as small beside the errors "
                "as for the eight schools. Set `spread` to what is plausible for your groups."
            )
            caveats.append(Caveat("assumed_spread", message))
    if max(spread, se.max()) > _WIDEST_RATIO * se.min():
        raise InputError("The errors and the spread must be within a factor of a million.")
    pairs = len(se) * (len(se) - 1) // 2
    with planned_runs(options, 80 * pairs) as runs:
        found = pairwise_claims(se, spread, options.alpha, runs)
    claims, right = found["claims"], found["right"]
    figures = {
        "any_claim": mean(claims > 0),
        "claims": mean(claims),
        "right_sign": ratio(right, claims),
        "any_wrong": mean(right < claims),
        "exaggeration": ratio(found["claimed"], found["true"]),
    }
    facts = {"groups": len(se), "pairs": pairs, "spread": spread, "se": se, "own_groups": own}
    return Findings(
        "simulate schools",
        {"table": pd.DataFrame(with_errors(figures), index=list(WAYS))},
        facts | {"replications": runs.replications},
        tuple(caveats),
    )


def _errors(options: Schools) -> tuple[Floats, list[Caveat]]:
    se, caveats = np.array(options.se or EIGHT_SCHOOLS), []
    if options.table is not None:
        from uncurse.tables import read_table

        table = read_table(options.table, **options.reading)
        se, caveats = table.numbers(options.column, low=1e-100, high=1e100), list(table.caveats)
    if not FEWEST_GROUPS <= len(se) <= MOST_GROUPS:
        raise InputError(
            f"Give a standard error for each of {FEWEST_GROUPS} to {MOST_GROUPS} groups, "
            f"not {len(se):,}."
        )
    return se, caveats
