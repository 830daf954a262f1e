"""What a zipped workbook's own files show and its reader does not."""

import fnmatch
import io
import re
import zipfile
from xml.etree import ElementTree

from uncurse.errors import InputError, check_limit
from uncurse.tables import limits
from uncurse.tables.sheet_areas import ods_area, xlsb_area, xlsx_area

_SHEETS = {
    "xl/worksheets/*.xml": xlsx_area,
    "xl/worksheets/*.bin": xlsb_area,
    "content.xml": ods_area,
}
_NO_RESULT = re.compile(rb"</f>(?!<v>[^<])")
"""Spares most sheets the parser, which would double their reading time."""
_MERGED_DOWN = re.compile(rb'number-rows-spanned="(?!1")')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_Cell = tuple[int, int]


def checked_workbook(name: str, archive: zipfile.ZipFile, content: bytes) -> bytes:
    """The workbook, with an error in each formula that a program wrote and nothing calculated."""
    size = sum(member.file_size for member in archive.infolist())
    cure = "Save it as CSV or Parquet."
    check_limit(name, size, limits.MAX_WORKBOOK_BYTES, "bytes, unpacked", cure)
    members = archive.namelist()
    stale = "xl/workbook.xml" in members and b"fullCalcOnLoad" in archive.read("xl/workbook.xml")
    marked = {}
    for pattern, area in _SHEETS.items():
        for member in fnmatch.filter(members, pattern):
            limits.check_sheet(name, area(sheet := archive.read(member)))
            if area is xlsx_area and (changed := _marked(sheet, stale)):
                marked[member] = changed
    if not marked:
        return content
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as mended:
        for member in dict.fromkeys(members):
            mended.writestr(member, marked.get(member) or archive.read(member))
    return copy.getvalue()


def _marked(sheet: bytes, stale: bool) -> bytes | None:
    if not (_NO_RESULT.search(sheet) or (stale and b"</f><v>0</v>" in sheet)):
        return None
    root = ElementTree.fromstring(sheet)
    formulas = [cell for cell in root.iterfind(".//{*}c") if cell.find("{*}f") is not None]
    # XlsxWriter saves a zero for every formula. A result that is the empty text has the type `str`.
    zeros = stale and all(cell.findtext("{*}v", "") in ("", "0") for cell in formulas)
    for cell in formulas:
        if cell.get("t") != "str" and (zeros or not cell.findtext("{*}v")):
            cell.set("t", "str")
            cell[:] = [value := ElementTree.Element("v")]
            value.text = "#NEVER CALCULATED!"
    return bytes(ElementTree.tostring(root))


def ods_merged(name: str, content: bytes, title: str) -> list[tuple[_Cell, _Cell]]:
    """The first and last (row, column) of each downward merge in an OpenDocument sheet."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        xml = archive.read("content.xml") if "content.xml" in archive.namelist() else b""
    if not _MERGED_DOWN.search(xml):
        return []
    merged, top = [], 0
    try:
        tables = ElementTree.fromstring(xml).iter(f"{_TABLE}table")
        sheets = (each for each in tables if each.get(f"{_TABLE}name") == title)
        for row in (row for sheet in sheets for row in sheet.iter(f"{_TABLE}table-row")):
            left = 0
            for cell in row:
                if (rows := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                    merged.append(((top, left), (top + rows - 1, left)))
                left += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            top += int(row.get(f"{_TABLE}number-rows-repeated", 1))
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{name} cannot be read: {error}.") from error
    return merged
