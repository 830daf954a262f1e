"""The parts of the page of `rank` that only the HTML report shows."""

from collections.abc import Iterator

import pandas as pd

from uncurse.report import charts, formats
from uncurse.report.page import Block, Chart, Column, Section, Table
from uncurse.report.pages.rank.readout import over_time
from uncurse.report.pages.rank.view import View

_SHAPES = {
    "normal": "a bell curve",
    "heavy": "one with outliers",
    "sparse": "one where most rows are equal",
    "mixture": "a free shape",
}
_ALONE = {
    "normal": "a normal population",
    "heavy": "a population with outliers",
    "sparse": "a population in which most rows are equal",
    "mixture": "a population of free shape",
    "ash": "a population centred on zero (adaptive shrinkage)",
}
_METHODS = {
    "uncorrected": ("No correction", "Each pair on its own"),
    "bonferroni": ("Bonferroni", "The chance of any false claim"),
    "bh": ("Benjamini-Hochberg", "The share of false claims"),
    "pooled": ("Pooling", "The chance that a claim has the wrong sign"),
}


def sections(view: View) -> Iterator[Section]:
    pooled, single = view.fact("pooling")["weights"], view.single
    yield from over_time(view)
    if view.control is not None:
        yield Section("Each arm's own value", list(_values(view)))
    if pooled:
        yield Section("How far each row moved", list(_shrinkage(view)))
        yield Section("How the rows were pooled", list(_population(view)))
    # One variant alone was not picked from among others.
    if view.findings.arrays["lucky_leads"].any() and not view.fact("filter"):
        yield Section("What luck alone would give", list(_luck(view)))
    # A test has one answer. Other methods' intervals and claims are in its saved tables.
    if single and view.control is None and not view.fact("filter"):
        yield Section("The winner without a prior", list(_prior_free(view)))
    if view.control is None or view.findings.options["pairs"]:
        yield Section("Which pairs differ", list(_pairs(view)))


def _values(view: View) -> Iterator[Block]:
    yield view.forest()
    if view.single:
        yield Table(view.leaders, [*view.size_columns, *view.value_columns], rows=20)


def _shrinkage(view: View) -> Iterator[Block]:
    single = view.single
    frame = (view.table if single else view.winners).dropna(subset="raw")
    drawing = charts.slopes(
        frame, axis=view.axis, label="Pooled", winner=view.fact("winner"), style=view.style
    )
    note = (
        "The noisier a row, the further it moves." + " The heavy line is the raw winner." * single
    )
    yield Chart("slopes", "From raw to pooled" + ", for each winner" * (not single), drawing, note)
    columns = [
        *view.value_columns[:2],
        Column("shrinkage", "Shrinkage", formats.percent),
        Column("chance_wrong_sign", "Wrong sign", formats.chance),
        Column("expected_loss", "Expected loss", view.bare_gap),
    ]
    if view.control is None and "reml" in view.table:
        columns += [
            Column("reml", "REML", view.value),
            Column("james_stein", "James-Stein", view.value),
        ]
    note = (
        "Shrinkage is the weight on the population. Expected loss is what choosing the row gives "
        "up against the truly best one."
    )
    if view.is_rate:
        note += " Differences between rates are in percentage points."
    note += " Losses are in logarithms." * view.is_ratio
    yield Table(view.leaders if single else view.table, columns, note=note, rows=20)


def _method(view: View) -> str:
    pooling, options = view.fact("pooling"), view.findings.options
    weights = dict(sorted(pooling["weights"].items(), key=lambda item: -item[1]))
    first = next(iter(weights))
    if first == "filtered":
        return (
            "Only results that passed a test were listed, so the population was learnt from how "
            "far beyond the bar they lie, and each was pulled towards it."
        )
    if first == "one_spread":
        text = "Rows were pooled within their groups, with one spread learnt from all the groups."
    elif first.startswith("varying_spreads"):
        text = "Rows were pooled within their groups, with spreads learnt across all the groups."
        text += " Outliers were allowed for." * first.endswith("outliers")
    elif weights[first] > 0.99:
        text = f"Rows were pooled towards {_ALONE[first]}."
    else:
        shares = [f"{_SHAPES[name]} {share:.0%}" for name, share in weights.items() if share > 0.01]
        text = f"Pooling averaged over possible populations: {', '.join(shares)}."
    if options["covariates"]:
        text += f" Each row's expected value depends on {', '.join(options['covariates'])}."
    if pooling["precision_trend"] != "none":
        text += " Precise rows differ from noisy ones, so each was pulled towards rows like itself."
    if power := pooling["precision_power"]:
        text += f" True values vary {'more' if power > 0 else 'less'} among the noisy rows."
    return text


def _population(view: View) -> Iterator[Block]:
    bins = view.findings.frames["population"]
    bins = bins.assign(middle=(bins["start"] + bins["end"]) / 2)
    single = view.single
    yield _method(view)
    yield (
        "True values differ from their expected level by about "
        f"{view.gap(view.fact('pooling')['spread'])} (one standard deviation). Each raw value "
        "adds its own noise to that."
    )
    axis = f"Logarithm of {view.axis}" if view.is_ratio else view.axis
    few = single and not view.is_ratio and len(view.table) < 200
    if few:
        # So few rows make a ragged histogram, so they stand on the axis instead.
        rug = pd.DataFrame({"middle": view.table["raw"].dropna(), "raw": 0.0})
        bins = pd.concat([bins.drop(columns="raw"), rug], ignore_index=True)
    drawing = charts.lines(
        bins,
        "middle",
        [
            charts.Line("raw", "Raw values", "raw", dots=few),
            charts.Line("estimate", "True values", "honest"),
        ],
        axis="Share of rows",
        x_axis=axis if single else f"{axis}, less its group's average",
        style=".0%",
        x_style=view.style,
        zero=True,
    )
    yield Chart("population", "The learnt population beside the raw values", drawing)


def _luck(view: View) -> Iterator[Block]:
    luck, lucky = view.fact("luck"), view.findings.arrays["lucky_leads"]
    whose = "the winner" if view.single else "the average winner"
    matched = round(luck["p"] * (len(lucky) + 1)) - 1
    level = "their overall level" if view.single else "its group's level"
    rows = "rows" if view.control is None else "variants"
    yield (
        f"If the {rows} were truly equal, {whose} would still lead {level} by about "
        f"{view.gap(luck['lucky_lead'])}. Here it leads by {view.gap(luck['lead'])}. Luck did as "
        f"well in {matched:,} of {len(lucky):,} simulated reruns."
    )
    drawing = charts.histogram(
        lucky,
        axis="Lead of the best raw value",
        label="Reruns with equal rows",
        marks=[charts.Mark("Observed", luck["lead"], "raw")],
        bins=30,
        style=view.style,
    )
    yield Chart("luck", "The winner's lead against luck", drawing)


def _prior_free(view: View) -> Iterator[Block]:
    winner = view.winners.iloc[0]
    yield (
        "Quote the pooled interval at the top. As a check on it, these allow for the winner's "
        "having been picked and assume nothing about the population, so they are mostly longer. "
        "The hybrid one holds on average, the conditional one whichever row wins, and the "
        "simultaneous one for all rows at once."
    )
    middles = {
        "hybrid": winner["hybrid"],
        "conditional": winner["conditional"],
        "simultaneous": float("nan"),
    }
    frame = pd.DataFrame(
        [(at, winner[f"{kind}_low"], winner[f"{kind}_high"]) for kind, at in middles.items()],
        index=[kind.capitalize() for kind in middles],
        columns=["estimate", "low", "high"],
    )
    columns = [Column("estimate", "Median-unbiased value", view.value), view.value_columns[2]]
    yield Table(frame, columns, index="Method")


def _pairs(view: View) -> Iterator[Block]:
    claims = view.fact("claims")
    if claims is None:
        yield "No pairs were compared. Ask for them with --pairs; up to two million are allowed."
        return
    pairs = view.findings.frames["pairs"]
    yield (
        f"Of {formats.plural(len(pairs), 'pair')}, this many would be claimed to differ at "
        f"{formats.level(view.findings.options['alpha'])}. Corrections raise the bar for the raw "
        "difference; pooling shrinks the difference itself."
    )
    frame = pd.DataFrame(
        [(claims[method], guard) for method, (_, guard) in _METHODS.items()],
        index=[name for name, _ in _METHODS.values()],
        columns=["claims", "guard"],
    )
    columns = [Column("claims", "Claims", formats.count), Column("guard", "What it limits")]
    yield Table(frame, columns, index="Method")
    columns = [
        Column("first", "First"),
        Column("second", "Second"),
        Column("raw", "Raw gap", view.bare_gap, "raw"),
        Column("estimate", "Pooled gap", view.bare_gap, "honest"),
        Column("z", "Classical z", ".2f"),
        Column("posterior_z", "Posterior z", ".2f"),
        Column("shrinkage_factor", "Factor", ".2f"),
        Column("chance_greater", "First is higher", formats.chance),
    ]
    largest = pairs.loc[pairs["z"].abs().nlargest(12).index]
    note = "In a normal population the posterior z is about the classical z times the factor."
    note += f" Gaps are{view.in_unit.lstrip(',')}." * bool(view.in_unit)
    yield Table(largest, columns, title="The largest classical z", index=None, note=note)
