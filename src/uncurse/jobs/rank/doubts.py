"""The caveats of a ranking."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncurse.findings import Caveat
from uncurse.jobs.rank.cells import Cells
from uncurse.jobs.rank.options import Options
from uncurse.stats.arrays import Bools, Ints
from uncurse.stats.pooling.likelihoods import Counts
from uncurse.stats.pooling.posterior import Learnt
from uncurse.tables.naming import mentions

_FEW_ROWS = 6
_FEW_COUNTS = 5
_NEAR_TIE = 0.1


def about_rows(cells: Cells, learnt: Learnt, stopped: bool) -> Iterator[Caveat]:
    """What was done with unusual rows, and how much the pooling had to go on."""
    se, total = cells.measured.se, len(cells.everyone)

    def naming(code: str, rows: Bools, message: str) -> Iterator[Caveat]:
        if rows.any():
            names = tuple(cells.everyone[rows].astype(str).tolist())
            yield Caveat(code, message.format(f"{int(rows.sum()):,} of {total:,} rows"), names)

    yield from naming("missing_rows", np.isnan(se), "No result for {}: kept, but not ranked.")
    yield from naming(
        "no_data",
        np.isinf(se),
        "No trials or an infinite error for {}: each gets the population's distribution.",
    )
    yield from naming(
        "exact_rows",
        se == 0,
        "An error of zero for {}: taken as exact, and not shrunk. If the zero comes from a count "
        "of zero or a single observation, give the counts or observations instead.",
    )
    informed = int(cells.competing.sum())
    if not learnt.families and not stopped:
        danger = (
            "the winner is still flattered. The report's hybrid interval allows for that"
            if informed > 1
            else "a result that is acted on only if it looks good will still disappoint on average"
        )
        yield Caveat(
            "too_few_rows",
            f"Pooling needs three rows with data, so nothing was shrunk and {danger}. To correct "
            "a small test, put it in one table with past tests and name their `group`.",
        )
    elif learnt.families and informed < _FEW_ROWS:
        yield Caveat(
            "few_rows",
            f"{informed} {'rows' if cells.is_control is None else 'variants'} say little about how "
            "much true values differ, so the amount of shrinkage leans on the prior.",
        )
    counted = cells.metrics[0].denominator or ""
    if cells.arms is None and cells.control is not None and mentions("page ?views", counted):
        yield Caveat(
            "events_as_trials",
            f"Each of the {counted!r} counts as independent. If users were randomised and each has "
            "many, the intervals are too narrow: give a row per user, with `add_up`.",
        )
    if learnt.errors_follow_estimates:
        yield Caveat(
            "errors_follow_estimates",
            "The errors seem to be computed from the estimates, so precision was not used to "
            "predict them. For rates, `successes` and `trials` give a better answer.",
        )


def about_winner(
    cells: Cells, row: Ints, table: Mapping[str, NDArray[Any]], options: Options
) -> Iterator[Caveat]:
    """For a single contest."""
    winner, name = int(row[0]), (str(cells.names(row)[0]),)
    chance = table["chance_best"]
    # With a control, the verdict says this.
    if chance.max() < options.level and cells.control is None:
        yield Caveat(
            "no_clear_winner",
            f"No clear winner: it takes {int(table['may_be_best'].sum()):,} rows to be "
            f"{100 * options.level:g}% sure of holding the best one.",
        )
    gaps = np.abs(cells.raw - cells.raw[winner])
    gaps[winner] = np.inf
    gaps[~cells.competing] = np.inf
    if gaps.min() <= 1e-12 * cells.se[winner]:
        tied = np.append(row, np.flatnonzero(gaps == gaps.min()))
        yield Caveat(
            "tied_winners",
            f"{len(tied):,} rows tie for the best raw value. The first is called the winner, and "
            "its intervals without a prior are the simultaneous one.",
            tuple(cells.names(tied).astype(str).tolist()),
        )
    elif gaps.min() < _NEAR_TIE * cells.se[winner] and cells.control is None:
        yield Caveat(
            "near_tie",
            "The winner leads by under a tenth of its error. That puts the conditional interval "
            "far out and the hybrid one at its limit: rely on the pooled or simultaneous interval.",
            name,
        )
    if isinstance(cells.likelihood, Counts):
        hits, trials = cells.likelihood.successes[winner], cells.likelihood.trials[winner]
        if min(hits, trials - hits) < _FEW_COUNTS:
            yield Caveat(
                "few_counts",
                "The winner has under five successes or failures. Its pooled interval is right "
                "for that; the intervals without a prior assume normal errors and are rough.",
                name,
            )
