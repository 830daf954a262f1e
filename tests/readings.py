"""A business as the files that a team would have, and the reader alone, without any fit."""

import numpy as np
import pandas as pd
from businesses import CHANNELS, national

import uncurse
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.reading import read_data

WIDE = {"outcome": "sales", "spend": CHANNELS}


class Reading:
    def __init__(self, source, **options):
        _, self.study, found = read_data(source, Options(**options))
        self.market, self.data = self.study.market, found.frames["data"]
        self.sources = found.frames["sources"]
        self.notes = {caveat.code: caveat.message for caveat in found.caveats}

    def spend(self, channel):
        return self.market.spend[..., self.study.channels.index(channel)].sum(axis=0)


def read(table, **options):
    return Reading(table, **WIDE | options)


def refusal(table, **options):
    try:
        read(table, **options)
    except uncurse.InputError as error:
        return str(error)
    raise AssertionError("The table was read.")


def assert_same_market(one, other):
    order = [other.study.channels.index(name) for name in one.study.channels]
    assert len(order) == len(other.study.channels)
    np.testing.assert_array_equal(one.market.starts, other.market.starts)
    np.testing.assert_allclose(one.market.outcome, other.market.outcome)
    np.testing.assert_allclose(one.market.controls, other.market.controls)
    np.testing.assert_allclose(one.market.spend, other.market.spend[..., order])
    np.testing.assert_allclose(one.market.exposure, other.market.exposure[..., order])


def export(weekly=None, campaigns=2, seed=0):
    """A row for each day, channel and campaign that spent, adding up to the weekly table."""
    weekly = national() if weekly is None else weekly
    shape = len(weekly), len(CHANNELS), campaigns, 7
    shares = np.random.default_rng(seed).uniform(0.5, 1.5, shape)
    shares /= shares.sum(axis=(2, 3), keepdims=True)
    week, channel, campaign, day = np.indices(shape).reshape(4, -1)
    rows = pd.DataFrame(
        {
            "Day": weekly["week"].to_numpy()[week] + day.astype("timedelta64[D]"),
            "Channel": np.array(CHANNELS)[channel],
            "Campaign": [f"{CHANNELS[c]} {k}" for c, k in zip(channel, campaign, strict=True)],
            "Cost": shares.ravel() * weekly[CHANNELS].to_numpy()[week, channel],
        }
    )
    return rows[rows["Cost"] > 0].reset_index(drop=True)


def sales(weekly=None):
    return (national() if weekly is None else weekly).drop(columns=CHANNELS)


def by_day(weekly):
    """Each week's sales in seven equal parts."""
    days = pd.date_range(weekly["week"].iloc[0], periods=7 * len(weekly))
    return pd.DataFrame({"day": days, "sales": np.repeat(weekly["sales"].to_numpy() / 7, 7)})
