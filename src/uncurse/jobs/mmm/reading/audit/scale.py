"""A slip of scale in one cell, and a change of unit midway."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uncurse.errors import InputError
from uncurse.jobs.mmm.reading.audit.tenfold import evidence_for_slip
from uncurse.jobs.mmm.reading.panel import Panel, Series
from uncurse.jobs.mmm.reading.screen import Screen, residuals
from uncurse.stats.arrays import Floats, Ints

_SIDE = 6
"""The fewest figures on each side of a change of unit, and around a slip."""
_MOST_SLIPS = 5
_SURE, _DOUBTFUL = 30.0, 7.0
"""Multiples of the figures around a cell."""
_ABOVE_ALL = 3.0
_NEW_UNIT, _CLEAN_STEP = 40.0, 5.5
_ERRATIC, _LEAST_STRAY = 2.5, 1.4
"""A trickle's usual move: over that of the channel in full flow, and as a ratio."""
_MATERIAL = 0.01
_RESPONSE = 3.0
_TENFOLD, _ALONE = 5.0, 1.5
"""The least that a cell with a digit too many is of those around it, and of the next largest."""
_BORNE_OUT = -2.0
"""The log odds of a slip below which a cell stays. Leaving a real burst out costs only data."""
_CARRIED_DAYS = 28


def check_units(panel: Panel) -> None:
    partners = _partners(panel)
    for series in (panel.outcome, *panel.media, *panel.drivers.values()):
        rows = panel.fitted(series)[: 0 if series.trusted else None]
        jumps = {
            region: found
            for region, values in enumerate(rows)
            if (found := _jump(values[values > 0], series is panel.outcome))
        }
        if any(series is each for each in panel.media) and _is_trickle(rows, jumps):
            continue
        for region, (split, ratio) in jumps.items():
            at = np.flatnonzero(rows[region] > 0)
            before, after = at[split - _SIDE : split], at[split : split + _SIDE]
            if partner := partners.get(id(series)):
                # Spend and exposure that jump together are a new budget.
                old, new = (np.median(partner.values[region, side]) for side in (before, after))
                if new > _ABOVE_ALL * old if ratio > 1 else old > _ABOVE_ALL * new:
                    continue
            low = before if ratio > 1 else after
            if series is panel.outcome and not any(
                s.values[region, low].any() for s in panel.media
            ):
                continue
            size = f"{ratio:,.0f} times" if ratio > 1 else f"1/{1 / ratio:,.0f} of"
            raise InputError(
                f"{series.cell(region, at[split])}: from {panel.timeline.dates[at[split]]} on, the "
                f"figures are about {size} those before, as if the unit had changed. Give them "
                f"all in one unit or, if they are right, list '{series.name}' under `as_is`."
            )


def _jump(values: Floats, is_outcome: bool) -> tuple[int, float] | None:
    """Where positive figures move at once and for good, and by what ratio."""
    if len(values) < 2 * _SIDE or values.max() < _DOUBTFUL * values.min():
        return None
    logs = np.log10(values)
    means = sliding_window_view(logs, _SIDE).mean(axis=1)
    split = int(np.abs(means[_SIDE:] - means[:-_SIDE]).argmax()) + _SIDE
    step = float(np.median(logs[split : split + _SIDE]) - np.median(logs[split - _SIDE : split]))
    # Budgets do grow tenfold overnight. An outcome does not, by just that factor.
    tenfold = is_outcome and abs(abs(step) - 1) < 0.12
    if abs(step) < np.log10(_NEW_UNIT) and not tenfold:
        return None
    low, high = (logs[:split], logs[split:]) if step > 0 else (logs[split:], logs[:split])
    apart = np.quantile(high, 0.05) > np.quantile(low, 0.95)
    abrupt = abs(logs[split] - logs[split - 1]) > 0.6 * abs(step)
    # A channel that is being wound down is erratic; one in a new unit goes on as before.
    sides = logs[:split][-2 * _SIDE :], logs[split:][: 2 * _SIDE]
    clean = abs(step) > _CLEAN_STEP * np.mean([side.std() for side in sides])
    return (split, 10**step) if apart and abrupt and clean else None


def _is_trickle(rows: Floats, jumps: dict[int, tuple[int, float]]) -> bool:
    """Whether the low figures are stray ones, from before a launch or after a stop.

    A new unit leaves the relative moves from period to period as they were. A trickle's are wild.
    """
    moves = np.zeros(2)
    for region, (split, ratio) in jumps.items():
        logs = np.log10(rows[region][rows[region] > 0])
        sides = (logs[:split], logs[split:])[:: 1 if ratio > 1 else -1]
        moves += [np.abs(np.diff(side)).mean() / len(jumps) for side in sides]
    low, high = moves
    return bool(low > max(_ERRATIC * high, np.log10(_LEAST_STRAY)))


def check_slips(panel: Panel) -> None:
    """A real burst shows in the outcome or in its exposure, and a real peak comes every year."""

    @cache
    def outcome_peaks() -> Floats:
        screen, found = Screen.of(panel), np.zeros(panel.observed.shape[1] + 2)
        found[screen.periods] = screen.peaks(residuals(screen.outcome, screen.baseline(0)))
        return found

    def responds(cells: Ints) -> bool:
        heights = outcome_peaks()[cells[:, None] + np.arange(2)].max(axis=1)
        return bool((heights > _RESPONSE).mean() >= 0.5)

    partners = _partners(panel)
    for series in (*panel.media, panel.outcome):
        rows = series.values if series.largest is None else series.largest
        rows = np.where(panel.observed, rows, 0.0)
        for region, values in enumerate(rows[: 0 if series.trusted else None]):
            tops, times = _outliers(values)
            if partner := partners.get(id(series)):
                _check_price(panel, series, partner, region)
            elif times <= _SURE and _left_out_as_slip(panel, series, region, responds):
                continue
            material = values[tops].sum() > _MATERIAL * np.abs(panel.fitted(series)).sum()
            if not material or _is_expected(panel, rows, region, tops):
                continue
            sure = times > _SURE
            if not sure and len(tops) > 1:
                continue
            if series is not panel.outcome:
                if partner and _stands_out(panel.fitted(partner)[region], tops).all():
                    continue
                if responds(tops):
                    if sure:  # One outcome in forty stands out by chance.
                        message = f"is {times:,.0f} times those around it. The outcome rose with it"
                        place = series.cell(region, int(tops[0]))
                        panel.note("burst", f"{place} {message}, so it was taken as a real burst.")
                    continue
            _report(panel, series, region, int(tops[0]), values, f"{times:,.0f} times", sure)
    for series in (*panel.drivers.values(), panel.outcome):
        _check_steady(panel, series)


def _check_price(panel: Panel, series: Series, partner: Series, region: int) -> None:
    """Spend and exposure rise together in a real burst, so their ratio shows even a small slip."""
    values, other = panel.fitted(series)[region], panel.fitted(partner)[region]
    tops = _outliers(values / np.where(other > 0, other, np.inf))[0]
    material = values[tops].sum() > _MATERIAL * panel.fitted(series).sum()
    if len(tops) == 1 and material and not partner.trusted and _stands_out(values, tops).all():
        size = f"{values[tops[0]] / _around(values, tops)[0]:,.0f} times"
        _report(panel, series, region, int(tops[0]), values, size, sure=True)


def _left_out_as_slip(
    panel: Panel, series: Series, region: int, responds: Callable[[Ints], bool]
) -> bool:
    """Whether a channel's largest cell was left out, since it may well be a slip.

    Without the periods that it reaches, the ROI is right whichever it is.
    """
    rows = panel.fitted(series)
    values, active = rows[region], np.count_nonzero(rows[region] > 0)
    if series is panel.outcome or active <= _SIDE:
        return False
    second, period = np.argsort(values)[-2:].tolist()
    top = np.array([period])
    times = values[period] / _around(values, top)[0]
    if times < _TENFOLD or values[period] < max(_ALONE * values[second], _MATERIAL * rows.sum()):
        return False
    channel = next(name for name in panel.channels if panel.driver(name) is series)
    if _is_expected(panel, rows, region, top) or responds(top):
        return False
    if evidence_for_slip(panel, channel, region, period) < _BORNE_OUT:
        return False
    days = (panel.timeline.starts - panel.timeline.starts[period]).astype(np.int64)
    reached = np.zeros_like(panel.observed)
    reached[region] = panel.observed[region] & (days >= 0) & (days < _CARRIED_DAYS)
    message = (
        f"{series.cell(region, period)}: {values[period]:,.10g} is {times:,.0f} times the figures "
        "around it, and the outcome does not bear that out. Correct it or, if it is right, list "
        f"'{series.name}' under `as_is`. Until then it is left out, with the periods it reaches"
    )
    panel.leave_out(reached, "possible_slip", message)
    return True


def _outliers(values: Floats) -> tuple[Ints, float]:
    """The few cells far above all others, largest first; and that one over its neighbours."""
    active = np.flatnonzero(values > 0)
    order = active[np.argsort(-values[active])]
    most = min(_MOST_SLIPS, len(order) - _SIDE, len(order) // 8 + 1)
    if (
        most > 0
        and (apart := values[order[:most]] > _ABOVE_ALL * values[order[1 : most + 1]]).any()
    ):
        tops = order[: np.flatnonzero(apart)[-1] + 1]
        times = values[tops[0]] / _around(values, tops)[0]
        if times > _DOUBTFUL:
            return tops, float(times)
    return order[:0], 1.0


def _around(values: Floats, cells: Ints) -> Floats:
    """The median of the positive figures nearest to each cell."""
    others = np.setdiff1d(np.flatnonzero(values > 0), cells)
    nearest = others[np.argsort(np.abs(others - cells[:, None]), axis=1)[:, : 2 * _SIDE]]
    return np.asarray(np.median(values[nearest], axis=1)) if len(others) else np.zeros(len(cells))


def _stands_out(values: Floats, cells: Ints) -> Floats:
    return np.asarray(values[cells] > _ABOVE_ALL * _around(values, cells))


def _is_expected(panel: Panel, rows: Floats, region: int, tops: Ints) -> bool:
    """Whether the other regions stand out then too, or this one does in another year."""
    rest = rows.sum(axis=0) - rows[region]
    if rest.any() and _stands_out(rest, tops).all():
        return True
    starts = panel.timeline.starts.astype(np.int64)
    years = np.abs(starts - starts[tops[0]]) / 365.25
    again = np.flatnonzero((years > 0.5) & (np.abs(years - years.round()) < 10 / 365.25))
    return bool((rows[region, again] > rows[region, tops[0]] / _ABOVE_ALL).any())


def _check_steady(panel: Panel, series: Series) -> None:
    """In a column that otherwise stays within a narrow range, a cell off by a power of ten."""
    for region, values in enumerate(panel.fitted(series)[: 0 if series.trusted else None]):
        at = np.flatnonzero(panel.observed[region])
        if len(at) < 2 * _SIDE or values[at].min() <= 0 or values[at].max() < 5 * values[at].min():
            continue
        powers = np.log10(values[at] / np.median(values[at]))
        odd = np.abs(powers) > 0.7
        if not 0 < odd.sum() <= _MOST_SLIPS or np.ptp(powers[~odd]) > 0.6:
            continue
        for period in at[odd][:1].tolist():
            power = np.log10(values[period] / _around(values, at[odd])[0])
            # High outcomes are judged with the bursts, and a holiday may close the doors.
            judged = series is panel.outcome and (power > 0 or odd.sum() > 1)
            if not judged and abs(power - round(power)) < 0.15:
                size = f"{10**power:,.0f} times" if power > 0 else f"1/{10**-power:,.0f} of"
                _report(panel, series, region, period, values, size, series is not panel.outcome)


def _report(
    panel: Panel, series: Series, region: int, period: int, values: Floats, size: str, sure: bool
) -> None:
    message = (
        f"{series.cell(region, period)}: {values[period]:,.10g} on {panel.timeline.dates[period]} "
        f"is {size} the figures around it, and nothing else in the table accounts for that."
    )
    if sure:
        raise InputError(
            f"{message} Correct it or, if it is right, list '{series.name}' under `as_is`."
        )
    rows = [series.name] * (series.name in panel.channels)
    panel.note("outlying_cell", f"{message} It was fitted as it stands.", *rows)


def _partners(panel: Panel) -> dict[int, Series]:
    """A channel's exposure by the id of its spend, and the reverse."""
    pairs = [
        (panel.spend[name], each) for name, each in panel.exposure.items() if name in panel.spend
    ]
    return {id(one): other for pair in pairs for one, other in (pair, pair[::-1])}
