"""How fast trained models score BGL's 4.7 million events, and what training on a fold costs.

    python benchmarks/models.py bgl-lines.tsv.xz [--method cnn] [--cpu-time]

The table has a row for each event: its label, a tab, and its event id. Each method runs in a process of its own.
"""

import argparse
import io
import lzma
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import logscope
from logscope.api.models import Job, cut_windows, window_method
from logscope.cli.train import installed_trainers
from logscope.model_files.folder import write_model
from logscope.models.inference.detector import load_model
from logscope.models.labels.labels import read_labels
from logscope.pipeline import load_settings, registry_for

METHODS = ("cnn", "lstm", "spclassifier")
# Scoring speed does not depend on the weights, so the networks train only briefly.
BRIEF = {"epochs": 1, "sample": 20_000}
TORCH_BATCH = 1_024
SAMPLE_WINDOWS = 50_000


def as_log(table: pl.DataFrame, path: Path):
    lines = table.select(pl.format("{} event={}", pl.col("label").replace("0", "-"), "event"))
    lines.write_csv(path, include_header=False, quote_style="never")
    return logscope.read(path, first_column_labels=True, template_field="event")


def measure(name: str, data: Path, folder: Path, clock) -> None:
    def seconds(work):
        started = clock()
        return work(), clock() - started

    source = io.BytesIO(lzma.decompress(data.read_bytes())) if data.suffix == ".xz" else data
    table = pl.read_csv(source, separator="\t", has_header=False, new_columns=["label", "event"], infer_schema=False)
    log = as_log(table, folder / "bgl.log")
    method = window_method(installed_trainers(load_settings())[name])
    job = Job(log, read_labels(log, "first-column"), settings={} if name == "spclassifier" else BRIEF)
    tenth = len(log) // 10
    fold = [cut_windows(log, method.rule(job), [ids]) for ids in (log.ids[: 8 * tenth], log.ids[8 * tenth : 9 * tenth])]
    learned, training = seconds(lambda: method.learn(job, *fold))
    write_model(folder / name, learned.export())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{name}: trained on fold A in {training:.0f} s ({job.settings or 'defaults'}), peak {peak / 1e9:.1f} GB")

    detector = load_model(folder / name, registry_for(load_settings()).model_loaders())
    known = table[: 8 * tenth].unique("event", maintain_order=True)
    shuffled = as_log(known.sample(SAMPLE_WINDOWS, with_replacement=True, seed=0), folder / "shuffled.log")
    for title, events in (("BGL", log), ("non-repeating", shuffled)):
        (windows, _), ours = seconds(lambda events=events: detector.score_windows(events))
        line = f"  {title}: {len(events):,} events in {ours:.2f} s, {len(events) / ours:,.0f} a second"
        if name != "spclassifier":
            # torch's cost is the same for every window, so a sample of them gives its time for all.
            numbers = detector.vocabulary.encode(events, windows.members[:SAMPLE_WINDOWS]).events
            rows = np.lib.stride_tricks.sliding_window_view(numbers, 10)
            batches = [rows[start : start + TORCH_BATCH] for start in range(0, len(rows), TORCH_BATCH)]
            _, sampled = seconds(lambda batches=batches: [learned.fitted.score(batch) for batch in batches])
            theirs = sampled * len(windows) / len(rows)
            line += f"; torch on every window {theirs:.1f} s, {theirs / ours:.1f} times as long"
        print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--method", choices=METHODS)
    parser.add_argument("--cpu-time", action="store_true", help="count CPU seconds, on a busy machine")
    arguments = parser.parse_args()
    if not arguments.method:
        for name in METHODS:
            subprocess.run([sys.executable, *sys.argv, "--method", name], check=True)
        return
    with tempfile.TemporaryDirectory() as folder:
        measure(
            arguments.method,
            arguments.data,
            Path(folder),
            time.process_time if arguments.cpu_time else time.perf_counter,
        )


if __name__ == "__main__":
    main()
