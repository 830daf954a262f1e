"""The one audit of the table before any fit.

Each check mends what has one reading and says so; otherwise it stops, and names the cell and the
option that settles it. Rows that would count twice are settled earlier, in `costs.py`.
"""

from uncurse.jobs.mmm.data_options import DataOptions
from uncurse.jobs.mmm.reading.audit import copies, edges, mediators, refunds, scale, timing
from uncurse.jobs.mmm.reading.panel import Panel


def audit(panel: Panel, options: DataOptions) -> None:
    """In this order, since each check relies on what those before it have settled."""
    copies.check_outcome(panel)
    copies.check_repeats(panel)
    copies.check_national_totals(panel)
    refunds.settle(panel, options.refunds)
    copies.drop_idle_channels(panel)
    scale.check_units(panel)
    scale.check_slips(panel)
    copies.drop_totals(panel)
    edges.leave_out_partial_periods(panel)
    copies.drop_idle_channels(panel)
    timing.spread_lumps(panel)
    timing.match_exposure(panel)
    copies.check_controls(panel)
    mediators.settle_mediators(panel)
