"""False wins and power of `rank` on A/B tests as they are really exported.

python benchmarks/readout_levels.py exports | peeking | stopping | arms | recognition [RUNS]
python benchmarks/readout_levels.py replay DATA_FOLDER
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import ndtri

import uncurse
from uncurse.stats.readout.sequential import critical_values

DAYS = 14
DATES = pd.date_range("2024-03-01", periods=365)
CRITICAL = critical_values(np.arange(1, DAYS + 1) / DAYS, np.arange(1.0, DAYS + 1), 0.1)
COUNTS = {"successes": "conversions", "trials": "visitors", "control": "A", "add_up": True}


def clicks_per_pageview(rng, lift, users=4000):
    """Users differ in how much they browse and click. The alternative is the delta method."""
    treated, views = rng.random(users) < 0.5, 1 + rng.negative_binomial(1, 0.1, users)
    clicks = rng.binomial(views, np.minimum(rng.beta(0.7, 6.3, users) * (1 + lift * treated), 1))
    frame = pd.DataFrame({"user_id": range(users), "arm": np.where(treated, "B", "A")})
    arms = [(clicks[side], views[side]) for side in (treated, ~treated)]
    rates = [y.sum() / d.sum() for y, d in arms]
    noise = [((y - r * d) ** 2).sum() / d.sum() ** 2 for (y, d), r in zip(arms, rates, strict=True)]
    options = COUNTS | {"successes": "clicks", "trials": "pageviews"}
    z = (rates[0] - rates[1]) / np.sqrt(sum(noise))
    return frame.assign(pageviews=views, clicks=clicks), options, z


def daily(rng, lifts, days=DAYS, shares=0.5, rates=0.05, visitors=2000):
    treated = rng.binomial(visitors, np.broadcast_to(shares, days))
    sizes = np.column_stack([visitors - treated, *[treated] * len(lifts)])
    chance = np.broadcast_to(rates, days)[:, None] * (1 + np.array([0, *lifts]))
    return pd.DataFrame(
        {
            "date": DATES[:days].repeat(1 + len(lifts)),
            "arm": list("ABCDE"[: 1 + len(lifts)]) * days,
            "visitors": sizes.ravel(),
            "conversions": rng.binomial(sizes, chance).ravel(),
        }
    )


def mantel_haenszel(frame):
    size, hits = (frame[name].to_numpy().reshape(-1, 2) for name in ("visitors", "conversions"))
    total, rate = size.sum(axis=1), hits.sum(axis=1) / size.sum(axis=1)
    variance = size.prod(axis=1) / (total - 1) * rate * (1 - rate)
    return (hits[:, 1] - size[:, 1] * rate).cumsum() / np.sqrt(variance.cumsum())


def running(frame):
    counts = ["visitors", "conversions"]
    return frame.assign(**frame.groupby("arm")[counts].cumsum())


def snapshots(rng, lift):
    frame = daily(rng, [lift])
    return running(frame), COUNTS, mantel_haenszel(frame)[-1]


def ramp_by_user(rng, lift):
    """The share in B rises from 5% to 50% while the rate rises from 4% to 8%."""
    shares = np.repeat([0.05, 0.2, 0.5], [4, 4, 6])
    frame = daily(rng, [lift], shares=shares, rates=np.linspace(0.04, 0.08, DAYS), visitors=1000)
    z = mantel_haenszel(frame)[-1]
    rows = frame.loc[frame.index.repeat(frame["visitors"])]
    converted = rows.groupby(level=0).cumcount().to_numpy() < rows["conversions"].to_numpy()
    rows = rows[["date", "arm"]].reset_index(drop=True).assign(converted=converted)
    return rows, {"outcome": "converted", "control": "A"}, z


def excludes_zero(rows):
    return (rows["lift_low"] > 0) | (rows["lift_high"] < 0)


def exports(runs=2000):
    """One look, at a fixed end. By default a dated test's interval allows for more looks.

    Power gets an eighth of the runs, and the default a twentieth.
    """
    print("| Input | False wins | Alternative | Power | Alternative | Power by default |")
    for world in (clicks_per_pageview, snapshots, ramp_by_user):
        cells = []
        for lift, count in ((0, runs), (0.13, runs // 8)):
            rng, found = np.random.default_rng([1, int(100 * lift)]), []
            for _ in range(count):
                frame, options, z = world(rng, lift)
                row = uncurse.rank(frame, fixed_end=True, draws=100, **options).table.loc["B"]
                found.append([excludes_zero(row), abs(z) > 1.645])
            cells += list(np.mean(found, axis=0))
        # With dates and no `fixed_end`, the interval is the one that allows for peeking.
        rng = np.random.default_rng([1, int(100 * lift)])
        worlds = (world(rng, lift)[:2] for _ in range(runs // 20))
        results = (uncurse.rank(rows, draws=100, **given) for rows, given in worlds)
        if "date" in frame:
            cells.append(np.mean([excludes_zero(each.table.loc["B"]) for each in results]))
        shown = (f"{cell:.1%}" for cell in cells)
        print(f"| {world.__name__} |", " | ".join(shown), "|", flush=True)


def peeking(runs=2000):
    """A look on each of 14 days, at 5%. `.looks` holds what a run on each day gives."""
    day = np.arange(1, DAYS + 1)
    # The normal mixture (mSPRT), tuned to be narrowest on the last day.
    ratio = 8.2 * day / DAYS
    mixture = np.sqrt((1 + 1 / ratio) * np.log((1 + ratio) / 0.05**2))
    print("| Lift | rank | Uncorrected | Pocock's, for just 14 looks | mSPRT | One look |")
    for lift, count in ((0, runs), (0.15, runs // 4)):
        rng, found = np.random.default_rng([2, int(100 * lift)]), []
        for _ in range(count):
            frame = daily(rng, [lift])
            looks = uncurse.rank(frame, level=0.95, draws=100, **COUNTS).looks
            z = np.abs(mantel_haenszel(frame))
            rivals = [(z > bar).any() for bar in (1.96, 2.613, mixture)]
            found.append([excludes_zero(looks).any(), *rivals, z[-1] > 1.96])
        print(f"| {lift:.0%} |", " | ".join(f"{x:.1%}" for x in np.mean(found, axis=0)), "|")
    rng, day = np.random.default_rng(2), np.arange(1.0, 366)
    z = rng.standard_normal((20_000, 365)).cumsum(axis=1) / np.sqrt(day)
    critical = critical_values(day / DAYS, day, 0.05)
    missed = np.maximum.accumulate(np.abs(z) > critical, axis=1).mean(axis=0)
    for days in (1, 7, 14, 28, 90, 365):
        widening = critical[days - 1] / -ndtri(0.025)
        print(f"Day {days}: missed by then {missed[days - 1]:.2%}, {widening:.2f} times as wide")


def when_stopped(frame):
    """The variant's row on the first day that the test says ship, if there is one."""
    for days in np.flatnonzero(mantel_haenszel(frame) > CRITICAL - 0.02) + 1:
        result = uncurse.rank(frame[: 2 * days], draws=100, cumulative=False, **COUNTS)
        if result.verdict == "ship":
            return result.table.loc["B"]
    return None


def show_stopped(name, tests):
    """`tests` are pairs of a frame and its true lift."""
    rows = [(when_stopped(frame), true) for frame, true in tests]
    names = ["raw_lift", "lift", "lift_low", "lift_high"]
    found = [[true, *row[names]] for row, true in rows if row is not None]
    true, raw, lift, low, high = 100 * np.transpose(found)
    error, covered = (lift - true).std() / np.sqrt(len(true)), (low < true) & (true < high)
    shown = f"{true.mean():+.2f} | {raw.mean():+.2f} | {lift.mean():+.2f} ± {error:.2f}"
    print(f"| {name} | {len(true) / len(rows):.0%} | {shown} | {covered.mean():.0%} |", flush=True)


def stopping(runs=600):
    """Tests that are stopped on the first day that they say ship. Lifts are in points."""
    worlds = {
        "Normal, deviation 4%": lambda rng: rng.normal(0, 0.04),
        "Normal, deviation 8%": lambda rng: rng.normal(0, 0.08),
        "Normal, deviation 16%": lambda rng: rng.normal(0, 0.16),
        "80% none, the rest exponential": lambda rng: rng.exponential(0.1) * (rng.random() < 0.2),
        "All none": lambda rng: 0.0,
    }
    print("| True lifts | Stopped | True | Raw | Corrected | Covered |")
    for name, draw in worlds.items():
        rng = np.random.default_rng(13)
        lifts = [draw(rng) for _ in range(runs)]
        show_stopped(name, ((daily(rng, [lift]), 0.05 * lift) for lift in lifts))


def replay(folder):
    """Half of each Upworthy test's first two arms is dealt over 14 days; the rest is the truth."""
    arms, rng, tests = pd.read_csv(f"{folder}/cells_upworthy.csv"), np.random.default_rng(6), []
    for _, test in arms.groupby("test_id"):
        seen, hits, later, later_hits = test.iloc[:2, -4:].to_numpy().T
        sizes = np.diff(np.linspace(0, seen, DAYS + 1).astype(int), axis=0).T
        dealt = [rng.multivariate_hypergeometric(*arm) for arm in zip(sizes, hits, strict=True)]
        frame = daily(rng, [0]).assign(visitors=sizes.T.ravel(), conversions=np.ravel(dealt, "F"))
        tests.append((frame, np.diff(later_hits / later)[0]))
    with np.errstate(invalid="ignore"):  # A first day may have no clicks.
        show_stopped("Upworthy", tests)


def arms(runs=1000):
    """How often one of four variants that are truly the control is shipped. The aim is 5%."""
    rng, single, peeked = np.random.default_rng(4), [], []
    for run in range(runs):
        frame = daily(rng, [0] * 4)
        single.append(uncurse.rank(frame, fixed_end=True, **COUNTS).verdict == "ship")
        if run < runs // 4:
            peeked.append((uncurse.rank(frame, draws=500, **COUNTS).looks["lift_low"] > 0).any())
    print(f"One look {np.mean(single):.1%}; on any of 14 days {np.mean(peeked):.1%}")


def recognition(runs=200):
    """How rising rows are read."""
    print("| Rows | Days | As running totals | Asked | As days |")
    for days in (2, 3, 7, 14):
        day = np.arange(1, days + 1)
        traffic = {
            "Running totals": 2000,
            "Running totals, slowing": (4000 / day).astype(int),
            "Running totals, from day 10 on": np.where(day == 1, 20_000, 2000),
            "Days": 2000,
            "Days, growing 10% each": (20_000 * 1.1**day).astype(int),
            "Days, growing from nothing": 20_000 * day,
            "Days, doubling": 1000 * 2**day,
        }
        for name, visitors in traffic.items():
            rng, read = np.random.default_rng([15, days]), []
            for _ in range(runs):
                frame = daily(rng, [0], days, visitors=visitors)
                frame = running(frame) if name.startswith("Running") else frame
                try:
                    result = uncurse.rank(frame, fixed_end=True, draws=100, **COUNTS)
                    read.append(2 * (result.table["n"].sum() == frame["visitors"].sum()))
                except uncurse.InputError:
                    read.append(1)
            shares = " | ".join(f"{x:.0%}" for x in np.bincount(read, minlength=3) / runs)
            print(f"| {name} | {days} | {shares} |", flush=True)


if __name__ == "__main__":
    studies = {each.__name__: each for each in (exports, peeking, stopping, arms, recognition)}
    given = (int(each) if each.isdigit() else each for each in sys.argv[2:])
    (studies | {"replay": replay})[sys.argv[1]](*given)
