"""The five ways in which a table can hold noisy results, read into one form."""

import re
from dataclasses import dataclass, replace

import numpy as np

from uncurse.errors import InputError
from uncurse.findings import Caveat
from uncurse.jobs.rank.metrics import LARGEST, Metric
from uncurse.jobs.rank.options import Options
from uncurse.jobs.rank.ratios import log_widths, look_like_ratios
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.pooling.likelihoods import Counts, Estimates, Likelihood
from uncurse.stats.pooling.variances import moderated_variances
from uncurse.stats.student import critical_value
from uncurse.tables.grid import is_text
from uncurse.tables.table import Missing, Table

MOST_TRIALS = 1e12
_GROUPED_BY_POINTS = re.compile(r"[1-9]\d{0,2}(\.\d{3})*|0|")

FORMS = (
    ("estimate", "se"),
    ("estimate", "low", "high"),
    ("estimate", "covariance"),
    ("successes", "trials"),
    ("mean", "sd", "n"),
    ("outcome",),
)


@dataclass(frozen=True)
class Measurements:
    """A result for each row of the output. A row with a missing `se` is not pooled."""

    raw: Floats
    se: Floats
    size: Floats | None = None
    successes: Floats | None = None
    logged: bool = False
    """The input held ratios, and these are their logarithms."""
    notes: tuple[Caveat, ...] = ()
    """What was interpreted."""
    is_rate: bool = False
    inflation: Floats | None = None
    """How many times a binomial's variance the counts have. `se` includes it."""
    unadjusted: Floats | None = None
    """The plain totals' values, where `raw` is adjusted for strata or covariates."""
    by_stratum: bool = False

    def likelihood(self, rows: Ints, shared_se: float = 0.0) -> Likelihood:
        if self.successes is not None and self.size is not None:
            worth = 1.0 if self.inflation is None else 1 / self.inflation[rows]
            return Counts(worth * self.successes[rows], worth * self.size[rows])
        se = self.se[rows]
        if shared_se:
            se = np.sqrt(np.maximum(se**2 - shared_se**2, 0))
        return Estimates.of(self.raw[rows], se)

    def inflated(self, factor: Floats) -> "Measurements":
        """With its variances multiplied."""
        whole = factor if self.inflation is None else factor * self.inflation
        return replace(self, se=self.se * np.sqrt(factor), inflation=whole)

    def noting(self, code: str, message: str) -> "Measurements":
        return replace(self, notes=(*self.notes, Caveat(code, message)))


def read_measurements(table: Table, options: Options, covariance: Floats | None) -> Measurements:
    """For a table with a row for each cell."""
    if options.successes and options.trials:
        return from_counts(*read_counts(table, Metric("", options.successes, options.trials)))
    if options.sd:
        return from_means(*read_means(table, options, "keep"), table.place(options.sd))
    assert options.estimate
    if covariance is not None:
        return Measurements(
            numbers(table, options.estimate, "refuse"), np.sqrt(covariance.diagonal())
        )
    raw = numbers(table, options.estimate)
    if options.low and options.high:
        return _intervals(table, raw, options.low, options.high, options)
    assert options.se
    se = table.numbers(options.se, missing="keep", low=0, infinite=True)
    se[se > LARGEST] = np.inf
    se[np.isnan(raw) & np.isfinite(se)] = np.nan
    rates = None if options.control_se or options.prior != "auto" else _as_rates(raw, se)
    return rates or Measurements(raw, se)


def numbers(table: Table, column: str, missing: Missing = "keep", low: float = -LARGEST) -> Floats:
    return table.numbers(column, missing=missing, low=low, high=LARGEST)


def refuse(table: Table, column: str, faulty: Bools, why: str) -> None:
    """Raise for the first faulty row, if there is one."""
    if faulty.any():
        others = int(faulty.sum()) - 1
        rest = f" So do {others:,} more rows." if others > 1 else " So does one more row." * others
        raise InputError(f"{table.place(column, int(faulty.argmax()))}: {why}{rest}")


def from_counts(successes: Floats, trials: Floats) -> Measurements:
    """The standard error adds half a count to each side, so that it is never zero."""
    successes = np.where(trials == 0, 0, successes)
    with np.errstate(divide="ignore", invalid="ignore"):
        smoothed = (successes + 0.5) / (trials + 1)
        se = np.sqrt(smoothed * (1 - smoothed) / trials)
        return Measurements(successes / trials, se, trials, successes, is_rate=True)


def from_means(mean: Floats, sd: Floats, size: Floats, place: str) -> Measurements:
    """A cell of one has no deviation of its own, and gets the other cells'."""
    mean = np.where(size == 0, np.nan, mean)
    usable = ~np.isnan(mean) & ((size == 1) | ((size > 1) & ~np.isnan(sd)))
    if not (sd[usable & (size > 1)] > 0).any():
        raise InputError(
            f"{place}: no cell has two observations that differ, so the noise cannot be measured."
        )
    se = np.where(size == 0, np.inf, np.nan)
    se[usable] = np.sqrt(moderated_variances(sd[usable], size[usable]) / size[usable])
    return Measurements(mean, se, size)


def read_means(table: Table, options: Options, missing: Missing) -> tuple[Floats, Floats, Floats]:
    size = whole_numbers(table, str(options.n), missing)[0]
    return numbers(table, str(options.mean)), numbers(table, str(options.sd), low=0), size


def read_counts(table: Table, metric: Metric, missing: Missing = "keep") -> tuple[Floats, Floats]:
    successes, trials = metric.columns
    size, pointed = whole_numbers(table, trials, missing)
    # Attribution gives fractions of conversions, so points group them only if they group trials.
    hits = whole_numbers(table, successes, missing, pointed)[0]
    why = f"has more successes than there are trials in {trials!r}."
    refuse(table, successes, hits > size, why)
    return hits, size


def whole_numbers(
    table: Table, column: str, missing: Missing, pointed: bool = True
) -> tuple[Floats, bool]:
    """Counts, and whether they are written like 10.678. A count has no decimals."""
    cells = table.whole.grid.cells(table.columns.index(table.column(column)))
    if pointed and table.whole.decimal != "." and is_text(cells):
        head = [cell or "" for cell in cells[:100].to_pylist()]
        if any("." in cell for cell in head):
            labels, codes = table.categories(column, missing=missing)
            # With nothing but zeros after the point, 5.000 may as well be five.
            telling = any(re.search(r"\.(?!000$)", label) for label in labels)
            if telling and all(map(_GROUPED_BY_POINTS.fullmatch, labels)):
                values = [float(label.replace(".", "") or "nan") for label in labels]
                return np.array(values)[codes], True
    return table.numbers(column, missing=missing, low=0, high=MOST_TRIALS, whole=True), False


def _intervals(table: Table, raw: Floats, low: str, high: str, options: Options) -> Measurements:
    lower, upper = (table.numbers(column, missing="keep", infinite=True) for column in (low, high))
    refuse(table, low, lower > raw, "has a lower end above its estimate.")
    refuse(table, high, upper < raw, "has an upper end below its estimate.")
    errors = 2 * critical_value(1 - options.input_level)
    if look_like_ratios(raw, lower, upper) if options.ratio is None else options.ratio:
        why = "has no logarithm, which a ratio needs. For rates, give `successes` and `trials`."
        refuse(table, str(options.estimate), raw <= 0, why)
        refuse(table, low, lower < 0, why)
        se = np.where(np.isnan(raw), np.nan, log_widths(raw, lower, upper) / errors)
        return Measurements(np.log(raw), se, logged=True).noting(
            "read_as_ratios",
            "The estimates were read as ratios and pooled as logarithms. Values and their "
            "intervals are ratios; errors, lifts, leads, losses and pairs are in logarithms.",
        )
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        se = np.where(np.isnan(raw), np.nan, (upper - lower) / errors)
        lopsided = np.abs(upper + lower - 2 * raw) > 0.15 * (upper - lower)
    found = Measurements(raw, np.where(se > LARGEST, np.inf, se))
    if lopsided.sum() <= len(raw) / 3:
        return found
    return found.noting(
        "lopsided_intervals",
        f"{int(lopsided.sum()):,} intervals are not centred on their estimates, and only their "
        "widths were used. For ratios, set `ratio`; for rates, give successes and trials.",
    )


def _as_rates(raw: Floats, se: Floats) -> Measurements | None:
    """The counts behind errors that are exactly sqrt(p (1 - p) / n).

    Such an error is smallest when a row was unlucky, and zero at a zero count, so taking it as
    known would give the unluckiest rows the most weight.
    """
    known = ~np.isnan(se)
    edge = known & (se == 0) & ((raw == 0) | (raw == 1))
    inner = known & ~edge
    rate, error = raw[inner], se[inner]
    if len(rate) < 6 or not ((rate > 0) & (rate < 1) & (error > 1e-6) & (error < 1)).all():
        return None
    implied = rate * (1 - rate) / error**2
    counts = np.stack([implied, implied * rate])
    if np.abs(counts - np.round(counts)).max() > 0.01 or counts.min() < 0.5:
        return None
    # Round numbers can fit the formula by coincidence.
    if len(np.unique(error[np.abs(np.round(error, 4) - error) > 1e-12])) < 3:
        return None
    trials = np.where(edge, np.round(np.median(implied)), np.nan)
    trials[inner] = np.round(implied)
    message = "The errors are exactly those of rates, so the counts behind them were pooled."
    if edge.any():
        message += (
            f" Rates of 0 or 1 do not show their trials: {int(edge.sum()):,} got the median number."
            " Give `successes` and `trials` to be exact."
        )
    found = from_counts(np.round(raw * trials), trials)
    return replace(found, raw=raw).noting("read_as_counts", message)
