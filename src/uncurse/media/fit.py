"""Fit one specification: warm up, sample, and extend until the draws can be trusted."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.build import build_model, column_places
from uncurse.media.data import Market
from uncurse.media.design import Design, fit_design
from uncurse.media.effects import MediaEffects, evenly
from uncurse.media.fitted import Errors, FittedModel
from uncurse.media.mimicry import with_mimicry
from uncurse.media.model import MIMIC, Model
from uncurse.media.sampler.start import Layout, new_chain, new_shared
from uncurse.media.sampler.sweep import Run, advance
from uncurse.media.sampler.tuning import for_laggards, lightened, prior_proposals, tuned
from uncurse.stats.arrays import Floats, Mapper
from uncurse.stats.convergence import convergence

_MOST_DRAWS, _MOST_VALUES = 4000, 20_000_000
_MOST_SCORES = 400
_UNPOOLED_DRAWS = 20
LOST_PRECISION = (ArithmeticError, np.linalg.LinAlgError)
"""What a fit raises when its numbers fail."""
UNSETTLED = 1.15
"""An R-hat at which chains were still settling: what came first was warm-up after all."""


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


def headline_effort(market: Market, ess: int | None) -> Effort:
    if market.spend.size < 20_000 and len(market.outcome) == 1:
        return Effort(ess=ess or 1000, first_sweeps=max((ess or 1000) * 3 // 10, 150))
    return Effort(ess=ess or 400, warm_up=40, first_sweeps=200, most_sweeps=4000)


class Round(NamedTuple):
    draws: Floats
    """(chains, draws, recorded quantities)"""
    densities: Floats
    """(some draws, column sets, regions, periods), of the outcome over its regional mean."""
    scored: Floats
    """(the same draws, recorded quantities)"""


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
    """Of each channel's reported effect."""
    converged: bool
    sweeps: int
    unpooled: Floats | None
    """(2, channels, regions): a panel's shares from each region's own data, and their errors."""

    def __getitem__(self, name: str) -> Floats:
        """All chains' draws of one quantity in the layout."""
        return self.layout.view(self.draws.reshape(-1, self.draws.shape[-1]), name)

    def media(self) -> MediaEffects:
        draws = self.draws.reshape(-1, self.draws.shape[-1])
        return _media(self.design, self.model, self.layout, draws)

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
        self.shared = [new_shared(model, chain) for chain in self.chains]
        self.proposals = prior_proposals(model)
        self._usual_moves = self.proposals.moves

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

    def fit(self, progress: Callable[[int], None] = lambda percent: None) -> Sample:
        """`progress` hears of each further percent done."""
        self.warm_up()
        effort, told = self.effort, 30
        progress(told)
        draws, sweeps, thinning = self.advance(effort.first_sweeps).draws, effort.first_sweeps, 1
        most_draws = min(max(_MOST_VALUES // self.layout.recorded, 3 * effort.ess), _MOST_DRAWS)
        while True:
            each_ess, each_rhat = diagnose(self.layout.view(draws, "reported"))
            ess, rhat = each_ess.min(initial=math.inf), each_rhat.max(initial=1.0)
            converged = bool(ess >= effort.ess and rhat <= effort.rhat)
            if converged or sweeps >= effort.most_sweeps:
                break
            done = max(told, 30 + int(65 * min(ess / max(effort.ess, 1), 1)))
            progress(done - told)
            told = done
            more = growth(effort, ess, rhat) * draws.shape[1] * thinning
            more = min(more, effort.most_sweeps - sweeps)
            if rhat > UNSETTLED:
                draws = draws[:, draws.shape[1] // 2 :]
            self.tune(draws)
            self.favour_laggards(each_ess)
            while effort.chains * (draws.shape[1] + more / thinning) > most_draws:
                draws, thinning = draws[:, ::2], 2 * thinning
            count = math.ceil(more / thinning)
            draws = np.concatenate([draws, self.advance(count, thinning).draws], axis=1)
            sweeps += count * thinning
        unpooled = self._unpooled() if effort.detailed and self.shared[0] else None
        return Sample(
            self.market, self.design, self.model, self.layout, draws, each_ess, each_rhat,
            converged, sweeps, unpooled,
        )  # fmt: skip

    def media(self, draws: Floats) -> MediaEffects:
        return _media(self.design, self.model, self.layout, draws)

    def lighten(self) -> None:
        self.proposals = lightened(self.proposals, self.model)
        self._usual_moves = self.proposals.moves

    def _unpooled(self) -> Floats:
        """Least squares in each region, given the shared curves and shocks of a few more draws."""
        channels, regions = self.model.media.total.shape
        equations = np.zeros((_UNPOOLED_DRAWS, len(self.chains), regions, channels, channels + 1))
        for each in equations:
            self.advance(1, equations=each)
        inverse = np.linalg.pinv(equations[..., :-1], hermitian=True)
        shares = (inverse @ equations[..., -1:])[..., 0]
        variance = np.abs(np.einsum("...cc->...c", inverse)).mean((0, 1)) + shares.var((0, 1))
        return np.array([shares.mean((0, 1)).T, np.sqrt(variance).T])

    def warm_up(self) -> None:
        """Visit every variant in turn, so that each has a proposal before chains switch."""
        length, allowed = self.effort.warm_up, self.model.curves.chances > 0
        counts = allowed.sum(axis=2, keepdims=True)
        in_turn = np.argsort(~allowed, axis=2, kind="stable")
        stages = counts.max(initial=1)
        for stage in range(stages - 1, -1, -1):
            for chain in self.chains:
                chain.shapes.variants[:] = np.take_along_axis(in_turn, stage % counts, 2)[..., 0]
            self.tune(self.advance(length).draws[:, length // 3 :])
        self.proposals = self.proposals._replace(
            curves=self.proposals.curves._replace(switching=bool(stages > 1), caution=0.0),
            moves=np.full_like(self.proposals.moves, len(self.proposals.schedule)),
        )
        self._usual_moves = self.proposals.moves
        if stages > 1:
            self.tune(self.advance(2 * length).draws[:, length // 2 :])

    def favour_laggards(self, ess: Floats) -> None:
        moves = for_laggards(self._usual_moves, self.proposals.moves, ess)
        self.proposals = self.proposals._replace(moves=moves)

    def tune(self, draws: Floats) -> None:
        wanted = 1200 if self.proposals.curves.switching else 300
        spacing = max(draws.shape[1] * len(draws) // wanted, 1)
        needed = np.concatenate(draws[:, ::spacing, : self.layout.places["group_scales"].stop])
        self.proposals = tuned(self.proposals, self.model, self.layout, needed)

    def advance(
        self,
        count: int,
        thinning: int = 1,
        scoring: int = 0,
        equations: Floats | None = None,
    ) -> Round:
        """`count` more draws from each chain, scoring one sweep in `scoring`."""
        chains, series = self.effort.chains, self.model.series
        shape = (len(series.column_sets), *series.outcome.shape)
        scores = min(count, -(-count * thinning // scoring), _MOST_SCORES) if scoring else 0
        draws = np.empty((chains, count, self.layout.recorded))
        kept = np.zeros((chains, scores, *shape))

        def run_chain(k: int) -> None:
            run = Run(
                draws[k],
                kept[k],
                np.zeros((0, 0, 0)) if equations is None else equations[k],
                thinning,
            )
            rng = self.streams[k]
            advance(self.model, self.chains[k], self.shared[k], self.proposals, run, rng)

        list(self.mapper(run_chain, range(chains)))
        if not np.isfinite(draws).all():
            raise FloatingPointError("the sampler lost precision")
        scored = draws[:, evenly(count, kept.shape[1])]
        return Round(draws, kept.reshape(-1, *shape), scored.reshape(-1, draws.shape[2]))


def _media(design: Design, model: Model, layout: Layout, draws: Floats) -> MediaEffects:
    curves, drift, amplitude = (layout.view(draws, n) for n in ("curves", "drift", "amplitude"))
    drift = model.drift.centre + model.drift.width * drift
    return MediaEffects(design, curves.copy(), drift, amplitude.copy())


def growth(effort: Effort, ess: float, rhat: float) -> float:
    """By what part to extend chains that fall short."""
    return min(max(0.8 * (effort.ess / ess - 1), 0.08 if rhat <= effort.rhat else 0.3), 1)


def diagnose(draws: Floats) -> tuple[Floats, Floats]:
    """Bulk ESS and R-hat. A channel that is dead in every draw has no Monte Carlo error."""
    found = convergence(draws)
    ess = np.where(draws.any(axis=(0, 1)), found.ess_bulk, draws.shape[0] * draws.shape[1])
    return np.nan_to_num(ess, nan=1.0), np.where(np.isnan(found.rhat), 1.0, found.rhat)
