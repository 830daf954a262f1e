"""A result in a notebook: a summary that needs no script, and the charts as Altair objects."""

import base64
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from uncurse.console import printable
from uncurse.errors import suggestion
from uncurse.findings import Findings
from uncurse.report.cells import SUMMARY_ROWS
from uncurse.report.charts.parts import THEME, legend_layer
from uncurse.report.display import with_display_names
from uncurse.report.html import render
from uncurse.report.page import Chart, Spec, flattened
from uncurse.report.pages import page_for

if TYPE_CHECKING:
    import altair

_TAG = re.compile("<(?=[/!])")


def display(findings: Findings) -> str:
    """The page's summary as HTML, with its charts as pictures."""
    findings = with_display_names(findings)
    page = page_for(findings)
    return render(
        "notebook.html",
        findings,
        page=replace(page, summary=[*page.summary, *page.digest], technical=()),
        most_rows=SUMMARY_ROWS,
        picture=lambda chart: _picture(standalone(chart)),
    )


def standalone(chart: Chart) -> Spec:
    """One Vega-Lite specification for all of a chart's panels."""
    panels = _printable(chart.drawing.panels)
    if chart.drawing.legend:
        first_view = panels[0].get("vconcat", panels)[0]
        first_view["layer"].append(_printable(legend_layer(chart.drawing.legend)))
    if len(panels) == 1:
        return {**panels[0], "config": THEME}
    return {"concat": [panel | {"width": 220} for panel in panels], "columns": 3, "config": THEME}


def _printable(spec: Any) -> Any:
    """Text that is safe where Altair and vl-convert put it.

    A control character in SVG makes vl-convert end the process. Altair pastes a specification
    into a script element as it is, so an invisible joiner keeps a name from closing that.
    """
    if isinstance(spec, dict):
        return {key: _printable(value) for key, value in spec.items()}
    if isinstance(spec, list | tuple):
        return list(map(_printable, spec))
    return _TAG.sub("<\N{WORD JOINER}", printable(spec)) if isinstance(spec, str) else spec


def _picture(spec: Spec) -> str:
    import vl_convert

    svg = vl_convert.vegalite_to_svg(spec)
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def _as_picture(chart: "altair.TopLevelMixin", **_: Any) -> dict[str, str]:
    return {"text/html": f'<img src="{_picture(chart.to_dict(validate=False))}" alt="Chart">'}


class Charts(Mapping[str, "altair.TopLevelMixin"]):
    """A page's charts by name. Each becomes an Altair chart when it is asked for."""

    def __init__(self, findings: Findings) -> None:
        page = page_for(with_display_names(findings))
        blocks = [*page.summary, *(block for each in page.sections for block in each.blocks)]
        self._charts = {each.name: each for each in flattened(blocks) if isinstance(each, Chart)}

    def __getitem__(self, name: str) -> "altair.TopLevelMixin":
        if name not in self._charts:
            raise KeyError(f"There is no chart '{name}'. {suggestion(name, self._charts)}")
        import altair

        chart = self._charts[name]
        made = altair.Chart.from_dict(standalone(chart) | {"title": _printable(chart.title)})
        if altair.renderers.active == "default":
            # That renderer fetches scripts, which fails offline and in an untrusted notebook.
            vars(made)["_repr_mimebundle_"] = partial(_as_picture, made)
        return made

    def __iter__(self) -> Iterator[str]:
        return iter(self._charts)

    def __len__(self) -> int:
        return len(self._charts)

    def __repr__(self) -> str:
        return printable("\n".join(f"{name}: {each.title}" for name, each in self._charts.items()))
