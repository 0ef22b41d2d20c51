"""Composes build logs whose failing lines are known, from invented tool output inside each CI system's framing."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib import resources

CAUSE = "»"
_MORE_WORK = "@@"  # other tests run on between a failure and its summary
_WORDS = re.findall(
    r"\w+",
    "account buffer cache client codec config cursor driver engine filter graph index ledger loader matrix order "
    "packet parser queue reader router schema session socket stream table token vector widget worker",
)
_COMPLAINTS = (
    "<w> is not listed in <w>.txt",
    "The <w> file is out of date, regenerate it",
    "Found <n> entries without a <w>",
    "<W> must come before <w>",
    "Coverage for <w> (<n>%) is below the threshold",
    "Unknown option --<w>",
    "No <w> was given",
    "<w> has changed since the last release",
    "Invalid <w> in <w>.yml",
    "Could not determine the <w> of <w>",
)


@dataclass(frozen=True)
class Runner:
    """How a CI system frames a job. `{}` stands for a step's command."""

    step: str
    step_passed: str = ""
    step_failed: str = ""
    passed: str = ""
    failed: str = ""


_ACTIONS_END = "Post job cleanup.\n[command]/usr/bin/git version\ngit version 2.<n>.0\nCleaning up orphan processes"
_GITLAB_END = "Uploading artifacts...\nWARNING: <w>.xml: no matching files\nERROR: No files to upload\n"
_AZURE_END = "##[section]Finishing: <W>\n##[section]Starting: Finalize Job\n##[section]Finishing: Finalize Job"
_JENKINS_END = "[Pipeline] { (Declarative: Post Actions)\nRecording test results\n[Pipeline] End of Pipeline\n"
RUNNERS = (
    Runner(""),
    Runner(""),
    Runner("+ {}"),
    Runner(
        "$ {}",
        step_passed='The command "{}" exited with 0.',
        step_failed='The command "{}" exited with 1.',
        passed="Done. Your build exited with 0.",
        failed="Done. Your build exited with 1.",
    ),
    Runner(
        "##[group]Run {}\nshell: /usr/bin/bash -e\n##[endgroup]",
        step_failed="##[error]Process completed with exit code 1.",
        passed=_ACTIONS_END,
        failed=_ACTIONS_END,
    ),
    Runner("$ {}", passed=_GITLAB_END + "Job succeeded", failed=_GITLAB_END + "ERROR: Job failed: exit code 1"),
    Runner(
        "[Pipeline] sh\n+ {}",
        passed=_JENKINS_END + "Finished: SUCCESS",
        failed=_JENKINS_END + "ERROR: script returned exit code 1\nFinished: FAILURE",
    ),
    Runner(
        "#!/bin/bash -eo pipefail\n{}",
        step_failed="Exited with code exit status 1",
        passed="CircleCI received exit code 0",
        failed="CircleCI received exit code 1",
    ),
    Runner(
        "##[section]Starting: <W>\nScript contents:\n{}",
        step_passed="##[section]Finishing: <W>",
        step_failed="##[error]Bash exited with code '1'.",
        passed=_AZURE_END,
        failed=_AZURE_END,
    ),
    Runner(
        "~~~ Running commands\n$ {}",
        step_failed="🚨 Error: The command exited with status 1\nuser command error: exit status 1",
        failed="~~~ Running global pre-exit hook\n$ /etc/hooks/pre-exit",
    ),
)


@dataclass
class _Tool:
    command: str
    blocks: dict[str, list[list[str]]] = field(default_factory=dict)


@cache
def _catalogue() -> tuple[list[_Tool], list[list[str]]]:
    text = resources.files(__package__).joinpath("failure_line_toolchains.txt").read_text(encoding="utf-8")
    tools: list[_Tool] = []
    noise = []
    for section in re.split(r"(?m)^@(?=\w)", text)[1:]:
        head, *lines = section.splitlines()
        kind, _, command = head.partition(" ")
        if kind == "tool":
            tools.append(_Tool(command))
        elif kind == "noise":
            noise.append(lines)
        else:
            tools[-1].blocks.setdefault(kind, []).append(lines)
    return tools, noise


def build_log(rng: random.Random, *, fails: bool) -> list[str]:
    """One job's lines. Those that say why it failed start with CAUSE."""
    tools, _ = _catalogue()
    runner = rng.choice(RUNNERS)
    steps = rng.choices(tools, k=rng.randint(0, 3))
    steps += rng.choices(tools, [len(tool.blocks["fail"]) for tool in tools])
    lines: list[str] = []
    for number, tool in enumerate(steps, 1):
        failing = fails and number == len(steps)
        lines += _filled(rng, runner.step.format(tool.command).splitlines())
        lines += _work(rng, tool)
        for line in _filled(rng, rng.choice(tool.blocks["fail" if failing else "pass"])):
            lines += _work(rng, tool) if line == _MORE_WORK else [line]
        ending = runner.step_failed if failing else runner.step_passed
        lines += _filled(rng, ending.format(tool.command).splitlines())
    if fails and runner.failed and rng.random() < 0.3:
        lines += noise(rng)  # steps that run after a failure often complain too
    return lines + _filled(rng, (runner.failed if fails else runner.passed).splitlines())


def noise(rng: random.Random) -> list[str]:
    """A few alarming but harmless lines."""
    return _filled(rng, rng.choice(_catalogue()[1]))


def _work(rng: random.Random, tool: _Tool) -> Iterator[str]:
    for _ in range(rng.choice((1, 1, 2, 4))):
        if rng.random() < 0.35:
            yield from noise(rng)
        yield from _filled(rng, rng.choices(tool.blocks["work"][0], k=rng.choice((2, 5, 15, 50))))


def _filled(rng: random.Random, lines: list[str]) -> list[str]:
    fixed = rng.choice(_WORDS)

    def value(found: re.Match[str]) -> str:
        if found[1] == "n":
            return str(rng.randint(1, 99))
        word = fixed if found[1] in "fF" else rng.choice(_WORDS)
        return word.capitalize() if found[1].isupper() else word

    return [re.sub("<([wWfFn])>", value, line.replace("<say>", rng.choice(_COMPLAINTS))) for line in lines]
