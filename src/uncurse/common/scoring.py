"""Score predictions against the true labels, example by example."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from uncurse.errors import InputError, listing, suggestion
from uncurse.findings import Caveat
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.search import metrics
from uncurse.tables import Table

RATES = ("accuracy", "auc", "f1")
"""Scores from 0 to 1, of which more is better. The other metrics are losses."""
_OF_AMOUNTS = ("squared_error", "absolute_error")


@dataclass
class Scorer:
    """Reads a column as a value per row, then finishes the metric over the examples in use."""

    table: Table
    truth: str
    metric: str
    positive: str | None = None
    prediction: Sequence[str] = ()
    """Several columns are the probabilities of the classes."""
    threshold: float | None = None
    classes: dict[str | float, int] = field(default_factory=dict)
    """The true classes first, then any other that was predicted."""
    clipped: bool = False

    def __post_init__(self) -> None:
        self._numeric = self.table.kind(self.truth) == "number"
        if self.metric in _OF_AMOUNTS:
            self._target = self.table.numbers(self.truth)
            self.codes = np.zeros(len(self.table), dtype=np.int64)
            return
        if self._numeric:
            self.table.numbers(self.truth, whole=True)
        else:
            self.table.categories(self.truth, missing="refuse")
        self.codes = self._classes_of(self.truth).astype(np.int64)
        self._true = list(self.classes)

    @property
    def caveats(self) -> list[Caveat]:
        message = f"A true class was given no chance. The log loss took {metrics.LEAST_CHANCE}."
        return [Caveat("certain_and_wrong", message)] * self.clipped

    def read(self, column: str) -> Floats:
        """The metric's value in each row, or for AUC and F1 the prediction."""
        match self.metric:
            case "squared_error":
                return (self.table.numbers(column, missing="keep") - self._target) ** 2
            case "absolute_error":
                return np.abs(self.table.numbers(column, missing="keep") - self._target)
            case "auc":
                return self.table.numbers(column, missing="keep")
            case "log_loss":
                chance = self._chance_of_truth(column)
                self.clipped |= bool((chance < metrics.LEAST_CHANCE).any())
                return metrics.log_losses(chance)
            case "accuracy":
                predicted = self._predicted(column)
                return np.where(np.isnan(predicted), np.nan, predicted == self.codes)
        return self._predicted(column)

    def finisher(self, truth: Ints) -> Callable[[Floats], Floats]:
        """What turns the values that were read into ones whose mean is the metric."""
        if self.metric == "auc":
            positive: Bools = truth == self._positive()
            if positive.all() or not positive.any():
                raise InputError(f"{self.table.place(self.truth)}: AUC needs both classes.")
            return lambda scores: metrics.auc_values(scores, positive)
        if self.metric == "f1":
            macro = len(self._true) > 2 and self.positive is None
            target = None if macro else self._positive()
            return lambda classes: metrics.f1_values(classes.astype(np.int64), truth, target)
        return lambda values: values

    def rarer_side(self, truth: Ints) -> int:
        """The number of positives or of negatives, whichever is less."""
        positives = int(np.sum(truth == self._positive()))
        return min(positives, len(truth) - positives)

    def _classes_of(self, column: str) -> Floats:
        """Each row's class as its place in `classes`; NaN if it has none."""
        keys: list[str] | list[float]
        if self._numeric:
            numbers, codes = np.unique(
                self.table.numbers(column, missing="keep"), return_inverse=True
            )
            keys = numbers.tolist()
        else:
            names, codes = self.table.categories(column)
            keys = [name.casefold() for name in names]
        places = [
            np.nan if key == "" or key != key else self.classes.setdefault(key, len(self.classes))
            for key in keys
        ]
        return np.array(places, dtype=float)[codes]

    def _predicted(self, column: str) -> Floats:
        if self._per_class():
            chances = self._class_chances()
            return np.where(np.isnan(chances).any(axis=1), np.nan, chances.argmax(axis=1))
        if self.table.kind(column) != "number":
            return self._classes_of(column)
        values = self.table.numbers(column, missing="keep")
        known, threshold = values[~np.isnan(values)], self.threshold
        if self._numeric and threshold is None and (known == np.round(known)).all():
            return self._classes_of(column)
        self._need_two_classes(column)
        if threshold is None and (outside := (values < 0) | (values > 1)).any():
            raise InputError(
                f"{self.table.place(column, int(outside.argmax()))}: this is neither a class nor "
                "a probability. Set `threshold` to the least score that means the positive class."
            )
        positive = self._positive()
        above = values >= (0.5 if threshold is None else threshold)
        return np.where(np.isnan(values), np.nan, np.where(above, positive, 1 - positive))

    def _chance_of_truth(self, column: str) -> Floats:
        if self._per_class():
            return np.asarray(self._class_chances()[np.arange(len(self.codes)), self.codes])
        self._need_two_classes(column)
        chance = self.table.numbers(column, missing="keep", low=0, high=1)
        return np.where(self.codes == self._positive(), chance, 1 - chance)

    def _per_class(self) -> bool:
        return len(self.table.select(self.prediction)) > 1

    def _class_chances(self) -> Floats:
        """Rows by true classes. Each column's name ends in its class."""
        offered = self.table.select(self.prediction)
        chosen = []
        for name in map(_written, self._true):
            ends = [each for each in offered if f"_{each.casefold()}".endswith(f"_{name}")]
            if not ends:
                raise InputError(
                    f"No column of `prediction` ends in '_{name}', for that class: "
                    f"{listing(offered)}."
                )
            chosen.append(min(ends, key=len))
        chosen += [name for name in offered if name not in chosen]
        return self.table.matrix(chosen, missing="keep", low=0, high=1)

    def _need_two_classes(self, column: str) -> None:
        if len(self._true) > 2:
            raise InputError(
                f"{self.table.place(column)} holds scores, but there are {len(self._true):,} "
                "classes. Give predicted classes, or a long table whose `prediction` is a column "
                "of probabilities per class."
            )

    def _positive(self) -> int:
        wanted, names = self.positive, [_written(each) for each in self._true]
        if wanted is None:
            if self._numeric and len(names) == 2:
                return 1
            raise InputError(f"Set the option `positive` to one of the classes: {listing(names)}.")
        wanted = wanted.casefold()
        if self._numeric:
            wanted = {"true": "1", "yes": "1", "false": "0", "no": "0"}.get(wanted, wanted)
            wanted = wanted.removesuffix(".0")
        if wanted not in names:
            place = self.table.place(self.truth)
            raise InputError(f"{place} has no class '{wanted}'. {suggestion(wanted, names)}")
        return names.index(wanted)


def _written(label: str | float) -> str:
    return label if isinstance(label, str) else f"{label:.0f}"
