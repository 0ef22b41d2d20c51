"""`--method failure-line`: learns from folders of failed jobs which line says why."""

import json
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import torch

from logscope.api import Inputs, Loader, LogscopeError, ReadOptions
from logscope.api.models import Graph, Job, ModelContents
from logscope_failure_line.detector import GRAPH, NAME
from logscope_failure_line.features import FEATURES_VERSION
from logscope_failure_line.job_logs import Kind, observe, read_lines
from logscope_training import SUMMARIES
from logscope_training.failure_line.examples import Example, describe_all, example, generated, variants
from logscope_training.failure_line.network import fit

_DEFAULTS = {"generated": 1600, "epochs": 4}
_CASES_PER_PROJECT = 10  # more cases of one project are mostly repeats, so they share the weight of this many
_CASES_AT_ONCE = 50
_EXPORT_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Case:
    folder: Path
    project: str
    lines: list[int]


class FailureLineTrainer:
    name = NAME
    reads_paths = True
    summary = SUMMARIES[NAME]

    def train(self, job: Job) -> ModelContents:
        options = job.options(_DEFAULTS)
        rng = random.Random(job.seed)
        cases = [_case(truth) for path in job.paths for truth in _truth_files(Path(path))]
        sizes = Counter(case.project for case in cases)
        examples: list[Example] = []
        services = 0
        for start in range(0, len(cases), _CASES_AT_ONCE):
            job.progress(f"Reading case {start + 1} of {len(cases)}")
            logs = [(case, *log) for case in cases[start : start + _CASES_AT_ONCE] for log in _logs(case)]
            for (case, raw, is_job), lines in zip(logs, describe_all([raw for _, raw, _ in logs]), strict=True):
                if (
                    lines["cause"].any() != raw["failed"].any()
                ):  # a failure whose labelled lines are blank must not count as a passing job
                    continue
                services += not is_job and raw["failed"].any()
                forms = list(variants(lines, rng))
                weight = min(1, _CASES_PER_PROJECT / sizes[case.project]) / max(len(forms), 1)
                examples += [each for form in forms for each in example(form, weight)]
        examples += [each for lines in generated(options["generated"], rng) for each in example(lines, 1)]
        if not examples:
            raise LogscopeError("No case has a labelled line that holds any text.")
        job.progress(f"Fitting to {len(examples):,} logs, generated and altered ones included")
        ranker = fit(examples, epochs=options["epochs"], seed=job.seed)
        graph = ranker.to_onnx()
        features = np.concatenate([each.features for each in examples[:20]])
        expected = ranker(torch.from_numpy(features)).mean(-1).detach().numpy()
        if not np.allclose(Graph.from_bytes(graph).run(features)[0][:, 0], expected, atol=_EXPORT_TOLERANCE):
            raise LogscopeError("The exported graph does not score as the trained model does, so nothing was written.")
        manifest = {
            "features_version": FEATURES_VERSION,
            "services": 10 * services > len(cases),
            "cases": len(cases),
            "projects": len(sizes),
            "generated": options["generated"],
            "epochs": options["epochs"],
            "seed": job.seed,
        }
        return ModelContents(NAME, NAME, manifest, graphs={GRAPH: graph}, card=_card(cases, len(sizes), manifest))


def _truth_files(folder: Path) -> Sequence[Path]:
    """Searches a fixed depth, since a recursive search would not follow the links that folds are made of."""
    found = [file for depth in range(3) for file in sorted(folder.glob("*/" * depth + "truth.json"))]
    if not found:
        raise LogscopeError(
            f"{folder} holds no cases. Each is a folder with a fail.log, and a truth.json such as "
            '{"lines": [120, 121], "project": "api"} that lists the lines saying why it failed.'
        )
    return found


def _case(truth: Path) -> Case:
    try:
        stored = json.loads(truth.read_bytes())
        lines, project = stored["lines"], str(stored.get("project", truth.parent))
    except OSError as error:
        raise LogscopeError(f"Cannot read {truth}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise LogscopeError(f'{truth} is not a JSON object with "lines".') from error
    if not isinstance(lines, list) or not lines or not all(type(line) is int and 0 < line < 2**32 for line in lines):
        raise LogscopeError(f'"lines" in {truth} must list line numbers, counted from 1.')
    return Case(truth.parent, project, lines)


def _logs(case: Case) -> Iterator[tuple[pl.DataFrame, bool]]:
    """The lines of a case's failing log and of its healthy one, each with whether it is a job's."""
    for path, causes in ((case.folder / "fail.log", case.lines), (case.folder / "baseline.log", [])):
        if not path.is_file():
            if causes:
                raise LogscopeError(f"The case {case.folder} has no {path.name}.")
            continue
        with closing(Loader(Inputs([str(path)]), ReadOptions())) as loader:
            log = loader.load()
            if max(causes, default=0) > log.lines_read:
                raise LogscopeError(f"The truth.json beside {path} names line {max(causes)}, which is past its end.")
            if not len(log):
                continue
            kind = Kind()
            observe(log, [(kind, log.columns().ids)], whole=True)
            lines = read_lines(log, log.columns().ids, None)
        yield lines.with_columns(cause=pl.col("line").is_in(causes), failed=bool(causes)), kind.is_job


def _card(cases: Sequence[Case], projects: int, manifest: dict[str, int]) -> str:
    scope = "the logs of services as well as jobs" if manifest["services"] else "jobs, and leaves services alone"
    return f"""# A failure-line model

It ranks the lines of a job's log by how likely each is to say why the job failed. Given as `--model`, it replaces the
shipped one.

- Learnt from {len(cases):,} labelled failures of {projects:,} projects, and {manifest["generated"]:,} generated logs.
- It scores {scope}.
- It holds weights over general classes of line, and no log text.
- Training does not measure it. Use `benchmarks/triage.py` from logscope's source, which holds projects out.
"""


TRAINER = FailureLineTrainer()
