"""The report: one HTML file that needs no network."""

import re
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from uncurse.console import printable
from uncurse.findings import Findings
from uncurse.report import indexed as indices
from uncurse.report import palette
from uncurse.report.cells import caveat_text, text, text_table
from uncurse.report.charts.parts import THEME
from uncurse.report.display import with_display_names
from uncurse.report.download import csv_address
from uncurse.report.page import Block, Chart, Widget, flattened
from uncurse.report.pages import page_for
from uncurse.report.precision import as_drawn
from uncurse.report.vega import vega_bundle


def report(findings: Findings, *, indexed: bool = False) -> str:
    """The whole page, with Vega embedded if anything is drawn."""
    findings = with_display_names(findings)
    if indexed:
        findings = indices.without_amounts(findings)
    page = indices.page(findings) if indexed else page_for(findings)
    sections = list(page.sections)
    # Caveats are numbered in the order in which the reader meets them.
    in_order = sorted(findings.caveats, key=lambda caveat: caveat.code in page.technical)
    findings = replace(findings, caveats=tuple(in_order))
    blocks = flattened([*page.summary, *(block for each in sections for block in each.blocks)])
    draws = any(isinstance(block, Chart | Widget) for block in blocks)
    return render(
        "report.html",
        findings,
        page=page,
        sections=sections,
        vega=Markup(vega_bundle()) if draws else "",
        indexed=indexed,
        theme=THEME,
        version=version("uncurse"),
        most_rows=None,
        picture=None,
    )


def render(template: str, findings: Findings, **values: Any) -> str:
    """Fill a template from report/templates, escaping every value."""
    return _environment().get_template(template).render(findings=findings, **values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(prose=_prose, breakable=_breakable, kind=_kind, as_drawn=as_drawn)
    environment.globals.update(
        palette=palette,
        text=text,
        text_table=text_table,
        caveat_text=caveat_text,
        csv_address=csv_address,
    )
    return environment


def _kind(block: Block) -> str:
    return "str" if isinstance(block, str) else type(block).__name__


def _printable(value: Any) -> Any:
    """Spell out control characters, one of which would reverse the rest of a sentence."""
    return printable(value) if type(value) is str else value


def _breakable(name: str) -> Markup:
    """Escaped text that may wrap after an underscore."""
    return escape(printable(name)).replace("_", Markup("_<wbr>"))


def _prose(words: str) -> Markup:
    """Escaped text, in which an option between backticks is set as code."""
    return Markup(re.sub(r"`([a-z_ .-]+)`", r"<code>\1</code>", str(escape(printable(words)))))
