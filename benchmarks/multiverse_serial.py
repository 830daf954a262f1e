"""False positives and power of `multiverse` on dated series whose noise carries over.

python benchmarks/multiverse_serial.py [WORLD ...] [--runs 2000] [--effect 0]
"""

import argparse

import holidays
import numpy as np
import pandas as pd
from scipy.signal import lfilter

import uncurse
from uncurse.stats.student import two_sided

WORLDS = {
    "ar_0.9": {},
    "ar_0.5": {"ar": 0.5},
    "independent": {"ar": 0.0},
    "random_walks": {"ar": 1.0},
    "one_year": {"rows": 52},
    "drift_and_noise": {},
    "seasons": {"ar": 0.5},
    "faint_seasons": {"ar": 0.5},
    "december": {"ar": 0.5},
    "calendar_december": {"ar": 0.5},
    "faint_december": {"ar": 0.5},
    "daily_december": {"ar": 0.5, "rows": 1096},
    "easter": {"ar": 0.5},
    "faint_easter": {"ar": 0.5},
    "lunar_new_year": {"ar": 0.5},
    "monthly_lunar_new_year": {"ar": 0.5, "rows": 72},
    "ramadan": {"ar": 0.5},
    "daily_ramadan": {"ar": 0.5, "rows": 1096},
    "diwali": {"ar": 0.5},
    "daily_black_friday": {"ar": 0.5, "rows": 1096},
    "weekdays": {"ar": 0.5},
    "seasonal_panel": {"ar": 0.5, "rows": 104},
    "before_and_after": {"ar": 0.7},
    "counts": {},
    "panel": {"rows": 20},
    "short_panel": {"rows": 8},
    "six_stores": {"ar": 0.0, "rows": 180},
    "six_days": {"ar": 0.0, "rows": 180},
    "own_function": {},
}
# A public holiday, the first and last day of its peak counted from it, and the peak's height.
FEASTS = {
    "lunar_new_year": ("MY", "Chinese New Year", -10, 3, 4),
    "ramadan": ("TR", "Eid al-Fitr", -29, 2, 4),
    "diwali": ("IN", "Diwali", -9, 0, 4),
    "black_friday": ("US", "Thanksgiving", 1, 4, 8),
}


def drifting(rng, count, rows, ar):
    return lfilter([1], [1, -ar], rng.normal(size=(count, rows + 100)))[:, 100:]


def peak(feast, starts, length):
    """Its mean height in each period of so many days."""
    country, name, first, last, height = FEASTS[feast]
    kept = holidays.country_holidays(country, years=range(2021, 2036), language="en_US")
    days = np.array(kept.get_named(name), "M8[D]")[:, None] + np.arange(first, last + 1)
    each = starts.to_numpy("M8[D]")[:, None] + np.arange(length)
    return height * max(length / 10, 1) * np.isin(each, days).mean(axis=1)


def world(name, rng, effect, rows=156, ar=0.9):
    units = 8 if name == "short_panel" else 30 if name.endswith("panel") else 1
    y, x, a, b = drifting(rng, 4 * units, rows, ar).reshape(4, -1)
    week = np.tile(np.arange(rows), units)
    if name == "drift_and_noise":
        y, x = (each + rng.normal(0, 2, rows) for each in (y, x))
    if height := {"seasons": 1.5, "faint_seasons": 0.6, "seasonal_panel": 0.6}.get(name):
        y, x = (each + height * np.sin(2 * np.pi * (week / 52 + rng.random())) for each in (y, x))
    if name == "december":
        y, x = (each + 4.0 * (week % 52 >= 48) for each in (y, x))
    days = week * (1 if name == "weekdays" or name.startswith("daily") else 7)
    dates = pd.Timestamp("2022-01-03") + pd.to_timedelta(days, unit="D")
    if name.endswith("_december"):
        # The month has four weeks in some years and five in others.
        dates += pd.Timedelta(days=rng.integers(2000))
        height = 2.0 if name == "faint_december" else 4.0
        y, x = (each + height * (dates.month == 12) for each in (y, x))
    if name.endswith("easter"):
        dates += pd.Timedelta(days=rng.integers(2000))
        sundays = dates.map(pd.offsets.Easter().rollforward)
        height = 2.0 if name == "faint_easter" else 4.0
        y, x = (each + height * ((sundays - dates).days < 7) for each in (y, x))
    if (feast := name.removeprefix("daily_").removeprefix("monthly_")) in FEASTS:
        dates += pd.Timedelta(days=rng.integers(2000))
        if name.startswith("monthly"):
            dates = pd.date_range(dates[0], periods=rows, freq="MS")
        y, x = (each + peak(feast, dates, (dates[1] - dates[0]).days) for each in (y, x))
    if name.startswith("six_"):
        group = week // 30
        x = 1.0 * (rng.permutation(6) < 3)[group]
        y = y + rng.normal(0, 0.5, 6)[group] + effect * x
        named = {"store": group} if name == "six_stores" else {"date": dates[group]}
        return pd.DataFrame(named | {"y": y, "x": x, "a": a, "b": b})
    if name == "weekdays":
        y, x = (each + 1.5 * (week % 7 >= 5) for each in (y, x))
    if name == "before_and_after":
        x = 1.0 * (week >= 100)
    y = y + effect * x
    if name == "counts":
        y = rng.poisson(np.exp(2 + 0.15 * y))
    frame = pd.DataFrame({"week": dates, "y": y, "x": x, "a": a, "b": b})
    return frame.assign(store=np.arange(units).repeat(rows)) if units > 1 else frame


def t_test(y, x):
    x, y = x - x.mean(), y - y.mean()
    slope = x @ y / (x @ x)
    return slope, np.sqrt(((y - slope * x) ** 2).sum() / (len(y) - 2) / (x @ x))


def slope(data):
    return t_test(data["y"].to_numpy(), data["x"].to_numpy())


def rivals(frame, ar):
    """Least squares, and generalised least squares that is told the true AR(1) coefficient."""
    y, x = frame["y"].to_numpy() * 1.0, frame["x"].to_numpy()
    tests = t_test(y, x), t_test(y[1:] - ar * y[:-1], x[1:] - ar * x[:-1])
    return [two_sided(estimate / se, len(y) - 3) <= 0.05 for estimate, se in tests]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=list(WORLDS))
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--effect", type=float, default=0.0)
    parser.add_argument("--seed", type=int, default=8)
    arguments = parser.parse_args()
    print("| World | Joint test | Best p, adjusted | Single p | Least squares | Told the AR(1) |")
    for name in arguments.worlds:
        options = {"outcome": "y", "treatment": "x", "candidates": ["a", "b"], "resamples": 199}
        if name == "counts":
            options["regression"] = "poisson"
        if name == "own_function":
            options = {"analysis": slope, "resamples": 99}
        rejected = []
        for run in range(arguments.runs):
            frame = world(
                name, np.random.default_rng([arguments.seed, run]), arguments.effect, **WORLDS[name]
            )
            result = uncurse.multiverse(frame, **options, seed=run, workers=1)
            own = result.joint_p <= 0.05, result.best_adjusted <= 0.05, result.significant_share
            rejected.append([*own, *rivals(frame, WORLDS[name].get("ar", 0.9))])
        print(f"| {name} |", " | ".join(f"{x:.1%}" for x in np.mean(rejected, 0)), "|", flush=True)


if __name__ == "__main__":
    main()
