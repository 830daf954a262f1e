"""How much of the winner's bias `uncurse sweep` removes, on public logs and on real searches.

    python benchmarks/sweep_accuracy.py DATA_FOLDER [PART ...] [--runs N] [--seed S]

The parts are cifar10, humaneval, swebench, classifiers, simulated, leaders, leaderboards,
single, surface, pruned, halved, cut, unsized, folds and stopping; the default is all.
Errors are in percentage points. Some need scikit-learn or Optuna.
"""

import argparse
import contextlib
import io
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import uncurse

FILES = {
    "cifar10": "ml_cifar10_correct.csv",
    "humaneval": "ml_llm_humaneval_plus_correct.csv",
    "swebench": "ml_llm_swebench_verified_correct.csv",
}
SIZES = (60, 125, 250, 500, 1000)
SEED = 0


def generator(part):
    return np.random.default_rng(part + 1000 * SEED)


def outcome(result, truth, scale=100):
    """The winner's errors, given the true scores in the order of the table."""
    at = result.table.index.get_loc(result.winner)
    row, true = result.table.iloc[at], np.asarray(truth)[at]
    return {
        "raw": scale * (row["raw"] - true),
        "sweep": scale * (row["estimate"] - true),
        "covered": row["low"] <= true <= row["high"],
        "width": scale * (row["high"] - row["low"]),
        "best kept": result.table["contender"].iloc[np.argmax(truth)],
    }


def plain_bootstrap(hits, rng):
    """The best score less the mean luck of each resample's winner."""
    means = rng.multinomial(len(hits), np.full(len(hits), 1 / len(hits)), 300) @ hits / len(hits)
    observed = hits.mean(axis=0)
    return observed.max() - np.mean(means.max(axis=1) - observed[means.argmax(axis=1)])


def per_example(hits, truth, rng):
    seed = int(rng.integers(2**31))
    found = outcome(uncurse.sweep(pd.DataFrame(hits), seed=seed, resamples=300), truth)
    return found | {"bootstrap": 100 * (plain_bootstrap(hits, rng) - truth[hits.mean(0).argmax()])}


def report(name, rows):
    frame = pd.DataFrame(rows)
    errors = frame.filter(["raw", "sweep", "bootstrap"])
    width = f"width {frame.pop('width').mean():.1f}" if "width" in frame else ""
    rmse = (errors**2).mean() ** 0.5
    print(
        f"{name:34}",
        *(f"{each} bias {errors[each].mean():5.2f} rmse {rmse[each]:.3f} |" for each in errors),
        *(f"{each} {frame[each].mean():.1%}" for each in frame.drop(columns=errors.columns)),
        width,
        flush=True,
    )
    return errors.mean()


def public_file(data, name, runs):
    resampled(name, pd.read_csv(data / FILES[name], index_col=0).to_numpy(), runs)


def classifiers(_, runs):
    """Fields that played no part in setting the method: classifiers on scikit-learn's data sets."""
    from sklearn import datasets
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.linear_model import RidgeClassifier
    from sklearn.model_selection import cross_val_predict
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.preprocessing import scale
    from sklearn.svm import SVC
    from sklearn.tree import DecisionTreeClassifier

    models = [
        *(KNeighborsClassifier(k) for k in (1, 3, 7, 15, 40)),
        *(SVC(C=c, gamma=gamma) for c in (0.3, 3) for gamma in (0.002, 0.02)),
        *(RidgeClassifier(alpha) for alpha in (1, 100, 1000)),
        *(DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in (3, 6, 12)),
        *(ExtraTreesClassifier(trees, random_state=0) for trees in (3, 6, 12, 25, 50)),
    ]
    for name in ("digits", "breast_cancer", "diabetes"):
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        y = y > np.median(y) if name == "diabetes" else y
        hits = [cross_val_predict(model, scale(x), y, cv=2) == y for model in models]
        resampled(name, np.transpose(hits).astype(float), runs)


def resampled(name, hits, runs):
    """Choose on a resample of the examples, and score on all of them."""
    everything, biases, rng = [], [], generator(11)
    for size in SIZES:
        samples = (hits[rng.integers(len(hits), size=size)] for _ in range(runs))
        rows = [per_example(sample, hits.mean(axis=0), rng) for sample in samples]
        biases.append(report(f"{name}, {size} examples", rows))
        everything += rows
    report(f"{name}, all sizes", everything)
    print("Summed absolute bias:", pd.DataFrame(biases).abs().sum().round(2).to_dict())


def simulated(_, runs):
    """200 examples whose difficulty is partly shared, and accuracies near 80%."""
    worlds = {
        "100 equal, independent": (100, 0.0, 0.0, 0.0),
        "100 close": (100, 0.08, 0.7, 0.0),
        "4 close": (4, 0.05, 0.5, 0.0),
        "30, one 9 points ahead": (30, 0.03, 0.7, 0.4),
        "30, one 17 points ahead": (30, 0.03, 0.7, 1.0),
        "30, one 6 points ahead": (30, 0.03, 0.7, 0.25),
    }
    rng = generator(12)
    for name, (trials, spread, shared, lead) in worlds.items():
        rows, single = [], []
        for _ in range(runs // 2):
            skill = rng.normal(0.84, spread, trials) + lead * (np.arange(trials) == 0)
            hardness = np.sqrt(shared) * rng.normal(size=(200, 1))
            hits = hardness + np.sqrt(1 - shared) * rng.normal(size=(200, trials)) < skill
            rows.append(per_example(hits.astype(float), ndtr(skill), rng))
            means = pd.DataFrame({"score": hits.mean(axis=0)})
            single.append(
                outcome(uncurse.sweep(means, score="score", n=200, resamples=200), ndtr(skill))
            )
        report(name, rows)
        report("  as one score each", single)


def leaders(_, runs):
    """One trial ahead of a close field by so many points. Cells are coverage and mean width."""
    fields = {  # Trials, examples, the field's accuracy, and the shared part of the difficulty.
        (30, 200, 0.8, 0.7): (2, 4, 6, 9, 12, 17),
        (5, 60, 0.7, 0.5): (4, 9, 17),
        (100, 100, 0.6, 0.2): (9, 12, 17),
        (10, 1000, 0.9, 0.4): (2, 3, 4),
    }
    rng = generator(18)
    for (trials, examples, accuracy, shared), leads in fields.items():
        cells = []
        for lead in leads:
            rows = []
            for _ in range(runs):
                skill = rng.normal(ndtri(accuracy), 0.03, trials)
                skill[0] = ndtri(accuracy + lead / 100)
                hardness = np.sqrt(shared) * rng.normal(size=(examples, 1))
                hits = hardness + np.sqrt(1 - shared) * rng.normal(size=(examples, trials)) < skill
                seed = int(rng.integers(2**31))
                result = uncurse.sweep(pd.DataFrame(hits.astype(float)), seed=seed, resamples=300)
                rows.append(outcome(result, ndtr(skill)))
            found = pd.DataFrame(rows).mean()
            cells.append(f"{lead}: {found['covered']:.1%}, {found['width']:.1f}")
        print(f"{trials} trials, {examples} examples", *cells, sep=" | ", flush=True)


def leaderboards(_, runs):
    """Fixed fields of four shapes, each searched again and again."""
    shapes = {
        "tiers": lambda size: 1.3 * rng.choice(rng.normal(size=4), size) + rng.normal(0, 0.3, size),
        "hill": lambda size: -(rng.normal(size=(size, 3)) ** 2) @ [1, 0.5, 0.2],
        "long top": lambda size: 1.3 * rng.lognormal(0, 0.6, size),
        "two leaders": lambda size: rng.normal(0, 0.4, size) + 2 * (np.arange(size) < 2),
    }
    rng = generator(17)
    for name, shape in shapes.items():
        biases, everything = [], []
        for trials, examples in itertools.product((6, 20, 60), (100, 400)):
            skill, shared = shape(trials) * 1.5 / np.sqrt(examples), rng.uniform(0.2, 0.8)
            skill += rng.uniform(0, 1.2) - skill.max()
            rows = []
            for _ in range(runs // 2):
                hardness = np.sqrt(shared) * rng.normal(size=(examples, 1))
                hits = hardness + np.sqrt(1 - shared) * rng.normal(size=(examples, trials)) < skill
                # The field's mean error averages zero, and taking it off steadies the bias.
                common = 100 * (hits.mean() - ndtr(skill).mean())
                rows.append(per_example(hits.astype(float), ndtr(skill), rng) | {"common": common})
            frame = pd.DataFrame(rows)
            biases.append(frame[["raw", "sweep", "bootstrap"]].mean() - frame.pop("common").mean())
            everything += frame.to_dict("records")
        report(name, everything)
        print("Summed absolute bias:", pd.DataFrame(biases).abs().sum().round(2).to_dict())


def single(data, runs):
    """The winner's lead over the better half, on NAS-Bench-Graph; and timm, which holds up."""
    table, leads = pd.read_csv(data / "ml_nasgraph_cora.csv"), []
    for run in range(runs // 2):
        part = table.sample(200, random_state=10_000 + run)
        found = uncurse.sweep(part, score="valid", n=500, resamples=200).table
        scores = np.column_stack([found["raw"], found["estimate"], part["test"]])
        better = scores[:, 0] >= np.median(scores[:, 0])
        leads.append(100 * (scores[scores[:, 0].argmax()] - scores[better].mean(axis=0)))
    print("Cora lead: raw {:.2f}, corrected {:.2f}, test {:.2f}".format(*np.mean(leads, axis=0)))
    timm = pd.read_csv(data / "ml_timm_imagenet_v2.csv")
    for size, digits in ((50_000, 3), (None, 3), (None, 2)):
        result = uncurse.sweep(timm.round(digits), score="top1_imagenet", n=size)
        raw, estimate = result.table.loc[result.winner, ["raw", "estimate"]]
        print(f"timm, n={size}, {digits} decimals: {raw:.3f} corrected by {raw - estimate:.3f}")


def folds(_, runs):
    """Five-fold searches over trees on 300 rows. The refitted winner meets 4,000 more."""
    from sklearn.datasets import make_classification
    from sklearn.model_selection import RandomizedSearchCV
    from sklearn.tree import DecisionTreeClassifier

    space = {
        "max_depth": range(3, 12),
        "min_samples_leaf": range(1, 15),
        "max_features": range(3, 15),
    }
    rows, recorded, unchosen = [], [], []
    for run in range(runs // 3):
        x, y = make_classification(4300, n_informative=5, flip_y=0.15, random_state=run)
        tree = DecisionTreeClassifier(random_state=run)
        search = RandomizedSearchCV(tree, space, n_iter=25, random_state=run)
        truth = np.full(25, uncurse.fit_search(search, x[:300], y[:300]).score(x[300:], y[300:]))
        for source, found in ((search.cv_results_, rows), (search, recorded)):
            errors = outcome(uncurse.sweep(source, resamples=300), truth)
            found.append({each: errors[each] for each in ("raw", "sweep", "covered")})
        first = tree.set_params(**search.cv_results_["params"][0]).fit(x[:300], y[:300])
        unchosen.append(search.cv_results_["mean_test_score"][0] - first.score(x[300:], y[300:]))
    report("five-fold searches", rows)
    report("  with fit_search", recorded)
    print(f"Bias of a trial that was not chosen: {100 * np.mean(unchosen):.2f}")


def surface(_, runs):
    """One score per trial, on a smooth hill of three settings, with 0.8 points of own noise."""
    rng, rows = generator(13), {(): [], "x*": []}
    for _ in range(runs // 3):
        settings = rng.normal(size=(150, 3)) * rng.choice([0.4, 1.2], (150, 1))
        truth = 0.88 - settings**2 @ [0.01, 0.004, 0]
        table = pd.DataFrame(settings).add_prefix("x")
        table["score"] = truth + rng.normal(0, 0.008, 150) + rng.normal(0, 0.008)
        for params, found in rows.items():
            result = uncurse.sweep(table, score="score", n=800, params=params, resamples=200)
            found.append(outcome(result, truth))
    report("smooth hill, without params", rows[()])
    report("smooth hill, with params", rows["x*"])


def pruned(_, runs):
    """100 trials, each pruned unless an early score is in the top quarter of those before it."""
    rng = generator(14)
    for spread, noise, se in ((0.5, 1, 1.5), (1, 1, 1.5), (3, 1, 1.5), (3, 1, 3), (1, 3, 3)):
        rows = {"pruned": [], "failed": []}
        for _ in range(runs // 5):
            truth, own = 80 + spread * rng.normal(size=100), rng.normal(0, noise, 100)
            early = truth + 0.8 * own + 0.6 * noise * rng.normal(size=100)
            kept = [at < 5 or early[at] > np.quantile(early[:at], 0.75) for at in range(100)]
            table = pd.DataFrame({"score": truth + own + np.sqrt(se**2 - noise**2) * rng.normal()})
            for state, found in rows.items():
                table["state"] = np.where(kept, "finished", state)
                result = uncurse.sweep(table, score="score", se=se, resamples=100)
                found.append(outcome(result, truth, scale=1))
        for state, found in rows.items():
            report(f"spread {spread}, own {noise}, se {se}, as {state}", found)


def halved(_, runs):
    """Of 80 trials on 300 examples, the best quarter on the first 180 finish."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    fields = {
        "equal": lambda: np.zeros(80),
        "close": lambda: rng.normal(0, 0.06, 80),
        "wide": lambda: rng.normal(0, 0.2, 80),
        "three in four hopeless": lambda: -1.0 * (np.arange(80) >= 20),
    }
    rng, states = generator(19), optuna.trial.TrialState
    for name, field in fields.items():
        rows = {"per example": [], "folds": [], "one score": []}
        for _ in range(runs // 5):
            skill = 0.6 + field()
            hits = 0.3**0.5 * rng.normal(size=300) + 0.7**0.5 * rng.normal(size=(80, 300))
            hits = hits < skill[:, None]
            kept = np.isin(np.arange(80), np.argsort(-hits[:, :180].mean(axis=1))[:20])
            study = optuna.create_study(direction="maximize")
            for each, finished in zip(hits, kept, strict=True):
                logged = {"hits": each.tolist(), "cv": each.reshape(5, -1).mean(axis=1).tolist()}
                outcomes = {"value": each.mean(), "user_attrs": logged}
                study.add_trial(
                    optuna.trial.create_trial(**outcomes if finished else {"state": states.PRUNED})
                )
            given = {"score": "hits"}, {"folds": "cv"}, {"n": 300}
            for found, options in zip(rows.values(), given, strict=True):
                found.append(outcome(uncurse.sweep(study, resamples=200, **options), ndtr(skill)))
        for kind, found in rows.items():
            report(f"{name}, {kind}", found)


def cut(_, runs):
    """The best 100 or 20 of 1,000 trials on 1,000 examples, and whole logs that are only sorted."""
    rng = generator(15)
    for spread, (kept, tries) in itertools.product((0, 0.015), ((100, 1000), (20, 1000), (30, 30))):
        rows, asked = [], 0
        for _ in range(runs // 8):
            truth = rng.normal(0.8, spread, tries)
            scores = rng.binomial(1000, truth) / 1000
            best = np.argsort(-scores)[:kept]
            table, options = pd.DataFrame({"acc": scores[best]}), {"n": 1000, "resamples": 100}
            try:
                uncurse.sweep(table, score="acc", **options)
            except uncurse.InputError:
                asked += 1
            rows.append(
                outcome(uncurse.sweep(table, score="acc", tries=tries, **options), truth[best])
            )
        report(f"{kept} of {tries}, spread {spread}", rows)
        print(f"  asked for `tries` in {asked / len(rows):.0%}")


def unsized(_, runs):
    """Optuna tunes a tree for its AUC on 150 or 600 rows, and `sweep` gets only the study."""
    import optuna
    from sklearn.datasets import make_classification
    from sklearn.metrics import roc_auc_score
    from sklearn.tree import DecisionTreeClassifier

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for size in (150, 600):
        rows = []
        for run in range(runs // 10):
            x, y = make_classification(6000, n_informative=5, flip_y=0.2, random_state=run)
            truth = []

            def objective(trial, x=x, y=y, truth=truth, size=size):
                tree = DecisionTreeClassifier(
                    min_samples_leaf=trial.suggest_int("leaf", 2, 40),
                    max_features=trial.suggest_int("features", 3, 20),
                    random_state=trial.number,
                )
                chances = tree.fit(x[:400], y[:400]).predict_proba(x)[:, 1]
                truth.append(roc_auc_score(y[1000:], chances[1000:]))
                return roc_auc_score(y[400 : 400 + size], chances[400 : 400 + size])

            sampler = optuna.samplers.RandomSampler(run)
            study = optuna.create_study(direction="maximize", sampler=sampler)
            study.optimize(objective, 30)
            rows.append(outcome(uncurse.sweep(study, resamples=200), truth))
        report(f"AUC on {size} rows", rows)


def stopping(_, runs):
    """What the callback saves of 200 random trials on 500 examples, and what stopping costs."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    fields = {
        "equal": lambda rng: np.zeros(200),
        "a plateau": lambda rng: -0.3 * rng.normal(size=200) ** 2,
        "normal, 3 points wide": lambda rng: rng.normal(0, 0.1, 200),
        "slowly improving": lambda rng: rng.normal(np.linspace(-0.5, 0, 200), 0.05),
    }
    rng = generator(16)
    for name, field in fields.items():
        rows = []
        for _ in range(runs // 10):
            skill = 0.84 + field(rng)[:, None]
            hits = 0.7**0.5 * rng.normal(size=500) + 0.3**0.5 * rng.normal(size=(200, 500)) < skill
            study = optuna.create_study(direction="maximize")
            with contextlib.redirect_stderr(io.StringIO()):
                study.optimize(
                    lambda trial, hits=hits: uncurse.per_example(trial, hits[trial.number]),
                    200,
                    callbacks=[uncurse.OptunaCallback(stop=True)],
                )
            truth = 100 * ndtr(skill[:, 0])
            lost = truth[hits.mean(axis=1).argmax()] - truth[study.best_trial.number]
            rows.append([len(study.trials), lost])
        print("{}: {:.0f} trials run, {:.2f} points lost".format(name, *np.mean(rows, axis=0)))


if __name__ == "__main__":
    studies = {
        study.__name__: study
        for study in (
            classifiers,
            simulated,
            leaders,
            leaderboards,
            single,
            surface,
            pruned,
            halved,
            cut,
            unsized,
            folds,
            stopping,
        )
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=[*FILES, *studies])
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0, help="for simulated fields and resamples")
    arguments = parser.parse_args()
    SEED = arguments.seed
    for part in arguments.parts:
        if part in FILES:
            public_file(arguments.data, part, arguments.runs)
        else:
            studies[part](arguments.data, arguments.runs)
