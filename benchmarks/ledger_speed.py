"""What recording a try costs as a ledger grows, beside Optuna's two durable local storages.

python benchmarks/ledger_speed.py
"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from timing import side_by_side, time_call, time_command

import uncurse
from uncurse.record.chain import writing

SIZE, TRIALS = 100_000, 100
UNCURSE = [sys.executable, "-m", "uncurse"]


def filled(path: Path, size: int) -> Path:
    with writing(path) as writer:
        for at in range(size):
            values = {"score": 0.8 + (at * 7919 % 1000) / 20_000, "p": (at * 104729 % 9973) / 9973}
            params = {"depth": at % 9, "rate": at / size}
            writer.append("try", {"status": "finished", "params": params, "values": values})
    return path


def growth(folder: Path) -> None:
    """The two ledgers take turns, so that the disk's moods fall on both."""
    ledgers = {size: filled(folder / f"{size}.ledger", size) for size in (10, SIZE)}
    seconds = {size: [] for size in ledgers}
    for at in range(500):
        for size, path in ledgers.items():
            start = time.perf_counter()
            uncurse.log(path, {"depth": at % 9, "rate": 0.1}, score=0.8)
            seconds[size].append(time.perf_counter() - start)
    for size, each in seconds.items():
        print(f"log() from {size:>7,} entries: median {1e3 * statistics.median(each):.3f} ms")


def peers(folder: Path) -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = {
        "depth": optuna.distributions.IntDistribution(0, 9),
        "rate": optuna.distributions.FloatDistribution(0, 1),
    }
    params = {"depth": 3, "rate": 0.1}
    trial = optuna.trial.create_trial(params=params, distributions=space, value=0.8)

    def objective(trial):
        return trial.suggest_int("depth", 0, 9) * trial.suggest_float("rate", 0, 1)

    def study(storage=None):
        return optuna.create_study(storage=storage, sampler=optuna.samplers.RandomSampler(0))

    def repeated(function):
        return time_call(lambda: [function() for _ in range(TRIALS)], repeats=3, warm=False)

    def searched(search, *callbacks):
        return time_call(lambda: search.optimize(objective, TRIALS, callbacks=callbacks), 1, False)

    journal = study(JournalStorage(JournalFileBackend(str(folder / "journal.log"))))
    sqlite = study(f"sqlite:///{folder}/study.db")
    timings = {
        "uncurse.log": repeated(lambda: uncurse.log(folder / "own.ledger", params, score=0.8)),
        "the same, sync=False": repeated(
            lambda: uncurse.log(folder / "own.ledger", params, score=0.8, sync=False)
        ),
        "Optuna add_trial, journal": repeated(lambda: journal.add_trial(trial)),
        "Optuna add_trial, SQLite": repeated(lambda: sqlite.add_trial(trial)),
    }
    side_by_side(f"Record {TRIALS} finished tries", timings)
    timings = {
        "in memory, with the callback": searched(
            study(), uncurse.OptunaCallback(folder / "o.ledger")
        ),
        "journal": searched(journal),
        "SQLite": searched(sqlite),
    }
    side_by_side(f"An Optuna search of {TRIALS} trials, kept on disk", timings)


def commands(folder: Path) -> None:
    large = filled(folder / "tries.ledger", SIZE)
    (folder / "p.csv").write_text("p\n0.01\n0.2\n")
    for name in ("free", "small", "large"):
        (folder / f"{name}.toml").write_text('job = "adjust"\ntable = "p.csv"\n')
    shutil.copy(large, folder / "large.ledger")
    for name in ("small", "large"):
        uncurse.plan.lock(folder / f"{name}.toml")
    words = {
        "adjust under a plan, not locked": ["adjust", "--plan", folder / "free.toml"],
        "the same, locked": ["adjust", "--plan", folder / "small.toml"],
        "the same, after 100,000 tries": ["adjust", "--plan", folder / "large.toml"],
        "ledger of 100,000 tries": ["ledger", large],
        "adjust of them": ["adjust", large],
        "sweep of them": ["sweep", large, "--n", 1000],
        "log one more": ["log", large, "--score", 0.8],
    }
    side_by_side("Shell", {name: time_command([*UNCURSE, *each]) for name, each in words.items()})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        growth(Path(scratch))
        peers(Path(scratch))
        commands(Path(scratch))
