"""What a saved media mix model already knows of the tested channel."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from uncurse.common.earlier import earlier_mmm
from uncurse.errors import InputError, suggestion
from uncurse.findings import Caveat
from uncurse.jobs.experiment.options import Regional
from uncurse.jobs.mmm.next_test import last_year, next_test, yearly_outcomes
from uncurse.jobs.mmm.stored import saved_model, saved_study
from uncurse.jobs.mmm.study import Study
from uncurse.media.effects import MediaEffects
from uncurse.report import formats
from uncurse.stats.arrays import Floats
from uncurse.tables.text import folded, spelt

_LEAST_MOVE = 0.05
_MUCH_LATE = 0.25


@dataclass(frozen=True, eq=False)
class Known:
    study: Study
    media: MediaEffects
    channel: int
    change: Literal["dark", "more"] | None = None
    """If the model chose the channel, the test of it that the model's report recommends."""

    @property
    def name(self) -> str:
        return self.study.channels[self.channel]

    def spend_rate(self, year: float) -> float:
        """Per period of a panel with `year` periods a year, in all regions, while it runs."""
        market = self.study.market
        spend = (market.spend[..., self.channel] * last_year(market)).sum(axis=0)
        return float(spend[spend > 0].mean() * market.per_year / (year or market.per_year))

    def roi(self, move: float, length: int, cooldown: int, year: float) -> Floats:
        """Draws of what a test would find, in units of the outcome's column, if it changed the
        usual spend by the part `move`. The effect that comes after its cool-down is not in it."""
        market, move = self.study.market, float(np.copysign(max(abs(move), _LEAST_MOVE), move))
        move = max(move, -1.0)
        spend, caused = yearly_outcomes(market, self.media, np.array([1, 1 + move]))
        whole = np.diff(caused[:, self.channel])[:, 0] / (move * spend[self.channel])
        return np.asarray(
            whole * self.seen(length, cooldown, year) / np.mean(self.study.unit_value)
        )

    def seen(self, length: int, cooldown: int, year: float) -> float:
        """The part of a test's effect that arrives by the end of its cool-down."""
        market = self.study.market
        # The spend of each period has this long, in the model's periods, to take effect.
        left = (np.arange(length) + 1 + cooldown) * market.per_year / (year or market.per_year)
        lags = self.media.thinned(100).lag_profiles(market, int(left[-1]) + 1)[self.channel]
        return float(np.interp(left, np.arange(len(lags) + 1), np.append(0, lags.cumsum())).mean())

    def has_test(self, start: str, end: str) -> bool:
        """Whether it was fitted with a test of this channel that overlaps these days."""
        dates, first, last = self.study.dates, np.datetime64(start), np.datetime64(end)
        return any(
            self.channel in test.channels
            and dates[test.start] <= last
            and dates[test.periods.stop - 1] >= first
            for test in self.study.market.tests
        )

    def doubts(self, outcome: str, length: int, cooldown: int, year: float) -> Iterator[Caveat]:
        if (late := 1 - self.seen(length, cooldown, year)) > _MUCH_LATE:
            yield Caveat(
                "late_effect",
                f"The model expects {formats.percent(late)} of the effect of {self.name} to come "
                "after the periods that are counted, and the test's ROI leaves that out. A longer "
                "`cooldown` counts more of it; refitting the model allows for the rest.",
            )
        if folded(outcome) != folded(self.study.outcome):
            yield Caveat(
                "other_outcome",
                f"The model is of '{self.study.outcome}' and the test of '{outcome}'. They were "
                "taken to be the same thing, in the same units.",
            )


def read_known(options: Regional, channel: str | None) -> Known | None:
    """Without a `channel`, the one that is most worth testing."""
    if options.mmm is None:
        return None
    found = earlier_mmm(options.mmm)
    if found is None:
        given = f", which {options.mmm} is not" if isinstance(options.mmm, Path) else ""
        raise InputError(
            f"`mmm` must be a result of `uncurse mmm`, or the folder it was saved in{given}."
        )
    study, media = saved_study(found), saved_model(found).media
    spent = (study.market.spend * last_year(study.market)[..., None]).any(axis=(0, 1))
    paid = np.array(study.channels)[spent].tolist()
    if not paid:
        raise InputError("The model in `mmm` has no channel with spend in its last year.")
    change = None
    if channel is None:
        ranked = next_test(study, media, found.options["margin"]).frames["test_values"]
        channel, change = str(ranked.index[0]), ranked["change"].iloc[0]
    if (name := spelt(channel, paid)) is None:
        raise InputError(
            f"The model in `mmm` has no channel {channel!r} with spend in its last year. "
            f"{suggestion(channel, paid)} Name it with `channel`."
        )
    return Known(study, media, study.channels.index(name), change)
