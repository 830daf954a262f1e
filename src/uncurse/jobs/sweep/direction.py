"""Whether higher or lower scores are better. It is never guessed in silence."""

import re
from collections.abc import Sequence

from uncurse.common.labels import UNBOUNDED_LOSS, sounds_like_loss
from uncurse.errors import InputError
from uncurse.findings import Caveat
from uncurse.jobs.sweep.importers import Log
from uncurse.tables.naming import mentions

_GAIN = r"acc(uracy)?|auc|auroc|f1|precision|recall|r2|reward|correct|top\d|ndcg|bleu|iou|neg"


def _named(pattern: str, names: Sequence[str]) -> bool:
    """Whether every name holds one of these words, however its words are joined."""
    return bool(names) and all(mentions(rf"({pattern})\d*", name) for name in names)


def is_no_rate(names: Sequence[str]) -> bool:
    """Whether these name a loss that is no share of the examples."""
    return _named(UNBOUNDED_LOSS, names)


def is_percentage(name: str) -> bool:
    return "%" in name or _named("pct|percent(age)?", [name])


def is_rate(name: str) -> bool:
    """Whether a name says that the score is a share of the examples."""
    words = r"acc(uracy)?|err(or)?s?|rate|correct|top|pass|exact|em|solved|resolved|success"
    return is_percentage(name) or _named(words, [name])


def rare_class_share(name: str) -> float:
    """What share of its examples a score is worth as a rate, if a tenth of them are positive.

    Precision and recall at a rank are means over queries, and so are worth all of them.
    """
    if _named("(roc|au)?(auc|roc)|balanced", [name]) and not _named("pr", [name]):
        return 0.4
    of_positives = "f1|fbeta|precision|recall|sensitivity|auprc|aucpr|auc|mcc"
    return 0.1 if _named(of_positives, [name]) and not re.search(r"(@|at\W?_?)\d", name) else 1.0


def direction(log: Log, names: Sequence[str]) -> tuple[bool, list[Caveat]]:
    """Whether to minimise the scores in the columns `names`, and what was assumed."""
    if log.options.minimize is not None:
        return log.options.minimize, []
    cure = "Set `minimize` to true or false (--minimize or --no-minimize)."
    if names and all(map(sounds_like_loss, names)):
        raise InputError(f"'{names[0]}' sounds like a loss, for which lower is better. {cure}")
    if log.origin and not _named(_GAIN, names):
        raise InputError(
            f"This {log.origin} table does not say whether higher or lower is better for "
            f"'{names[0]}'. {cure}"
        )
    message = "Higher scores were taken as better. For a loss, set `minimize` (--minimize)."
    return False, [Caveat("direction_assumed", message)]
