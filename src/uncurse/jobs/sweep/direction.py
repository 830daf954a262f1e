"""Whether higher or lower scores are better. It is never guessed in silence."""

import re
from collections.abc import Sequence

from uncurse.errors import InputError
from uncurse.findings import Caveat
from uncurse.jobs.sweep.importers import Log

_UNBOUNDED_LOSS = (
    r"\w*loss(es)?|r?ms[el]|rmsle|mae|s?mape|nll|perplexity|ppl|deviance|entropy|squared"
)
_LOSS = rf"{_UNBOUNDED_LOSS}|err(or)?s?|[wc]er|cost|brier|regret|latency|fid|crps|[ab]ic|bpb|bpc"
_GAIN = r"acc(uracy)?|auc|auroc|f1|precision|recall|r2|reward|correct|top\d|ndcg|bleu|iou|neg"


def _named(pattern: str, names: Sequence[str]) -> bool:
    """Whether every name holds one of these words, however its words are joined."""
    word = re.compile(rf"\b({pattern})\d*\b")
    spaced = (re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name).casefold() for name in names)
    return bool(names) and all(word.search(name) for name in spaced)


def is_no_rate(names: Sequence[str]) -> bool:
    """Whether these name a loss that is no share of the examples."""
    return _named(_UNBOUNDED_LOSS, names)


def is_loss(name: str) -> bool:
    return _named(_LOSS, [name]) and not _named("neg", [name])


def is_percentage(name: str) -> bool:
    return "%" in name or _named("pct|percent(age)?", [name])


def is_rate(name: str) -> bool:
    """Whether a name says that the score is a share of the examples."""
    words = r"acc(uracy)?|err(or)?s?|rate|correct|top|pass|exact|em|solved|resolved|success"
    return is_percentage(name) or _named(words, [name])


def direction(log: Log, names: Sequence[str]) -> tuple[bool, list[Caveat]]:
    """Whether to minimise the scores in the columns `names`, and what was assumed."""
    if log.options.minimize is not None:
        return log.options.minimize, []
    cure = "Set `minimize` to true or false (--minimize or --no-minimize)."
    if _named(_LOSS, names) and not _named("neg", names):
        raise InputError(f"'{names[0]}' sounds like a loss, for which lower is better. {cure}")
    if log.origin and not _named(_GAIN, names):
        raise InputError(
            f"This {log.origin} table does not say whether higher or lower is better for "
            f"'{names[0]}'. {cure}"
        )
    message = "Higher scores were taken as better. For a loss, set `minimize` (--minimize)."
    return False, [Caveat("direction_assumed", message)]
