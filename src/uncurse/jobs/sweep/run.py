"""Tell what kind of log this is, and correct its best score."""

from dataclasses import replace
from itertools import compress
from typing import Any, cast

from uncurse.findings import Caveat, Findings
from uncurse.jobs.sweep.by_example import from_examples
from uncurse.jobs.sweep.by_trial import from_replicates, from_single_scores
from uncurse.jobs.sweep.evidence import Evidence
from uncurse.jobs.sweep.groups import by_group
from uncurse.jobs.sweep.importers import Log, read_log
from uncurse.jobs.sweep.layouts import unit_column
from uncurse.jobs.sweep.options import Options
from uncurse.jobs.sweep.runs import read_rows, read_units
from uncurse.jobs.sweep.shopping import shopping
from uncurse.jobs.sweep.summary import findings
from uncurse.jobs.sweep.validation import allowing_for_a_rare_class
from uncurse.stats.arrays import Floats
from uncurse.tables import read_table

_CLUSTER = "(cluster)"
_USED_BY = {
    "examples": (
        *("cluster", "time", "block", "missing", "truth", "positive", "threshold", "pass_at"),
    ),
    "scores seeds": ("n", "se", "correlation"),
    "folds": ("test_share",),
    "scores folds seeds": ("status", "params"),
    "scores folds seeds examples": ("order", "tries", "penalty"),
    "benchmarks": ("benchmarks", "model", "standardize"),
}


def run(sources: tuple[Any, ...], options: Options) -> Findings:
    log = read_log(sources, options)
    if log.options.reported:
        found = shopping(log)
    elif log.options.group:
        found = by_group(log, _one_search)
    else:
        found = _one_search(log)
    unused = _unused(options, found.facts["kind"])
    return replace(found, caveats=(*log.table.caveats, *found.caveats, *unused))


def _one_search(log: Log) -> Findings:
    log = _with_units(log)
    return findings(log, _evidence(log))


def _with_units(log: Log) -> Log:
    """Rows that are headed `fold` or `seed` are no independent examples."""
    options = log.options
    if options.score or options.truth or options.folds or options.seeds:
        return log
    if options.fold or options.repeat or not (column := options.id or unit_column(log.table)):
        return log
    role = {"fold": "fold", "seed": "repeat", "repeat": "repeat"}.get(column.casefold())
    if role is None or len(log.table.categories(column)[0]) < len(log.table):
        return log
    changed: dict[str, Any] = {"id": None, role: column}
    return replace(log, options=replace(options, **changed))


def _evidence(log: Log) -> Evidence:
    options = log.options
    if log.examples is not None:
        return _with_examples(log, log.examples)
    if options.truth or (options.id and options.score and options.label):
        return from_examples(log)
    if options.folds or options.seeds:
        return from_replicates(log, read_rows(log))
    if options.fold or (options.repeat and not options.id):
        return from_replicates(log, read_units(log))
    if options.score:
        return allowing_for_a_rare_class(from_single_scores(log, read_rows(log)), options)
    return from_examples(log)


def _with_examples(log: Log, examples: Floats) -> Evidence:
    """A row per trial, each with a list of scores per example."""
    runs = read_rows(log)
    trials = runs.trials
    finished: dict[str, Any] = dict(
        compress(zip(trials.names, examples, strict=True), trials.scored)
    )
    options = replace(
        log.options,
        candidates=("*",),
        minimize=trials.minimize,
        as_written=True,
        penalty=(),
        tries=log.options.tries and log.options.tries - len(trials.names) + len(finished),
        **dict.fromkeys(("score", "label", "group", "order"), cast(Any, None)),
    )
    if log.clusters is not None:
        finished[_CLUSTER], options = log.clusters, replace(options, cluster=_CLUSTER)
    evidence = from_examples(
        Log(read_table(finished), options, widening=log.widening), trials.pruned
    )
    return replace(evidence, trials=trials, caveats=[*runs.caveats, *evidence.caveats])


def _unused(options: Options, kind: str) -> list[Caveat]:
    unused = [
        name
        for kinds, names in _USED_BY.items()
        if kind not in kinds.split()
        for name in names
        if options.given(name)
    ]
    if kind in ("scores", "seeds") and options.n is None and options.se is None:
        unused += ["correlation"] * options.given("correlation")
    return [
        Caveat("option_unused", f"The option `{name}` has no effect on this log of {kind}.")
        for name in unused
    ]
