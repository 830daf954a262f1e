"""The size of a workbook's sheets, found before they are loaded.

calamine loads a sheet as one rectangle and refuses only those of over 100,000,000 cells. Below
that, a stray cell far away takes up to 3 GB, and ends the process if there is less. A scan of the
bytes costs a tenth of the reading time, and openpyxl twice the whole of it.
"""

import re
import struct

_FILLED = rb'c r="(%b)(%b)"[^>/]*>(?!</(?:\w+:)?c>)'
_BINARY_SIZE = re.compile(rb"\x94\x01\x10.{4}(.{4}).{4}(.{4})", re.DOTALL)
_OPEN_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^>]*)")
_REPEATED = re.compile(rb'-repeated="(\d{1,18})"')


def xlsx_area(sheet: bytes) -> int:
    """The cells from A1 to the furthest value, or 0 if no column is past Z: that always fits."""
    # The size that a sheet states may be absent, and counts cells that are only formatted.
    wide = {cell[1] for cell in re.finditer(_FILLED % (rb"[A-Z]{2,3}", rb"\d+"), sheet)}
    if not wide:
        return 0
    letters = max(wide, key=lambda each: (len(each), each))
    columns: int = sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))
    low = re.finditer(_FILLED % (rb"[A-Z]+", rb"\d{4,9}"), sheet)
    return columns * max((int(cell[2]) for cell in low), default=0)


def ods_area(content: bytes) -> int:
    """OpenDocument writes a run of equal rows or cells once, with their number."""
    area = rows = columns = widest = 0
    for tag in _OPEN_TAG.finditer(content):
        times = int(repeated[1]) if (repeated := _REPEATED.search(tag[2])) else 1
        if tag[1] == b"table":
            rows = widest = 0
        elif tag[1] == b"table-row":
            rows, columns = rows + times, 0
        else:
            columns += times
            if b"office:value" in tag[2]:
                widest = max(widest, columns)
                area = max(area, rows * widest)
    return area


def xlsb_area(sheet: bytes) -> int:
    stated = _BINARY_SIZE.search(sheet, 0, 4096)
    rows, columns = struct.unpack("<II", stated[1] + stated[2]) if stated else (0, 0)
    return int(rows + 1) * int(columns + 1)
