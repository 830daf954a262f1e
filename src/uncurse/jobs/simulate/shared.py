"""What the simulations share: how many runs to make, and how to lay out their errors."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from uncurse import console
from uncurse.errors import InputError
from uncurse.jobs.simulate.options import Hacking, Schools, Winner
from uncurse.stats.arrays import Floats
from uncurse.stats.experiments.runs import Measured, Runs

MOST_WORK = 5 * 10**10
MOST_WORK_EACH = 5 * 10**7
_USUAL_WORK = 3 * 10**8
_USUAL_RUNS, _FEWEST_RUNS = 20_000, 200


@contextmanager
def planned_runs(options: Winner | Schools | Hacking, work: int) -> Iterator[Runs]:
    """`work` is about how many values one replication handles."""
    if work > MOST_WORK_EACH:
        raise InputError(
            "One replication would need gigabytes of memory. Simulate a smaller study."
        )
    count = options.replications or min(max(_USUAL_WORK // work, _FEWEST_RUNS), _USUAL_RUNS)
    if count * work > MOST_WORK:
        raise InputError(
            f"{count:,} replications of a study this large are over the limit. "
            f"Set `replications` to at most {MOST_WORK // work:,}."
        )
    with console.progress("Simulating", count) as advance:
        yield Runs(count, options.seed, options.threads, advance)


def with_errors(figures: Mapping[str, Measured]) -> dict[str, Floats]:
    """Each figure, followed by its Monte Carlo standard error."""
    columns: dict[str, Floats] = {}
    for name, figure in figures.items():
        columns |= {name: figure.value, f"{name}_mc_error": figure.error}
    return columns
