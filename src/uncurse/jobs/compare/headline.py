"""Their winner beside the headline of one of our own media mix models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from uncurse.errors import InputError, listing, suggestion
from uncurse.findings import Caveat, Findings
from uncurse.tables.naming import words

_MEASURES = {"s", "i", "p", "spend", "spent", "cost", "impression", "impressions", "clicks", "grp"}


def beside_headline(theirs: Findings, ours: Findings, channels: Mapping[str, str]) -> Findings:
    if theirs.facts["quantity"] != "ROI":
        raise InputError("An `mmm` result can stand only beside ROIs, and these fits give none.")
    table, headline = theirs.frames["table"], ours.frames["table"]
    pairs = _pairs(list(table.index), list(headline.index), channels)
    matched = headline.loc[list(pairs.values())].set_axis(list(pairs))
    claim = table["estimate" if theirs.facts["chosen"] is None else "raw"][list(pairs)]
    frame = pd.DataFrame({"channel": pairs, "raw": claim}).join(
        matched[["estimate", "low", "high"]]
    )
    frame["inside"] = frame["raw"].between(frame["low"], frame["high"])
    caveats = list(theirs.caveats)
    if rows := tuple(frame.index[~frame["inside"] & (frame["raw"] + frame["low"]).notna()]):
        message = f"Their ROI is outside the interval of the `mmm` headline for: {listing(rows)}."
        caveats.append(Caveat("outside_headline", message, rows))
    if rows := tuple(name for name in table.index if name not in pairs):
        message = f"The `mmm` result has no match for: {listing(rows)}. Pair them in `channels`."
        caveats.append(Caveat("channels_unmatched", message, rows))
    ratio = table["spend"][list(pairs)] / matched["spend"]
    if rows := tuple(frame.index[np.abs(ratio - 1) > 0.02]):
        message = (
            f"Their spend differs from that of the `mmm` result for {listing(rows)}, so the ROIs "
            "cover other dates or are in other units."
        )
        caveats.append(Caveat("headline_spend_differs", message, rows))
    if ours.caveats:
        codes = listing(dict.fromkeys(caveat.code for caveat in ours.caveats))
        message = f"The `mmm` headline has caveats of its own ({codes}); see its report."
        caveats.append(Caveat("headline_caveats", message))
    return replace(
        theirs,
        frames={**theirs.frames, "headline": frame},
        facts={**theirs.facts, "headline_level": ours.options["level"]},
        caveats=tuple(caveats),
    )


def _pairs(theirs: Sequence[str], ours: Sequence[str], given: Mapping[str, str]) -> dict[str, str]:
    """Robyn may name a channel for its exposure, so `facebook_I` is taken for `facebook_S`."""
    for names, known, whose in ((given, theirs, "fits"), (given.values(), ours, "`mmm` result")):
        for name in names:
            if name not in known:
                raise InputError(f"No channel '{name}' in the {whose}. {suggestion(name, known)}")
    pairs = dict(given)
    for key in (str, _stem):
        free = [name for name in ours if name not in pairs.values()]
        unpaired = [name for name in theirs if name not in pairs]
        for name in unpaired:
            alike = [other for other in free if key(other) == key(name)]
            if len(alike) == 1 and sum(key(each) == key(name) for each in unpaired) == 1:
                pairs[name] = alike[0]
    if not pairs:
        raise InputError(
            f"No channel of the fits ({listing(theirs)}) matches one of the `mmm` result "
            f"({listing(ours)}). Pair them in `channels`."
        )
    return {name: pairs[name] for name in theirs if name in pairs}


def _stem(name: str) -> str:
    return "".join(word for word in words(name) if word not in _MEASURES) or name
