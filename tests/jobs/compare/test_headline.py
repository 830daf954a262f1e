import numpy as np
import pandas as pd
import pytest

import uncurse
from uncurse.media.synthetic.business import simulate_business

CHANNELS = ["tv_S", "facebook_S", "radio_S"]


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    truth, folder = simulate_business(3, channels=3), tmp_path_factory.mktemp("mmm")
    table = pd.DataFrame(truth.spend, columns=CHANNELS).assign(week=truth.dates, y=truth.outcome)
    uncurse.mmm(table, date="week", outcome="y", spend=CHANNELS, grid=False, out=folder)
    return folder


def robyn(headline):
    return pd.DataFrame(
        {
            "solID": "1_1_1",
            "rn": ["tv_S", "facebook_I", "audio"],
            "roi_total": headline["estimate"].to_numpy() * [1, 50, 1],
            "total_spend": headline["spend"].to_numpy() * [1, 0.7, 1],
            "nrmse": 0.1,
        }
    )


def test_their_winner_stands_beside_the_headline(ours):
    headline = uncurse.load(ours).table
    result = uncurse.compare(robyn(headline), ours)
    assert list(result.headline["channel"]) == CHANNELS[:2]
    np.testing.assert_allclose(result.headline["high"], headline["high"][:2])
    concerned = {caveat.code: caveat.rows for caveat in result.caveats}
    assert concerned["outside_headline"] == concerned["headline_spend_differs"] == ("facebook_I",)
    assert concerned["channels_unmatched"] == ("audio",)
    assert "for 1 of 2 channels" in repr(result)
    paired = uncurse.compare(uncurse.load(ours), robyn(headline), channels={"audio": "radio_S"})
    assert list(paired.headline["inside"]) == [True, False, True]


def test_a_headline_needs_rois_to_stand_beside(ours):
    with pytest.raises(uncurse.InputError, match="only beside ROIs"):
        uncurse.compare(np.zeros((50, 9)), ours)
    with pytest.raises(uncurse.InputError, match="at least one fit"):
        uncurse.compare(ours)
