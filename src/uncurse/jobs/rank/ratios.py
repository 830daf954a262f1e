"""Odds, risk and hazard ratios: pooled as logarithms, and reported as ratios again."""

from dataclasses import replace

import numpy as np

from uncurse.findings import Findings
from uncurse.stats.arrays import Floats

_VALUES = ("raw", "estimate", "low", "high")


def look_like_ratios(raw: Floats, lower: Floats, upper: Floats) -> bool:
    """Whether the intervals lean upwards, and are far better centred as logarithms."""
    usable = (lower > 0) & (upper > lower) & np.isfinite(upper) & np.isfinite(raw)
    if (lower < 0).any() or not usable.any():
        return False
    plain = np.stack([lower[usable], raw[usable], upper[usable]])
    lean, log_lean = ((x[2] + x[0] - 2 * x[1]) / (x[2] - x[0]) for x in (plain, np.log(plain)))
    return bool(lean.mean() > 0.02 and np.abs(log_lean).mean() < lean.mean() / 2)


def log_widths(raw: Floats, lower: Floats, upper: Floats) -> Floats:
    """A lower end that was rounded to zero says nothing, so the upper half stands for both."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(lower == 0, 2 * np.log(upper / raw), np.log(upper / lower))


def as_ratios(findings: Findings, lifts: bool) -> Findings:
    """Values become ratios. Errors and differences stay logarithms."""
    winners = [*_VALUES, "rerun_low", "rerun_high"]
    if not lifts:
        prior_free = ("conditional", "hybrid", "simultaneous")
        winners += [f"{kind}{end}" for kind in prior_free for end in ("", "_low", "_high")]
    values = {"table": [*_VALUES, "reml", "james_stein"], "winners": winners}
    frames, pooling = dict(findings.frames), findings.facts["pooling"]
    for name, columns in values.items():
        frame = frames[name]
        with np.errstate(over="ignore"):
            frames[name] = frame.assign(**{c: np.exp(frame[c]) for c in columns if c in frame})
    facts = {**findings.facts, "pooling": pooling | {"centre": float(np.exp(pooling["centre"]))}}
    return replace(findings, frames=frames, facts=facts)
