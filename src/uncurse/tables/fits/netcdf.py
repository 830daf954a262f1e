"""ArviZ's NetCDF files.

xarray decodes them. h5py finds the variables: a fit has dozens, of which few are needed, and xarray
takes 4 to 16 times as long to open them all.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from uncurse.errors import InputError, check_limit
from uncurse.tables.fits.labelled import Group, Labelled, Saved, as_labels
from uncurse.tables.fits.objects import from_object

MOST_VALUES = 2**29
"""In one variable: 4 GB of doubles."""

_CODING = ("units", "_FillValue", "scale_factor", "add_offset")
_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable"


@contextmanager
def open_netcdf(path: Path, name: str) -> Iterator[Saved]:
    if not h5py.is_hdf5(path):
        yield Saved(name, {"posterior": classic_variables(path.read_bytes(), name)})
        return
    # Given a stream, HDF5 takes no lock, so a file that a notebook still has open can be read.
    with path.open("rb") as stream, h5py.File(stream, "r") as file:
        groups = {
            key: _variables(item, name)
            for key, item in file.items()
            if isinstance(item, h5py.Group)
        }
        attributes = {key: _text(value) for key, value in file.attrs.items()}
        yield Saved(name, groups or {"posterior": _variables(file, name)}, attributes)


def _variables(group: h5py.Group, name: str) -> Group:
    labels_of = cache(lambda scale: as_labels(_decoded(scale)))
    return {
        key: partial(_read, item, f"{name}: '{key}'", labels_of)
        for key, item in group.items()
        if isinstance(item, h5py.Dataset) and not item.is_scale
    }


def _read(
    dataset: h5py.Dataset, place: str, labels_of: Callable[[h5py.Dataset], NDArray[np.str_]]
) -> Labelled:
    check_limit(place, dataset.size, MOST_VALUES, "values", "Save fewer draws.")
    dims, labels = [], {}
    for axis, scales in enumerate(dataset.dims):
        dims.append(scales[0].name.rpartition("/")[2] if len(scales) else f"axis {axis}")
        if len(scales) and not _text(scales[0].attrs.get("NAME", "")).startswith(_BARE_DIMENSION):
            labels[dims[-1]] = labels_of(scales[0])
    return Labelled(_decoded(dataset), tuple(dims), labels)


def _decoded(dataset: h5py.Dataset) -> NDArray[Any]:
    """What stored values stand for under the CF conventions: dates, packed numbers and gaps."""
    values = np.asarray(dataset[()])
    coding = {key: np.ravel(dataset.attrs[key])[0] for key in _CODING if key in dataset.attrs}
    coding = {key: _text(each) if key == "units" else each for key, each in coding.items()}
    if values.dtype != "S1" and pd.isna(list(coding.values())).all():
        return values
    import xarray

    stored = xarray.Dataset(
        {"values": ([f"axis {at}" for at in range(values.ndim)], values, coding)}
    )
    return xarray.decode_cf(stored, decode_timedelta=False)["values"].to_numpy()


def classic_variables(content: bytes, name: str) -> Group:
    """Those of a NetCDF-3 dataset, which has no groups."""
    import xarray

    try:
        dataset = xarray.load_dataset(io.BytesIO(content), engine="scipy", decode_timedelta=False)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{name} is damaged, or is no NetCDF file.") from error
    return from_object(dataset, name).groups["posterior"]


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
