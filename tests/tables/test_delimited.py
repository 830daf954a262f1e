import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from uncurse.errors import InputError
from uncurse.tables import limits, read_table

HEADER = "date,région,spend\n"
ROWS = "2024-01-01,Köln,10.5\n2024-01-08,Zürich,20\n2024-01-15,Köln,30\n"
CLEAN = HEADER + ROWS


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("data.csv", content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", separator) for separator in [";", "\t", "|", " , ", "   "]),
        *(CLEAN.replace("\n", end) for end in ["\r\n", "\r", "\r\r\n", ",\n", "\n\n", "\n,,\n"]),
        *(CLEAN.encode(code) for code in ["utf-8-sig", "utf-16", "utf-16-le", "utf-32"]),
        *(pack(CLEAN.encode()) for pack in [gzip.compress, bz2.compress, lzma.compress, zipped]),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",Köln", ', "Köln"'),
        pa.compress(CLEAN.encode(), "zstd", asbytes=True),
        CLEAN.rstrip(),
        CLEAN + "\x1a",
        CLEAN.replace("20\n", "20\n   \n"),
        "sep=~\n" + CLEAN.replace(",", "~"),
        f"```csv\n{CLEAN}```\n",
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
        "," + HEADER + "".join(f"{at},{line}\n" for at, line in enumerate(ROWS.splitlines())),
    ],
)
def test_ways_of_saving_change_nothing(saved, content):
    table = saved(content)
    assert table.fingerprint() == saved(CLEAN).fingerprint()
    assert table.numbers("spend").tolist() == [10.5, 20, 30]
    assert not table.caveats


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Weekly report\n\n" + CLEAN, "title_rows"),
        ("Weekly report,,\n,,\n" + CLEAN, "title_rows"),
        ("Spend, by week, in euros\n\n" + CLEAN, "title_rows"),
        ("Account:,Shop\nFrom,2024-01-01\n" + CLEAN, "title_rows"),
        ("# made today\n" + CLEAN, "title_rows"),
        (",Where,Money\n" + CLEAN, "title_rows"),
        (HEADER + ",,EUR\n" + ROWS, "rows_left_out"),
        (CLEAN + "Total,,60.5\n", "rows_left_out"),
        (CLEAN + ",Grand total,60.5\n", "rows_left_out"),
        (CLEAN + ",,60.5\n", "rows_left_out"),
        (HEADER + ",,60.5\n" + ROWS, "rows_left_out"),
        (CLEAN + "Sum,,60.5\nAverage,,20.17\n\nSource: finance\n", "rows_left_out"),
        (CLEAN + "\nExported,2024-02-01\n", "rows_left_out"),
        (CLEAN.replace("20\n", "20\n" + HEADER), "rows_left_out"),
    ],
)
def test_rows_that_are_not_data_are_left_out_and_mentioned(saved, text, code):
    table = saved(text)
    assert table.fingerprint() == saved(CLEAN).fingerprint()
    assert [caveat.code for caveat in table.caveats] == [code]


@pytest.mark.parametrize("last", ["mean,0.9", "Total Recall,0.4", "d,", ",0.3"])
def test_a_last_row_that_only_looks_odd_is_data(saved, last):
    assert len(saved(f"pooling,score\na,0.1\nb,0.5\nc,0.2\n{last}\n")) == 4


def test_a_failed_last_trial_below_an_empty_row_is_data(saved):
    assert len(saved("name,score,rate\nr1,.5,.1\n\nr2,.7,.2\nr3,,\n")) == 3


def test_a_failed_first_row_is_data(saved):
    table = saved("name,score\na,failed\nb,0.5\nc,0.2\n")
    assert (table.columns, len(table)) == (("name", "score"), 3)


def test_a_total_in_the_middle_is_mentioned(saved):
    table = saved("arm,n\na,1\nTotal,3\nb,2\n")
    table.labels("arm")
    assert "row 3: 'Total' was read as data" in table.caveats[0].message


def test_rows_are_numbered_as_in_the_file(saved):
    with pytest.raises(InputError, match="row 7: 'x'"):
        saved("Title\n\na,b\n1,2\n\n3\n5,x\n7,8\n").numbers("b", missing="keep")


@pytest.mark.parametrize(
    "text",
    [
        "p\n0.01\n\n0.04\n\n",
        'p\n0,01\n""\n0,04\n',
        ",p\n0,0.01\n1,\n2,0.04\n",
        "p\n0,01\nNA\n0,04\n",
    ],
)
def test_a_single_column_keeps_its_missing_values(saved, text):
    np.testing.assert_array_equal(saved(text).numbers("p", missing="keep"), [0.01, np.nan, 0.04])


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("model,2023,2024\na,51,62\nb,73,84\n", ("model", "2023", "2024")),
        ("0,1,2\n0.5,0.6,0.7\n", ("0", "1", "2")),
        ("0.1,0.01\n1,0\n0,1\n", ("0.1", "0.01")),
        ("a,28.4,14.9\nb,7.9,10.2\n", ("column_1", "column_2", "column_3")),
        ("0.01\n0.04\n", ("column_1",)),
        ("a,,a\n1,2,3\n", ("a#1", "column_2", "a#2")),
        ('"TV\nspend", b \n1,2\n', ("TV spend", "b")),
        ('"a" "b"\n"1" 5 7\n"2" 6 8\n', ("a", "b")),
        ("model,128,256,512\na,55,61,70\n", ("model", "128", "256", "512")),
        ("name,tags\nx,1;2\ny,3;4\nz,5;6\n", ("name", "tags")),
        ("From,2024-01-01\nTo,2024-02-01\nRows,1\n\nday,y\n2024-01-01,5\n", ("day", "y")),
        ("name,score\n\nA,failed\nC,0.5\nD,0.6\n", ("name", "score")),
        ("truth,guess\ncat,dog\ndog,dog\n", ("truth", "guess")),
    ],
)
def test_headers(saved, text, columns):
    assert saved(text).columns == columns


@pytest.mark.parametrize("sign", "£€¥")
def test_currency_signs_in_the_windows_code_page(saved, sign):
    assert saved(f"a,b\nx,{sign}12\ny,{sign}5\n".encode("cp1252")).is_money("b")


def test_a_cell_may_hold_a_whole_document(saved):
    assert saved(f"answer,score\n{'word ' * 50_000},1\nno,0\n").numbers("score").tolist() == [1, 0]


@pytest.mark.parametrize("above", [0, 500])
@pytest.mark.parametrize("cell", ["x" * 5_000_000, '"' + "a, b " * 1_000_000 + '"'], ids=len)
def test_a_line_of_five_megabytes(saved, cell, above):
    table = saved("answer,score\n" + "no,0\n" * above + f"{cell},1\nno,0\n")
    assert table.numbers("score").tolist() == [0] * above + [1, 0]


def test_line_breaks_in_cells_across_many_blocks(saved):
    rows = "".join(f'{at},"one,1\n2,two\n3,three"\n' for at in range(200_000))
    table = saved("n,text\n" + "0,plain\n" * 100 + rows)
    np.testing.assert_array_equal(table.numbers("n")[100:], np.arange(200_000))


def test_a_late_line_over_the_limit_is_refused_as_such(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 3_000_000)
    with pytest.raises(InputError, match="bytes in a line"):
        saved("answer,score\n" + "no,0\n" * 500 + "x" * 7_000_000 + ",1\n")


def test_short_rows_are_padded_and_mentioned(saved):
    table = saved("a,b,c\n1,2,3\n4,5\n7,8,9\n")
    np.testing.assert_array_equal(table.numbers("c", missing="keep"), [3, np.nan, 9])
    assert table.caveats[0].code == "short_rows"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("a,b\n", "no rows of data"),
        ("a,b\n\n\n", "no rows of data"),
        ("a,b\nx,2\ny,1,234\nz,4\n", "row 3 has more cells than the header's 2"),
        ("a,b,c\nx,2,\ny,1,234,\nz,4,\n", "row 3 has more cells"),
        ("a,b\n1,1,5\n2,2,5\n", "row 2 has more cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3: a quote is opened"),
        ('a,b\n"oops,2\nx,3\n"again,4\ny,5\n', "line 2: a quote is opened"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not readable text"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot be read"),
        ("<html><table><tr><td>a,b</td></tr>\n</table>", "holds HTML"),
        ('<?xml version="1.0"?>\n<Workbook/>', "holds XML"),
        ("a,b\n1,é\n2,é".encode()[:-1], "line 3 .* cut short"),
        (b"PK\3\4 cut short", "cannot be read"),
    ],
)
def test_refusals(saved, content, message):
    with pytest.raises(InputError, match=message):
        saved(content)


def test_a_wrong_path_gets_the_nearest_file(saved, tmp_path):
    saved(CLEAN)
    with pytest.raises(InputError, match=r"no file .*Did you mean 'data.csv'"):
        read_table(tmp_path / "dta.csv")
    with pytest.raises(InputError, match="cannot be read"):
        read_table(tmp_path)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS", "MAX_TEXT_BYTES"])
def test_limits(saved, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(InputError, match="over the limit of 100"):
        saved(gzip.compress((b"1," * 200 + b"\n") * 200))


def test_a_file_of_many_blocks(saved):
    rows = [f"r{at},{at}.5" for at in range(200_000)]
    rows[150_000] = "short"
    table = saved("a,b\n" + "\n".join(rows) + "\nTotal,1\n")
    with pytest.raises(InputError, match="row 150002: the empty cell"):
        table.numbers("b")
    assert table.numbers("b", missing="keep")[-1] == 199_999.5


SHARED_FILE = {
    "derandomize": True,
    "deadline": None,
    "suppress_health_check": [HealthCheck.function_scoped_fixture],
}


@settings(max_examples=80, **SHARED_FILE)
@given(
    st.lists(
        st.tuples(st.text('ab,;" \n|', max_size=6), st.floats(-1e9, 1e9)), min_size=1, max_size=8
    ),
    st.sampled_from(",;\t|"),
)
def test_what_a_csv_writer_wrote_reads_back(saved, rows, separator):
    rows = [(f"x{label}x", value) for label, value in rows]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("label", "value"), *rows])
    table = saved(text.getvalue(), decimal=".")
    assert table.numbers("value").tolist() == [value for _, value in rows]


@settings(max_examples=200, **SHARED_FILE)
@given(st.lists(st.sampled_from([*',,;\n\n\r" 01a-', "Total", "1.5", "# "]), max_size=25))
def test_any_text_is_read_or_refused(saved, pieces):
    try:
        table = saved("".join(pieces))
    except InputError as error:
        assert "data.csv" in str(error)
    else:
        assert table.columns and all(
            len(table.labels(name)) == len(table) for name in table.columns
        )


def test_an_odd_first_number_is_not_a_row_of_units(saved):
    rest = ",a\n0.5,b\n0.75,c\n"
    wide = "0.25".translate({narrow: narrow + 0xFEE0 for narrow in range(0x21, 0x7F)})
    for cell, value in ((wide, 0.25), ("inf", np.inf)):
        table = saved(f"score,name\n{cell}{rest}")
        assert table.numbers("score", infinite=True).tolist() == [value, 0.5, 0.75]
    with pytest.raises(InputError, match="row 2: '#DIV/0!'"):
        saved(f"score,name\n#DIV/0!{rest}").numbers("score")
