"""Which lift test is worth running: what it would add to next year's budget, less its cost."""

import numpy as np
import pandas as pd

from uncurse.findings import Findings
from uncurse.jobs.mmm.study import Study
from uncurse.media.data import Market
from uncurse.media.effects import MediaEffects
from uncurse.stats.arrays import Bools, Floats
from uncurse.stats.information import worth_of_measuring

_SHARE, _WEEKS, _ERROR = 0.25, 8, 0.015
"""A typical test: its part of the market, its length, and its standard error as a part of the
treated regions' outcome. `experiment design` measures that error on a real panel."""
_MOVES = np.linspace(-0.3, 0.3, 5)
_TESTS = {"dark": -1.0, "more": 1.0}
_DRAWS = 400


def last_year(market: Market) -> Bools:
    """(regions, periods): what the next budget, and any test, is taken to resemble."""
    return np.asarray(market.observed & (market.years > market.years[-1] - 1))


def yearly_outcomes(
    market: Market, media: MediaEffects, multiples: Floats
) -> tuple[Floats, Floats]:
    """The last year's spend (channels,), and its outcome (draws, channels, multiples)."""
    counted = last_year(market)
    draws = min(_DRAWS, max(100, 2_000_000 // market.spend.size))
    caused = media.thinned(draws).contributions(market, multiples, counted).sum(axis=2)
    return np.einsum("gt,gtc->c", counted, market.spend), caused


def _relative_error(study: Study, counted: Bools, covered: float) -> float:
    """Of a test that covers this part of the last year. No count is surer than Poisson's law."""
    value = np.broadcast_to(study.unit_value, counted.shape)
    known = counted & (value > 0)
    counts = study.market.outcome[known] / value[known]
    if not counts.any() or counts.min() < 0 or not np.allclose(counts, counts.round()):
        return _ERROR
    # The other regions' count, from which the counterfactual comes, is noisy too.
    return max(_ERROR, float(covered * counts.sum() * (1 - _SHARE)) ** -0.5)


def next_test(study: Study, media: MediaEffects, margin: float) -> Findings:
    """Amounts are in the outcome's units. Nothing, if no channel had spend in the last year."""
    market, counted = study.market, last_year(study.market)
    spend, caused = yearly_outcomes(market, media, 1 + np.append(_MOVES, [*_TESTS.values()]))
    paid = np.flatnonzero(spend > 0)
    if not len(paid):
        return Findings("mmm", {})
    gains = (caused - caused[..., len(_MOVES) // 2, None])[:, paid]
    changes, curves = np.outer(spend[paid], _MOVES), gains[..., : len(_MOVES)]
    # A unit of spend is worth what it would return elsewhere in the budget, or as profit.
    price = float(np.ptp(curves.mean(axis=0).sum(axis=0)) / np.ptp(changes.sum(axis=0)))
    if len(paid) == 1:
        # A lone channel competes with keeping the money.
        price = 1 / margin if study.money else price
        changes = np.vstack([changes, changes])
        curves = np.concatenate([curves, np.broadcast_to(price * changes[:1], curves.shape)], 1)

    length = max(round(_WEEKS * market.per_year * 7 / 365.25), 1)
    covered = _SHARE * length / counted.any(axis=0).sum()
    relative_error = _relative_error(study, counted, covered)
    error = relative_error * covered * float(np.abs(market.outcome[counted]).sum())
    running = ((market.spend * counted[..., None]).sum(axis=0) > 0).sum(axis=0)
    rows = []
    for place, channel in enumerate(paid):
        # The test is timed for when the channel runs.
        part, options = _SHARE * min(length / running[channel], 1), []
        for column, (change, move) in enumerate(_TESTS.items(), start=len(_MOVES)):
            lifts, moved = part * gains[:, place, column], part * move * spend[channel]
            worth = worth_of_measuring(changes, curves, lifts, error)
            cost = max(price * moved - float(lifts.mean()), 0.0)
            narrowing = 1 - error / np.hypot(error, lifts.std())
            options.append((change, moved, worth, cost, worth - cost, narrowing))
        rows.append(max(options, key=lambda option: option[4]))
    columns = ["change", "spend_change", "worth", "cost", "net", "narrowing"]
    frame = pd.DataFrame(rows, [study.channels[c] for c in paid], columns)
    frame = frame.sort_values("net", ascending=False, kind="stable")
    facts = {"channel": frame.index[0], "share": _SHARE, "length": length, "error": relative_error}
    return Findings("mmm", {"test_values": frame}, {"next_test": facts})
