"""Check the display names, and keep them with the result."""

from collections import Counter

from uncurse.errors import InputError
from uncurse.findings import Findings
from uncurse.jobs.mmm.beliefs import named_pairs, place_of
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.study import Study
from uncurse.tables import Table

_LONGEST_CURRENCY = 8


def display(table: Table, study: Study, options: Options) -> Findings:
    terms = [*study.control_terms, *study.candidate_terms, *study.levels]
    known, names = list(dict.fromkeys([*study.channels, study.outcome, *terms])), {}
    for given, shown in named_pairs("names", options.names, "COLUMN=NAME"):
        # With `value`, the outcome is no longer called as its column is.
        column = study.outcome if study.outcome == f"{given} value" else given
        column = known[place_of(table, "names", column, known, "is not in the model")]
        if not shown.strip():
            raise InputError(f"`names` gives '{column}' an empty name.")
        names[column] = shown.strip()
    for shown, count in Counter(names.get(name, name) for name in known).items():
        if count > 1:
            raise InputError(f"With `names`, {count} columns would be called '{shown}'.")
    # Every name is listed, so that `social` is not renamed inside `social video`.
    names = {name: names.get(name, name) for name in known if names}
    currency = (options.currency or "").strip()
    if len(currency) > _LONGEST_CURRENCY or any(map(str.isdigit, currency)):
        raise InputError(f"`currency` must be a sign or code, such as $ or EUR, not '{currency}'.")
    return Findings("mmm", {}, {"display": {"names": names, "currency": currency or None}})
