"""Catch a misspelt name in a decision rule without running the job.

A lock comes before any result, and often before the data. But a result can hold only the names
that its job's source spells, and only the labels that come from there, the plan or the data.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from uncurse.errors import InputError, suggestion
from uncurse.mechanism.fields import lists_tables, options_of, tables_in
from uncurse.mechanism.job import Job
from uncurse.mechanism.shared import Common, Reading
from uncurse.record.folder import ARCHIVE, read_folder
from uncurse.record.rules import mentions
from uncurse.record.terms import Terms
from uncurse.tables import read_table
from uncurse.tables.naming import written_words

_SOURCE = Path(__file__).parents[2]
_FOLLOWED = ("jobs", "common")
_OF_EVERY_JOB = {"table", "plan", "candidates", "gate", "outcome", "reason"}
_LOGS = {".json", ".jsonl", ".ledger", ".toml"}
"""A job may take labels from the depths of these, or from the folders that they lie in."""
_GATE_OUTCOMES = {"pass", "block", "unsettled"}


@dataclass(frozen=True)
class Vocabulary:
    """What some source code spells: texts, keywords and fields, and the shapes of its f-strings."""

    names: frozenset[str]
    patterns: frozenset[str]

    def __contains__(self, name: str) -> bool:
        return name in self.names or any(re.fullmatch(each, name) for each in self.patterns)


def check_spelling(job: Job, terms: Terms, inputs: Iterable[Any], options: Common) -> None:
    """Refuse a rule that mentions what no run of these terms can hold."""
    mentioned, own = mentions(terms.decision["rule"]), vocabulary_of(job)
    for code in mentioned.caveats:
        spelt_in = (p for p in _SOURCE.rglob("*.py") if code.encode() in p.read_bytes())
        if code not in own and code not in _vocabulary(*spelt_in):
            raise _refusal(f"the caveat {code!r}, which uncurse never raises", code, own.names)
    in_data = None if "varies" in terms.decision else _texts_in_data(terms, inputs, options)
    texts = {*_texts_in(terms.options), *(in_data or ())}
    # Jobs join and trim what they read, as in "tv" for "tv_spend", so labels are judged by word.
    words = _words(texts)
    known = _OF_EVERY_JOB | texts | words
    for name in mentioned.names:
        if name not in own and name not in known:
            raise _refusal(f"{name!r}, which {job.name} never gives", name, own.names | known)
    if in_data is None:
        return
    words |= _words(own.names | _GATE_OUTCOMES)
    for label in mentioned.labels:
        for word in written_words(label):
            if word not in words and not word.isdigit() and word not in own:
                raise _refusal(
                    f"{label!r}, which is in neither the plan nor its data", label, words | texts
                )


def vocabulary_of(job: Job) -> Vocabulary:
    """That of the job's package, of other jobs' modules that it uses, and of what these import."""
    waiting = list(_file_of(job.module).parent.rglob("*.py"))
    found = set(waiting)
    while waiting:
        new = _imported_by(waiting.pop()) - found
        found |= new
        waiting += [p for p in new for each in _FOLLOWED if _SOURCE / each in p.parents]
    return _vocabulary(*found)


def _refusal(what: str, written: str, known: Iterable[str]) -> InputError:
    hint = suggestion(written, [name for name in known if re.fullmatch(r"\w+", name)])
    if not hint.startswith("Did you mean"):
        hint = "A rehearsal with --json shows what a result holds."
    return InputError(f"The decision rule mentions {what}. {hint}")


def _modules_in(node: ast.ImportFrom) -> Iterator[str]:
    yield (module := str(node.module))
    if _file_of(module).name == "__init__.py":
        members = (f"{module}.{each.name}" for each in node.names)
        yield from filter(find_spec, members)


def _file_of(module: str) -> Path:
    spec = find_spec(module)
    assert spec and spec.origin
    return Path(spec.origin)


@cache
def _imported_by(path: Path) -> frozenset[Path]:
    ours = (node for node in _read(path)[1] if (node.module or "").startswith("uncurse."))
    return frozenset(_file_of(module) for node in ours for module in _modules_in(node))


def _vocabulary(*paths: Path) -> Vocabulary:
    parts = [_read(path)[0] for path in paths]
    return Vocabulary(
        frozenset(name for part in parts for name in part.names),
        frozenset(pattern for part in parts for pattern in part.patterns),
    )


@cache
def _read(path: Path) -> tuple[Vocabulary, list[ast.ImportFrom]]:
    """A file's vocabulary and imports. Kept trees would slow every later collection of garbage."""
    names, patterns = set(), set()
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    # A docstring's words, such as its examples of channels, reach no result.
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        match node:
            case ast.Constant() if node in docstrings:
                pass
            case ast.Constant(str(name)) | ast.AnnAssign(ast.Name(name)):
                names.add(name)
            case ast.Call(ast.Attribute(_, "assign" | "update") | ast.Name("dict"), _, keywords):
                names.update(each.arg for each in keywords if each.arg)
            case ast.Call(_, _, keywords):
                # A constant, as in lower=True, is a setting and no part of a result.
                names.update(
                    k.arg for k in keywords if k.arg and not isinstance(k.value, ast.Constant)
                )
            case ast.JoinedStr(parts):
                fixed = [str(p.value) if isinstance(p, ast.Constant) else ".+" for p in parts]
                letters = "".join(part for part in fixed if part != ".+")
                if re.fullmatch(r"_*[a-z]\w+", letters):
                    patterns.add("".join(fixed))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    return Vocabulary(frozenset(names), frozenset(patterns)), imports


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for each in value:
            yield from _texts_in(each)
    elif isinstance(value, str):
        yield value


def _texts_in_data(terms: Terms, inputs: Iterable[Any], options: Common) -> set[str] | None:
    """The headings and labels of all that a run reads; None unless all of it can be read here."""
    reading = options.reading if isinstance(options, Reading) else {}
    sources, declared = list(inputs), options_of(type(options))
    if not sources:
        return None
    for role in terms.data.keys() & declared.keys():
        value = getattr(options, role)
        sources += tables_in(value) if lists_tables(declared[role].annotation) else [value]
    texts = {mark.get("path", mark["name"]) for mark in terms.data.values()}
    try:
        for source in sources:
            if isinstance(source, Path) and (source / ARCHIVE).is_file():
                texts.update(map(str, read_folder(source).frames["table"].index))
                continue
            if isinstance(source, str | Path) and Path(source).suffix.lower() in _LOGS:
                return None
            table = read_table(source, **reading)
            texts.update(table.columns)
            for column in table.columns:
                if table.kind(column) != "number":
                    texts.update(table.categories(column)[0])
    except InputError:
        return None
    return texts


def _words(texts: Iterable[str]) -> set[str]:
    whole = " ".join(texts)
    return {*written_words(f"{whole} {whole.lower()}"), *written_words(whole, humps=True)}
