"""How far 1,000 adaptive submissions inflate a holdout score, with and without the Ladder.

python benchmarks/holdout_ladder.py          the rule, on 20 sets of labels for each attack
python benchmarks/holdout_ladder.py sealed   one set, through a real sealed holdout

Labels are coin tosses, so every true accuracy is 0.5 and all that lies above is inflation.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import uncurse
from uncurse.stats import holdout

QUERIES, REPEATS = 1000, 20


def best_of(ask, rows, rng):
    return max(ask(rng.random(rows) < 0.5) for _ in range(QUERIES))


def boosting(ask, rows, rng):
    """Blum and Hardt's attack: a majority vote of the random guesses that did well."""
    votes, shown = np.zeros(rows), []
    for _ in range(QUERIES - 1):
        guess = rng.random(rows) < 0.5
        shown.append(ask(guess))
        repeated = len(shown) > 1 and shown[-1] == shown[-2]  # The Ladder's "no better".
        votes += (guess - 0.5) * np.sign(shown[-1] - 0.5) * (not repeated)
    return max(*shown, ask(votes > 0))


def climbing(share):
    def attack(ask, rows, rng):
        best = rng.random(rows) < 0.5
        top = ask(best)
        for _ in range(QUERIES - 1):
            guess = best.copy()
            guess[rng.choice(rows, max(round(share * rows), 1), replace=False)] ^= True
            if (now := ask(guess)) > top:
                best, top = guess, now
        return top

    return attack


ATTACKS = {
    "best of random guesses": best_of,
    "boosting": boosting,
    "flip one row": climbing(0),
    "flip 1%": climbing(0.01),
    "flip 10%": climbing(0.1),
}


class Ladder:
    def __init__(self, labels, climbs=holdout.climbs):
        self.labels, self.climbs = labels, climbs
        self.leader, self.asked, self.shown = None, 0, 0

    def __call__(self, guess):
        right, self.asked = (guess == self.labels) * 1.0, self.asked + 1
        if self.leader is None or self.climbs(right - self.leader, None, self.asked):
            self.leader, self.shown = right, self.shown + 1
        return self.leader.mean()


def as_published(gains, *_):
    return gains.mean() > gains.std(ddof=1) / np.sqrt(len(gains)) * (1 + 1e-9)


def covers(score, rows, shown):
    known = holdout.Precision(np.sqrt(score * (1 - score) / (rows - 1)), 0, rows - 1)
    errors = holdout.multiplier(0.9, rows - 1, shown, QUERIES - shown)
    low, high = holdout.rate_interval(score, known, rows, errors)
    return low <= 0.5 <= high


def rule(rows):
    print(f"{rows:,} rows: naive, one standard error, Ladder, removed; intervals that cover")
    for name, attack in ATTACKS.items():
        found = []
        for seed in range(REPEATS):
            labels = np.random.default_rng([1, seed]).random(rows) < 0.5
            ladder = Ladder(labels)
            boards = [
                lambda guess, y=labels: np.mean(guess == y),
                Ladder(labels, as_published),
                ladder,
            ]
            scores = [attack(ask, rows, np.random.default_rng([2, seed])) for ask in boards]
            held = covers(scores[0], rows, QUERIES), covers(scores[2], rows, ladder.shown)
            found.append([*scores, *held])
        naive, paper, ours, *held = np.mean(found, axis=0)
        print(
            f"  {name:<24}{naive:.3f} {paper:.3f} {ours:.3f} {(naive - ours) / (naive - 0.5):5.0%};"
            f" {held[0]:.0%} {held[1]:.0%}"
        )


def sealed(rows):
    labels = np.random.default_rng(1).integers(0, 2, 2 * rows)
    for name in ("boosting", "flip 1%"):
        with tempfile.TemporaryDirectory() as scratch:
            folder, results = Path(scratch) / "holdout", []
            frame = pd.DataFrame({"id": range(2 * rows), "y": labels})
            uncurse.holdout.seal(frame, outcome="y", test_share=0.5, ladder=True, to=folder)
            truth = labels[pd.read_csv(folder / "test.csv")["id"]]

            def ask(guess, folder=folder, results=results):
                results[:] = [uncurse.holdout.score(folder, predictions=guess * 1)]
                return results[0].score

            boards = (lambda guess, y=truth: np.mean(guess == y)), ask
            naive, ours = (ATTACKS[name](each, rows, np.random.default_rng(2)) for each in boards)
            low, high = results[0].table.iloc[0][["low", "high"]]
            removed = (naive - ours) / (naive - 0.5)
            print(
                f"{name}, {results[0].looks:,} looks at {rows:,} rows: naive {naive:.3f}, Ladder "
                f"{ours:.3f} ({low:.3f} to {high:.3f}), removed {removed:.0%}"
            )


if __name__ == "__main__":
    if sys.argv[1:] == ["sealed"]:
        sealed(2000)
    else:
        rule(200)
        rule(2000)
