"""Logs that are not what they seem. Luck is not the only way to the top of one: so are a score on
another scale, a failed trial's penalty, an easier data set, and a cut that hides the field."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from uncurse.common.labels import sounds_like_loss
from uncurse.errors import InputError, listing
from uncurse.findings import Caveat
from uncurse.jobs.sweep.direction import is_no_rate, is_rate
from uncurse.jobs.sweep.evidence import Trials
from uncurse.jobs.sweep.importers import Log
from uncurse.jobs.sweep.rows import DATA_SET, is_sorted
from uncurse.stats.arrays import Bools, Floats
from uncurse.stats.search.unseen import FEWEST_SURVIVORS, cut_evidence
from uncurse.tables.naming import called

Place = Callable[[int, int], str]
"""From a trial and one of its folds or seeds, where that score stands in the log."""

_ROUND = re.compile(r"-?(\d|9\.9+)e.\d+")
_LARGEST_INTEGERS = (2**31 - 1, 2**31, 2**32 - 1, 2**63, float(np.finfo(np.float32).max))
_AS_WRITTEN = "If it is right as it stands, set `as_written` (--as-written)."
_MOST_DOUBTED = 500


def refuse_data_sets(log: Log) -> None:
    """The best trial of several data sets is merely one of the easiest."""
    table, options = log.table, log.options
    roles = (options.group, options.label, options.fold, options.repeat, options.score)
    taken = {table.column(name) for name in roles if name} | set(table.select(options.seeds))
    # What a tool calls a parameter may be anything; what the user calls one was searched over.
    taken |= set() if log.origin else set(table.select(options.params))
    for column in called(DATA_SET, table.columns):
        names = [name for name in table.categories(column)[0] if name]
        if column not in taken and 1 < len(names) < len(table):
            raise InputError(
                f"{table.place(column)} names several data sets ({listing(names, 4)}), whose "
                f"scores cannot be compared. Set `group` to '{column}' for a winner in each. If "
                "all were scored on the same examples, set `as_written` (--as-written)."
            )


def penalties(scores: Floats, name: str, minimize: bool, place: Place) -> Bools:
    """The trials whose score only marks a failure: a round number, far from all real scores.

    Such a trial that would lose is merely counted. One that would win is refused.
    """
    sign = -1 if minimize else 1
    distinct = np.unique(sign * scores[~np.isnan(scores)])
    found = np.zeros(len(scores), dtype=bool)
    # A log may have two kinds of penalty, such as 1e6 and 1e9, or -1 and 0.
    for count in (2, 1):
        marks, real = sign * distinct[:count], sign * distinct[count:]
        if not _are_apart(distinct[:count], distinct[count:], 4):
            continue
        impossible = np.abs(marks).min() >= 10 * np.abs(real).max() or marks.min() < 0 <= real.min()
        # One model that scores 0 may simply be that bad.
        repeated = np.isin(scores, marks).sum() > count and np.isin(abs(marks), (0, 1, 100)).all()
        if impossible or repeated:
            found, distinct = np.isin(scores, marks), distinct[count:]
            break
    if len(distinct) > 2 and _wins_by_penalty(distinct, sign, name):
        best, second = sign * distinct[[-1, -2]]
        raise InputError(
            f"{place(int(np.argmax(scores == best)), 0)}: {best + 0:g} would win, but looks like "
            f"the mark of a failed trial, since the next best is {second:g}. If so, set `penalty` "
            f"to {best + 0:g}. {_AS_WRITTEN}"
        )
    return found


def _wins_by_penalty(rising: Floats, sign: int, name: str) -> bool:
    """From the distinct scores, signed so that the last is the best."""
    best, others = sign * rising[-1], sign * rising[:-1]
    is_apart = _are_apart(-rising[-1:], -rising[-2::-1], 2 if sounds_like_loss(name) else 4)
    if best == 0 and rising[-2] < 0:
        # An error rate may really be zero, and so may the least of a function, but hardly a loss.
        return is_no_rate([name]) or (is_apart and not is_rate(name))
    if best < 0 < others.min():
        return _is_round(best)
    return is_apart and bool(abs(best) >= 100 * np.abs(others).max())


def _are_apart(ends: Floats, rest: Floats, fewest: int) -> bool:
    """Whether `ends` are round, and further below the sorted `rest` than its nearest ten span."""
    if len(rest) < fewest or not all(map(_is_round, ends)):
        return False
    return bool(rest[0] - ends[-1] > np.ptp(rest[:10]))


def _is_round(value: float) -> bool:
    """One significant digit, all nines, or the largest number of some type."""
    written = np.format_float_scientific(value, precision=11, trim="-")
    return bool(_ROUND.fullmatch(written) or np.isclose(abs(value), _LARGEST_INTEGERS, 1e-6).any())


def penalty_caveat(values: Floats, names: Iterable[str]) -> Caveat:
    marks = listing(f"{value:g}" for value in np.unique(values))
    message = (
        f"A score of {marks} was taken to mark a failed trial. If it is a real score, set "
        "`as_written` (--as-written)."
    )
    return Caveat("penalty_values", message, tuple(names))


def refuse_scales(values: Floats, name: str, minimize: bool, place: Place) -> None:
    """Stop at scores (replicates, trials) that would sit among the others if multiplied or
    divided by 100 or 1,000, and that nothing lies between."""
    if not (values > 0).any():
        values, minimize = -values, not minimize
    known = np.sort(values[values > 0])
    if len(known) < 2 or (values < 0).any():
        return
    split = int(np.argmax(np.diff(np.log(known)))) + 1
    small, large = known[:split], known[split:]
    if large[0] < 8 * small[-1]:
        return
    large_is_odd = len(large) <= len(small)
    odd, usual = (large, small) if large_is_odd else (small, large)
    moved = np.median(odd) * np.array([100.0, 1000.0]) ** (-1 if large_is_odd else 1)
    fits = (usual[0] / 1.25 <= moved) & (moved <= usual[-1] * 1.25)
    # Chance on a hundred classes is 1 in percent.
    percent = small[-1] <= 1 < large[0] and large[-1] <= 100 and (small != 1).any()
    if percent and (is_rate(name) or not minimize):
        # Accuracies near chance, such as 0.9 in percent, are too far from any good one to fit.
        mixed = fits[0] or (large_is_odd and is_rate(name) and small[-1] > 0.2 and len(small) > 2)
    else:
        is_tight = len(usual) > 2 and np.quantile(usual, 0.75) < 3 * np.quantile(usual, 0.1)
        wins = large_is_odd != minimize
        mixed = fits.any() and wins and is_tight and (minimize or large[-1] > 1)
    if mixed:
        replicate, trial = np.argwhere(values == (odd[-1] if large_is_odd else odd[0]))[0]
        more = f", as do {len(odd) - 1:,} more" * (len(odd) > 1)
        raise InputError(
            f"{place(int(trial), int(replicate))}: {values[replicate, trial]:g} seems to be on "
            f"another scale{more}, since the other scores run from {usual[0]:g} to {usual[-1]:g}. "
            f"Write all as shares or all in percent, and in one unit. {_AS_WRITTEN}"
        )


def unseen_trials(log: Log, trials: Trials, se: Floats | None = None) -> int:
    """How many trials scored too low to be listed. If the log looks cut, the user must say."""
    options, rows = log.options, len(trials.names)
    if options.tries is None:
        reason = log.cut or _why_cut(trials, se)
        if not reason or options.unlisted:
            return options.unlisted * bool(reason)
        raise InputError(
            f"{log.table.name} seems to hold only the best trials of a larger search, which would "
            f"hide most of the winner's luck. {reason} How many were tried in all? Give that "
            f"number as `tries` (--tries): {rows:,} if none is missing."
        )
    unseen = options.tries - rows - options.unlisted
    if unseen < 0:
        raise InputError(f"`tries` is {options.tries:,}, but there are {options.tries - unseen:,}.")
    if unseen and trials.scored.sum() < FEWEST_SURVIVORS:
        raise InputError(
            f"The field of {options.tries:,} tries cannot be told from fewer than "
            f"{FEWEST_SURVIVORS} scores. List more of the best."
        )
    return unseen


def _why_cut(trials: Trials, se: Floats | None) -> str:
    """A cut matters, and shows, where the scores are about as close as their errors."""
    scores = trials.sign * trials.raw[trials.scored]
    # Many trials at one worst score have hit a floor, such as guessing the commonest class.
    if se is None or len(scores) < 10 or np.mean(scores == scores.min()) > 0.35:
        return ""
    spread = np.ptp(np.quantile(scores, [0.1, 0.9])) / max(float(np.median(se)), 1e-150)
    evidence = cut_evidence(scores)
    if (is_sorted(scores) and evidence > 2 and spread < 4) or (evidence > 8 and spread < 1.5):
        return "Its scores are densest at the worst of them, and end there."
    return ""


def may_be_cut(log: Log, trials: Trials) -> bool:
    """Whether the rows are sorted by score, and lack the thin lower tail of a whole field."""
    scores = trials.sign * trials.raw[trials.scored]
    if log.options.tries or len(scores) > _MOST_DOUBTED or not is_sorted(scores):
        return False
    return cut_evidence(scores) > -2
