"""Run the max-T test, and note where its p-values cannot say much."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from uncurse import console
from uncurse.errors import InputError
from uncurse.findings import Caveat, Findings
from uncurse.jobs.permute.options import Options
from uncurse.jobs.permute.reading import Sample, read_samples
from uncurse.stats.arrays import Bools
from uncurse.stats.max_t import MaxT, Settings, across_comparisons, one_sample, two_groups
from uncurse.tables import read_table

MOST_WORK = 10**13
"""Of rows times outcomes times permutations."""
_KEPT_MAXIMA = 100_000
_ASSUMPTIONS = {
    "two groups": "the groups' rows are interchangeable where nothing differs",
    "pairs": "a pair's two sides are interchangeable where nothing differs",
    "one sample": "rows are independent and enough to show any skew",
    "one sample's ranks": "rows are independent and symmetric about the null value where it holds",
}


def run(source: Any, options: Options) -> Findings:
    if options.treatment and not options.group:
        options = replace(options, group=options.treatment, treatment=None)
    table = read_table(source, **options.reading)
    caveats: list[Caveat] = []
    samples = read_samples(table, options, caveats)
    _check_size(samples, options)
    with console.progress("Shuffling", options.permutations * len(samples)) as advance:
        settings = Settings(
            options.permutations,
            options.alternative,
            options.statistic,
            options.seed,
            options.threads,
            advance,
        )
        tests = [
            one_sample(each.values, settings, options.null * (each.layout == "one sample"))
            if each.treated is None
            else two_groups(each.values, each.treated, settings, each.strata)
            for each in samples
        ]

    frame, sample = _table(samples, tests, options), samples[0]
    # The page shows the shuffles of the comparison with the highest bar.
    critical = [_critical(each, options.alpha / len(tests)) for each in tests]
    found = tests[int(np.argmax(critical))]
    controls, treatments = {each.control for each in samples}, {each.treatment for each in samples}
    ranked = sample.layout == "one sample" and options.statistic == "rank"
    assumption = _ASSUMPTIONS["one sample's ranks" if ranked else sample.layout]
    facts = {
        "layout": sample.layout,
        "control": sample.control if len(controls) == 1 else None,
        "treatment": sample.treatment if len(treatments) == 1 else None,
        "comparisons": len(samples),
        "units": max(len(each.values) for each in samples),
        "strata": 1 if sample.strata is None else int(sample.strata.max()) + 1,
        "exact": all(each.exact for each in tests),
        "permutations": len(found.maxima),
        "significant": int((frame["p"] <= options.alpha).sum()),
        "rejected": int(frame["reject"].sum()),
        "critical": max(critical),
        "guarantee": (
            "The step-down max-T method keeps the chance of even one false claim (the family-wise "
            f"error rate) to at most {100 * options.alpha:g}%, however the outcomes are "
            f"correlated, if {assumption}."
        ),
    }
    caveats = [*table.caveats, *dict.fromkeys(caveats), *_caveats(samples, tests, frame, options)]
    maxima = found.maxima[:: 1 + (len(found.maxima) - 1) // _KEPT_MAXIMA or 1]
    settled = {"group": options.group, "treatment": options.treatment}
    return Findings("permute", {"table": frame}, facts, tuple(caveats), {"maxima": maxima}, settled)


def _table(samples: list[Sample], tests: list[MaxT], options: Options) -> pd.DataFrame:
    """A row for each comparison and outcome."""
    adjusted = across_comparisons(np.array([each.adjusted for each in tests])).ravel()
    outcomes = samples[0].outcomes
    frame = pd.DataFrame(
        {
            "statistic": np.concatenate([each.statistic for each in tests]),
            "p": np.concatenate([each.p for each in tests]),
            "adjusted": adjusted,
            "reject": adjusted <= options.alpha,
            "difference": np.concatenate([each.difference for each in tests]) + options.null,
            "n": np.concatenate([(~np.isnan(each.values)).sum(axis=0) for each in samples]),
            "tested": np.concatenate([each.tested for each in tests]),
        },
        index=outcomes * len(samples),
    )
    if len(samples) == 1:
        return frame
    keys = [(each.treatment, each.control, name) for each in samples for name in outcomes]
    frame[["treatment", "control", "outcome"]] = keys
    return frame.set_axis(["{} - {}: {}".format(*key) for key in keys])


def _check_size(samples: list[Sample], options: Options) -> None:
    rows, outcomes = sum(len(each.values) for each in samples), len(samples[0].outcomes)
    if rows * (outcomes + 20) * options.permutations > MOST_WORK:
        raise InputError(
            f"{rows:,} rows by {outcomes:,} outcomes by {options.permutations:,} permutations is "
            f"over the limit of {MOST_WORK:.0e}. Ask for fewer `permutations`."
        )
    for sample in samples:
        _check_groups(sample, options)


def _check_groups(sample: Sample, options: Options) -> None:
    rows = len(sample.values)
    if rows < 2 + (sample.treated is not None):
        raise InputError(f"Too few rows to shuffle: {rows}.")
    if sample.treated is not None and options.statistic == "welch":
        for name, members in (
            (sample.treatment, sample.treated),
            (sample.control, ~sample.treated),
        ):
            if members.sum() < 2:
                raise InputError(
                    f"The group '{name}' has one row, so Welch's t has no variance for it. "
                    "Set `statistic` to student or rank."
                )


def _critical(found: MaxT, alpha: float) -> float:
    """A statistic beyond this survives whatever the other outcomes show."""
    count, own = len(found.maxima), not found.exact
    allowed = int(alpha * (count + own) + 1e-9) - own
    return float(np.sort(found.maxima)[-1 - allowed]) if 0 <= allowed < count else np.inf


def _caveats(
    samples: list[Sample], tests: list[MaxT], frame: pd.DataFrame, options: Options
) -> list[Caveat]:
    caveats = []

    def note(code: str, message: str, concerned: Bools) -> None:
        if concerned.any():
            rows = tuple(frame.index[concerned])
            caveats.append(Caveat(code, message, rows))

    found = max(tests, key=lambda each: len(each.maxima))
    untested, count = frame["statistic"].isna().to_numpy(), len(found.maxima)
    alpha = options.alpha / len(tests)
    message = (
        "Constant, or with too few values to test. It gets p = 1 and costs the others nothing."
    )
    note("not_testable", message, untested)
    message = "Some values are missing, and the test uses the rest. Column n counts them."
    gaps = np.concatenate([np.isnan(each.values).any(axis=0) for each in samples])
    note("missing_values", message, gaps & ~untested)
    if any(each.unequal_spreads for each in tests):
        message = (
            "The groups differ in spread, so plain shuffles would claim too much. Each p-value is "
            "the larger of theirs and that of shuffles with the spreads made equal."
        )
        caveats.append(Caveat("unequal_spreads", message))
    if any(each.skewed for each in tests):
        message = (
            "Some outcomes may be skewed, so plain shuffles would claim too much. A statistic that "
            "a missing long tail could have caused was lessened before it was tested."
        )
        caveats.append(Caveat("skewed", message))
    if untested.all():
        return caveats
    if found.exact:
        least = float(np.mean(found.maxima >= found.maxima.max() * (1 - 1e-9) - 1e-9))
        if least > alpha:
            message = (
                f"The data can be arranged in only {count:,} ways, so no adjusted p-value could "
                f"fall below {min(least * len(tests), 1):.3g}. Only more rows can show an effect."
            )
            caveats.append(Caveat("too_few_rows", message))
    elif 1 / (count + 1) > alpha:
        message = f"With {count:,} permutations no p-value can reach alpha. Ask for more."
        caveats.append(Caveat("too_few_permutations", message))
    else:
        close = np.abs(frame["adjusted"].to_numpy() / len(tests) - alpha) < 2 * np.sqrt(
            alpha * (1 - alpha) / count
        )
        message = "Another seed could change the verdict. More `permutations` would settle it."
        note("borderline", message, close)
    return caveats
