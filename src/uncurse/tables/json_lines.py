"""JSON Lines, or a JSON list of objects: a row for each, with dotted names for nested ones."""

import json
import re
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.json

from uncurse.errors import InputError
from uncurse.tables.frames import from_arrow, from_pandas
from uncurse.tables.grid import RawTable

STARTS_AS_JSON = re.compile(rb'\s*+(?:(?://|#).*+\s*+)*+(?:\[\s*)?{\s*"(?:[^"\\]|\\.)*+"\s*:')
"""Comments are not JSON, but such a file should be refused as JSON and not read as CSV."""


def read_json_lines(name: str, content: bytes) -> RawTable:
    """`content` is UTF-8. Rows are counted from 1."""
    try:
        table = _uniform_table(content)
    except pa.ArrowException:
        # Arrow is ten times as fast, but needs one type under each key and cannot name a line.
        return _mixed_table(name, _objects(name, content))
    if table.num_rows == 1:
        return _mixed_table(name, _objects(name, content))
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return from_arrow(name, table, first_row=1)


def _uniform_table(content: bytes) -> Any:
    def read(schema: Any = None) -> Any:
        parsing = pyarrow.json.ParseOptions(explicit_schema=schema)
        return pyarrow.json.read_json(pa.py_buffer(content), parse_options=parsing)

    table = read()
    # Arrow would move times to UTC, and so to another day than the one written.
    schema = pa.schema(map(_with_times_as_text, table.schema))
    if schema == table.schema:
        return table
    del table
    return read(schema)


def _with_times_as_text(field: Any) -> Any:
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(map(_with_times_as_text, field.type)))
    if pa.types.is_list(field.type):
        return field.with_type(pa.list_(_with_times_as_text(field.type.value_field)))
    return field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field


def _objects(name: str, content: bytes) -> list[Any]:
    objects: list[Any] = []
    text, at = content.decode(), 0
    decoder, space = json.JSONDecoder(), re.compile(r"\S")
    try:
        while start := space.search(text, at):
            value, at = decoder.raw_decode(text, start.start())
            objects += value if isinstance(value, list) and not objects else [value]
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {error.lineno} is not JSON, or is cut short: {error.msg.lower()} "
            f"(character {error.colno})."
        ) from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{name} holds JSON that cannot be read: {error}.") from error
    return objects


def _mixed_table(name: str, objects: list[Any]) -> RawTable:
    for row, each in enumerate(objects, start=1):
        if not isinstance(each, dict):
            raise InputError(f"{name}, row {row} is not a JSON object with named values.")
    if len(objects) == 1 and all(isinstance(each, dict | list) for each in objects[0].values()):
        raise InputError(
            f"{name} holds one JSON document, not an object for each row. Save it as JSON Lines "
            "or CSV."
        )
    frame = pd.json_normalize(objects)
    return from_pandas(name, frame.set_axis(range(1, len(frame) + 1)))
