"""The tree of commands. Each imports only what it needs."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import get_completion_class, shell_complete

import uncurse
from uncurse.console import notice
from uncurse.errors import InputError, suggestion
from uncurse.jobs import registry
from uncurse.mechanism.job import Command, Job, members
from uncurse.mechanism.shared import Parallel
from uncurse.mechanism.shell import JobCommand

if TYPE_CHECKING:
    from uncurse.result import Result

_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_COMPLETING = "_UNCURSE_COMPLETE"
_SETTINGS: dict[str, Any] = {
    "help_option_names": ["-h", "--help"],
    "token_normalize_func": lambda name: name.replace("_", "-"),
}
_json = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")


def dispatch(words: list[str]) -> int:
    """Run a command line and return its exit status. Click's `main` would choose its own."""
    root = _root()
    if instruction := os.environ.get(_COMPLETING):
        return shell_complete(root, _SETTINGS, "uncurse", _COMPLETING, instruction)
    try:
        with root.make_context("uncurse", words, **_SETTINGS) as context:
            return int(root.invoke(context) or 0)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.NoSuchOption as error:
        near = (
            f" {suggestion(error.option_name, error.possibilities)}" if error.possibilities else ""
        )
        raise InputError(f"Unknown option {error.option_name}.{near} {_see_help(error)}") from None
    except click.UsageError as error:
        raise InputError(f"{error.format_message()} {_see_help(error)}") from None


def _see_help(error: click.UsageError) -> str:
    return f"See `{error.ctx.command_path if error.ctx else 'uncurse'} --help`."


class _Menu(click.Group):
    """Commands in the order declared, each with the question that it answers."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            if not args or args[0] == "help":
                args = [*args[1:], "--help"]
            if not args[0].startswith("-") and args[0] not in self.commands:
                raise InputError(
                    f"Unknown command '{args[0]}'. {suggestion(args[0], self.commands)}"
                )
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(
                [(name, each.short_help or "") for name, each in self.commands.items()]
            )


def _root() -> click.Group:
    heading = "You tried many things and picked the best. What can you believe?"
    root = _menu("uncurse", heading, registry.commands())
    for command in log, show, completion:
        root.add_command(command)
    return click.version_option(
        None, "-V", "--version", package_name="uncurse", message="uncurse %(version)s"
    )(root)


def _menu(name: str, question: str, commands: Mapping[str, Command]) -> click.Group:
    entries = [
        JobCommand(each, _run)
        if isinstance(each, Job)
        else _menu(word, each.__doc__ or "", members(each))
        for word, each in commands.items()
    ]
    epilog = (
        "`COMMAND --help` lists a command's options. `--out FOLDER` saves a report, and `--json` "
        "prints JSON."
    )
    return _Menu(name, entries, help=question, short_help=question, epilog=epilog)


def _run(job: Job, inputs: list[str], given: dict[str, Any], as_json: bool) -> int:
    if issubclass(job.options, Parallel):
        # Set before NumPy loads, this also holds any BLAS that is loaded midway.
        os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"))
    from uncurse.mechanism.runner import execute, prepare

    request = prepare(job, inputs, given, shell=True)
    result = execute(request)
    _print(result, as_json, request.options.out)
    return int(result.gate["exit_status"]) if request.options.gate else 0


@click.command(short_help="What did a saved result say?")
@click.argument("folder", type=click.Path())
@click.option("--out", type=click.Path(), help="A folder to save it in afresh.")
@click.option("--indexed", is_flag=True, help="With --out: a report of only indices and shares.")
@_json
def show(folder: str, out: str | None, indexed: bool, as_json: bool) -> None:
    """Print the result that was saved in FOLDER with --out, without refitting."""
    if indexed and not out:
        raise InputError("--indexed shapes the saved report, so it needs --out.")
    result = uncurse.load(folder)
    if out:
        result.save(out, indexed=indexed)
    _print(result, as_json, out)


@click.command(short_help="How do I record a try that I made with another tool?")
@click.argument("ledger", type=click.Path())
@click.argument("params", nargs=-1, metavar="[CHOICE=VALUE]...")
@click.option("--name", help="What to call the try.")
@click.option("--score", type=float, help="Its score, for sweep.")
@click.option("--minimize/--no-minimize", default=None, help="Lower is better.")
@click.option("--p", type=float, help="Its p-value, for adjust.")
@click.option("--estimate", type=float, help="Its estimated effect.")
@click.option("--se", type=float, help="Its standard error.")
@click.option("--status", default="finished", help="finished, failed, pruned or abandoned.")
@click.option("--note", help="Anything worth remembering.")
@_json
def log(params: tuple[str, ...], as_json: bool, **about: Any) -> None:
    """Append a try to LEDGER, or to the one beside a plan, and print the new head."""
    head = uncurse.log(params=dict(map(_choice, params)), **about)
    print(f'{{"head":"{head}"}}' if as_json else head)


@click.command(short_help="How do I have the Tab key complete commands and options?")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a script for your shell to load as it starts. For ~/.bashrc:

    eval "$(uncurse completion bash)"
    """
    completer = get_completion_class(shell)
    assert completer is not None
    print(completer(_root(), {}, "uncurse", _COMPLETING).source())


def _choice(word: str) -> tuple[str, object]:
    name, equals, value = word.partition("=")
    if not (name and equals):
        raise InputError(f"Write each choice as NAME=VALUE, not '{word}'.")
    is_number = re.fullmatch(r"-?(0|[1-9]\d{0,17})(\.\d+)?(e[-+]?\d\d?)?", value, re.ASCII)
    return name, (int if value.lstrip("-").isdigit() else float)(value) if is_number else value


def _print(result: "Result", as_json: bool, saved_in: str | Path | None) -> None:
    if as_json:
        from uncurse.record.exports import write_json

        write_json(result.findings, sys.stdout.buffer)
    else:
        result.show()
    sys.stdout.flush()
    if saved_in:
        notice(f"Report: {Path(saved_in) / 'report.html'}")
