import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import uncurse
from uncurse import InputError
from uncurse.cli import main
from uncurse.jobs.holdout import score as scoring

seal, score = uncurse.holdout.seal, uncurse.holdout.score


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    amount = x + rng.normal(size=1000)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 100, 1000), "D")
    columns = {"x": x, "day": days, "shop": rng.integers(0, 50, 1000), "amount": amount}
    return pd.DataFrame({"id": range(1000), **columns, "y": np.where(amount > 0, "sold", "kept")})


def part(name):
    return pd.read_csv(f"holdout/{name}.csv")


def held(frame):
    return frame.set_index("id").loc[part("test")["id"]].reset_index()


def guesses():
    return np.where(part("test")["x"] > 0, "sold", "kept")


def codes(result):
    return [caveat.code for caveat in result.caveats]


def test_sealing_hides_the_labels_and_keeps_the_source(frame):
    frame.sort_values("y").to_csv("data.csv", index=False)
    before = Path("data.csv").read_bytes()
    result = seal("data.csv", outcome="y")
    train, test = part("train"), part("test")
    assert Path("data.csv").read_bytes() == before
    assert (len(train), len(test), codes(result)) == (800, 200, [])
    assert sorted([*train["id"], *test["id"]]) == list(range(1000))
    np.testing.assert_allclose(test["x"], held(frame)["x"], rtol=1e-12)
    assert list(test) == ["holdout_id", "id", "x", "day", "shop", "amount"]
    assert not held(frame)["y"].is_monotonic_increasing
    for path in set(Path("holdout").iterdir()) - {Path("holdout/train.csv")}:
        assert not any("sold".encode(code) in path.read_bytes() for code in ("utf-8", "utf-32-le"))
    assert os.name != "posix" or Path("holdout.key").stat().st_mode & 0o077 == 0
    seal("data.csv", outcome="y", to="again")
    assert Path("again/test.csv").read_bytes() == Path("holdout/test.csv").read_bytes()


def test_groups_stay_on_one_side_and_widen_the_interval(frame):
    frame["y"] = frame["shop"] % 2
    seal(frame, outcome="y", cluster="shop")
    assert not set(part("train")["shop"]) & set(part("test")["shop"])
    row = score("holdout", predictions=np.ones(len(part("test")))).table.iloc[0]
    assert row["high"] - row["low"] > 0.4


def test_time_holds_out_the_latest(frame):
    result = seal(frame, outcome="y", time="day", gap=3)
    train, test = (pd.to_datetime(part(name)["day"]) for name in ("train", "test"))
    assert (test.min() - train.max()).days == 4
    assert test.is_monotonic_increasing
    assert abs(len(test) - 200) < 15
    assert "gap_rows" in codes(result)
    assert "drift" in codes(score("holdout", predictions=guesses()))


def test_duplicates_and_leaks_are_reported(frame):
    twice = pd.concat([frame[:300], frame[:300]]).assign(id=range(600))
    result = seal(twice.assign(copy=twice["y"].str.upper()), outcome="y", cluster="none", out="out")
    train, test = part("train"), part("test").set_index("holdout_id")
    assert result.duplicated == test["x"].isin(train["x"]).sum() > 50
    pairs = result.duplicates["train_row"]
    assert test["x"][pairs.index].tolist() == train["x"][pairs - 1].tolist()
    assert codes(result) == ["duplicates_across_split", "label_leak"]
    assert "duplicates_across_split" in codes(score("holdout", predictions=guesses()))


def test_copies_of_a_row_stay_together_and_a_copy_of_the_label_is_left_out(frame):
    twice = pd.concat([frame[:300], frame[:300]]).assign(id=range(600))
    twice["copy"] = twice["y"].str.upper()
    assert codes(seal(twice, outcome="y")) == ["duplicates_kept_together", "label_leak"]
    assert not part("test")["x"].isin(part("train")["x"]).any()
    assert "copy" not in {*part("train"), *part("test")}
    assert score("holdout", predictions=guesses()).score > 0.6
    seal(twice, outcome="y", renumber=False, to="kept")
    assert "copy" in pd.read_csv("kept/test.csv")


@pytest.mark.parametrize("noise", [0, 0.5])
def test_rows_that_meet_by_chance_are_split_by_row(noise):
    rng = np.random.default_rng(0)
    coarse = pd.DataFrame(rng.integers(0, 6, (600, 3)), columns=["a", "b", "c"])
    coarse["y"] = 1 * (coarse["a"] + coarse["b"] + noise * rng.normal(size=600) > 5.2)
    assert codes(seal(coarse, outcome="y")) == ["duplicates_across_split"]


def test_a_dozen_people_stay_on_their_sides(frame):
    seal(frame.assign(subject=frame["shop"] % 12), outcome="y")
    assert not set(part("train")["subject"]) & set(part("test")["subject"])


def test_values_survive_the_split():
    rows = [f"0{at}1;{at + 13}.02.2024;1.23{at},5;{2**60 + at};{at % 2}" for at in range(10)]
    Path("de.csv").write_text("\n".join(["zip;day;price;big;y", *rows]))
    seal("de.csv", outcome="y")
    first = pd.read_csv("holdout/train.csv", dtype=str).iloc[0].tolist()
    assert first == ["001", "2024-02-13", "1230.5", str(2**60), "0"]


def test_typed_columns_keep_their_types(frame):
    frame = frame.assign(
        vector=[[0.5, 1.5]] * 1000, code=" 1,5", kind=pd.Categorical(frame["shop"])
    )
    frame.to_parquet("data.parquet")
    for at, source in enumerate([frame, "data.parquet"]):
        train = pd.read_parquet(seal(source, outcome="y", to=f"h{at}").train_file)
        assert (train["vector"][0].tolist(), train["code"][0]) == ([0.5, 1.5], " 1,5")
        assert train["kind"].tolist() == train["shop"].tolist()


def test_text_never_becomes_a_formula(frame):
    frame["note"] = "=1+1"
    kept = seal(frame, outcome="y")
    assert set(pd.read_parquet(kept.train_file)["note"]) == {"=1+1"}
    forced = seal(frame, outcome="y", to="forced", format="csv")
    assert set(pd.read_csv(forced.train_file)["note"]) == {"'=1+1"}
    assert codes(kept) == codes(forced) == ["formula_text"]


@pytest.mark.parametrize(
    ("metric", "reference"),
    [
        ("accuracy", lambda y, p: metrics.accuracy_score(y, p >= 0.5)),
        ("f1", lambda y, p: metrics.f1_score(y, p >= 0.5)),
        ("auc", metrics.roc_auc_score),
        ("log_loss", metrics.log_loss),
        ("squared_error", metrics.mean_squared_error),
        ("absolute_error", metrics.mean_absolute_error),
    ],
)
def test_metrics_match_scikit_learn_in_any_row_order(frame, metric, reference):
    frame["y"] = (frame["y"] == "sold") * 1
    seal(frame, outcome="y", metric=metric)
    test = part("test").assign(chance=lambda rows: 1 / (1 + np.exp(-rows["x"])))
    result = score("holdout", predictions=test.sample(frac=1, random_state=0).assign(note="a"))
    assert result.score == pytest.approx(reference(held(frame)["y"], test["chance"]))
    assert result.table["low"].item() < result.score < result.table["high"].item()


def test_probabilities_per_class(frame):
    frame["y"] = np.array(["a", "b", "c"])[frame["shop"] % 3]
    seal(frame, outcome="y", metric="log_loss")
    chances = np.random.default_rng(1).dirichlet([1, 1, 1], 200)
    table = pd.DataFrame(chances, columns=["p_a", "p_b", "p_c"])
    result = score("holdout", predictions=table, prediction="p_*")
    assert result.score == pytest.approx(metrics.log_loss(held(frame)["y"], chances))


def test_a_further_look_needs_the_flag_and_widens(frame):
    seal(frame, outcome="y")
    first = score("holdout", predictions=guesses())
    assert first.score == (guesses() == held(frame)["y"]).mean()
    with pytest.raises(InputError, match="--again"):
        score("holdout", predictions=guesses())
    second = score("holdout", predictions=list(guesses()), again=True, out="out")
    assert (second.looks, second.score) == (2, first.score)
    assert (second.scores["low"] < first.table["low"].item()).all()
    assert (second.scores["high"] > first.table["high"].item()).all()
    assert uncurse.ledger("holdout", head=first.head).tries == 2


def test_a_look_is_recorded_before_anything_is_shown(frame, monkeypatch):
    def fail(*_):
        raise KeyboardInterrupt

    seal(frame, outcome="y")
    monkeypatch.setattr(scoring, "findings", fail)
    with pytest.raises(KeyboardInterrupt):
        score("holdout", predictions=guesses())
    assert uncurse.ledger("holdout").tries == 1


def test_of_looks_at_once_one_is_the_first(frame):
    seal(frame, outcome="y")
    with ThreadPoolExecutor(4) as pool:
        looks = [pool.submit(score, "holdout", predictions=guesses()) for _ in range(4)]
    assert sum(look.exception() is None for look in looks) == 1


def test_restoring_the_folder_does_not_reset_the_count(frame):
    seal(frame, outcome="y")
    shutil.copytree("holdout", "backup")
    score("holdout", predictions=guesses())
    with pytest.raises(InputError, match="Earlier looks still count"):
        score("backup", predictions=guesses(), key="holdout.key")


def test_mistakes_cost_no_look(frame):
    seal(frame, outcome="y")
    seal(frame, outcome="y", to="other")
    good = pd.DataFrame({"holdout_id": range(1, 201), "guess": guesses()})
    for options, message in [
        ({"predictions": good[:-1]}, "199 predictions for 200"),
        ({"predictions": good.assign(holdout_id=1)}, "has a prediction already"),
        ({"predictions": good.assign(holdout_id=range(200))}, "at least 1"),
        ({"predictions": good.assign(guess=[None, *guesses()[1:]])}, "row 0"),
        ({"predictions": good.assign(guess="other")}, "none of the classes"),
        ({"predictions": good.assign(guess=0.3)}, "`positive`"),
        ({"predictions": good.assign(more=1)}, "Name the column"),
        ({"predictions": np.zeros((200, 2))}, "one dimension"),
        ({"predictions": good, "key": "other.key"}, "another holdout"),
        ({"predictions": good, "key": "absent.key"}, "Cannot read the key"),
    ]:
        with pytest.raises(InputError, match=message):
            score("holdout", **options)
    assert score("holdout", predictions=good).looks == 1


def test_changed_labels_do_not_open(frame):
    seal(frame, outcome="y")
    content = bytearray(Path("holdout/labels.sealed").read_bytes())
    content[200] ^= 1
    Path("holdout/labels.sealed").write_bytes(content)
    with pytest.raises(InputError, match="does not open"):
        score("holdout", predictions=guesses())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": "holdout/key"}, "must not lie in"),
        ({"key": "taken"}, "exists already"),
        ({"to": "."}, "exists already"),
        ({"key": "nowhere/key"}, "Cannot write the key"),
        ({"outcome": "shop"}, "Set `metric`"),
        ({"cluster": "y"}, "by the label itself"),
        ({"metric": "auc"}, "`positive`"),
        ({"test_share": 0.0001}, "0 to test on"),
    ],
)
def test_a_refused_seal_writes_nothing(frame, options, message):
    Path("taken").write_text("mine")
    with pytest.raises(InputError, match=message):
        seal(frame, **{"outcome": "y"} | options)
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("taken", "mine")]


def test_the_ladder_shows_real_progress_and_hides_the_rest(frame):
    seal(frame, outcome="y", ladder=True)
    truth = held(frame)["y"].to_numpy()
    first = score("holdout", predictions=guesses(), name="first")
    nudged = guesses()
    wrong = np.flatnonzero(nudged != truth)[0]
    nudged[wrong] = truth[wrong]
    hidden = score("holdout", predictions=nudged, again=True, out="out")
    assert (hidden.improved, hidden.score, len(hidden.scores)) == (False, first.score, 1)
    assert json.loads(Path("holdout/looks.ledger").read_text().splitlines()[-1])["values"] == {}
    best = score("holdout", predictions=truth)
    assert (best.improved, best.score, best.looks) == (True, 1, 3)
    assert [path.name for path in Path("holdout").glob("leader*")] == ["leader-4.sealed"]
    with pytest.raises(InputError, match="sealed metric"):
        score("holdout", predictions=truth, metric="f1")


def test_the_ladder_with_a_fixed_step(frame):
    seal(frame, outcome="amount", ladder=True, step=0.1, metric="absolute_error")
    truth = held(frame)["amount"]
    shown = [score("holdout", predictions=truth + off).score for off in (0.52, 0.45, 0.9, 0.28)]
    assert shown == [0.5, 0.5, 0.5, 0.3]


def test_the_ladder_resists_tuning():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": range(400), "y": rng.integers(0, 2, 400)})
    seal(frame, outcome="y", test_share=0.5)
    truth, start = held(frame)["y"].to_numpy(), rng.integers(0, 2, 200)

    def gain(ask):
        best, first = start, ask(start)
        top = first
        for flips in np.random.default_rng(1).random((100, 200)) < 0.05:
            if (now := ask(best ^ flips)) > top:
                best, top = best ^ flips, now
        return top - first

    naive = gain(lambda guess: np.mean(guess == truth))
    assert naive > 0.1
    assert gain(lambda guess: score("holdout", predictions=guess, ladder=True).score) < naive / 2


def test_the_shell_under_a_locked_plan(frame, capsys):
    frame.to_csv("data.csv", index=False)
    Path("plan.toml").write_text(
        'job = "holdout score"\nholdout = "holdout"\npredictions = "guess.csv"\n'
        'key = "secret.key"\ndecision = "low > 0.6"'
    )
    assert main(["holdout", "seal", "data.csv", "--outcome", "y", "--key", "secret.key"]) == 0
    assert main(["plan", "lock", "plan.toml"]) == 0
    pd.DataFrame({"y": guesses()}).to_csv("guess.csv", index=False)
    capsys.readouterr()
    assert main(["holdout", "score", "--plan", "plan.toml", "--json"]) == 0
    plan = json.loads(capsys.readouterr().out)["plan"]
    assert (plan["status"], plan["decision"]["met"]) == ("as planned", True)
    assert main(["holdout", "score", "--plan", "plan.toml"]) == 2
    assert main(["plan", "verify", "plan.toml"]) == 0


def test_version_1_still_opens():
    shutil.copytree(Path(__file__).with_name("version1"), "old")
    test = pd.read_csv("old/holdout/test.csv")
    result = score("old/holdout", predictions=np.where(test["x"] % 2, "odd", "even"), ladder=True)
    assert (result.looks, result.improved, result.score) == (3, True, 1)


def test_the_seed_does_not_betray_the_labels_of_a_sorted_source():
    x = np.random.default_rng(1).normal(size=1000)
    source = pd.DataFrame({"x": x, "y": np.repeat([0, 1], 500)})
    seal(source, outcome="y")
    by_seed = np.random.default_rng(0).permutation(1000)[:200] >= 500
    assert score("holdout", predictions=by_seed * 1).score < 0.65

    seal(source, outcome="y", to="same")
    seal(source.assign(x=2 * x), outcome="y", to="other")
    same, other = (pd.read_csv(f"{name}/test.csv")["x"] for name in ("same", "other"))
    assert same.equals(part("test")["x"])
    np.testing.assert_allclose(np.sort(other), 2 * np.sort(same))
    assert not np.allclose(other, 2 * same)


def guessed_from_neighbours(column):
    """How often a test row has the label of the training row that comes before it in `column`."""
    rows = pd.concat([part("train"), part("test")]).sort_values(column)
    tested = rows["y"].isna().to_numpy()
    return np.mean(rows["y"].ffill()[tested] == rows["x"][tested] // 10 % 2)


@pytest.mark.parametrize("batches", [1, 10])
@pytest.mark.parametrize(
    ("column", "ids", "options"),
    [
        ("id", np.arange(1000), {}),
        ("customer", 7 * np.arange(1000) + 100, {}),
        ("code", [f"C{n:04}" for n in range(1000)], {}),
        ("ref", [f"C{n}" for n in range(1000)], {"id": "ref"}),
        ("household", np.arange(1000) // 2, {"cluster": "household"}),
    ],
)
def test_the_ids_of_a_sorted_source_do_not_give_its_labels_away(column, ids, options, batches):
    y = np.tile(np.repeat([0, 1], 500 // batches), batches)
    x = 10 * y + np.random.default_rng(0).random(1000)
    source = pd.DataFrame({column: ids, "x": x, "y": y})
    assert codes(seal(source, outcome="y", **options)) == ["renumbered"]
    assert guessed_from_neighbours(column) < 0.65
    assert not set(part("train")[column]) & set(ids)
    both = pd.concat([part("train"), part("test")])
    assert both[column].nunique() == source[column].nunique()
    assert codes(seal(source, outcome="y", to="kept", renumber=False, **options)) == ["label_leak"]


def test_an_id_in_the_order_of_an_amount_is_replaced_and_a_strong_predictor_is_not(frame):
    frame["rank"] = frame["x"].rank().astype(int)
    source = frame.drop(columns="y").sort_values("amount").assign(id=range(1000))
    (caveat,) = seal(source, outcome="amount").caveats
    assert "'id'" in caveat.message
    assert part("train")["rank"].max() <= 1000


@pytest.mark.parametrize("cluster", [None, "none"])
def test_a_customer_stays_on_one_side_unasked(tmp_path, cluster):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"customer_id": np.arange(200) // 4, "y": rng.integers(2, size=200)})
    table.loc[:2, "customer_id"] = np.nan
    sealed = uncurse.holdout.seal(table, outcome="y", cluster=cluster, to=tmp_path / "h")
    train, test = (pd.read_csv(each).dropna() for each in (sealed.train_file, sealed.test_file))
    assert test["customer_id"].isin(train["customer_id"]).any() == (cluster == "none")
