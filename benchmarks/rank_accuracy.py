"""How well `rank` predicts held-out halves of public data.

python benchmarks/rank_accuracy.py DATA_FOLDER
"""

import sys
from pathlib import Path

import pandas as pd

import uncurse


def upworthy(folder):
    """The winners' claimed lead over their tests' means, as a multiple of their held-out lead."""
    tests = pd.read_csv(folder / "cells_upworthy.csv")

    def lead(values, rows):
        return (values - values.groupby(tests["test_id"]).transform("mean"))[rows].mean()

    for chosen_on, scored_on in ("ab", "ba"):
        held_out = tests[f"clicks_{scored_on}"] / tests[f"impressions_{scored_on}"]
        for population in ("auto", "normal"):
            result = uncurse.rank(
                tests,
                successes=f"clicks_{chosen_on}",
                trials=f"impressions_{chosen_on}",
                group="test_id",
                prior=population,
            )
            rows, table = result.winners.index, result.table
            raw, pooled = (
                lead(table[name], rows) / lead(held_out, rows) for name in ("raw", "estimate")
            )
            print(f"Upworthy, half {chosen_on}, {population:6}: raw {raw:.3f}, pooled {pooled:.3f}")


def batting(folder):
    """Squared error against the second half, net of that half's own noise, as a share of raw."""
    seasons = pd.read_csv(folder / "cells_batting_half_seasons.csv")
    both = seasons.dropna().index
    later = (seasons["hits_2"] / seasons["at_bats_2"])[both]
    noise = (later * (1 - later) / (seasons["at_bats_2"][both] - 1)).sum()
    for options in ({}, {"covariates": ["pitcher"]}, {"prior": "normal"}):
        for name, rows in (("all rows", seasons), ("complete rows", seasons.loc[both])):
            table = uncurse.rank(rows, successes="hits_1", trials="at_bats_1", **options).table
            raw, pooled = (
                ((table[c][both] - later) ** 2).sum() - noise for c in ("raw", "estimate")
            )
            print(f"Batting, {name}, {options or 'defaults'}: {pooled / raw:.3f}")
        years = seasons.groupby("year")
        tables = (
            uncurse.rank(r, successes="hits_1", trials="at_bats_1", **options) for _, r in years
        )
        alone = pd.concat(each.table["estimate"] for each in tables)
        error = ((alone[both] - later) ** 2).sum() - noise
        print(f"Batting, a season at a time, {options or 'defaults'}: {error / raw:.3f}")


def efron_morris(folder):
    players = pd.read_csv(folder / "cells_efron_morris_1970.csv")
    table = uncurse.rank(players, successes="hits_1", trials="at_bats_1").table
    errors = table[["raw", "estimate", "james_stein", "reml"]].sub(players["avg_rest"], axis=0) ** 2
    print("Efron-Morris:", (errors.sum() / errors["raw"].sum()).round(3).to_dict())


if __name__ == "__main__":
    for study in (upworthy, batting, efron_morris):
        study(Path(sys.argv[1]))
