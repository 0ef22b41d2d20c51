"""What only a real process shows: start-up, pipes, signals and a full disk."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from logscope.cli import COMMANDS
from logscope.testing import Clock

HEAVY = {"polars", "numpy", "textual", "onnxruntime", "torch", "sklearn", "jinja2", "dask", "drain3"}


def modules_after(*commands):
    script = f"""
import sys
from logscope.cli import main
for arguments in {commands!r}:
    sys.argv = ["logscope", *arguments]
    try:
        main()
    except SystemExit as stop:
        assert not stop.code, arguments
print(*sys.modules, file=sys.stderr)
"""
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr.split()
    )


def test_help_loads_no_heavy_library():
    assert not modules_after(["--help"], ["--version"], *([name, "--help"] for name in COMMANDS)) & HEAVY


def test_templates_and_parse_load_no_detector(app_log):
    loaded = modules_after(["templates", app_log], ["parse", app_log])

    assert not loaded & {"textual", "onnxruntime", "torch", "logscope.analysis.investigation"}
    assert not [name for name in loaded if name.startswith(("logscope_signals.", "logscope_onnx."))]


def test_a_scan_loads_no_viewer_and_no_trainer(app_log):
    assert not modules_after(["scan", app_log]) & {"textual", "torch", "sklearn", "jinja2"}


def test_a_pipe_needs_no_command_and_no_path(shell, app_log):
    assert shell("cat app.log | logscope").out.startswith("stdin · 301 records")


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_a_closed_pipe_is_quiet(shell, write, format):
    write("big.log", [f"2025-03-04T10:00:01Z INFO item {os.urandom(16).hex()}" for _ in range(30_000)])

    result = shell(f"set -o pipefail; logscope parse big.log --format {format} | head -c 1 >/dev/null")

    assert (result.status, result.err) == (141, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("command", ["scan app.log >/dev/full", "parse app.log --format parquet >/dev/full"])
def test_a_full_disk_is_one_line(shell, app_log, command):
    result = shell(f"logscope {command}")

    assert (result.status, len(result.err.splitlines())) == (2, 1)
    assert "No space left" in result.err


def test_a_write_that_fails_midway_leaves_the_old_file(shell, app_log, folder):
    Path("out.csv").write_text("old")
    before = sorted(folder.iterdir())

    result = shell("ulimit -f 4; logscope parse app.log -o out.csv")

    assert result.status == 2
    assert "out.csv" in result.err
    assert (Path("out.csv").read_text(), sorted(folder.iterdir())) == ("old", before)


def test_results_are_utf8_whatever_the_locale(shell, write):
    write("a.log", Clock().lines("INFO 注文"))

    assert "注文" in shell("PYTHONIOENCODING=ascii logscope templates a.log").out


@pytest.fixture
def start():
    started = []

    def start(*arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen(["logscope", "tail", *arguments], text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_tail_flushes_each_event_and_ends_with_its_input(start, app_log, flag):
    tail = start("--format", "jsonl", *flag)
    tail.stdin.write(Path(app_log).read_text())
    tail.stdin.flush()

    opened = json.loads(tail.stdout.readline())
    tail.stdin.close()
    last = json.loads(tail.stdout.readlines()[-1])

    assert (opened["event"], opened["line"], opened["backlog"]) == ("open", 201, False)
    assert "hunter2" not in json.dumps(opened)
    assert (last["event"], last["id"], tail.wait(60)) == ("close", opened["id"], 0)


def test_tail_tells_old_incidents_from_new_and_ctrl_c_is_quiet(start, app_log, flag):
    tail = start(app_log, "--format", "jsonl", *flag)
    old = json.loads(tail.stdout.readline())
    with open(app_log, "a") as file:
        file.write("2025-03-04T15:00:00.000+00:00 ERROR the disk went boom\n")

    new = next(event for event in map(json.loads, tail.stdout) if event["line"] == 302)
    tail.send_signal(signal.SIGINT)

    assert (old["backlog"], new["backlog"]) == (True, False)
    assert (tail.wait(60), tail.stderr.read()) == (130, "")


def test_a_young_tail_says_on_stderr_that_it_is_learning(start):
    tail, clock = start("--format", "jsonl"), Clock()
    while not select.select([tail.stderr], [], [], 0.5)[0]:
        print(*clock.lines("INFO served", every=0.01), file=tail.stdin, flush=True)
    assert "learning what is routine" in tail.stderr.readline()

    print(*clock.lines("INFO served", times=300), sep="\n", file=tail.stdin, flush=True)
    assert "Learnt what is routine" in tail.stderr.readline()


def test_an_idle_tail_ends_when_its_reader_leaves(start, app_log, flag):
    tail = start(app_log, *flag)

    assert "boom in checkout" in tail.stdout.readline()
    tail.stdout.close()
    assert (tail.wait(60), tail.stderr.read()) == (141, "")


COMPLETIONS = [
    ("logscope sc", "scan"),
    ("logscope scan --fail-on h", "high"),
    ("logscope scan --format ma", "markdown"),
    ("logscope --sin", "--since"),
    ("logscope app.log --sin", "--since"),
]


@pytest.mark.skipif(not shutil.which("fish"), reason="needs fish")
@pytest.mark.parametrize(("words", "expected"), [*COMPLETIONS, ("logscope ap", "app.log")])
def test_fish_completes(shell, app_log, words, expected):
    result = shell(f"""fish --no-config -c 'logscope completion fish | source; complete -C "{words}"'""")

    assert [line.partition("\t")[0] for line in result.out.splitlines()] == [expected]


@pytest.mark.parametrize(("words", "expected"), COMPLETIONS)
def test_bash_completes(shell, words, expected):
    result = shell(f"""
        eval "$(logscope completion bash)"
        COMP_WORDS=({words}); COMP_CWORD={len(words.split()) - 1}
        _logscope_completion logscope; echo "${{COMPREPLY[@]}}"
    """)

    assert result.out.split() == [expected]


def test_tail_reports_every_truncation(start, app_log, flag):
    tail = start(app_log, "--format", "jsonl", *flag)
    tail.stdout.readline()

    for hour, word in ((15, "a longer boom"), (20, "boom")):
        Path(app_log).write_text(f"2025-03-04T{hour}:00:00.000+00:00 ERROR {word}\n")
        assert "truncated" in tail.stderr.readline()
        next(line for line in tail.stdout if f"T{hour}:00" in line)


@pytest.mark.parametrize("piped", [False, True])
def test_a_tail_analyses_a_backlog_larger_than_its_spool(shell, write, flag, piped):
    clock = Clock()
    write("a.log", clock.lines("ERROR boom") + clock.lines("INFO served request {n} to a customer", times=100_000))
    command = (
        f"LOGSCOPE_SPOOL_MB=2 timeout 100 logscope tail {'-' if piped else 'a.log'} --format jsonl {' '.join(flag)}"
    )

    event = json.loads(shell(f"cat a.log | {command} | head -1").out)

    assert (event["line"], event["backlog"]) == (1, not piped)
