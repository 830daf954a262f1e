"""How far a reading can be believed: its placebos, other ways to read it, and what they show."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from uncurse.errors import listing
from uncurse.findings import Caveat
from uncurse.jobs.experiment.trial import Trial
from uncurse.report import formats
from uncurse.stats.arrays import Floats
from uncurse.stats.geo.imitation import Imitation, Window
from uncurse.stats.geo.lift import Lift
from uncurse.stats.geo.placebos import Placebos
from uncurse.stats.geo.rivals import RIVALS, error_in_time, lift_by
from uncurse.stats.geo.spans import fewest_periods, is_signed
from uncurse.stats.student import critical_value

_FEW_PLACEBOS = 8
_POORLY = 3.0
_RARE = 0.01


def placebo_frame(placebos: Placebos, scale: float, df: float, level: float) -> pd.DataFrame:
    margin = placebos.deviation * scale * critical_value(1 - level, df)
    return pd.DataFrame(
        {
            "estimate": placebos.lift,
            "low": placebos.lift - margin,
            "high": placebos.lift + margin,
            "expected": placebos.expected,
            "score": placebos.scores / scale,
            "false_lift": np.abs(placebos.lift) > margin,
        }
    )


def time_placebos(trial: Trial, lift: Lift, level: float) -> pd.DataFrame:
    frame = placebo_frame(lift.time, lift.calibration.scale, lift.calibration.df, level)
    return frame.set_axis(trial.panel.calendar.labels[lift.time.where].astype(str))


def space_placebos(trial: Trial, lift: Lift, level: float) -> pd.DataFrame:
    frame = placebo_frame(lift.space, lift.calibration.scale, lift.calibration.df, level)
    controls = trial.panel.names(~trial.treated)
    return frame.set_axis([controls[place] for place in lift.space.where]).sort_index()


def alternatives(trial: Trial, lift: Lift, heaviest: int, level: float) -> pd.DataFrame:
    """The lift under other estimators, histories and windows. `periods` is what each adds up."""
    controls, target, window = trial.controls[lift.used], trial.target, lift.window
    calendar, critical = trial.panel.calendar, critical_value(1 - level, lift.calibration.df)
    rows = {"default": ("default", window.length, lift.estimate[-1], lift.margin(level)[-1])}
    for name, rival in RIVALS.items():
        error, count = error_in_time(rival, controls, target, window)
        margin = error * critical_value(1 - level, count)
        rows[name] = "estimator", window.length, lift_by(rival, controls, target, window), margin

    def again(
        kind: str, controls: Floats, target: Floats, window: Window
    ) -> tuple[str, int, float, float]:
        mean, deviation = Imitation(controls, window).predict(target[None]).averaged(lift.prior)
        margin = deviation.item() * lift.calibration.scale * critical
        return kind, window.length, target[window.periods].sum() - mean.item(), float(margin)

    if len(controls) > 1:
        name = trial.panel.names(~trial.treated)[lift.used[heaviest]]
        rows[f"without {name}"] = again(
            "data", np.delete(controls, heaviest, axis=0), target, window
        )
    cut = window.start // 2
    if window.start - cut >= max(fewest_periods(window.year), trial.length):
        shorter = replace(window, start=window.start - cut, searched=max(window.searched - cut, 0))
        rows["later half of the history"] = again("data", controls[:, cut:], target[cut:], shorter)
    for name, periods in (
        ("first half of the test", trial.length // 2),
        ("no cool-down", trial.length),
    ):
        if 0 < periods < window.length:
            rows[name] = (
                "window",
                periods,
                lift.estimate[periods - 1],
                lift.margin(level)[periods - 1],
            )
    if more := min(len(target) - window.periods.stop, -(-trial.length // 2)):
        longer = replace(window, length=window.length + more)
        rows[f"{calendar.count(more)} longer"] = again("window", controls, target, longer)
    frame = pd.DataFrame.from_dict(rows, "index", columns=["kind", "periods", "estimate", "margin"])
    margins = frame.pop("margin")
    return frame.assign(low=frame["estimate"] - margins, high=frame["estimate"] + margins)


def doubts(trial: Trial, lift: Lift, frames: Mapping[str, pd.DataFrame]) -> Iterator[Caveat]:
    calendar, df = trial.panel.calendar, lift.calibration.df
    controls = trial.panel.names(~trial.treated)
    if disturbed := [name for place, name in enumerate(controls) if place not in lift.used]:
        yield Caveat(
            "controls_disturbed",
            f"Left out of the controls, because something of their own moved them during the "
            f"test: {listing(disturbed)}. Check that they were not treated.",
        )
    if len(lift.space.lift) + len(lift.time.lift) < _FEW_PLACEBOS:
        yield Caveat(
            "few_placebos",
            "There are too few regions and periods to test the interval by placebos, so it rests "
            "on the model and has been widened. More history or more controls would narrow it.",
        )
    if len(lift.space.lift) > 2 and not is_signed(trial.controls) and lift.expected[-1] > 0:
        typical = np.median(lift.space.deviation / np.maximum(lift.space.expected, 1e-300))
        times = lift.scale[-1] / lift.calibration.scale / lift.expected[-1] / typical
        if times > _POORLY:
            yield Caveat(
                "hard_to_imitate",
                f"The other regions imitate the treated ones poorly, so the interval is "
                f"{formats.times(times)} as wide, for their size, as a typical region's.",
            )
    scores = frames["time_placebos"]["score"]
    if len(scores) and abs(scores.iloc[-1]) > critical_value(_RARE, df):
        yield Caveat(
            "moved_before_start",
            f"The treated regions were already departing from the others in the "
            f"{calendar.count(trial.window.length)} before the test. If it began earlier, correct "
            "`start`; if something else changed there, the lift includes that.",
        )
    others, main = frames["alternatives"], frames["table"].loc["lift"]
    flexible = others.loc[["synthetic control", "non-negative ridge"], "estimate"]
    if (flexible < main["low"]).all() or (flexible > main["high"]).all():
        yield Caveat(
            "estimators_disagree",
            f"Two other synthetic controls put the lift outside its interval, at "
            f"{' and '.join(map(formats.compact, flexible))}. The report compares them.",
        )
    longer = others[others["periods"] > trial.window.length]
    if len(longer) and main["low"] * main["high"] > 0:
        added = (longer["estimate"].iloc[0] - main["estimate"]) * np.sign(main["estimate"])
        if added > (longer["high"].iloc[0] - longer["estimate"].iloc[0]):
            yield Caveat(
                "effect_continues",
                f"The gap goes on after the last period that was counted: {longer.index[0]}, the "
                f"lift is {formats.compact(longer['estimate'].iloc[0])}. A `cooldown` counts that.",
            )
