"""Small simulated files and objects, under the names that the docs' examples use.

An example that names a new file or variable needs an entry here, and nothing else.
"""

import shutil
from pathlib import Path

import geo_panels
import numpy as np
import pandas as pd
import xarray as xr

import uncurse
from uncurse.media.synthetic.business import simulate_business
from uncurse.media.synthetic.panel import simulate_panel

FITS = Path(__file__).parent / "tables" / "fits"


def noise(names, rows=120, seed=0):
    names = names.split()
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, len(names))), columns=names)


def business(date, outcome, channels, others="", weeks=80, first="2023-01-02"):
    channels, table = channels.split(), noise(others, weeks)
    truth = simulate_business(1, periods=weeks, channels=len(channels))
    table[date], table[outcome] = pd.date_range(first, periods=weeks, freq="7D"), truth.outcome
    table[channels] = truth.spend * 3e6 / truth.spend.sum(axis=0)
    return table


def sales():
    others = "price competitor_spend promotion temperature"
    return business("date", "revenue", "spend_tv spend_search spend_social spend_radio", others)


def reached():
    table = business("date", "revenue", "spend_tv spend_video")
    frequency = 1 + np.exp(noise("x", len(table))["x"] / 2) * 2
    return table.assign(
        video_reach=90 * table["spend_video"] / frequency, video_frequency=frequency
    )


def ad_export(channel, header, campaigns):
    weeks = sales()
    days = pd.date_range(weeks["date"][0], periods=7 * len(weeks))
    costs = np.repeat(weeks[f"spend_{channel}"].to_numpy() / 7, 7)
    share = np.repeat(np.random.default_rng(0).random(len(weeks)), 7)
    parts = zip(campaigns.split(","), (share, 1 - share), strict=True)
    rows = [pd.DataFrame({0: days, 1: name, 2: costs * part}) for name, part in parts]
    return pd.concat(rows).set_axis(header.split(), axis=1)


def robyn_data():
    spend = "tv_S ooh_S print_S facebook_S search_S"
    table = business("DATE", "revenue", spend, "competitor_sales_B newsletter", 170, "2015-11-23")
    return table.assign(
        facebook_I=table["facebook_S"] * 900,
        search_clicks_P=table["search_S"] * 2,
        newsletter=table["newsletter"].abs(),
        events=np.where(table.index % 60 == 30, "event1", "na"),
    )


def robyn_export():
    models, channels = ["4_283_3", "1_20_1", "2_31_5"], ["tv_S", "facebook_I", "spend_tv"]
    index = pd.MultiIndex.from_product([models, channels], names=["solID", "rn"])
    return noise("roi_total nrmse decomp.rssd", 9).abs().set_index(index).reset_index()


def meridian_data():
    truth, table = simulate_panel(1, 3, 40, 2), noise("sentiment_control Promo", 120)
    for number, spend in enumerate(truth.spend.reshape(-1, 2).T):
        table[f"Channel{number}_spend"], table[f"Channel{number}_impression"] = spend, spend * 90
    return table.assign(
        geo=np.repeat(["Geo0", "Geo1", "Geo2"], 40),
        time=np.tile(truth.dates, 3),
        population=np.repeat(truth.population, 40),
        conversions=truth.outcome.ravel(),
        revenue_per_conversion=2.0,
        Organic_channel0_impression=noise("x", seed=1)["x"].abs(),
    )


def ab_users():
    table = noise("revenue revenue_before orders clicks pageviews latency", 400).abs()
    return table.assign(variant=["control", "B"] * 200)


def shipped():
    conversions = np.column_stack([[1000] * 6, [1092, 1130, 1101, 1095, 1160, 1110]]).ravel()
    arms = {"experiment": np.arange(12) // 2, "variant": ["control", "B"] * 6}
    return pd.DataFrame(arms | {"visitors": 20_000, "conversions": conversions})


def people():
    """One table for every regression, holdout and permutation test."""
    table = noise("tenure test_1 test_2 girth_waist girth_hip dose y weight height income hours")
    rows = table.index
    return table.assign(
        age=15 + rows % 50,
        birth_year=2009 - rows % 50,
        region=np.array(["north", "south", "east"])[rows % 3],
        household=rows // 2,
        trained=rows % 2,
        churned=(table["y"] > 0).astype(int),
        wage=np.exp(table["y"] + 3),
        bodyfat=20 + 3 * table["girth_waist"] + table["y"],
        visits=np.round(np.exp(table["y"] + 1)),
        hours=25 + 10 * table["hours"],
        dose=3 + 2 * table["dose"],
        weight=80 + 12 * table["weight"],
        height=1.72 + 0.05 * table["height"],
        income=np.exp(10 + table["income"]),
    )


def trial():
    rows = np.arange(120)
    arms = {"arm": np.array(["control", "new"])[rows % 2], "site": rows // 40}
    return people()[["dose", "y"]].assign(**arms)


def cells():
    names, clicks = list("ABCDEF"), [20, 31, 25, 18, 40, 27]
    counts = {"clicks": clicks, "impressions": 1000, "views": 1000}
    return pd.DataFrame({"creative": names, "cell": names, **counts})


def tests():
    lift = np.array([3.1, 0.4, 2.2, -0.9])
    columns = {"p_value": [0.002, 0.69, 0.028, 0.37], "lift": lift, "se": 1.0}
    return pd.DataFrame({"test": list("ABCD"), "metric": ["sales", "visits"] * 2, **columns})


def scores(label, names, columns):
    return (0.7 + 0.03 * noise(columns, len(names))).assign(**{label: names})


def correct():
    return (noise("a b c") > -1).astype(int).rename_axis("example").reset_index()


def inference_data(seed):
    beta, y = noise("slope", 200, seed).to_numpy().reshape(2, 100) / 6, noise("y", 40)["y"].values
    sample = ("chain", "draw")
    groups = {
        "posterior": {"beta": (sample, beta), "slope": (sample, beta)},
        "log_likelihood": {"y": ((*sample, "row"), -0.5 * (y - beta[..., None]) ** 2)},
    }
    return xr.DataTree.from_dict({name: xr.Dataset(held) for name, held in groups.items()})


def write_fits(path):
    path.parent.mkdir()
    for seed in (1, 2):
        inference_data(seed).to_netcdf(path.with_name(f"{seed}.nc"), engine="h5netcdf")


def objective(trial):
    return 0.8 - trial.suggest_float("rate", 0, 0.1)


def study(**where):
    import optuna

    sampler = optuna.samplers.RandomSampler(0)
    made = optuna.create_study(direction="maximize", sampler=sampler, **where)
    made.optimize(objective, 8)
    return made


def search():
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV

    table, tried = people(), {"C": [0.01, 1, 100]}
    return GridSearchCV(LogisticRegression(), tried).fit(table[["bodyfat"]], table["churned"])


def write_answers(path):
    right = noise("x")["x"] > (-1 if path.stem == "old" else -2)
    rows = pd.DataFrame({"id": right.index, "correct": right.astype(int)})
    rows.to_json(path, orient="records", lines=True)


def write_evals(path):
    for model, right in (noise("old new") > -1).items():
        (path / model).mkdir(parents=True)
        rows = pd.DataFrame({"doc_id": right.index, "acc": right.astype(float)})
        rows["doc"] = [{"topic": at // 3} for at in right.index]
        rows.to_json(path / model / "samples_quiz.jsonl", orient="records", lines=True)


def write_ledger(path):
    for depth in range(6):
        uncurse.log(path, {"depth": depth}, score=0.8 + depth / 100, p=0.3 / (depth + 1))


def fitted(table=None, **options):
    table = sales() if table is None else table
    return uncurse.mmm(table, outcome="revenue", spend="spend_*", **options)


def next_quarter():
    table = sales()[-13:].filter(regex="date|spend_")
    return table.assign(date=pd.to_datetime(table["date"]) + pd.Timedelta(weeks=13))


MMM_PLAN = 'job = "mmm"\ntable = "sales.csv"\noutcome = "revenue"\nspend = ["spend_tv"]\n'


def write_used_plan(path):
    """Locked, run twice, and with two p-values logged beside it."""
    sales().rename(columns={"spend_tv": "tv"}).to_csv("planned.csv", index=False)
    plan = MMM_PLAN.replace("sales", "planned").replace("spend_tv", "tv")
    path.write_text(f"""{plan}[decision]\nrule = "low['tv'] > 1"\n""")
    uncurse.plan.lock(path)
    for seed in (0, 1):
        uncurse.mmm(plan=path, seed=seed, grid=False)
        uncurse.log(path, {"subgroup": seed}, p=0.04)


def write_guesses(path):
    ids = pd.read_csv("holdout/test.csv")[["holdout_id"]]
    ids.assign(churned=np.linspace(0.1, 0.9, len(ids))).to_csv(path, index=False)


def market(tested=False):
    """Before a regional test, or after the one that test/plan.toml describes."""
    simulated = geo_panels.Market(1, history=80, channels=3, world=geo_panels.World(regions=12))
    if not tested:
        return simulated.national(80), simulated.regional(80)
    design = uncurse.load("test")
    simulated.go_dark(design.treated, design.start, design.end)
    return simulated.national(), simulated.regional()


def launch():
    sales = geo_panels.sales(geo_panels.World(regions=6, periods=70), np.random.default_rng(0))
    names = ["Ohio", "Utah", "Iowa", "Texas", "Maine", "Idaho"]
    return geo_panels.as_table(revenue=sales).assign(region=np.repeat(names, 70))


def csv(make):
    return lambda path: make().to_csv(path, index=False)


def copy(name):
    return lambda path: shutil.copy(FITS / name, path)


FILES = {
    "sales.csv": csv(sales),
    "reach.csv": csv(reached),
    "orders.csv": csv(lambda: sales().filter(regex="^(?!spend_)")),
    "google.csv": csv(lambda: ad_export("search", "Day Campaign Cost", "Brand UK,Generic UK")),
    "meta.csv": csv(lambda: ad_export("social", "Day Campaign Spend", "Prospecting,Retargeting")),
    "agency.csv": csv(lambda: ad_export("tv", "Aired Spot Net", "Spring,Autumn")),
    "long.csv": csv(
        lambda: sales().melt(["date", "revenue"], ["spend_tv", "spend_search"], "channel", "cost")
    ),
    "weekly.csv": csv(lambda: business("week", "sales", "tv_spend web_spend", "macro_1 macro_2")),
    "dt_simulated_weekly.csv": csv(robyn_data),
    "pareto_aggregated.csv": csv(robyn_export),
    "geo_all_channels.csv": csv(meridian_data),
    "mmm_example.csv": csv(lambda: business("date_week", "y", "x1 x2", "event_1 event_2")),
    "geometric.nc": copy("pymc_marketing/price.nc"),
    "weibull.nc": copy("pymc_marketing/student.nc"),
    "default_priors.binpb": copy("meridian/model.binpb"),
    "calibrated.binpb": copy("meridian/model.binpb"),
    "fits/*.nc": write_fits,
    "report": lambda path: fitted(out=path),
    "last_quarter": lambda path: fitted(sales()[:-13], out=path),
    "plan_a.csv": csv(next_quarter),
    "plan_b.csv": csv(lambda: next_quarter().assign(spend_tv=0)),
    "booked.csv": csv(lambda: next_quarter()[["date", "spend_tv"]][:4]),
    "saved_mmm": lambda path: fitted(out=path),
    "states.csv": csv(launch),
    "national.csv": csv(lambda: market()[0]),
    "regions.csv": csv(lambda: market()[1]),
    "national_later.csv": csv(lambda: market(tested=True)[0]),
    "regions_later.csv": csv(lambda: market(tested=True)[1]),
    "wages.csv": csv(people),
    "visits.csv": csv(people),
    "customers.csv": csv(people),
    "patients.csv": csv(lambda: people().filter(regex="^age|girth|bodyfat|height")),
    "guesses.csv": write_guesses,
    "trial.csv": csv(trial),
    "cells.csv": csv(cells),
    "ab_users.csv": csv(ab_users),
    "arms.csv": csv(lambda: shipped()[:2]),
    "shipped.csv": csv(shipped),
    "schools.csv": csv(lambda: tests().rename(columns={"test": "school", "lift": "effect"})),
    "tests.csv": csv(tests),
    "correct.csv": csv(correct),
    "trials.csv": csv(lambda: scores("trial", list("abcdefgh"), "accuracy")),
    "models.csv": csv(lambda: scores("model", ["ours", "theirs"], "MMLU GSM8K ARC BBH MATH")),
    "sqlite:///studies.db": lambda _: study(storage="sqlite:///studies.db", study_name="resnet"),
    "evals": write_evals,
    "old.jsonl": write_answers,
    "new.jsonl": write_answers,
    "tries.ledger": write_ledger,
    "plan.toml": write_used_plan,
}
"""Each is written when an example first reads it."""

VARIABLES = {
    "uncurse": lambda: uncurse,
    "np": lambda: np,
    "pd": lambda: pd,
    "result": fitted,
    "table": people,
    "wages": people,
    "trial": trial,
    "idata_1": lambda: inference_data(1),
    "idata_2": lambda: inference_data(2),
    "study": study,
    "objective": lambda: objective,
    "search": search,
}

BY_HAND = {
    "after filling it in": lambda: Path("plan.toml").write_text(MMM_PLAN),
    "after editing it": lambda: Path("plan.toml").write_text(MMM_PLAN + 'controls = ["price"]\n'),
}
"""What the reader does first, where a command's comment says this."""
