"""Chains that serve several specifications, each until its reweighted draws meet the targets."""

import math
from typing import Any

import numpy as np

from uncurse.media.effects import evenly
from uncurse.media.fit import UNSETTLED, Sampler, diagnose, growth
from uncurse.media.studies.ensemble import Ensemble, Weighted
from uncurse.media.studies.scores import leave_one_out
from uncurse.stats.arrays import Bools, Floats, Ints

EFFECT_DRAWS = ("curves", "drift", "amplitude")
"""The fields of `MediaEffects` that a fit returns."""
_KEPT_DRAWS = 400
_KEPT_CURVES = 100
_LEAST_PART = 0.4
"""Of an equal part of a specification's weight: what every chain must hold."""
_STARVED = 0.2
"""Of the time that a set was meant to get."""
_RESAMPLED = 6
"""Draws that are resampled for each that must be effective."""
_SCORED = 12
"""One in so many sweeps is scored for leave-one-out."""


class SharedChains:
    """They serve column sets of the sampler's model, each under every one of `priors`."""

    def __init__(self, sampler: Sampler, priors: list[str]) -> None:
        self.sampler, self.priors, self.ensemble = sampler, priors, Ensemble(sampler, priors)
        self.rounds: list[Weighted] = []

    def fit(self) -> dict[tuple[int, str], dict[str, Any]]:
        """What the grid keeps of each set that was served, with each prior."""
        summaries = self._sample()
        found: dict[tuple[int, str], dict[str, Any]] = {}
        weights = np.concatenate([each.scored_weights for each in self.rounds], axis=-1)
        for s in np.flatnonzero(self.ensemble.served).tolist():
            densities = np.concatenate([each.round.densities[:, s] for each in self.rounds])
            scores = leave_one_out(self.sampler.market, self.sampler.design, densities, weights[s])
            found |= {(s, name): summaries[s, p] | scores[p] for p, name in enumerate(self.priors)}
        return found

    def _sample(self) -> dict[tuple[int, int], dict[str, Any]]:
        sampler, ensemble, effort = self.sampler, self.ensemble, self.sampler.effort
        light, found, sweeps = sampler.proposals.rhythm.curves_every, {}, 0
        first, most = effort.first_sweeps * light, effort.most_sweeps * light
        most_in_all = most * ensemble.served.sum()
        # Sweeps that count toward each specification: those it has, and those it still needs.
        needed = np.outer(ensemble.served, np.full(len(self.priors), float(first)))
        counted, time = np.zeros_like(needed), needed.max(axis=1)
        while needed.any():
            part = time / time.sum()
            more = (time / np.maximum(ensemble.yields, part + 1e-9)).max()
            more = math.ceil(min(more, max(most_in_all - sweeps, first)))
            self.rounds.append(latest := ensemble.advance(time, more, _SCORED))
            sweeps += more
            gained = latest.weights.sum(axis=(2, 3)) * (needed > 0)
            counted += gained
            needed = np.where(gained > 0, first - counted, needed)
            ready = (gained > 0) & ((counted > first / 2) | (sweeps >= most_in_all))
            least = np.full(len(sampler.model.media.total), np.inf)
            for spec, summary in self._summaries(ready).items():
                ess = summary.pop("channel_ess")
                if summary["converged"] or counted[spec] >= most or sweeps >= most_in_all:
                    found[spec], needed[spec] = summary, 0.0
                    continue
                least = np.minimum(least, ess)
                needed[spec] = counted[spec] * growth(effort, summary["ess"], summary["rhat"])
                if summary["rhat"] > UNSETTLED:
                    self._forget_first_half(spec)
                    counted[spec] /= 2
            # Chains that are stuck among some sets are shut out of those for a round.
            starved = (gained.max(axis=1) < _STARVED * part * more) * needed.max(axis=1)
            time = starved if starved.any() else needed.max(axis=1)
            if needed.any():
                sampler.tune(latest.round.draws)
                sampler.favour_laggards(least)
        return found

    def _forget_first_half(self, spec: tuple[int, int]) -> None:
        chains = self.sampler.effort.chains
        for rows in (
            [each.weights[spec] for each in self.rounds],
            [each.scored_weights[spec].reshape(chains, -1) for each in self.rounds],
        ):
            left = sum(row.sum() for row in rows) / 2
            for row in rows:
                totals = np.cumsum(row.sum(axis=0))
                row[:, totals < left] = 0.0
                left -= totals[-1]

    def _summaries(self, ready: Bools) -> dict[tuple[int, int], dict[str, Any]]:
        """Draws are resampled in order, so that their diagnostics count what the weights cost."""
        if not ready.any():
            return {}
        sampler, effort = self.sampler, self.sampler.effort
        draws = np.concatenate([each.round.draws for each in self.rounds], axis=1)
        length = min(
            draws.shape[1], max(round(_RESAMPLED * effort.ess), _KEPT_DRAWS) // effort.chains
        )
        draws = draws.reshape(-1, draws.shape[-1])
        weights = np.concatenate([each.weights[ready] for each in self.rounds], axis=-1)
        picks = np.array([_resampled(row.ravel(), effort.chains * length) for row in weights])
        shares = np.ascontiguousarray(sampler.layout.view(draws, "reported"))[picks]
        ess, rhat = diagnose(shares.swapaxes(0, 1).reshape(effort.chains, length, -1))
        ess, rhat = ess.reshape(len(picks), -1), rhat.reshape(len(picks), -1).max(axis=1)
        media = sampler.media(draws[picks[:, evenly(picks.shape[1], _KEPT_CURVES)]])
        # The picks are cut into equal chains, which R-hat can trust only if each real one counts.
        parts = weights.sum(axis=2)
        mixed = parts.min(axis=1) >= _LEAST_PART * parts.mean(axis=1)
        columns = {
            "mean": shares.mean(axis=1),
            "shares": shares[:, evenly(shares.shape[1], _KEPT_DRAWS)],
            "channel_ess": ess,
            "ess": ess.min(axis=1),
            "rhat": rhat,
            "converged": mixed & (ess.min(axis=1) >= effort.ess) & (rhat <= effort.rhat),
            **{name: getattr(media, name) for name in EFFECT_DRAWS},
        }
        return {
            (s, p): {name: each[row] for name, each in columns.items()}
            for row, (s, p) in enumerate(np.argwhere(ready).tolist())
        }


def _resampled(weights: Floats, count: int) -> Ints:
    edges = np.cumsum(weights)
    return np.asarray(edges.searchsorted((np.arange(count) + 0.5) * edges[-1] / count))
