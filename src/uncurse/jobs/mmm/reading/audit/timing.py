"""Costs that were booked at another time than the ads ran, and exposure that misses its spend."""

import numpy as np

from uncurse.errors import InputError
from uncurse.jobs.mmm.reading.panel import Panel, Series
from uncurse.jobs.mmm.reading.screen import Screen, carried, residuals
from uncurse.stats.arrays import Floats, Ints
from uncurse.tables.steps import DAYS_PER_MONTH

_CYCLES = {
    "week": 7.0,
    "fortnight": 14.0,
    "month": DAYS_PER_MONTH,
    "four weeks": 28.0,
    "quarter": 3 * DAYS_PER_MONTH,
}
_FEWEST_LUMPS = 5
_UNLIKELY = 1e-3
_CLEAR = 3.0
"""A gain in log likelihood that overrules the likelier reading."""
_NEGLIGIBLE, _MATERIAL = 0.01, 0.1
_NEARBY = 13


def spread_lumps(panel: Panel) -> None:
    """Spend that shows once a month, say, is an invoice or a true monthly burst.

    Exposure settles when the ads ran, if there is any. Otherwise the outcome does; and where it
    cannot tell, costs at the end of each month or quarter are invoices.
    """
    starts = panel.timeline.starts.astype(np.int64)
    for channel, series in panel.spend.items():
        lumps = np.flatnonzero(panel.fitted(series).any(axis=0))
        if series.trusted or not (cycle := _cycle(panel, lumps)):
            continue
        days = _CYCLES[cycle]
        readings = {side: _spreading(starts, lumps, days, side) for side in ("before", "after")}
        booked = panel.fitted(series).sum(axis=0)
        if exposure := panel.exposure.get(channel):
            shown = panel.fitted(exposure).sum(axis=0)
            if shown[lumps].sum() > (1 - _MATERIAL) * shown.sum():
                continue
            side = max(readings, key=lambda s: _cosine(booked[lumps], readings[s] @ shown))
            weights = readings[side] * shown
        else:
            fit = _fits(panel, channel, booked, lumps, readings)
            fit["before" if _ends_month(panel, lumps, days) else "booked"] += _CLEAR
            side = max(fit, key=fit.__getitem__)
            if side == "booked":
                message = (
                    f"comes once every {cycle}. It was fitted as bursts. If those are invoices"
                )
                if max(fit["before"], fit["after"]) > fit["booked"] - 2 * _CLEAR:
                    cure = "give each cost the days on which its ads ran."
                    panel.note("regular_bursts", f"{series.place} {message}, {cure}", channel)
                continue
            weights = readings[side]
        _move(series, lumps, weights * panel.observed.any(axis=0))
        how = "as its exposure ran" if exposure else "evenly"
        panel.note(
            "lumps",
            f"{series.place} is booked once every {cycle}. Each cost was spread {how} over the "
            f"{cycle} {side} it. If the ads ran in bursts, list '{channel}' under `as_is`.",
            channel,
        )


def _cycle(panel: Panel, lumps: Ints) -> str | None:
    """The shortest cycle in which all of these periods hold the same place."""
    if len(lumps) < _FEWEST_LUMPS or np.diff(lumps).min() < 2:
        return None
    starts = panel.timeline.starts.astype(np.int64)
    step = float(np.median(np.diff(starts)))
    for name, days in _CYCLES.items():
        # Months differ in length, and invoices wait for a working day.
        arc = (step + (5 if days % 7 else 0)) / days
        phases = np.sort(starts[lumps] / days % 1)
        spanned = 1 - np.diff(phases, append=phases[0] + 1).max()
        # n phases at random lie within an arc of a with the chance n a^(n - 1).
        unlikely = len(lumps) * min(arc, 1) ** (len(lumps) - 1) < _UNLIKELY
        if spanned < arc - 1e-6 and unlikely and np.diff(starts[lumps]).min() < 1.25 * days:
            return name
    return None


def _spreading(starts: Ints, lumps: Ints, days: float, side: str) -> Floats:
    """(lumps, periods): 1 in each lump's own period and those of the cycle before or after it."""
    if days % 7:
        months = starts.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
        unit = months // round(days / DAYS_PER_MONTH)
        edges = np.diff(unit, append=-1) if side == "before" else np.diff(unit, prepend=-1)
        if edges[lumps].all():
            return np.asarray(unit == unit[lumps, None], np.float64)
    distance = (starts[lumps, None] - starts) * (1 if side == "before" else -1)
    gaps = np.diff(starts[lumps])
    reach = np.r_[np.inf, gaps] if side == "before" else np.r_[gaps, np.inf]
    reach = np.where(reach < 1.25 * days, reach, days - np.median(np.diff(starts)) / 2)
    return np.asarray((distance >= 0) & (distance < reach[:, None]), np.float64)


def _ends_month(panel: Panel, lumps: Ints, days: float) -> bool:
    ends = panel.timeline.bounds[lumps + 1] + 6
    late = ends.astype("datetime64[M]") > panel.timeline.starts[lumps].astype("datetime64[M]")
    return bool(days % 7 and late.mean() > 0.8)


def _fits(
    panel: Panel, channel: str, booked: Floats, lumps: Ints, readings: dict[str, Floats]
) -> dict[str, float]:
    """Each reading's log likelihood at its best decay, with errors that correlate 0.3."""
    screen = Screen.of(panel)
    others = np.hstack([screen.baseline(), screen.drivers(), screen.media(but=channel)])
    paths = {
        side: booked[lumps] @ (w / w.sum(axis=1, keepdims=True)) for side, w in readings.items()
    }
    fits = {}
    for side, path in ({"booked": booked} | paths).items():
        columns = [carried(path, decay)[screen.periods] for decay in (0.0, 0.3, 0.6)]
        data = np.column_stack([screen.outcome, *columns, others])
        data = data[1:] - 0.3 * data[:-1]
        left = residuals(data[:, :4], data[:, 4:])
        best = max(_cosine(left[:, 0], column) for column in left.T[1:])
        free = max(len(data) - others.shape[1], 0)
        fits[side] = -free / 2 * np.log1p(-(min(max(best, 0.0), 1 - 1e-9) ** 2))
    return fits


def _cosine(one: Floats, other: Floats) -> float:
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-300))


def _move(series: Series, lumps: Ints, weights: Floats) -> None:
    weights[np.arange(len(lumps)), lumps] += ~weights.any(axis=1)
    weights /= weights.sum(axis=1, keepdims=True)

    def moved(values: Floats) -> Floats:
        rest = values.copy()
        rest[..., lumps] *= 0
        return np.asarray(rest + np.nan_to_num(values[..., lumps]) @ weights)

    series.values = moved(series.values)
    series.campaigns = {name: moved(part) for name, part in series.campaigns.items()}


def match_exposure(panel: Panel) -> None:
    """Ads that were paid for ran, whether or not their exposure was logged."""
    for channel, spend in panel.spend.items():
        if (exposure := panel.exposure.get(channel)) is None:
            continue
        paid, shown = panel.fitted(spend), panel.fitted(exposure)
        both = (paid > 0) & (shown > 0)
        if not shown.any():
            message = f"{exposure.place} is zero throughout, so the spend of '{channel}' drives it."
            panel.note("no_exposure", message, channel)
            del panel.exposure[channel]
            continue
        unlogged, free = (paid > 0) & ~both, (shown > 0) & ~both
        lost, unpaid = paid[unlogged].sum() / paid.sum(), shown[free].sum() / shown.sum()
        if spend.trusted or exposure.trusted:
            for region in np.flatnonzero(paid.any(axis=1) & ~shown.any(axis=1)):
                raise InputError(
                    f"{exposure.place} is zero throughout in {panel.timeline.regions[region]!r}, "
                    f"though '{channel}' has spend. Fill it in, or take it out of `exposure`."
                )
        elif both.any() and not _is_billed_apart(paid, shown):
            if unpaid > _MATERIAL:
                raise InputError(
                    f"{spend.cell(*np.argwhere(free)[0])}: no spend on {panel.when(free)}, "
                    f"when {unpaid:.0%} of its ads ran, so the ROI would be too high. "
                    f"Fill in the cost or, if they were free, list '{channel}' under `as_is`."
                )
            if unpaid > _NEGLIGIBLE:
                message = f"{unpaid:.0%} of it ran without spend, and counts as free"
                panel.note(
                    "free_exposure", f"{exposure.place}: {message}: {panel.when(free)}.", channel
                )
            if lost > _NEGLIGIBLE or (paid.any(axis=1) & ~shown.any(axis=1)).any():
                exposure.values = np.where(unlogged, paid * _yield(paid, shown), exposure.values)
                panel.note(
                    "exposure_filled",
                    f"{exposure.place} is zero on {panel.when(unlogged)}, when {lost:.0%} of the "
                    "spend ran. It was filled in from that spend, at the prices nearest in time.",
                    channel,
                )


def _is_billed_apart(paid: Floats, shown: Floats) -> bool:
    """Whether the costs are all there, but a few periods before or after their ads.

    Then every period with only one of the two has the other nearby, and costs do not follow
    exposure as they would if some were missing.
    """
    paid, shown = paid.sum(axis=0), shown.sum(axis=0)
    free = (shown > 0) & (paid == 0)
    near = np.convolve(paid > 0, np.ones(2 * _NEARBY + 1))[_NEARBY:-_NEARBY] > 0
    if not free.any() or shown[free & ~near].sum() > _NEGLIGIBLE * shown.sum():
        return False
    price = np.log(paid[paid > 0]) - np.log(shown[paid > 0].clip(1e-9 * shown.max()))
    return bool(np.mean(np.abs(price - np.median(price)) > 0.4) > 0.2 or free.sum() > len(price))


def _yield(paid: Floats, shown: Floats) -> Floats:
    """(regions, periods): exposure per unit of spend, from the nearest periods that have both."""
    both = (paid > 0) & (shown > 0)
    known = np.flatnonzero(both.any(axis=0))
    window = np.ones(min(_NEARBY, len(known)))
    got, cost = (np.convolve((x * both).sum(axis=0)[known], window, "same") for x in (shown, paid))
    overall = np.interp(np.arange(paid.shape[1]), known, got / cost)
    expected = (paid * both * overall).sum(axis=1)
    own = np.divide((shown * both).sum(axis=1), expected, np.ones(len(paid)), where=expected > 0)
    return np.asarray(own[:, None] * overall)
