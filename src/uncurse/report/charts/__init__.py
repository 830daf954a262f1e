"""Chart builders: a frame in, a `Drawing` of plain Vega-Lite dicts out.

Builders copy data into fields with fixed names, so users' text never enters an expression.
"""

from uncurse.report.charts.curve import specification_curve
from uncurse.report.charts.distributions import heat_map, histogram, scatter
from uncurse.report.charts.parts import Mark
from uncurse.report.charts.rows import bars, forest, slopes
from uncurse.report.charts.series import Line, areas, lines
from uncurse.report.charts.waterfall import waterfall

__all__ = [
    "Line",
    "Mark",
    "areas",
    "bars",
    "forest",
    "heat_map",
    "histogram",
    "lines",
    "scatter",
    "slopes",
    "specification_curve",
    "waterfall",
]
