"""Correct the p-values, and say what the correction promises."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import InputError
from uncurse.findings import Caveat, Findings
from uncurse.jobs.adjust.ledger import tests_in
from uncurse.jobs.adjust.options import Options
from uncurse.jobs.adjust.reading import Tests, read_tests
from uncurse.jobs.ledger.inputs import recorded_tries
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.corrections import METHODS, adjusted, adjusted_within, null_share

_MOST_NAMED = 1000
_ASSUMPTIONS = {
    "any": "however the tests depend on each other",
    "positive": "if the tests are independent or positively dependent",
    "independent": "if the tests are many and independent or weakly dependent",
}


def run(source: Any, options: Options) -> Findings:
    recorded = recorded_tries(source)
    tests = tests_in(recorded, options) if recorded else read_tests(source, options)
    missing = np.isnan(tests.p)
    listed = _per_family(tests, ~missing)
    if not listed.any():
        raise InputError("Every p-value is missing, so there is nothing to adjust.")
    sizes = _sizes(tests, listed)
    survivors, judged = None, tests
    if tests.effects or options.filtered or options.filter_p:
        from uncurse.jobs.adjust.filtering import fit_if_filtered, given_listing

        survivors = fit_if_filtered(tests, int(sizes.sum()) * (tests.stated is not None), options)
        if survivors and (sizes == listed).all():
            judged = replace(tests, p=given_listing(tests.p, survivors))
    corrected = _corrected(judged, sizes, options)
    reject = corrected <= options.alpha * (1 + 1e-15)
    # Rounding must not make 0.03 * 5 / 3 fail at 0.05.
    corrected[reject & (corrected > options.alpha)] = options.alpha

    significant, rejected = _per_family(tests, tests.p <= options.alpha), _per_family(tests, reject)
    counts: dict[str, Any] = {
        "size": sizes,
        "listed": listed,
        "significant": significant,
        "rejected": rejected,
    }
    if options.method == "storey":
        above = sizes - _per_family(tests, judged.p <= options.storey_cut)
        counts["null_share"] = null_share(above, np.maximum(sizes, 1), options.storey_cut)
    families = pd.DataFrame(counts, index=list(tests.families), copy=False)
    columns: dict[str, Any] = {"p": tests.p, "adjusted": corrected, "reject": reject}
    facts: dict[str, Any] = {
        "method": METHODS[options.method].title,
        "controls": METHODS[options.method].controls,
        "guarantee": _guarantee(options, len(sizes)),
        "family_size": int(sizes.sum()),
        "missing": int(np.count_nonzero(missing)),
        "significant": int(significant.sum()),
        "rejected": int(rejected.sum()),
        "filter": None,
    }
    caveats = [*tests.caveats, *_caveats(tests, missing, counts, options)]
    if survivors:
        from uncurse.common.filters import filter_found

        told = bool(options.filtered or options.filter_p or (sizes > listed).any())
        facts["filter"], explained = filter_found(survivors, told)
        caveats = [each for each in caveats if each.code != "only_significant"] + explained
    if tests.family is not None:
        columns["family"] = pd.array(list(tests.families), dtype="str").take(tests.family)
    if tests.effects:
        from uncurse.jobs.adjust.survivors import worth

        found = worth(tests, tests.effects, reject, families, survivors, options)
        columns, facts = columns | found.columns, facts | found.facts
        caveats += found.caveats
    table = pd.DataFrame(columns, index=tests.names, copy=False)
    return Findings("adjust", {"table": table, "families": families}, facts, tuple(caveats))


def _per_family(tests: Tests, flags: Bools) -> Ints:
    if tests.family is None:
        return np.array([np.count_nonzero(flags)])
    return np.bincount(tests.family[flags], minlength=len(tests.families))


def _sizes(tests: Tests, listed: Ints) -> Ints:
    if tests.stated is None:
        return listed
    for short in np.flatnonzero(tests.stated < listed)[:1]:
        where = "" if tests.family is None else f" in the family '{tests.families[short]}'"
        raise InputError(
            f"`family_size` is {tests.stated[short]:,.0f}, but {listed[short]:,} p-values are "
            f"listed{where}. It counts every test that was run, listed or not."
        )
    return tests.stated.astype(np.int64)


def _corrected(tests: Tests, sizes: Ints, options: Options) -> Floats:
    method, cut = options.method, options.storey_cut
    if tests.family is None:
        return adjusted(tests.p, method, size=int(sizes[0]), storey_lambda=cut)
    return adjusted_within(tests.p, tests.family, method, sizes=sizes, storey_lambda=cut)


def _guarantee(options: Options, families: int) -> str:
    method = METHODS[options.method]
    rate = (
        "the chance of even one false claim (the family-wise error rate)"
        if method.controls == "FWER"
        else "the expected share of false claims among those made (the false discovery rate)"
    )
    scope = " in each family" if families > 1 else ""
    bound = "near or below" if method.dependence == "independent" else "to at most"
    return (
        f"The {method.title} method keeps {rate} {bound} {100 * options.alpha:g}%{scope}, "
        f"{_ASSUMPTIONS[method.dependence]}."
    )


def _caveats(
    tests: Tests, missing: Bools, counts: dict[str, Ints], options: Options
) -> list[Caveat]:
    caveats = []
    size, listed, significant = (int(counts[n].sum()) for n in ("size", "listed", "significant"))
    if missing.any():
        message = f"No p-value in {int(missing.sum()):,} of {len(missing):,} rows, so "
        if tests.stated is None:
            message += f"the correction counts {size:,} tests. Set `family_size` to count more."
        else:
            message += "they cannot be rejected."
        caveats.append(Caveat("missing_p", message, tuple(tests.names[missing][:_MOST_NAMED])))
    if size > listed:
        message = f"Of {size:,} tests, {size - listed:,} have no p-value here and count as p = 1."
        caveats.append(Caveat("unlisted_tests", message))
    elif significant == listed >= 5 and tests.stated is None and options.filtered is None:
        message = (
            "Every listed test is significant on its own. If others were run and left out, set "
            "`family_size` to the full count or else `filter_p`, or the correction is too mild."
        )
        caveats.append(Caveat("only_significant", message))
    if len(tests.families) > 1:
        message = (
            f"Each of the {len(tests.families):,} families has its own allowance for error, so "
            "the promise does not cover a search across them. Leave out `family` for one that does."
        )
        caveats.append(Caveat("separate_families", message))
    if options.method == "storey" and options.storey_cut > options.alpha:
        message = (
            "Strongly correlated tests can push the false discovery rate of q-values above alpha. "
            "For those, leave out `storey_lambda`, or use bh."
        )
        caveats.append(Caveat("storey_dependence", message))
    return caveats
