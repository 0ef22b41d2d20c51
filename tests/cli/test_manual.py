"""Every command in the README and the docs is valid, and runs if the demo's files can stand in for its own."""

import re
import shlex
import shutil
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

import click
import pytest

from logscope.cli import COMMANDS, cli
from logscope.testing import Clock

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, *ROOT.glob("examples/*.md")]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
STAND_INS = {
    "shop/outage/checkout.log": ["today.log", "tonight.log", "night.log", "ci.log", "build.log"],
    "shop/healthy/checkout.log": ["good.log", "normal.log", "yesterday.log", "last-green.log"],
    "shop/outage/inventory.log": ["app.jsonl"],
    "shop/outage/gateway.log": ["access.log"],
}


def commands_in(text):
    """The arguments of each use of logscope in the code blocks, and in code spans that have an option."""
    lines = [line for language, code in FENCE.findall(text) if language != "python" for line in code.splitlines()]
    lines += re.findall(r"`(logscope [^`A-Z\[]* -[^`A-Z\[]*)`", FENCE.sub("", text))
    for line in lines:
        line = re.split(r"(?<=\S) {3,}", re.sub(r"<\(.*?\)", "pipe.log", line.strip().removeprefix("$ ")))[0]
        if not re.search(r"(^|[|&] )logscope( |$)", line):
            continue
        words = shlex.shlex(line, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        for _, group in groupby(words, lambda word: word in ("|", "&&", ">", ">>")):
            program, *arguments = group
            if program == "logscope" and arguments:
                yield tuple(arguments)


def parsed(arguments):
    """The context of the innermost command, or click's error."""
    context = click.Context(cli)
    arguments = list(arguments if arguments[0] in COMMANDS else ("open", *arguments))
    while isinstance(context.command, click.Group) and arguments and not arguments[0].startswith("-"):
        name, command, arguments = context.command.resolve_command(context, arguments)
        context = command.make_context(name, list(arguments), parent=context)
    return context


def can_run(arguments):
    """Whether it ends by itself, and all that it reads is here."""
    context = parsed(arguments)
    if context.info_name in ("tail", "demo", "fleet", "new", "check", "evaluate") or context.params.get("labels"):
        return False
    if context.info_name == "train" and len(arguments) > 4:  # other methods want other kinds of log
        return False
    if context.params.get("paths") == () and context.info_name != "expect":
        return False
    inputs = [word for before, word in zip(("", *arguments), arguments, strict=False) if before != "-o"]
    paths = [*context.params.get("paths", ()), *(w for w in inputs if re.fullmatch(r"[\w/-]+\.[a-z]+", w))]
    return all(not Path(path).is_absolute() and Path(path).exists() for path in paths)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_commands_and_options_exist(page):
    for arguments in commands_in(page.read_text()):
        if arguments[0] not in ("--help", "--version"):
            assert parsed(arguments).command is not cli, arguments


@pytest.mark.parametrize("line", ["logscope scan a.log --nope", "cat a | logscope scan --fail-on never > b"])
def test_a_wrong_command_would_be_caught(line):
    [arguments] = commands_in(f"```sh\n{line}\n```")

    with pytest.raises(click.UsageError):
        parsed(arguments)


def test_commands_run_on_the_demo(run, write):
    assert run("demo", "-o", "shop").status == 0
    for path in Path("shop").glob("*/*.log"):  # the end of each is enough, and quicker
        path.write_text("".join(path.read_text().splitlines(keepends=True)[-1500:]))
    for original, names in STAND_INS.items():
        for name in names:
            shutil.copy(original, name)
    Path("logs").mkdir()
    Path("logs/web.log").write_text('{"time":"2026-03-17T14:05:00Z","msg":"no","status":503,"http":{"path":"/"}}\n')
    shutil.copytree("shop/healthy", "last-week")
    # The docs' app.log spans a working day, and has a `status` field and a cache miss.
    day = Clock(datetime(2025, 3, 4, 8, tzinfo=UTC))
    write("app.log", day.lines("INFO cache miss {n}", "INFO served {n} status=200", times=420, every=30))

    ran, failures = set(), []
    for arguments in (arguments for page in MANUAL for arguments in commands_in(page.read_text())):
        if arguments not in ran and arguments[0] not in ("--help", "--version") and can_run(arguments):
            ran.add(arguments)
            result = run(*arguments)
            if result.status not in (0, "--fail-on" in arguments):
                failures.append((shlex.join(arguments), result.err))

    assert not failures, failures
    assert {"scan", "templates", "parse", "query", "diff", "baseline", "expect", "train"} <= {each[0] for each in ran}


def test_the_python_in_the_readme_runs(app_log, capsys):
    for language, code in FENCE.findall(PAGES[0].read_text()):
        if language == "python":
            exec(code, {})

    assert "boom in checkout" in capsys.readouterr().out


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text()))
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)

    assert broken == []
