"""How often a tail stays quiet on a healthy stack, and how soon it names the faulty service in an outage.

    python benchmarks/outages/tails.py SET... [--models FOLDER] [--every N] [--misses]

Each case is replayed into followed files, a second at a time, on a clock that the replay moves. A healthy case is
tailed from its first line. An outage's tail opens when the fault is injected, with the history already in the files.
"""

import math
import os
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from unittest import mock

from scans import cases_of, options_for, parse_arguments, print_figures

from logscope.config import load_settings
from logscope.pipeline import investigate, open_log

IN_TIME_SECONDS = 15
HISTORY_SECONDS = 60
FAULT_SECONDS = 45  # every fault lasted at least so long, though it may have silenced the logs
IDLE_SECONDS = 3  # between steps while nothing arrives


def lines_by_second(case: Path) -> dict[int, dict[str, bytes]]:
    """What each file has gained by the end of each second."""
    seconds = defaultdict(lambda: defaultdict(bytes))
    for path in sorted((case / "logs").iterdir()):
        arrivals = (case / "arrivals" / f"{path.stem}.txt").read_text().split()
        for arrival, line in zip(arrivals, path.read_bytes().split(b"\n"), strict=False):
            seconds[math.ceil(float(arrival))][path.name] += line + b"\n"
    return seconds


def replay(case: Path, options: dict, opens_at: float = 0) -> Iterator[tuple[int, tuple]]:
    """The time and the incidents after each step. Lines up to `opens_at` are there when the tail opens."""
    seconds, settings = lines_by_second(case), load_settings(timezone="UTC", **options)
    now = analysed = min(seconds)
    opens_at = max(opens_at, now)
    ends_at = max(*seconds, int(opens_at) + FAULT_SECONDS)
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("time.monotonic", lambda: now),
        mock.patch("logscope.isolation.BUDGET_SECONDS", 600),  # on a busy machine no detector is late
    ):
        for path in (case / "logs").iterdir():
            Path(folder, path.name).touch()
        with closing(open_log([folder], settings, follow=True)) as loader:
            investigation = investigate(loader.log, settings, wall_clock=lambda: now)
            for now in range(min(seconds), ends_at + 2):
                for name, text in seconds.get(now, {}).items():
                    with Path(folder, name).open("ab") as file:
                        file.write(text)
                    os.utime(file.name, (now, now))  # stamps without a date take the file's
                if now >= opens_at:
                    before = loader.log.ids.stop
                    if loader.load().ids.stop > before or now - analysed >= IDLE_SECONDS:
                        analysed = now
                        yield now, investigation.update(following=True).incidents


def moment(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def said(incident) -> str:
    names = [each.name for each in incident.suspects]
    return f"{incident.score:.2f} {names} {Path(incident.source).name}:{incident.line} {incident.title[:70]}"


def false_alarms(case: Path, options: dict) -> dict[str, str | None]:
    """The first incident that spoils each figure."""
    alarms = dict.fromkeys(("quiet", "quiet after a minute", "none high"))
    opened = None
    for now, found in replay(case, options):
        opened = opened or now
        for each in (each for each in found if each.severity != "low"):
            for figure, spoils in zip(
                alarms, (True, now - opened >= HISTORY_SECONDS, each.severity == "high"), strict=True
            ):
                if spoils and not alarms[figure]:
                    alarms[figure] = f"{now - opened} s, {said(each)}"
    return alarms


def delay_of_alert(case: Path, truth: dict, options: dict) -> tuple[float, str]:
    """Seconds from the first sign to a high incident with the right first suspect, and what the tail said in time."""
    right, first_sign, top = {truth["service"], *truth["also"]}, moment(truth["first_sign_at"]), "nothing"
    with closing(replay(case, options, opens_at=moment(truth["injected_at"]))) as steps:
        for now, found in steps:
            if found and now - first_sign <= IN_TIME_SECONDS:
                top = said(found[0])
            highs = (each for each in found if each.severity == "high" and each.open)
            if now >= first_sign and any(suspect.name in right for each in highs for suspect in each.suspects[:1]):
                return now - first_sign, top
    return math.inf, top


def main() -> None:
    arguments, total, delays = parse_arguments(__doc__), defaultdict(list), []
    for folder in arguments.sets:
        samples, options = defaultdict(list), options_for(folder, arguments.models)
        for case, truth in cases_of(folder, arguments.every):
            if truth["fault"] is None:
                alarms = false_alarms(case, options)
            else:
                delay, top = delay_of_alert(case, truth, options)
                alarms = {"in time": None if delay <= IN_TIME_SECONDS else f"{delay:.0f} s, {top}"}
                alarms["at all"] = None if delay < math.inf else "never"
                delays.append(delay)
            for figure, miss in alarms.items():
                samples[figure].append(not miss)
                total[figure].append(not miss)
                if miss and arguments.misses:
                    print(f"  {case.name} not {figure}: {miss}", flush=True)
        print_figures(folder.name, samples)
    print_figures("all", total)
    if delays:
        print(f"median delay {statistics.median(delays):.1f} s")


if __name__ == "__main__":
    main()
