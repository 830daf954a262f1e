"""From a table to what is shuffled: two groups of rows, or one difference per unit."""

import math
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Literal

import numpy as np

from uncurse.common.labels import crossed, usual_controls
from uncurse.errors import InputError, check_limit, listing, plural, suggestion
from uncurse.findings import Caveat
from uncurse.jobs.permute.dependence import Dependence, find_dependence, unit_means
from uncurse.jobs.permute.options import Options
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.codes import first_repeat
from uncurse.stats.max_t import cleanly_less
from uncurse.tables import Table
from uncurse.tables.naming import is_id
from uncurse.tables.text import spelt

MOST_COMPARISONS = 200


@dataclass(frozen=True)
class Sample:
    """Rows by outcomes, with the null value taken off."""

    layout: Literal["two groups", "pairs", "one sample"]
    outcomes: list[str]
    values: Floats
    control: str | None = None
    treatment: str | None = None
    treated: Bools | None = None
    strata: Ints | None = None


def read_samples(table: Table, options: Options, caveats: list[Caveat]) -> list[Sample]:
    """A sample for each comparison that the options describe, noting whatever is left out."""
    dependence = find_dependence(table, options, caveats)
    outcomes = _outcomes(table, options, dependence.columns, caveats)
    if options.group is None:
        values = _shifted(_values(table, outcomes, options, caveats), options.null)
        if not options.minus and not options.outcomes:
            caveats += _possible_groups(outcomes, values)
        if dependence.unit is not None:
            values = unit_means(values, dependence.unit, np.arange(len(values)))[0]
        return [Sample("pairs" if options.minus else "one sample", outcomes, values)]

    names, codes = table.categories(options.group, missing="refuse")
    pairs = _comparisons(table.place(options.group), names, options)
    if others := [name for name in names if not any(name in pair for pair in pairs)]:
        message = f"Left out the rows of other groups: {listing(others)}."
        caveats.append(Caveat("other_groups", message))
    samples = []
    for control, treatment in pairs:
        treated = codes == names.index(treatment)
        used = treated | (codes == names.index(control))
        part = table if used.all() else table.take(used)
        values = _values(part, outcomes, options, caveats)
        sample = Sample("two groups", outcomes, values, control, treatment, treated[used])
        samples.append(_arranged(part, sample, dependence, used, options, caveats))
    return samples


def _arranged(
    table: Table,
    sample: Sample,
    dependence: Dependence,
    used: Bools,
    options: Options,
    caveats: list[Caveat],
) -> Sample:
    """Two groups' rows as pairs, or as units within strata."""
    values, treated, columns = sample.values, sample.treated, table.select(options.strata)
    assert treated is not None
    if options.pair:
        differences = _paired(table, values, treated, [*columns, options.pair], caveats)
        return replace(
            sample, layout="pairs", values=_shifted(differences, options.null), treated=None
        )
    values[treated] = _shifted(values[treated], options.null)
    names, strata = crossed(table, columns) if columns else ((), np.zeros(len(table), np.int64))
    period = np.zeros_like(strata) if dependence.period is None else dependence.period[used]
    if dependence.unit is not None:
        values, rows = unit_means(values, dependence.unit[used], period)
        treated, strata, period = treated[rows], strata[rows], period[rows]
        sample = replace(sample, values=values, treated=treated)
    if period.any():
        keys, strata = np.unique(period * max(len(names), 1) + strata, return_inverse=True)
        places = (divmod(key, max(len(names), 1)) for key in keys.tolist())
        names = tuple(
            f"{names[at] + ' in ' if names else ''}period {day + 1}" for day, at in places
        )
    elif names:
        present, strata = np.unique(strata, return_inverse=True)
        names = tuple(names[at] for at in present)
    return _stratified(sample, treated, names, strata, caveats) if names else sample


def _shifted(values: Floats, null: float) -> Floats:
    return cleanly_less(values, null) if null else values


def _outcomes(table: Table, options: Options, found: list[str], caveats: list[Caveat]) -> list[str]:
    roles = [table.column(name) for name in (options.group, options.pair) if name]
    taken = {*roles, *found, *table.select([*options.strata, *options.ignore, *options.minus])}
    outcomes = [
        name for name in table.select(options.outcomes) or table.columns if name not in taken
    ]
    if not options.outcomes:
        others = dict.fromkeys(name for name in outcomes if table.kind(name) != "number")
        outcomes = [name for name in outcomes if name not in others]
        if others:
            message = f"These columns hold no numbers and were not tested: {listing(others)}."
            caveats.append(Caveat("not_numbers", message))
        if ids := list(filter(is_id, outcomes)):
            outcomes = [name for name in outcomes if name not in ids]
            message = f"Not tested, as named like ids: {listing(ids)}. `outcomes` can name them."
            caveats.append(Caveat("ids_left_out", message))
    if not outcomes:
        raise InputError(f"No column of numbers is left to test. {table.overview()}")
    return outcomes


def _values(table: Table, outcomes: list[str], options: Options, caveats: list[Caveat]) -> Floats:
    values = table.matrix(outcomes, missing="keep")
    if not options.outcomes and len(values) > 5:
        counting = np.flatnonzero((np.diff(values, axis=0) == 1).all(axis=0))
        if len(counting):
            message = "A column that only counts the rows was tested. If it is an id, `ignore` it."
            caveats.append(Caveat("row_numbers", message, tuple(outcomes[at] for at in counting)))
    if not options.minus:
        return values
    minus = table.select(options.minus)
    if len(minus) not in (1, len(outcomes)):
        raise InputError(
            f"`minus` names {len(minus):,} columns for {len(outcomes):,} outcomes. "
            "Name one for each, in the same order, or one for all."
        )
    if len(minus) > 1:
        pairs = listing((f"{a} - {b}" for a, b in zip(outcomes, minus, strict=True)), 4)
        caveats.append(Caveat("matched_columns", f"Columns were matched in order: {pairs}."))
    return cleanly_less(values, table.matrix(minus, missing="keep"))


def _possible_groups(outcomes: list[str], values: Floats) -> list[Caveat]:
    low, high = values.min(axis=0), values.max(axis=0)
    binary = np.flatnonzero(((values == low) | (values == high)).all(axis=0) & (low < high))
    message = "A column with two values was tested as an outcome. If it marks groups, set `group`."
    rows = tuple(outcomes[at] for at in binary)
    return [Caveat("possible_group", message, rows)] if 0 < len(rows) < len(outcomes) else []


def _comparisons(place: str, names: tuple[str, ...], options: Options) -> list[tuple[str, str]]:
    """Each is a control and a treatment."""

    def group(wanted: str | None) -> str | None:
        name = spelt(wanted, names) if wanted else None
        if wanted and name is None:
            raise InputError(f"{place} has no group '{wanted}'. {suggestion(wanted, names)}")
        return name

    control, treatment = group(options.control), group(options.treatment)
    rest = [name for name in names if name not in (control, treatment)]
    usual = usual_controls(rest)
    if control is None and (len(usual) == 1 or len(names) == 2):
        control = (usual or rest)[0]
        rest.remove(control)
    if len(names) < 2 or (control is not None and control == treatment):
        groups = f"{plural(len(names), 'group')}: {listing(names)}"
        raise InputError(f"{place} holds {groups}. Two different ones are needed.")
    count = len(rest) if control or treatment else math.comb(len(names), 2)
    cure = "Name two groups with `control` and `treatment`, or only the control."
    check_limit(place, 1 if control and treatment else count, MOST_COMPARISONS, "comparisons", cure)
    if control is None and treatment is None:
        return list(combinations(names, 2))
    return list(product([control] if control else rest, [treatment] if treatment else rest))


def _paired(
    table: Table, values: Floats, treated: Bools, columns: list[str], caveats: list[Caveat]
) -> Floats:
    names, pair = crossed(table, columns)
    slot = 2 * pair + treated
    if repeat := first_repeat(slot):
        row = repeat[1]
        raise InputError(
            f"{table.place(columns[-1], row)}: '{names[pair[row]]}' already has a row in this "
            "group. A pair has one row in each; for larger blocks use `strata`."
        )
    rows: Ints = np.full((len(names), 2), -1)
    rows.put(slot, np.arange(len(slot)))
    whole = (rows >= 0).all(axis=1)
    if not whole.any():
        raise InputError(f"{table.place(columns[-1])}: no pair has a row in both groups.")
    if not whole.all():
        lone = listing(names[at] for at in np.flatnonzero(~whole))
        caveats.append(Caveat("unpaired", f"Left out for want of a partner: {lone}."))
    return cleanly_less(values[rows[whole, 1]], values[rows[whole, 0]])


def _stratified(
    sample: Sample, treated: Bools, names: tuple[str, ...], strata: Ints, caveats: list[Caveat]
) -> Sample:
    mixed = (np.bincount(strata, treated) > 0) & (np.bincount(strata, ~treated) > 0)
    if not mixed.any():
        raise InputError("No stratum holds both groups, so there is nothing to compare.")
    if not mixed.all():
        lone = listing(names[at] for at in np.flatnonzero(~mixed))
        caveats.append(Caveat("one_group_strata", f"Left out for holding one group only: {lone}."))
    used = mixed[strata]
    renumbered = (np.cumsum(mixed) - 1)[strata[used]]
    return replace(sample, values=sample.values[used], treated=treated[used], strata=renumbered)
