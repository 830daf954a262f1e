"""Machine code on disk. Each `start` stands for a new process."""

import errno
import importlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numba
import pytest

from uncurse.stats import compiled

SOURCES = {
    "constants": "OFFSET = 1\n",
    "steps": """
from numba.extending import register_jitable
from kernels.constants import OFFSET

@register_jitable
def shifted(x):
    return x + OFFSET
""",
    "entry": """
from kernels import steps
from uncurse.stats.compiled import compiled

@compiled
def run(x):
    return 10 * steps.shifted(x)
""",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    (tmp_path / "kernels").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / "kernels" / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(compiled, "user_cache_path", lambda name: tmp_path / "home" / name)
    compiled._warn_once.cache_clear()
    return tmp_path / "kernels"


def start():
    for name in [name for name in sys.modules if name.partition(".")[0] == "kernels"]:
        del sys.modules[name]
    compiled.source_stamp.cache_clear()
    compiled._sources.cache_clear()
    compiled._started = time.time()
    return importlib.import_module("kernels.entry").run


def answer():
    """The value at 1, and where its code came from."""
    run = start()
    return run(1), "disk" if run.stats.cache_hits else "compiler"


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def refuse_writes(monkeypatch, folder, code):
    """A full disk still lets an empty file be made, and fails later."""
    owner, name = (os, "replace") if code == errno.ENOSPC else (tempfile, "TemporaryFile")
    write = getattr(owner, name)

    def refusing(*paths, **options):
        if Path(options.get("dir") or paths[0]).is_relative_to(folder):
            raise OSError(code, os.strerror(code))
        return write(*paths, **options)

    monkeypatch.setattr(owner, name, refusing)


def test_a_changed_constant_or_callee_in_another_file_compiles_afresh(package):
    assert [answer(), answer()] == [(20, "compiler"), (20, "disk")]
    edit(package / "constants.py", "1", "2")
    assert answer() == (30, "compiler")
    edit(package / "steps.py", "x +", "x -")
    assert answer() == (-10, "compiler")


@pytest.mark.parametrize(
    ("statement", "offset"),
    [
        ("import kernels.constants", "kernels.constants.OFFSET"),
        ("from .constants import OFFSET as SHIFT", "SHIFT"),
        ("from kernels import (\n    constants,  # The offset.\n)", "constants.OFFSET"),
        ("from kernels import OFFSET", "OFFSET"),
    ],
)
def test_every_form_of_import_is_followed(package, statement, offset):
    (package / "__init__.py").write_text("from kernels.constants import OFFSET\n")
    edit(package / "steps.py", "x + OFFSET", f"x + {offset}")
    edit(package / "steps.py", "from kernels.constants import OFFSET", statement)
    assert answer() == (20, "compiler")
    edit(package / "constants.py", "1", "2")
    assert answer() == (30, "compiler")


def test_an_edit_elsewhere_keeps_the_code(package):
    (package / "other.py").write_text("SIZE = 1\n")
    (package / "__init__.py").write_text("from kernels.other import SIZE\n")
    answer()
    edit(package / "other.py", "1", "2")
    assert answer() == (20, "disk")


def test_an_edit_between_two_imports_leaves_no_stale_code(package):
    start()
    del sys.modules["kernels.entry"]
    compiled.source_stamp.cache_clear()
    time.sleep(0.02)  # A file's clock is coarser than the process's.
    edit(package / "constants.py", "1", "2")
    assert importlib.import_module("kernels.entry").run(1) == 20
    assert answer() == (30, "compiler")


def test_numbas_setting_is_left_as_it_was(package):
    start()
    assert numba.config.CACHE_DIR == ""


def test_a_process_that_outlives_an_upgrade_leaves_no_stale_code(package):
    old = start()
    edit(package / "constants.py", "1", "2")
    assert old(1) == 20
    assert answer() == (30, "compiler")


def test_each_cpu_and_each_signature_has_its_own_code(package, monkeypatch):
    answer()
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(compiled, "get_host_cpu_name", lambda: "another")
        assert answer() == (20, "compiler")
    assert start()(0.25) == 12.5
    assert answer() == (20, "disk")


@pytest.mark.parametrize("harm", ["emptied", "cut"])
@pytest.mark.parametrize("kind", ["*.nbc", "*.nbi"])
def test_a_damaged_file_is_replaced(package, kind, harm):
    answer()
    (path,) = package.rglob(kind)
    path.write_bytes({"emptied": b"", "cut": path.read_bytes()[:100]}[harm])
    assert [answer(), answer()] == [(20, "compiler"), (20, "disk")]


def test_a_read_only_installation_uses_what_it_holds_and_then_the_home(package, monkeypatch):
    answer()
    refuse_writes(monkeypatch, package, errno.EROFS)
    assert answer() == (20, "disk")
    edit(package / "constants.py", "1", "2")
    assert [answer(), answer()] == [(30, "compiler"), (30, "disk")]
    assert len(list((package.parent / "home").rglob("*.nbc"))) == 2


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EACCES], ids=["full", "read-only"])
def test_with_nowhere_to_write_it_still_runs_and_names_the_cure(package, monkeypatch, caplog, code):
    refuse_writes(monkeypatch, package.parent, code)
    assert answer() == answer() == (20, "compiler")
    assert ["NUMBA_CACHE_DIR" in message for message in caplog.messages] == [True]
    assert not list(package.parent.rglob("*.nb*"))


def test_two_processes_may_compile_at_once_for_a_third(package):
    def launch(call):
        code = f"from kernels.entry import run; print({call}, len(run.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(package.parent / "shared")}
        command = [sys.executable, "-c", code]
        return subprocess.Popen(
            command, cwd=package.parent, env=environment, stdout=subprocess.PIPE
        )

    racing = [launch("run(1)"), launch("run(2)")]
    assert [each.communicate()[0].split()[0] for each in racing] == [b"20", b"30"]
    assert launch("run(1)").communicate()[0].split() == [b"20", b"1"]
