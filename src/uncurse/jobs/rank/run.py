"""Pools a table's rows, ranks them, and says what the winner is worth."""

from typing import Any

import numpy as np
import pandas as pd

from uncurse.findings import Findings
from uncurse.jobs.rank import comparisons, doubts
from uncurse.jobs.rank.cells import Cells, read_cells
from uncurse.jobs.rank.columns import fit_cells, row_columns
from uncurse.jobs.rank.lists import about_filter, fit_if_filtered, total_of_winners
from uncurse.jobs.rank.looks import schedule
from uncurse.jobs.rank.measurements import FORMS
from uncurse.jobs.rank.options import Options
from uncurse.jobs.rank.population import describe
from uncurse.jobs.rank.ratios import as_ratios
from uncurse.jobs.rank.sample_ratio import check_sample_ratio
from uncurse.jobs.rank.verdict import read_out
from uncurse.jobs.rank.winners import Columns, winner_columns
from uncurse.stats.pooling.chance import lucky_leads
from uncurse.stats.pooling.widened import Widened

_NAMED_CONTENDERS = 100


def run(source: Any, options: Options) -> Findings:
    cells, options, caveats = read_cells(source, options)
    with_pairs = comparisons.wants_pairs(cells, options)
    sample_ratio, uneven = check_sample_ratio(cells, options)
    listed = fit_if_filtered(cells, options)
    posterior = listed or fit_cells(cells, options)
    looks = None if listed else schedule(cells, options)
    caution = 1.0 if looks is None else looks.caution
    widened = posterior if looks is None else Widened.of(posterior, looks.caution)
    ranks, luck, histogram, actions = np.random.default_rng(options.seed).spawn(4)
    table, pairs = row_columns(cells, widened, options, with_pairs, ranks)
    stopped = looks is not None and looks.correct_for_stopping(table)
    rows, winners = winner_columns(cells, posterior, table, caution, options)
    textbook, reml = comparisons.classical(cells)
    population = describe(cells, posterior, histogram)
    readout = None
    if cells.control is not None and not cells.grouped:
        readout = read_out(cells, widened, table, caution, not uneven, options, actions)
    frames = {
        "table": _for_everyone(cells, table | textbook),
        "winners": pd.DataFrame(_grouped(cells, cells.rows[rows]) | winners, cells.names(rows)),
        "population": population.histogram,
    }
    claims = None
    if pairs is not None:
        frame = comparisons.pair_frame(cells, table["estimate"], population.spread, pairs, options)
        frames["pairs"] = frame
        claims = {method: int(frame[method].to_numpy().sum()) for method in comparisons.METHODS}

    competing = np.flatnonzero(cells.competing)
    leads = lucky_leads(
        cells.likelihood.take(competing),
        cells.group[competing],
        options.sign,
        luck,
        None if cells.covariance is None else cells.covariance[np.ix_(competing, competing)],
    )
    filtering, cut = about_filter(listed, options)
    caveats = [*uneven, *caveats, *cut, *doubts.about_rows(cells, posterior.learnt, stopped)]
    single: dict[str, Any] = dict.fromkeys(["winner", "choice", "contenders"])
    if not cells.grouped:
        caveats += doubts.about_winner(cells, rows, table, options)
        likely = np.flatnonzero(table["may_be_best"])
        likely = likely[np.argsort(-table["chance_best"][likely], kind="stable")]
        single = {
            "winner": cells.names(rows).tolist()[0],
            "choice": winners["choice"].tolist()[0],
            "contenders": cells.names(likely[:_NAMED_CONTENDERS]).tolist(),
        }
    facts = single | {
        "tried": len(cells.everyone),
        "groups": int(cells.group.max()) + 1,
        "outcome": {
            "column": cells.outcome,
            "is_rate": cells.measured.is_rate,
            "is_ratio": cells.measured.logged,
            "labelled": cells.labelled,
        },
        "pooling": population.facts,
        "luck": {"lead": leads.observed, "lucky_lead": leads.lucky.mean(), "p": leads.p},
        "claims": claims,
        "reml": reml,
        "filter": filtering,
        "total": total_of_winners(cells, listed, table, rows, options),
        "sample_ratio": sample_ratio,
        "peeking": None if looks is None else looks.facts | {"corrected_for_stopping": stopped},
        "adjusted_for": [] if cells.arms is None else cells.arms.adjustments(cells.measured),
        "verdict": None,
    }
    if readout is not None:
        frames, facts = {**frames, **readout.frames}, {**facts, **readout.facts}
        caveats += [each for each in readout.caveats if each not in caveats]
        if looks is not None:
            frames["looks"] = looks.frame(table)
    settled = {name: getattr(options, name) for form in (*FORMS, ["label"]) for name in form}
    settled["minimize"] = options.minimize
    if options.covariance is not None:
        settled["covariance"] = f"{len(cells.rows)} by {len(cells.rows)} matrix"
    found = Findings("rank", frames, facts, tuple(caveats), {"lucky_leads": leads.lucky}, settled)
    return as_ratios(found, cells.control is not None) if cells.measured.logged else found


def _grouped(cells: Cells, rows: Any) -> dict[str, Any]:
    labels = cells.group_labels
    return {} if labels is None else {"group": labels.categories.take(labels.codes[rows]).array}


def _for_everyone(cells: Cells, columns: Columns) -> pd.DataFrame:
    """The main table, in which rows without a result keep their place."""
    if len(cells.rows) < len(cells.everyone):
        for name, values in columns.items():
            columns[name] = np.full(len(cells.everyone), False if values.dtype == bool else np.nan)
            columns[name][cells.rows] = values
        plain = cells.measured.unadjusted
        columns["raw"] = cells.measured.raw if plain is None else plain
    if cells.measured.size is not None:
        columns["n"] = cells.measured.size
    return pd.DataFrame(_grouped(cells, slice(None)) | columns, cells.everyone, copy=False)
