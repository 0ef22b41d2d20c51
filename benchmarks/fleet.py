"""How well and how fast `logscope fleet` works.

generated  ranks 200 generated hosts, three of them faulty, for several seeds
labelled   ranks and groups the runs in FOLDER. LABELS is a TSV with a header: name first, cause last, `Normal` if none
scaling    times one Dask worker against two, each on one thread
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from itertools import combinations
from pathlib import Path
from statistics import fmean

from logscope.config import Settings
from logscope.demo import fleet
from logscope.fleet.cluster import summaries_of
from logscope.fleet.members import members_of
from logscope.fleet.verdict import Verdict, judge

HEALTHY = "Normal"


def write_hosts(folder: Path, seed: int, hosts: int, lines: int) -> list[str]:
    """Returns the faulty hosts, in the order in which they failed."""
    onsets = {}
    for name, run in fleet(seed, hosts, 3, lines=lines):
        run.write(folder / name)
        if run.truth:
            onsets[name] = run.truth.start
    return sorted(onsets, key=onsets.get)


def verdict_on(paths: list[Path]) -> Verdict:
    return judge(list(summaries_of(members_of(list(map(str, paths))), Settings(timezone="UTC"))))


def generated(seeds: int) -> None:
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            faulty = write_hosts(Path(folder), seed, 200, 2000)
            verdict = verdict_on([Path(folder)])
        ranks = [rank for rank, standing in enumerate(verdict.standings, 1) if standing.name in faulty]
        first = verdict.groups[0]
        print(
            f"seed {seed}: faulty at ranks {ranks}; {sum(each.unusual for each in verdict.standings)} unusual;",
            f"grouped: {sorted(member.name for member in first.members) == sorted(faulty)};",
            f"origin found: {first.onsets[0].member == faulty[0]}",
        )


def labelled(folder: Path, labels: Path) -> None:
    causes = {row[0]: row[-1] for row in (line.split("\t") for line in labels.read_text().splitlines()[1:])}
    report(verdict_on([folder / name for name in causes]), causes)


def report(verdict: Verdict, causes: dict[str, str]) -> None:
    ranked = [causes[standing.name] for standing in verdict.standings]
    pairs = [(one, other) for one, other in combinations(ranked, 2) if (one == HEALTHY) != (other == HEALTHY)]
    print(f"A failed run outranks a normal one in {fmean(other == HEALTHY for _, other in pairs):.2f} of pairs")
    for cause in sorted(set(ranked)):
        print(f"{cause}: ranks {[rank for rank, each in enumerate(ranked, 1) if each == cause]}")
    tallies = [Counter(causes[member.name] for member in group.members) for group in verdict.groups]
    for tally, group in zip(tallies, verdict.groups, strict=True):
        print(dict(tally), group.shared[0][0].text[:100])
    agreeing, grouped = sum(max(tally.values()) for tally in tallies), sum(tally.total() for tally in tallies)
    print(f"{agreeing} of {grouped} grouped runs have their group's commonest cause")


def scaling(hosts: int, lines: int) -> None:
    os.environ["POLARS_MAX_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        write_hosts(Path(folder), 0, hosts, lines)
        seconds = {}
        for workers in (1, 2):
            started, before = time.perf_counter(), os.times()
            judge(list(summaries_of(members_of([folder]), Settings(), workers=workers)))
            seconds[workers] = time.perf_counter() - started
            spent = [now - then for now, then in zip(os.times(), before, strict=True)]
            print(
                f"{workers} worker(s): {seconds[workers]:.1f} s with the cluster's start and stop;",
                f"CPU {sum(spent[:2]):.1f} s in the client and scheduler, {sum(spent[2:4]):.1f} s in workers",
            )
    print(f"Two are {seconds[1] / seconds[2]:.2f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for run, options in (
        (generated, {"--seeds": {"type": int, "default": 3}}),
        (labelled, {"folder": {"type": Path}, "labels": {"type": Path}}),
        (scaling, {"--hosts": {"type": int, "default": 200}, "--lines": {"type": int, "default": 20_000}}),
    ):
        command = commands.add_parser(run.__name__)
        command.set_defaults(run=run)
        for name, settings in options.items():
            command.add_argument(name, **settings)
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)


if __name__ == "__main__":
    main()
