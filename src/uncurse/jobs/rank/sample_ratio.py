"""Whether the arms got the traffic that they were meant to. If not, users were lost unevenly."""

from typing import Any

import numpy as np

from uncurse.errors import InputError, listing, suggestion
from uncurse.findings import Caveat
from uncurse.jobs.rank.cells import Cells
from uncurse.jobs.rank.headers import counts_events
from uncurse.jobs.rank.metrics import pairs_of
from uncurse.jobs.rank.options import Options
from uncurse.stats.arrays import Bools, Floats
from uncurse.stats.codes import partition
from uncurse.stats.readout.moments import sums_by
from uncurse.stats.readout.traffic import likeliest_plan, mismatch, split_moves
from uncurse.tables.text import spelt

ALARM = 0.001
"""The p-value below which the check fails."""
_RAMPED = 1e-6
_NEARLY_EQUAL = 1.2
_MOST_NAMED = 1000


def check_sample_ratio(
    cells: Cells, options: Options
) -> tuple[dict[str, Any] | None, list[Caveat]]:
    """The worst group's check, and a caveat if any fails."""
    sizes = _sizes(cells, options) if cells.is_control is not None and options.check_split else None
    if sizes is None:
        return None, []
    size, ramped = sizes
    assert cells.is_control is not None
    stated, checks = _stated(cells, options), []
    for rows in partition([cells.group], len(cells.group)):
        rows = rows[size[rows] > 0]
        rows = rows[np.argsort(~cells.is_control[rows], kind="stable")]
        if len(rows) < 2:
            continue
        shares = np.ones(len(rows)) if stated is None else stated[rows]
        if stated is None and mismatch(size[rows], shares) < ALARM:
            plan = likeliest_plan(size[rows])
            if mismatch(size[rows], plan) >= ALARM:
                shares = plan
            elif ramped[rows[0]] and size[rows].max() > _NEARLY_EQUAL * size[rows].min():
                continue  # A ramp may pass through any split.
        checks.append((mismatch(size[rows], shares), rows, shares / shares.sum()))
    if not checks:
        return None, []
    checks.sort(key=lambda check: check[0])
    p, rows, shares = checks[0]
    names = cells.names(rows).astype(str).tolist()
    facts = {
        "passed": p >= ALARM / len(checks),
        "p": p,
        "sizes": dict(zip(names, size[rows].tolist(), strict=True)),
        "expected": dict(zip(names, shares.tolist(), strict=True)),
    }
    if facts["passed"]:
        return facts, []
    failed = np.concatenate([rows for p, rows, _ in checks if p < ALARM / len(checks)])
    groups = len(np.unique(cells.group[failed]))
    where = f" in {groups:,} of {len(checks):,} groups" * cells.grouped
    seen = listing((f"{name} {n:,.0f}" for name, n in zip(names, size[rows], strict=True)), 6)
    meant = "an equal split" if stated is None else "the intended split"
    message = (
        f"The split of traffic is uneven{where} (a sample ratio mismatch): {seen}"
        f"{' in the last period' * bool(ramped[rows[0]])}. Chance does not do that to {meant} "
        f"(p = {max(p, 1e-300):.1g}), so users were probably lost or misassigned, and the lift "
        "cannot be trusted. Find the cause, or give the intended shares in `split`."
    )
    concerned = cells.names(failed[:_MOST_NAMED]).astype(str) if cells.grouped else ()
    return facts, [Caveat("sample_ratio_mismatch", message, tuple(concerned))]


def _sizes(cells: Cells, options: Options) -> tuple[Floats, Bools] | None:
    """By cell: its units, and whether they are only the last period's since the split changed."""
    arms, count = cells.arms, len(cells.group)
    if arms is None:
        events = counts_events(str(options.trials or options.n)) and not options.split
        return (
            None
            if events or options.estimate or cells.size is None
            else (cells.size, np.zeros(count, dtype=bool))
        )
    if not (arms.counts_units() or options.split) or (options.strata and not options.split):
        return None
    bins = arms.source.bins(cells.metrics[0])
    bins = bins.joined(arms.strata.period[bins.stratum])
    size, group = bins.moments.count, cells.group[bins.arm]
    ramped = split_moves(size, bins.arm, bins.stratum, cells.group) < _RAMPED
    last = np.zeros(len(ramped), dtype=np.int64)
    np.maximum.at(last, group, bins.stratum)
    counted = ~ramped[group] | (bins.stratum == last[group])
    return sums_by(bins.arm, size * counted, count), ramped[cells.group]


def _stated(cells: Cells, options: Options) -> Floats | None:
    """Each cell's intended share."""
    if not options.split:
        return None
    assert cells.label_of_row is not None
    labels, shares = list(cells.label_of_row[cells.rows]), {}
    known = list(dict.fromkeys(labels))
    for name, text in pairs_of(options.split, "split", "control=90"):
        if (label := spelt(name, known)) is None:
            raise InputError(f"`split` names {name!r}, which is no arm. {suggestion(name, known)}")
        try:
            shares[label] = float(text.strip().removesuffix("%"))
        except ValueError:
            shares[label] = np.nan
        if not 0 < shares[label] < np.inf:
            raise InputError(f"`split` gives {name!r} the share {text!r}. It must be above 0.")
    if lacking := [name for name in known if name not in shares]:
        raise InputError(f"`split` needs a share for every arm. It lacks {listing(lacking)}.")
    return np.array([shares[name] for name in labels])
