"""Project a regression on a table, or a saved media mix model."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from uncurse.common.earlier import earlier_mmm
from uncurse.errors import check_limit, listing
from uncurse.findings import Caveat, Findings
from uncurse.jobs.project import summary
from uncurse.jobs.project.options import Options
from uncurse.jobs.project.reference import mapping_on, outside_model, own_model
from uncurse.jobs.project.regression import Regression, read_regression
from uncurse.stats.arrays import Floats
from uncurse.stats.intervals import interval
from uncurse.stats.projection.posterior import plain_fit, project_draws, sandwich_widening
from uncurse.stats.projection.problem import Reference
from uncurse.stats.projection.selection import Selection, select
from uncurse.tables import read_table

MOST_LOO_ROWS = 5000

_THREADED_SEARCH = 300_000
_FEW_EVENTS = 15
_MOST_SANDWICH_TERMS = 1000


def run(source: Any, options: Options) -> Findings:
    saved = earlier_mmm(source)
    if saved is not None:
        from uncurse.jobs.project.mmm import project_mmm

        return project_mmm(saved, options)
    regression = read_regression(read_table(source, **options.reading), options)
    problem, names = regression.problem, regression.candidates
    if options.validation == "loo":
        cure = "Use `validation` 'kfold'."
        check_limit("Leave-one-out", len(problem.outcome), MOST_LOO_ROWS, "rows", cure)
    with ThreadPoolExecutor(options.threads) as pool, ThreadPoolExecutor(1) as alone:
        if options.reference is None:
            fitted = own_model(regression, options, pool)
        else:
            fitted = outside_model(regression, options)
        # A small search is mostly Python, and threads would only queue for the interpreter.
        searchers = pool if problem.columns.size > _THREADED_SEARCH else alone
        selection = select(
            problem,
            fitted.reference,
            fitted.folds,
            max_size=options.max_size,
            tolerance=options.tolerance,
            repeat_search=options.validate_search,
            mapper=mapping_on(searchers, "Searching"),
        )
    coefficients, draws = _coefficients(regression, fitted.reference, selection, options)
    scale = regression.outcome_scale
    frames = {
        "table": summary.size_table(selection, names, options.level, scale),
        **summary.entry_frames(selection, names),
        "coefficients": coefficients,
    }
    facts = summary.selection_facts(selection, regression.controls, names, scale) | fitted.facts
    facts |= {
        "outcome": regression.outcome,
        "regression": "logistic" if problem.logistic else "linear",
        "event": regression.event,
        "rows": len(problem.outcome),
    }
    caveats = (
        *summary.selection_caveats(selection, names, options.validate_search),
        *fitted.caveats,
        *_doubts(regression, selection, coefficients),
        *regression.caveats,
        *regression.table.caveats,
    )
    return Findings("project", frames, facts, caveats, {"draws": draws})


def _coefficients(
    regression: Regression, reference: Reference, selection: Selection, options: Options
) -> tuple[pd.DataFrame, Floats]:
    problem, kept = regression.problem, selection.kept
    terms = problem.kept_terms(np.arange(problem.candidates) if kept is None else kept)
    is_own = options.reference is None
    if kept is None and is_own:
        standard, sigma = reference.coefficients, reference.sigma
    else:
        # With no size to go by, an outside model is shown on the largest submodel tried.
        terms = problem.kept_terms(selection.validation.order) if kept is None else terms
        projected = project_draws(problem, reference, terms)
        standard, sigma = projected.coefficients, projected.sigma
    draws = regression.in_own_units(standard, terms)
    plain = np.full(len(terms), np.nan) if kept is None else plain_fit(problem, terms)
    frame = pd.DataFrame(
        {"raw": regression.in_own_units(plain, terms), **interval(draws, options.level)},
        index=[regression.terms[term] for term in terms],
    )
    frame["projected_low"], frame["projected_high"] = frame["low"], frame["high"]
    if is_own:
        every = np.arange(len(problem.columns))
        whole = regression.in_own_units(reference.coefficients, every)[:, terms]
        frame["reference"], frame["reference_sd"] = whole.mean(axis=0), whole.std(axis=0)
    else:
        # An outside model has no coefficients, so the largest submodel tried stands in for it.
        every = problem.kept_terms(selection.validation.order)
        largest = project_draws(problem, reference, every).coefficients
        whole = regression.in_own_units(largest, every)[:, : len(terms)]
    # A kept term takes over the effects of dropped ones, so its interval also holds its own effect.
    own, slopes = interval(whole, options.level), np.arange(len(terms)) > 0
    frame["low"] = np.minimum(frame["low"], np.where(slopes, own["low"], np.inf))
    frame["high"] = np.maximum(frame["high"], np.where(slopes, own["high"], -np.inf))
    if len(terms) <= min(_MOST_SANDWICH_TERMS, len(problem.outcome)):
        widening = sandwich_widening(problem, terms, standard.mean(axis=0), options.level)
        for end in ("low", "high"):
            frame[end] += (frame[end] - frame["estimate"]) * (widening - 1)
    frame["scale"] = np.r_[np.nan, regression.scales[terms[1:]]]
    if sigma is not None:
        draws = np.column_stack([draws, sigma * regression.outcome_scale])
    return frame, draws


def _doubts(regression: Regression, selection: Selection, frame: pd.DataFrame) -> list[Caveat]:
    problem, caveats = regression.problem, []
    error = selection.validation.reference.squared_error.mean() / problem.outcome.var()
    if error < (0.01 if problem.logistic else 1e-4):
        message = (
            f"'{regression.outcome}' is predicted almost without error. Check that no predictor "
            "was computed from it, or recorded after it."
        )
        caveats.append(Caveat("near_perfect", message))
    if error > 1.25:
        message = (
            "On held-out rows the reference model predicts worse than the outcome's mean, and a "
            "submodel can be no better than it. If it is your own, check its rows and units."
        )
        caveats.append(Caveat("poor_reference", message))
    if len(wild := selection.validation.outliers):
        rows = listing(map(regression.table.row_name, np.sort(regression.order[wild])))
        message = (
            f"Some rows lie far from what the others predict: {rows}. Their weight in the "
            "validation was limited, but they still pull on the coefficients. Check them, or "
            "transform a skewed outcome."
        )
        caveats.append(Caveat("wild_rows", message))
    rarer = int(min(problem.outcome.sum(), (1 - problem.outcome).sum()))
    if problem.logistic and rarer < _FEW_EVENTS:
        message = f"The rarer outcome has only {rarer} rows, so only a large effect could show."
        caveats.append(Caveat("few_events", message))
    if "reference" in frame:
        controls = frame.iloc[1 : problem.fixed]
        moved = (controls["estimate"] - controls["reference"]).abs() > controls["reference_sd"]
        message = (
            f"The coefficients of {listing(controls.index[moved])} have taken over the effects of "
            "dropped candidates. For their own effects, read the reference model's."
        )
        caveats += [Caveat("controls_moved", message)] * bool(moved.any())
    return caveats
