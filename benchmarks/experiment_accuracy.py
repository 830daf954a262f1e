"""How often `experiment` claims a lift that is not there, and whether its designs keep their word.

python benchmarks/experiment_accuracy.py DATA levels [RUNS [PANEL ...]]
python benchmarks/experiment_accuracy.py DATA designs [RUNS]
python benchmarks/experiment_accuracy.py DATA known
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from experiment_cases import WORLDS, panels, real_panels, sales
from geo_panels import as_table

import uncurse
from uncurse.stats.geo.design import split
from uncurse.stats.geo.imitation import Window
from uncurse.stats.geo.lift import measure
from uncurse.stats.geo.rivals import difference_in_differences, lift_by

PLANTED = 0.05


def levels(data, runs=400, *names):
    """Each run treats 1 region, an eighth or half of them, and plants a lift of 5%.

    The estimate moves by exactly the planted lift, so one reading gives both figures.
    """
    print("| Panel | False lifts at 10% | at 5% | Planted lift covered | RMSE over DiD's |")
    for name, draw in panels(data).items():
        if names and name not in names:
            continue
        rng, found = np.random.default_rng(2027), []
        for run in range(runs):
            outcome, year, start, length = draw(rng)
            count = [1, max(len(outcome) // 8, 1), len(outcome) // 2][run % 3]
            controls, target = split(outcome, np.arange(count))
            window = Window(int(start), length, year)
            usual = np.abs(target).mean() * length
            planted = np.zeros_like(target)
            planted[window.periods] = PLANTED * target[window.periods]
            lift = measure(controls, target + planted, window)
            error = lift.estimate[0] - planted.sum()
            naive = lift_by(difference_in_differences, controls, target, window)
            margins = lift.margin(0.9)[0], lift.margin(0.95)[0]
            found.append(
                [*(abs(error) > np.array(margins)), (error / usual) ** 2, (naive / usual) ** 2]
            )
        ten, five, ours, naive = np.mean(found, axis=0)
        cells = f"{ten:.1%} | {five:.1%} | {1 - ten:.1%} | {np.sqrt(ours / naive):.2f}"
        print(f"| {name} | {cells} |", flush=True)


def histories(data):
    """Functions to (a panel, its step, the periods that the design sees, the test's length)."""
    real = real_panels(data)

    def cut(name, step, seen, length):
        outcome = real[name][0]
        return lambda rng: (
            rng.permutation(outcome)[: len(outcome) * 3 // 4],
            step,
            rng.integers(*seen),
            length,
        )

    def simulated(name):
        return lambda rng: (sales(replace(WORLDS[name], periods=120), rng), "7D", 104, 4)

    return {
        "matched markets, untreated half": cut("matched markets, untreated half", "D", (45, 66), 7),
        "Womply, as an index": cut("Womply, as an index", "7D", (55, 94), 4),
    } | {
        name: simulated(name) for name in ("plain", "seasons", "serial correlation", "all at once")
    }


def achieved(errors, margins):
    """The least multiple of the promise that 80% of the later tests detect, up or down."""
    multiples = np.linspace(0.01, 6, 600)[:, None]
    found = sum((sign * errors + multiples > margins).mean(axis=1) for sign in (1, -1)) / 2
    return multiples[np.argmax(found >= 0.8), 0]


def designs(data, runs=30):
    """Design on a history, then read four tests in the periods after it."""
    print("| Panel | Promised | Achieved over promised | over uncorrected | False lifts |")
    for name, draw in histories(data).items():
        rng, found = np.random.default_rng(2027), []
        for run in range(runs):
            outcome, step, seen, length = draw(rng)
            table = as_table(step, sales=outcome[:, :seen])
            design = uncurse.experiment.design(table, outcome="sales", length=length, seed=run)
            promise = design.table.loc["detectable_relative_lift"]
            controls, target = split(outcome, np.array([int(r[1:]) for r in design.treated]))
            year = 365.25 / pd.Timedelta(f"1{step}" if step == "D" else step).days
            for start in range(seen, seen + 4 * length, length):
                window = Window(start, length, year, seen - design.judged_periods)
                usual = target[window.periods].sum()
                lift = measure(controls, target, window)
                relative = lift.estimate[0] / usual, lift.margin(0.9)[0] / usual
                found.append([*relative, promise["estimate"], promise["raw"]])
        error, margin, promised, raw = np.transpose(found)
        ratios = (f"{achieved(error / each, margin / each):.2f}" for each in (promised, raw))
        rates = f"{np.mean(abs(error) > margin):.1%}"
        print(
            f"| {name} | {np.median(promised):.1%} | {' | '.join(ratios)} | {rates} |", flush=True
        )


def known(data):
    """The two real tests."""
    columns = {"date": "Year", "geo": "State", "outcome": "PacksPerCapita"}
    law = uncurse.experiment.read(
        Path(data, "geo_prop99.csv"), **columns, treated="California", start=1989
    )
    print("Packs a head a year:", (law.table.loc["lift"] / law.length).round(1).to_dict())
    print((law.alternatives["estimate"] / law.alternatives["periods"]).round(1))
    groups = pd.read_csv(Path(data, "geo_matched_markets_assignment.csv"))
    test = uncurse.experiment.read(
        Path(data, "geo_matched_markets.csv"),
        geo="geo",
        outcome="sales",
        spend="cost",
        treated=groups.loc[groups["geo.group"] == 2, "geo"],
        start="2015-02-16",
        end="2015-03-15",
    )
    print(test.table)


if __name__ == "__main__":
    data, study, *rest = sys.argv[1:]
    {"levels": levels, "designs": designs, "known": known}[study](
        data, *map(int, rest[:1]), *rest[1:]
    )
