"""A test's result together with what the media mix model knew. It is shown, and never fed back."""

from dataclasses import asdict, replace

import pandas as pd

from uncurse.findings import Caveat, Findings
from uncurse.jobs.experiment.known import Known
from uncurse.jobs.experiment.options import Read
from uncurse.jobs.experiment.trial import Trial
from uncurse.report import formats
from uncurse.stats.geo.pooling import pool
from uncurse.stats.intervals import scalar_interval
from uncurse.stats.student import critical_value

_ENDS = ["estimate", "low", "high"]


def with_pooled(found: Findings, trial: Trial, known: Known, options: Read) -> Findings:
    assert trial.spending
    facts, table, year = found.facts, found.frames["table"], trial.window.year
    caveats = [*known.doubts(trial.panel.column, trial.length, options.cooldown, year)]
    if trial.panel.calendar.dated and known.has_test(facts["start"], facts["end"]):
        message = (
            f"The model was fitted with a test of {known.name} on these dates, so nothing is "
            "pooled: the test would count twice."
        )
        return replace(found, caveats=(Caveat("already_counted", message), *found.caveats))
    change, value = trial.spending.change, options.value or 1.0
    usual = trial.spending.usual or known.spend_rate(year) * trial.share * trial.length
    draws = value * known.roi(change / usual, trial.length, options.cooldown, year)
    roi, df = table.loc["roi"].to_dict(), facts["calibration"]["df"]
    scale = (roi["high"] - roi["estimate"]) / float(critical_value(1 - options.level, df))
    both = pool(draws, roi["estimate"], scale, df, options.level)
    model = scalar_interval(draws, options.level)
    views = pd.DataFrame([model, roi, asdict(both)], ["model", "test", "pooled"])[_ENDS]
    if both.conflict > 0.5:
        message = (
            f"The model expected an ROI of {formats.number(model['estimate'])} "
            f"({formats.interval(model['low'], model['high'])}), which the test contradicts, so "
            "the pooled figure follows the test. Spend may follow demand that the model cannot see."
        )
        caveats.append(Caveat("model_contradicted", message, ("pooled_lift", "pooled_roi")))
    low, high = sorted(end * change / value for end in (both.low, both.high))
    pooled = {
        "pooled_lift": [table.at["lift", "raw"], both.estimate * change / value, low, high],
        "pooled_roi": [roi["raw"], both.estimate, both.low, both.high],
    }
    table = pd.concat([table, pd.DataFrame.from_dict(pooled, "index", columns=["raw", *_ENDS])])
    frames = {**found.frames, "table": table, "pooling": views}
    return replace(found, frames=frames, caveats=(*caveats, *found.caveats))
