"""One cell about ten times its neighbours: a real burst, or a digit too many?

Size cannot tell, since budgets do burst. Fitted as it stands, a slip shows a large spend that sold
nothing, and the curve bends to suit it.
"""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from uncurse.jobs.mmm.reading.panel import Panel
from uncurse.jobs.mmm.reading.screen import Screen, residuals, without_memory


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
    readings = series, replace(series, values=tenth)
    curves = [screen.column(curve) for each in readings for curve in screen.responses(each)]
    errors = residuals(screen.outcome, others, *map(screen.column, readings))
    left = residuals(*without_memory(errors, np.transpose([screen.outcome, *curves]), others))
    y, x = left[:, 0], left[:, 1:]
    explained = np.maximum(y @ x, 0) ** 2 / ((x**2).sum(axis=0) + 1e-300)
    log = -freedom / 2 * np.log(np.maximum(y @ y - explained, 1e-300))
    written, slipped = logsumexp(log.reshape(2, -1), axis=1)
    return float(slipped - written)
