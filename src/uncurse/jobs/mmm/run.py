"""Fit the headline, then whatever else was asked for, and put the answers together."""

import hashlib
import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from uncurse import console
from uncurse.findings import Caveat, Findings
from uncurse.jobs.mmm.assumed import sensitivities
from uncurse.jobs.mmm.campaigns import campaign_rois
from uncurse.jobs.mmm.checks import self_check
from uncurse.jobs.mmm.common_practice import common_practice
from uncurse.jobs.mmm.display import display
from uncurse.jobs.mmm.doubts import doubts
from uncurse.jobs.mmm.due_to import due_to, latest_periods
from uncurse.jobs.mmm.experiments import judge_lift_tests, with_lift_tests
from uncurse.jobs.mmm.funnels import declared_links, with_funnels
from uncurse.jobs.mmm.headline import headline
from uncurse.jobs.mmm.multiverse import plan_multiverse, run_multiverse
from uncurse.jobs.mmm.next_test import next_test
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.over_time import over_time
from uncurse.jobs.mmm.own_units import own_units, promotion_costs
from uncurse.jobs.mmm.reach import best_frequencies, for_reading, with_reach
from uncurse.jobs.mmm.reading import read_data
from uncurse.jobs.mmm.stored import keep
from uncurse.jobs.mmm.study import Study
from uncurse.jobs.mmm.validation import forecast_origins, validate
from uncurse.mechanism.grid import (
    Arrays,
    Checkpoints,
    Failure,
    clear_workspace,
    run_tasks,
    workforce,
)
from uncurse.mechanism.runner import recorded_options
from uncurse.media.compilation import announcing_compilation
from uncurse.media.fit import LOST_PRECISION, Sampler, headline_effort
from uncurse.report import formats
from uncurse.stats.compiled import source_stamp

_COMPILING = "Compiling the sampler for this machine. It takes about half a minute, once."


def run(source: Any, options: Options) -> Findings:
    table, study, read = read_data(source, for_reading(options))
    with announcing_compilation(lambda: console.notice(_COMPILING)):
        study, reached = with_reach(table, study, options)
    shown, links = display(table, study, options), declared_links(table, study, options)
    left_out = list(read.caveats)
    if options.lift_tests is not None:
        study, notes = with_lift_tests(study, options)
        left_out += notes
    costs = promotion_costs(study, options.promotions, table, read.frames["data"].columns[0])
    plan = plan_multiverse(table, study, options)
    origins = forecast_origins(study, options) if options.validate else None
    effort = headline_effort(study.market, options.ess)

    with (
        workforce(options.threads, options.executor, options.scheduler) as executor,
        ThreadPoolExecutor(options.threads) as chains,
        announcing_compilation(lambda: console.notice(_COMPILING)),
    ):

        def run_all(
            label: str, function: Callable[[Any], Arrays], tasks: Sequence[Any]
        ) -> list[Arrays | Failure]:
            kept = None
            if options.workspace is not None:
                kept = Checkpoints(options.workspace, f"{label}-{_fingerprint(study, options)}")
            return run_tasks(
                function,
                tasks,
                executor,
                label=label,
                failures=LOST_PRECISION,
                checkpoints=kept,
            )

        stream = np.random.SeedSequence(options.seed, spawn_key=(0,))
        sampler = Sampler.of(study.market, study.choices, study.assumed, effort, stream, chains.map)
        with console.progress("Headline", 100) as advance:
            fit, frequencies = best_frequencies(study, sampler.fit(advance), reached, options)
        fitted = fit.fitted()
        head = _joined(
            [
                headline(study, fit, fitted, options),
                sensitivities(study, fit, options, chains.map),
                over_time(study, fitted.media, options.level),
                common_practice(study, options),
            ]
        )
        head = replace(head, caveats=tuple(doubts(study, head, fitted.media, effort)))
        if (options.grid or options.check) and console.watched():
            _preview(head.frames["table"], options.level)
        parts = [head, keep(study, fitted), replace(read, caveats=())]
        parts.append(campaign_rois(study, fitted, options))
        parts.append(ranked := next_test(study, fitted.media, options.margin))
        parts.append(due_to(study, fitted, options.level, *latest_periods(study)))
        parts.append(Findings("mmm", {"controls": own_units(study, fitted, costs, options.level)}))
        if study.market.tests:
            parts.append(judge_lift_tests(study, fit, options, chains.map))
        if origins:
            parts.append(validate(study, origins, options, chains.map))
        if options.grid:
            parts.append(run_multiverse(study, plan, head, options, run_all))
        if options.check:
            parts.append(self_check(study, fitted, plan, ranked, options, run_all))
    clear_workspace(options.workspace)
    found = _joined([*parts, frequencies, shown], tuple(left_out))
    return with_funnels(found, study, fitted, links, options)


def _preview(table: pd.DataFrame, level: float) -> None:
    """The headline does not depend on what is still to be fitted, so nobody need wait for it."""
    paid = table.dropna(subset="estimate").sort_values("estimate", ascending=False)
    if len(paid):
        console.notice(f"ROI, with its {formats.level(level)} interval. The caveats will follow.")
        style, width = formats.fitted(paid["estimate"]), paid.index.str.len().max()
        for name, (roi, low, high) in zip(
            paid.index, paid[["estimate", "low", "high"]].to_numpy(), strict=True
        ):
            console.notice(f"  {name:{width}}  {style(roi)} ({formats.interval(low, high, style)})")


def _fingerprint(study: Study, options: Options) -> str:
    """Of everything that shapes a fit: the data, the options and the model's code."""
    kept = keep(study)
    described = [
        source_stamp(__name__),
        recorded_options(options) | {"lift_tests": None},
        kept.facts,
    ]
    digest = hashlib.sha256(json.dumps([*described, study.market.step], default=str).encode())
    for array in kept.arrays.values():
        digest.update(repr(array.shape).encode() + array.tobytes())
    return digest.hexdigest()[:20]


def _joined(parts: list[Findings], reading: tuple[Caveat, ...] = ()) -> Findings:
    tables = [part.frames["table"] for part in parts if "table" in part.frames]
    frames = {name: frame for part in parts for name, frame in part.frames.items()}
    return Findings(
        "mmm",
        frames | {"table": pd.concat(tables, axis=1)},
        {name: fact for part in parts for name, fact in part.facts.items()},
        (*(caveat for part in parts for caveat in part.caveats), *reading),
        {name: array for part in parts for name, array in part.arrays.items()},
    )
