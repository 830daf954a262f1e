"""The ROI of each campaign within its channel."""

import numpy as np
import pandas as pd

from uncurse.findings import Findings
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.study import Study
from uncurse.media.campaigns.split import split_channels
from uncurse.media.fitted import FittedModel
from uncurse.stats.arrays import Floats
from uncurse.stats.intervals import interval, scalar_interval

_STREAM = 14


def campaign_rois(study: Study, fitted: FittedModel, options: Options) -> Findings:
    """A row for each campaign that spent in the reported window."""
    campaigns = study.campaigns
    if campaigns is None or not study.paid.any():
        return Findings("mmm", {})
    rng = np.random.default_rng(np.random.SeedSequence(options.seed, spawn_key=(_STREAM,)))
    split = split_channels(fitted, study.market, campaigns, rng)
    spent = split.spend > 0
    channel, spend = campaigns.channel[spent], split.spend[spent]
    roi = split.contribution[:, spent] / spend
    frame = pd.DataFrame(
        {
            "channel": np.array(study.channels)[channel],
            "campaign": np.array(campaigns.names)[spent],
            "spend": spend,
            "raw": split.unpooled[spent] / spend,
            **interval(roi, options.level),
            "contribution": split.contribution[:, spent].mean(axis=0),
            "p_best": _chance_of_best(roi),
            "p_best_in_channel": np.concatenate(
                [_chance_of_best(roi[:, channel == own]) for own in np.unique(channel)]
            ),
            "p_payback": (roi * options.margin > 1).mean(axis=0) if study.money else np.nan,
        }
    )
    spread = scalar_interval(split.spread, options.level)
    return Findings("mmm", {"campaigns": frame}, {"campaign_spread": spread})


def _chance_of_best(roi: Floats) -> Floats:
    """Ties share a draw, as all of a channel's campaigns do where it is dead."""
    best = roi == roi.max(axis=1, keepdims=True)
    return np.asarray((best / best.sum(axis=1, keepdims=True)).mean(axis=0))
