"""A scenario for the user to edit."""

import tempfile
from itertools import count
from pathlib import Path

import pandas as pd
import pyarrow as pa

from uncurse.errors import InputError
from uncurse.jobs.forecast.options import Options
from uncurse.record.disk import explained, removed_on_failure
from uncurse.record.exports import write_arrow_csv


def write_template(table: pd.DataFrame, options: Options) -> Path:
    """Under the first name that holds nothing else: an earlier one may have been edited."""
    wanted = options.template or Path(options.out or ".").expanduser() / "scenario.csv"
    with explained(f"Cannot write {wanted}", "Name another place as `template`."):
        with tempfile.TemporaryDirectory() as scratch:
            staged = Path(scratch, "scenario.csv")
            write_arrow_csv(pa.Table.from_pandas(table, preserve_index=False), staged)
            text = staged.read_bytes()
        wanted.parent.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            path = wanted if number == 1 else wanted.with_stem(f"{wanted.stem}_{number}")
            if path.is_file() and path.read_bytes() == text:
                break
            if not path.exists():
                with path.open("xb") as file, removed_on_failure(path):
                    file.write(text)
                break
            if options.template:
                raise InputError(f"{path} exists, and may hold your work. Name another `template`.")
    return path
