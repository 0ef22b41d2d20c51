"""The tutorial and the examples, installed through real entry points into a temporary folder."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from logscope.testing import Clock

ROOT = Path(__file__).parents[2]
PUBLIC = {"logscope", "logscope.api", "logscope.api.models"}
INSTALL = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--no-build-isolation", "--upgrade"]


def test_the_tutorial_works_step_by_step(shell, folder):
    steps = ["set -e"]
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/writing-a-plugin.md").read_text(), re.DOTALL)
    for language, code in blocks:
        if language == "sh":
            steps.append(code)
        elif language == "python":
            file = code.partition("\n")[0].removeprefix("# ")
            steps.append(f"cat > {file} <<'END'\n{code}END")
    # In place of an editable install, which would change the environment that the tests run in.
    install = f"{' '.join(INSTALL)} --target {folder}/site . && ln -sf $PWD/logscope_oom.py {folder}/site/"
    script = "\n".join(steps).replace('pip install -e ".[test]"', install)

    result = shell(script, env=os.environ | {"PYTHONPATH": str(folder / "site"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})

    assert result.status == 0, result.out + result.err
    assert "The queue is backing up" in result.out
    for shown in (line for language, code in blocks if language == "text" for line in code.splitlines()):
        assert shown in result.out


@pytest.mark.parametrize("name", ["9lives", "a b", "../up", "signals", "models"])
def test_a_bad_name_writes_nothing(run, folder, name):
    assert run("plugins", "new", name).status == 2
    assert not list(folder.glob("logscope-*"))


def test_an_existing_package_is_never_overwritten(run):
    run("plugins", "new", "mine")
    Path("logscope-mine/logscope_mine.py").write_text("my work")

    assert run("plugins", "new", "mine").status == 2
    assert Path("logscope-mine/logscope_mine.py").read_text() == "my work"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    shutil.copytree(ROOT / "examples", folder / "source")
    subprocess.run([*INSTALL, "--target", folder / "site", *(folder / "source").glob("logscope-*")], check=True)
    return folder / "site"


@pytest.fixture
def installed(site, shell):
    def installed(command):
        result = shell(command, env=os.environ | {"PYTHONPATH": str(site)})
        assert result.status == 0, result.out + result.err
        return result.out

    return installed


def test_the_example_detector(installed, write):
    clock = Clock()
    write(
        "app.log", clock.lines("INFO retrying", times=50, every=5) + clock.lines("INFO retrying", times=90, every=0.1)
    )

    [incident] = json.loads(installed("logscope scan app.log --detector retry-storm --format json"))["incidents"]

    assert incident["reasons"][0]["text"] == "90 retries in 10 s, and the limit is 20"
    assert "ok    same in batches" in installed("logscope plugins check retry-storm app.log")


def test_the_example_format(installed, write):
    write("tills.log", ["till-7|S|2025-03-04 10:00:01|1250|sold", "till-7|F|2025-03-04 10:00:09|300|card declined"])

    out = installed("logscope query 'select till, level, pence, message from log' tills.log --format csv")

    assert out.splitlines()[1:] == ["till-7,info,1250,sold", "till-7,error,300,card declined"]


def test_the_example_trainer(installed, write):
    healthy = Clock().lines("INFO served request {n}", "INFO cache hit for user {n}", times=100)
    write("good.log", healthy)
    write("app.log", [*healthy, "2025-03-04T10:05:00.000+00:00 INFO served " + "%2e/../" * 40])

    installed("logscope train good.log --method odd-shape -o shape.model")
    report = json.loads(installed("logscope scan app.log --model shape.model --detector odd-shape --format json"))

    assert list(Path("shape.model").glob("*.onnx"))
    assert [incident["line"] for incident in report["incidents"]] == [201]


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*/*.py")), ids=lambda path: path.stem)
def test_examples_import_only_the_api(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}

    assert {name for name in imported if name.startswith("logscope")} <= {
        "logscope",
        "logscope.api",
        "logscope.api.models",
    }
