"""The user's other drivers: controls, which are always in, and candidates."""

import math

import numpy as np

from uncurse.media.terms.shapes import Inputs
from uncurse.media.terms.term import Normal, Setting, Signed, Term


def controls(setting: Setting) -> list[Term]:
    """Never shrunk, because shrinking a confounder hands its effect to media."""
    market, signs = setting.market, setting.market.control_signs
    free = np.setdiff1d(np.arange(market.controls.shape[2]), [*signs]).astype(np.int64)
    return [
        Term("controls", Inputs.standardised(market, "controls", free)),
        *(
            Term("controls", Inputs.standardised(market, "controls", np.array([k])), Signed(sign))
            for k, sign in signs.items()
        ),
    ]


def candidates(setting: Setting) -> list[Term]:
    market, chosen = setting.market, setting.choices.candidates
    picks, count = np.arange(len(market.candidate_source)), max(len(market.candidate_source), 1)
    if chosen is not None:
        picks, prior = picks[np.isin(market.candidate_source, chosen)], Normal()
    elif setting.assumed.shrinkage == "ridge":
        prior = Normal(slab=1.0, base=0.2 / math.sqrt(count))
    else:
        # Piironen and Vehtari's global scale, expecting half of a few candidates or five of many.
        expected = min(count / 2, 5.0)
        base = expected / (count - expected) * 0.5 / math.sqrt(market.outcome.shape[1])
        prior = Normal(slab=1.0, base=base, local=True)
    return [Term("candidates", Inputs.standardised(market, "candidates", picks), prior)]
