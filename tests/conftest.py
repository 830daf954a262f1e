"""Settings and fixtures for every test."""

import os
import shutil
import subprocess
from dataclasses import dataclass

import pytest
import toy
from hypothesis import HealthCheck, settings

settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")


@pytest.fixture
def toys(monkeypatch):
    """The toy jobs, registered for one test."""
    toy.register(lambda *arguments: monkeypatch.setattr(*arguments, raising=False))
    return toy


@pytest.fixture
def toy_table(tmp_path):
    path = tmp_path / "toys.csv"
    path.write_text("label,value\ntv,6\nsearch,10\nradio,2\n")
    return path


@dataclass(frozen=True)
class Visit:
    dom: str
    """The page once its scripts have run."""
    console: list[str]
    """Errors and warnings. A report's policy turns any request into one of these."""


@pytest.fixture
def browse(tmp_path):
    """Open an HTML file in Chromium."""
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")

    def visit(path):
        command = [
            *(chromium, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
            *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
            *("--enable-logging=stderr", "--virtual-time-budget=30000", "--dump-dom"),
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={tmp_path / 'chromium'}",
        ]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            command.append("--no-sandbox")
        done = subprocess.run(
            [*command, path.as_uri()], capture_output=True, text=True, check=True, timeout=180
        )
        return Visit(done.stdout, [line for line in done.stderr.splitlines() if ":CONSOLE" in line])

    return visit


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time of day, and every worker must collect the same names."""
    return argname if isinstance(val, bytes) else None
