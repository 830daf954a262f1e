"""How often `uncurse sweep`'s gate passes or blocks a candidate that lies exactly on the margin.

    python benchmarks/sweep_gate.py [--runs N] [--whole N]

There both verdicts are as wrong as they can be, and each should come in at most 5% of runs.
Questions come in clusters, and each is sampled several times. The first `--whole` runs of each
world also go through `uncurse.sweep` on a long table, which must give the same interval.
"""

import argparse
import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import uncurse
from uncurse.stats.paired import no_worse, paired_difference
from uncurse.stats.search.examples import allowing_for_a_missed_loss
from uncurse.stats.search.metrics import pass_at_k
from uncurse.stats.student import critical_value


@dataclass(frozen=True)
class World:
    clusters: int
    size: int
    samples: int
    rate: float = 0.7
    margin: float = 0.03
    uneven: float = 0.0
    """The deviation of the logarithm of a cluster's size."""
    own: tuple[float, float, float] = (0.3, 0.4, 0.6)
    """On the probit scale, each model's own deviation by cluster, by question and by sample."""
    broken: bool = False
    """Whether the candidate differs only by failing a few whole clusters."""
    pass_at: int | None = None


WORLDS = {
    "200 questions, 5 samples": World(200, 1, 5),
    "40 clusters of 10, 4 samples": World(40, 10, 4),
    "10 clusters of 30, 4 samples": World(10, 30, 4),
    "30 very uneven clusters, 3 samples": World(30, 10, 3, uneven=1.0),
    "50 clusters of 8, 97% right": World(50, 8, 3, rate=0.97, margin=0.02),
    "100 clusters of 3, nearly the same model": World(100, 3, 2, margin=0.01, own=(0, 0.03, 0.03)),
    "60 clusters of 5, 5% of them broken": World(60, 5, 3, margin=0.035, broken=True),
    "30 questions, 16 samples": World(30, 1, 16, rate=0.4, margin=0.05),
    "40 clusters of 5, pass@3 of 8": World(40, 5, 8, rate=0.4, pass_at=3),
}


def true_score(world, skill):
    """By quadrature over everything but a sample's own noise."""
    points, weights = np.polynomial.hermite_e.hermegauss(200)
    spread = np.sqrt(0.5**2 + 1 + world.own[0] ** 2 + world.own[1] ** 2)
    if not world.pass_at:
        return ndtr(skill / np.hypot(spread, world.own[2]))
    right = ndtr((skill + spread * points) / world.own[2])
    return (1 - (1 - right) ** world.pass_at) @ weights / weights.sum()


def skills(world):
    from scipy.optimize import brentq

    old = ndtri(world.rate) * np.sqrt(0.5**2 + 1 + np.sum(np.square(world.own)))
    wanted = true_score(world, old) - world.margin
    return old, brentq(lambda skill: true_score(world, skill) - wanted, -9, 9)


def answers(world, skill, rng):
    """Hits (2, questions, samples), and each question's cluster."""
    sizes = np.ceil(world.size * rng.lognormal(0, world.uneven, world.clusters)).astype(int)
    cluster = np.repeat(np.arange(world.clusters), sizes)
    ease = rng.normal(0, 0.5, world.clusters)[cluster] + rng.normal(size=len(cluster))
    own = rng.normal(0, world.own[0], (2, world.clusters))[:, cluster]
    own += rng.normal(0, world.own[1], own.shape)
    latent = (np.array(skill)[:, None] + ease + own)[..., None]
    hits = latent + rng.normal(0, world.own[2], (2, len(cluster), world.samples)) > 0
    if world.broken:
        hits[1] = hits[0] & (rng.random(world.clusters) > world.margin / world.rate)[cluster, None]
    return hits, cluster


def interval(scores, cluster):
    difference = paired_difference(scores[1], scores[0], cluster)
    return difference.interval(float(critical_value(0.1, difference.known.df)))


def through_sweep(world, hits, cluster):
    model, question, sample = np.indices(hits.shape).reshape(3, -1)
    table = pd.DataFrame({"model": model, "id": question, "sample": sample})
    table = table.assign(topic=cluster[question], correct=hits.ravel().astype(int))
    roles = {"id": "id", "label": "model", "score": "correct", "repeat": "sample"}
    result = uncurse.sweep(
        table, **roles, cluster="topic", baseline="0", pass_at=world.pass_at, resamples=100
    )
    return result.difference_low, result.difference_high


def log_normal(rng, sigma, size):
    return rng.lognormal(-(sigma**2) / 2, sigma, size)


def losses(runs):
    """The candidate's and the baseline's losses have the same mean, and there is no margin."""
    rng = np.random.default_rng(2)
    worlds = {
        "squared normal errors": lambda n: rng.normal(size=(2, n)) ** 2,
        "the candidate's errors are t(5)": lambda n: (
            0.6 * rng.standard_t(5, n) ** 2,
            rng.normal(size=n) ** 2,
        ),
        "log-normal, 1 against 0.5": lambda n: (log_normal(rng, 1, n), log_normal(rng, 0.5, n)),
        "log-normal, 1.5 against 0.5": lambda n: (log_normal(rng, 1.5, n), log_normal(rng, 0.5, n)),
        "Pareto(3) against exponential": lambda n: (2 * rng.pareto(3, n), rng.exponential(size=n)),
    }
    print(f"{'Losses':42} false pass | the same without allowing for a missed loss")
    for (name, draw), size in itertools.product(worlds.items(), (30, 200)):
        passes, z = [], float(critical_value(0.1, size - 1))
        for _ in range(runs):
            pair = -np.array(draw(size))
            plain = paired_difference(*pair)
            both = allowing_for_a_missed_loss(plain, *pair), plain
            passes.append([each.interval(z)[0] >= 0 for each in both])
        print(f"{f'{name}, {size}':42}", "{:.1%} | {:.1%}".format(*np.mean(passes, axis=0)))


def main(runs, whole):
    losses(runs)
    print(f"{'World':42} false pass, false block | the same if samples were independent")
    for name, world in WORLDS.items():
        rng, skill, verdicts, naive = np.random.default_rng(1), skills(world), [], []
        for run in range(runs):
            hits, cluster = answers(world, skill, rng)
            counts, k = np.full(len(cluster), world.samples), world.pass_at or 1
            ends = interval([pass_at_k(counts, each.sum(axis=1), k) for each in hits], cluster)
            if run < whole:
                np.testing.assert_allclose(through_sweep(world, hits, cluster), ends, atol=1e-9)
            verdicts.append(no_worse(*ends, world.margin))
            gains = hits[1].ravel() * 1.0 - hits[0].ravel()
            reach = 1.645 * gains.std() / np.sqrt(len(gains))
            naive.append(no_worse(gains.mean() - reach, gains.mean() + reach, world.margin))
        rates = [each.count(wrong) / runs for each in (verdicts, naive) for wrong in (True, False)]
        ignoring = "" if world.pass_at else " | {:.1%}, {:.1%}".format(*rates[2:])
        print(f"{name:42} {rates[0]:.1%}, {rates[1]:.1%}{ignoring}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=4000)
    parser.add_argument("--whole", type=int, default=10)
    main(**vars(parser.parse_args()))
