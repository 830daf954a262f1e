"""Panels in which nothing was tested, real and simulated, for the studies of `experiment`."""

import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from geo_panels import WORLDS, World, sales

DAILY = World(regions=60, periods=400, year=365.25, season=0.06, shocks=0.03, serial=0.6, noise=0.1)


def real_panels(data):
    """Each as (regions by periods, periods in a year, range of starts, length of a test)."""
    days = pd.read_csv(Path(data, "geo_matched_markets.csv"))
    days = days.pivot(index="geo", columns="date", values="sales").fillna(0)
    group = pd.read_csv(Path(data, "geo_matched_markets_assignment.csv"), index_col="geo")
    untreated = days.loc[group.index[group["geo.group"] == 1]]
    weeks = pd.read_csv(Path(data, "geo_womply_states_weekly.csv"), na_values=".")
    week = ["year", "month", "day_endofweek"]
    change = weeks.pivot(index="statefips", columns=week, values="revenue_all").dropna().to_numpy()
    years = pd.read_csv(Path(data, "geo_prop99.csv"), sep=";")
    years = years.pivot(index="State", columns="Year", values="PacksPerCapita").drop("California")
    return {
        "matched markets, before its test": (days.to_numpy()[:, :42], 365.25, (21, 32), 10),
        "matched markets, untreated half": (untreated.to_numpy(), 365.25, (35, 72), 21),
        "Womply, as an index": (1 + change, 52.18, (30, 103), 6),
        "Womply, as published": (change, 52.18, (30, 103), 6),
        "Proposition 99, other states": (years.to_numpy(), 0, (12, 25), 6),
    }


def panels(data):
    """By name, a function from a generator to (shuffled panel, year, start, length)."""

    def real(outcome, year, starts, length):
        return lambda rng: (
            rng.permutation(outcome),
            year,
            rng.integers(*starts, endpoint=True),
            length,
        )

    def simulated(world, length):
        return lambda rng: (sales(world, rng), world.year, world.periods - length, length)

    return (
        {name: real(*panel) for name, panel in real_panels(data).items()}
        | {name: simulated(world, 6) for name, world in WORLDS.items()}
        | {"120 regions": simulated(replace(WORLDS["all at once"], regions=120), 6)}
        | {"days": simulated(DAILY, 28)}
    )
