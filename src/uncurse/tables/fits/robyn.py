"""Robyn's `pareto_aggregated.csv`: a row per surviving model and variable, in any release."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from uncurse.errors import InputError, check_limit
from uncurse.stats.arrays import Floats
from uncurse.tables.naming import squashed
from uncurse.tables.table import Table

FILE_NAME = "pareto_aggregated.csv"
EVERY_MODEL = "all_aggregated.csv"
"""Written in its place under `csv_out = "all"`."""
SAME_SPEND = 1.001
"""Totals within this ratio are one, rounded differently."""

_FEWEST_SURVIVORS = 100
_MOST_CELLS = 50_000_000
_SCORES = {
    "nrmse": "nrmse",
    "nrmse_test": "nrmsetest",
    "decomp_rssd": "decomprssd",
    "mape": "mape",
    "pareto_front": "robynpareto",
    "cluster": "cluster",
    "trial": "trial",
    "iteration": "iterations",
}


@dataclass(frozen=True, eq=False)
class Survivors:
    roi: pd.DataFrame
    """Models by paid channels; NaN where a model lacks one."""
    scores: pd.DataFrame
    """A row per model, with those of Robyn's scores and labels that the file has."""
    spend: pd.Series
    """Each channel's total, where the file gives it."""
    unpaid: list[str]
    """The variables without spend: baseline, context and organic media."""
    tried: int
    """The fewest models that the run can have tried, or 0 if the file does not say."""


def is_robyn(table: Table) -> bool:
    return _column(table, "solid") is not None


def read_robyn(table: Table) -> Survivors:
    model, variable = _column(table, "solid"), _column(table, "rn")
    if model is None or variable is None:
        raise InputError(
            f"{table.name} has Robyn's model IDs but no column 'rn'. Give its {FILE_NAME}."
        )
    rows = pd.DataFrame(
        {
            "model": table.labels(model, missing="refuse"),
            "variable": table.labels(variable, missing="refuse"),
            "spend": _numbers(table, "totalspend", low=0),
        }
    )
    rows["roi"] = _roi(table, rows["spend"].to_numpy())
    scores = pd.DataFrame({name: _numbers(table, known) for name, known in _SCORES.items()})
    scores = scores.groupby(rows["model"], sort=False).first().dropna(axis=1, how="all")
    tried, scores = _tried(scores), _on_best_fronts(scores)
    rows = rows[rows["model"].isin(scores.index)]
    paid = rows[rows["roi"].notna()].drop_duplicates(["model", "variable", "roi"])
    if paid.empty:
        raise InputError(f"{table.name} gives no ROI for any variable.")
    repeated = paid[paid.duplicated(["model", "variable"])]
    if len(repeated):
        first = repeated.iloc[0]
        raise InputError(
            f"{table.place(variable, repeated.index[0])}: model {first['model']} has a second ROI "
            f"for '{first['variable']}'. If the file joins several runs, give each its own."
        )
    models, channels = rows["model"].unique(), paid["variable"].unique()
    cure = f"Is this Robyn's {FILE_NAME}?"
    check_limit(table.name, len(models) * len(channels), _MOST_CELLS, "models by channels", cure)
    roi = paid.pivot(index="model", columns="variable", values="roi")
    spend = paid.groupby("variable", sort=False)["spend"]
    if len(varied := spend.max()[spend.max() > SAME_SPEND * spend.min()]):
        raise InputError(
            f"{table.name}: its models disagree on the spend of '{varied.index[0]}', so they cover "
            f"different dates, as those of a refresh do. Give one run's {FILE_NAME}."
        )
    return Survivors(
        roi.reindex(index=models, columns=channels).rename_axis(index=None, columns=None),
        scores.rename_axis(None),
        spend.median(),
        rows["variable"][~rows["variable"].isin(channels)].unique().tolist(),
        tried,
    )


def _tried(scores: pd.DataFrame) -> int:
    """Every trial runs as many iterations, so at least as many as any model came from."""
    if not {"trial", "iteration"} <= set(scores):
        return 0
    return int(scores[["trial", "iteration"]].replace(np.inf, 0).max().to_numpy().prod())


def _on_best_fronts(scores: pd.DataFrame) -> pd.DataFrame:
    """From an export of every model, the survivors that Robyn's default would have kept."""
    if "pareto_front" not in scores or scores["pareto_front"].notna().all():
        return scores
    fronts: pd.Series[float] = scores["pareto_front"]
    return scores.loc[fronts.le(fronts.nsmallest(_FEWEST_SURVIVORS).max())]


def _column(table: Table, *names: str) -> str | None:
    """Releases differ in case and punctuation: `solID` became `sol_id`."""
    folded = {squashed(column): column for column in table.columns}
    return next((folded[name] for name in names if name in folded), None)


def _numbers(table: Table, *names: str, low: float | None = None) -> Floats:
    column = _column(table, *names)
    if column is None or table.kind(column) == "empty":
        return np.full(len(table), np.nan)
    return table.numbers(column, missing="keep", low=low, infinite=True)


def _roi(table: Table, spend: Floats) -> Floats:
    """As the file gives it; else effect over spend; else from the cost per conversion."""
    if not _column(table, "roitotal", "roi", "totalspend", "cpatotal"):
        raise InputError(f"{table.name} has no column 'roi_total', nor 'total_spend' to derive it.")
    roi = _numbers(table, "roitotal", "roi")
    with np.errstate(divide="ignore", invalid="ignore"):
        for derived in (_numbers(table, "xdecompagg") / spend, 1 / _numbers(table, "cpatotal")):
            roi = np.where(np.isnan(roi), derived, roi)
    return np.where(np.isfinite(roi), roi, np.nan)
