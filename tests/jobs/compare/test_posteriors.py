import json
import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import uncurse
from uncurse.cli import main

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(80, 3)), columns=["a", "b", "c"])
Y = (X["a"] + 0.8 * X["b"] + RNG.normal(size=80)).to_numpy()
SAMPLE = ("chain", "draw")


def fit(terms, y=Y, rows=None, draws=500, outcome="y", observed=True):
    """A regression with unit noise and a flat prior, whose posterior is known exactly."""
    rows = np.arange(80) if rows is None else rows
    x, y = X[list(terms)].to_numpy()[rows], y[rows]
    covariance = np.linalg.inv(x.T @ x)
    beta = np.random.default_rng(1).multivariate_normal(
        covariance @ x.T @ y, covariance, (2, draws)
    )
    labels = {"row": [f"r{row}" for row in rows]}
    groups = {
        "posterior": xr.Dataset({"beta": ((*SAMPLE, "term"), beta)}, {"term": list(terms)}),
        "log_likelihood": xr.Dataset(
            {outcome: ((*SAMPLE, "row"), stats.norm.logpdf(y - beta @ x.T))}, labels
        ),
    }
    if observed:
        groups["observed_data"] = xr.Dataset({outcome: ("row", y)}, labels)
    return xr.DataTree.from_dict(groups)


def log_lik(terms):
    return fit(terms)["log_likelihood/y"].values


def codes(result):
    return {caveat.code for caveat in result.caveats}


@pytest.fixture(scope="module")
def three():
    return uncurse.compare({terms: fit(terms) for terms in ("a", "ab", "abc")})


def test_scores_are_exact_leave_one_out(three):
    x = X[["a", "b"]].to_numpy()
    hat = x @ np.linalg.pinv(x)
    keep = 1 - np.diag(hat)
    exact = stats.norm.logpdf((Y - hat @ Y) / keep, scale=keep**-0.5).sum()
    assert three.models.loc["ab", "elpd"] == pytest.approx(exact, abs=0.25)
    assert sorted(three.tied) == ["ab", "abc"]
    assert three.models["weight"].sum() == pytest.approx(1)
    assert "No clear winner" in repr(three)


def test_a_parameter_is_mixed_by_the_weights():
    fits = {"a": fit("a", draws=250), "ab": fit("ab")}
    result = uncurse.compare(fits, parameters="beta[a]", weights="equal")
    one, two = (each["posterior/beta"].sel(term="a").values.ravel() for each in fits.values())
    pooled = np.r_[one, one, two]
    row = result.table.loc["beta[a]"]
    assert (row["raw"], row["estimate"]) == pytest.approx((two.mean(), pooled.mean()))
    assert [row["low"], row["high"]] == pytest.approx(np.quantile(pooled, [0.05, 0.95]), abs=0.005)


def test_a_parameter_that_some_models_lack(three):
    fits = {terms: fit(terms) for terms in ("a", "ab", "abc")}
    assert list(three.table.index) == ["beta[a]"]
    among = uncurse.compare(fits, parameters="beta")
    alone = fits["abc"]["posterior/beta"].sel(term="c").mean().item()
    assert among.table.loc["beta[c]", "estimate"] == pytest.approx(alone)
    assert "not_in_every_model" in codes(among)
    zero = uncurse.compare(fits, parameters="beta", absent="zero")
    weight = zero.models.loc["abc", "weight"]
    assert zero.table.loc["beta[c]", "estimate"] == pytest.approx(weight * alone)


def test_every_form_of_input_gives_the_same_scores(three, tmp_path):
    fit("ab").to_netcdf(tmp_path / "f.nc", engine="h5netcdf")
    flat = log_lik("ab").reshape(-1, 80)
    np.save(tmp_path / "g.npy", flat)
    np.savez(tmp_path / "h.npz", first=flat, second=log_lik("ab"))
    np.savez(tmp_path / "i.npz", log_lik=flat, sigma=flat[:, 0])
    pd.DataFrame(flat).add_prefix("obs").to_csv(tmp_path / "j.csv")
    pd.DataFrame(flat).add_prefix("log_lik.").assign(lp__=1).to_csv(tmp_path / "k.csv", index=False)
    shuffled = fit("ab", rows=np.random.default_rng(0).permutation(80))
    objects = [log_lik("ab"), {"log_likelihood": {"y": log_lik("ab")}}, shuffled]
    result = uncurse.compare([tmp_path, tmp_path / "*.csv", *objects])
    assert list(result.models.index[:4]) == ["f", "g", "h/first", "h/second"]
    np.testing.assert_allclose(result.models["elpd"], [three.models.loc["ab", "elpd"]] * 10)
    assert np.ptp(result.arrays["pointwise"], axis=1).max() < 1e-9


@pytest.mark.parametrize("header", ["log_lik.{}", "log_lik[{}]", "V{}", "site {0} of {0}"])
def test_a_tables_observations_are_paired_by_their_headers(header):
    table = pd.DataFrame(log_lik("ab")[0], columns=[header.format(n + 1) for n in range(80)])
    other = table.iloc[:, ::-1].assign(**{"note": "text"} if "log_lik" in header else {})
    assert np.ptp(uncurse.compare(table, other).arrays["pointwise"], axis=1).max() == 0


def test_stacking_bears_underflow_and_copies_share_their_weight():
    densities = np.log([[0.8, 0.8, 0.2], [0.2, 0.2, 0.8]])
    one, two = (np.tile(row, (100, 1)) for row in densities)
    for shift in (0, -1500):
        weights = uncurse.compare(one + shift, two + shift).models["weight"]
        np.testing.assert_allclose(weights, [7 / 9, 2 / 9], atol=1e-6)
    copied = uncurse.compare(one, one, two).models
    np.testing.assert_allclose(copied["weight"], [7 / 18, 7 / 18, 2 / 9], atol=1e-6)
    assert copied["tied"][:2].all()


def test_the_best_of_equal_models_is_called_luck():
    rng = np.random.default_rng(0)
    result = uncurse.compare([np.tile(rng.normal(size=200), (30, 1)) for _ in range(40)])
    assert result.p_luck > 0.1
    assert len(result.tied) > 30


@settings(max_examples=8)
@given(st.permutations(["a", "ab", "abc"]))
def test_the_order_of_the_fits_changes_nothing(three, order):
    result = uncurse.compare({terms: fit(terms) for terms in order})
    pd.testing.assert_frame_equal(result.table, three.table, atol=1e-5)
    assert (result.winner, result.tied) == (three.winner, three.tied)


def test_six_draws_give_a_reason():
    result = uncurse.compare(fit("a", draws=3), fit("ab", draws=3))
    assert any("6 draws are too few" in caveat.message for caveat in result.caveats)
    assert result.models["rhat"].isna().all()


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (
            fit("a", rows=np.arange(79)),
            "one and two were fitted to different rows: 79 and 80|80 and",
        ),
        (fit("a", y=np.log(Y + 9)), "one and two were fitted to different outcomes"),
        (fit("a", rows=np.r_[1:80, 1], observed=False), "only one has r0"),
        (fit("a", outcome="log_y", observed=False), "'y' and 'log_y'"),
        (log_lik("a").reshape(-1, 80).T, "80 and 1,000"),
        (np.full((50, 80), np.nan), "two: the log-likelihood of observation 1 is nan"),
        (pd.DataFrame({"sales": [120, 340], "tv": [5, 9]}), "no table of log-likelihoods"),
        (type("ELPDData", (), {})(), "not the results of `arviz.loo`"),
        (np.zeros(80), "draws by observations"),
        (np.array([["a"]]), "does not hold numbers"),
    ],
)
def test_different_or_broken_models_are_refused_by_name(other, words):
    with pytest.raises(uncurse.InputError, match=words):
        uncurse.compare({"one": fit("ab"), "two": other})


def test_stacked_draws_score_the_same_under_any_name(three):
    stacked = {k: v.to_dataset().stack(s=SAMPLE) for k, v in fit("ab").items() if "draw" in v.dims}
    result = uncurse.compare({k: dict(v.data_vars) for k, v in stacked.items()})
    assert result.models["elpd"].item() == pytest.approx(three.models.loc["ab", "elpd"])


def test_a_variable_that_nobody_asked_for_stops_nothing():
    odd = fit("a")
    odd["posterior/ratio"] = odd["posterior/beta"] * np.nan
    odd["posterior/word"] = odd["posterior/beta"].astype(str)
    assert list(uncurse.compare(odd).table.index) == ["beta[a]"]
    with pytest.raises(uncurse.InputError, match="'ratio' is nan in chain 1"):
        uncurse.compare(odd, parameters="ratio")


@pytest.mark.parametrize("engine", ["h5netcdf", "scipy"])
def test_packed_values_and_byte_labels_read_as_xarray_reads_them(tmp_path, engine):
    posterior = fit("ab")["posterior"].to_dataset().assign_coords(term=[b"one", b"three"])
    packing = {"dtype": "int16", "scale_factor": 0.001, "add_offset": 1.0, "_FillValue": -999}
    posterior.to_netcdf(tmp_path / "packed.nc", engine=engine, encoding={"beta": packing})
    found, expected = uncurse.compare(tmp_path / "packed.nc"), uncurse.compare(posterior)
    assert list(found.table.index) == ["beta[one]", "beta[three]"]
    pd.testing.assert_frame_equal(found.table, expected.table, atol=1e-3)


def test_a_file_that_the_notebook_still_has_open(tmp_path):
    fit("ab").to_netcdf(path := tmp_path / "open.nc", engine="h5netcdf")
    with xr.open_datatree(path, engine="h5netcdf") as tree:
        pd.testing.assert_frame_equal(uncurse.compare(path).table, uncurse.compare(tree).table)


def test_bad_options_are_refused():
    for options, words in [
        ({"parameters": "gamma"}, "They hold: beta"),
        ({"chosen": "model 3"}, "no one model"),
        ({"names": ["x"]}, "2 different names"),
        ({"log_likelihood": "z"}, "has no 'z'"),
    ]:
        with pytest.raises(uncurse.InputError, match=words):
            uncurse.compare(fit("a"), fit("ab"), **options)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("A pickle was loaded.",)


def test_no_pickle_is_ever_loaded_and_damage_is_named(tmp_path):
    for name in ("model.pkl", "disguised.nc"):
        (tmp_path / name).write_bytes(pickle.dumps(Trap()))
    np.save(tmp_path / "objects.npy", np.array([Trap()]))
    np.savez(tmp_path / "objects.npz", log_lik=np.array([Trap()]))
    for path in tmp_path.iterdir():
        with pytest.raises(uncurse.InputError, match="never loaded"):
            uncurse.compare(path)
    fit("a").to_netcdf(tmp_path / "whole.nc", engine="h5netcdf")
    (tmp_path / "cut.nc").write_bytes((tmp_path / "whole.nc").read_bytes()[:5000])
    with pytest.raises(uncurse.InputError, match=r"cut\.nc cannot be read"):
        uncurse.compare(tmp_path / "cut.nc")


def meridian(roi, weeks=("2024-01-01", "2024-01-08")):
    draws = np.random.default_rng(0).normal(0, 0.1, (2, 100, 3)).astype(np.float32) + roi
    variables = {
        "roi_m": ((*SAMPLE, "media_channel"), draws[..., :2]),
        "roi_rf": ((*SAMPLE, "rf_channel"), draws[..., 2:]),
        "mu_t": ((*SAMPLE, "time"), draws[..., :2]),
    }
    labels = {"media_channel": ["tv", "search"], "rf_channel": ["video"], "time": list(weeks)}
    return xr.DataTree.from_dict({"posterior": xr.Dataset(variables, labels)})


def test_meridian_fits_count_alike(tmp_path):
    meridian([1, 2, 3]).to_netcdf(tmp_path / "tight.nc", engine="h5netcdf")
    model = type("Meridian", (), {"inference_data": meridian([5, 2, 1])})()
    result = uncurse.compare(tmp_path / "tight.nc", model, chosen="tight.nc")
    assert list(result.table.index) == ["tv", "search", "video"]
    np.testing.assert_allclose(result.table["estimate"], [3, 2, 2], atol=0.03)
    assert result.table.loc["tv", "low"] < 1 < 5 < result.table.loc["tv", "high"]
    assert (result.winner, result.top_channel, result.same_top) == (None, "video", 0.5)
    assert "no_log_likelihood" in codes(result)
    assert "cannot be ranked" in repr(result)
    with pytest.raises(uncurse.InputError, match="different rows"):
        uncurse.compare(model, meridian([1, 2, 3], ("2025-01-06", "2025-01-13")))


def test_the_shell_saves_what_python_gives(three, tmp_path, capsys):
    paths = [str(tmp_path / f"{terms}.nc") for terms in ("a", "ab", "abc")]
    for terms, path in zip(("a", "ab", "abc"), paths, strict=True):
        fit(terms).to_netcdf(path, engine="h5netcdf")
    assert main(["compare", *paths, "--json", "--out", str(tmp_path / "out")]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == three.to_dict() == uncurse.load(tmp_path / "out").to_dict()


def test_the_interval_holds_every_tied_models_answer():
    rng = np.random.default_rng(0)
    scores = rng.normal(-1, 0.01, (400, 50))
    fits = {
        name: {"slope": rng.normal(slope, 0.1, 400), "log_lik": scores - behind / 50}
        for name, slope, behind in [("best", 1, 0), ("tied", 2, 1), ("poor", 5, 50)]
    }
    row = uncurse.compare(fits, parameters=["slope"]).table.loc["slope"]
    assert row[["estimate", "low", "high"]].tolist() == pytest.approx([1, 0.84, 2.13], abs=0.04)
