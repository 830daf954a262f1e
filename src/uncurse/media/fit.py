"""Fit one specification: warm up, sample, and extend until the draws can be trusted."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.build import build_model, column_places
from uncurse.media.data import Market
from uncurse.media.design import Design, fit_design
from uncurse.media.effects import MediaEffects, evenly
from uncurse.media.fitted import Errors, FittedModel
from uncurse.media.mimicry import with_mimicry
from uncurse.media.model import MIMIC, Model
from uncurse.media.sampler.state import Layout, new_chain, new_shared
from uncurse.media.sampler.sweep import Run, advance
from uncurse.media.sampler.tuning import prior_proposals, tuned
from uncurse.stats.arrays import Floats, Ints, Mapper
from uncurse.stats.convergence import convergence

_MOST_DRAWS, _MOST_VALUES = 4000, 20_000_000
_MOST_DENSITIES = 120
_UNPOOLED_DRAWS = 20


@dataclass(frozen=True)
class Effort:
    """How hard to sample. Sweeps count per chain."""

    chains: int = 4
    ess: float = 1000.0
    rhat: float = 1.01
    warm_up: int = 40
    first_sweeps: int = 400
    most_sweeps: int = 20_000
    detailed: bool = True
    """Keep the baseline and regional draws."""
    densities: bool = False
    """Keep pointwise densities, for leave-one-out."""


def headline_effort(market: Market, ess: int | None) -> Effort:
    if market.spend.size < 20_000 and len(market.outcome) == 1:
        return Effort(ess=ess or 1000, first_sweeps=max((ess or 1000) * 3 // 10, 150))
    return Effort(ess=ess or 400, warm_up=40, first_sweeps=200, most_sweeps=4000)


@dataclass(frozen=True)
class Sample:
    """What the chains drew, in the sampler's terms, and how far it can be trusted."""

    market: Market
    design: Design
    model: Model
    layout: Layout
    draws: Floats
    """(chains, draws, recorded quantities)"""
    ess: Floats
    rhat: Floats
    """Of each channel's reported effect, view after view."""
    converged: bool
    sweeps: int
    densities: Floats
    """(some draws, regions, periods), of the outcome divided by its regional mean."""
    scored: Floats
    """(the same draws, recorded quantities)"""
    unpooled: Floats | None
    """(2, channels, regions): a panel's shares from each region's own data, and their errors."""

    def __getitem__(self, name: str) -> Floats:
        """All chains' draws of one quantity in the layout."""
        return self.layout.view(self.draws.reshape(-1, self.draws.shape[-1]), name)

    def media(self) -> MediaEffects:
        drift = self.model.drift.centre + self.model.drift.width * self["drift"]
        return MediaEffects(self.design, self["curves"].copy(), drift, self["amplitude"].copy())

    def fitted(self) -> FittedModel:
        """It takes the draws of a `detailed` effort."""
        collapsed, signed, signs = column_places(self.design)
        own = self["coefficients"]
        panel, width = own.shape[1] > 1, len(collapsed) + len(signed)
        coefficients = np.zeros((len(own), width))
        coefficients[:, collapsed] = self["shared_coefficients"] if panel else own[:, 0]
        options = self["signed_option"].astype(np.int64)
        rows = self.model.signed.option_column[np.arange(options.shape[1]), options]
        draw, term = np.nonzero(rows != MIMIC)
        row = rows[draw, term]
        coefficients[draw, signed[row]] = signs[row] * self["signed"][draw, term]
        departures = np.zeros((len(own), own.shape[1] * panel, width), np.float32)
        departures[..., collapsed] = own[:, : departures.shape[1]]
        sigma, rho, chances, power = (self[name].copy() for name in Errors.__annotations__)
        errors = Errors(sigma, rho, chances, power[:, 0])
        reported = self["reported"].copy()
        fitted = FittedModel(
            self.media(), coefficients, departures, errors, reported, len(self.draws)
        )
        return with_mimicry(fitted, self.market, self["mimic_amplitude"])


class Sampler:
    """The chains of one model. Each has its own stream, so threads do not change the result."""

    def __init__(
        self,
        market: Market,
        design: Design,
        model: Model,
        effort: Effort,
        seed: np.random.SeedSequence,
        mapper: Mapper = map,
    ) -> None:
        self.market, self.design, self.model = market, design, model
        self.effort, self.mapper = effort, mapper
        self.layout = Layout(model, effort.detailed)
        self.streams = [np.random.default_rng(child) for child in seed.spawn(effort.chains)]
        self.chains = [new_chain(model, self.layout, rng) for rng in self.streams]
        self.shared = [new_shared(model) for _ in self.chains]
        self.proposals = prior_proposals(model)

    @classmethod
    def of(
        cls,
        market: Market,
        choices: Specification,
        assumed: Assumptions,
        effort: Effort,
        seed: np.random.SeedSequence,
        mapper: Mapper = map,
    ) -> "Sampler":
        design = fit_design(market, choices, assumed)
        model = build_model(market, design, choices, assumed)
        return cls(market, design, model, effort, seed, mapper)

    def fit(
        self,
        progress: Callable[[int], None] = lambda percent: None,
        views: Callable[[Floats], Ints] | None = None,
    ) -> Sample:
        """`progress` hears of each further percent done.

        `views` picks (views, chains, draws) among the draws. Every view must reach the targets.
        """
        self._warm_up()
        effort, told = self.effort, 30
        progress(told)
        draws, densities, scored = self._advance(effort.first_sweeps, densities=effort.densities)
        sweeps, thinning = effort.first_sweeps, 1
        most_draws = min(max(_MOST_VALUES // self.layout.recorded, 3 * effort.ess), _MOST_DRAWS)
        while True:
            reported = self.layout.view(draws, "reported")
            shares = reported[None] if views is None else picked(reported, views(draws))
            each_ess, each_rhat = _diagnose(np.concatenate(list(shares), axis=2))
            ess, rhat = each_ess.min(initial=math.inf), each_rhat.max(initial=1.0)
            converged = bool(ess >= effort.ess and rhat <= effort.rhat)
            if converged or sweeps >= effort.most_sweeps:
                break
            done = max(told, 30 + int(65 * min(ess / max(effort.ess, 1), 1)))
            progress(done - told)
            told = done
            growth = min(max(0.8 * (effort.ess / ess - 1), 0.08 if rhat <= effort.rhat else 0.3), 1)
            more = min(growth * draws.shape[1] * thinning, effort.most_sweeps - sweeps)
            if rhat > 1.15:
                # The chains were still settling: what came first was warm-up after all.
                draws, densities, scored = (
                    draws[:, draws.shape[1] // 2 :],
                    densities[:0],
                    scored[:0],
                )
            self._tune(draws)
            self._favour_laggards(each_ess.reshape(len(shares), -1).min(axis=0))
            while effort.chains * (draws.shape[1] + more / thinning) > most_draws:
                draws, thinning = draws[:, ::2], 2 * thinning
            count = math.ceil(more / thinning)
            new, new_densities, new_scored = self._advance(count, thinning, effort.densities)
            draws = np.concatenate([draws, new], axis=1)
            densities = np.concatenate([densities, new_densities])
            scored = np.concatenate([scored, new_scored])
            sweeps += count * thinning
        unpooled = self._unpooled() if effort.detailed and self.shared[0] else None
        return Sample(
            self.market, self.design, self.model, self.layout, draws, each_ess, each_rhat,
            converged, sweeps, densities, scored, unpooled,
        )  # fmt: skip

    def left_out_density(self, point: int, sweeps: int) -> tuple[Floats, Floats]:
        """Continue the chains without one outcome; return its log densities, and their draws."""
        self._advance(sweeps // 4, left_out=point)
        _, densities, scored = self._advance(sweeps, densities=True, left_out=point)
        for chain in self.chains:
            chain.outcome[:] = self.model.series.outcome
        return densities.reshape(len(densities), -1)[:, point], scored

    def _unpooled(self) -> Floats:
        """Least squares in each region, given the shared curves and shocks of a few more draws."""
        channels, regions = self.model.media.total.shape
        equations = np.zeros((_UNPOOLED_DRAWS, len(self.chains), regions, channels, channels + 1))
        for each in equations:
            self._advance(1, equations=each)
        inverse = np.linalg.pinv(equations[..., :-1], hermitian=True)
        shares = (inverse @ equations[..., -1:])[..., 0]
        variance = np.abs(np.einsum("...cc->...c", inverse)).mean((0, 1)) + shares.var((0, 1))
        return np.array([shares.mean((0, 1)).T, np.sqrt(variance).T])

    def _warm_up(self) -> None:
        """Visit every variant in turn, so that each has a proposal before chains switch."""
        length, allowed = self.effort.warm_up, self.model.curves.chances > 0
        counts = allowed.sum(axis=2, keepdims=True)
        in_turn = np.argsort(~allowed, axis=2, kind="stable")
        stages = counts.max(initial=1)
        for stage in range(stages - 1, -1, -1):
            for chain in self.chains:
                chain.shapes.variants[:] = np.take_along_axis(in_turn, stage % counts, 2)[..., 0]
            self._tune(self._advance(length)[0][:, length // 3 :])
        self.proposals = self.proposals._replace(
            curves=self.proposals.curves._replace(switching=bool(stages > 1), caution=0.0),
            moves=np.full_like(self.proposals.moves, len(self.proposals.schedule)),
        )
        if stages > 1:
            self._tune(self._advance(2 * length)[0][:, length // 2 :])

    def _favour_laggards(self, ess: Floats) -> None:
        usual = len(self.proposals.schedule)
        lagging = ess < min(1.3 * ess.min(), 0.7 * np.median(ess))
        rounds = np.where(lagging, 1 + 8 // usual, self.proposals.moves // usual // 2)
        self.proposals = self.proposals._replace(moves=usual * np.maximum(rounds, 1))

    def _tune(self, draws: Floats) -> None:
        wanted = 1200 if self.proposals.curves.switching else 300
        spacing = max(draws.shape[1] * len(draws) // wanted, 1)
        needed = np.concatenate(draws[:, ::spacing, : self.layout.places["drift"].stop])
        self.proposals = tuned(self.proposals, self.model, self.layout, needed)

    def _advance(
        self,
        count: int,
        thinning: int = 1,
        densities: bool = False,
        left_out: int = -1,
        equations: Floats | None = None,
    ) -> tuple[Floats, Floats, Floats]:
        """Draws, pointwise densities, and the draws that those belong to."""
        chains, shape = self.effort.chains, self.model.series.outcome.shape
        # Later rounds are those of chains that mix slowly, where neighbouring draws add little.
        stride = 1 if left_out >= 0 else 2 if count == self.effort.first_sweeps else 4
        most = max(_MOST_DENSITIES, int(self.effort.ess) // 3) if left_out < 0 else count
        draws = np.empty((chains, count, self.layout.recorded))
        kept = np.zeros((chains, min(count // stride, most) * densities, *shape))

        def run_chain(k: int) -> None:
            run = Run(
                draws[k],
                kept[k],
                np.zeros((0, 0, 0)) if equations is None else equations[k],
                thinning,
                left_out,
            )
            rng = self.streams[k]
            advance(self.model, self.chains[k], self.shared[k], self.proposals, run, rng)

        list(self.mapper(run_chain, range(chains)))
        if not np.isfinite(draws).all():
            raise FloatingPointError("the sampler lost precision")
        scored = draws[:, evenly(count, kept.shape[1])]
        return draws, kept.reshape(-1, *shape), scored.reshape(-1, draws.shape[2])


def picked(draws: Floats, picks: Ints) -> Floats:
    """From (chains, draws, ...) to (views, chains, draws, ...)."""
    return np.asarray(draws[np.arange(len(draws))[:, None], picks])


def _diagnose(draws: Floats) -> tuple[Floats, Floats]:
    """Bulk ESS and R-hat. A channel that is dead in every draw has no Monte Carlo error."""
    found = convergence(draws)
    ess = np.where(draws.any(axis=(0, 1)), found.ess_bulk, draws.shape[0] * draws.shape[1])
    return np.nan_to_num(ess, nan=1.0), np.where(np.isnan(found.rhat), 1.0, found.rhat)
