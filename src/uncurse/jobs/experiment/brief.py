"""What a user asks of a test, and which of the candidate designs answers it best."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uncurse.errors import InputError, check_limit, listing
from uncurse.jobs.experiment.options import Design
from uncurse.jobs.experiment.panel import Panel
from uncurse.jobs.experiment.trial import MOST_TESTED
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.geo.design import Candidate, Scope
from uncurse.stats.geo.imitation import SEARCHED
from uncurse.stats.geo.spans import fewest_periods, is_signed
from uncurse.stats.student import critical_value

_WEEKS = (4, 6, 8, 12)
_AS_GOOD = 1.1
_SPARE = 1.2
"""Room for the judged error to come out above the expected one."""


def detectable_signal(level: float, power: float, df: float = np.inf) -> float:
    """The effect, in scales of its Student error, that a two-sided test finds with this power."""
    return float(critical_value(1 - level, df) + critical_value(2 * (1 - power), df))


@dataclass(frozen=True, eq=False)
class Brief:
    panel: Panel
    options: Design

    @property
    def dark(self) -> bool:
        return (self.options.change or ("more" if self.options.budget else "dark")) == "dark"

    @cached_property
    def lengths(self) -> list[int]:
        """Those to choose from: by default, the usual ones of which four fit in the history."""
        calendar, cooldown = self.panel.calendar, self.options.cooldown
        periods, per_week = len(calendar.labels), calendar.year / (365.25 / 7) or 1.0
        lengths = sorted(set(self.options.length))
        if not lengths:
            usual = sorted({max(round(weeks * per_week), 1) for weeks in (1, 2, *_WEEKS)})
            fitting = [n for n in usual if 4 * (n + cooldown) <= periods] or usual[:1]
            lengths = [n for n in fitting if n >= round(_WEEKS[0] * per_week)] or fitting[-1:]
        check_limit("`length`", len(lengths), 12, "lengths", "Give fewer.")
        check_limit("The test", lengths[-1] + cooldown, MOST_TESTED, "periods", "Shorten it.")
        needed = 2 * (lengths[-1] + cooldown) + fewest_periods(calendar.year)
        if periods < needed:
            raise InputError(
                f"{self.panel.table.name}: the history is too short. It has "
                f"{calendar.count(periods)}, and choosing a test of {calendar.count(lengths[-1])} "
                f"and judging it on other periods needs {needed:,}. Add earlier rows, or shorten "
                "`length` or `cooldown`."
            )
        return lengths

    @property
    def searched(self) -> int:
        """How many periods the search may see."""
        periods, longest = len(self.panel.calendar.labels), self.lengths[-1] + self.options.cooldown
        least = longest + fewest_periods(self.panel.calendar.year)
        return int(np.clip(round(SEARCHED * periods), least, periods - longest))

    @cached_property
    def usual_outcome(self) -> Floats:
        """(regions,): per period, of late."""
        outcome = self.panel.outcome
        if is_signed(outcome):
            return np.asarray(np.abs(outcome).mean(axis=1))
        return np.asarray(np.abs(outcome[:, self._recent]).mean(axis=1))

    @cached_property
    def usual_spend(self) -> Floats | None:
        """(regions,): per period, of late; or over all history, if the channel is resting."""
        spend = self.panel.spend
        if spend is not None:
            return np.asarray(
                (spend[:, self._recent] if spend[:, self._recent].any() else spend).mean(axis=1)
            )
        if isinstance(self.options.spend, float):
            return np.asarray(self.options.spend * self.usual_outcome / self.usual_outcome.sum())
        return None

    def scope(self) -> Scope:
        panel, options, spend = self.panel, self.options, self.usual_spend
        forced = panel.named(options.treated, "treated")
        allowed = ~np.isin(panel.regions, options.untreated)
        if spend is not None and (self.dark or not options.budget):
            if not spend.any():
                raise InputError(
                    f"{panel.table.place(str(options.spend))}: nothing was ever spent, so there "
                    "is nothing to stop or multiply. Give a `budget` for a new channel."
                )
            allowed &= spend > 0
        choices = (allowed | forced).sum()
        if not choices:
            raise InputError("No region may be treated: `untreated` names all that have spend.")
        most = min(choices, len(panel.regions) - 1)
        if options.regions and not forced.sum() <= options.regions <= most:
            raise InputError(
                f"`regions` is {options.regions}, but with `treated` and `untreated` as given, and "
                f"a control, it must be from {max(forced.sum(), 1)} to {most} "
                f"({listing(panel.names(allowed | forced))})."
            )
        shares = dict.fromkeys(self.lengths, options.max_share)
        size = self.usual_outcome
        if self.dark and spend is not None:
            size = spend
            if options.budget:
                shares = {n: min(s, options.budget / (n * spend.sum())) for n, s in shares.items()}
        return Scope(size / size.sum(), shares, options.cooldown, forced, allowed, options.regions)

    def usual(self, treated: Ints, length: int) -> float | None:
        """What the treated regions would spend during the test."""
        spend = self.usual_spend
        return None if spend is None else float(spend[treated].sum() * length)

    def spend_change(self, candidate: Candidate) -> float | None:
        usual, budget = self.usual(candidate.treated, candidate.length), self.options.budget
        if self.dark:
            limits = [each for each in (usual, budget) if each]
            return -min(limits) if limits else None
        return budget or (usual * self.options.increase if usual else None)

    def intensity(self, candidate: Candidate) -> float:
        """The change over the usual spend, or NaN."""
        usual, change = (
            self.usual(candidate.treated, candidate.length),
            self.spend_change(candidate),
        )
        return change / usual if usual and change else np.nan

    def effects(self, candidate: Candidate, error: float) -> dict[str, float]:
        """A part of the usual outcome over the test and its cool-down, in each unit of effect."""
        rate = float(self.usual_outcome[candidate.treated].sum())
        total = error * rate * (candidate.length + self.options.cooldown)
        found = {"lift": total}
        if not is_signed(self.panel.outcome):
            found["relative_lift"] = total / (rate * candidate.length)
        if change := self.spend_change(candidate):
            found["roi"] = total * (self.options.value or 1.0) / abs(change)
        return found

    def choose(
        self, candidates: Sequence[Candidate], wanted: tuple[str, float] | None
    ) -> Candidate:
        """The cheapest that should detect the `wanted` effect, or is about as sharp as any."""
        strain = [np.nan_to_num(self.intensity(c)) / self.options.increase for c in candidates]
        bearable = [
            c for c, s in zip(candidates, strain, strict=True) if s <= max(min(strain), 1 + 1e-9)
        ]
        signal = detectable_signal(self.options.level, self.options.power)
        effects = [self.effects(each, signal * each.expected) for each in bearable]
        units = [*([wanted[0]] if wanted else []), "roi", "relative_lift", "lift"]
        unit = next(name for name in units if all(name in each for each in effects))
        bar = _AS_GOOD * min(each[unit] for each in effects)
        if wanted and wanted[0] == unit:
            bar = max(bar, wanted[1] / _SPARE)
        good = [c for c, each in zip(bearable, effects, strict=True) if each[unit] <= bar]
        return min(good, key=self._cost)

    def _cost(self, candidate: Candidate) -> tuple[float, float]:
        disturbed = float(self.usual_outcome[candidate.treated].sum() * candidate.length)
        return abs(self.spend_change(candidate) or 0.0), disturbed

    @property
    def _recent(self) -> slice:
        """The last quarter, in whole weeks."""
        return slice(-max(round(self.panel.calendar.year / 4), 4), None)
