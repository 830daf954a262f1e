from datetime import date

import openpyxl
import pandas as pd
import pytest
from workbooks import binary_workbook, open_document, rewritten

from uncurse.errors import InputError
from uncurse.tables import read_table


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_a_workbook_with_a_cover_a_title_and_typed_numbers(workbook):
    rows = [["Spend"], [], [None, "day", "x"], [None, date(2024, 1, 1), 1.234]]
    rows += [[None, "15/01/2024", "1.000,5"], [None, 45320, 7], [None, "Total", 1008.734]]
    table = read_table(workbook(Notes=[["Made by finance"]], Data=rows))
    assert table.numbers("x").tolist() == [1.234, 1000.5, 7]
    assert table.dates("day").tolist() == [date(2024, 1, day) for day in (1, 15, 29)]
    assert table.place("x", 1) == "book.xlsx (sheet 'Data'), column 'x', row 5"
    assert [each.code for each in table.caveats] == ["other_sheets", "title_rows", "rows_left_out"]


def test_sheets_that_look_alike_must_be_chosen(workbook):
    path = workbook(UK=[["x"], [5]], US=[["x"], [6]])
    with pytest.raises(InputError, match="`sheet`"):
        read_table(path)
    with pytest.raises(InputError, match="Did you mean 'US'"):
        read_table(path, sheet="USA")
    assert [read_table(path, sheet=sheet).numbers("x")[0] for sheet in ("us", 1)] == [6, 5]


def test_a_far_stray_cell_is_refused_but_far_formatting_is_not(workbook):
    book = openpyxl.load_workbook(path := workbook(Data=[["x"], [5]]))
    book.active["XFD1000000"].number_format = "0.00"
    book.save(path)
    assert len(read_table(path)) == 1
    book.active["XFD1000000"] = 1
    book.save(path)
    with pytest.raises(InputError, match="cells in a sheet"):
        read_table(path)


def test_open_document_and_binary_workbooks(saved):
    cells = {(0, 0): "Title", (2, 0): "arm", (2, 1): "x", (3, 0): "a", (3, 1): 1.234}
    for content in open_document([["arm", "x"], ["a", 1.234]]), binary_workbook(cells):
        assert saved(content).numbers("x").tolist() == [1.234]


def test_an_error_cell_is_named_as_in_text(workbook):
    table = read_table(workbook(Data=[["x", "y"], [1, "#N/A"], ["#DIV/0!", 2]]))
    assert table.numbers("y", missing="keep")[1] == 2
    with pytest.raises(InputError, match="row 3: '#DIV/0!' is a spreadsheet error"):
        table.numbers("x", missing="keep")


@pytest.mark.parametrize("saved_as", [b"<v></v>", b"<v/>", b"<v>0</v>"])
def test_a_formula_that_was_never_calculated_is_neither_zero_nor_missing(workbook, saved_as):
    path = with_result(workbook(Data=[["x", "y"], [1, "=A2*2"], [2, 4]]), saved_as)
    assert read_table(path).numbers("x").tolist() == [1, 2]
    with pytest.raises(InputError, match="row 2: '#NEVER CALCULATED!'"):
        read_table(path).numbers("y", missing="keep")


def test_a_calculated_formula_gives_its_value_even_if_that_is_zero(workbook):
    path = with_result(workbook(Data=[["x", "y"], [1, "=A2-1"], [2, 4]]), b"<v>0</v>")
    assert read_table(rewritten(path, b'fullCalcOnLoad="1"', b"")).numbers("y").tolist() == [0, 4]


def with_result(path, result):
    """openpyxl spells an empty result in two ways, by the XML library that it finds."""
    return rewritten(path, b"</f>(<v ?/>|<v></v>)", b"</f>" + result)


def test_merged_labels_hold_for_each_row_and_merged_amounts_do_not(tmp_path):
    frame = pd.DataFrame({"test": [1, 1, 2, 2], "arm": list("abab"), "cost": [5, 6, 7, 8]})
    frame.set_index(["test", "arm"]).to_excel(path := tmp_path / "book.xlsx")
    assert read_table(path).fingerprint() == read_table(frame).fingerprint()
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("C2:C3")
    book.save(path)
    with pytest.raises(InputError, match="row 3: the empty cell"):
        read_table(path).numbers("cost")


def test_merged_labels_of_an_open_document_hold_for_each_row_too(tmp_path):
    rows = [["arm", "test"], ["a", "first"], ["b", "below"], ["a", "second"]]
    (path := tmp_path / "book.ods").write_bytes(open_document(rows))
    space = b'xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0" xmlns:office="office"'
    rewritten(path, b'table:name="Data"', rb"\g<0> " + space)
    rewritten(path, b'"first"', rb'\g<0> table:number-rows-spanned="2"')
    rewritten(path, b'<[^<]*"below"[^>]*></[^>]*>', b"<table:covered-table-cell/>")
    assert read_table(path).labels("test").tolist() == ["first", "first", "second"]


def test_a_header_of_two_rows_with_merged_cells(workbook):
    rows = [["week", "Spend", None], [None, "tv", "radio"], [1, 5, 6], [2, 7, 8]]
    book = openpyxl.load_workbook(path := workbook(Data=rows))
    book.active.merge_cells("A1:A2")
    book.active.merge_cells("B1:C1")
    book.save(path)
    assert read_table(path).columns == ("week", "tv", "radio")
