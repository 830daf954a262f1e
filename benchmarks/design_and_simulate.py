"""Speed of `design`, `simulate` and `explain`, and the simulations' figures to high precision.

    python benchmarks/design_and_simulate.py speed [PEER_PYTHON] | figures

PEER_PYTHON is an interpreter that has statsmodels.
"""

import sys
import tempfile

from timing import side_by_side, time_call, time_command, time_snippet

import uncurse

PEER = "from statsmodels.stats.power import TTestIndPower"


def shell(words, repeats=3):
    return time_command([sys.executable, "-m", "uncurse", *words.split()], repeats)


def speed(peer=None):
    with tempfile.TemporaryDirectory() as folder:
        for words in (
            "design --effect 1 --se 1",
            "design --effect 0.2 --sd 1 --candidates 100 --correlation 0.5 --max-exaggeration 1.2",
            "simulate winner",
            "simulate schools",
            "simulate hacking",
        ):
            side_by_side(words, {"shell": shell(words)})
        side_by_side("explain", {"shell": shell(f"explain --out {folder}", 1)})
    side_by_side("simulate schools", {"Python": time_call(uncurse.simulate.schools)})
    if peer is None:
        return
    once = f"{PEER}; TTestIndPower().solve_power(0.5, alpha=0.05, power=0.8)"
    timings = {"uncurse": shell("design --effect 0.5 --sd 1")}
    side_by_side(
        "One sample size, with start-up",
        timings | {"statsmodels": time_command([peer, "-c", once], 3)},
    )
    for count in (1, 500):
        effects = f"import numpy; effects = numpy.linspace(0.1, 1, {count})"
        ours = "uncurse.design(effect=effects, sd=1)"
        theirs = "[TTestIndPower().solve_power(d, alpha=0.05, power=0.8) for d in effects]"
        timings = {
            "uncurse": time_snippet(ours, f"import uncurse; {effects}", repeats=3),
            "statsmodels": time_snippet(theirs, f"{PEER}; {effects}", peer, 3 if count == 1 else 1),
        }
        side_by_side(f"{count} sample sizes in Python", timings)


def figures(replications=400_000):
    def show(table, columns):
        errors = [f"{name}_mc_error" for name in columns]
        print((100 * table[columns + errors]).round(2).to_string(), end="\n\n")

    for spread in (5, 10):
        table = uncurse.simulate.schools(spread=spread, replications=replications).table
        show(table, ["any_claim", "right_sign"])
    for coding in ("dummy", "effect"):
        table = uncurse.simulate.hacking(coding=coding, replications=replications).table
        show(table, ["chosen", "search"])
    for count in (20, 100, 300):
        print(count, uncurse.simulate.winner(candidates=count).table.iloc[0, :2].round(4).tolist())
    print(uncurse.simulate.winner(base_rate=0.8, n=200).table.iloc[0, :8].round(4))


if __name__ == "__main__":
    {"speed": speed, "figures": figures}[sys.argv[1]](*sys.argv[2:])
