"""Compute every position of the page's sliders, so that the page only has to look numbers up."""

from itertools import product

import numpy as np
import pandas as pd

from uncurse import console
from uncurse.findings import Findings
from uncurse.jobs.explain.options import Options
from uncurse.stats.arrays import Floats
from uncurse.stats.best_of_many import any_false_positive, expected_best, expected_winner
from uncurse.stats.experiments.winner import Candidates
from uncurse.stats.power import normal_density, retrodesign
from uncurse.stats.student import critical_value

_STOPS = {
    "candidates": (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000),
    "noise": (0.25, 0.5, 1.0, 1.5, 2.0, 3.0),
    "correlation": (0.0, 0.25, 0.5, 0.75, 0.9),
}
_ALPHAS = (0.05, 0.005, 0.0005)
_SAMPLES, _LEADERS = 24, 10


def run(options: Options) -> Findings:
    stops = {name: sorted({*usual, getattr(options, name)}) for name, usual in _STOPS.items()}
    fields = [
        Candidates(int(count), spread=1.0, se=noise, correlation=correlation)
        for count, noise, correlation in product(*stops.values())
    ]
    samples = np.array([_leaders(field, options.seed) for field in fields], dtype=np.float32)
    filters, densities = _filters(stops["noise"])
    if options.out is None:
        console.notice("Nothing was written. Give `out` (--out FOLDER) to get the page.")
    return Findings(
        "explain",
        {"table": pd.DataFrame(map(_expected, fields)), "filters": filters},
        {"stops": stops | {"alpha": _ALPHAS}},
        arrays={"samples": samples, "densities": densities},
    )


def _expected(field: Candidates) -> dict[str, float]:
    count, correlation = field.candidates, field.correlation
    return {
        "candidates": count,
        "noise": field.se,
        "correlation": correlation,
        **expected_winner(count, field.spread, field.se, correlation)._asdict(),
        "expected_max": expected_best(count, correlation),
        "any_false_positive": any_false_positive(count, correlation, _ALPHAS[0]),
    }


def _leaders(field: Candidates, seed: int) -> Floats:
    """By sample and place: the raw score, the rerun, the pooled score and the true value."""
    # One stream for all fields, so that moving a slider changes the same world gradually.
    rng = np.random.default_rng(seed)
    truth, raw = field.draw(_SAMPLES, rng)
    scores = np.stack([raw, field.measure(truth, rng), field.pooled(raw), truth], axis=2)
    places = np.argsort(-raw, axis=1)[:, :_LEADERS, None]
    leaders = np.full((_SAMPLES, _LEADERS, 4), np.nan)
    leaders[:, : field.candidates] = np.take_along_axis(scores, places, axis=1)
    return leaders


def _filters(noises: list[float]) -> tuple[pd.DataFrame, Floats]:
    """For a true effect of 1. Densities are by case, part (left, middle, right), point and axis."""
    noise, alpha = np.array(list(product(noises, _ALPHAS))).T
    bar = critical_value(alpha) * noise
    reach = 1 + 4.5 * noise
    edges = np.array([-reach, -bar, bar, reach])
    estimates = np.linspace(edges[:-1], edges[1:], 50)
    heights = normal_density((estimates - 1) / noise) / noise
    figures = retrodesign(1 / noise, alpha)._asdict()
    frame = pd.DataFrame({"noise": noise, "alpha": alpha, **figures})
    return frame, np.array([estimates, heights]).transpose(3, 2, 1, 0)
