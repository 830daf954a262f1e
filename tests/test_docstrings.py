"""Each public function says what it takes and returns, and has an example that runs."""

import doctest
import inspect
import re
from types import ModuleType

import pytest

import uncurse


def public(namespace, prefix=""):
    for name in namespace.__all__:
        value = getattr(namespace, name)
        if isinstance(value, ModuleType):
            yield from public(value, f"{name}.")
        else:
            yield prefix + name, value


METHODS = {f"Result.{name}": getattr(uncurse.Result, name) for name in ("save", "show", "to_dict")}
PUBLIC = dict(public(uncurse)) | METHODS


@pytest.mark.parametrize(
    "name", [name for name, each in PUBLIC.items() if inspect.isfunction(each)]
)
def test_every_parameter_is_typed_and_described(name):
    text, signature = inspect.getdoc(PUBLIC[name]), inspect.signature(PUBLIC[name])
    for parameter in signature.parameters.values():
        if parameter.name != "self":
            assert parameter.annotation is not parameter.empty, parameter.name
            assert re.search(rf"^    \**{parameter.name}( \([^:]+\))?:\s+\S", text, re.M), parameter
    assert "Returns:" in text or signature.return_annotation is None


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert outcome.attempted, "It has no example. A job's goes in examples.toml."
    assert not outcome.failed
