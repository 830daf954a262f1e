"""How much a test changed spend, and when and where the spend says that it did."""

from dataclasses import dataclass

import numpy as np

from uncurse.stats.arrays import Bools, Floats
from uncurse.stats.geo.imitation import Window

_SURELY = 5.0
_CHANGED, _UNCHANGED = 0.5, 0.1
"""As parts of the test's typical change. A week of which the test took one day lies between."""


@dataclass(frozen=True, eq=False)
class SpendChange:
    change: Floats
    """(periods,): the treated regions' spend, less what they would have spent."""
    pattern: Floats
    """(periods,): how a steady change would show in time, given flights and weekdays."""
    usual: Floats
    noise: float
    """The deviation of one period's `change` without a test."""
    error: float
    """The same for the whole test."""


def spend_change(spend: Floats, outcome: Floats, treated: Bools, window: Window) -> SpendChange:
    """Treated regions would have kept their recent ratio to the others' spend.

    Where the others spent nothing before, the ratio is that of the outcome, and the treated
    regions' own recent rate is added. Medians keep a start that is dated late out of both.
    """
    own, others = spend[treated].sum(axis=0), spend[~treated].sum(axis=0)
    recent = slice(
        max(window.start - max(4 * window.length, int(window.year / 2), 12), 0), window.start
    )
    running = others[recent] > 0
    if running.any():
        ratios, weights = own[recent][running] / others[recent][running], others[recent][running]
        middle = np.quantile(ratios, 0.5, weights=weights, method="inverted_cdf")
        near = np.abs(ratios - middle) <= 4.5 * np.median(np.abs(ratios - middle))
        usual = others * np.average(ratios[near], weights=weights[near])
    else:
        size = np.abs(outcome[:, : window.start]).sum(axis=1)
        usual = np.median(own[recent]) + others * size[treated].sum() / size[~treated].sum()
    change = own - usual
    pattern = usual if usual[window.periods].any() else np.abs(outcome[treated]).sum(axis=0)
    busy = change[recent][usual[recent] > 0] if usual[recent].any() else change[recent]
    noise = 1.48 * float(np.median(np.abs(busy)))
    totals = np.convolve(
        change[recent], np.ones(min(window.length, recent.stop - recent.start)), "valid"
    )
    error = max(1.48 * float(np.median(np.abs(totals))), noise * np.sqrt(window.length))
    return SpendChange(change, pattern, usual, noise, error)


def changed_periods(found: SpendChange, window: Window) -> tuple[int, int]:
    """The first and last period of the change, which are the stated ones unless it is plain."""
    first, last = window.start, window.periods.stop - 1
    change, pattern = found.change, found.pattern
    inside = pattern[window.periods] > 0
    ratios = change[window.periods][inside] / pattern[window.periods][inside]
    typical = np.sign(ratios.sum()) * np.quantile(np.abs(ratios), 0.75) * pattern
    # Noise grows with spend, so a heavy period is judged by a wider margin.
    margin = _SURELY * found.noise * np.maximum(pattern / np.median(pattern[pattern > 0]), 1)
    part = np.divide(change, typical, out=np.zeros_like(change), where=typical != 0)
    on = (part > _CHANGED) & (part < 2 / _CHANGED) & (np.abs(change) > margin)
    off = (part < _UNCHANGED) & (np.abs(typical - change) > margin)
    while first > 0 and on[first - 1]:
        first -= 1
    while last + 1 < len(on) and on[last + 1]:
        last += 1
    while first < last and off[first]:
        first += 1
    while last > first and off[last]:
        last -= 1
    return first, last


def misassigned(spend: Floats, outcome: Floats, treated: Bools, window: Window) -> Bools:
    """Regions whose spend plainly did what the other arm's did.

    Spend is taken per unit of a region's usual spend, or of its outcome if the channel is new.
    """
    past = slice(max(window.start - 4 * window.length, 0), window.start)
    size = spend[:, past].mean(axis=1)
    if np.median(size) == 0:
        size = np.abs(outcome[:, past]).mean(axis=1)
    known = size > 0
    if not (known & treated).any() or not (known & ~treated).any():
        return np.zeros_like(treated)
    rate = spend / np.where(known, size, 1)[:, None]
    rate = rate - np.median(rate[known & ~treated], axis=0)
    moved = rate[:, window.periods].mean(axis=1) - rate[:, past].mean(axis=1)
    typical = np.median(moved[known & treated])
    # A whole test's mean may stray as far as one period does, since regional flights last.
    noise = np.maximum(rate[:, past].std(axis=1), 1.48 * np.median(np.abs(moved[known & ~treated])))
    plain = known & (np.abs(typical) > _SURELY * noise)
    part = moved / (typical or 1.0)
    return np.asarray(plain & np.where(treated, part < _UNCHANGED, part > _CHANGED))
