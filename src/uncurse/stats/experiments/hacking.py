"""False positives from flexible analysis, after Simmons, Nelson and Simonsohn (2011).

Nothing is real in the simulated studies. Every analysis that the freedoms allow is computed once,
as an array by look, outcome, outlier rule, comparison, model and replication; a scenario is a
corner of it, and the planned test is the first entry on every axis.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.experiments.runs import Outcomes, Runs
from uncurse.stats.student import critical_value

AXES = ("stopping", "outcomes", "outliers", "conditions", "covariate")
ANALYSTS = ("fixed", "chosen", "search", "corrected")


@dataclass(frozen=True)
class Study:
    """The planned study, and how far each freedom goes."""

    n: int = 20
    """Per condition, at the first look."""
    extra: int = 10
    looks: int = 2
    outcomes: int = 2
    correlation: float = 0.5
    conditions: int = 3
    cutoffs: Sequence[float] = (3.0, 2.5, 2.0)
    dummy_coding: bool = True
    """Whether the interaction model tests the condition in one gender, not on average."""
    alpha: float = 0.05

    @property
    def sizes(self) -> Ints:
        return self.n + self.extra * np.arange(self.looks)

    def shape(self, freedoms: Collection[str]) -> tuple[int, ...]:
        """How many choices there are on each axis."""
        pairs = self.conditions * (self.conditions - 1) // 2
        free = (
            self.looks,
            self.outcomes + (self.outcomes > 1),
            1 + len(self.cutoffs),
            pairs + (self.conditions > 2),
            4,
        )
        return tuple(size if axis in freedoms else 1 for axis, size in zip(AXES, free, strict=True))

    def tests(self, freedoms: Collection[str]) -> int:
        """How many tests a full search runs. Either tail counts as one."""
        return int(np.prod(self.shape(freedoms))) * (2 if "tails" in freedoms else 1)

    def work(self, freedoms: Collection[str]) -> int:
        """Roughly how many values one replication handles."""
        looks, outcomes, rules, comparisons, _ = self.shape(freedoms)
        return (
            outcomes
            * rules
            * (int(self.sizes[:looks].sum()) * self.conditions + 8 * looks * comparisons)
        )


def false_positives(study: Study, scenarios: Sequence[Collection[str]], runs: Runs) -> Bools:
    """Whether a result was significant, by replication, scenario and analyst."""
    used = set().union(*scenarios)
    df = np.arange(1, study.sizes[-1] * study.conditions)
    critical_values = []
    for freedoms in scenarios:
        # Choosing the tail that the data favours halves every p-value.
        loose = study.alpha * (2 if "tails" in freedoms else 1)
        levels = np.array([study.alpha, loose, loose / study.tests(freedoms)])
        critical_values.append(np.insert(critical_value(levels[:, None], df), 0, np.inf, axis=1))

    def once(count: int, rng: np.random.Generator) -> Outcomes:
        analyses = _analyses(study, used, count, rng)
        found = [
            _analysts(study, freedoms, critical, *analyses)
            for freedoms, critical in zip(scenarios, critical_values, strict=True)
        ]
        return {"significant": np.moveaxis(np.array(found), -1, 0)}

    return np.asarray(runs.of(once, study.work(used) // 4)["significant"], dtype=np.bool_)


def _analysts(
    study: Study,
    freedoms: Collection[str],
    critical_values: Floats,
    gap: Floats,
    t: Floats,
    df: Ints,
) -> list[Bools]:
    shape, count = study.shape(freedoms), gap.shape[-1]
    corner = tuple(map(slice, shape))
    flat = (shape[0], -1, count)
    gap, t, df = gap[corner].reshape(flat), t[corner].reshape(flat), df[corner].reshape(flat)
    planned, loose, strict = critical_values
    significant = t > loose[df]
    # This analyst computes one p-value: for the widest gap between means, at the first look
    # where that gap seems large enough.
    promising = gap.max(axis=1) > (loose[-1] * np.sqrt(2 / study.sizes[: shape[0]]))[:, None]
    promising[-1] = True
    look, each = promising.argmax(axis=0), np.arange(count)
    chosen = significant[look, gap.argmax(axis=1)[look, each], each]
    searched, corrected = significant.any(axis=(0, 1)), (t > strict[df]).any(axis=(0, 1))
    return [t[0, 0] > planned[df[0, 0]], chosen, np.asarray(searched), np.asarray(corrected)]


def _analyses(
    study: Study, used: Collection[str], count: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Ints]:
    """Simulate `count` studies under the null, and analyse each in every way, as `regressions`
    does.
    """
    looks, measures, rules, comparisons, _ = study.shape(used)
    shape = (study.conditions, int(study.sizes[looks - 1]), count)
    y = np.sqrt(1 - study.correlation) * rng.standard_normal(
        (min(study.outcomes, measures), *shape)
    )
    y += np.sqrt(study.correlation) * rng.standard_normal(shape)
    if measures > 1:
        y = np.concatenate([y, y.mean(axis=0, keepdims=True)])
    female = rng.random(shape) < 0.5
    cutoffs = np.array([np.inf, *study.cutoffs])[:rules]
    cells = [_cells(y[:, :, :size], female[:, :size], cutoffs) for size in study.sizes[:looks]]
    return regressions(np.stack(cells, axis=2), study.dummy_coding, comparisons)


def _cells(y: Floats, female: Bools, cutoffs: Floats) -> Floats:
    """Counts, sums and sums of squares, by gender, outcome, rule, condition and replication."""
    distance = np.abs(y - y.mean(axis=2, keepdims=True)) / y.std(axis=2, ddof=1, keepdims=True)
    genders = np.array([~female, female], dtype=np.float64)
    by_rule = []
    for cutoff in cutoffs:
        kept = (distance <= cutoff).astype(np.float64)
        powers = (kept, kept * y, kept * y * y)
        by_rule.append([np.einsum("ocpr,gcpr->gocr", power, genders) for power in powers])
    return np.moveaxis(np.array(by_rule), 0, 3)


def regressions(cells: Floats, dummy_coding: bool, comparisons: int) -> tuple[Floats, Floats, Ints]:
    """The size of each estimate and of its t statistic, and its degrees of freedom.

    `cells` holds counts, sums and sums of squares, by gender first and by condition and replication
    last. Comparisons are each pair of conditions and then the trend. Models are the plain one,
    gender as a covariate, and the condition and the interaction where the two interact.
    """
    conditions = cells.shape[-2]
    unit = np.eye(conditions)
    pairs = list(combinations(range(conditions), 2))
    inside = np.array([*(unit[a] + unit[b] for a, b in pairs), np.ones(conditions)])[:comparisons]
    x = np.array([*(unit[b] for _, b in pairs), np.linspace(0, 1, conditions)])[:comparisons]
    counts, sums, squares = cells
    raw = np.array(
        [inside @ counts, x @ counts, x**2 @ counts, inside @ sums, x @ sums, inside @ squares]
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        n, xx, xy, yy = _centred(raw)
        total, plain_xx, plain_xy, plain_yy = _centred(raw.sum(axis=1))
        slopes = xy / xx
        apart, both = (yy - slopes * xy).sum(axis=0), (1 / xx).sum(axis=0)
        main = (slopes[0], 1 / xx[0]) if dummy_coding else (slopes.mean(axis=0), both / 4)
        models = [
            (*_line(plain_xx, plain_xy, plain_yy), total - 2),
            (
                *_line(xx.sum(axis=0), xy.sum(axis=0), yy.sum(axis=0)),
                total - 1 - (n > 0).sum(axis=0),
            ),
            (*main, apart, total - 4),
            ((slopes[1] - slopes[0]) / 2, both / 4, apart, total - 4),
        ]
        estimate, leverage, residual, df = np.moveaxis(np.array(models), 0, -2)
        t = np.abs(estimate) / np.sqrt(leverage * residual / df)
    possible = np.isfinite(t) & (df > 0)
    return (
        np.where(possible, np.abs(estimate), 0),
        np.where(possible, t, 0),
        np.maximum(df, 0).astype(np.int64),
    )


def _centred(raw: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """From raw sums: the count, and the sums of squares and products about the means."""
    n, x, xx, y, xy, yy = raw
    some = np.maximum(n, 1)
    spread = xx - x * x / some
    varies = spread > 1e-9
    return n, spread * varies, (xy - x * y / some) * varies, yy - y * y / some


def _line(xx: Floats, xy: Floats, yy: Floats) -> tuple[Floats, Floats, Floats]:
    """Least squares on one variable: the slope, its variance over sigma^2, and the residual
    squares.
    """
    return xy / xx, 1 / xx, yy - xy**2 / xx
