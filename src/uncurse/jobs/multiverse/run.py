"""`multiverse`: a table and the choices in, a specification curve out."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from uncurse.common.dependence import find_dependence
from uncurse.errors import InputError
from uncurse.findings import Caveat, Findings
from uncurse.jobs.multiverse.analysis import declare_choices, run_analysis
from uncurse.jobs.multiverse.blocks import gather
from uncurse.jobs.multiverse.choices import lay_out
from uncurse.jobs.multiverse.declared import declare
from uncurse.jobs.multiverse.doubts import doubts, on_one_scale
from uncurse.jobs.multiverse.options import Options
from uncurse.jobs.multiverse.regression import fit_grid
from uncurse.jobs.multiverse.summary import summarise
from uncurse.jobs.multiverse.terms import Terms
from uncurse.tables import Table, read_table

MOST_RESAMPLED = 2_000_000_000
"""Specifications times resamples."""

_MIXED_SCALES = Caveat(
    "mixed_scales",
    "The outcomes, treatments or families put the estimates in different units, so the curve, "
    "the spread and the median test use each estimate divided by its standard error. If the "
    "units do agree, set `same_scale`.",
)


def run(source: Any, options: Options) -> Findings:
    table = read_table(source, **options.reading)
    if options.analysis is None:
        findings, resampling = _regressions(table, options), options.resampling or "signs"
    else:
        findings, resampling = _own_analysis(source, table, options), options.resampling or "rows"
    settled = {**findings.options, "resampling": resampling}
    return replace(findings, caveats=(*findings.caveats, *table.caveats), options=settled)


def check(source: Any, options: Options) -> None:
    """Raise what a run would raise about the choices, without fitting any of them."""
    if options.analysis is None:
        declared = declare(read_table(source, **options.reading), _as_named(options))
        Terms(
            declared, lay_out(declared.choices, options.rule_out, options.max_specs, options.seed)
        )


def _as_named(options: Options) -> Options:
    return replace(options, cluster=()) if options.independent else options


def _regressions(table: Table, options: Options) -> Findings:
    declared = declare(table, _as_named(options))
    grid = lay_out(declared.choices, options.rule_out, options.max_specs, options.seed)
    if len(grid) * options.resamples > MOST_RESAMPLED:
        raise InputError(
            f"With {len(grid):,} specifications, `resamples` can be "
            f"{MOST_RESAMPLED // len(grid):,} at most."
        )
    terms = Terms(declared, grid)
    taken = [*declared.outcome.values, *declared.treatment.values]
    treatments = [term.plain[0].values for term in terms.focal]
    dependence = (
        find_dependence(table, options.time, taken, treatments)
        if options.guesses_dependence
        else None
    )
    if dependence and dependence.clusters is not None:
        options = replace(options, cluster=(dependence.column,))
        declared = declare(table, options)
        grid = lay_out(declared.choices, options.rule_out, options.max_specs, options.seed)
        terms = Terms(declared, grid)
    inferred = options.same_scale is None
    same_scale = on_one_scale(declared, terms) if inferred else bool(options.same_scale)
    blocks = gather(declared, grid, terms, options.same_rows)
    fits = fit_grid(declared, grid, terms, blocks, options, same_scale, dependence)
    extras: dict[str, Any] = {"rows": blocks.rows, "missing": blocks.missing}
    if fits.autocorrelation.any():
        extras["autocorrelation"] = fits.autocorrelation
    always = [declared.outcome, declared.treatment, declared.family, declared.errors]
    findings = summarise(
        grid,
        fits.estimates,
        options,
        same_scale=same_scale,
        extras=extras,
        always=always + [declared.moderator] * bool(options.moderator),
    )
    if fits.switched.any():
        shown, name = findings.frames["table"], grid.headings()[declared.errors]
        labels = np.where(fits.switched[shown.index - 1], "robust", "classical")
        shown[name] = pd.array(labels, dtype="string")
    caveats = [*findings.caveats, *doubts(declared, grid, blocks, fits, options), *terms.caveats]
    caveats += [_MIXED_SCALES] * (inferred and not same_scale)
    caveats += dependence.caveats if dependence else []
    return replace(findings, caveats=tuple(caveats), options={"cluster": options.cluster})


def _own_analysis(source: Any, table: Table, options: Options) -> Findings:
    grid = lay_out(declare_choices(options), options.rule_out, options.max_specs, options.seed)
    dependence = find_dependence(table, options.time, []) if options.guesses_dependence else None
    found, rows, notes = run_analysis(source, table, grid, _as_named(options), dependence)
    extras = {"rows": rows} if np.isfinite(rows).any() else {}
    findings = summarise(
        grid, found, options, same_scale=options.same_scale is not False, extras=extras
    )
    findings = replace(findings, caveats=(*findings.caveats, *notes))
    if not np.isnan(found.p[found.fitted]).any():
        return findings
    message = (
        "`analysis` gave neither a standard error nor a p-value, and there were no resamples to "
        "find one from, so significance is unknown."
    )
    return replace(findings, caveats=(*findings.caveats, Caveat("no_p_values", message)))
