import json
import os
import re
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import logscope
from logscope.demo import outage

LOGSCOPE = Path(sys.executable).with_name("logscope")


def run(*arguments, **environment):
    return subprocess.run([LOGSCOPE, *arguments], capture_output=True, text=True, env=os.environ | environment)


def test_without_a_terminal_it_prints_the_cause_and_leaves_nothing_behind(tmp_path):
    result = run("demo", TMPDIR=str(tmp_path), LOGSCOPE_SINCE="1m", LOGSCOPE_BASELINE="my-own.log")
    assert (result.returncode, result.stderr) == (0, "")
    assert re.search(r"1\.  HIGH .*\n(    .*\n)*    cause +migration", result.stdout)
    assert "seen in a normal window" in " ".join(result.stdout.split())  # a model's reason
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_only_high_incident_lands_on_the_cause(tmp_path, seed):
    broken = outage(seed)
    incidents = logscope.scan(*broken.write(tmp_path)).incidents
    [high] = [incident for incident in incidents if incident.severity == "high"]
    assert (Path(high.source).name, [high.line]) == ("inventory.log", broken.logs["inventory.log"].faulty_lines())


def test_it_writes_an_outage_and_a_healthy_run_that_scans_clean(tmp_path):
    assert run("demo", "-o", tmp_path / "shop", "--seed", "4").returncode == 0
    assert (tmp_path / "shop/labels.csv").read_text().startswith("source,first_line,last_line\n")
    assert run("scan", tmp_path / "shop/outage", "--fail-on", "high").returncode == 1
    healthy = run("scan", tmp_path / "shop/healthy", "--format", "json", "--fail-on", "high")
    assert healthy.returncode == 0 and json.loads(healthy.stdout)["records"] > 20_000


def test_it_refuses_to_overwrite(tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    result = run("demo", "-o", tmp_path)
    assert result.returncode == 2 and "labels.csv already exists" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_live_reports_the_cause_as_it_happens_and_stops_quietly(tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([LOGSCOPE, "demo", "--live"], env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes) as process:
        printed = b""
        while b"migration" not in printed and select.select([process.stdout], [], [], 120)[0]:
            if not (more := process.stdout.read1()):
                break
            printed += more
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert b"migration" in printed
    assert (process.returncode, errors) == (130, b"")
    assert not list(tmp_path.iterdir())
