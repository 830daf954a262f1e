"""A text file's bytes, as the UTF-8 that Arrow reads."""

import codecs
import re

import chardet

from uncurse.errors import InputError
from uncurse.findings import Caveat
from uncurse.tables.text import quoted

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ESCAPE, _DOS_END = b"\x1b", b"\x1a"
"""Of a terminal's colour code, and of an old export: no signs of a binary file."""
_CHOICES = "cp1250, cp1251, cp932 (Shift-JIS), gbk or mac-roman"


def as_utf8(name: str, content: bytes, encoding: str | None) -> tuple[bytes, tuple[Caveat, ...]]:
    """`encoding` is the code page of a file that is not Unicode."""
    # A table holds too few words to tell code pages apart: offered several, detectors garble
    # a fifth or more of Western files.
    page = encoding or "cp1252"
    try:
        codecs.lookup(page)
        found = chardet.detect(
            content.replace(_ESCAPE, b" ").replace(_DOS_END, b" "),
            max_bytes=len(content) + 1,
            include_encodings=[*_UNICODE, page],
            no_match_encoding=page,
            compat_names=False,
        )["encoding"]
    except (LookupError, ValueError) as error:
        raise InputError(f"The option `encoding` is a name such as {_CHOICES}.") from error
    if found is None:
        raise InputError(
            f"{name} is not readable text, a workbook or Parquet: it is of another format, or "
            "full of control characters. Save it as CSV."
        )
    cure = f"set the option `encoding` to its code page, such as {_CHOICES}, or save it as UTF-8."
    try:
        text = content.decode(found)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        cure = "the file is cut short or damaged." if found in _UNICODE else cure
        raise InputError(f"{name}, line {line} is not text in {found}: {cure}") from error
    if encoding or found in _UNICODE or not (sign := re.search(r"[^\0-\x7f]", text)):
        return text.encode(), ()
    around = re.split(r'[,;|"\t\r\n]', text[max(sign.start() - 20, 0) : sign.end() + 20])
    cell = next(cell for cell in around if not cell.isascii())
    message = (
        f"{name} is not Unicode and was read as Windows-1252, which gives {quoted(cell)}. "
        f"If that is garbled, {cure}"
    )
    return text.encode(), (Caveat("encoding", message),)
