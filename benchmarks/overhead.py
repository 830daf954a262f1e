"""What every job pays besides its statistics: help, the report, and saving a large result.

Run `python benchmarks/overhead.py`.
"""

import sys
import tempfile
from pathlib import Path

from timing import side_by_side, time_command, time_snippet

IMPORT_TOY = f"""
import sys; sys.path.insert(0, {str(Path(__file__).parents[1] / "tests")!r})
import toy
"""
TOY_COMMAND = IMPORT_TOY + "from uncurse import cli; cli.registry.toy = toy.toy; cli.main()"
# The tests' toy page: eight specification curves of 240 and ten other charts, in 25 panels.
TOY = f"""{IMPORT_TOY}
toy.register()
import pandas as pd
result = toy.toy(pd.DataFrame({{"label": list("abcdefgh"), "value": range(1, 9)}}))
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


def main() -> None:
    command = [sys.executable, "-m", "uncurse"]
    with_toy = [sys.executable, "-c", TOY_COMMAND]
    side_by_side(
        "Help",
        {
            "uncurse --help": time_command([*command, "--help"], 5),
            "uncurse JOB --help": time_command([*with_toy, "toy", "--help"], 5),
        },
    )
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
        side_by_side(
            "A million rows of eight numbers",
            {
                "save": time_snippet(save, LARGE),
                "load": time_snippet(f"uncurse.load({folder!r})", "import uncurse.result"),
            },
        )


if __name__ == "__main__":
    main()
