import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def study():
    """x has an effect of 0.5 on y, and a confounds it."""
    rng = np.random.default_rng(0)
    a, b, c, noise = rng.normal(size=(4, 120))
    x = a + rng.normal(size=120)
    return pd.DataFrame({"x": x, "a": a, "b": b, "c": c}).assign(
        y=0.5 * x + a + noise,
        blank=rng.normal(size=120),
        size=np.exp(b),
        visits=rng.poisson(np.exp(1 + 0.3 * x + noise)),
        arm=rng.choice(["control", "treated"], 120),
        region=rng.choice(["north", "south", "west"], 120),
        team=np.arange(120) % 24,
    )


@pytest.fixture
def ols():
    def first_coefficient(outcome, *columns):
        design = np.column_stack([*columns, np.ones(len(outcome))]).astype(float)
        return np.linalg.lstsq(design, np.asarray(outcome, dtype=float))[0][0]

    return first_coefficient
