"""Every job, in the order that `uncurse --help` lists them.

A job takes an import of its options and one line; docs/architecture.md shows each kind.
"""

import sys

from uncurse.jobs.adjust.options import Options as Adjust
from uncurse.jobs.allocate.options import Options as Allocate
from uncurse.jobs.compare.options import Options as Compare
from uncurse.jobs.demo.options import Options as Demo
from uncurse.jobs.design.options import Options as Design
from uncurse.jobs.experiment import options as experiments
from uncurse.jobs.explain.options import Options as Explain
from uncurse.jobs.forecast.options import Options as Forecast
from uncurse.jobs.holdout import options as holdouts
from uncurse.jobs.ledger import options as ledgers
from uncurse.jobs.mmm.options import Options as Mmm
from uncurse.jobs.multiverse.options import Options as Multiverse
from uncurse.jobs.permute.options import Options as Permute
from uncurse.jobs.plan import options as plans
from uncurse.jobs.project.options import Options as Project
from uncurse.jobs.rank.options import Options as Rank
from uncurse.jobs.refresh.options import Options as Refresh
from uncurse.jobs.simulate.options import Hacking, Schools, Winner
from uncurse.jobs.sweep.options import Options as Sweep
from uncurse.jobs.why.options import Options as Why
from uncurse.mechanism import job as declare

mmm = declare.job("mmm", Mmm, "What does each media channel really return?")
forecast = declare.job("forecast", Forecast, "What will next quarter bring?", declare.RESULT)
allocate = declare.job("allocate", Allocate, "Where should the budget go?", declare.RESULT)
why = declare.job("why", Why, "Why did sales change?", declare.RESULT)
refresh = declare.job(
    "refresh",
    Refresh,
    "Has a channel stopped working, or an ROI moved?",
    declare.Input("results", "Two saved mmm results, the earlier first.", "several"),
)
demo = declare.job_without_input("demo", Demo, "Show me, on a business whose true ROIs are known.")
rank = declare.job("rank", Rank, "What is my best test cell, region or subgroup really worth?")
sweep = declare.job(
    "sweep",
    Sweep,
    "Will my best trial do as well on a rerun?",
    declare.Input(
        "table",
        "A table, an Optuna storage, or evaluation logs as files or a folder; in Python, also a "
        "frame or search.",
        "several",
    ),
)
multiverse = declare.job("multiverse", Multiverse, "Would another analysis change my finding?")
project = declare.job("project", Project, "Which of my many variables are needed?")
compare = declare.job(
    "compare",
    Compare,
    "Which of the models I fitted elsewhere can I trust?",
    declare.Input(
        "fits",
        "NetCDF, NumPy, Meridian or Robyn files, and perhaps a saved mmm result.",
        "several",
    ),
)
adjust = declare.job("adjust", Adjust, "I ran many tests. Which results survive?")
permute = declare.job("permute", Permute, "I measured many outcomes. Which really differ?")
design = declare.job_without_input("design", Design, "Is my study large enough to be believed?")
explain = declare.job_without_input("explain", Explain, "How do I convince a sceptical colleague?")


class experiment(declare.Group):
    """Does this channel really work? Find out with a regional test."""

    design = declare.job(
        "experiment design", experiments.Design, "Where and how long do I test?", experiments.PANEL
    )
    read = declare.job(
        "experiment read", experiments.Read, "What did my regional test cause?", experiments.PANEL
    )


class simulate(declare.Group):
    """How badly can a search mislead me?"""

    winner = declare.job_without_input("simulate winner", Winner, "Will the best hold up?")
    schools = declare.job_without_input("simulate schools", Schools, "Do two groups really differ?")
    hacking = declare.job_without_input("simulate hacking", Hacking, "What does flexibility cost?")


class plan(declare.Group):
    """How do I fix my analysis before I look, and change it openly?"""

    init = declare.job("plan init", plans.Init, "Where do I start?", plans.JOB)
    lock = declare.job("plan lock", plans.Lock, "How do I commit to my plan?", plans.PLAN)
    amend = declare.job("plan amend", plans.Amend, "What if the plan must change?", plans.PLAN)
    verify = declare.job("plan verify", plans.Verify, "Has anything been altered?", plans.PLAN)


ledger = declare.job("ledger", ledgers.Options, "How many things did I really try?", ledgers.LEDGER)


class holdout(declare.Group):
    """How do I keep my test set from wearing out?"""

    seal = declare.job("holdout seal", holdouts.Seal, "How do I put test labels out of reach?")
    score = declare.job(
        "holdout score", holdouts.Score, "How good is my model on unseen rows?", holdouts.HOLDOUT
    )


def commands() -> dict[str, declare.Command]:
    """The jobs and groups below, by name."""
    return declare.members(sys.modules[__name__])
