"""Time logscope beside lnav and stock drain3, as whole processes, and print each target as met or missed.

    python benchmarks/speed.py [--quick] [--only GROUP]... [--lines N] [--lnav PATH]

Inputs are generated on first use and cached: about 3.5 GB at full size.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import tail_load
from processes import LOGSCOPE, MB, Failed, Timing, generated, tailing, timed

HERE = Path(__file__).parent
OTHER_KINDS = ("json", "access", "syslog", "traces", "ids", "gzip", "merged")
LNAV_PATTERNS = ("-n", "-c", ";select count(distinct log_msg_format) from all_logs")
LIBRARIES = ("numpy", "polars", "nanoarrow", "click", "pluggy", "platformdirs")  # all that a plain scan loads
HEAVY = {"numpy", "polars", "onnxruntime", "drain3", "textual", "torch", "sklearn"}
DRAIN3 = """
import gzip, pathlib, sys
from drain3 import TemplateMiner
miner, path = TemplateMiner(), pathlib.Path(sys.argv[1])
for file in sorted(path.iterdir()) if path.is_dir() else [path]:
    for line in (gzip.open if file.suffix == ".gz" else open)(file, "rt"):
        miner.add_log_message(line.rstrip())
"""
LIMIT_SECONDS = 120
DRAIN3_LIMIT_SECONDS = 30  # it slows badly on some kinds, and by then every ratio is settled
REPEAT_SECONDS = 18


@dataclass(frozen=True)
class Row:
    work: str
    target: str
    measured: str
    met: bool | None  # None where it could not be told

    def __str__(self) -> str:
        verdict = {True: "met", False: "MISSED", None: "unknown"}[self.met]
        return f"| {self.work:46} | {self.target:34} | {verdict:7} | {self.measured} |"


class Bench:
    """Each method named in GROUPS yields rows. A timing is taken once and shared by the rows that need it."""

    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.args, self.lines, self.scratch = args, args.lines, scratch
        self._timings: dict[tuple, Timing] = {}

    def input(self, kind: str, lines: int) -> Path:
        """Read through once, so that whichever program goes first does not pay for the disk."""
        path = generated(self.args.cache, kind, lines)
        for file in path.iterdir() if path.is_dir() else [path]:
            with file.open("rb") as source, open(os.devnull, "wb") as nowhere:
                shutil.copyfileobj(source, nowhere)
        return path

    def time(self, *command: str | Path, limit_seconds: float = LIMIT_SECONDS) -> Timing:
        """The best of up to `--repeats` runs. A slow command is not repeated."""
        if command not in self._timings:
            runs: list[Timing] = []
            while len(runs) < self.args.repeats and sum(run.seconds for run in runs) < REPEAT_SECONDS:
                runs.append(timed(list(command), limit_seconds))
            self._timings[command] = min(runs, key=lambda run: run.seconds)
        return self._timings[command]

    def logscope(self, command: str, lines: int, kind: str = "plain") -> Timing:
        path = self.input(kind, lines)
        arguments = {
            "parse": ["--format", "jsonl"],
            "query": ["select level, count(*) from log group by level"],
            "diff": [path],
        }.get(command, [])
        timing = self.time(*LOGSCOPE, command, *arguments, path)
        if not timing.finished:
            raise Failed(f"{command} took over {LIMIT_SECONDS} s on {path.name}")
        return timing

    def drain3(self, kind: str) -> Timing:
        return self.time(sys.executable, "-c", DRAIN3, self.input(kind, self.lines), limit_seconds=DRAIN3_LIMIT_SECONDS)

    def lnav(self, lines: int, *arguments: str) -> Timing | None:
        return self.time(self.args.lnav, *arguments, self.input("plain", lines)) if self.args.lnav else None

    def versus(self, work: str, ours: Timing, peer: str, theirs: Timing | None, times: float, floor: float = 0) -> Row:
        target = f"{times}x {peer}" + (f" (at least {floor}x)" if floor else "")
        if theirs is None:
            return Row(work, target, f"{ours}; no lnav found, see --lnav", None)
        ratio = theirs.seconds / ours.seconds
        measured = f"{'' if theirs.finished else 'over '}{ratio:.1f}x: {ours} against {theirs}"
        return Row(work, target, measured, True if ratio >= times else False if theirs.finished else None)

    def templates(self) -> Iterator[Row]:
        work, ours = f"templates, {self.lines:,} plain lines", self.logscope("templates", self.lines)
        yield self.versus(work, ours, "drain3", self.drain3("plain"), 8, floor=5)
        yield self.versus(work, ours, "lnav patterns", self.lnav(self.lines, *LNAV_PATTERNS), 8, floor=5)

    def kinds(self) -> Iterator[Row]:
        for kind in self.args.kind or OTHER_KINDS:
            ours = self.logscope("templates", self.lines, kind)
            yield self.versus(f"templates, {self.lines:,} {kind} lines", ours, "drain3", self.drain3(kind), 5, floor=3)

    def large(self) -> Iterator[Row]:
        lines = 10 * self.lines
        ours, theirs = self.logscope("templates", lines), self.lnav(lines, "-n", "-q")
        yield self.versus(f"templates, {lines:,} plain lines", ours, "lnav indexing", theirs, 1)
        for command in ("templates", "scan"):
            yield self.growth(command, lines)
            yield self.memory_row(command, lines)

    def scan(self) -> Iterator[Row]:
        ours, theirs = self.logscope("scan", self.lines), self.lnav(self.lines, *LNAV_PATTERNS)
        yield self.versus(f"scan, {self.lines:,} plain lines", ours, "lnav patterns", theirs, 4)
        for kind in ("plain", *(self.args.kind or OTHER_KINDS)):
            ours = self.logscope("scan", self.lines, kind)
            ratio = ours.seconds / self.logscope("templates", self.lines, kind).seconds
            work = f"scan, {self.lines:,} {kind} lines"
            yield Row(work, "at most 2.5x the time of templates", f"{ratio:.1f}x: {ours}", ratio <= 2.5)

    def start(self) -> Iterator[Row]:
        ours, imports = self.logscope("scan", 2000), self.time(sys.executable, "-c", f"import {', '.join(LIBRARIES)}")
        extra = ours.seconds - imports.seconds
        measured = f"{extra:+.2f} s: {ours} against {imports}"
        yield Row("scan, 2,000 lines", "within 0.3 s of its imports", measured, extra <= 0.3)
        traced = [LOGSCOPE[0], "-X", "importtime", *LOGSCOPE[1:], "--help"]
        trace = subprocess.run(traced, capture_output=True, text=True, check=True).stderr
        loaded = HEAVY & set(re.findall(r"\| +(\w+)", trace))
        measured = f"loads {', '.join(sorted(loaded)) or 'none'}: {self.time(*LOGSCOPE, '--help')}"
        yield Row("--help", "loads no heavy library", measured, not loaded)

    def memory_row(self, command: str, lines: int, kind: str = "plain") -> Row:
        """For kinds with one line to a record."""
        peak, allowed = self.logscope(command, lines, kind).peak_bytes, 300 * MB + 48 * lines
        work, target = f"memory of {command}, {lines:,} {kind} lines", f"{allowed / MB:.0f} MB (300 MB + 48 B a record)"
        return Row(work, target, f"{peak / MB:.0f} MB", peak <= allowed)

    def memory(self) -> Iterator[Row]:
        for kind in ("plain", *(self.args.kind or OTHER_KINDS)):
            if kind != "traces":
                yield self.memory_row("scan", self.lines, kind)

    def growth(self, command: str, lines: int) -> Row:
        small, big = self.logscope(command, lines // 10), self.logscope(command, lines)
        ratio = big.seconds / small.seconds
        work = f"{command}, {lines // 10:,} to {lines:,} lines"
        return Row(work, "at most 12x the time", f"{ratio:.1f}x: {big} against {small}", ratio <= 12)

    def scaling(self) -> Iterator[Row]:
        for command in ("templates", "scan", "parse", "query", "diff"):
            yield self.growth(command, self.lines)

    def tail(self) -> Iterator[Row]:
        rate, seconds = self.lines // 10, 6 if self.args.quick else 15
        sample, model = self.input("plain", self.lines // 10), self.scratch / "tail.model"
        timed([*LOGSCOPE, "train", sample, "-o", model], LIMIT_SECONDS)
        writer = tail_load.Writer(sample, self.scratch / "fast.log", rate)
        with tailing("--timezone", "UTC", "--model", model, writer.path) as tail:
            time.sleep(3)  # its start-up is not part of the figure
            achieved, delay = tail_load.finding_delay(tail, writer, seconds)
            measured = "no finding in 10 s" if delay is None else f"{delay:.2f} s"
            measured += f", after {seconds} s at {rate * achieved:,.0f} lines a second"
            met = delay is not None and delay <= 1 and (achieved > 0.98 or None)
            yield Row(f"tail with a model, {rate:,} lines a second", "a finding within 1 s", measured, met)
            time.sleep(3)
            idle = tail_load.idle_share(tail, seconds / 3)
            yield Row("tail, idle, without a terminal", "under 2% of a core", f"{idle:.1%}", idle < 0.02)

    def soak(self) -> Iterator[Row]:
        rate, seconds = self.lines // 20, 12 if self.args.quick else 120
        writer = tail_load.Writer(self.input("plain", self.lines // 10), self.scratch / "long.log", rate)
        spool_mb = max(1, rate * 190 * seconds // 12 // MB)  # full after a twelfth of the run
        with tailing("--timezone", "UTC", writer.path, LOGSCOPE_SPOOL_MB=str(spool_mb)) as tail:
            samples = tail_load.memory_over_time(tail, writer, seconds)
        third = len(samples) // 3
        middle, last = statistics.median(samples[third:-third]), statistics.median(samples[-third:])
        measured = f"{middle / MB:.0f} MB in the middle third, {last / MB:.0f} MB in the last"
        work = f"tail, {rate * seconds:,} lines, {spool_mb} MB spool"
        yield Row(work, "flat memory (within 5%)", measured, last <= 1.05 * middle)


GROUPS = ("templates", "kinds", "large", "scan", "start", "memory", "scaling", "tail", "soak")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", action="append", choices=GROUPS, help="run this group of rows; may repeat")
    parser.add_argument("--kind", action="append", choices=OTHER_KINDS, help="beside plain, only this; may repeat")
    parser.add_argument("--lines", type=int, help="the base size (1,000,000); other sizes and tail rates follow it")
    parser.add_argument("--repeats", type=int, help="take the best of this many runs (3)")
    parser.add_argument("--quick", action="store_true", help="100,000 lines, one run and short tails")
    parser.add_argument("--cache", type=Path, default=HERE.parent / "build" / "bench", help="where inputs are kept")
    parser.add_argument("--lnav", default=shutil.which("lnav"), help="the lnav program, if it is not on PATH")
    args = parser.parse_args()
    args.lines = args.lines or (100_000 if args.quick else 1_000_000)
    args.repeats = args.repeats or (1 if args.quick else 3)
    if args.lines != 1_000_000:
        print("The targets are set for --lines 1000000. At smaller sizes, start-up time decides the ratios.\n")
    print(f"| {'Work':46} | {'Target':34} | Result  | Measured |\n| {'-' * 46} | {'-' * 34} | ------- | -------- |")
    with tempfile.TemporaryDirectory() as scratch:
        # No program reads the user's settings or writes to them, and the telemetry of onnxruntime stays off.
        os.environ.update(HOME=scratch, XDG_CONFIG_HOME=scratch, XDG_DATA_HOME=scratch, ORT_DISABLE_TELEMETRY="1")
        bench = Bench(args, Path(scratch))
        for group in args.only or GROUPS:
            try:
                for row in getattr(bench, group)():
                    print(row, flush=True)
            except Failed as failure:
                print(Row(group, "runs to its end", str(failure), False), flush=True)


if __name__ == "__main__":
    main()
