"""The verdict on a candidate against a baseline, in the words and names that every job gives it."""

import math
from typing import Any

from uncurse.findings import gate_verdict
from uncurse.stats.paired import Difference, no_worse

_ENDINGS = {
    (True, False): "It is shown to be no worse.",
    (False, False): "It is shown to be worse.",
    (None, False): "The data cannot tell whether it is worse.",
    (True, True): "It is shown to be no worse, within the margin of {:g}.",
    (False, True): "It is shown to be worse by more than the margin of {:g}.",
    (None, True): "The data cannot tell whether it is worse by more than the margin of {:g}.",
}


def no_worse_facts(
    candidate: str | None,
    baseline: str,
    difference: Difference | None,
    interval: tuple[float, float],
    margin: float,
) -> dict[str, Any]:
    """The facts of one comparison. A positive difference is better, and NaN ends settle nothing."""
    (low, high), mean = interval, difference.mean if difference else math.nan
    passed = no_worse(low, high, margin)
    if difference is None:
        reason = f"There is no score to compare with that of {baseline}."
    elif math.isnan(low):
        reason = (
            f"{_standing(candidate, baseline, mean, f'{abs(mean):.3g}')}, but nothing gives the "
            "error of that. Give `n`, `se` or scores per example."
        )
    else:
        # Two digits of the interval's width, so that no end is rounded across the margin unseen.
        decimals = max(1 - math.floor(math.log10((high - low) or abs(mean) or 1)), 0) + 1
        reason = (
            f"{_standing(candidate, baseline, mean, f'{abs(mean):.{decimals}f}')} (its advantage "
            f"is {low:+.{decimals}f} to {high:+.{decimals}f}). "
        ) + _ENDINGS[passed, margin > 0].format(margin)
    return {
        "candidate": candidate,
        "difference": mean,
        "difference_low": low,
        "difference_high": high,
        "comparison": reason,
        "gate": gate_verdict(passed, reason),
    }


def _standing(candidate: str | None, baseline: str, mean: float, size: str) -> str:
    if not mean:
        return f"{candidate} scored the same as {baseline}"
    return f"{candidate} scored {size} {'better' if mean > 0 else 'worse'} than {baseline}"
