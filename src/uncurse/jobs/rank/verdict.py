"""One answer for one test: every metric's lift, what to do, and what each action may lose."""

from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import InputError, listing
from uncurse.findings import Caveat, Findings, gate_verdict
from uncurse.jobs.rank.cells import Cells
from uncurse.jobs.rank.metrics import Metric, margin_of
from uncurse.jobs.rank.options import Options
from uncurse.jobs.rank.winners import Columns
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.pooling import Posterior, RowSummary
from uncurse.stats.pooling.ranking import LARGEST_DRAWN, normal_lifts

SHIP, KEEP_TESTING, KEEP_CONTROL = "ship", "keep testing", "keep the control"
_LIFTS = ("raw_lift", "lift", "lift_low", "lift_high")
_RELATIVE = ("relative_lift", "relative_lift_low", "relative_lift_high")


def read_out(
    cells: Cells,
    posterior: Posterior,
    table: Columns,
    caution: Floats | float,
    split_is_sound: bool,
    options: Options,
    rng: np.random.Generator,
) -> Findings:
    """`caution` is the factor by which errors are widened for peeking."""
    assert cells.control is not None
    variants, control = np.flatnonzero(cells.competing), int(cells.control[0])
    ends = np.sort(options.sign * np.stack([table["lift_low"], table["lift_high"]]), axis=0)
    better, hopeless = ends[0] > 0, ends[1] < _worthwhile(cells, table, control, options)
    first = {name: table.get(name, np.full(len(better), np.nan)) for name in (*_LIFTS, *_RELATIVE)}
    first |= {"raw": table["raw"], "status": _named(better=better, worse=ends[1] < 0)}
    parts = [_rows(cells, cells.metrics[0], first, cells.measured.is_rate, variants)]
    caveats: list[Caveat] = []
    statuses = {}
    for metric in cells.metrics[1:]:
        other = cells.measuring(cells.measure(metric))
        found = _further_lifts(other, metric, caution, options)
        parts.append(_rows(other, metric, found, other.measured.is_rate, variants))
        caveats += other.measured.notes
        if metric.margin:
            statuses[metric.name] = found["status"]

    guards = np.array([np.full(len(better), "held"), *statuses.values()])
    out = hopeless | (guards == "breached").any(axis=0)
    ready = better & ~out & (guards == "held").all(axis=0)
    # The arm to speak of: the best that can ship, or else the best that is still in the running.
    order = np.lexsort((-options.sign * table["lift"], out, ~ready, ~cells.competing))
    arm = int(order[0])
    breached, unproven = (
        [name for name, status in statuses.items() if status[arm] == kind]
        for kind in ("breached", "unclear")
    )
    name = str(cells.names(np.array([arm]))[0])
    if not split_is_sound:
        verdict, cause = KEEP_TESTING, "sample_ratio"
        reason = "No lift can be trusted until the uneven split is explained or mended."
    elif ready[arm]:
        verdict, cause, reason = SHIP, "better", f"{name} is very likely better than the control"
        reason += ", and every guardrail holds." if options.guardrails else "."
    elif breached:
        verdict, cause = KEEP_CONTROL, "guardrail"
        reason = f"{name} breaks the guardrail on {listing(breached)}."
    elif hopeless[arm]:
        worse = ends[1, arm] < 0
        verdict, cause = KEEP_CONTROL, "worse" if worse else "too_small"
        how = "worse than the control" if worse else f"short of a lift of {options.worthwhile}"
        reason = f"{name} is very likely {how}."
    else:
        verdict = KEEP_CONTROL if options.fixed_end else KEEP_TESTING
        cause, reason = "unclear", f"{name} may be no better than the control."
        if better[arm]:
            cause = "guardrail"
            reason = f"{name} is very likely better, but may break the guardrail on "
            reason += f"{listing(unproven)}."
    numbers = (table[column][arm] for column in _LIFTS[1:])
    quoted = "Its lift is {:.3g} ({:.3g} to {:.3g}).".format(*numbers)
    passed = {SHIP: True, KEEP_CONTROL: False, KEEP_TESTING: None}[verdict]
    facts = {
        "verdict": verdict,
        "answer": {"arm": name, "cause": cause, "reason": reason},
        "gate": gate_verdict(passed, f"{verdict.capitalize()}: {reason} {quoted}"),
    }
    frames = {
        "metrics": pd.DataFrame(
            {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}
        ),
        "actions": _actions(cells, posterior, table, arm, control, options, rng),
    }
    return Findings("rank", frames, facts, tuple(caveats))


def _worthwhile(cells: Cells, table: Columns, control: int, options: Options) -> float:
    if options.worthwhile is None:
        return 0.0
    margin = margin_of(options.worthwhile, "`worthwhile`", signed=False)
    if margin.relative and cells.measured.logged:
        return float(np.log1p(abs(margin.size)))
    return float(abs(margin.size * (table["estimate"][control] if margin.relative else 1)))


def _named(**statuses: Bools) -> Any:
    return np.select(list(statuses.values()), list(statuses), "unclear")


def _further_lifts(
    cells: Cells, metric: Metric, caution: Floats | float, options: Options
) -> Columns:
    """Unpooled, since harm must not be shrunk away.

    Secondary metrics share one error rate (Bonferroni). Guardrails need not: shipping takes all of
    them to hold, so each one's error rate bounds that of the decision.
    """
    control, plain = cells.control, cells.measured.unadjusted
    assert control is not None
    value, se, level = cells.raw, caution * cells.se, options.level
    if not np.isfinite(se[control[0]]):
        raise InputError(f"{cells.table.place(metric.numerator)}: the control has no result.")
    if metric.margin is None:
        secondary = sum(each.role == "secondary" for each in cells.metrics)
        level = 1 - (1 - level) / (secondary * max(len(value) - 1, 1))
    summary = RowSummary(value, se, value, value, value, value)
    low, high, _, *shares = normal_lifts(summary, np.arange(len(value)), control, 1, level)
    raw, lift = value if plain is None else plain[cells.rows], value - value[control]
    positive = value[control] > 3 * cells.se[control]
    relative = np.where(positive, [lift / np.where(positive, value[control], 1), *shares], np.nan)
    found = dict(zip(_LIFTS, (raw - raw[control], lift, low, high), strict=True))
    found |= dict(zip(_RELATIVE, relative, strict=True)) | {"raw": raw}
    if metric.margin is None:
        return found | {"status": _named(higher=low > 0, lower=high < 0)}
    size = metric.margin.size
    harm = np.copysign(1, size) * np.array(relative[1:] if metric.margin.relative else [low, high])
    status = _named(held=harm.max(axis=0) < abs(size), breached=harm.min(axis=0) > abs(size))
    return found | {"status": status}


def _rows(cells: Cells, metric: Metric, found: Columns, is_rate: bool, rows: Ints) -> Columns:
    assert cells.control is not None
    margin = metric.margin
    columns: dict[str, Any] = {
        "metric": metric.name,
        "role": metric.role,
        "arm": cells.names(rows).astype(str).to_numpy(),
        "control": found["raw"][cells.control[rows]],
        **{name: found[name][rows] for name in ("raw", *_LIFTS, *_RELATIVE)},
        "se": np.hypot(cells.se, cells.se[cells.control])[rows],
        "margin": np.nan if margin is None else margin.size,
        "margin_is_relative": bool(margin and margin.relative),
        "is_rate": is_rate,
        "status": found["status"][rows],
    }
    return {name: np.broadcast_to(values, len(rows)) for name, values in columns.items()}


def _actions(
    cells: Cells,
    posterior: Posterior,
    table: Columns,
    arm: int,
    control: int,
    options: Options,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """What each action gives up on the primary metric, per unit, against the truly best arm.

    Testing on loses what its arms do, in their shares of traffic. As much data again would move
    the expected values by about 1 / sqrt(2) of their present errors, and the best is then chosen.
    The table's losses are replaced by these, so that the two agree.
    """
    rows = np.arange(len(cells.rows))
    if len(rows) > LARGEST_DRAWN:
        rows = np.union1d(np.argsort(table["expected_loss"])[: LARGEST_DRAWN - 2], [arm, control])
    # Unpooled arms are cheap to draw.
    count = 2 * options.draws if posterior.learnt.families else 20_000
    errors = posterior.draw(rows[None], count, rng)[:, 0]
    errors = options.sign * (errors - errors.mean(axis=0))
    expected = options.sign * table["estimate"]
    best = (expected[rows] + errors).max(axis=1).mean()
    later = (expected[rows] + errors / np.sqrt(2)).max(axis=1).mean()
    loss = np.maximum(best - expected, 0)
    table["expected_loss"] = loss
    running = np.average(loss, weights=cells.size)
    return pd.DataFrame(
        {
            "expected_loss": [loss[arm], running, loss[control]],
            "loss_afterwards": [loss[arm], max(best - later, 0), loss[control]],
        },
        index=[SHIP, KEEP_TESTING, KEEP_CONTROL],
    )
