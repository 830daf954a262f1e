import gzip
import json

import numpy as np
import pytest

from uncurse.cli import main
from uncurse.errors import InputError

ROWS = [
    {"id": "007", "at": "2024-01-29T23:30:00-05:00", "m": {"auc": 1.234, "fold": {"n": 3}}},
    {"id": "Köln", "at": "2024-01-30T23:30:00-05:00", "m": {"auc": 1}, "ok": True},
    {"id": "7", "at": "2024-01-31T23:30:00-05:00", "m": {"auc": float("nan")}, "ok": False},
]


def lines(rows, end="\n"):
    return "".join(json.dumps(row, ensure_ascii=False) + end for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        lines(ROWS),
        lines(ROWS, "\r\n\r\n"),
        lines(ROWS).encode("utf-16"),
        gzip.compress(lines(ROWS).encode("utf-8-sig")),
        json.dumps(ROWS, indent=2),
        f"```jsonl\n{lines(ROWS)}```\n",
        lines(ROWS).replace('"auc": 1}', '"auc": "1"}'),
    ],
)
def test_nested_objects_become_dotted_columns(saved, content):
    table = saved(content)
    assert sorted(table.columns) == ["at", "id", "m.auc", "m.fold.n", "ok"]
    assert table.labels("id").tolist() == ["007", "Köln", "7"]
    assert str(table.dates("at")[0]) == "2024-01-29"
    np.testing.assert_array_equal(
        table.matrix(["m.auc", "m.fold.n", "ok"], missing="keep").T,
        [[1.234, 1, np.nan], [3, np.nan, np.nan], [np.nan, 1, 0]],
    )


def test_a_long_line_and_a_list(saved):
    table = saved(lines([{"text": "word " * 600_000, "sizes": [8, 4]}, {"sizes": [2]}]))
    assert table.labels("sizes").tolist() == ["[8, 4]", "[2]"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n{"a": 2}\n{"a": ', "line 3 is not JSON, or is cut short"),
        ('// exported today\n{"a": 1}\n{"a": 2}\n', "line 1 is not JSON"),
        ('{"a": 1}\n[2]\n', "row 2 is not a JSON object"),
        ('{"a": {"0": 1, "1": 2}}', "one JSON document"),
        ('{"a": 1}\n{"a": "oom"}\n{"a": 2}\n', "column 'a', row 2: 'oom' is not a number"),
    ],
)
def test_refusals(saved, content, message):
    with pytest.raises(InputError, match=message):
        saved(content).numbers("a")


def test_the_shell(tmp_path, capsys):
    rows = [{"name": name, "test": {"p": p}} for name, p in [("tv", 0.01), ("radio", 0.3)]]
    (path := tmp_path / "tests.jsonl").write_text(lines(rows))
    assert main(["adjust", str(path), "--p", "test.p"]) == 0
    assert "radio" in capsys.readouterr().out
