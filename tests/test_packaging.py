"""The package works when installed away from the checkout. Its dependencies are this environment's."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHIPPED = ("logscope", "plugins", "exported_models", "pyproject.toml", "README.md", "LICENSE")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def copy_of_the_project(folder):
    folder.mkdir()
    for name in SHIPPED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
        else:
            shutil.copy(ROOT / name, folder)
    return folder


def wheel(project):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", project)
    return next((project / "dist").glob("*.whl"))


def git_url(project):
    git = ("git", "-C", project, "-c", "user.name=test", "-c", "user.email=test@example.com")
    for step in (("init",), ("add", "."), ("commit", "--no-gpg-sign", "-m", "Everything")):
        run(*git, *step)
    return f"git+{project.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_demo_and_scan_work_when_installed(tmp_path, package):
    project, site = copy_of_the_project(tmp_path / "project"), tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, package(project))
    shutil.rmtree(project)
    # Without `site`, the editable install of the checkout is not on the path.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join((str(site), sysconfig.get_path("purelib")))}

    def logscope(*arguments):
        return run(sys.executable, "-S", "-m", "logscope", *arguments, cwd=tmp_path, env=environment)

    assert "HIGH" in logscope("demo")
    (tmp_path / "build.log").write_text("gcc -c a.c\na.c:3:1: error: expected ';'\nmake: *** [a.o] Error 1\n")
    top = json.loads(logscope("scan", "build.log", "--format", "json"))["incidents"][0]
    assert (top["line"], top["reasons"][0]["detector"]) == (2, "failure-line")
    assert "<html" in logscope("scan", "build.log", "--format", "html")
    assert list(site.glob("logscope/tui/*.tcss"))
