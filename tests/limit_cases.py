"""Inputs past each limit. As a script, it runs them all under a cap on memory and on CPU time."""

import json
import resource
import struct
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from workbooks import binary_workbook, open_document, rewritten

import uncurse
from uncurse.tables import design_of, read_table

SPARE_BYTES = 700_000_000
RNG = np.random.default_rng(0)


def noise(rows, columns, **more):
    return pd.DataFrame(RNG.random((rows, columns))).add_prefix("x").assign(**more)


def text(content):
    Path("data.csv").write_bytes(content)
    return read_table("data.csv")


def packed(content, times):
    return text(pa.compress(content, "zstd", asbytes=True) * times)


def sparse_file():
    with Path("huge.csv").open("wb") as file:
        file.truncate(2_000_000_001)
    return read_table("huge.csv")


def inflated(*members):
    """A zip whose last member states 3 GB, past which no reader unpacks it."""
    with zipfile.ZipFile("data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for member in members:
            archive.writestr(member, "0" * 1000)
    content = bytearray(Path("data.zip").read_bytes())
    struct.pack_into("<I", content, content.rindex(b"PK\1\2") + 24, 3_000_000_000)
    return text(content)


def stray_cell(stated_size):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "x", 1
    book.save("book.xlsx")
    return read_table(rewritten(Path("book.xlsx"), b'<dimension ref="A1:XFD1000000"', stated_size))


def columnar(write, rows):
    write(pa.table({"x": pa.chunked_array([np.zeros(10**6)] * (rows // 10**6))}), "data.bin")
    return read_table("data.bin")


def mmm(periods=20, channels=2, regions=1, controls=0, last=None, **options):
    days = np.arange(periods) + np.datetime64("2000-01-01")
    days[-1] = np.datetime64(last) if last else days[-1]
    table = noise(periods * regions, channels + controls + 1, day=np.tile(days, regions))
    names = [f"x{at + 1}" for at in range(channels + controls)]
    if regions > 1:
        table["geo"], options["geo"] = np.repeat(np.arange(regions), periods), "geo"
    roles = {"outcome": "x0", "spend": names[:channels], "controls": names[channels:]}
    return uncurse.mmm(table, date="day", grid=False, **roles, **options)


def multiverse(table, **options):
    return uncurse.multiverse(table, outcome="x0", treatment="x1", **options)


def huge_variable():
    with h5py.File("fit.nc", "w") as file:
        file.create_dataset("log_likelihood/y", (4, 1000, 200_000), "f8", chunks=(1, 1, 1000))
    return uncurse.compare("fit.nc")


def many_parameters():
    import xarray as xr

    draws = xr.Dataset({"beta": (("chain", "draw", "term"), RNG.random((2, 20, 501)))})
    return uncurse.compare(xr.DataTree.from_dict({"posterior": draws}), parameters="beta")


def wide_file(rows, columns):
    """A file is read far sooner than a frame of so many columns is."""
    header = ",".join(f"x{at}" for at in range(columns))
    values = "".join(
        ",".join(row) + "\n" for row in RNG.integers(0, 2, (rows, columns)).astype(str)
    )
    return text(f"{header}\n{values}".encode())


def names(count, rows=None):
    return np.resize(np.char.add("n", np.arange(count).astype(str)), rows or count)


ESTIMATES = {"estimate": "x0", "se": "x1"}
TEST = {"channel": "x1", "start": "2000-01-02", "end": "2000-01-09", "spend_change": 1}


def regional_test(regions, periods):
    region, period = np.divmod(np.arange(regions * periods), periods)
    panel = noise(len(region), 1, region=region, period=period)
    columns = {"date": "period", "geo": "region", "outcome": "x0"}
    return uncurse.experiment.read(panel, **columns, treated="0", start=periods // 2)


CASES = {
    "text bytes": ("2,000,000,000 bytes", sparse_file),
    "packed bytes": ("2,000,000,000 bytes", lambda: packed(b"1,2\n" * 2_500_000, 300)),
    "zipped bytes": ("2,000,000,000 bytes", lambda: inflated("data.csv")),
    "workbook bytes": ("1,000,000,000 bytes", lambda: inflated("[Content_Types].xml", "xl/a.xml")),
    "rows": ("50,000,000 rows", lambda: packed(b"1\n" * 1_000_000, 51)),
    "rows that end in returns": ("50,000,000 rows", lambda: packed(b"1\r" * 1_000_000, 51)),
    "columns": ("200,000 columns", lambda: text((b"1," * 1_000_000 + b"\n") * 5)),
    "cells": ("1,000,000,000 cells", lambda: text((b"1," * 999 + b"1\n") * 70 + b"\n" * 2**21)),
    "one endless line": ("bytes in a line", lambda: packed(b"x" * 1_000_000, 51)),
    "one row of stray cells": (
        "more cells than the header",
        lambda: text(b"a,b\n" + b"1,2\n" * 50_000 + b"1" + b"," * 100_000 + b"3\n"),
    ),
    "parquet rows": ("50,000,000 rows", lambda: columnar(pa.parquet.write_table, 51_000_000)),
    "sheet": ("cells in a sheet", lambda: stray_cell(b'<dimension ref="A1:XFD1000000"')),
    "sheet that understates": ("cells in a sheet", lambda: stray_cell(b'<dimension ref="A1"')),
    "binary sheet": (
        "cells in a sheet",
        lambda: text(binary_workbook({(0, 0): "x", (10**6, 16_000): 1.0})),
    ),
    "open sheet": ("cells in a sheet", lambda: text(open_document([["x"], [1.5]], 16_000, 6_000))),
    "categories": ("1,000 categories", lambda: design_of(read_table({"id": names(10**5)}), ["id"])),
    "indicator cells": (
        "categories",
        lambda: design_of(read_table({"id": names(900, 300_000)}), ["id"]),
    ),
    "mmm far date": ("gap", lambda: mmm(last="9999-12-31")),
    "mmm periods": ("limit of 5,000", lambda: mmm(periods=5001)),
    "mmm regional periods": ("limit of 1,500", lambda: mmm(periods=1501, regions=2)),
    "mmm channels": ("limit of 100", lambda: mmm(channels=101)),
    "mmm regions": ("limit of 1,000", lambda: mmm(regions=1001)),
    "mmm regions by channels": ("limit of 12,000", lambda: mmm(regions=700, channels=20)),
    "mmm cells": ("limit of 3,000,000", lambda: mmm(periods=400, regions=100, channels=80)),
    "mmm terms": ("limit of 300", lambda: mmm(periods=400, controls=301)),
    "mmm tests": ("limit is 200", lambda: mmm(lift_tests=noise(201, 0, **TEST, lift=1, se=1))),
    "rank rows": (
        "10,000,000 rows",
        lambda: uncurse.rank(pd.DataFrame(np.ones((10**7 + 1, 2), "i1")), estimate="0", se="1"),
    ),
    "rank terms": (
        "200 terms",
        lambda: uncurse.rank(noise(300, 204), **ESTIMATES, covariates=["x??", "x???", "x[2-9]"]),
    ),
    "rank covariance": (
        "2,000 rows",
        lambda: uncurse.rank(noise(2001, 1), estimate="x0", covariance=np.eye(2)),
    ),
    "rank pairs": (
        "2,000,000 pairs",
        lambda: uncurse.rank(noise(2100, 2), **ESTIMATES, pairs=True),
    ),
    "rank values": (r"1e\+50", lambda: uncurse.rank(noise(5, 2, x0=1e60), **ESTIMATES)),
    "sweep trials": ("100,000 trials", lambda: uncurse.sweep(noise(100_001, 1), score="x0", n=99)),
    "sweep resamples": ("`resamples`", lambda: uncurse.sweep(wide_file(8, 5100), resamples=20_000)),
    "sweep benchmarks": (
        "5,000 benchmarks",
        lambda: uncurse.sweep(noise(3, 5002, model=names(3)), label="model", reported="x1"),
    ),
    "sweep of unshared examples": (
        "lacks|limit",
        lambda: uncurse.sweep(
            noise(50_000, 1, a=names(50_000), b=names(50_000)), id="a", label="b", score="x0"
        ),
    ),
    "permute shuffles": (
        "permutations",
        lambda: uncurse.permute(noise(9, 1), null=0, permutations=10**7 + 1),
    ),
    "permute work": ("limit", lambda: uncurse.permute(noise(10**5, 1), null=0, permutations=10**7)),
    "multiverse choices": ("120 choices", lambda: multiverse(noise(200, 130), candidates="x*")),
    "multiverse specifications": ("max_specs", lambda: multiverse(noise(9, 2), max_specs=10**7)),
    "multiverse resamples": (
        "`resamples`",
        lambda: multiverse(noise(50, 17), candidates="x*", resamples=100_000),
    ),
    "multiverse own analysis": (
        "10,000,000",
        lambda: uncurse.multiverse(
            noise(9, 1), analysis=lambda data, n: 1.0, choices={"n": range(200)}, resamples=10**5
        ),
    ),
    "multiverse categories": (
        "categories",
        lambda: multiverse(noise(60_000, 2, id=names(30_000, 60_000)), controls="id"),
    ),
    "project candidates": ("25,000", lambda: uncurse.project(wide_file(12, 25_002), outcome="x0")),
    "project cells": (
        "50,000,000 cells",
        lambda: uncurse.project(noise(190_000, 1, id=names(1000, 190_000)), outcome="x0"),
    ),
    "project loo": (
        "5,000",
        lambda: uncurse.project(noise(5001, 3), outcome="x0", validation="loo"),
    ),
    "compare fits": ("2,000 fits", lambda: uncurse.compare(*[np.zeros((9, 3))] * 2001)),
    "compare parameters": ("500 parameters", many_parameters),
    "compare values": ("over the limit", huge_variable),
    "design rows": ("1,000,000", lambda: uncurse.design(effect=np.ones(10**6 + 1), se=1)),
    "design searches": ("10,000", lambda: uncurse.design(candidates=np.arange(2, 10_003))),
    "simulate replications": ("replications", lambda: uncurse.simulate.winner(replications=10**7)),
    "simulate work": (
        "`replications`",
        lambda: uncurse.simulate.winner(candidates=100_000, replications=2_000_000),
    ),
    "experiment regions": ("1,000 regions", lambda: regional_test(1001, 2)),
    "experiment periods": ("5,000 periods", lambda: regional_test(2, 5001)),
    "experiment length": ("1,000 periods", lambda: regional_test(2, 3000)),
    "explain candidates": ("candidates", lambda: uncurse.explain(candidates=10_001)),
    "ledger entry": (
        "10,000,000 bytes",
        lambda: uncurse.log("tries.ledger", {}, note="x" * 11_000_000),
    ),
}


def main():
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + SPARE_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
    for name in sys.argv[1:]:
        try:
            CASES[name][1]()
        except uncurse.InputError as error:
            print(json.dumps([name, str(error)]), flush=True)
        else:
            print(json.dumps([name, None]), flush=True)


if __name__ == "__main__":
    main()
