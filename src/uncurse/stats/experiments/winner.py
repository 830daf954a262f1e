"""Measure many candidates, pick the best, and measure it again."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from uncurse.stats.arrays import Floats
from uncurse.stats.experiments.runs import Outcomes, Runs
from uncurse.stats.pooling.normal import normal_hierarchies
from uncurse.stats.student import critical_value

FEWEST_POOLED = 4
"""Shrinking towards an estimated mean gains nothing with fewer than four."""
_MOST_INTEGRATED = 1000
"""More candidates leave little doubt about their spread, so James and Stein's formula serves."""


@dataclass(frozen=True)
class Candidates:
    """The candidates: true values are normal, and so is the noise unless there are `trials`."""

    candidates: int
    mean: float = 0.0
    spread: float = 0.0
    se: float = 1.0
    correlation: float = 0.0
    trials: int | None = None
    """Makes each score a share of this many trials. True rates are then normal in log odds."""

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """True values and scores, by replication and candidate."""
        shape = (count, self.candidates)
        truth = self.spread * rng.standard_normal(shape) if self.spread else np.zeros(shape)
        if self.trials:
            truth = expit(logit(self.mean) + truth / (self.mean * (1 - self.mean)))
        else:
            truth = truth + self.mean
        return truth, self.measure(truth, rng)

    def measure(self, truth: Floats, rng: np.random.Generator) -> Floats:
        """A fresh score for each true value. A row shares the correlated part of its noise."""
        if self.trials:
            return rng.binomial(self.trials, truth) / self.trials
        shared = np.sqrt(self.correlation) * rng.standard_normal((len(truth), 1))
        own = np.sqrt(1 - self.correlation) * rng.standard_normal(truth.shape)
        return np.asarray(truth + self.se * (shared + own))

    def pooled(self, scores: Floats) -> Floats:
        """Partial pooling, which sees the scores and the size of the noise but no true value.

        James and Stein (1961) keep the share 1 - (K - 3) se^2 / sum (y - mean)^2 of each distance
        from the mean, or none if that is negative. `scores` is (replications, candidates).
        """
        own = self.se * np.sqrt(1 - self.correlation)
        if self.candidates < FEWEST_POOLED or own == 0:
            return scores
        if self.candidates > _MOST_INTEGRATED:
            centre = scores.mean(axis=1, keepdims=True)
            variance = np.maximum(scores.var(axis=1, ddof=3, keepdims=True), own**2)
            return np.asarray(centre + (1 - own**2 / variance) * (scores - centre))
        fit = normal_hierarchies((scores - self.mean) / own, np.ones(self.candidates))
        return np.asarray(self.mean + own * fit.means())


def winners(field: Candidates, runs: Runs, level: float = 0.9) -> Outcomes:
    """Per replication, the winner's `raw` score, `truth`, `rerun` and pooled `estimate`.

    Also whether it was `truly_best`, and whether its usual interval `covered` the truth.
    """

    def once(count: int, rng: np.random.Generator) -> Outcomes:
        truths, scores = field.draw(count, rng)
        best = np.arange(count), scores.argmax(axis=1)
        raw, truth = scores[best], truths[best]
        se = np.sqrt(raw * (1 - raw) / field.trials) if field.trials else field.se
        return {
            "raw": raw,
            "truth": truth,
            "rerun": field.measure(truth[:, None], rng)[:, 0],
            "estimate": field.pooled(scores)[best],
            "truly_best": truth == truths.max(axis=1),
            "covered": np.abs(raw - truth) <= critical_value(1 - level) * se,
        }

    return runs.of(once, field.candidates + 64)
