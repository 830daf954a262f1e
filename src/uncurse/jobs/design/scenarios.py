"""Planned studies, a row each, and their figures at any sample size."""

from dataclasses import dataclass, fields, replace

import numpy as np

from uncurse.errors import InputError
from uncurse.jobs.design.options import Options
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.best_of_many import (
    any_false_positive,
    binomial_winner,
    expected_best,
    significant_winner,
)
from uncurse.stats.power import Significant, binomial_retrodesign, retrodesign
from uncurse.stats.student import critical_value, two_sided

MOST_SCENARIOS = 1_000_000
MOST_SEARCHES = 10_000
FEWEST_EVENTS = 10
_CERTAIN = 20
"""A signal that is significant whatever the counts."""
_LISTS = ("effect", "se", "n", "sd", "base_rate", "df", "alpha", "candidates", "correlation")


@dataclass(frozen=True)
class Scenarios:
    """The standard error is `deviation / sqrt(size)`."""

    effect: Floats
    deviation: Floats
    size: Floats
    """The sample size, or where that is unknown the multiple of the planned data."""
    df_per_unit: Floats
    df_offset: Floats
    null_ratio: Floats
    """The standard error that the test uses, over the true one."""
    alpha: Floats
    candidates: Floats
    correlation: Floats
    base_rate: Floats
    """NaN for an outcome that is no rate."""
    noncentral: bool
    groups: int

    @property
    def se(self) -> Floats:
        return np.asarray(self.deviation / np.sqrt(self.size))

    @property
    def df(self) -> Floats:
        return np.maximum(self.df_per_unit * self.size + self.df_offset, 1)

    @property
    def signal(self) -> Floats:
        return np.asarray(np.minimum(np.abs(self.effect), 1e100 * self.se) / self.se)

    @property
    def searching(self) -> bool:
        return bool((self.candidates > 1).any())

    def take(self, rows: Ints) -> "Scenarios":
        arrays = [each.name for each in fields(self) if each.type is Floats]
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})

    @property
    def true_alpha(self) -> Floats:
        """The threshold in terms of the true standard error."""
        if (self.null_ratio == 1).all():
            return self.alpha
        return np.maximum(two_sided(critical_value(self.alpha) * self.null_ratio), 1e-40)

    @property
    def few_events(self) -> Bools:
        """Whether a group expects too few of one outcome for a normal estimate."""
        rates = np.array([self.base_rate, self.base_rate + self.effect])
        rarest = np.minimum(rates, 1 - rates).min(axis=0)
        return np.asarray(self.size * rarest < FEWEST_EVENTS)

    @property
    def counted(self) -> Bools:
        """Whether figures are sums over the counts of events."""
        return np.asarray(self.few_events & (self.signal < _CERTAIN) & np.isinf(self.df))

    def normal(self) -> Significant:
        """Unlike the figures from counts, these improve steadily with the size."""
        return retrodesign(self.signal, self.true_alpha, self.df, self.noncentral)

    def significant(self) -> Significant:
        figures = np.array(self.normal())
        for row in np.flatnonzero(self.counted):
            case = self.base_rate[row], self.effect[row], self.size[row], self.alpha[row]
            exact = binomial_retrodesign(*case, self.groups)
            figures[:, row] = np.where(np.isnan(exact), figures[:, row], exact)
        return Significant(*figures)

    def significant_winner(self) -> tuple[Floats, Floats]:
        """The chance that the best candidate is significant, and its exaggeration if it is, for
        normal estimates."""
        cases = (self.signal, self.candidates, self.correlation, self.true_alpha, self.df)
        chance, mean = np.array(list(map(significant_winner, *cases))).T
        with np.errstate(divide="ignore"):
            return chance, mean / self.signal

    def figures(self) -> dict[str, Floats]:
        """The columns of the result."""
        figures = self.significant()._asdict()
        if not self.searching:
            return figures | {"expected_max": 0 * self.alpha}
        return figures | self.search()

    def search(self) -> dict[str, Floats]:
        """The columns of a search. One correlation does not say how counts vary together, so only
        independent ones are summed over."""
        best = np.array(list(map(expected_best, self.candidates, self.correlation)))
        false = np.array(
            list(map(any_false_positive, self.candidates, self.correlation, self.alpha))
        )
        level, (chance, exaggeration) = self.alpha.copy(), self.significant_winner()
        with np.errstate(divide="ignore", invalid="ignore"):
            for row in np.flatnonzero(self.counted & (self.correlation == 0)):
                base, effect, count = self.base_rate[row], self.effect[row], self.candidates[row]
                test = self.size[row], self.alpha[row], self.groups
                mean, chance[row], passing = binomial_winner(base, effect, *test, count)
                best[row] = (mean - abs(effect)) / self.se[row] * (count > 1)
                exaggeration[row] = passing / abs(effect) if chance[row] else exaggeration[row]
                level[row] = binomial_retrodesign(base, 0.0, *test)[0]
                false[row] = any_false_positive(count, 0, level[row])
            return {
                "expected_max": best,
                "any_false_positive": false,
                "false_rejections": self.candidates * level,
                "winner_exaggeration": 1 + np.where(best > 0, best / self.signal, 0),
                "winner_power": chance,
                "significant_winner_exaggeration": exaggeration,
            }


def scenarios_of(options: Options) -> Scenarios:
    """One scenario for each entry of the options' lists."""
    given = _aligned(options)
    ones = np.ones(len(given["alpha"]))
    effect, size = given.get("effect", 0 * ones), given.get("n", ones * (1 + options.solving))
    null_ratio = ones
    if "base_rate" in given:
        effect = effect * given["base_rate"] if options.relative else effect
        deviation = _rate_deviation(given["base_rate"], effect, options.groups)
        if options.groups == 1:
            # The test of one rate takes its error from the rate under the null.
            null_ratio = _rate_deviation(given["base_rate"], 0 * effect, 1) / deviation
    elif "sd" in given:
        deviation = given["sd"] * np.sqrt(options.groups)
    else:
        deviation = given.get("se", ones) * np.sqrt(size)

    t_test = "sd" in given and "df" not in given
    if t_test and (size < 2).any():
        raise InputError("A t test needs an `n` of at least 2.")
    if t_test:
        per_unit, offset = options.groups * ones, -options.groups * ones
    elif "df" in given and not options.solving:
        # More data brings more degrees of freedom, in proportion.
        per_unit, offset = given["df"] / size, 0 * ones
    else:
        per_unit, offset = 0 * ones, given.get("df", np.inf * ones)
    noncentral = "sd" in given if options.noncentral is None else options.noncentral
    search = given["alpha"], given["candidates"], given["correlation"]
    kind = given.get("base_rate", np.nan * ones), noncentral, options.groups
    return Scenarios(effect, deviation, size, per_unit, offset, null_ratio, *search, *kind)


def _aligned(options: Options) -> dict[str, Floats]:
    given = {
        name: np.array(value, dtype=np.float64, ndmin=1)
        for name in _LISTS
        if (value := getattr(options, name)) is not None
    }
    lengths = {name: len(values) for name, values in given.items() if len(values) != 1}
    if len(set(lengths.values())) > 1 or 0 in lengths.values():
        described = ", ".join(f"`{name}` has {length}" for name, length in lengths.items())
        raise InputError(f"Lists need one value, or the same number of values: {described}.")
    count = max(lengths.values(), default=1)
    most = MOST_SEARCHES if (given["candidates"] > 1).any() else MOST_SCENARIOS
    if count > most:
        raise InputError(f"{count:,} scenarios are over the limit of {most:,}.")
    return {name: np.resize(values, count) for name, values in given.items()}


def _rate_deviation(base: Floats, effect: Floats, groups: int) -> Floats:
    changed = base + effect
    for row in np.flatnonzero((changed <= 0) | (changed >= 1))[:1]:
        raise InputError(
            f"A base rate of {base[row]:g} and an effect of {effect[row]:g} give a rate of "
            f"{changed[row]:g}. Write both as fractions: one point is 0.01. "
            "For a share of the base rate, set `relative`."
        )
    return np.asarray(np.sqrt(changed * (1 - changed) + (groups - 1) * base * (1 - base)))
