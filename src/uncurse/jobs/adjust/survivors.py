"""What the estimates that pass a correction are worth. Passing selects for luck, too."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from uncurse.findings import Caveat
from uncurse.jobs.adjust.options import Options
from uncurse.jobs.adjust.reading import Effects, Tests
from uncurse.jobs.adjust.unlisted import stand_ins
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.codes import partition
from uncurse.stats.corrections import METHODS
from uncurse.stats.pooling.filtered import Listed
from uncurse.stats.pooling.grouped import fit_groups
from uncurse.stats.pooling.likelihoods import Estimates
from uncurse.stats.pooling.model import FEWEST_ROWS, fit_population
from uncurse.stats.student import critical_value

_MOST_NAMED = 1000


@dataclass
class Worth:
    """Additions to the findings."""

    columns: dict[str, Floats]
    facts: dict[str, Any] = field(default_factory=dict)
    caveats: list[Caveat] = field(default_factory=list)


def worth(
    tests: Tests,
    effects: Effects,
    reject: Bools,
    families: pd.DataFrame,
    listed: Listed | None,
    options: Options,
) -> Worth:
    """Pooled values, the survivors' exaggeration, and the method's own intervals.

    `listed` is the posterior of a list that was filtered.
    """
    known, total = effects.known, None
    pooled = np.full((3, len(known)), np.nan)
    found = Worth({"raw": effects.raw, "se": effects.se})
    if not known.all():
        message = "Rows without both an estimate and an error have no pooled value."
        rows = tuple(tests.names[~known][:_MOST_NAMED])
        found.caveats.append(Caveat("missing_estimate", message, rows))

    count, size = int(np.isfinite(effects.se[known]).sum()), int(families["size"].sum())
    if listed:
        summary = listed.summary(options.level)
        pooled[:, known] = summary.estimate, summary.low, summary.high
        total = _total(listed, options.level)
    elif count < FEWEST_ROWS:
        message = f"Pooling needs {FEWEST_ROWS} estimates or more, so there are no pooled values."
        found.caveats.append(Caveat("not_pooled", message))
    elif 2 * count < size:
        message = (
            f"Only {count:,} of {size:,} tests have an estimate here. Pooling the ones that were "
            "kept would keep their luck, so there are no pooled values. List them all."
        )
        found.caveats.append(Caveat("not_pooled", message))
    else:
        family = (np.zeros(len(known), np.int64) if tests.family is None else tests.family)[known]
        given = effects.raw[known], effects.wide_se[known], family
        pooled[:, known] = plain = _pooled(*given, options.level)
        if count < size:
            message = (
                f"Pooling saw {count:,} of {size:,} tests. Those listed show no cut, so the others "
                "are taken to be like them."
            )
            whole = _with_unlisted(*given, families["size"].to_numpy())
            if len(whole[0]) > len(family):
                estimate, low, high = _pooled(*whole, options.level)[:, : len(family)]
                pooled[:, known] = estimate, np.minimum(low, plain[1]), np.maximum(high, plain[2])
                message = (
                    f"Only {count:,} of {size:,} tests are listed, and they end at a cut. So the "
                    "others are pooled as lying beyond it, and the intervals hold either way."
                )
            found.caveats.append(Caveat("partly_pooled", message))
    found.columns |= dict(zip(("estimate", "low", "high"), pooled, strict=True))
    # Without the number of tests behind a filter, no interval around the raw estimate holds.
    if not listed or size > count:
        found.columns |= _matched(tests, effects, reject, families, options)

    survivors = reject & ~np.isnan(pooled[0])
    raw = honest = exaggeration = None
    if survivors.any():
        raw = float(np.abs(effects.raw[survivors]).mean())
        honest = float((np.sign(effects.raw) * pooled[0])[survivors].mean())
        exaggeration = raw / honest if honest > 0 else np.inf
    found.facts = {"survivors_raw": raw, "survivors_estimate": honest, "exaggeration": exaggeration}
    found.facts["total"] = total
    return found


def _total(listed: Listed, level: float) -> dict[str, Any]:
    """Where results lie on both sides of zero, each counts in its own direction."""
    rows = np.flatnonzero(listed.likelihood.informative)
    raw = listed.likelihood.value[rows]
    mixed = bool(np.ptp(np.sign(raw)) > 0)
    weights = np.sign(raw) if mixed else np.ones(len(rows))
    ends = dict(zip(("estimate", "low", "high"), listed.total(rows, weights, level), strict=True))
    return {"count": len(rows), "of_sizes": mixed, "raw": float(weights @ raw)} | ends


def _with_unlisted(
    raw: Floats, se: Floats, family: Ints, sizes: Ints
) -> tuple[Floats, Floats, Ints]:
    """With stand-ins after the listed rows. They take the errors of their family's rows in turn."""
    parts = [(raw, se, family)]
    for rows in partition([family], len(family)):
        own, usable = family[rows[0]], rows[(se[rows] > 0) & np.isfinite(se[rows])]
        z = stand_ins(raw[usable] / se[usable], sizes[own] - len(rows))
        errors = np.resize(se[usable], len(z))
        parts.append((z * errors, errors, np.full(len(z), own)))
    raws, errors_by_part, owners = zip(*parts, strict=True)
    return np.concatenate(raws), np.concatenate(errors_by_part), np.concatenate(owners)


def _pooled(raw: Floats, se: Floats, family: Ints, level: float) -> Floats:
    """(3, rows): the estimate, and the ends of its interval."""
    estimates = Estimates.of(raw, se)
    if np.ptp(family) == 0:
        posterior = fit_population(estimates)
    else:
        posterior = fit_groups(estimates, np.unique(family, return_inverse=True)[1])
    summary = posterior.summary(level)
    return np.array([summary.estimate, summary.low, summary.high])


def _matched(
    tests: Tests, effects: Effects, reject: Bools, families: pd.DataFrame, options: Options
) -> dict[str, Floats]:
    method = METHODS[options.method]
    if method.miss is None:
        return {}
    sizes = np.maximum(families["size"].to_numpy(), 1)
    miss = method.miss(options.alpha, sizes, families["rejected"].to_numpy())
    miss = miss[0 if tests.family is None else tests.family]
    if method.controls == "FDR":
        miss = np.where(reject, miss, np.nan)
    reach = critical_value(miss, effects.df) * effects.se
    return {"matched_low": effects.raw - reach, "matched_high": effects.raw + reach}
