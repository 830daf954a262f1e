import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from uncurse.stats.multiverse.families import gamma_differences
from uncurse.stats.multiverse.groups import Groups
from uncurse.stats.multiverse.regressions import Sample, Scoring, Status, fit_regressions


def fit(columns, outcome, family="linear", levels=None, **settings):
    """The first column's coefficient, given all the others."""
    columns = np.array(columns, dtype=float)
    absorbed = Groups(np.zeros(len(outcome), int) if levels is None else levels)
    controls = (np.arange(len(columns)) > 0)[None]
    sample = Sample(columns, np.array(outcome, dtype=float), family, absorbed)
    return fit_regressions(sample, controls, np.zeros(1, int), **settings)


@given(st.integers(0, 10**6), st.integers(15, 60), st.integers(1, 4))
def test_any_subsets_match_least_squares_one_at_a_time(seed, rows, groups):
    rng = np.random.default_rng(seed)
    columns, outcome = rng.normal(size=(7, rows)), rng.normal(size=rows)
    columns[6] = columns[4] - 2 * columns[5]
    levels = rng.integers(groups, size=rows)
    controls, focal = rng.random((9, 7)) < 0.6, rng.integers(2, size=9)
    controls[np.arange(9), focal] = False
    sample = Sample(columns, outcome, "linear", Groups(levels))
    fits = fit_regressions(sample, controls, focal, ["classical", "robust"])
    for at in range(9):
        design = np.vstack([columns[focal[at]], columns[controls[at]], np.eye(groups)[levels].T]).T
        inverse, df = np.linalg.pinv(design, 1e-10), rows - np.linalg.matrix_rank(design)
        residuals = outcome - design @ inverse @ outcome
        classical = residuals @ residuals / df * (inverse[0] @ inverse[0])
        robust = np.sum((inverse[0] * residuals) ** 2) * rows / df
        assert fits.estimate[at] == pytest.approx(inverse[0] @ outcome)
        assert fits.se[at] ** 2 == pytest.approx([classical, robust])
        assert fits.df[at, 0] == df


def test_a_cubic_in_the_calendar_year_loses_no_accuracy():
    rng = np.random.default_rng(0)
    year, (x, y) = rng.integers(1990, 2020, 200) * 1.0, rng.normal(size=(2, 200))
    raw = fit([x, year, year**2, year**3], y)
    centred = fit([x, year - 2005, (year - 2005) ** 2, (year - 2005) ** 3], y)
    assert raw.estimate == pytest.approx(centred.estimate, rel=1e-8)
    assert raw.df == centred.df == 195


@pytest.mark.parametrize("size", [1e-3, 0.7, 12.0, 4000.0])
def test_gamma_differences_match_scipy(size):
    counts = np.array([0.0, 1, 5, 300, 1e6])
    gamma, digamma, trigamma = gamma_differences(np.array([size]), counts)
    whole = special.gammaln(size + counts) - special.gammaln(size) - counts * np.log(size)
    assert gamma == pytest.approx(whole, rel=1e-12, abs=1e-9)
    assert digamma == pytest.approx(special.digamma(size + counts) - special.digamma(size))
    assert trigamma == pytest.approx(
        special.polygamma(1, size + counts) - special.polygamma(1, size)
    )


@pytest.mark.parametrize(("level", "size"), [(0.3, 0.2), (5, 1), (1e5, 3), (40, 30)])
def test_the_negative_binomial_maximises_scipys_likelihood(level, size):
    rng = np.random.default_rng(1)
    x = rng.normal(size=150)
    y = rng.poisson(level * np.exp(0.8 * x) * rng.gamma(size, 1 / size, 150))

    def loss(theta):
        mean, shape = np.exp(theta[0] + theta[1] * x), np.exp(theta[2])
        return -stats.nbinom.logpmf(y, shape, shape / (shape + mean)).sum()

    start = [np.log(level), 0.8, np.log(size)]
    best = optimize.minimize(loss, start, method="Nelder-Mead", tol=1e-7)
    assert fit([x], y, "negative_binomial").estimate[0] == pytest.approx(best.x[1], abs=1e-5)


def test_a_negative_binomial_without_excess_variance_is_the_poisson():
    rng = np.random.default_rng(2)
    x = rng.normal(size=100)
    y = rng.binomial(6, special.expit(x))
    both = [fit([x], y, family) for family in ("poisson", "negative_binomial")]
    assert both[1].status == Status.FITTED
    assert both[1].estimate == pytest.approx(both[0].estimate)
    assert both[1].se == pytest.approx(both[0].se)


@pytest.mark.parametrize("family", ["logistic", "poisson", "negative_binomial"])
def test_rows_that_a_control_or_a_level_predicts_perfectly_carry_no_information(family):
    rng = np.random.default_rng(3)
    x, silent = rng.normal(size=120), np.arange(120) < 20
    y = rng.poisson(np.exp(0.5 * x) * rng.gamma(1, 1, 120)) * ~silent
    y = y > 0 if family == "logistic" else y
    rest = fit([x[~silent]], y[~silent], family)
    for found in (
        fit([x, silent], y, family, scoring=Scoring()),
        fit([x], y, family, silent.astype(int), scoring=Scoring()),
    ):
        assert found.status == Status.FITTED
        assert found.estimate == pytest.approx(rest.estimate)
        assert found.se == pytest.approx(rest.se)
        assert 1 < found.z[0] < 6


X = [0, 0, 0, 0, 1, 1, 1, 1]


@pytest.mark.parametrize(
    ("columns", "outcome", "family", "status"),
    [
        ([X], [2] * 8, "linear", Status.CONSTANT_OUTCOME),
        ([[0.1] * 8], range(8), "linear", Status.NOT_IDENTIFIED),
        ([X, [3 - 2 * x for x in X]], range(8), "linear", Status.NOT_IDENTIFIED),
        (np.eye(8)[:7], range(8), "linear", Status.TOO_FEW_ROWS),
        ([X], [0.3 * x + 1 for x in X], "linear", Status.PERFECT_FIT),
        ([range(8)], X, "logistic", Status.SEPARATED),
        ([X], [0, 0, 0, 0, 1, 0, 1, 0], "logistic", Status.SEPARATED),
        ([X], [0, 0, 0, 0, 3e6, 1e6, 4e6, 1e6], "poisson", Status.SEPARATED),
        ([X], [0, 0, 0, 0, 30, 1, 4, 10], "negative_binomial", Status.SEPARATED),
    ],
)
def test_a_regression_without_an_answer_says_why(columns, outcome, family, status):
    assert fit(columns, list(outcome), family, scoring=Scoring()).status == status


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("family", ["linear", "poisson"])
def test_score_contributions_match_the_hat_matrix(family, clustered):
    rng = np.random.default_rng(4)
    (x, control), levels = rng.normal(size=(2, 40)), rng.integers(3, size=40)
    y, units = rng.poisson(3, 40), rng.integers(8, size=40) if clustered else np.arange(40)
    design = np.column_stack([control, np.eye(3)[levels]])
    if family == "linear":
        mean, root = design @ np.linalg.lstsq(design, y)[0], np.ones(40)
    else:
        best = optimize.root(lambda b: design.T @ (y - np.exp(design @ b)), np.ones(4) * 0.5)
        mean = np.exp(design @ best.x)
        root = np.sqrt(mean)
    weighted = design * root[:, None]
    maker = np.eye(40) - weighted @ np.linalg.pinv(weighted)
    focal, expected = maker @ (x * root), []
    for unit in np.unique(units):
        own = focal * (units == unit)
        expected.append(own @ ((y - mean) / root) * np.sqrt(own @ own / (own @ maker @ own)))
    scoring = Scoring(Groups(units) if clustered else None)
    found = fit([x, control], y, family, levels, scoring=scoring)
    assert found.contributions[0] == pytest.approx(expected / np.linalg.norm(expected), abs=1e-6)
