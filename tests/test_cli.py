import json
import os
import re
import subprocess
import sys
from pathlib import Path

import portalocker
import pytest

import uncurse
from uncurse.cli import main
from uncurse.commands import _BLAS_THREADS

pytestmark = pytest.mark.usefixtures("toys")
WITH_TOYS = "import sys, toy; toy.register(); from uncurse.cli import main; sys.exit(main())"


@pytest.fixture
def run(capsys, monkeypatch):
    for name in _BLAS_THREADS:  # The command sets these; this undoes it afterwards.
        monkeypatch.setenv(name, "1")
    return lambda *words: (main(list(map(str, words))), *capsys.readouterr())


def start(*words, code=WITH_TOYS, **streams):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", code, *map(str, words)]
    return subprocess.run(command, env=environment, stderr=subprocess.PIPE, text=True, **streams)


def test_json_is_strict_and_alone_on_standard_output(run, toy_table, tmp_path):
    status, out, err = run("toy", toy_table, "--json", "--out", tmp_path / "out")
    printed = json.loads(out, parse_constant=pytest.fail)
    radio = {"name": "radio", "raw": 2, "estimate": 1, "low": 0.5, "high": "Infinity"}
    assert status == 0
    assert "report.html" in err
    assert printed == uncurse.toy(toy_table).to_dict()
    assert printed == json.loads((tmp_path / "out" / "result.json").read_text())
    assert printed["table"][2] == radio


def test_show_prints_what_the_run_printed(run, toy_table, tmp_path):
    _, out, _ = run("toy", toy_table, "--out", tmp_path / "out")
    assert "search looks best" in out
    assert run("show", tmp_path / "out") == (0, out, "")


@pytest.mark.parametrize(
    ("words", "name", "value"),
    [
        (["--columns", "a, b*", "--columns", "c"], "columns", ["a", "b*", "c"]),
        (["--columns", '"a,b",c'], "columns", ["a,b", "c"]),
        (["--columns", "2024"], "columns", ["2024"]),
        (["--columns", ""], "columns", []),
        (["--shift-by", "-1e-3"], "shift_by", -0.001),
        (["--shift_by=-1,2"], "shift_by", [-1, 2]),
        (["--since", "2024-02-01"], "since", "2024-02-01"),
        (["--no-grid"], "grid", False),
        (["--dayfirst"], "dayfirst", True),
        (["--decimal", ","], "decimal", ","),
    ],
)
def test_words_become_typed_options(run, toy_table, words, name, value):
    _, out, _ = run("toy", *words, toy_table, "--json")
    assert json.loads(out)["options"][name] == value


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["tooy"], "Did you mean 'toy'?"),
        (["kit", "severl"], "Did you mean 'several'?"),
        (["--json", "toy"], "See `uncurse --help`"),
        (["log", "a", "--scor", "1"], "Did you mean '--score'?"),
        (["show", "a", "b"], "unexpected extra argument"),
        (["toy", "a", "--dayfirst", "true"], "not 2: 'a', 'true'"),
        (["toy"], "toy needs its table"),
        (["toy", "a", "b"], "put a pattern in quotes"),
        (["toy", "a", "--colums", "x"], "Did you mean '--columns'?"),
        (["toy", "a", "--level", "90"], "--level cannot be '90': it should be less than 1."),
        (["toy", "a", "--level", "nan"], "--level cannot be 'nan'"),
        (["toy", "a", "--shift-by", "nan"], "--shift-by is not a number"),
        (["toy", "a", "--shift-by", "5%"], "such as 0.05 for 5%"),
        (["toy", "a", "--seed"], "requires an argument"),
        (["toy", "a", "--out", "--json"], "--out needs a value"),
        (["toy", "a", "--priors", "x"], "in a plan or in Python"),
        (["kit", "nothing"], "--size must be given"),
        (["kit", "nothing", "a", "--size", "1"], "takes no table"),
        (["show", "nowhere"], "no saved result in nowhere"),
        (["\x1b[2J"], r"\x1b[2J"),
    ],
)
def test_bad_input_exits_2_with_one_message(run, words, message):
    status, out, err = run(*words)
    assert (status, out) == (2, "")
    assert message in err


def test_groups_and_several_inputs(run):
    _, out, _ = run("kit", "several", "a", "--size", "1", "b", "c", "--json")
    assert json.loads(out)["table"] == [{"name": 0, "count": 3}]
    assert "Many inputs?" in run("kit")[1]


def test_help_starts_from_symptoms(run, capsys):
    assert "Which toy is 100% best?" in run("--help")[1]
    assert run("--version")[1] == f"uncurse {uncurse.__version__}\n"
    assert main(["toy", "--help"]) == 0
    text = " ".join(capsys.readouterr().out.split())
    for expected in ("The column to halve, by 50%.", "--no-grid", "holm | bonferroni", "priors A"):
        assert expected in text
    assert "during" not in text


def test_help_for_one_command_can_be_asked_first(capsys):
    assert main(["help", "kit", "several"]) == 0
    assert capsys.readouterr().out.startswith("Usage: uncurse kit several")


def test_all_help_fits_80_columns_and_imports_no_heavy_library(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    code = """
import sys
from uncurse import cli
from uncurse.mechanism import job
from uncurse.jobs import registry
def visit(words, commands):
    assert cli.main([*words, "--help"]) == 0
    for name, command in commands.items():
        visit([*words, name], {} if isinstance(command, job.Job) else job.members(command))
visit([], registry.commands())
visit(["log"], {}), visit(["show"], {})
sys.exit(sorted({"numpy", "pandas", "numba", "scipy", "pydantic_core"} & set(sys.modules)) or 0)
"""
    done = start(code=code, stdout=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, "")
    assert [line for line in done.stdout.splitlines() if len(line) > 80] == []


@pytest.mark.skipif(not Path("/dev/stdin").exists(), reason="needs /dev/stdin")
def test_a_dash_reads_standard_input(toy_table):
    done = start("toy", "-", "--json", input=toy_table.read_text(), stdout=subprocess.PIPE)
    assert json.loads(done.stdout)["table"] == uncurse.toy(toy_table).to_dict()["table"]


@pytest.mark.parametrize("module", ["click", "uncurse.errors", "numpy.linalg"])
def test_an_interrupt_while_loading_has_no_traceback(module):
    code = f"""
import signal, sys
def interrupt(event, details):
    if event == "import" and details[0] == {module!r}:
        signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler), sys.addaudithook(interrupt)
from uncurse.cli import main
sys.exit(main())
"""
    done = start("design", "--effect", 1, "--se", 1, code=code)
    assert (done.returncode, done.stderr) == (130, "uncurse: interrupted.\n")


def test_an_interrupt_has_no_traceback(run, toy_table, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("toy.run.run", interrupt)
    assert run("toy", toy_table) == (130, "", "uncurse: interrupted.\n")


def test_a_closed_pipe_is_silent(toy_table):
    reading, writing = os.pipe()
    os.close(reading)
    done = start("toy", toy_table, "--json", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("words", [["--help"], ["toy", "--help"]])
def test_a_full_disk_has_no_traceback(words):
    with Path("/dev/full").open("w") as full:
        done = start(*words, stdout=full)
    assert (done.returncode, done.stderr) == (1, "uncurse: No space left on device\n")


def test_the_module_is_the_command():
    done = subprocess.run([sys.executable, "-m", "uncurse"], capture_output=True, text=True)
    assert done.stdout.startswith("Usage: uncurse")


def test_an_ascii_locale_gets_ascii_signs(toy_table, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    printed = start("toy", toy_table, stdout=subprocess.PIPE).stdout
    assert "-----" in printed
    assert "to inf" in printed
    assert "\\" not in printed


def test_a_lock_that_cannot_be_had_has_no_traceback(run, tmp_path, monkeypatch):
    def refuse(*_):
        raise portalocker.LockException("No locks available")

    monkeypatch.setattr(portalocker, "lock", refuse)
    status, _, err = run("log", tmp_path / "tries.ledger", "--score", 1)
    assert status == 1
    assert re.search(r"Cannot lock the ledger .*tries.ledger: No locks available", err)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("uncurse sim", ["plain,simulate"]),
        ("uncurse plan ver", ["plain,verify"]),
        ("uncurse toy a --shi", ["plain,--shift-by"]),
        ("uncurse toy --method b", ["plain,bonferroni"]),
        ("uncurse toy --extra da", ["file,da"]),
        ("uncurse toy da", ["file,da"]),
    ],
)
def test_the_shell_completes_commands_options_choices_and_files(run, monkeypatch, typed, offered):
    assert "_UNCURSE_COMPLETE=zsh_complete" in run("completion", "zsh")[1]
    monkeypatch.setenv("_UNCURSE_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", typed)
    monkeypatch.setenv("COMP_CWORD", str(typed.count(" ")))
    assert run()[1].split() == offered
