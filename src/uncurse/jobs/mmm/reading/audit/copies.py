"""Columns that say again what others say: totals, and copies of the outcome."""

import numpy as np
import pandas as pd

from uncurse.errors import InputError, listing
from uncurse.jobs.mmm import headers
from uncurse.jobs.mmm.reading.panel import Panel, Series
from uncurse.jobs.mmm.reading.rows import repeated_over_regions
from uncurse.jobs.mmm.reading.screen import Screen, residuals
from uncurse.stats.arrays import Floats
from uncurse.tables.naming import mentions

_ROUNDING = 0.005
_PROPORTIONAL = 1 - 1e-4
_OWN_RESULTS = (
    r"orders?|transactions?|purchases?|conversions?|units?|quantity|qty|revenues?|sales|turnover"
    r"|gmv|profit|bookings?|checkouts?|cogs|tax|taxes|vat"
)
_OUTSIDE = r"comp(etit\w*)?|rivals?|market|category|industry|quer(y|ies)|gqv|searches|trends"
"""Measures of the market's demand. Where there is little noise, they follow the outcome closely."""
_OTHERS = rf"{_OUTSIDE}|forecast|last|prev\w*|prior|lag\w*"
_EXACT, _CLOSE, _NEAR = 0.998, 0.95, 0.75
_MEDIA_F = 4.0
_REPEATED = 0.7


def check_outcome(panel: Panel) -> None:
    series, observed = panel.outcome, panel.observed
    values = np.where(observed, series.values, np.nan)
    if not (
        np.nanmax(values, axis=1) - np.nanmin(values, axis=1) > 1e-9 * np.nanmax(abs(values))
    ).any():
        raise InputError(f"{series.place} never changes, so nothing can explain it.")
    if series.trusted:
        return
    if abs(np.nanmean(values)) < 1e-3 and abs(np.nanstd(values) - 1) < 0.05:
        raise InputError(
            f"{series.place} has a mean of 0 and a deviation of 1. An ROI needs the outcome in its "
            "own units, not standardised."
        )
    if panel.geo and repeated_over_regions(values):
        raise InputError(
            f"{series.place} is the same for every '{panel.geo}' "
            f"({listing(panel.timeline.regions, 4)}), so it is a total and would count "
            f"{len(values)} times. If those are channels, name the column with `channel` in place "
            "of `geo`. If they are regions, give each its own outcome."
        )


def check_repeats(panel: Panel) -> None:
    """A join of weekly sales to daily costs repeats each week's total on all of its days."""
    values, step = panel.fitted(panel.outcome), panel.timeline.step
    pairs = (values[:, 1:] != 0) & (values[:, :-1] != 0)
    same = pairs & (np.diff(values) == 0)
    if panel.outcome.trusted or same.sum() <= _REPEATED * pairs.sum() or values.max() < 20:
        return
    raise InputError(
        f"{panel.outcome.cell(*np.argwhere(same)[0])}: each figure stands for several {step}s "
        "running. If it is their total, it counts several times: give the outcome a table of its "
        "own, and the costs as `media`. If it was shared evenly among them, set `period`. If "
        f"each {step} truly had that much, list '{panel.outcome.name}' under `as_is`."
    )


def check_national_totals(panel: Panel) -> None:
    """A join of national costs to regional sales repeats each total in all of the regions."""
    for name, series in panel.spend.items():
        if not (series.shared or series.trusted) and repeated_over_regions(series.values):
            raise InputError(
                f"{series.place} is the same for every '{panel.geo}'. If that is a national total, "
                f"it would count {len(series.values)} times: name `population`, and list '{name}' "
                "under `national` or give its costs once, as `media` without regions. If each "
                "region truly had that much, list it under `as_is`."
            )


def drop_idle_channels(panel: Panel) -> None:
    channels = panel.channels
    idle = [n for n in channels if not panel.fitted(panel.spend.get(n) or panel.driver(n)).any()]
    if len(idle) == len(channels):
        raise InputError(f"Every channel is zero throughout ({listing(idle)}).")
    for channel in idle:
        panel.drop(channel)
    if idle:
        message = f"Zero throughout, so not identifiable and left out: {listing(idle, 100)}."
        panel.note("not_identifiable", message)


def drop_totals(panel: Panel) -> None:
    """Largest first, so that a total goes before the subtotals in it."""
    for pool in (panel.spend, {n: s for n, s in panel.exposure.items() if n not in panel.spend}):
        if len(pool) < 2:
            continue
        columns = {name: series.values[panel.observed] for name, series in pool.items()}
        # R of the QR decomposition keeps all inner products, in as few rows as there are channels.
        reduced = np.transpose(np.linalg.qr(np.array([*columns.values()]).T, mode="r"))
        small = dict(zip(columns, reduced, strict=True))
        doubted = sorted((n for n in pool if not pool[n].trusted), key=lambda n: -columns[n].sum())
        # A total with fees in it shows only once the subtotals are gone.
        for name in doubted * 2:
            if name in columns and (parts := _parts(name, columns, small)):
                message = f"{pool[name].place} holds {' + '.join(parts)}, which are channels too."
                panel.note("total_column", f"{message} It was left out, so as not to count twice.")
                panel.drop(name)
                del columns[name]


def _parts(name: str, columns: dict[str, Floats], reduced: dict[str, Floats]) -> list[str]:
    """The other channels that this one is the sum of."""
    whole, named = columns[name], mentions(headers.TOTALS, name)
    slack = _ROUNDING * whole.mean()
    others = [n for n, part in columns.items() if n != name and (part <= whole + slack).all()]
    if len(others) < 2 - named:
        return []
    basis, target = np.array([reduced[n] for n in others]).T, reduced[name]
    if np.linalg.norm(residuals(target, basis)) < _ROUNDING * np.linalg.norm(target):
        from scipy.optimize import nnls

        parts = [n for n, w in zip(others, nnls(basis, target)[0], strict=True) if w > 0.5]
        for chosen in (others, parts):
            units = np.array([reduced[n] / np.linalg.norm(reduced[n]) for n in chosen])
            # A budget split 50:25:25 has no total in it, though one part is the sum of the others.
            if chosen and (named or (units @ units.T).min() < _PROPORTIONAL):
                miss = np.linalg.norm(target - sum(reduced[n] for n in chosen))
                if miss < _ROUNDING * np.linalg.norm(target):
                    return chosen
    # A total may hold channels that are not listed, or fees.
    rest = whole - sum(columns[n] for n in others)
    mostly = len(others) > 1 and rest.min() > -slack and rest.sum() < 0.5 * whole.sum()
    return others if named and mostly else []


def check_controls(panel: Panel) -> None:
    """A column that media moves just as it moves the outcome leaves media nothing to explain."""
    organic = [series for name, series in panel.exposure.items() if name not in panel.spend]
    for series in (*panel.drivers.values(), *organic):
        if series.trusted:
            continue
        alike = _likeness(panel, series)
        named = mentions(_OWN_RESULTS, series.name) and not mentions(_OTHERS, series.name)
        close = alike > _CLOSE or (alike > _NEAR and (named or _is_proportional(panel, series)))
        close &= not mentions(_OUTSIDE, series.name)
        if alike > _EXACT or (close and not _leaves_room_for_media(panel, series)):
            raise InputError(
                f"{series.place} rises and falls with '{panel.outcome.name}' (their changes "
                f"correlate {alike:.3f}), as another measure of the outcome would. It would take "
                "media's credit: leave it out. If media cannot move it, list it under `as_is`."
            )


def _likeness(panel: Panel, series: Series) -> float:
    """Spearman's correlation of the changes from period to period, within regions."""
    both = panel.observed[:, 1:] & panel.observed[:, :-1]
    changes = []
    for each in (panel.outcome, series):
        values = panel.fitted(each)
        sizes = np.abs(values).mean(axis=1, keepdims=True)
        changes.append((np.diff(values) / np.where(sizes > 0, sizes, 1.0))[both])
    if both.sum() < 10 or (changes[1] == 0).mean() > 0.5:
        return 0.0
    # Weekdays move everything together, so they are no sign of a copy.
    weekday = np.broadcast_to(panel.timeline.starts[1:].astype(np.int64) % 7, both.shape)[both]
    frame = pd.DataFrame(np.transpose(changes))
    if panel.timeline.step.endswith("day"):
        frame -= frame.groupby(weekday).transform("mean")
    return float(np.nan_to_num(abs(frame.rank().corr().to_numpy()[0, 1])))


def _is_proportional(panel: Panel, series: Series) -> bool:
    """Whether the outcome per unit of it is steady, as a basket's value is."""
    outcome, values = panel.outcome.values[panel.observed], series.values[panel.observed]
    if min(outcome.min(), values.min()) <= 0:
        return False
    return bool(np.diff(np.log(outcome / values)).std() < 0.6 * np.diff(np.log(outcome)).std())


def _leaves_room_for_media(panel: Panel, series: Series) -> bool:
    """Whether media explains what the column does not, as it would beside true demand.

    A true driver takes noise away, and so makes media's effect plainer. A noisy copy leaves a trace
    of a strong effect, but far less than shows without it.
    """
    screen = Screen.of(panel)
    baseline, media = screen.baseline(), screen.media(but=series.name)
    free = len(baseline) - baseline.shape[1] - 1 - media.shape[1]
    if free < 5 or not media.size:
        return True

    def f_statistic(*others: Floats) -> float:
        without = (residuals(screen.outcome, *others) ** 2).sum()
        within = (residuals(screen.outcome, *others, media) ** 2).sum()
        return float((without - within) / media.shape[1] / max(within / free, 1e-300))

    return f_statistic(baseline, screen.column(series)) > max(_MEDIA_F, f_statistic(baseline) / 3)
