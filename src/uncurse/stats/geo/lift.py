"""The lift in treated regions, with an error that placebos have calibrated."""

from dataclasses import dataclass, replace

import numpy as np

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.geo.imitation import SEARCHED, Imitation, Window
from uncurse.stats.geo.placebos import Calibration, Placebos, calibrate, in_space, in_time
from uncurse.stats.student import critical_value

_DISTURBED = 7.0
_FEWEST_TO_SCREEN = 8
_FEWEST_TO_DOUBT = 30
_FLATTERED = 1.1


@dataclass(frozen=True, eq=False)
class Lift:
    """Running totals from the start of the test, one for each of the ends that were asked for."""

    estimate: Floats
    scale: Floats
    """Of its Student error."""
    expected: Floats
    """The outcome that there would have been."""
    window: Window
    """With the periods that were taken as searched."""
    calibration: Calibration
    space: Placebos
    time: Placebos
    used: Ints
    """The controls that were not disturbed."""
    prior: Floats
    posterior: Floats

    def margin(self, level: float) -> Floats:
        return self.scale * critical_value(1 - level, self.calibration.df)


def measure(controls: Floats, target: Floats, window: Window, ends: Ints | None = None) -> Lift:
    """`controls` is (regions, periods), and `target` the treated regions' total by period."""
    space, prior = in_space(controls, window)
    used = np.delete(np.arange(len(controls)), _disturbed(space))
    window = _doubted(controls[used], target, window, prior)
    time = in_time(controls[used], target, window, prior)
    calibration = calibrate(space, time, window.length)
    prediction = Imitation(controls[used], window, ends).predict(target[None])
    expected, deviation = (each[:, 0] for each in prediction.averaged(prior))
    observed = np.cumsum(target[window.start :])[[window.length - 1] if ends is None else ends - 1]
    return Lift(
        observed - expected,
        deviation * calibration.scale,
        expected,
        window,
        calibration,
        space,
        time,
        used,
        prior,
        prediction.posterior(prior)[:, 0],
    )


def _doubted(controls: Floats, target: Floats, window: Window, prior: Floats) -> Window:
    """Take the early history as searched if it fits clearly better than the later.

    The regions may have been picked for that fit without our being told, or grown noisier.
    """
    if window.searched or window.start < _FEWEST_TO_DOUBT:
        return window
    later = replace(window, searched=round(SEARCHED * window.start))
    deviations = [
        Imitation(controls, each).predict(target[None]).averaged(prior)[1].item()
        for each in (window, later)
    ]
    return later if deviations[1] > _FLATTERED * deviations[0] else window


def _disturbed(space: Placebos) -> Ints:
    """Controls that something of their own hit during the test. They still count as placebos."""
    size = np.abs(space.scores)
    if len(size) < _FEWEST_TO_SCREEN:
        return space.where[:0]
    return space.where[size > _DISTURBED * max(1.48 * float(np.median(size)), 1.0)]
