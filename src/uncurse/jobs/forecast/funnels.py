"""Fed channels that follow their feeders into a scenario.

A fed channel's spend that is left as it was, last year or in the first scenario, moves with what
has changed in its feeders since then. Any other figure is what will be spent.
"""

from dataclasses import dataclass, replace

import numpy as np

from uncurse.errors import listing
from uncurse.findings import Caveat, Findings
from uncurse.jobs.mmm.funnels import saved_funnel
from uncurse.jobs.mmm.future.scenario import Scenario, scenario_market
from uncurse.jobs.mmm.study import Study
from uncurse.media.funnels.funnel import Funnel
from uncurse.media.funnels.link import WORLDS
from uncurse.media.funnels.stirred import demand_slopes
from uncurse.media.planning.future import Future
from uncurse.media.planning.outlook import Forecast, Outlook
from uncurse.stats.arrays import Floats

_ROUNDING = 1e-3


@dataclass(frozen=True)
class Following:
    study: Study
    funnel: Funnel | None
    references: tuple[Future, ...]

    @classmethod
    def of(cls, found: Findings, study: Study, first: Scenario) -> "Following":
        if (funnel := saved_funnel(found)) is None:
            return cls(study, None, ())
        usual = replace(Scenario.blank(study, first.spend.shape[1]), skipped=first.skipped)
        return cls(study, funnel, tuple(scenario_market(study, each) for each in (usual, first)))

    def forecast(self, outlook: Outlook, future: Future) -> tuple[Future, Forecast, list[Caveat]]:
        """The future with the expected extra spend, and draws that hold the doubt about it."""
        plain = outlook.forecast(future)
        if self.funnel is None or not (added := self._added(self.funnel, future)).any():
            return future, plain, []
        mean = added.mean(axis=0)
        followed = _with(future, *mean)
        # Each world is taken for a multiple of the mean one, so that one more forecast serves all.
        parts = mean[0] / (np.abs(future.market.exposure).mean(axis=(0, 1)) + 1e-300) ** 2
        multiples = np.resize(
            np.tensordot(added[:, 0], parts, 3) / (mean[0] * parts).sum(), len(plain.outcome)
        )
        moved = outlook.forecast(followed)
        stirred = demand_slopes(outlook.fitted, self.study.market, self.funnel.fed)
        moved = moved._replace(
            outcome=moved.outcome + np.einsum("dc,gtc->dgt", stirred, mean[0]),
            bought=moved.bought + np.einsum("dc,gtc->dct", stirred, mean[0]),
        )
        drawn = (
            before + ((after - before).T * multiples).T
            for before, after in zip(plain, moved, strict=True)
        )
        names = listing(np.array(self.study.channels)[mean[0].any(axis=(0, 1))])
        message = (
            f"{names} was left as it was, so it follows the channels that feed it. The scenario's "
            "spend and outcome take that in. To fix it instead, give it another figure."
        )
        return followed, Forecast._make(drawn), [Caveat("follows_feeder", message)]

    def _added(self, funnel: Funnel, future: Future) -> Floats:
        """(worlds, exposure and spend, regions, planned periods, channels)"""
        market, lag = future.market, future.market.max_lag
        planned = slice(lag + future.planned.start, lag + future.planned.stop)
        added = np.zeros((WORLDS, 2, *future.spend.shape))
        settled = np.zeros(future.spend.shape, np.bool_)
        for reference in self.references:
            was, now = (
                np.where(future.paid, each.spend, each.market.exposure[:, planned])
                for each in (reference, future)
            )
            # A spreadsheet may round a whole column. One cell may be close by chance.
            rounded = np.isclose(was, now, rtol=_ROUNDING, atol=0).all(axis=(0, 1))
            left = (rounded | np.isclose(was, now, rtol=1e-9, atol=0)) & ~settled
            settled |= left
            if not np.allclose(reference.market.exposure, market.exposure, rtol=1e-9, atol=0):
                for world, own in enumerate(added):
                    changes = funnel.followed(reference.market, market.exposure, world)
                    own += np.array(changes)[:, :, planned] * left
        return added


def _with(future: Future, exposure: Floats, spend: Floats) -> Future:
    market, planned = future.market, future.planned
    exposures, spends, yields = market.exposure.copy(), market.spend.copy(), future.yields.copy()
    bought, paid = exposures[:, market.max_lag :][:, planned], spends[:, planned]
    bought[...], paid[...] = (bought + exposure).clip(0), (paid + spend).clip(0)
    np.divide(bought, paid, out=yields, where=paid > 0)
    return replace(future, market=replace(market, exposure=exposures, spend=spends), yields=yields)
