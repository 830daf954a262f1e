"""The lines of a budget, and what each would return at any spend."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from uncurse.errors import InputError
from uncurse.jobs.mmm.study import Study
from uncurse.jobs.mmm.summaries import response_draws
from uncurse.media.effects import MediaEffects
from uncurse.stats.arrays import Floats, Ints


@dataclass(frozen=True)
class Lines:
    """The lines of the budget: sets of channels in regions that grow or shrink together."""

    names: list[str]
    owner: Ints
    """(channels, regions): the line that each belongs to, or -1 if it has no spend."""

    def add_up(self, values: Floats) -> Floats:
        """From (channels, regions, ...) to (lines, ...)."""
        totals = np.zeros((len(self.names), *values.shape[2:]))
        np.add.at(totals, self.owner[self.owner >= 0], values[self.owner >= 0])
        return totals


def budget_lines(study: Study, by: str) -> Lines:
    if by != "channel" and len(study.regions) == 1:
        raise InputError(f"`by` is '{by}', but the model has no regions. Fit it with `geo`.")
    bought = study.market.reported_spend.T > 0
    if by == "channel":
        # Carryover can reach a region that has no spend in the reported periods.
        bought |= bought.any(axis=1, keepdims=True)
    if not bought.any():
        raise InputError("The model has no spend in its reported periods, so there is no budget.")
    channel, region = np.mgrid[: bought.shape[0], : bought.shape[1]]
    keys = {"channel": channel, "region": region, "both": channel * bought.shape[1] + region}[by]
    _, first, line = np.unique(keys[bought], return_index=True, return_inverse=True)
    owner = np.full(bought.shape, -1)
    owner[bought] = line
    pattern = {"channel": "{0}", "region": "{1}", "both": "{0} / {1}"}[by]
    pairs = zip(channel[bought][first], region[bought][first], strict=True)
    return Lines([pattern.format(study.channels[c], study.regions[g]) for c, g in pairs], owner)


class Responses:
    """Draws of what each line causes at any multiple of its spend, as Chebyshev series."""

    def __init__(
        self, study: Study, lines: Lines, media: MediaEffects, multiples: Floats, typical: float
    ) -> None:
        """`multiples` are those that will be asked for at most, and `typical` the budget's."""
        # In the root of the multiple, curves that rise steeply from zero are smooth. The scale is
        # about even up to the typical root, and logarithmic beyond it.
        self._bend = np.sqrt(min(typical, 1))
        ends = np.sqrt([0.9 * min(multiples.min(), 1), 1.1 * max(multiples.max(), 1)])
        low, high = np.log(ends + self._bend)
        self._middle, self._half = (high + low) / 2, (high - low) / 2
        nodes = chebyshev.chebpts2(int(np.clip(50 * self._half, 7, 100)))
        knots = (np.exp(self._middle + self._half * nodes) - self._bend) ** 2
        self.observed = media.contributions(study.market)[..., 0].mean(axis=0)
        draws = response_draws(study.market, media, knots, self.observed, most=4000)
        basis = chebyshev.chebvander(nodes, len(nodes) - 1)
        self._series = np.linalg.inv(basis) @ lines.add_up(draws.transpose(1, 2, 3, 0))

    def at(self, multiples: Floats) -> Floats:
        """(draws, lines), from one multiple for each line."""
        return self._evaluate(self._series, multiples[:, None])[:, 0].T

    def slope(self, multiples: Floats) -> Floats:
        """(lines,): the mean outcome's, in the multiple."""
        roots = np.sqrt(np.maximum(multiples, 1e-6))
        series = chebyshev.chebder(self._series.mean(axis=2, keepdims=True), axis=1)
        slopes = self._evaluate(series, roots[:, None] ** 2)[:, 0, 0]
        return np.asarray(slopes / (2 * roots * (roots + self._bend) * self._half))

    def expected(self, spend: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """(lines, points): spends from `low` to `high`, and the mean outcome of each."""
        points = int(np.clip(200_000 // len(spend), 61, 2001))
        # However generous a bound, points stay close together around today's spend.
        grid = (np.geomspace(low + spend, high + spend, points) - spend).clip(low, high).T
        mean = self._series.mean(axis=2, keepdims=True)
        return grid, self._evaluate(mean, grid / spend[:, None])[..., 0]

    def _evaluate(self, series: Floats, multiples: Floats) -> Floats:
        """From (lines, terms, draws) and (lines, points) to (lines, points, draws)."""
        places = (np.log(np.sqrt(multiples) + self._bend) - self._middle) / self._half
        return np.asarray(chebyshev.chebvander(places, series.shape[1] - 1) @ series)
