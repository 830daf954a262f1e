"""What can mislead in a multiverse of regressions."""

from collections.abc import Iterator

import numpy as np

from uncurse.errors import listing
from uncurse.findings import Caveat
from uncurse.jobs.multiverse.blocks import Blocks
from uncurse.jobs.multiverse.choices import Specifications
from uncurse.jobs.multiverse.declared import Declared
from uncurse.jobs.multiverse.expressions import Variable
from uncurse.jobs.multiverse.options import Options
from uncurse.jobs.multiverse.regression import Regressions
from uncurse.jobs.multiverse.terms import Terms
from uncurse.stats.arrays import Bools

_FEW_CLUSTERS = 20
_OVERDISPERSED = 1.5
_LINKS = {"linear": "identity", "logistic": "logit", "poisson": "log", "negative_binomial": "log"}


def on_one_scale(declared: Declared, terms: Terms) -> bool:
    """Whether the estimates are sure to have the same units."""
    outcomes = set(map(_units, terms.outcomes))
    effects = {tuple(map(_units, term.variables)) for term in terms.focal}
    links = {_LINKS[family] for family in declared.family.values}
    return len(outcomes) == len(effects) == len(links) == 1


def _units(variable: Variable) -> object:
    known = variable.values[np.isfinite(variable.values)]
    if ((known == 0) | (known == 1)).all():
        return "indicator"
    if np.abs(known).max() < len(known) and abs((known**2).mean() - 1) < 1.001 / len(known):
        return "standardized" if abs(known.mean()) < 1e-6 else variable
    return variable


def doubts(
    declared: Declared, grid: Specifications, blocks: Blocks, fits: Regressions, options: Options
) -> Iterator[Caveat]:
    fitted = fits.estimates.fitted

    def named(which: Bools) -> tuple[str, ...]:
        return () if which[fitted].all() else tuple(map(str, np.flatnonzero(which & fitted) + 1))

    lost = blocks.missing[fitted]
    if lost.any():
        gaps = sorted(blocks.gaps.items(), key=lambda gap: -gap[1])
        sources = listing((f"{name} ({count:,})" for name, count in gaps), 4)
        if np.ptp(lost) and not options.same_rows:
            message = (
                f"Missing values cost the specifications {lost.min():,} to {lost.max():,} rows, so "
                f"they differ in their data as well as their choices. Missing: {sources}. "
                "`same_rows` leaves those rows out of all."
            )
            yield Caveat("rows_differ", message, named(blocks.missing > 0))
        else:
            most = f"{'Up to ' * bool(np.ptp(lost))}{lost.max():,} of {len(declared.scope.table):,}"
            yield Caveat("missing_rows", f"{most} rows were left out. Missing: {sources}.")

    family = np.array(declared.family.values)[grid.taken(declared.family)]
    classical = (np.array(declared.errors.labels) == "classical")[grid.taken(declared.errors)]
    overconfident = fitted & classical & (family == "poisson") & (fits.dispersion > _OVERDISPERSED)
    if (switched := fitted & fits.switched).any():
        message = (
            f"In {switched.sum():,} linear specifications the noise looks uneven, so they have "
            f"robust errors, about {np.sqrt(np.median(fits.dispersion[switched])):,.1f} times the "
            "classical ones. Set `errors` to have one kind throughout."
        )
        yield Caveat("unequal_variances", message, named(switched))
    if (uneven := fitted & classical & fits.uneven & ~fits.switched).any():
        message = (
            f"In {uneven.sum():,} linear specifications the noise looks uneven: robust errors "
            f"would be about {np.sqrt(np.median(fits.dispersion[uneven])):,.1f} times the "
            "classical ones, so `p` may be too small. The joint test and `adjusted` allow for it. "
            "Leave `errors` at its default."
        )
        yield Caveat("unequal_variances", message, named(uneven))
    if overconfident.any():
        message = (
            f"In {overconfident.sum():,} Poisson specifications the counts vary about "
            f"{np.median(fits.dispersion[overconfident]):,.1f} times as much as the model assumes, "
            "so their classical errors and p-values are too small. Use robust errors or the "
            "negative binomial."
        )
        yield Caveat("overdispersed", message, named(overconfident))
    found = fits.estimates
    shaky = fitted & classical & (family != "linear") & ~overconfident
    shaky &= (found.p <= options.alpha) & (found.p_resampled > 2 * options.alpha)
    if shaky.any():
        message = (
            f"{shaky.sum():,} specifications are significant only if their model's variance is "
            "right: against their own resamples (`p_resampled`) they are far from it. A few rows "
            "may carry the effect. The joint test and `adjusted` allow for that."
        )
        yield Caveat("model_dependent", message, named(shaky))
    if (blocks.small_levels & fitted).any():
        message = (
            "An intercept for each small level of a fixed effect would inflate logistic estimates, "
            "so they are conditional on each level's number of events."
        )
        yield Caveat("small_fixed_effects", message, named(blocks.small_levels))
    if (seasonal := fitted & fits.seasonal).any():
        message = (
            f"In {seasonal.sum():,} specifications the treatment or the outcome seems to follow a "
            "season or a feast, which can make unrelated series move together, so it is controlled "
            "for. If the season is what you ask about, set `time` to none."
        )
        yield Caveat("season_controlled", message, named(seasonal))
    if (serial := fitted & (fits.autocorrelation > 0)).any():
        how = "are fitted by generalised least squares"
        if (family[serial] != "linear").any():
            how = "have wider errors" + f", or if linear {how}" * ("linear" in family[serial])
        message = (
            f"In {serial.sum():,} specifications the noise carries over from one period to the "
            f"next (a correlation of about {np.median(fits.autocorrelation[serial]):.2f}), so they "
            f"{how}. `time` names the dates, or none."
        )
        yield Caveat("serial_correlation", message, named(serial))
    for name, count in fits.clusters.items():
        if count < _FEW_CLUSTERS:
            message = f"{name!r} has only {count} clusters, so the tests have little power."
            if options.errors or not options.check_noise:
                message += " Plain clustered errors then tend to be too small."
            yield Caveat("few_clusters", message)
