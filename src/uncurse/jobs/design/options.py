"""The options of `design`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, TypeAlias

from annotated_types import Ge, Gt, Le, Lt

from uncurse.errors import InputError
from uncurse.mechanism.shared import Common, Probability, Share

MOST_UNITS = 10**15
Effect: TypeAlias = Annotated[float, Ge(-1e100), Le(1e100)]
Scale: TypeAlias = Annotated[float, Gt(0), Le(1e100)]
Size: TypeAlias = Annotated[int, Ge(1), Le(MOST_UNITS)]
Freedom: TypeAlias = Annotated[float, Ge(1)]
Alpha: TypeAlias = Annotated[float, Ge(1e-30), Lt(1)]


@dataclass(frozen=True, kw_only=True)
class Options(Common):
    """From a plausible effect and the noise: the power, and how often a significant result has
    the wrong sign or an inflated size. Lists of equal length give a row for each scenario."""

    effect: Effect | Sequence[Effect] | None = None
    """A plausible true effect, from outside knowledge rather than from the study's own estimate."""
    se: Scale | Sequence[Scale] | None = None
    """The standard error of the estimate. Or give `n` with `sd` or `base_rate`."""
    n: Size | Sequence[Size] | None = None
    """The sample size of each group. Leave it out to solve for it."""
    sd: Scale | Sequence[Scale] | None = None
    """The standard deviation of the outcome."""
    base_rate: Probability | Sequence[Probability] | None = None
    """The rate without the effect, for an outcome of yes or no."""
    relative: bool = False
    """Read `effect` as a share of `base_rate`: 0.05 is a lift of 5%."""
    groups: Annotated[int, Ge(1), Le(2)] = 2
    """2 compares two groups of size `n`; 1 is one sample, or pairs."""
    df: Freedom | Sequence[Freedom] | None = None
    """Degrees of freedom, for t errors. By default errors are normal, unless `sd` is given."""
    noncentral: bool | None = None
    """Whether the estimate is normal and only its error is estimated, as in a t test. That is the
    default with `sd`. Otherwise the estimate itself has t errors, as in Gelman and Carlin."""
    alpha: Alpha | Sequence[Alpha] = 0.05
    """The threshold of the two-sided test."""
    candidates: Size | Sequence[Size] = 1
    """How many things will be tried."""
    correlation: Share | Sequence[Share] = 0.0
    """Between the errors of any two candidates. Variants that share a control group have 0.5."""
    max_exaggeration: Annotated[float, Gt(1)] | None = None
    """Find the sample size at which significant results are inflated by at most this factor."""
    max_type_s: Annotated[float, Gt(0), Lt(0.5)] | None = None
    """Find the sample size at which at most this share of them has the wrong sign."""
    min_power: Probability | None = None
    """Find the sample size that gives this power. It is 0.8 if `n` and all limits are left out."""

    def __post_init__(self) -> None:
        noise = [name for name in ("se", "sd", "base_rate") if getattr(self, name) is not None]
        if len(noise) > 1:
            raise InputError(f"Give one of `se`, `sd` and `base_rate`, not {' and '.join(noise)}.")
        if self.effect is None and (self.candidates == 1 or self.limited or self.solving):
            raise InputError(
                "Give `effect`, a plausible true effect, with `se`, `sd` or `base_rate`. "
                "For a search in which nothing works, `candidates` is enough."
            )
        if not noise and (self.effect is not None or self.n is not None):
            raise InputError("Describe the noise: give `se`, or `n` with `sd` or `base_rate`.")
        if self.relative and self.base_rate is None:
            raise InputError("`relative` makes the effect a share of `base_rate`: give that too.")

    @property
    def limited(self) -> bool:
        """Whether any limit was set."""
        return bool(self.max_exaggeration or self.max_type_s or self.min_power)

    @property
    def solving(self) -> bool:
        """Whether the sample size is to be found rather than given."""
        return self.n is None and not (self.sd is None and self.base_rate is None)
