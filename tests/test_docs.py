"""The docs' examples run, their links resolve, and their options are the program's.

Each page's shell, Python and TOML blocks run in order, in one empty folder, on the files and
variables of doc_samples.py. Only these are not run:

- a shell line for one of `OTHER_PROGRAMS`, which install, build or measure;
- a line with a `PLACEHOLDER` for the reader to fill in, whose options are still checked;
- a block that is headed by a path in src/, which `test_the_guide_adds_a_job` runs.
"""

import ast
import re
import shlex
import tomllib
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest
from doc_samples import BY_HAND, FILES, VARIABLES
from markdown_it import MarkdownIt

import uncurse
from uncurse import jobs
from uncurse.cli import main
from uncurse.jobs import registry
from uncurse.jobs.mmm import run as mmm
from uncurse.jobs.mmm.options import Grid
from uncurse.mechanism.fields import flag, options_of
from uncurse.mechanism.job import Job, members
from uncurse.mechanism.signature import documented
from uncurse.report import pages

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(p.relative_to(ROOT).as_posix() for p in ROOT.glob("docs/**/*.md"))]

OTHER_PROGRAMS = {"cd", "git", "make", "pip", "pipx", "pytest", "python", "uv"}
PLACEHOLDER = re.compile(r"\.\.\.|\b(DATA|FILE|FOLDER|ADDRESS|HOST|JOB|NAME|PLAN)\b")
SOURCE_FILE = re.compile(r"# src/uncurse/(\S+)\n")
LANGUAGES_NOT_RUN = {"", "csv", "json", "text"}
MADE_UP_FLAGS = {"--option", "--name", "--no-name", "--claim"}
ENDS_IN_ADVICE = "lists the columns"
"""A command with this comment is incomplete on purpose."""

PAGE_OF = {"demo": "mmm", "plan": "plans"}
"""The jobs without a page of their own name."""
JOBS = {
    job.name: job
    for command in registry.commands().values()
    for job in ([command] if isinstance(command, Job) else members(command).values())
}


def tokens(page):
    blocks = MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def fences(page):
    return [token for token in tokens(page) if token.type == "fence"]


def shell_lines(block):
    return block.replace("\\\n", " ").splitlines()


def provide(name):
    if name in FILES and not any(Path().glob(name.removeprefix("sqlite:///"))):
        FILES[name](Path(name))


def run_shell(line):
    words = shlex.split(line, comments=True)
    while words and re.fullmatch(r"[A-Z_]+=.*", words[0]):
        del words[0]
    if not words or Path(words[0]).name in OTHER_PROGRAMS or PLACEHOLDER.search(" ".join(words)):
        return
    assert Path(words[0]).name == "uncurse", f"Neither run nor skipped by a rule: {line}"
    for remark, step in BY_HAND.items():
        if remark in line:
            step()
    for before, word in pairwise(words):
        if before != "--out":
            for name in word.split(","):
                provide(name)
    assert main(words[1:]) == (2 if ENDS_IN_ADVICE in line else 0), line


def run_python(block, namespace, place):
    tree = ast.parse(block)
    for statement in tree.body:
        for node in ast.walk(statement):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                provide(node.value)
            is_read = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
            if is_read and node.id in VARIABLES and node.id not in namespace:
                namespace[node.id] = VARIABLES[node.id]()
        exec(compile(ast.Module([statement], []), place, "exec"), namespace)


def run_plan(block):
    """By the command in its first line's comment, or else by its `job`."""
    plan, first = tomllib.loads(block), block.partition("\n")[0]
    if first.startswith("# uncurse "):
        command = first.removeprefix("# ")
    else:
        assert "job" in plan, "A plan needs `job`, or its command as a comment in its first line."
        command = f"uncurse {plan['job']} --plan example.toml"
    Path(re.search(r"\S+\.toml", command)[0]).write_text(block)
    for value in plan.values():
        for name in value if isinstance(value, list) else [value]:
            provide(str(name))
    run_shell(command)


@pytest.fixture
def brief_sampling(monkeypatch):
    """An example's own options are checked as written; then its fits are cut short."""
    run = mmm.run

    def briefly(source, options):
        grid = Grid() if options.grid is True else options.grid
        grid = grid and replace(grid, max_specs=2, ess=50)
        return run(source, replace(options, grid=grid, ess=50, refits=10, origins=1, workers=1))

    monkeypatch.setattr(mmm, "run", briefly)


@pytest.mark.parametrize("page", [page for page in PAGES if fences(page)])
def test_examples_run(page, tmp_path, monkeypatch, brief_sampling):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for block in fences(page):
        if block.info == "sh":
            for line in shell_lines(block.content):
                run_shell(line)
        elif block.info == "toml":
            run_plan(block.content)
        elif block.info != "python":
            assert block.info in LANGUAGES_NOT_RUN
        elif not SOURCE_FILE.match(block.content):
            run_python("\n" * (block.map[0] + 1) + block.content, namespace, str(ROOT / page))


def test_the_guide_adds_a_job(tmp_path, monkeypatch, toy_table):
    blocks = [block.content for block in fences("docs/architecture.md")]
    files = {found[1]: block for block in blocks if (found := SOURCE_FILE.match(block))}
    for name, code in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(code)
    monkeypatch.setattr(jobs, "__path__", [*jobs.__path__, str(tmp_path / "jobs")])
    monkeypatch.setattr(pages, "__path__", [*pages.__path__, str(tmp_path / "report/pages")])
    declared = {}
    exec(files["jobs/registry.py"], declared)

    documented(declared["halve"])(toy_table, claim="value", out=tmp_path / "out")
    result = uncurse.load(tmp_path / "out")
    assert result.table["estimate"].tolist() == [3, 5, 1]
    assert "Row 1 claims most." in repr(result)
    assert list(result.charts) == ["slopes"]


def anchors(page):
    found = tokens(page)
    titles = [found[at + 1].content for at, t in enumerate(found) if t.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    broken = []
    for token in tokens(page):
        link = token.attrs.get("href") or token.attrs.get("src")
        if link and "://" not in link:
            name, _, anchor = link.partition("#")
            target = (ROOT / page).parent / name if name else ROOT / page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(link)
    assert not broken


def page_of(job):
    name = job.name.split()[0]
    own = f"docs/{name}.md"
    return own if own in PAGES else f"docs/{PAGE_OF[name]}.md"


def code_words(page):
    code = " ".join(t.content for t in tokens(page) if t.type in ("code_inline", "fence"))
    return {word.replace("-", "_") for word in re.findall(r"(?:--(?:no-)?)?(\w[\w-]*)", code)}


@pytest.mark.parametrize("name", JOBS)
def test_every_option_is_on_its_jobs_page(name):
    """Those that all jobs share may be on the pages about input and results instead."""
    own = code_words(page_of(JOBS[name]))
    own = own.union(*(code_words(page) for page in PAGES if page.startswith(f"docs/{name}-")))
    shared = own | code_words("docs/input.md") | code_words("docs/results.md")
    options = options_of(JOBS[name].options).values()
    assert not [each.name for each in options if each.name not in (shared if each.shared else own)]


def flags_of(job):
    return {flag(prefix + name) for name in options_of(job.options) for prefix in ("", "no_")}


@pytest.mark.parametrize("page", PAGES)
def test_every_flag_on_a_page_exists(page, capsys):
    flags = {name: flags_of(job) for name, job in JOBS.items()}
    for name in "log", "show":
        main([name, "--help"])
        flags[name] = set(re.findall(r"--[a-z-]+", capsys.readouterr().out))
    spans = [token.content for token in tokens(page) if token.type == "code_inline"]
    spans += [line for t in fences(page) if t.info == "sh" for line in shell_lines(t.content)]
    # Pages that show how to run a benchmark also speak of its flags.
    benchmarks = any("python benchmarks/" in span for span in spans)
    unknown = set()
    for span in spans:
        if span.startswith(("uncurse ", "...")) or (span.startswith("--") and not benchmarks):
            named = [known for name, known in flags.items() if span.startswith(f"uncurse {name} ")]
            written = set(re.findall(r"(?<!\S)--[a-z][\w-]*", span))
            unknown |= written.difference(*(named or flags.values()))
    assert not unknown - {"--json", "--help", "--version", *MADE_UP_FLAGS}


@pytest.mark.parametrize("page", PAGES)
def test_every_option_in_a_table_of_options_exists(page):
    described = [job for job in JOBS.values() if page_of(job) == page] or JOBS.values()
    known, found = set().union(*map(flags_of, described)), tokens(page)
    heading, listed = "", []
    for at, token in enumerate(found):
        if token.type == "tr_open" and found[at + 1].type == "th_open":
            heading = found[at + 2].content
        elif token.type == "tr_open" and heading == "Option":
            listed += re.findall(r"`(?:--)?([\w-]+)[^`]*`", found[at + 2].content)
    assert not [name for name in listed if flag(name) not in known]
