"""Which candidates a saved media mix model needs, and whether its ROIs hold without the others."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd

from uncurse import console
from uncurse.errors import InputError, listing
from uncurse.findings import Caveat, Findings
from uncurse.jobs.mmm.stored import saved_model, saved_study
from uncurse.jobs.mmm.study import Study
from uncurse.jobs.project import summary
from uncurse.jobs.project.linearised import candidate_regression
from uncurse.jobs.project.options import Options
from uncurse.media.fit import Effort, Sample, Sampler
from uncurse.media.share_prior import Z90
from uncurse.stats.arrays import Floats
from uncurse.stats.intervals import interval
from uncurse.stats.projection.selection import reweighted_folds, select

LARGEST_SHIFT = 0.5
"""An ROI holds if it moves by no more than this many of its posterior deviations."""

_SMALLEST_HOPE = 0.1
_MOST_RESTORED = 6
_NATIONAL = Effort(detailed=False)
_REGIONAL = Effort(ess=400, warm_up=40, first_sweeps=200, most_sweeps=4000, detailed=False)
_FOR_TABLES = {
    *("outcome", "controls", "candidates", "regression", "shrinkage", "expected", "missing"),
    *("reference", "reference_mean", "reference_sigma", "cluster", "time"),
}


def project_mmm(found: Findings, options: Options) -> Findings:
    study = saved_study(found)
    _check(study, options)
    fitted = saved_model(found)
    problem, reference = candidate_regression(study, fitted, options.seed)
    count = len(problem.outcome) if options.validation == "loo" else options.folds
    rng = np.random.default_rng(options.seed)
    folds, count = reweighted_folds(problem, reference, count, options.repeats or 3, rng)
    selection = select(
        problem,
        reference,
        folds,
        max_size=options.max_size,
        tolerance=options.tolerance,
        repeat_search=options.validate_search,
    )

    names, full = study.candidates, fitted.reported
    caveats = summary.selection_caveats(selection, names, options.validate_search)
    caveats += summary.unreliable_folds(folds, "")
    smaller, restored = full, []
    if selection.kept is not None and len(selection.kept) < len(names):
        slopes = fitted.slopes(study.market, "candidates")
        fit, added = _refit_until_it_holds(study, selection.kept.tolist(), full, slopes, options)
        smaller, restored = fit["reported"], [names[candidate] for candidate in added]
        if not fit.converged:
            message = "The smaller model's chains have not converged, so its ROIs are rough."
            caveats.append(Caveat("not_converged", message))

    shift = _shift(smaller, full)
    roi = pd.DataFrame(
        interval(study.roi(smaller), options.level)
        | interval(study.roi(full), options.level, "reference")
        | {"shift": shift, "holds": np.abs(shift) <= LARGEST_SHIFT},
        index=study.channels,
    )
    moved = list(roi.index[~roi["holds"]])
    if moved:
        message = (
            f"These ROIs move by over half a deviation in the smaller model: {listing(moved)}."
        )
        caveats.append(Caveat("roi_moved", message))
    controls = list(dict.fromkeys(term.partition("=")[0] for term in study.control_terms))
    facts = summary.selection_facts(selection, controls, names)
    facts |= {
        "selected": facts["selected"] + restored,
        "dropped": [name for name in facts["dropped"] if name not in restored],
        "kept_for_roi": restored,
        "moved": moved,
        "outcome": study.outcome,
        "reference": "mmm",
        "regression": "linear",
        "rows": len(problem.outcome),
        "folds": count,
        "repeats": len(folds) // count,
    }
    frames = summary.entry_frames(selection, names)
    frames["variables"].loc[restored, "selected"] = True
    frames = {"table": summary.size_table(selection, names, options.level), **frames, "roi": roi}
    return Findings("project", frames, facts, tuple(caveats))


def _check(study: Study, options: Options) -> None:
    plain = Options()
    for name in sorted(_FOR_TABLES):
        given, default = getattr(options, name), getattr(plain, name)
        if type(given) is not type(default) or given != default:
            raise InputError(f"`{name}` is for a table; a saved `mmm` result has its own.")
    if not study.candidate_terms:
        raise InputError("This `mmm` result has no candidates. Fit it again with `candidates`.")


def _shift(smaller: Floats, full: Floats) -> Floats:
    """In deviations. A long tail inflates those, so they are cut, by up to half, to what a
    normal posterior with the same 90% interval would have."""
    from_interval = np.ptp(np.quantile(full, [0.05, 0.95], axis=0), axis=0) / (2 * Z90)
    deviation = full.std(axis=0)
    deviation = np.clip(from_interval, deviation / 2, deviation)
    return np.asarray((smaller.mean(axis=0) - full.mean(axis=0)) / (deviation + 1e-300))


def _refit_until_it_holds(
    study: Study, kept: list[int], full: Floats, slopes: Floats, options: Options
) -> tuple[Sample, list[int]]:
    """Fit the smaller model, and take back the candidates whose absence moves an ROI.

    A confounder adds little to prediction, because media can stand in for it. Its posterior
    correlation with each ROI says how far that ROI would move without it.
    """
    market, added = study.market, list[int]()
    standard = (slopes - slopes.mean(axis=0)) / (slopes.std(axis=0) + 1e-300)
    correlation = standard.T @ (full - full.mean(axis=0)) / (len(full) * full.std(axis=0) + 1e-300)
    hopes = np.zeros((len(study.candidates), full.shape[1]))
    sizes = slopes.mean(axis=0) / (slopes.std(axis=0) + 1e-300)
    np.add.at(hopes, market.candidate_source, correlation * sizes[:, None])
    effort = _NATIONAL if len(market.outcome) == 1 else _REGIONAL
    with ThreadPoolExecutor(options.threads) as chains:
        while True:
            choices = replace(study.choices, candidates=tuple(sorted(kept + added)))
            stream = np.random.SeedSequence(options.seed, spawn_key=(1, len(added)))
            sampler = Sampler.of(market, choices, study.assumed, effort, stream, chains.map)
            with console.progress("Refitting", 100) as advance:
                fit = sampler.fit(advance)
            shift = _shift(fit["reported"], full)
            worst = np.abs(shift).argmax()
            undoing = -np.sign(shift[worst]) * hopes[:, worst]
            undoing[kept + added] = 0
            hopeless = undoing.max() < _SMALLEST_HOPE or len(added) == _MOST_RESTORED
            if abs(shift[worst]) <= LARGEST_SHIFT or hopeless:
                return fit, added
            added.append(int(undoing.argmax()))
