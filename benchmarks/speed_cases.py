"""What speed.py times: a case for each job, with its inputs, its sizes and its peers."""

from dataclasses import dataclass, field, replace
from pathlib import Path

FRAME = "import pandas as pd; table = pd.read_csv('table.csv')"
R_FRAME = "table <- read.csv('table.csv')"


@dataclass(frozen=True)
class Script:
    """A warm process times `call` alone. A whole command runs `load`, then prints `call`."""

    name: str
    package: str
    """In R, with the prefix `R:`."""
    load: str
    call: str
    prepare: str = ""
    """Run once and untimed, to put the input into the tool's own format."""

    @property
    def in_r(self):
        return self.package.startswith("R:")


@dataclass(frozen=True)
class Case:
    """One job on one kind of input. Paths start from the folder that holds the input."""

    job: str
    inputs: str
    """A function of speed_inputs.py."""
    unit: str
    counts: tuple[int, ...]
    """The small size and the usual one; for a target, each size to time."""
    options: dict = field(default_factory=dict)
    peers: tuple[Script, ...] = ()
    files: tuple[str, ...] = ("table.csv",)
    variant: str = ""
    script: Script | None = None
    """In place of `uncurse.JOB(...)`, and of the command if there are no `files` to give it."""
    patience: int = 1
    """Multiplies the cap, for peers whose whole time is worth knowing."""

    @property
    def name(self):
        return f"{self.job}, {self.variant}" if self.variant else self.job


MMM = {
    "date": "date",
    "outcome": "revenue",
    "spend": "spend_*",
    "controls": ["market_demand", "price"],
    "candidates": ["competitor_spend", "promotion", "temperature"],
}
PYMC_LOAD = f"""
import os, sys; sys.path.append({str(Path(__file__).parent)!r})
from mmm_pymc_marketing import MMM, GeometricAdstock, LogisticSaturation, pd, roi_draws
table = pd.read_csv('table.csv', parse_dates=['date'])
channels, controls = list(table.filter(like='spend_')), {MMM["controls"] + MMM["candidates"]}
table[controls] = (table[controls] - table[controls].mean()) / table[controls].std()
"""
PYMC_FIT = Script(
    "PyMC-Marketing, one fit",
    "pymc_marketing",
    PYMC_LOAD,
    "roi_draws(table, 'date', channels, controls, chains=4, cores=os.cpu_count()).mean()",
)
PYMC_BUDGET = Script(
    "PyMC-Marketing",
    "pymc_marketing",
    PYMC_LOAD
    + """
model, spent = MMM.load('fit.nc'), table[channels].mean()
bounds = {name: (0.7 * spend, 1.3 * spend) for name, spend in spent.items()}
weeks = table.date.iloc[-1] + pd.to_timedelta([1, len(table)], 'W')
""",
    "model.budget_optimizer(*weeks).allocate_budget(spent.sum(), bounds, return_if_fail=True)",
    PYMC_LOAD
    + """
curves = {'adstock': GeometricAdstock(l_max=8), 'saturation': LogisticSaturation()}
model = MMM(date_column='date', target_column='revenue', channel_columns=channels, **curves)
table = table[-156:].reset_index(drop=True)  # A longer fit would only slow its optimiser.
model.fit(table, table.pop('revenue'), nuts_sampler='nutpie', chains=2, tune=200, draws=500)
model.save('fit.nc')
""",
)
ESTIMATES = {"estimate": "y", "se": "se"}
ASHR = Script(
    "ashr",
    "R:ashr",
    f"{R_FRAME}; library(ashr)",
    "head(ash(table$y, table$se, mixcompdist = 'normal')$result)",
)
ARCH = Script(
    "arch",
    "arch",
    f"""{FRAME}
from arch.bootstrap import MCS, StepM
def tests(**given):
    kept = MCS(table, 0.1, method='R', **given)
    better = StepM(table.m0, table.drop(columns='m0'), **given)
    kept.compute(), better.compute()
    return kept.included, better.superior_models
""",
    "tests(reps=1000, block_size=1, bootstrap='circular')",
)
KULPRIT = Script(
    "kulprit, unvalidated",
    "kulprit",
    f"""{FRAME}
import bambi, kulprit
def search():
    model = bambi.Model('y ~ ' + ' + '.join(table.columns[:-1]), table)
    fit = model.fit(inference_method='nutpie', chains=4, draws=500, tune=500)
    model.compute_log_likelihood(fit)
    path = kulprit.ProjectionPredictive(model, fit)
    path.project()
    return path.select('se').term_names
""",
    "search()",
)
PROJPRED = Script(
    "projpred, unvalidated",
    "R:projpred",
    f"{R_FRAME}; library(rstanarm); library(projpred); options(mc.cores = 4)",
    "suggest_size(cv_varsel(stan_glm(y ~ ., data = table, prior = hs(), iter = 1000), "
    "method = 'forward', validate_search = FALSE))",
)
OPTUNA_LOAD = """
import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
space = dict.fromkeys(['rate', 'decay'], optuna.distributions.FloatDistribution(0, 1))
def trial(score, **params):
    return optuna.trial.create_trial(params=params, distributions=space, value=score)
def study(folder):
    storage = JournalStorage(JournalFileBackend(folder + '/journal.log'))
    return optuna.create_study(study_name='tries', storage=storage, load_if_exists=True)
"""
OPTUNA_FILL = f"""{FRAME}{OPTUNA_LOAD}
import pathlib; pathlib.Path('journal.log').unlink(missing_ok=True)
study('.').add_trials(trial(**row) for row in table.to_dict('records'))
"""


def regressions(outcome, module, model, r_call):
    loop = f"""{FRAME}
import itertools, numpy as np
from statsmodels.{module} import {model}
y, x = table.{outcome}.to_numpy(), table.assign(one=1.0).filter(regex='x|dose|one').to_numpy()
subsets = [np.array([*kept, True, True]) for kept in itertools.product([False, True], repeat=10)]
"""
    each = f"({model}(y, x[:, kept]).fit(disp=0) for kept in subsets)"
    formula = f"{outcome} ~ dose + mvsw({', '.join(f'x{k}' for k in range(10))})"
    return (
        Script("statsmodels", "statsmodels", loop, f"[(f.params[-2], f.bse[-2]) for f in {each}]"),
        Script(
            "fixest",
            "R:fixest",
            f"{R_FRAME}; library(fixest)",
            f"sapply({r_call.format(formula)}, function(fit) fit$coeftable['dose', 1:2])",
        ),
    )


def corrections(in_r, in_python):
    load = f"{FRAME}; from statsmodels.stats.multitest import multipletests"
    call = f"multipletests(table.p.to_numpy(), method={in_python!r})"
    return (
        Script("p.adjust", "R:stats", R_FRAME, f"head(p.adjust(table$p, {in_r!r}))"),
        Script("statsmodels", "statsmodels", load, call),
    )


def reader(package, call):
    return Script(package.partition(".")[0], package, f"import numpy, {package}", call)


SPECIFICATIONS = {"treatment": "dose", "candidates": "x*", "resamples": 0}
CASES = (
    Case(
        "mmm",
        "business",
        "weeks",
        (104, 156),
        MMM,
        (PYMC_FIT,),
        variant="240 specifications",
        patience=12,
    ),
    Case(
        "mmm",
        "business",
        "weeks",
        (104, 156),
        MMM | {"grid": False},
        (PYMC_FIT,),
        variant="headline",
        patience=12,
    ),
    Case(
        "allocate", "fitted_business", "weeks", (104, 156), {}, (PYMC_BUDGET,), ("fit",), patience=3
    ),
    Case("refresh", "fitted_business", "weeks", (104, 156), files=("earlier", "fit")),
    Case(
        "show",
        "fitted_business",
        "weeks",
        (104, 156),
        files=("fit",),
        script=Script("uncurse", "uncurse", "import uncurse", "repr(uncurse.load('fit'))"),
    ),
    Case("rank", "estimates", "rows", (20, 2000), ESTIMATES, (ASHR,)),
    Case(
        "rank",
        "estimates",
        "rows",
        (20, 2000),
        ESTIMATES | {"prior": "ash"},
        (ASHR,),
        variant="ashr's model",
    ),
    Case(
        "sweep",
        "losses",
        "models",
        (10, 100),
        {"minimize": True, "baseline": "m0"},
        (ARCH,),
        variant="per example",
    ),
    Case(
        "sweep",
        "trials",
        "trials",
        (30, 200),
        {"score": "accuracy", "n": 2000, "params": "rate"},
        variant="per trial",
    ),
    Case(
        "adjust",
        "p_values",
        "tests",
        (20, 20_000),
        {"method": "bh"},
        corrections("BH", "fdr_bh"),
    ),
    Case(
        "experiment design",
        "regional_sales",
        "regions",
        (20, 200),
        {"outcome": "sales", "spend": 100_000},
    ),
    Case(
        "experiment read",
        "regional_sales",
        "regions",
        (20, 200),
        {"outcome": "sales", "treated": ["R0", "R1", "R2"], "start": "2024-12-03"},
    ),
    Case(
        "permute",
        "outcomes",
        "outcomes",
        (10, 1000),
        {"group": "arm"},
        (
            Script(
                "multtest",
                "R:multtest",
                f"{R_FRAME}; library(multtest)",
                "head(mt.maxT(t(table[-ncol(table)]), table$arm, B = 10000))",
            ),
        ),
    ),
    Case(
        "multiverse",
        "study",
        "rows",
        (100, 1000),
        SPECIFICATIONS | {"outcome": "y"},
        regressions("y", "regression.linear_model", "OLS", "feols({}, table)"),
        variant="linear",
    ),
    Case(
        "multiverse",
        "study",
        "rows",
        (100, 1000),
        SPECIFICATIONS | {"outcome": "won", "regression": "logistic"},
        regressions("won", "discrete.discrete_model", "Logit", "feglm({}, table, 'logit')"),
        variant="logistic",
    ),
    Case("project", "sparse_regression", "rows", (60, 250), {"outcome": "y"}, (KULPRIT, PROJPRED)),
    Case(
        "compare",
        "fits",
        "rows",
        (30, 150),
        {},
        (
            Script(
                "ArviZ",
                "arviz",
                "import arviz, glob",
                "arviz.compare({path: arviz.from_netcdf(path) for path in glob.glob('*.nc')})",
            ),
        ),
        tuple(f"model{k}.nc" for k in range(6)),
    ),
    Case(
        "design",
        "effects",
        "effects",
        (1, 20),
        {"sd": 1},
        (
            Script(
                "power.t.test",
                "R:stats",
                R_FRAME,
                "sapply(table$effect, function(d) power.t.test(delta = d, power = 0.8)$n)",
            ),
            Script(
                "statsmodels",
                "statsmodels",
                f"{FRAME}; from statsmodels.stats.power import tt_ind_solve_power as solve",
                "[solve(d, alpha=0.05, power=0.8) for d in table.effect]",
            ),
        ),
        (),
    ),
    *(
        Case(f"simulate {name}", "runs", "runs", (2000, 20_000), files=())
        for name in ("winner", "schools", "hacking")
    ),
    Case("explain", "candidates", "candidates", (5, 50), {"out": "new/page"}, files=()),
    Case("plan lock", "plan", "rows", (20, 2000), files=("new/plan.toml",)),
    Case(
        "ledger",
        "tries",
        "tries",
        (20, 1000),
        {},
        (
            Script(
                "Optuna's journal",
                "optuna",
                OPTUNA_LOAD,
                "study('.').trials_dataframe()",
                OPTUNA_FILL,
            ),
        ),
        ("start/tries.ledger",),
    ),
    # After `ledger`, since it lengthens the file.
    Case(
        "log",
        "tries",
        "tries",
        (20, 1000),
        {"score": 0.8},
        (
            Script(
                "Optuna's journal",
                "optuna",
                OPTUNA_LOAD + "tries = study('.')",
                "tries.add_trial(trial(0.8, rate=0.1, decay=0.1))",
                OPTUNA_FILL,
            ),
        ),
        ("start/tries.ledger",),
    ),
    Case("holdout seal", "labelled", "rows", (500, 20_000), {"outcome": "y", "to": "new/holdout"}),
    Case(
        "holdout score",
        "sealed",
        "rows",
        (500, 20_000),
        {"predictions": "table.csv"},
        files=("new/holdout",),
    ),
    Case(
        "read",
        "amounts",
        "rows",
        (200, 100_000),
        peers=(
            reader("pandas", "pandas.read_csv('table.csv').to_numpy()"),
            reader("polars", "polars.read_csv('table.csv').to_numpy()"),
            reader("pyarrow.csv", "numpy.column_stack(pyarrow.csv.read_csv('table.csv').columns)"),
            Script(
                "data.table",
                "R:data.table",
                "library(data.table); setDTthreads(0)",
                "head(as.matrix(fread('table.csv')))",
            ),
        ),
        files=(),
        script=Script(
            "uncurse",
            "uncurse",
            "from uncurse.tables import read_table",
            "(table := read_table('table.csv')).matrix(table.columns)",
        ),
    ),
)


def like(name, *counts, **changes):
    case = next(case for case in CASES if case.name == name)
    return replace(case, counts=counts, **{"patience": 7} | changes)


WINNER_LOAD = f"{FRAME}; import numpy as np; y, se = table.to_numpy().T\n"
WINNER = Script(
    "uncurse",
    "uncurse",
    WINNER_LOAD + "from uncurse.stats.winner import winner_intervals",
    "winner_intervals(y[None], se[None])",
)
RANK_CONDITION = Script(
    "multiple-inference",
    "multiple_inference",
    WINNER_LOAD
    + """
from multiple_inference.rank_condition import RankCondition
def interval(model, beta):
    tail = (0.1 - beta) / (1 - beta) / 2
    return model.get_marginal_distribution(int(y.argmax()), beta=beta).ppf([0.5, tail, 1 - tail])
""",
    "[interval(RankCondition(y, np.diag(se**2)), beta) for beta in (0, 0.01)]",
)
RIGHT_OR_WRONG = Script(
    "uncurse",
    "uncurse",
    """
import json, numpy as np, pandas as pd, uncurse
given = json.load(open('options.json'))
rng, scores = np.random.default_rng(given['seed']), np.empty((50_000, given['candidates']), 'u1')
skill = rng.normal(200, 1.5, scores.shape[1])
for rows in np.split(scores, 500):
    rows[:] = rng.integers(256, size=rows.shape, dtype='u1') < skill
""",
    "uncurse.sweep(pd.DataFrame(scores, copy=False), baseline='0')",
)
CURVE = Script(
    "specification-curve",
    "specification_curve",
    f"{FRAME}; from specification_curve import SpecificationCurve",
    "SpecificationCurve(table, 'y', 'dose', list(table.filter(like='x'))).fit()",
)
JOINT = SPECIFICATIONS | {"outcome": "y", "resamples": 1000}
TARGETS = (
    like("rank", 100_000),
    like("rank", 1_000_000, peers=()),
    like(
        "rank", 40, variant="winner's intervals", script=WINNER, files=(), peers=(RANK_CONDITION,)
    ),
    like("sweep, per example", 200),
    Case(
        "sweep",
        "candidates",
        "models",
        (10_000,),
        files=(),
        variant="50,000 examples in 0.5 GB",
        script=RIGHT_OR_WRONG,
    ),
    like("adjust", 10_000_000, peers=corrections("BH", "fdr_bh")[1:]),
    like("adjust", 10_000_000, variant="Holm", options={}, peers=corrections("holm", "holm")[1:]),
    like("permute", 3000),
    like("multiverse, linear", 1000, variant="beside a package", peers=(CURVE,)),
    like("multiverse, linear", 1000, variant="joint test", options=JOINT, peers=()),
    Case(
        "multiverse",
        "wide_study",
        "specifications",
        (100_000,),
        JOINT,
        variant="1,000 rows, joint test",
    ),
    like("ledger", 100_000, peers=()),
)
