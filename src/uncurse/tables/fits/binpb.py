"""The file that Meridian's `save_meridian` writes: NetCDF-3 datasets within a protocol buffer."""

from pathlib import Path

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from uncurse.errors import InputError
from uncurse.tables.fits.labelled import Saved
from uncurse.tables.fits.netcdf import classic_variables

# Field numbers: MmmKernel.model, Any.value, MeridianModel.inference_data, and those within it.
_TO_INFERENCE_DATA = (2, 2, 14)
_POSTERIOR, _OTHER_GROUPS = 3, 4


def read_binpb(path: Path, name: str) -> Saved:
    try:
        message = path.read_bytes()
        for number in _TO_INFERENCE_DATA:
            (message,) = _fields(message, number)
        (posterior,) = _fields(message, _POSTERIOR)
        groups = {"posterior": classic_variables(posterior, name)}
        for entry in _fields(message, _OTHER_GROUPS):
            if _fields(entry, 1) == [b"sample_stats"]:
                groups["sample_stats"] = classic_variables(_fields(entry, 2)[0], name)
    except (DecodeError, IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged, or is not a Meridian model whose posterior was sampled."
        ) from error
    return Saved(name, groups)


def _fields(message: bytes, number: int) -> list[bytes]:
    """The nested messages or bytes under this field number, read without Meridian's schema."""
    fields = UnknownFieldSet(Empty.FromString(message))
    return [each.data for each in fields if each.field_number == number]
