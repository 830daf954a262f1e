"""Specifications gathered into blocks that share their rows, outcome, family and fixed effects."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from uncurse.errors import InputError, check_limit
from uncurse.jobs.multiverse.choices import Specifications
from uncurse.jobs.multiverse.declared import Declared
from uncurse.jobs.multiverse.expressions import Variable
from uncurse.jobs.multiverse.terms import Term, Terms
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.codes import partition
from uncurse.stats.multiverse.groups import Groups
from uncurse.tables import Table, limits

Part = TypeVar("Part")

_WIDE = 24


@dataclass(frozen=True)
class Block:
    rows: NDArray[np.uint8]
    """A bit for each row of the table."""
    outcome: Variable
    family: str
    effects: tuple[Variable, ...]
    """The one with most levels is first."""
    terms: tuple[Term, ...]
    controls: Bools
    """(fits, terms)."""
    focal: Ints
    specs: Ints
    """(fits, kinds of error): the specification that each is, or -1."""


@dataclass
class Blocks:
    """Arrays have an entry per specification."""

    rows: Ints
    missing: Ints
    """The rows that it lost for want of a value."""
    reasons: NDArray[np.object_]
    """Why it cannot be fitted, or None."""
    small_levels: Bools
    """Whether it is logistic, with a fixed effect of many small levels."""
    gaps: dict[str, int]
    """The most rows that each variable lacks, in any of its versions."""
    blocks: list[Block] = field(default_factory=list)


def gather(declared: Declared, grid: Specifications, terms: Terms, same_rows: bool) -> Blocks:
    table, needs = declared.scope.table, terms.needs()
    flawed = {each: specs for each, specs in needs.items() if not np.isfinite(each.values).all()}
    lacking = {each: np.isnan(each.values) for each in (*flawed, *terms.exclusions)}
    complete = np.ones(len(table), dtype=bool)
    if same_rows:
        complete = ~np.any([~complete, *lacking.values()], axis=0)
    sizes = sorted((int(gap.sum()), each.name) for each, gap in lacking.items())
    gaps = {name: size for size, name in sizes if size}
    count = len(grid)
    rows, missing = np.zeros((2, count), dtype=np.int64)
    found = Blocks(rows, missing, np.full(count, None), np.zeros(count, dtype=bool), gaps)

    # Specifications that differ only in their errors are one fit.
    starts = np.append(True, (grid.codes[1:, :-1] != grid.codes[:-1, :-1]).any(axis=1))
    firsts = np.flatnonzero(starts)
    specs = np.full((len(firsts), len(declared.errors.values)), -1)
    specs[starts.cumsum() - 1, grid.taken(declared.errors)] = np.arange(count)
    every = list(dict.fromkeys([*terms.controls, *terms.focal]))
    controls = np.zeros((len(firsts), len(every)), dtype=bool)
    focal = np.zeros(len(firsts), dtype=np.int64)
    for at, term in enumerate(every):
        _check_width(table, term)
        if term in terms.controls:
            controls[:, at] = terms.controls[term][firsts]
        if term in terms.focal:
            focal[terms.focal[term][firsts]] = at

    family = grid.taken(declared.family)
    outcome = np.argmax(list(terms.outcomes.values()), axis=0)
    outcomes = list(terms.outcomes)
    keys = [family, outcome, *terms.effects.values(), *terms.exclusions.values()]
    keys += _flaw_keys(flawed)
    # What all of a block's fits share is projected out once, which pays for many indicators.
    keys += [specs for term, specs in terms.controls.items() if _width(term) > _WIDE]
    for fits in partition([key[firsts] for key in keys], len(firsts)):
        first, members = firsts[fits[0]], specs[fits][specs[fits] >= 0]
        wanted = _not_excluded(table, _of(terms.exclusions, first))
        used = _of(flawed, first)
        absent = [lacking[each] for each in (*used, *_of(terms.exclusions, first))]
        kept = wanted & complete & ~np.any([~wanted, *absent], axis=0)
        rows[members], missing[members] = kept.sum(), wanted.sum() - kept.sum()
        kind = declared.family.values[family[first]]
        own = np.union1d(np.flatnonzero(controls[fits].any(axis=0)), focal[fits])
        reason = _unfit(table, kept, outcomes[outcome[first]], kind, used)
        if reason:
            found.reasons[members] = reason
            continue
        effects = sorted(_of(terms.effects, first), key=lambda each: -len(each.labels or ()))
        for effect in effects[1:]:
            _check_width(table, Term((effect,)))
        if effects and kind == "logistic":
            found.small_levels[members] = Groups(effects[0].values[kept].astype(int)).are_small
        found.blocks.append(
            Block(
                rows=np.packbits(kept),
                outcome=outcomes[outcome[first]],
                family=kind,
                effects=tuple(effects),
                terms=tuple(every[at] for at in own),
                controls=controls[fits][:, own],
                focal=np.searchsorted(own, focal[fits]),
                specs=specs[fits],
            )
        )
    return found


def _of(parts: Mapping[Part, Bools], spec: Any) -> list[Part]:
    return [part for part, specs in parts.items() if specs[spec]]


def _flaw_keys(flawed: Mapping[Variable, Bools]) -> list[Bools]:
    """Variables that lack the very same rows need not be told apart."""
    keys: dict[object, Bools] = {}
    for variable, specs in flawed.items():
        gaps = np.packbits(np.isnan(variable.values)).tobytes()
        key = variable if np.isinf(variable.values).any() else gaps
        keys[key] = keys[key] | specs if key in keys else specs
    return list(keys.values())


def _not_excluded(table: Table, rules: list[Variable]) -> Bools:
    wanted = np.ones(len(table), dtype=bool)
    for rule in rules:
        wanted &= rule.values != 1
    for rule in rules:
        if (broken := np.isinf(rule.values) & wanted).any():
            place = _place(table, rule, broken)
            raise InputError(f"{place}: this rule cannot be worked out. Exclude the row as well.")
    return wanted


def _place(table: Table, variable: Variable, faulty: Bools) -> str:
    row = int(faulty.argmax())
    if variable.name in table.columns:
        return table.place(variable.name, row)
    return f"{table.name}, {variable.name!r}, row {table.row_name(row)}"


def _unfit(
    table: Table, kept: Bools, outcome: Variable, family: str, flawed: list[Variable]
) -> str | None:
    if kept.sum() < 3:
        return "Fewer than three rows are left after exclusions and missing values."
    for variable in flawed:
        if (broken := np.isinf(variable.values) & kept).any():
            return (
                f"{_place(table, variable, broken)}: the value cannot be computed, as with the "
                "log of zero. Exclude such rows, or use another form such as log1p."
            )
    values: Floats = outcome.values
    if family == "linear":
        return None
    if family == "logistic":
        wrong, need = (values != 0) & (values != 1), "0 or 1"
    else:
        wrong, need = (values < 0) | (values != np.floor(values)) | (values > 1e15), "a count"
    if (wrong := wrong & kept).any():
        return (
            f"{_place(table, outcome, wrong)}: {family} regression needs {need}, not "
            f"{values[wrong][0]:.10g}."
        )
    return None


def _width(term: Term) -> int:
    return math.prod(len(each.labels) if each.labels else 1 for each in term.variables)


def _check_width(table: Table, term: Term) -> None:
    name = ":".join(each.name for each in term.variables)
    most = min(limits.MAX_CATEGORIES, max(limits.MAX_INDICATOR_CELLS // 4 // len(table), 2))
    cure = "Only the largest fixed effect of a specification can have more."
    check_limit(f"{table.name}, {name!r}", _width(term), most, "categories", cure)
