import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uncurse.stats.multiverse.serial import NOISES, Series, Whitener


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from(NOISES), st.integers(0, 10**6))
def test_whitening_is_the_inverse_root_of_the_noises_correlation(noise, seed):
    rng = np.random.default_rng(seed)
    unit, time = np.arange(30) // 18, rng.integers(1, 4, 30).cumsum()
    correlation = noise.share * noise.persistence ** np.abs(time - time[:, None])
    correlation = np.where(np.eye(30), 1, correlation * (unit == unit[:, None]))
    whiten, columns = Whitener(noise, Series(unit, time).ordered()[1]), rng.normal(size=(2, 30))
    expected = np.linalg.solve(np.linalg.cholesky(correlation), columns.T).T
    assert whiten(columns) == pytest.approx(expected, rel=1e-6, abs=1e-8)
    assert whiten.log_determinant == pytest.approx(np.linalg.slogdet(correlation)[1], abs=1e-6)
    assert whiten.variance(columns) == pytest.approx(np.diag(columns @ correlation @ columns.T))
