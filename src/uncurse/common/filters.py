"""What a job says of a list that holds only what passed a test of significance."""

from typing import Any

from uncurse.findings import Caveat
from uncurse.stats.pooling.filtered import Listed


def filter_found(listed: Listed, told: bool) -> tuple[dict[str, Any], list[Caveat]]:
    """The fact `filter`, and the caveat that explains it."""
    assert listed.filter is not None
    p, strict = float(f"{listed.filter.p:.2g}"), not listed.filter.leak
    facts = {"p": p, "strict": strict, "recognised": not told}
    seen = "The results" if told else "Too many results only just pass to be a complete list. They"
    how = f"were {'' if strict else 'mostly '}listed for having p < {p:g}"
    message = (
        f"{seen} were taken as ones that {how}, which selects the lucky, and are corrected for it."
    )
    if not told:
        message += (
            " `family_size`, the number of tests that were run, sharpens that. If none was left "
            "out, set `filtered` to false."
        )
    return facts, [Caveat("filtered_list", message)]
