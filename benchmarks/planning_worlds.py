"""Businesses whose next quarter is known, for planning.py: simulated ones, and real ones."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from mmm_honesty import COLUMNS
from mmm_speed import panel_table

import uncurse
from uncurse.findings import Caveat, Findings
from uncurse.jobs.demo.run import business_table
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.reading import read_data
from uncurse.jobs.mmm.stored import keep, saved_model, saved_study
from uncurse.jobs.refresh.options import Options as RefreshOptions
from uncurse.jobs.refresh.score import scored
from uncurse.mechanism.runner import recorded_options
from uncurse.media.fit import Sampler, headline_effort
from uncurse.media.synthetic.business import (
    CANDIDATE_NAMES,
    CONTROL_NAMES,
    Business,
    simulate_business,
)
from uncurse.media.synthetic.curves import LEAD_IN
from uncurse.media.synthetic.panel import simulate_panel, with_peak
from uncurse.media.synthetic.regimes import REGIMES

QUARTER = 13
QUICK = {"grid": False, "ess": 200, "workers": 1}
REAL = {
    "retailer": ("mmm_retailer_weekly", "wk_strt_dt", "mdsp_", "^(me_|mrkdn_|st_ct|hldy_|seas_)"),
    "conjura": ("mmm_conjura_apparel_weekly", "date", "spend_", "^holiday"),
}
PANEL = {"outcome": "revenue", "spend": "spend_*", "controls": "control_*", "geo": "geo"}
PEAKS = {
    "eight regions": (8, 143, {}),
    "a nation": (1, 143, {}),
    "its height varies": (1, 143, {"yearly": 0.2}),
    "it moves": (1, 143, {"moves": 1}),
    "it moves, and has begun": (1, 150, {"moves": 1}),
    "a low one": (1, 143, {"height": 0.5, "yearly": 0.2}),
    "seen once": (1, 91, {}),
    "the quarter after": (1, 156, {}),
    "a sale that moves": (1, 143, {"height": 1.0, "width": 0.5, "moves": 2}),
    "a peak that moves far": (1, 143, {"width": 1.5, "moves": 2}),
}
"""Businesses with a yearly peak: regions, fitted weeks, and how the peak differs from the usual."""


@dataclass(frozen=True)
class World:
    """A business that is known up to `origin`. It runs on for a quarter, and a year after that."""

    regime: str
    business: Business
    origin: int

    @classmethod
    def numbered(cls, number, first_seed=3000, regime=None):
        """The regimes take turns."""
        regime = regime or list(REGIMES)[number % len(REGIMES)]
        origin = REGIMES[regime].periods
        periods = origin + QUARTER + LEAD_IN
        return cls(regime, simulate_business(first_seed + number, regime, periods=periods), origin)

    @property
    def quarter(self):
        return slice(self.origin, self.origin + QUARTER)

    @property
    def table(self):
        return business_table(self.business)[: self.quarter.stop]

    @property
    def channels(self):
        return list(self.table.filter(like="spend_"))

    def fit(self):
        return headline(self.table[: self.origin], **COLUMNS)

    def scenario(self, spend=None):
        """The quarter as the business planned it, or with other spend."""
        table = self.table[self.quarter].drop(columns="revenue")
        if spend is not None:
            table[self.channels] = spend
        return table

    def caused(self, spend):
        """(periods from the origin on, channels): the truth, with this spend in the quarter."""
        whole = self.business.spend.copy()
        whole[self.quarter] = spend
        return self.business.contribution(whole)[self.origin :]


def peaked(name, seed):
    """The table up to the end of the coming quarter, and its columns' roles."""
    regions, origin, changes = PEAKS[name]
    panel = with_peak(simulate_panel(seed, regions, origin + QUARTER, 2), seed, **changes)
    table = panel_table(panel).drop(columns=["population", "geo"][: 1 + (regions == 1)])
    return table, {role: c for role, c in PANEL.items() if role != "geo" or regions > 1}


def held_out(table, columns, ahead=QUARTER):
    """The fit to all but the last periods, and their rows."""
    coming = table["date"].isin(table["date"].unique()[-ahead:])
    return headline(table[~coming], **columns), table[coming]


def headline(table, **columns):
    """`mmm`'s own fit, without the tables and refits that planning has no use for."""
    single = ("outcome", "geo", "population")
    named = {n: c if n in single else tuple(np.atleast_1d(c).tolist()) for n, c in columns.items()}
    options = Options(**named, **QUICK)
    _, study, read = read_data(table, options)
    effort, seed = (
        headline_effort(study.market, options.ess),
        np.random.SeedSequence(0, spawn_key=(0,)),
    )
    fit = Sampler.of(study.market, study.choices, study.assumed, effort, seed, map).fit()
    kept, doubts = keep(study, fit.fitted()), (Caveat("not_converged", ""),) * (not fit.converged)
    frames, facts = (
        {"table": pd.DataFrame(), **read.frames},
        {**kept.facts, "converged": fit.converged},
    )
    return uncurse.Result(
        Findings("mmm", frames, facts, doubts, kept.arrays, recorded_options(options))
    )


def new_periods(earlier, table):
    """What `refresh` makes of them. It needs the later result's data, and not its fit."""
    found, later = (
        earlier.findings,
        read_data(
            table,
            Options(
                outcome="revenue",
                spend=("spend_*",),
                controls=CONTROL_NAMES,
                candidates=CANDIDATE_NAMES,
            ),
        )[1],
    )
    return scored(saved_study(found), saved_model(found), later, RefreshOptions()).facts


def real_table(folder, name):
    """With the columns `date`, `revenue`, `spend_*` and the controls."""
    file, date, prefix, controls = REAL[name]
    table = pd.read_csv(Path(folder) / f"{file}.csv")
    spend = table.filter(regex=f"^{prefix}").rename(columns=lambda c: c.replace(prefix, "spend_"))
    front = pd.DataFrame({"date": table[date], "revenue": table["sales"]})
    return pd.concat([front, spend, table.filter(regex=controls)], axis=1)


def other_tables(folder):
    """By source, tables laid out as `real_table`'s whose last quarter is to be forecast."""
    robyn = pd.read_csv(Path(folder) / "mmm_robyn_weekly.csv")
    wholes = {name: real_table(folder, name) for name in REAL}
    spend = list(robyn.filter(regex="_S$"))
    wholes["robyn"] = laid_out(robyn, "DATE", "revenue", spend, ["competitor_sales_B"])
    for name, whole in wholes.items():
        yield name, [whole[:end] for end in range(len(whole), 80 + QUARTER, -QUARTER)]
    for name, entry in json.loads(Path(folder, "known_roi/index.json").read_text()).items():
        options, table = entry["options"], pd.read_csv(Path(folder, f"known_roi/{name}.csv"))
        roles = "date", options["outcome"], options["spend"], options.get("controls", [])
        yield name, [laid_out(own, *roles) for _, own in table.groupby("business")]


def laid_out(table, date, outcome, spend, controls):
    names = {date: "date", outcome: "revenue", **{c: f"spend_{c}" for c in spend}}
    return table[[*names, *controls]].rename(columns=names).reset_index(drop=True)


def peer_answers(peer, folder, tables):
    """PyMC-Marketing's, for tables by name whose last quarter is to come. They are kept."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = []
    for name, table in tables.items():
        digest = (
            pd.util.hash_pandas_object(table.round(dict.fromkeys(table.columns[1:], 3)))
            .to_numpy()
            .sum()
            % 16**8
        )
        paths.append(Path(folder) / f"{name}-{int(digest):08x}.csv")
        hidden = table["revenue"].where(np.arange(len(table)) < len(table) - QUARTER)
        table.assign(revenue=hidden).to_csv(paths[-1], index=False)
    if wanted := [path for path in paths if not path.with_suffix(".json").exists()]:
        script = Path(__file__).with_name("planning_pymc_marketing.py")
        subprocess.run([peer, script, *wanted], check=True)
    return [json.loads(path.with_suffix(".json").read_text()) for path in paths]
