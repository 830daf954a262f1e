"""A reference model that was fitted elsewhere, from its draws."""

import numpy as np
from scipy.special import logit

from uncurse.errors import InputError, listing
from uncurse.findings import Caveat
from uncurse.jobs.project.options import Options
from uncurse.jobs.project.regression import Regression
from uncurse.stats.arrays import Floats
from uncurse.stats.projection.problem import Reference
from uncurse.tables.fits.labelled import Labelled, Saved, finite
from uncurse.tables.fits.objects import UNNAMED
from uncurse.tables.fits.sources import open_draws
from uncurse.tables.text import folded

MOST_DRAWS = 2000
FEWEST_DRAWS = 50

_MEANS = ("mu", "p", "mean", "epred", "predictions", UNNAMED)
_INTERCEPTS = ("b_Intercept", "(Intercept)", "Intercept", "intercept", "const")
_BOOKKEEPING = ("chain", "draw", ".chain", ".draw", ".iteration", "lprior")


def outside_reference(regression: Regression, options: Options) -> tuple[Reference, list[Caveat]]:
    """The draws in the regression's units and order of rows, evenly thinned to `MOST_DRAWS`."""
    problem, y = regression.problem, regression.outcome
    sigmas = (options.reference_sigma,) if options.reference_sigma else ("sigma", f"{y}_sigma")
    with open_draws(options.reference, "The reference", decimal=options.decimal) as saved:
        _check_outcome(saved, regression)
        predictors = _predictors(saved, regression, options.reference_mean, sigmas)
        noise = (saved.get if options.reference_sigma else saved.find)("posterior", *sigmas)
    if len(predictors) < FEWEST_DRAWS:
        raise InputError(f"The reference has {len(predictors)} draws; {FEWEST_DRAWS} are needed.")
    predictors = predictors[:, regression.order] - regression.outcome_centre
    predictors /= regression.outcome_scale
    if not np.ptp(predictors, axis=0).any():
        raise InputError("Every draw of the reference is the same, so it cannot be validated.")
    if problem.logistic:
        return Reference.of_predictors(predictors, None), []
    if noise is not None:
        sigma = _draws(noise, "sigma") / regression.outcome_scale
        if sigma.shape != (len(predictors), 1) or (sigma <= 0).any():
            raise InputError("The reference's sigma must be one positive number per draw.")
        return Reference.of_predictors(predictors, sigma[:, 0]), []
    message = (
        "The reference has no draws of sigma, so they were inferred from each draw's residuals, "
        "as for normal noise. Name them with `reference_sigma` if it has some."
    )
    rng = np.random.default_rng(options.seed)
    reference = Reference.of_predictors(predictors, None).with_inferred_noise(problem.outcome, rng)
    return reference, [Caveat("sigma_inferred", message)]


def _draws(variable: Labelled, name: str) -> Floats:
    values = np.concatenate(finite(variable.by_chain(), f"The reference's {name}"))
    return values[:: -(-len(values) // MOST_DRAWS)]


def _predictors(
    saved: Saved, regression: Regression, mean: str | None, sigmas: tuple[str, ...]
) -> Floats:
    """(draws, the table's rows) of the linear predictor."""
    y, rows = regression.outcome, len(regression.table)
    found = saved.get("posterior", mean) if mean else saved.find("posterior", *_MEANS, f"{y}_mean")
    if found is None or not (mean or found.inner):
        if set(_INTERCEPTS) & set(saved.variables("posterior")):
            return _from_coefficients(saved, regression, sigmas)
        found = saved.find("table", UNNAMED)
    if found is None:
        raise InputError(
            "Name the reference's expected outcome per row with `reference_mean`. "
            f"It holds: {listing(saved.variables('posterior'), 20)}."
        )
    values = _draws(found, "mean")
    if values.shape[1] != rows:
        raise InputError(
            f"The reference must be draws by rows. It has {values.shape[1]:,} values per draw, "
            f"and {regression.table.name} has {rows:,} rows. Coefficients need an `Intercept`; "
            "`reference_mean` and `reference_sigma` name other variables."
        )
    if not regression.problem.logistic:
        return values
    if values.min() < 0 or values.max() > 1:
        raise InputError(
            "For a logistic model the reference's draws must be probabilities, but they run "
            f"from {values.min():.3g} to {values.max():.3g}."
        )
    return np.asarray(logit(np.clip(values, 1e-12, 1 - 1e-12)))


def _from_coefficients(saved: Saved, regression: Regression, sigmas: tuple[str, ...]) -> Floats:
    """Every variable must be understood: a term that was passed over would bend the predictions."""
    table = regression.table
    predictors = _draws(saved.get("posterior", *_INTERCEPTS), "intercept") + np.zeros(len(table))
    unknown, columns = [], {folded(column): column for column in table.columns}
    for name in saved.variables("posterior"):
        column = name if name in table.columns else name.removeprefix("b_")
        column = column if column in table.columns else columns.get(folded(column), column)
        if column in table.columns and column != regression.outcome:
            slopes = _draws(saved.get("posterior", name), name)
            if slopes.shape[1] == 1 and table.kind(column) == "number":
                predictors += slopes * table.numbers(column)
                continue
        if name not in (*_INTERCEPTS, *_BOOKKEEPING, *sigmas) and not name.endswith("__"):
            unknown.append(name)
    if unknown:
        raise InputError(
            f"These variables of the reference are not slopes of number columns in {table.name}: "
            f"{listing(unknown)}. Leave them out, or give its expected outcome for each row."
        )
    return predictors


def _check_outcome(saved: Saved, regression: Regression) -> None:
    """Where the reference kept its data, that must be this outcome in this order."""
    names = saved.variables("observed_data")
    if len(names) != 1:
        return
    theirs = saved.get("observed_data", names[0]).values.ravel()
    ours = regression.problem.outcome
    if len(theirs) == len(ours):
        theirs = (theirs[regression.order] - regression.outcome_centre) / regression.outcome_scale
    if len(theirs) != len(ours) or not np.allclose(theirs, ours, atol=1e-3):
        place = regression.table.place(regression.outcome)
        raise InputError(
            f"The reference was fitted to other values than {place}. "
            "The rows must be the same, in the same order and units."
        )
