"""Generated data sets. `seed` picks the service and its messages; `day` picks another run of the same service."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from logscope.demo.faults import ACCESS_FAULTS, FAULTS, Scene
from logscope.demo.layouts import SERVICE_LAYOUTS, Entry, access
from logscope.demo.run import GeneratedLog, Run, Truth
from logscope.demo.service import DAY, HOUR, MIDNIGHT, Service, arrivals

SESSION_PATTERN = r"req-[0-9a-f]{10}"


def service_run(seed: int, fault: str | None = None, *, lines: int = 20_000, hours: float = 0, day: int = 0) -> Run:
    """`app.log` and its proxy's `access.log`, about `lines` in all, with one of `FAULTS` or none.

    The length comes from the seed unless it is given.
    """
    service = Service.draw(seed)
    rng = Random(f"run {seed} {day}")
    start = MIDNIGHT + day * DAY + rng.randrange(24) * HOUR
    seconds = (hours or rng.choice((0.5, 1, 2, 4, 8))) * HOUR
    end = start + seconds
    logs = {
        "app.log": GeneratedLog(SERVICE_LAYOUTS[service.layout], service.healthy(rng, start, end, lines * 3 // 4)),
        "access.log": GeneratedLog(access, [service.visit(time, rng) for time in arrivals(rng, start, end, lines / 4)]),
    }
    if fault is None:
        return Run(logs)
    source = "access.log" if fault in ACCESS_FAULTS else "app.log"
    onset = start + seconds * rng.uniform(0.4, 0.85)
    scene = Scene(service, rng, logs[source].entries, onset, onset + seconds * rng.uniform(0.03, 0.08))
    FAULTS[fault](scene)
    logs[source] = GeneratedLog(logs[source].layout, scene.entries)
    return Run(logs, Truth(fault, source, scene.start, scene.end))


def fleet(seed: int, hosts: int, faulty: int, *, lines: int = 2000) -> Iterator[tuple[str, Run]]:
    """Named hosts that run one service for an hour under unequal load. The faulty ones share a failure."""
    service = Service.draw(seed)
    rng = Random(f"fleet {seed}")
    start = MIDNIGHT + 9 * HOUR
    onsets = {host: start + HOUR / 2 + 120 * order for order, host in enumerate(rng.sample(range(hosts), faulty))}
    for host in range(hosts):
        entries = service.healthy(rng, start, start + HOUR, int(lines * rng.uniform(0.6, 1.4)))
        truth = None
        if host in onsets:
            scene = Scene(service, rng, entries, onsets[host], onsets[host] + 600)
            scene.add(service.oddities[0], lines / 200)
            scene.add(service.failures[0], lines / 100)
            truth = Truth("severity", "app.log", scene.start, scene.end)
        yield f"host-{host:03d}", Run({"app.log": GeneratedLog(SERVICE_LAYOUTS[service.layout], entries)}, truth)


def labelled_log(
    seed: int, *, lines: int = 20_000, day: int = 0, next_release: bool = False, episodes: int = 36
) -> GeneratedLog:
    """A log with short episodes of failure throughout. Some failures are mere warnings, and some errors are normal."""
    service = Service.draw(seed).next_release() if next_release else Service.draw(seed)
    rng = Random(f"labelled {seed} {day}")
    start, seconds = MIDNIGHT + day * DAY, max(600, lines / 2)
    entries = service.healthy(rng, start, start + seconds, lines)
    for episode in range(episodes):
        onset = start + seconds * (episode + rng.random()) / episodes
        failure = service.failures[episode % len(service.failures)]
        Scene(service, rng, entries, onset, onset + 5).add(failure, rng.uniform(0.5, 1.5) * lines / 1500)
    return GeneratedLog(SERVICE_LAYOUTS[service.layout], entries)


def session_log(seed: int, *, sessions: int = 2000, day: int = 0, faulty_share: float = 0.03) -> GeneratedLog:
    """Interleaved sessions, keyed by `SESSION_PATTERN`. A faulty one skips a step, stops, repeats a step or fails."""
    service = replace(Service.draw(seed), session_mark="[{}]")
    rng = Random(f"sessions {seed} {day}")
    start = MIDNIGHT + day * DAY
    entries: list[Entry] = []
    for time in arrivals(rng, start, start + sessions / 5, sessions):
        steps = rng.choice(service.workflows)
        steps = steps[:1] + steps[1:2] * rng.choice((1, 1, 2, 3)) + steps[2:]  # healthy sessions vary too
        if faulty := rng.random() < faulty_share:
            failed = (*steps[:-1], rng.choice(service.failures))
            steps = rng.choice(
                (steps[:-2] + steps[-1:], steps[:-2], steps[:-1] + steps[-2:-1] * 6 + steps[-1:], failed)
            )
        entries += (replace(entry, faulty=faulty) for entry in service.session(time, rng, steps))
    return GeneratedLog(SERVICE_LAYOUTS[service.layout], entries)
