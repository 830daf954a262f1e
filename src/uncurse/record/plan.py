"""Read a plan: a TOML file that holds a job's options."""

import tomllib
from pathlib import Path
from typing import Any

from uncurse.errors import InputError


def read_plan(path: Path, job: str) -> dict[str, Any]:
    """The plan's entries, apart from `job`, which must name this job if it is there."""
    try:
        entries = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the plan {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The plan {path} is not UTF-8 text, which TOML requires.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The plan {path} is not valid TOML: {error}.") from None
    if not entries:
        raise InputError(f"The plan {path} holds no options.")
    intended = entries.pop("job", job)
    if intended != job:
        raise InputError(f"The plan {path} is for '{intended}', not for '{job}'.")
    return entries
