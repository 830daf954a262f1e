"""Can this data answer the question? Plant known ROIs on the real spend, and try to find them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.curve_priors import curve_prior, draw_curves
from uncurse.media.data import Knowledge, Market
from uncurse.media.effects import MediaEffects
from uncurse.media.fit import Effort, Sampler
from uncurse.media.fitted import FittedModel
from uncurse.media.share_prior import share_prior
from uncurse.media.studies.grid import GridFitter
from uncurse.stats.arrays import Floats
from uncurse.stats.intervals import tails

PLANTED_SPREAD = 0.5
_PLACEBOS = 8
_SETTLING = 50
# The quantile that must clear zero for an effect to count as found. The prior alone never does.
_SURE = 0.025
_HEADLINE = Effort(chains=2, ess=100, rhat=1.1, warm_up=30, first_sweeps=150, most_sweeps=600)
_RIVAL = Effort(chains=1, ess=0, rhat=np.inf, warm_up=40, first_sweeps=100, detailed=False)


def even_shares(market: Market, fitted: FittedModel) -> Floats:
    """(channels,): each channel's share, were its ROI the paid channels' blended one."""
    spend = market.fitted_spend.sum(axis=0)
    caused = fitted.media.contributions(market, counted=market.observed)
    shares = caused.sum(axis=(2, 3)).mean(axis=0) / fitted.design.total
    if not spend.any():
        return np.asarray(shares)
    return np.asarray(np.where(spend > 0, shares[spend > 0].sum() * spend / spend.sum(), shares))


@dataclass(frozen=True)
class Rehearsal:
    """Call it with a number to simulate one business and analyse it. It can be sent to workers."""

    market: Market
    choices: Specification
    assumed: Assumptions
    fitted: FittedModel
    """A few draws of the real fit, whose baselines and errors the simulations keep."""
    shares: Floats
    """Those that the planted ones vary around."""
    rivals: tuple[Specification, ...]
    """The specifications among which a winner is crowned."""
    level: float
    seed: int

    def __call__(self, key: tuple[int, ...]) -> dict[str, NDArray[Any]]:
        """Contributions in the reported window: the truth, and what each analysis found.

        The user's priors are left out, since what is planted does not follow them.
        """
        planting, fitting = np.random.SeedSequence(self.seed, spawn_key=key).spawn(2)
        market, truth = self._simulate(np.random.default_rng(planting))
        fit = Sampler.of(market, self.choices, self.assumed, _HEADLINE, fitting).fit()
        fitter = GridFitter.of(market, self.assumed, _RIVAL, self.seed)
        tried = [fitter(((*key, 2, n), [rival])) for n, rival in enumerate(self.rivals)]
        winner = max(tried, key=lambda each: each["pointwise"].sum())
        found = {"truth": truth}
        for name, shares in (("headline", fit["reported"]), ("winner", winner["shares"][0])):
            found |= self._verdicts(name, shares * market.total_outcome)
        return found

    def _verdicts(self, name: str, draws: Floats) -> dict[str, NDArray[Any]]:
        spend = self.market.reported_spend.sum(axis=0)
        roi = draws / np.where(spend > 0, spend, np.nan)
        ends = tails(self.level)
        return {
            f"{name}_mean": draws.mean(axis=0),
            f"{name}_interval": np.quantile(draws, [*ends, _SURE], axis=0),
            f"{name}_beats": (roi[:, :, None] > roi[:, None, :]).mean(axis=0) > ends[1],
        }

    def _simulate(self, rng: np.random.Generator) -> tuple[Market, Floats]:
        known = {
            c: Knowledge(planned=each.planned, timed=each.timed)
            for c, each in self.market.known.items()
        }
        market = replace(self.market, known=known)
        world = self.fitted.take(rng.integers(len(self.fitted), size=1))
        design, (regions, _, channels) = world.design, market.spend.shape
        curves = draw_curves(curve_prior(market, design, Specification(), self.assumed), rng)
        media = MediaEffects(
            design, curves[None], world.media.drift, np.ones((1, channels, regions))
        )
        paths = media.paths(market, by_region=True)[0]
        luck = rng.lognormal(-(PLANTED_SPREAD**2) / 2, PLANTED_SPREAD, channels)
        alive = rng.random(channels) >= share_prior(market, "pooled", self.assumed).dead_chance
        regional = rng.lognormal(-0.045, 0.3, (channels, regions)) if regions > 1 else 1.0
        shares = (self.shares * luck * alive)[:, None] * regional * market.regional_split.T
        amplitude = shares * design.total / (paths.sum(axis=2) + 1e-100)
        paths *= amplitude[..., None]
        true_lifts = replace(media, amplitude=amplitude[None]).lifts(market)[0]
        tests = tuple(
            replace(test, lift=rng.normal(lift, test.se))
            for test, lift in zip(market.tests, true_lifts, strict=True)
        )

        settling = np.pad(design.log_height(market), (_SETTLING, 0), mode="edge")
        noise = world.errors.simulate(settling, rng)[0, :, _SETTLING:]
        outcome = world.baseline(market, by_region=True)[0] + paths.sum(axis=0)
        outcome += noise * design.levels[:, None] * market.spans
        truth = (paths * market.window).sum(axis=(1, 2))
        return replace(
            market, outcome=np.where(market.observed, outcome, np.nan), tests=tests
        ), truth


@dataclass(frozen=True)
class Placebo:
    """Call it with a shift: every channel's fitted response, moved that many periods, is added.

    The copies enter as controls, so no prior gives them credit or keeps it from them.
    """

    market: Market
    choices: Specification
    assumed: Assumptions
    responses: Floats
    """(channels, regions, periods)"""
    seed: int

    def __call__(self, key: tuple[int, ...]) -> dict[str, NDArray[Any]]:
        """The copies' contributions, as shares of the outcome: mean and deviation."""
        real = self.market
        copies = np.roll(self.responses, key[-1], axis=2).transpose(1, 2, 0)
        market = replace(real, controls=np.concatenate([real.controls, copies], axis=2))
        stream = np.random.SeedSequence(self.seed, spawn_key=key)
        fit = Sampler.of(market, self.choices, self.assumed, _HEADLINE, stream).fit()
        slopes = fit.fitted().slopes(market, "controls")[:, real.controls.shape[2] :]
        # A coefficient is per deviation; the whole of a copy is its mean over its deviation.
        known = np.where(real.observed[..., None], copies, np.nan)
        deviation = np.nanstd(known, axis=1)
        whole = np.nanmean(known, axis=1) / np.where(deviation > 0, deviation, np.inf)
        size = real.levels * (real.observed @ real.spans) / real.total_outcome
        shares = slopes * (size @ whole)
        return {"mean": shares.mean(axis=0), "deviation": shares.std(axis=0)}


def placebo_shifts(periods: int, per_year: float) -> list[int]:
    """Shifts well clear of no shift and of whole years, at which spend tends to repeat itself."""
    shifts = np.arange(1, periods)
    years = np.minimum(shifts, periods - shifts) / per_year
    clear = shifts[np.abs(years - np.round(years)) >= min(0.15, 0.25 * periods / per_year)]
    return sorted({int(clear[i * len(clear) // _PLACEBOS]) for i in range(_PLACEBOS)})
