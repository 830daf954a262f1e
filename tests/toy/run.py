import numpy as np
import pandas as pd

from uncurse.findings import Caveat, Findings


def run(source, options):
    frame = source if isinstance(source, pd.DataFrame) else pd.read_csv(source)
    if options.during:
        options.during(options)
    raw = frame.set_index("label")[options.value].astype(float)
    table = pd.DataFrame({"raw": raw, "estimate": raw / 2, "low": raw / 4, "high": raw * 0.8})
    table.iloc[-1, -1] = np.inf
    return Findings(
        "toy",
        {"table": table, "specs": table.head(1)},
        {"winner": raw.idxmax(), "limit": np.float64("inf"), "kept": ("a", "b")},
        (Caveat("unbounded", "The data sets no upper limit.", (raw.index[-1],)),),
        {"draws": np.random.default_rng(options.seed).normal(size=(4, 3))},
    )


def counted(job, count):
    return Findings(job, {"table": pd.DataFrame({"count": [count]})})
