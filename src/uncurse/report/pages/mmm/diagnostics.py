"""The fit, and how the sampler did."""

from collections.abc import Iterator

from uncurse.findings import Findings
from uncurse.report import charts, display, formats
from uncurse.report.charts import Line
from uncurse.report.page import Block, Chart, Column, Section, Table

_FORMS = {
    "weibull_cdf": "Weibull CDF",
    "weibull_pdf": "Weibull PDF",
    "michaelis_menten": "Michaelis-Menten",
}


def form_name(name: str) -> str:
    return _FORMS.get(name, name.replace("_", " ").capitalize())


def _fit(findings: Findings) -> Iterator[Block]:
    timeline, outcome, fit = (
        findings.frames["timeline"],
        findings.facts["outcome"],
        findings.facts["fit"],
    )
    series = [
        Line("outcome", "Recorded", "muted", dots=True),
        Line("fitted", "Model", "honest", band=("fitted_low", "fitted_high")),
    ]
    note = (
        f"The model misses by {formats.percent(fit['mean_error'])} on average and explains "
        f"{fit['r_squared']:.0%} of the variance. A close fit alone does not make an ROI right."
    )
    drawing = charts.lines(timeline, "date", series, axis=display.outcome_axis(findings))
    yield Chart("fit", "The fit", drawing, note)
    if len(effects := findings.frames["effects"].dropna()):
        strongest = effects.iloc[(-effects["estimate"].abs()).to_numpy().argsort(kind="stable")]
        drawing = charts.forest(
            strongest, axis=f"Change in {outcome} per standard deviation", label="Effect",
            reference=0, style="+.0%", rows=len(strongest),
        )  # fmt: skip
        yield Chart("effects", "Controls and candidates", drawing)


def sections(findings: Findings) -> Iterator[Section]:
    fit, frames = findings.facts["fit"], findings.frames
    text = (
        f"{fit['chains']} chains gave {fit['draws']:,} draws and "
        f"{'met' if fit['converged'] else 'fell short of'} their targets. One period's error "
        f"carries into the next with correlation {fit['autocorrelation']:z.2f}, and "
        f"{formats.percent(fit['outlier_share'])} of periods are treated as outliers."
    )
    if search := findings.facts.get("search"):
        specs = frames["specs"]
        text += (
            f" Across the grid, the least effective sample size is {specs['ess'].min():,.0f} and "
            f"the largest R-hat {specs['rhat'].max():.3f}."
        )
        if search["stacking_certified"]:
            text += " The stacking weights are certified to be optimal."
    forms = frames["forms"].drop(
        columns=["immediate", "within_quarter", "mean_lag", "slow_tail"], errors="ignore"
    )
    columns = [
        Column("ess", "ESS", formats.count),
        Column("rhat", "R-hat", ".3f"),
        *(Column(name, form_name(name), ".0%") for name in forms.columns),
    ]
    note = (
        "ESS: the number of independent draws that the sample is worth. R-hat: near 1 when the "
        "chains agree. The percentages are the probabilities of each carryover and saturation form."
    )
    table = Table(frames["table"].join(forms), columns, index="Channel", note=note, rows=None)
    yield Section("Fit and diagnostics", [*_fit(findings), text, table])
