"""Businesses whose next quarter is known, for planning.py: simulated ones, and two real ones."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from mmm_honesty import COLUMNS

import uncurse
from uncurse.jobs.demo.run import business_table
from uncurse.media.synthetic.business import Business, simulate_business
from uncurse.media.synthetic.curves import LEAD_IN
from uncurse.media.synthetic.regimes import REGIMES

QUARTER = 13
QUICK = {"grid": False, "ess": 200, "workers": 1}
REAL = {
    "retailer": ("mmm_retailer_weekly", "wk_strt_dt", "mdsp_", "^(me_|mrkdn_|st_ct|hldy_|seas_)"),
    "conjura": ("mmm_conjura_apparel_weekly", "date", "spend_", "^holiday"),
}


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

    def fit(self, table=None):
        return uncurse.mmm(
            self.table[: self.origin] if table is None else table, **COLUMNS, **QUICK
        )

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


def real_table(folder, name):
    """With the columns `date`, `revenue`, `spend_*` and the controls."""
    file, date, prefix, controls = REAL[name]
    table = pd.read_csv(Path(folder) / f"{file}.csv")
    spend = table.filter(regex=f"^{prefix}").rename(columns=lambda c: c.replace(prefix, "spend_"))
    front = pd.DataFrame({"date": table[date], "revenue": table["sales"]})
    return pd.concat([front, spend, table.filter(regex=controls)], axis=1)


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
