"""How often each test makes a claim at the 10% level when all models are truly equal.

python benchmarks/comparison_levels.py [REPLICATIONS]
"""

import sys

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtri

from uncurse.stats.confidence_set import confidence_set, step_down
from uncurse.stats.luck import winners_luck
from uncurse.stats.resampling import resample_scores, time_block


def normal(rng, observations, models):
    return rng.normal(size=(observations, models)) + rng.normal(size=(observations, 1))


def log_densities(rng):
    directions = rng.normal(size=(5, 30))
    shifts = rng.normal(size=(208, 5)) @ (0.2 * directions / np.linalg.norm(directions, axis=0))
    return -0.5 * (rng.normal(size=(208, 1)) + shifts) ** 2


def serial(rng):
    return lfilter([1], [1, -0.3], normal(rng, 208, 20), axis=0)


def clustered(rng):
    return normal(rng, 15, 10) + normal(rng, 150, 10).reshape(15, 10, 10).mean(axis=1)


def right(observations, models, accuracy, shared):
    """Right or wrong, where `shared` of an example's difficulty is the same for all models."""

    def draw(rng):
        own = np.sqrt(1 - shared) * rng.normal(size=(observations, models))
        return own + np.sqrt(shared) * rng.normal(size=(observations, 1)) < ndtri(accuracy)

    return draw


def families(rng):
    """Five families of six models that are much alike."""
    return np.repeat(normal(rng, 300, 5), 6, axis=1) + 0.4 * rng.normal(size=(300, 30)) < 2.2


WORLDS = {
    "Normal, 5 x 10": (lambda rng: normal(rng, 5, 10), {}),
    "Normal, 20 x 50": (lambda rng: normal(rng, 20, 50), {}),
    "Normal, 30 x 20": (lambda rng: normal(rng, 30, 20), {}),
    "Normal, 100 x 20": (lambda rng: normal(rng, 100, 20), {}),
    "Right or wrong, 200 x 30": (lambda rng: normal(rng, 200, 30) < 1.2, {}),
    "Correlated log densities, 208 x 30, blocks": (log_densities, {"block": time_block(208)}),
    "AR(1) at 0.3, 208 x 20, blocks": (serial, {"block": time_block(208)}),
    "15 clusters of 10, 10 models": (clustered, {}),
    "50% right, 50 x 30, independent": (right(50, 30, 0.5, 0), {}),
    "80% right, 25 x 10": (right(25, 10, 0.8, 0.5), {}),
    "90% right, 200 x 30, nearly the same model": (right(200, 30, 0.9, 0.95), {}),
    "93% right, 300 x 30, in five families": (families, {}),
    "95% right, 100 x 30, independent": (right(100, 30, 0.95, 0), {}),
    "98% right, 500 x 30": (right(500, 30, 0.98, 0.5), {}),
    "5% right, 200 x 30": (right(200, 30, 0.05, 0.5), {}),
    "Squared errors, 50 x 20": (lambda rng: -(normal(rng, 50, 20) ** 2), {}),
    "Log-normal losses, 100 x 20": (lambda rng: -np.exp(0.7 * normal(rng, 100, 20)), {}),
}


def p_values(scores):
    luck = winners_luck(scores)
    return [
        confidence_set(scores).p.min(),
        step_down(scores, 0).adjusted.min(),
        luck.p,
        luck.p_runner_up,
    ]


def main(replications=1000):
    print("| Scores | Confidence set | Step-down | Lead | Runner-up |")
    print("|---|---|---|---|---|")
    rng = np.random.default_rng(2**32)
    for name, (draw, scheme) in WORLDS.items():
        p = [p_values(resample_scores(draw(rng), seed=s, **scheme)) for s in range(replications)]
        rates = " | ".join(f"{rate:.1%}" for rate in np.mean(np.array(p) <= 0.1, axis=0))
        print(f"| {name} | {rates} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
