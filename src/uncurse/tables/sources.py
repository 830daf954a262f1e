"""The way in: a path or a frame, told apart by its content and not by its file name."""

import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from uncurse.errors import InputError, check_limit, suggestion
from uncurse.tables import limits
from uncurse.tables.columns import Columns
from uncurse.tables.delimited import read_delimited
from uncurse.tables.encodings import as_utf8
from uncurse.tables.frames import read_feather, read_frame, read_parquet
from uncurse.tables.grid import RawTable
from uncurse.tables.json_lines import STARTS_AS_JSON, read_json_lines
from uncurse.tables.sheet_files import checked_workbook
from uncurse.tables.table import Table
from uncurse.tables.workbooks import read_workbook

_ZIP, _OLD_EXCEL = b"PK\3\4", b"\xd0\xcf\x11\xe0"
_PACKED = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz"}
_KEPT_UNCOUNTED = 1 << 27
_TOO_LARGE = "Keep only the columns that the analysis needs, or save it as Parquet."


def read_table(
    source: Any,
    *,
    sheet: str | int | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
) -> Table:
    """Read a file, or a pandas, polars or Arrow frame.

    `sheet` is a workbook's sheet, by name or counted from 1. `decimal` ('.' or ',') and `dayfirst`
    settle cells such as 1.234 and 01/02/2024 where their own column does not. `encoding` is the
    code page of a text file that is not Unicode.
    """
    if isinstance(source, Table):
        return source
    if decimal not in (None, ".", ","):
        raise InputError(f"The option `decimal` is '.' or ',', not {decimal!r}.")
    if dayfirst not in (None, True, False):
        raise InputError(f"The option `dayfirst` is true or false, not {dayfirst!r}.")
    if isinstance(source, str | os.PathLike):
        grid = _read_file(Path(source).expanduser(), sheet, encoding)
    else:
        grid = read_frame(source)
    return Table(Columns(grid, decimal, dayfirst))


def _read_file(path: Path, sheet: str | int | None, encoding: str | None) -> RawTable:
    name = path.name
    try:
        with path.open("rb") as file:
            start = file.peek(16)
            if start.startswith(b"PAR1") and b"\x15" in start[4:5]:
                return read_parquet(name, path)
            if start.startswith(b"ARROW1\0"):
                return read_feather(name, path)
            content = _unpacked(path, file, start)
        if content.startswith(_ZIP):
            content = _unzipped(name, content)
    except FileNotFoundError as error:
        near = [other.name for other in path.parent.glob(f"*{path.suffix}") if other.is_file()]
        hint = suggestion(name, near) if near else ""
        hint = f" {hint}" if hint.startswith("Did") else ""
        raise InputError(f"There is no file {path}.{hint}") from error
    except (
        OSError,
        EOFError,
        NotImplementedError,  # A zip packed by a rare method.
        lzma.LZMAError,
        zlib.error,
        ParseError,
        zipfile.BadZipFile,
        pa.ArrowException,
    ) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}.") from error
    if content.startswith((_ZIP, _OLD_EXCEL)):
        return read_workbook(name, content, sheet)
    content, caveats = as_utf8(name, content, encoding)
    content = _without_wrapping(content)
    grid = (read_json_lines if STARTS_AS_JSON.match(content) else read_delimited)(name, content)
    return replace(grid, caveats=(*caveats, *grid.caveats))


def _without_wrapping(content: bytes) -> bytes:
    """Take off a Markdown fence, DOS's end mark, and the doubled return of Windows scripts."""
    if content.startswith(b"```"):
        content = re.sub(rb"(?m)^```\w*", b"", content)
    if b"\r\r\n" in content[:100_000]:
        content = content.replace(b"\r\r\n", b"\r\n")
    return content.removesuffix(b"\x1a")


def _unpacked(path: Path, file: io.BufferedReader, start: bytes) -> bytes:
    """The bytes of a file, decompressed."""
    size = os.fstat(file.fileno()).st_size
    check_limit(path.name, size, limits.MAX_TEXT_BYTES, "bytes", _TOO_LARGE)
    codec = next((codec for magic, codec in _PACKED.items() if start.startswith(magic)), None)
    if start[:3] == b"BZh" and start[4:10] == b"1AY&SY":
        codec = "bz2"
    if codec is None and size:
        # Without the size, a read that follows a peek copies the whole file once more.
        return file.read(size)
    content, counted = io.BytesIO(), not size
    for block in _blocks(path.name, file, codec):
        content.write(block)
        if content.tell() > _KEPT_UNCOUNTED and not counted:
            # A small file can unpack to any size, so count it before it fills the memory.
            with path.open("rb") as again:
                counted = all(_blocks(path.name, again, codec))
    return content.getvalue()


def _blocks(name: str, file: io.BufferedReader, codec: str | None) -> Iterator[bytes]:
    size = 0
    with lzma.open(file) if codec == "xz" else pa.input_stream(file, codec) as stream:
        while block := stream.read(1 << 20):
            size += len(block)
            check_limit(name, size, limits.MAX_TEXT_BYTES, "bytes, unpacked", _TOO_LARGE)
            yield block


def _unzipped(name: str, content: bytes) -> bytes:
    """The one file in an archive, or the archive itself if it is a workbook."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
            return checked_workbook(name, archive, content)
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not Path(member.filename).name.startswith(".")
        ]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise InputError(f"{name} must hold one file, without a password. Unpack it first.")
        size = members[0].file_size
        check_limit(name, size, limits.MAX_TEXT_BYTES, "bytes, unpacked", _TOO_LARGE)
        content = archive.read(members[0])
    if content.startswith(_ZIP):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return checked_workbook(name, archive, content)
    return content
