"""Simulate a business whose search follows demand, and analyse it as a user's file would be."""

from dataclasses import replace

import numpy as np
import pandas as pd

from uncurse.findings import Findings
from uncurse.jobs.demo.options import Options
from uncurse.jobs.mmm import options as mmm_options
from uncurse.jobs.mmm import run as mmm
from uncurse.mechanism.runner import recorded_options
from uncurse.media.synthetic.business import (
    CANDIDATE_NAMES,
    CONTROL_NAMES,
    Business,
    simulate_business,
)

_STEADY = ("search", "social", "display", "affiliates", "email")
_FLIGHTED = ("tv", "radio", "outdoor", "print", "video")


def business_table(business: Business) -> pd.DataFrame:
    """Columns: date, revenue, spend_*, then the controls and candidates."""
    counts = np.where(business.flighted, business.flighted.cumsum(), (~business.flighted).cumsum())
    names = [
        (_FLIGHTED if flighted else _STEADY)[(count - 1) % 5] + (f"_{count}" if count > 5 else "")
        for flighted, count in zip(business.flighted, counts, strict=True)
    ]
    values = np.hstack([business.spend, business.controls, business.candidates])
    columns = [*(f"spend_{name}" for name in names), *CONTROL_NAMES, *CANDIDATE_NAMES]
    front = pd.DataFrame({"date": business.dates, "revenue": business.outcome})
    return front.join(pd.DataFrame(values, columns=columns))


def _shown(column: str) -> str:
    name = column.removeprefix("spend_")
    return "TV" if name == "tv" else name.capitalize()


def run(options: Options) -> Findings:
    business = simulate_business(options.seed, "hidden_demand")
    data = business_table(business)
    analysis = mmm_options.Options(
        date="date",
        outcome="revenue",
        spend=("spend_*",),
        controls=CONTROL_NAMES,
        candidates=CANDIDATE_NAMES,
        names={name: _shown(name) for name in data.columns if name.startswith("spend_")},
        currency="USD",
        **{name: getattr(options, name) for name in ("grid", "level", "seed", "workers", "out")},
    )
    found = mmm.run(data, analysis)
    frames = {
        **found.frames,
        "table": found.frames["table"].assign(truth=business.roi),
        "data": data,
    }
    return replace(found, frames=frames, options=recorded_options(analysis))
