"""Finds the command that the words name, and runs it. Each imports only what it needs."""

import gc
import os
import re
import sys
import textwrap
from argparse import BooleanOptionalAction
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from importlib import import_module
from importlib.util import LazyLoader, find_spec, module_from_spec
from pathlib import Path
from typing import TYPE_CHECKING

import uncurse
from uncurse.console import notice
from uncurse.errors import InputError, suggestion
from uncurse.jobs.parser import WIDTH, Parser

if TYPE_CHECKING:
    from uncurse.jobs.job import Command, Job
    from uncurse.result import Result

_SHOW = "What did a saved result say?"
_LOG = "How do I record a try that I made with another tool?"
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def dispatch(words: list[str]) -> int:
    match words:
        case ["--version" | "-V", *_]:
            print(f"uncurse {uncurse.__version__}")
        case ["help", *rest]:
            return dispatch([*rest, "--help"])
        case ["show", *rest]:
            _show(rest)
        case ["log", *rest]:
            _log(rest)
        case _:
            from uncurse.jobs import registry

            heading = "You tried many things and picked the best. What can you believe?"
            others = {"log": _LOG, "show": _SHOW}
            return _choose("uncurse", heading, registry.commands(), words, others)
    return 0


def _choose(
    prefix: str,
    heading: str,
    commands: Mapping[str, "Command"],
    words: list[str],
    others: Mapping[str, str],
) -> int:
    from uncurse.jobs.job import Job, members

    if not words or words[0] in ("-h", "--help", "help"):
        symptoms = {name: _symptom(command) for name, command in commands.items()}
        print(_overview(prefix, heading, symptoms | dict(others)))
        return 0
    name, *rest = words
    if name.startswith("-"):
        raise InputError(f"Name a command before {name}. `{prefix} --help` lists them.")
    if name not in commands:
        raise InputError(f"Unknown command '{name}'. {suggestion(name, [*commands, *others])}")
    command = commands[name]
    if isinstance(command, Job):
        return _run(command, rest)
    return _choose(f"{prefix} {name}", _symptom(command), members(command), rest, {})


def _symptom(command: "Command") -> str:
    return (command.__doc__ or "") if isinstance(command, type) else command.symptom


def _overview(prefix: str, heading: str, symptoms: Mapping[str, str]) -> str:
    width = max(map(len, symptoms)) + 2
    lines = [
        textwrap.fill(
            name.ljust(width) + symptom,
            WIDTH,
            initial_indent="  ",
            subsequent_indent=" " * (width + 2),
        )
        for name, symptom in symptoms.items()
    ]
    return "\n".join(
        [
            f"usage: {prefix} COMMAND [FILE] [options]\n\n{heading}\n",
            *lines,
            f"\n`{prefix} COMMAND --help` lists a command's options. `--out FOLDER`",
            "saves a report, `--json` prints JSON, and `uncurse --version` the version.",
        ]
    )


def _run(job: "Job", words: list[str]) -> int:
    from uncurse.jobs import shell
    from uncurse.jobs.shared import Parallel

    arguments = shell.parse(job, words)
    if issubclass(job.options, Parallel):
        # Set before NumPy loads, this also holds any BLAS that is loaded midway.
        os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"))
    with nullcontext() if "numpy" in sys.modules else _loading_quickly():
        from uncurse.jobs.runner import execute, prepare

        request = prepare(job, arguments.inputs, arguments.options, shell=True)
        import_module(job.module)
    result = execute(request)
    _print(result, arguments.json)
    if request.options.out is not None:
        notice(f"Report: {Path(request.options.out) / 'report.html'}")
    return int(result.gate["exit_status"]) if request.options.gate else 0


@contextmanager
def _loading_quickly() -> Iterator[None]:
    """Libraries leave no garbage worth searching for as they load."""
    gc.disable()
    # Idle BLAS threads would spin for 2^28 cycles, and take that time from the loading.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    try:
        _defer_numpy_tools()
        yield
    finally:
        gc.freeze()
        gc.enable()


def _defer_numpy_tools() -> None:
    """SciPy loads NumPy's Fortran and testing tools without using them: a tenth of a short job."""
    import numpy as np

    for name in ("f2py", "testing"):
        spec = find_spec(f"numpy.{name}")
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            sys.modules[spec.name] = vars(np)[name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[spec.name])


def _show(words: list[str]) -> None:
    parser = Parser("show", f"{_SHOW} Print it again, without refitting.")
    parser.add_argument("folder", metavar="FOLDER", help="A folder saved with --out.")
    parser.add_argument("--out", metavar="PATH", help="A folder to save it in afresh.")
    parser.add_argument("--indexed", action="store_true", help="With --out: a report of indices.")
    given, rest = parser.take(words)
    if rest:
        parser.error(f"show takes one folder, not {1 + len(rest)}")
    result = uncurse.load(given["folder"])
    if given["out"]:
        result.save(given["out"], indexed=given["indexed"])
    _print(result, given["json"])


def _log(words: list[str]) -> None:
    parser = Parser("log", f"{_LOG} Append it, and print the new head.")
    parser.add_argument("ledger", metavar="LEDGER", help="A ledger, or a plan beside one.")
    parser.add_argument("params", metavar="CHOICE=VALUE", nargs="*", help="What was tried.")
    parser.add_argument("--name", help="What to call the try.")
    parser.add_argument("--score", type=float, metavar="X", help="Its score, for sweep.")
    parser.add_argument("--minimize", action=BooleanOptionalAction, help="Lower is better.")
    parser.add_argument("--p", type=float, metavar="X", help="Its p-value, for adjust.")
    parser.add_argument("--estimate", type=float, metavar="X", help="Its estimated effect.")
    parser.add_argument("--se", type=float, metavar="X", help="Its standard error.")
    parser.add_argument(
        "--status", default="finished", help="finished, failed, pruned or abandoned."
    )
    parser.add_argument("--note", metavar="TEXT", help="Anything worth remembering.")
    given, later_choices = parser.take(words)
    as_json = given.pop("json")
    given["params"] = dict(map(_choice, given["params"] + later_choices))
    head = uncurse.log(**given)
    print(f'{{"head":"{head}"}}' if as_json else head)


def _choice(word: str) -> tuple[str, object]:
    name, equals, value = word.partition("=")
    if not (name and equals):
        raise InputError(f"Write each choice as NAME=VALUE, not '{word}'.")
    is_number = re.fullmatch(r"-?(0|[1-9]\d{0,17})(\.\d+)?(e[-+]?\d\d?)?", value, re.ASCII)
    return name, (int if value.lstrip("-").isdigit() else float)(value) if is_number else value


def _print(result: "Result", as_json: bool) -> None:
    if as_json:
        from uncurse.record.exports import write_json

        write_json(result.findings, sys.stdout.buffer)
    else:
        result.show()
    sys.stdout.flush()
