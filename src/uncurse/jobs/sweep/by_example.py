"""Evidence from a score, or a prediction, for every example and candidate."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from uncurse import console
from uncurse.common.scoring import RATES, Scorer
from uncurse.errors import InputError
from uncurse.findings import Caveat
from uncurse.jobs.sweep import layouts, suspects
from uncurse.jobs.sweep.direction import direction
from uncurse.jobs.sweep.evidence import DIVERGED, GAP_CURE, Evidence, Trials, natural_bounds
from uncurse.jobs.sweep.importers import Log
from uncurse.jobs.sweep.layouts import Layout
from uncurse.jobs.sweep.rows import time_codes
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.paired import paired_difference
from uncurse.stats.resampling import Resampled, time_block
from uncurse.stats.search.examples import Bundles, allowing_for_a_missed_loss, rate_size, scale_ends
from uncurse.stats.search.selection import Honest, affordable_draws, honest_scores
from uncurse.stats.search.unseen import own_error, stand_in_errors, stand_ins

_FEW_UNITS = 30
_MOST_ERRORS = 100_000_000


def from_examples(log: Log, pruned: int = 0) -> Evidence:
    """`pruned` counts further trials, which were dropped before they had scores to list."""
    table, options, rng = log.table, log.options, np.random.default_rng(log.options.seed)
    layout = _layout(log)
    if len(layout.names) * options.resamples > _MOST_ERRORS:
        allowed = _MOST_ERRORS // len(layout.names)
        raise InputError(f"With {len(layout.names):,} trials, `resamples` is at most {allowed:,}.")
    scorer = None
    if options.truth and options.metric:
        rules = options.positive, options.prediction, options.threshold
        scorer = Scorer(table, table.column(options.truth), options.metric, *rules)
    minimize, caveats = _direction(log, layout)
    read = _reader(log, layout, scorer, minimize)
    kept = _shared_examples(layout, read) if options.missing == "drop" else slice(None)
    count = len(np.arange(layout.count)[kept])
    finish, rarer, is_auc = None, None, options.metric == "auc"
    if scorer:
        truth = layout.per_unit(scorer.truth, scorer.codes)[kept]
        finish, rarer = scorer.finisher(truth), scorer.rarer_side(truth) if is_auc else None
    groups, block = _dependence(log, layout, kept)
    bundles = Bundles.of(count, rng, groups=groups, block=block)

    def scores_of(candidate: int) -> Floats | None:
        """On the examples in use; None if the candidate failed."""
        values = read(candidate)[kept]
        if (finite := np.abs(values) < DIVERGED).all():
            return finish(values) if finish else values
        if finite.any() and options.missing == "refuse":
            raise InputError(f"{layout.gap(candidate, int(finite.argmin()))}. {GAP_CURE}")
        return None

    sign, differences = -1.0 if minimize else 1.0, []
    paired = options.baseline in layout.names and block == 1
    baseline = scores_of(layout.names.index(options.baseline or "")) if paired else None
    scores_of(0)  # Candidates that share no examples are refused before room is made for them.
    # A candidate at a time, so that no second copy of a huge table is made.
    gathered = np.empty((bundles.count, len(layout.names)), order="F")
    raw, least, most, at_ends = np.full((4, len(layout.names)), np.nan)
    done, binary = 0, True
    with console.progress("Reading trials", len(raw)) as advance:
        for at in range(len(raw)):
            if (values := scores_of(at)) is not None:
                raw[at], least[at], most[at] = values.mean(), values.min(), values.max()
                at_ends[at] = np.count_nonzero((values == least[at]) | (values == most[at]))
                gathered[:, done] = bundles.gather(values, raw[at])
                done += 1
                binary = binary and bool(((values == 0) | (values == 1)).all())
                if baseline is not None:
                    pair = sign * values, sign * baseline
                    difference = paired_difference(*pair, groups, rarer, is_auc=is_auc)
                    differences.append(allowing_for_a_missed_loss(difference, *pair))
            advance(1)

    states = np.where(np.isnan(raw), "failed", "finished").tolist()
    score = (options.metric or "").replace("_", " ") or (options.score or "score")
    score = f"pass@{options.pass_at}" if options.pass_at else score
    trials = Trials(layout.names, raw, states, minimize, score, _sequence(log, layout))
    if not (scorer or options.as_written):
        _refuse_strays(log, layout, trials, (least >= 0) & (most <= 1))
    found = bundles.resample(
        gathered[:, :done], raw[trials.scored], options.resamples, options.seed
    )
    del gathered
    found, position = found.distinct()
    if log.widening != 1:
        found, differences = replace(found, errors=log.widening * found.errors), []
    is_rate = binary or options.metric in ("auc", "f1") or bool(options.pass_at)
    winner = int(np.nanargmax(sign * raw))
    ends = (0.0, 1.0) if is_rate else scale_ends(least, most, int(at_ends[winner]), count)
    signed = replace(found, estimates=sign * found.estimates, errors=sign * found.errors)
    unseen = suspects.unseen_trials(log, trials)
    scale = ends and (min(sign * end for end in ends), ends[1] - ends[0])
    honest = _honest(signed, scale, count, unseen, options.level, rng)
    if pruned:
        honest = honest.or_lower(_honest(signed, scale, count, unseen + pruned, options.level, rng))

    caveats += [*layout.caveats, *(scorer.caveats if scorer else [])]
    caveats += _doubts(log, layout, count, bundles.units)
    lowest, highest = np.nanmin(least), np.nanmax(most)
    # The mean of a question's samples is as bounded as they are.
    is_rate |= bool(options.repeat and lowest >= 0 and highest == 1 and not minimize)
    return Evidence(
        trials,
        "examples",
        count,
        position,
        honest,
        signed.errors.std(axis=0) / np.sqrt(1 - 1 / signed.units),
        signed,
        signed,
        natural_bounds(
            lowest, highest, 1.0 if is_rate else highest if ends and lowest >= 0 else None
        ),
        caveats,
        differences=differences or None,
        unseen=unseen,
    )


def _reader(
    log: Log, layout: Layout, scorer: Scorer | None, minimize: bool
) -> Callable[[int], Floats]:
    """A candidate's value on each example, which is NaN where it has none."""
    options = log.options
    as_zero = options.missing == "zero"
    if (as_zero or options.pass_at) and (minimize or options.metric in ("auc", "f1")):
        option = "`pass_at`" if options.pass_at else "`missing` as 'zero'"
        raise InputError(f"{option} is for scores that are 0 where an answer is wrong.")

    def column(name: str) -> Floats:
        if scorer:
            values = scorer.read(name)
        else:
            values = log.table.numbers(name, missing="keep", infinite=True)
        if options.penalty:
            values = np.where(np.isin(values, options.penalty), np.nan, values)
        return np.where(np.isnan(values), 0, values) if as_zero else values

    read = layout.reader(column, options.pass_at)
    return (lambda at: np.nan_to_num(read(at), posinf=np.inf)) if as_zero else read


def _sequence(log: Log, layout: Layout) -> Ints | None:
    if not (layout.is_long and log.options.order):
        return None
    places = time_codes(log.table, log.options.order)
    return np.argsort([places[rows].min() for rows in layout.rows], kind="stable")


def _layout(log: Log) -> Layout:
    table, options = log.table, log.options
    columns = table.select(options.prediction or ([options.score] if options.score else []))
    if not columns:
        return layouts.wide(table, options)
    if options.id is None or options.label is None:
        raise InputError("A long table needs `id` for its examples and `label` for its trials.")
    if options.repeat and options.metric in ("auc", "f1"):
        raise InputError(
            "AUC and F1 cannot be averaged over `repeat` example by example. Score each run, and "
            "give a row per trial and seed."
        )
    repeat = options.repeat or bool(options.pass_at)
    return layouts.long(table, options.label, [options.id], columns[0], repeat)


def _direction(log: Log, layout: Layout) -> tuple[bool, list[Caveat]]:
    metric, minimize = log.options.metric, log.options.minimize
    if metric is None:
        return direction(log, layout.columns)
    if minimize not in (None, metric not in RATES):
        raise InputError(f"The metric '{metric}' has its own direction. Leave `minimize` out.")
    return metric not in RATES, []


def _refuse_strays(log: Log, layout: Layout, trials: Trials, are_shares: Bools) -> None:
    """Among scores from 0 to 1, a column of classes, lengths or ids would win by far."""
    best = int(np.nanargmax(trials.sign * trials.raw))
    guessed = not (layout.is_long or log.options.candidates)
    if guessed and 2 * are_shares.sum() > trials.scored.sum() and not 0 <= trials.raw[best] <= 1:
        raise InputError(
            f"{log.table.place(trials.names[best])} averages {trials.raw[best]:g}, but most "
            "columns hold scores from 0 to 1, so it seems to be no trial. Name the trials' "
            "columns with `candidates`, or this one with `id` if it names the examples."
        )

    def place(trial: int, _: int = 0) -> str:
        return f"{log.table.name}, the mean of '{trials.names[trial]}'"

    suspects.refuse_scales(trials.raw[None], trials.score, trials.minimize, place)


def _shared_examples(layout: Layout, read: Callable[[int], Floats]) -> Bools:
    kept = np.ones(layout.count, dtype=bool)
    for candidate in range(len(layout.names)):
        finite = np.abs(read(candidate)) < DIVERGED
        kept &= finite | ~finite.any()
    if not kept.any():
        raise InputError(f"{layout.table.name} has no example that every candidate was scored on.")
    return kept


def _dependence(log: Log, layout: Layout, kept: Bools | slice) -> tuple[Ints | None, int]:
    """Each example's cluster or period, if it has one, and how many are drawn in a run."""
    table, options = log.table, log.options

    def codes(column: str, by_row: Ints) -> Ints:
        return np.unique(layout.per_unit(column, by_row)[kept], return_inverse=True)[1]

    if options.cluster:
        clusters = codes(options.cluster, table.categories(options.cluster, missing="refuse")[1])
        if not clusters.any():
            raise InputError(f"{table.place(options.cluster)}: resampling needs two clusters.")
        return clusters, 1
    if options.time:
        periods = codes(options.time, time_codes(table, options.time))
        return periods, options.block or time_block(int(periods.max()) + 1)
    if options.block and layout.unit is not None:
        raise InputError("In a long table, `block` needs `time` to put the examples in order.")
    if layout.unit is None and options.id:
        # Several rows of one example, such as samples from a language model, go together.
        names, labels = table.categories(options.id)
        if len(names) < len(table) and "" not in names and not options.block:
            return codes(options.id, labels), 1
    return None, options.block or 1


def _honest(
    signed: Resampled,
    scale: tuple[float, float] | None,
    examples: int,
    unseen: int,
    level: float,
    rng: np.random.Generator,
) -> Honest:
    """Scores on a bounded `scale`, its worst score and its span, are corrected as rates."""
    worst, span = scale or (0.0, 1.0)
    scores = (signed.estimates - worst) / span
    errors = signed.errors if span == 1 else signed.errors / span
    size = rate_size(replace(signed, estimates=scores, errors=errors), examples) if scale else None
    if len(below := stand_ins(scores, unseen, own_error(errors) if unseen else 0)):
        scores = np.append(scores, below if size is None else below.clip(0, 1))
        errors = errors[: affordable_draws(len(scores), len(errors))]
        errors = np.hstack([errors, stand_in_errors(errors, len(below), rng)])
    found = honest_scores(scores, errors, rng, level=level, units=signed.units, rate_size=size)
    found = found.first(len(signed.estimates))
    return Honest(*(worst + span * each for each in (found.estimate, found.low, found.high)))


def _doubts(log: Log, layout: Layout, count: int, units: float) -> list[Caveat]:
    caveats = []
    if count < layout.count:
        message = (
            f"{layout.count - count:,} of {layout.count:,} examples lack some candidate's score, "
            "and were left out for all."
        )
        caveats.append(Caveat("examples_dropped", message))
    options = log.options
    if units < count and not (options.cluster or options.time or options.block):
        message = f"Rows with the same '{options.id}' were resampled together, as one example."
        caveats.append(Caveat("repeated_examples", message))
    if units < _FEW_UNITS:
        message = (
            f"There are only {int(units)} independent examples, clusters or blocks, so the "
            "intervals are rough. If the rows are folds or seeds, name `fold` or `repeat`."
        )
        caveats.append(Caveat("few_examples", message))
    return caveats
