"""What the package imports is what it declares, and a missing extra says how to get it."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import uncurse
from uncurse.errors import InputError
from uncurse.mechanism.grid import workforce

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
FOR_USERS = PROJECT["dependencies"] + [
    line for extra, lines in EXTRAS.items() if extra != "dev" for line in lines
]


def imported_modules():
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_imports_and_declared_dependencies_are_the_same():
    # Several packages share the namespace `google`.
    homes = {**packages_distributions(), "google": ["protobuf"]}
    modules = set(imported_modules()) - sys.stdlib_module_names - {"uncurse"}
    used = {canonicalize_name(homes[module][0]) for module in modules}
    assert used == {canonicalize_name(Requirement(line).name) for line in FOR_USERS}


# The pins are made on the oldest supported Python; other systems bring a few other packages.
@pytest.mark.skipif(
    sys.platform != "linux" or sys.version_info[:2] != (3, 11), reason="pinned for Linux and 3.11"
)
def test_constraints_pin_everything_that_development_installs():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+", line) for line in lines)
    waiting = [Requirement(line) for line in FOR_USERS + EXTRAS["dev"]]
    seen = set()
    while waiting:
        wanted = waiting.pop()
        name = canonicalize_name(wanted.name)
        for extra in {"", *wanted.extras}:
            if name != "uncurse" and (name, extra) not in seen:
                seen.add((name, extra))
                waiting += [
                    needed
                    for needed in map(Requirement, requires(name) or [])
                    if not needed.marker or needed.marker.evaluate({"extra": extra})
                ]
    pinned = {canonicalize_name(line.partition("==")[0]) for line in lines}
    assert {name for name, _ in seen} - pinned == set()


@pytest.mark.parametrize(
    ("package", "use"),
    [
        ("distributed", lambda: workforce(1, None, "unused").__enter__()),
        ("optuna", lambda: uncurse.sweep("sqlite:///studies.db")),
    ],
)
def test_a_missing_extra_names_the_package_to_install(monkeypatch, package, use):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=f"pip install {package}$"):
        use()
