"""Inside an Optuna search: record scores per example, and tell when more trials only add luck."""

import os
from typing import TYPE_CHECKING, Any

from uncurse.errors import InputError
from uncurse.record.logger import TrialRecorder

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from uncurse.result import Result

EXAMPLES = "scores_per_example"
"""The attribute of a trial in which `sweep` finds them without being told."""
_FEWEST_TRIALS = 40
_GROWTH = 1.25
"""A check costs about as much as `sweep`, so each waits for a quarter more trials."""


def per_example(trial: Any, scores: "ArrayLike") -> float:
    """Keep a trial's score on each validation example, for `sweep` to find.

    Args:
        trial: The Optuna trial that the objective was called with.
        scores: A score or loss for each example, such as `predicted == y`. Every trial must have
            the same examples in the same order.

    Returns:
        Their mean, for the objective to return.

    Examples:
        >>> import optuna, uncurse
        >>> uncurse.per_example(optuna.trial.FixedTrial({}), [True, False, True, True])
        0.75
    """
    import numpy as np

    values = np.asarray(scores)
    if values.dtype.kind not in "biuf" or values.size < 2 or values.size != len(values):
        raise InputError(
            "`scores` should hold one number or truth value for each example, not an array of "
            f"{values.dtype} with the shape {values.shape}."
        )
    # A storage keeps attributes as JSON, in which 1 is shorter than true or 1.0.
    kept = values.astype(np.int64 if values.dtype.kind == "b" else values.dtype).ravel()
    trial.set_user_attr(EXAMPLES, kept.tolist())
    return float(kept.mean(dtype=np.float64))


class OptunaCallback:
    """Says when further trials only add luck, and records each trial in a ledger.

    It speaks once two checks in a row find that the honest score has stopped rising. For that it
    needs the noise: `per_example`, folds, `n` or `se`.

    Args:
        ledger: A ledger's path, or a plan's for the ledger beside it. Without one, nothing is
            written. Optuna calls no callback for a trial whose error ends the search, nor for
            `ask` and `tell`: a later search catches up on those, and so does `callback(study)`.
        stop: Whether to end the search at that point, besides saying so.
        **options: Options of `sweep`, such as `n=500`.

    Attributes:
        only_luck: Whether the last check found that further trials only add luck.
        result: The `sweep` of the last check, or None before the first.

    Examples:
        >>> import optuna, uncurse
        >>> study = optuna.create_study(direction="maximize")
        >>> callback = uncurse.OptunaCallback(stop=True, n=500)
        >>> objective = lambda trial: trial.suggest_float("accuracy", 0.8, 0.81)
        >>> study.optimize(objective, 200, callbacks=[callback])
        >>> callback.only_luck
        True
    """

    def __init__(
        self, ledger: str | os.PathLike[str] | None = None, *, stop: bool = False, **options: Any
    ) -> None:
        self._record = None if ledger is None else TrialRecorder(ledger)
        self._stop, self._options = stop, {"resamples": 300, **options}
        self._asked = ledger is None or stop or bool(options)
        self._due: dict[str, float] = {}
        self._said: set[str] = set()
        self._is_flat = self.only_luck = False
        self.result: Result | None = None
        if options:
            from uncurse.jobs.registry import commands
            from uncurse.mechanism.runner import prepare

            # A misspelt option fails now, and not forty trials into the search.
            prepare(commands()["sweep"], [None], options)  # type: ignore[arg-type]

    def __call__(self, study: Any, trial: Any = None) -> None:
        if self._record is not None:
            self._record(study, trial)
        count = len(study.get_trials(deepcopy=False)) if trial is None else trial.number + 1
        if count < self._due.get(study.study_name, _FEWEST_TRIALS):
            return
        self._due[study.study_name] = count * _GROWTH
        # Whoever only keeps a ledger is not kept waiting for a check that could tell nothing.
        if self._asked or EXAMPLES in getattr(trial, "user_attrs", ()):
            self._check(study)
            if self.only_luck and self._stop and trial is not None:
                study.stop()

    def _check(self, study: Any) -> None:
        import uncurse

        was_flat, self._is_flat, self.only_luck = self._is_flat, False, False
        try:
            result = self.result = uncurse.sweep(study, **self._options)
        except InputError as error:
            # A search that has run for hours must not end because it cannot be judged yet.
            self._say("refused", f"cannot judge this search yet. {error}")
            return
        best = result.table.loc[result.winner]
        if result.kind == "scores" and best.isna()["se"]:
            self._say(
                "unsized",
                "cannot tell luck from gain without the size of the noise. Return "
                "`uncurse.per_example(trial, scores)` from the objective, or give `n`.",
            )
            return
        self._is_flat = _has_stopped_gaining(result)
        if self._is_flat and was_flat:
            self.only_luck = True
            self._say(
                "luck",
                f"the last {result.tries - result.plateau:,} of {result.tries:,} trials added only "
                f"luck, and more are likely to do the same. The best scored {best['raw']:.4g}; "
                f"expect {best['estimate']:.4g} ({best['low']:.4g} to {best['high']:.4g}).",
            )
        else:
            self._said.discard("luck")

    def _say(self, topic: str, message: str) -> None:
        from uncurse import console

        if topic not in self._said:
            self._said.add(topic)
            console.notice(f"uncurse: {message}")


def _has_stopped_gaining(result: "Result") -> bool:
    """Each of three signs must hold, since a search that is stopped wrongly cannot be made up for.

    The later half of the trials brought no gain. A quarter as many trials, drawn at random, would
    have had an honest score within a quarter of the winner's standard error. And the later two
    thirds of the scores do not rise: their rank correlation with time is under one standard error,
    or the rise is under that same quarter. Ranks alone know no scale, and an adaptive sampler
    creeps up for ever in the last digits.
    """
    table, budget, sign = result.table, result.budget, -1 if result.minimize else 1
    scores = sign * table["raw"].dropna().reset_index(drop=True)
    if 2 * len(scores) < _FEWEST_TRIALS or 2 * (result.plateau or result.tries) > result.tries:
        return False
    curve = sign * budget.loc[budget["trials"] >= result.tries / 4, "estimate"]
    later, slight = scores[len(scores) // 3 :], table.loc[result.winner, "se"] / 4
    trend = later.rank().corr(later.index.to_series()) if later.nunique() > 1 else 0.0
    # The middles of the two halves are half of the stretch apart.
    rise = 2 * (later[len(later) // 2 :].median() - later[: len(later) // 2].median())
    is_rising = trend * len(later) ** 0.5 >= 1 and rise > slight
    return bool(curve.iloc[-1] - curve.iloc[0] <= slight and not is_rising)
