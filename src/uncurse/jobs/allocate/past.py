"""A budget for periods like some past ones.

Each line's spend is scaled alike in all of history, so what carries into those periods stands in
for what will carry out of the coming ones.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import chebyshev

from uncurse.findings import Caveat
from uncurse.jobs.allocate.lines import Choices, Lines, budget_lines, spend_grid
from uncurse.jobs.allocate.options import Options
from uncurse.jobs.mmm.doubts import window_edges
from uncurse.jobs.mmm.study import Study, reported_window
from uncurse.jobs.mmm.summaries import marginal_draws, response_draws
from uncurse.media.effects import MediaEffects
from uncurse.media.planning.effectiveness import as_now, wandering
from uncurse.media.planning.future import periods_in_a_year
from uncurse.stats.arrays import Floats

_A_YEAR = (np.arange(6) + 0.5) / 6


@dataclass(frozen=True)
class PastPeriods:
    study: Study
    """Its window holds those periods."""
    lines: Lines
    options: Options

    @classmethod
    def of(cls, study: Study, options: Options) -> "PastPeriods":
        window = reported_window(study.dates, options.start, options.end)
        if options.start is None:
            window[: max(window.sum() - periods_in_a_year(study.market), 0)] = False
        study = replace(study, market=replace(study.market, window=window))
        return cls(study, budget_lines(study, study.market.reported_spend.T, options.by), options)

    @property
    def spend(self) -> Floats:
        return self.lines.add_up(self.study.market.reported_spend.T)

    @property
    def booked(self) -> Floats:
        return np.zeros(len(self.lines.names))

    @property
    def dates(self) -> list[str]:
        return [str(day) for day in self.study.dates[self.study.market.window][[0, -1]]]

    def responses(self, media: MediaEffects, span: Floats, typical: float) -> "ScaledHistory":
        """`span` holds the amounts that will be asked for at most, and `typical` is the budget over
        today's."""
        market = self.study.market
        now = as_now(media) if self.options.effectiveness == "now" else media
        observed = now.contributions(market)[..., 0].mean(axis=0)
        if self.options.effectiveness == "now":
            walk = wandering(media, market, _A_YEAR, np.random.default_rng(self.options.seed))
            now = replace(now, amplitude=now.amplitude * walk.mean(axis=2, keepdims=True))
        return ScaledHistory(self, now, observed, span / self.spend, typical)

    def roi(self, media: MediaEffects) -> Floats:
        """As it was then, and as the `mmm` table has it."""
        caused = media.contributions(self.study.market)[..., 0].mean(axis=0)
        return self.lines.add_up(caused) / self.spend

    def doubts(self, media: MediaEffects) -> list[Caveat]:
        return list(window_edges(self.study, media))


class ScaledHistory:
    """Draws of what each line causes at any multiple of its spend, as Chebyshev series."""

    def __init__(
        self,
        periods: PastPeriods,
        media: MediaEffects,
        observed: Floats,
        multiples: Floats,
        typical: float,
    ) -> None:
        self._periods, self._media, self._observed = periods, media, observed
        self._spend = periods.spend
        # In the root of the multiple, curves that rise steeply from zero are smooth. The scale is
        # about even up to the typical root, and logarithmic beyond it.
        self._bend = np.sqrt(min(typical, 1))
        ends = np.sqrt([0.9 * min(multiples.min(), 1), 1.1 * max(multiples.max(), 1)])
        low, high = np.log(ends + self._bend)
        self._middle, self._half = (high + low) / 2, (high - low) / 2
        nodes = chebyshev.chebpts2(int(np.clip(50 * self._half, 7, 100)))
        knots = (np.exp(self._middle + self._half * nodes) - self._bend) ** 2
        draws = response_draws(periods.study.market, media, knots, observed, most=4000)
        basis = chebyshev.chebvander(nodes, len(nodes) - 1)
        self._series = np.linalg.inv(basis) @ periods.lines.add_up(draws.transpose(1, 2, 3, 0))
        """(lines, terms, draws)"""
        self._mean = self._series.mean(axis=2, keepdims=True)

    def at(self, amounts: Floats) -> Floats:
        return np.asarray((self._basis(amounts[:, None]) @ self._series)[:, 0].T)

    def slope(self, amounts: Floats) -> Floats:
        roots = np.sqrt(np.maximum(amounts / self._spend, 1e-6))
        basis = self._basis((roots**2 * self._spend)[:, None])[..., :-1]
        slopes = (basis @ chebyshev.chebder(self._mean, axis=1))[:, 0, 0]
        return np.asarray(slopes / (2 * roots * (roots + self._bend) * self._half * self._spend))

    def marginals(self) -> Floats:
        slopes = marginal_draws(self._periods.study.market, self._media, self._observed)
        return self._periods.lines.add_up(slopes.transpose(1, 2, 0)).T / self._spend

    def choices(self, low: Floats, high: Floats, today: Floats) -> Choices:
        grid = spend_grid(low, high, self._spend, int(np.clip(200_000 // len(low), 61, 2001)))
        basis, centred = self._basis(grid), self._series - self._mean
        steps = basis - self._basis(today[:, None])
        variance = (steps @ (centred @ centred.mT) * steps).sum(axis=2) / centred.shape[2]
        return Choices(grid, (basis @ self._mean)[..., 0], np.sqrt(variance.clip(0)))

    def _basis(self, amounts: Floats) -> Floats:
        """From (lines, points) to (lines, points, terms)."""
        roots = np.sqrt(amounts / self._spend[:, None])
        places = (np.log(roots + self._bend) - self._middle) / self._half
        return np.asarray(chebyshev.chebvander(places, self._series.shape[1] - 1))
