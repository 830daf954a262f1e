"""One cell about ten times its neighbours: a real burst, or a digit too many?

Size cannot tell, since budgets do burst. Fitted as it stands, a slip shows a large spend that sold
nothing, and the curve bends to suit it.
"""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import logsumexp

from uncurse.jobs.mmm.reading.panel import Panel
from uncurse.jobs.mmm.reading.screen import Screen, carried, residuals

_WEEKLY_DECAYS = (0.0, 0.3, 0.55, 0.75)
_HALF_SATURATIONS = (1.0, 2.0, 5.0)
"""In multiples of the usual exposure of a period in which the channel runs."""


def evidence_for_slip(panel: Panel, channel: str, region: int, period: int) -> float:
    """The log likelihood ratio of the outcome, for a tenth of that cell against all of it.

    Under each reading the outcome is regressed on the channel's response, with a slope that is not
    negative, beside the baseline, drivers and other channels. The errors are AR(1). With the noise
    profiled out, the likelihood is RSS^(-n/2), which is averaged over some usual curves.
    """
    screen, series = Screen.of(panel), panel.driver(channel)
    others = np.column_stack([screen.baseline(), screen.drivers(), screen.media(but=channel)])
    freedom = len(others) - others.shape[1] - 2
    if freedom < 5:
        return 0.0
    tenth = series.values.copy()
    tenth[region, period] /= 10
    readings = screen.column(series), screen.column(replace(series, values=tenth))
    # Each column comes over its own mean, and the two readings must share one unit.
    usual = [np.median(each[each > 0]) for each in readings]
    power = 1 / 7 if screen.daily else 1
    curves = [
        (stock := carried(each / size, decay**power) * (1 - decay**power)) / (stock + half)
        for each, size in zip(readings, usual, strict=True)
        for decay, half in product(_WEEKLY_DECAYS, _HALF_SATURATIONS)
    ]
    errors = residuals(screen.outcome, others, *readings)
    rho = np.clip(errors[1:] @ errors[:-1] / (errors @ errors + 1e-300), 0, 0.9)
    both, others = (x[1:] - rho * x[:-1] for x in (np.transpose([screen.outcome, *curves]), others))
    left = residuals(both, others)
    y, x = left[:, 0], left[:, 1:]
    explained = np.maximum(y @ x, 0) ** 2 / ((x**2).sum(axis=0) + 1e-300)
    log = -freedom / 2 * np.log(np.maximum(y @ y - explained, 1e-300))
    written, slipped = logsumexp(log.reshape(2, -1), axis=1)
    return float(slipped - written)
