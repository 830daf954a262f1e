import json
from dataclasses import replace

import numpy as np
import pytest
from media.markets import market_of

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.design import fit_design
from uncurse.media.fit import Effort, Sampler
from uncurse.media.planning.outlook import as_recorded
from uncurse.media.storage import restored, stored
from uncurse.media.synthetic.panel import simulate_panel, with_peak

QUICK = Effort(chains=1, ess=0, rhat=np.inf, warm_up=20, first_sweeps=120)


def plain_market(truth):
    return replace(
        market_of(truth), candidates=truth.candidates[..., :0], candidate_source=np.arange(0)
    )


def design_of(market):
    return fit_design(market, Specification(), Assumptions())


def regional_error(truth, assumed):
    market, seed = plain_market(truth), np.random.SeedSequence(0)
    sample = Sampler.of(market, Specification("geometric", "hill"), assumed, QUICK, seed).fit()
    roi = sample["regional_reported"].mean(axis=0).T * market.total_outcome / truth.spend.sum(1)
    return np.sqrt(((roi - truth.regional_roi) ** 2).mean())


def test_unequal_peaks_do_not_pass_for_regional_rois():
    panels = [with_peak(simulate_panel(k, 8, 104, 2), k, 0.5) for k in range(4)]
    ours, without = (
        np.mean([regional_error(truth, Assumptions(growth=growth)) for truth in panels])
        for growth in (True, False)
    )
    assert ours < 0.8 * without


def test_peaks_take_nothing_from_the_nation_and_return_next_year():
    truth = with_peak(simulate_panel(0, 8, 156, 2), 0, 0.5)
    market, arrays = plain_market(truth), {}
    tree = stored(design_of(market.until(104)), "design", arrays)
    design = restored(json.loads(json.dumps(tree)), arrays)
    column = design.columns(market)[..., design.parts.index("regional peaks")]
    assert column.sum(axis=0) == pytest.approx(0, abs=1e-9)
    heights = truth.baseline[:, 150] / design.levels
    assert np.corrcoef(column[:, 150], heights)[0, 1] > 0.9
    assert column[:, 150].std() > 5 * column[:, 125].std()
    assert np.diff(design.log_height(market)[[125, 150]]) > np.log(2)


def test_a_region_that_missed_every_peak_has_no_loading():
    market = plain_market(with_peak(simulate_panel(0, 5, 104, 2), 0, 0.5))
    outcome = market.outcome.copy()
    outcome[0, design_of(market).peaks.values[0, :, 0] > 0] = np.nan
    market = replace(market, outcome=outcome)
    design = design_of(market)
    column = design.columns(market)[..., design.parts.index("regional peaks")]
    assert (column * market.observed).sum(axis=0) == pytest.approx(0, abs=1e-9)
    assert np.abs(column[0]).max() < 0.2 * np.abs(column).max()


@pytest.mark.parametrize("peaked", [False, True])
def test_a_calm_panel_and_a_nation_have_no_peaks(peaked):
    truth = with_peak(simulate_panel(0, 1, 104, 2), 0) if peaked else simulate_panel(0, 8, 104, 2)
    design = design_of(plain_market(truth))
    assert design.peaks is None
    assert "regional peaks" not in design.parts


def test_a_coming_peak_is_as_uncertain_as_the_past_ones_differed():
    market = plain_market(with_peak(simulate_panel(0, 4, 156, 2), 0))
    sampler = Sampler.of(
        market.until(143), Specification(), Assumptions(), QUICK, np.random.SeedSequence(0)
    )
    totals = as_recorded(sampler.fit().fitted(), market, np.random.default_rng(0)).sum(axis=1)
    recorded = market.outcome.sum(axis=0)
    differed = np.abs(recorded[96:101] - recorded[44:49]).mean()
    assert totals[:, 5:10].std(axis=0).mean() > 0.7 * differed > 2 * totals[:, 0].std()
