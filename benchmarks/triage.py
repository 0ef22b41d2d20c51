"""Measures how often `logscope.scan` lands on the labelled failure, with models that never saw the project.

    python benchmarks/triage.py CASES                  cross-validate by project
    python benchmarks/triage.py CASES --hold-out sets  score each set with a model that saw none of it

CASES holds <set>/<case>/{fail.log, baseline.log (optional), truth.json}. Each project weighs the same. Misses go to
stderr, and the figures to stdout as JSON.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import logscope

NEAR = 3  # a line this close to a labelled one is a hit


@dataclass(frozen=True)
class Case:
    folder: Path
    set: str
    project: str
    lines: tuple[int, ...]


def find_cases(folder: Path) -> Iterator[Case]:
    for path in sorted(folder.resolve().glob("*/*/truth.json")):
        truth = json.loads(path.read_bytes())
        yield Case(path.parent, path.parent.parent.name, truth["project"], tuple(truth["lines"]))


def split(cases: Sequence[Case], hold_out: str, folds: int) -> list[list[Case]]:
    """The cases that each model is scored on. Projects are dealt to the folds in turn, in the order of their names."""
    if hold_out == "sets":
        return [[case for case in cases if case.set == name] for name in sorted({case.set for case in cases})]
    projects = list(dict.fromkeys(project for _, project in sorted((case.set, case.project) for case in cases)))
    return [[case for case in cases if case.project in projects[fold::folds]] for fold in range(folds)]


def train(cases: Sequence[Case], model: Path, settings: Sequence[str]) -> None:
    command = [sys.executable, "-m", "logscope", "train", "--method", "failure-line", "-o", str(model)]
    command += [f"--set={setting}" for setting in settings] + [str(case.folder) for case in cases]
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        sys.exit(done.stderr)


def outcomes(case: Case, model: Path) -> Iterator[tuple[str, bool]]:
    failing, baseline = case.folder / "fail.log", next(case.folder.glob("baseline.log"), None)
    ranked = [incident.line for incident in logscope.scan(failing, baseline=baseline, model=model).incidents[:3]]
    hits = [any(abs(line - labelled) <= NEAR for labelled in case.lines) for line in ranked]
    yield "hit@1", any(hits[:1])
    yield "hit@3", any(hits)
    if not any(hits[:1]):
        print(f"{case.folder}: ranked {ranked}, labelled from {case.lines[0]}", file=sys.stderr)
    if baseline:
        for kind, path in (("failing", failing), ("healthy", baseline)):
            incidents = logscope.scan(path, model=model).incidents
            yield f"high on {kind}", any(incident.severity == "high" for incident in incidents)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--hold-out", choices=("projects", "sets"), default="projects")
    parser.add_argument("--folds", type=int, default=4)
    parser.add_argument("--train-on", nargs="+", default=["logchunks", "cidiff"], metavar="SET")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="passed to logscope train")
    parser.add_argument("--by-project", action="store_true", help="also give each project's figures")
    arguments = parser.parse_args()
    if not (cases := list(find_cases(arguments.cases))):
        parser.error(f"no cases under {arguments.cases}")
    results: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for held_out in filter(None, split(cases, arguments.hold_out, arguments.folds)):
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "model")
            train(
                [case for case in cases if case.set in arguments.train_on and case not in held_out],
                model,
                arguments.set,
            )
            for case in held_out:
                for figure, outcome in outcomes(case, model):
                    results[f"{case.set} {figure}"][case.project].append(outcome)
    means = {figure: {name: fmean(each) for name, each in results[figure].items()} for figure in sorted(results)}
    figures = {figure: round(fmean(projects.values()), 3) for figure, projects in means.items()}
    print(json.dumps(figures | ({"projects": means} if arguments.by_project else {}), indent=1))


if __name__ == "__main__":
    main()
