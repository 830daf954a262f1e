"""What a regional test caused, and the row that carries it back to the media mix model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from uncurse.findings import Caveat, Findings
from uncurse.jobs.experiment import checks
from uncurse.jobs.experiment.known import read_known
from uncurse.jobs.experiment.options import Read
from uncurse.jobs.experiment.pooled import with_pooled
from uncurse.jobs.experiment.trial import Trial, read_trial
from uncurse.jobs.mmm.guesses import looks_like_money
from uncurse.stats.geo.imitation import Imitation
from uncurse.stats.geo.lift import Lift, measure
from uncurse.stats.geo.rivals import difference_in_differences, lift_by
from uncurse.stats.geo.spans import is_signed
from uncurse.stats.student import critical_value, two_sided


def run(source: Any, options: Read) -> Findings:
    trial = read_trial(source, options)
    panel, window, calendar = trial.panel, trial.window, trial.panel.calendar
    lift = measure(trial.controls, trial.target, window, np.arange(1, window.length + 1))
    weights, imitated = Imitation(trial.controls[lift.used], window).explain(
        trial.target, lift.posterior
    )
    controls = np.array(panel.names(~trial.treated), dtype=object)
    channel = options.channel or (options.spend and panel.table.column(options.spend))
    if known := read_known(options, channel):
        channel = known.name
    frames = {
        "table": pd.DataFrame.from_dict(dict(_rows(trial, lift, options)), orient="index"),
        "timeline": _timeline(trial, lift, imitated, options.level),
        "weights": pd.DataFrame({"weight": weights}, index=controls[lift.used]).sort_values(
            "weight", ascending=False, kind="stable"
        ),
        "time_placebos": checks.time_placebos(trial, lift, options.level),
        "space_placebos": checks.space_placebos(trial, lift, options.level),
        "alternatives": checks.alternatives(trial, lift, int(weights.argmax()), options.level),
    }
    facts = {
        "outcome": panel.column,
        "money": bool(options.value) or looks_like_money(panel.table, panel.column),
        "step": calendar.step,
        "treated": panel.names(trial.treated),
        "start": str(calendar.first_day(window.start)),
        "end": str(calendar.last_day(window.start + trial.length - 1)),
        "length": trial.length,
        "history": window.start,
        "share": trial.share,
        "channel": channel,
        "spend_change": trial.spending and trial.spending.change,
        "p": float(two_sided(lift.estimate[-1] / lift.scale[-1], lift.calibration.df)),
        "calibration": {"scale": lift.calibration.scale, "df": lift.calibration.df},
        "score": float(lift.estimate[-1] / lift.scale[-1]),
    }
    caveats = [*checks.doubts(trial, lift, frames)]
    if trial.spending and channel:
        frames["lift_tests"] = _lift_test(trial, lift, channel, facts)
    elif trial.spending:
        message = "Name the `channel` to get the row that `mmm` takes as `lift_tests`."
        caveats.append(Caveat("no_channel", message, ("roi",)))
    found = Findings("experiment read", frames, facts, (*caveats, *panel.caveats))
    return with_pooled(found, trial, known, options) if known else found


def _standard_error(lift: Lift, end: int) -> float:
    """That of a normal error with the same 90% interval, since `mmm` takes it as normal."""
    return float(lift.margin(0.9)[end] / critical_value(0.1))


def _rows(trial: Trial, lift: Lift, options: Read) -> Iterator[tuple[str, dict[str, float]]]:
    estimate, margin, se = (
        lift.estimate[-1],
        lift.margin(options.level)[-1],
        _standard_error(lift, -1),
    )
    raw = lift_by(difference_in_differences, trial.controls, trial.target, trial.window)
    total = {"raw": raw, "estimate": estimate, "low": estimate - margin, "high": estimate + margin}
    yield "lift", total | {"se": se}

    during, whole = lift.expected[trial.length - 1], lift.expected[-1]
    if during > 0 and not is_signed(trial.controls):
        # A higher lift means a lower counterfactual, since the two add up to what was observed.
        bases = {name: (whole + estimate - each) * during / whole for name, each in total.items()}
        relative = {n: total[n] / base if base > 0 else np.inf for n, base in bases.items()}
        yield "relative_lift", relative | {"se": se / during * (1 + estimate / whole)}

    if spending := trial.spending:
        per_spend = (options.value or 1.0) / spending.change
        # The delta method adds the doubt about what would have been spent.
        wider = np.hypot(1, estimate / spending.change * spending.error / se) * abs(per_spend)
        roi = estimate * per_spend
        ends = {"low": roi - margin * wider, "high": roi + margin * wider}
        yield "roi", {"raw": raw * per_spend, "estimate": roi, **ends, "se": se * wider}


def _timeline(trial: Trial, lift: Lift, imitated: np.ndarray, level: float) -> pd.DataFrame:
    window, margin = trial.window, lift.margin(level)
    before = np.full(window.start, np.nan)
    lengths = [window.start, trial.length, window.length - trial.length]
    return pd.DataFrame(
        {
            "date": trial.panel.calendar.labels[: window.periods.stop],
            "phase": np.repeat(["history", "test", "cooldown"], lengths),
            "observed": trial.target[: window.periods.stop],
            "counterfactual": np.append(imitated, np.diff(lift.expected, prepend=0)),
            "cumulative": np.append(before, lift.estimate),
            "cumulative_low": np.append(before, lift.estimate - margin),
            "cumulative_high": np.append(before, lift.estimate + margin),
        },
        index=pd.RangeIndex(1 - window.start, window.length + 1),
    )


def _lift_test(trial: Trial, lift: Lift, channel: str, facts: dict[str, Any]) -> pd.DataFrame:
    """Of the test's own periods: the model takes spend to have changed throughout a row's dates,
    and adds the carryover itself."""
    assert trial.spending
    estimate, change = float(lift.estimate[trial.length - 1]), trial.spending.change
    se = np.hypot(_standard_error(lift, trial.length - 1), estimate / change * trial.spending.error)
    row = {
        "channel": channel,
        "start": facts["start"],
        "end": facts["end"],
        "regions": ";".join(facts["treated"]),
        "spend_change": change,
        "lift": estimate,
        "se": se,
        "share": trial.share,
    }
    return pd.DataFrame([row], index=pd.RangeIndex(1, 2))
