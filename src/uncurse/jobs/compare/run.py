"""Read other tools' outputs, and audit them as posteriors or as Robyn's survivors."""

from collections.abc import Sequence
from typing import Any

from uncurse import console
from uncurse.errors import InputError, listing
from uncurse.findings import Findings
from uncurse.jobs.compare.headline import beside_headline
from uncurse.jobs.compare.inputs import sort_inputs
from uncurse.jobs.compare.options import Options
from uncurse.tables import Table, read_table
from uncurse.tables.fits.robyn import is_robyn
from uncurse.tables.fits.sources import holds_arrays


def run(sources: Sequence[Any], options: Options) -> Findings:
    inputs = sort_inputs(sources, options.names, options.log_likelihood)
    runs: dict[str, Table] = {}
    fits = {}
    for name, source in inputs.sources.items():
        table = None if holds_arrays(source) else read_table(source, **options.reading)
        if table is not None and is_robyn(table):
            runs[name] = table
        else:
            fits[name] = source if table is None else table
    if runs and fits:
        raise InputError(
            f"Robyn's survivors ({listing(runs)}) are not posteriors, so they cannot be mixed with "
            f"{listing(fits)}. Compare them separately."
        )
    found = _survivors(runs, options) if runs else _posteriors(fits, options)
    if inputs.headline is None:
        return found
    return beside_headline(found, inputs.headline, options.channels)


def _survivors(runs: dict[str, Table], options: Options) -> Findings:
    from uncurse.jobs.compare.survivors import audit_survivors

    return audit_survivors(runs, options)


def _posteriors(sources: dict[str, Any], options: Options) -> Findings:
    from uncurse.jobs.compare.posteriors import audit_posteriors
    from uncurse.jobs.compare.scored import score

    fits = []
    with console.progress("Scoring", len(sources)) as advance:
        for name, source in sources.items():
            fits += score(name, source, options)
            advance()
    return audit_posteriors(fits, options)
