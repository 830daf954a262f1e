"""Wall time and peak memory, measured the same way by every benchmark."""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float | None = None
    output: str = ""


def time_call(function: Callable[[], object], repeats: int = 3, warm: bool = True) -> Timing:
    """The median time of a call in this process, after one untimed call if `warm`."""
    if warm:
        function()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start)
    return Timing(statistics.median(seconds))


def time_command(command: Sequence[object], repeats: int = 1) -> Timing:
    """The median run of a command, start-up included, with its peak memory and output."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as scratch:
            figures = Path(scratch) / "figures.json"
            # A child starts with its parent's peak memory, so a small process launches it.
            launcher = [sys.executable, __file__, str(figures), *map(str, command)]
            output = subprocess.run(launcher, check=True, stdout=subprocess.PIPE, text=True).stdout
            runs.append(Timing(*json.loads(figures.read_text()), output))
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def time_snippet(
    statement: str, setup: str = "", python: object = sys.executable, repeats: int = 1
) -> Timing:
    """The median time of a statement in a new interpreter, such as a peer's; setup is untimed."""
    script = (
        "import statistics, timeit\n"
        f"scope = {{}}; exec({setup!r}, scope)\n"
        f"runs = timeit.repeat({statement!r}, 'import gc; gc.enable()', number=1,"
        f" repeat={repeats}, globals=scope)\n"
        "print(); print(statistics.median(runs))"
    )
    run = time_command([python, "-c", script])
    output, _, seconds = run.output.rstrip().rpartition("\n")
    return Timing(float(seconds), run.peak_mb, output)


def side_by_side(title: str, timings: Mapping[str, Timing]) -> None:
    """Print timings, each with its ratio to the first."""
    first = next(iter(timings.values())).seconds
    width = max(map(len, timings))
    print(title)
    for name, timing in timings.items():
        memory = "" if timing.peak_mb is None else f"{timing.peak_mb:8,.0f} MB"
        ratio = timing.seconds / first
        print(f"  {name:<{width}} {timing.seconds:10.4f} s {ratio:8.2f}x {memory}", flush=True)


def _launch(figures: str, *command: str) -> int:
    start = time.perf_counter()
    status = subprocess.run(command, check=False).returncode
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    peak_mb = peak / (2**20 if sys.platform == "darwin" else 2**10)
    Path(figures).write_text(json.dumps([seconds, peak_mb]))
    return status


if __name__ == "__main__":
    sys.exit(_launch(*sys.argv[1:]))
