"""ArviZ's NetCDF files. They are HDF5, and reading them as such is far quicker than xarray."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from uncurse.tables.fits.labelled import Group, Labelled, Saved, as_labels
from uncurse.tables.limits import check_limit

MOST_VALUES = 2**29
"""In one variable: 4 GB of doubles."""

_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable"


@contextmanager
def open_netcdf(path: Path, name: str) -> Iterator[Saved]:
    # Without a lock, a file that a notebook still has open can be read.
    with h5py.File(path, "r", locking=False) as file:
        groups = {
            key: _variables(item, name)
            for key, item in file.items()
            if isinstance(item, h5py.Group)
        }
        attributes = {key: _text(value) for key, value in file.attrs.items()}
        yield Saved(name, groups or {"posterior": _variables(file, name)}, attributes)


def _variables(group: h5py.Group, name: str) -> Group:
    return {
        key: partial(_read, item, f"{name}: '{key}'")
        for key, item in group.items()
        if isinstance(item, h5py.Dataset) and not item.is_scale
    }


def _read(dataset: h5py.Dataset, place: str) -> Labelled:
    check_limit(place, dataset.size, MOST_VALUES, "values", "Save fewer draws.")
    dims, labels = [], {}
    for axis, scales in enumerate(dataset.dims):
        dims.append(scales[0].name.rpartition("/")[2] if len(scales) else f"axis {axis}")
        if len(scales) and not _text(scales[0].attrs.get("NAME", "")).startswith(_BARE_DIMENSION):
            labels[dims[-1]] = as_labels(_decoded(scales[0]))
    return Labelled(_decoded(dataset), tuple(dims), labels)


def _decoded(dataset: h5py.Dataset) -> NDArray[Any]:
    if h5py.check_string_dtype(dataset.dtype):
        return np.asarray(dataset.asstr("utf-8", "replace")[()])
    values = np.asarray(dataset[()])
    unit, since, origin = _text(dataset.attrs.get("units", "")).partition(" since ")
    if since:
        start = pd.Timestamp(origin).tz_localize(None).to_datetime64()
        return np.asarray(start + pd.Timedelta(f"1 {unit}").to_timedelta64() * values)
    return values


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
