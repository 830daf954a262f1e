"""What the best-fitting of many least-squares models would claim on the same data."""

import numpy as np
import pandas as pd

from uncurse.findings import Findings
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.study import Study
from uncurse.media.studies.least_squares import best_of_least_squares


def common_practice(study: Study, options: Options) -> Findings:
    rng = np.random.default_rng(np.random.SeedSequence(options.seed, spawn_key=(7,)))
    crowned = best_of_least_squares(study.market, options.level, rng) if study.paid.any() else None
    if crowned is None:
        return Findings("mmm", {})
    claims = {"": crowned.contribution, "_low": crowned.low, "_high": crowned.high}
    table = {f"least_squares{end}": values / study.spend for end, values in claims.items()}
    frames = {"table": pd.DataFrame(table, index=study.channels)}
    return Findings("mmm", frames, {"least_squares_tries": crowned.tries})
