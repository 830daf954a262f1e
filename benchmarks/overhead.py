"""What every job pays besides its statistics: start-up, the report, and saving a large result.

Run `python benchmarks/overhead.py`; `--limits` leaves saving out.
"""

import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import side_by_side, time_call, time_command, time_snippet

IMPORT_TOY = f"""
import sys; sys.path.insert(0, {str(Path(__file__).parents[1] / "tests")!r})
import toy, uncurse
"""
# The tests' toy page: eight specification curves of 240 and ten other charts, in 25 panels.
TOY = f"""{IMPORT_TOY}
toy.register()
import pandas as pd
result = uncurse.toy(pd.DataFrame({{"label": list("abcdefgh"), "value": range(1, 9)}}))
"""
AS_SVG = """
from uncurse.report.notebook import standalone
import vl_convert
[vl_convert.vegalite_to_svg(standalone(chart)) for chart in result.charts._charts.values()]
"""
LARGE = """
import numpy as np, pandas as pd, uncurse
from uncurse.findings import Findings
values = np.random.default_rng(0).normal(size=(1_000_000, 8))
frame = pd.DataFrame(values, [f"row {row}" for row in range(len(values))], list("abcdefgh"))
result = uncurse.Result(Findings("large", {"table": frame}))
"""
P_VALUES = "p = np.random.default_rng(0).random({})"
ADJUST = {
    "uncurse.adjust": "uncurse.adjust(p, method='bh')",
    "sorting alone": "p.argsort()",
    "its table alone": "pd.DataFrame({'p': p, 'adjusted': p, 'reject': p < 0.05}, copy=False)",
}
ESTIMATES = """
from uncurse.stats.pooling import pool
rng, n = np.random.default_rng(0), {}
se = rng.uniform(0.5, 1.5, n)
y = rng.normal(rng.standard_t(3, n) * (rng.random(n) < 0.5), se)
table = pd.DataFrame(dict(estimate=y, se=se))
"""
RANK = {
    "uncurse.rank": "uncurse.rank(table)",
    "learning the population alone": "pool(y, se)",
    "the same, with no test of precision": "pool(y, se, follow_precision=False)",
    "uncurse.rank with ashr's model": "uncurse.rank(table, prior='ash')",
}
DESIGN = """
result = uncurse.design(effect=0.3, sd=1)
frames = result.findings.frames.values()
tables = [{name: each[name].to_numpy() for name in each} for each in frames]
"""
# Each job that is under twice as fast as its peer, beside the parts that it cannot do without.
PARTS = {
    "20 p-values": (P_VALUES.format(20), ADJUST),
    "20,000 p-values": (P_VALUES.format(20_000), ADJUST),
    "20 estimates": (ESTIMATES.format(20), RANK),
    "2,000 estimates": (ESTIMATES.format(2000), RANK),
    "One effect": (
        DESIGN,
        {
            "uncurse.design": "uncurse.design(effect=0.3, sd=1)",
            "its tables alone": "[pd.DataFrame(each) for each in tables]",
        },
    ),
}


def limits() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    python, command = [sys.executable, "-c"], [sys.executable, "-m", "uncurse"]
    starts = {
        "Python alone": [*python, "pass"],
        "and NumPy": [*python, "import numpy"],
        "and pandas, with Arrow": [*python, "import pandas"],
        "and scipy.special": [*python, "import pandas, scipy.special"],
        "and numba": [*python, "import pandas, scipy.special, numba"],
        "uncurse mmm --help": [*command, "mmm", "--help"],
        "uncurse design": [*command, "design", "--effect", 1, "--se", 1],
    }
    if shutil.which("Rscript"):
        starts["R's power.t.test"] = ["Rscript", "-e", "power.t.test(delta = 0.5, power = 0.8)"]
    side_by_side("Start-up", {name: time_command(each, 5) for name, each in starts.items()})
    for title, (setup, calls) in PARTS.items():
        scope = {}
        exec(f"import numpy as np, pandas as pd, uncurse\n{setup}", scope)
        timed = {
            name: partial(eval, compile(call, name, "eval"), scope) for name, call in calls.items()
        }
        print(title)
        for name, call in timed.items():
            print(f"  {name:<34} {1000 * time_call(call, repeats=15).seconds:8.3f} ms")


def saving() -> None:
    with tempfile.TemporaryDirectory() as folder:
        save = f"result.save({folder!r})"
        no_cache = f"import os; os.environ['XDG_CACHE_HOME'] = {folder + '/cache'!r}\n"
        time_snippet(save, TOY)
        side_by_side(
            "A report in a new process",
            {
                "saved, with Vega embedded": time_snippet(save, TOY),
                "the same, first time on a machine": time_snippet(save, no_cache + TOY),
                "charts alone, as SVG": time_snippet(AS_SVG, TOY),
                "charts alone, through Altair": time_snippet("dict(result.charts)", TOY),
            },
        )
    with tempfile.TemporaryDirectory() as folder:
        side_by_side(
            "A million rows of eight numbers",
            {
                "save": time_snippet(f"result.save({folder!r})", LARGE),
                "load": time_snippet(f"uncurse.load({folder!r})", "import uncurse.result"),
            },
        )


if __name__ == "__main__":
    limits()
    if "--limits" not in sys.argv:
        saving()
