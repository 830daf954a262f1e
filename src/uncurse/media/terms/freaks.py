"""Periods too far from their neighbours for the errors' tails, such as a sale or an outage."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uncurse.media.size import POWER_CENTRE, typical_region
from uncurse.media.terms.shapes import Tabulated
from uncurse.media.terms.term import Normal, Setting, Term

_DEVIATIONS, _MOST = 12.0, 20


def freak_periods(setting: Setting) -> list[Term]:
    """Each gets a column of its own, or it would inflate the noise and blur every ROI. Their prior
    is a horseshoe, so a burst that media does explain stays with media."""
    seen, series = typical_region(setting.market)
    around = np.delete(sliding_window_view(np.pad(series, 3, mode="reflect"), 7), 3, axis=1)
    distance = np.abs(series - np.median(around, axis=1))
    distance *= np.exp(-POWER_CENTRE * setting.log_size[seen])
    usual = 1.48 * np.median(distance)
    worst = np.argsort(-distance)[: _MOST if usual else 0]
    freaks = np.sort(seen[worst[distance[worst] > _DEVIATIONS * usual]])
    marks = np.arange(len(setting.log_size))[None, :, None] == freaks
    return [Term("freaks", Tabulated.past(marks * 1.0), Normal(1000.0, 0.5, local=True))]
