"""Tell one of our own results from a user's data, for the jobs that take either."""

import os
from pathlib import Path
from typing import Any

from uncurse.errors import InputError
from uncurse.findings import Findings
from uncurse.record.folder import ARCHIVE
from uncurse.result import Result, load


def earlier_mmm(source: Any) -> Findings | None:
    """The findings of `mmm`, if `source` is a result or the folder of one."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if path.suffix == Path(ARCHIVE).suffix or (path / ARCHIVE).is_file():
            source = load(path)
    if not isinstance(source, Result):
        return None
    if source.job != "mmm":
        raise InputError(f"This is a result of `{source.job}`; only one of `mmm` can be used here.")
    return source.findings
