"""The options of `uncurse compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from uncurse.mechanism.shared import Intervals, PositiveCount, Reading, Seeded


@dataclass(frozen=True, kw_only=True)
class Options(Reading, Intervals, Seeded):
    """Audit the models that you fitted elsewhere: is the best one better, and does it matter?

    Takes ArviZ files or objects, log-likelihood arrays, saved PyMC-Marketing fits, Meridian's
    saved models or inference data, or Robyn's pareto_aggregated.csv. None of those tools is
    needed. Add a saved `mmm` result to see their winner beside its headline.
    """

    parameters: Sequence[str] = ()
    """What to follow across the models, as names or globs. By default ROI for media mix models,
    and otherwise every variable of up to 20 values that all the models have."""
    chosen: str | None = None
    """The model that you picked: its name, or Robyn's ID. By default the best scoring one."""
    names: Sequence[str] = ()
    """The models' names, in order. By default those of their files."""
    weights: Literal["stacking", "equal"] = "stacking"
    """How the models are mixed. They are weighted equally if any has no log-likelihood."""
    absent: Literal["skip", "zero"] = "skip"
    """Where a model lacks a parameter: leave the model out of its mix, or count it as zero."""
    log_likelihood: Sequence[str] = ()
    """The variable that holds the pointwise log-likelihood, or each name that it goes by."""
    block: PositiveCount | None = None
    """Resample this many periods together, or this many rows if they have no dates. By default
    the cube root of the number of periods, or one row."""
    channels: Mapping[str, str] = field(default_factory=dict)
    """Their name for a channel, and the `mmm` result's, where the two do not look alike."""
