"""The example in docs/architecture.md is a working job."""

import re
from pathlib import Path

import uncurse
from uncurse import jobs
from uncurse.report import pages

GUIDE = Path(__file__).parents[1] / "docs" / "architecture.md"


def test_the_guide_adds_a_job(tmp_path, monkeypatch, toy_table):
    files = dict(re.findall(r"```python\n# src/uncurse/(\S+)\n(.*?)```", GUIDE.read_text(), re.S))
    for name, code in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(code)
    monkeypatch.setattr(jobs, "__path__", [*jobs.__path__, str(tmp_path / "jobs")])
    monkeypatch.setattr(pages, "__path__", [*pages.__path__, str(tmp_path / "report/pages")])
    registry = {}
    exec(files["jobs/registry.py"], registry)

    registry["halve"](toy_table, claim="value", out=tmp_path / "out")
    result = uncurse.load(tmp_path / "out")
    assert result.table["estimate"].tolist() == [3, 5, 1]
    assert "Row 1 claims most." in repr(result)
    assert list(result.charts) == ["slopes"]
