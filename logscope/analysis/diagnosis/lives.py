"""Each service's life: when it was starting, where it listens, and how it ended."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from logscope.analysis.diagnosis.names import without_replica
from logscope.analysis.diagnosis.phrases import Address, Says, server_kind, server_that_writes
from logscope.analysis.diagnosis.window import Flags, Ints, Window, rows_by
from logscope.analysis.ranking.parameters import SECOND_US
from logscope.parsing.base.failure_words import Alarm, alarm
from logscope.parsing.base.levels import Level

_OPENING_US = 2 * SECOND_US  # what comes this soon after a start or a ready line is still part of starting
_TOP_US = SECOND_US // 2  # the same for the top of a file, which may or may not be a start
_LONGEST_START_US = 300 * SECOND_US
_LONGEST_START_RECORDS = 500
_FAREWELL_RECORDS = 12  # what a dying process logs as it cleans up
_FAREWELL_US = 3 * SECOND_US
_SHORT_LIFE_US = 30 * SECOND_US
_SAME_START_US = SECOND_US // 2
_WORKING_SECONDS = 4  # a start repeats some lines too, but seldom for so long
_MAX_STARTS = 100  # of one writer in a window; a line that comes more often is its ordinary work
_MAX_LAST_WORDS = 200
_LONGEST_BACK_OFF_US = 330 * SECOND_US  # Kubernetes waits up to five minutes before a restart
_LOOP_RESTARTS = 2
_SHUTDOWN_US = 60 * SECOND_US  # a process may take this long to leave after its last line


@dataclass(frozen=True)
class Death:
    row: int
    """The line that says why, or else the supervisor's."""
    at_start: bool
    by_supervisor: bool = False
    restarts: int = 0
    """How often its supervisor says that it had been restarted before."""


@dataclass
class Life:
    server: str | None = None
    """The kind of common server that it is."""
    listens: set[Address] = field(default_factory=set)
    deaths: list[Death] = field(default_factory=list)
    stop: int | None = None
    """The row of an orderly shutdown after which it did not come back."""
    is_down: bool = False
    """It logged nothing after its last death, or it is in a crash loop."""
    reminders: list[int] = field(default_factory=list)
    """The rows in which its supervisor says that it is still putting off a restart."""


@dataclass(frozen=True)
class Lives:
    of: dict[str, Life]
    """By service. It includes those that only a supervisor names."""
    starting: Flags
    """For each row, whether its process was still starting, in a start that got as far as a ready line."""
    before_ready: Flags
    """The same for any start."""


def lives_in(window: Window) -> Lives:
    starting, unready = np.zeros((2, len(window.ids)), np.bool_)
    lives = Lives({name: Life(server_kind(name)) for name in (*window.services, *window.unheard)}, starting, unready)
    for row, addresses in window.listening.items():
        if not window.writers[window.writer[row]].is_sidecar:
            lives.of[window.service_at(row)].listens.update(addresses)
    telling = np.flatnonzero(window.saying(Says.SERVER))
    for service, rows in rows_by(window.service[telling], telling).items():
        life = lives.of[window.services[service]]
        life.server = life.server or server_that_writes(window.templates[window.template[rows[0]]])
    latest: dict[str, int] = {}  # the last row of each service's present process
    never_ready = set[str]()
    for number, rows in window.rows_of_writer.items():
        writer = window.writers[number]
        life = lives.of[writer.service]
        starts, readies = _announcements(window, rows)
        before_ready, lives.starting[rows] = _starting(window, rows, starts, readies)
        lives.before_ready[rows] = before_ready
        if writer.is_sidecar:
            continue
        deaths = _deaths(window, rows, starts, readies, before_ready)
        life.deaths += deaths
        if not writer.is_previous:
            latest[writer.service] = max(latest.get(writer.service, 0), int(rows[-1]))
            is_last = window.time[rows] >= window.time[rows[-1]] - _FAREWELL_US  # a server may stop in many lines
            farewell = np.union1d(rows[-_FAREWELL_RECORDS:], rows[is_last][-_LONGEST_START_RECORDS:])
            farewell = farewell[farewell > rows[np.concatenate((starts, readies))].max(initial=-1)]
            life.is_down |= bool(deaths) and _ends_there(window, rows[rows >= deaths[-1].row], readies=rows[readies])
            if before_ready[-1]:
                never_ready.add(writer.service)
            stops = farewell[window.saying(Says.STOP)[farewell]]
            if len(stops) and window.end - window.time[rows[-1]] > _FAREWELL_US:
                life.stop = int(stops[0])
    for name in never_ready:  # it died before, and has not got through its next start
        lives.of[name].is_down |= bool(lives.of[name].deaths)
    _add_supervisors_word(window, lives.of, latest, lives.before_ready)
    for life in lives.of.values():
        life.deaths.sort(key=lambda death: death.row)
    return lives


def _announcements(window: Window, rows: Ints) -> tuple[Ints, Ints]:
    """The places among one writer's rows of its start lines, and of its ready lines."""
    says = np.where(window.level[rows] <= Level.INFO, window.says[rows], 0)
    is_ready = says & int(Says.READY) > 0
    starts, readies = np.flatnonzero((says & int(Says.START) > 0) & ~is_ready), np.flatnonzero(is_ready)
    return starts[: 0 if len(starts) > _MAX_STARTS else None], readies[: 0 if len(readies) > _MAX_STARTS else None]


def _starting(window: Window, rows: Ints, starts: Ints, readies: Ints) -> tuple[Flags, Flags]:
    """Which rows lie after a start with no ready line yet, and which belong to a start that got as far as one."""
    time = window.time[rows]
    before_ready, starting = np.zeros((2, len(rows)), np.bool_)
    from_the_top = [0] if window.line[rows[0]] == 1 else []
    for start in (*from_the_top, *starts.tolist()):
        ready = int(readies[readies >= start].min(initial=len(rows)))
        reach = slice(start, min(ready, start + _LONGEST_START_RECORDS))
        in_time = time[reach] - time[start] <= _LONGEST_START_US
        # A file may open in the middle of a run. A ready line then shows a start only if none was announced.
        is_start = start in starts or (ready < len(rows) and time[ready] - time[start] <= _SHORT_LIFE_US)
        if is_start or len(rows) <= _FAREWELL_RECORDS:
            before_ready[reach] |= in_time & (reach.stop == ready < len(rows) or ~_is_at_work(window, rows[reach]))
        if is_start and reach.stop == ready < len(rows):
            starting[reach] |= in_time
    if not window.has_time:  # the line after a ready line may have come hours later
        return before_ready, starting
    openings = dict.fromkeys(from_the_top, _TOP_US) | dict.fromkeys((*starts.tolist(), *readies.tolist()), _OPENING_US)
    for place, length in openings.items():
        reach = slice(place, place + _LONGEST_START_RECORDS)
        starting[reach] |= time[reach] - time[place] <= length
    return before_ready, starting


def _is_at_work(window: Window, rows: Ints) -> Flags:
    """Not every program says that it is ready. Its start is over once some calm line has come in several seconds."""
    seconds: dict[int, set[int]] = {}
    for place in np.flatnonzero(~window.is_complaint[rows]).tolist():
        own = seconds.setdefault(int(window.template[rows[place]]), set())
        own.add(int(window.time[rows[place]]) // SECOND_US)
        if len(own) >= _WORKING_SECONDS:
            return np.arange(len(rows)) > place
    return np.zeros(len(rows), np.bool_)


def _deaths(window: Window, rows: Ints, starts: Ints, readies: Ints, before_ready: Flags) -> list[Death]:
    """Runs that end on a fatal line, on a stack trace before they are ready, or again and again on a complaint."""
    level, time = window.level[rows], window.time[rows]
    says_fatal = window.says[rows] & int(Says.FATAL) > 0
    is_fatal = says_fatal & (level != Level.INFO) & (level != Level.DEBUG)
    is_grave = (level >= Level.ERROR) & (window.has_trace[rows] | (level == Level.CRITICAL))
    announced = np.union1d(starts, readies)
    # The same line again, some time later, opens another run.
    openers = announced[window.template[rows[announced]] == window.template[rows[announced[:1]]]]
    openers = openers[np.diff(time[openers], prepend=time[openers[:1]] - _SAME_START_US) >= _SAME_START_US]
    edges = np.union1d(np.union1d(openers, starts), [0, len(rows)]).astype(np.int64).tolist()
    deaths, complaints = list[Death](), list[Death]()
    for first, stop in pairwise(edges):
        # A start that gives up may take many lines to shut down.
        farewell = (
            _LONGEST_START_RECORDS
            if before_ready[stop - 1] and window.says[rows[stop - 1]] & int(Says.STOP)
            else _FAREWELL_RECORDS
        )
        last = np.arange(max(first, stop - farewell, readies[readies < stop].max(initial=-1) + 1), stop)
        last = last[time[stop - 1] - time[last] <= _FAREWELL_US]
        is_short = first in announced and time[stop - 1] - time[first] <= _SHORT_LIFE_US
        says_stop = bool((window.says[rows[last]] & int(Says.STOP)).any())
        is_over = stop == len(rows) or stop in openers or not len(readies[readies >= stop])
        gave_up = (level[last] >= Level.ERROR) & before_ready[last] & (is_short and says_stop and is_over)
        telling = last[
            is_fatal[last] | gave_up | (is_grave[last] & (before_ready[last] | (is_short and says_stop)) & is_over)
        ]
        if len(telling):
            why = _most_telling(window, rows[np.union1d(telling, last[says_fatal[last]])])
            deaths.append(Death(why, is_short or bool(before_ready[telling[0]])))
        elif stop < len(rows) and is_over and (crash := _crash(window, rows[first : stop + 1])) is not None:
            deaths.append(Death(crash, at_start=is_short))
        elif is_short and len(last) and level[stop - 1] >= Level.WARNING and (stop in openers or complaints):
            complaints.append(Death(int(rows[stop - 1]), at_start=True))
    repeated = len(complaints) > 1 and len({window.template[each.row] for each in complaints}) < len(complaints)
    return sorted(deaths + complaints * repeated, key=lambda death: death.row)[-_MAX_LAST_WORDS:]


def _crash(window: Window, rows: Ints) -> int | None:
    """The critical line on which a run ended. `rows` end with the next start, which may itself begin with remarks."""
    is_next_run = (window.time[rows] >= window.time[rows[-1]] - _SAME_START_US) & (window.level[rows] < Level.ERROR)
    return next((row for row in rows[~is_next_run][-1:].tolist() if window.level[row] == Level.CRITICAL), None)


def _most_telling(window: Window, rows: Ints) -> int:
    def weight(row: int) -> tuple[bool, bool, bool]:
        text = window.templates[window.template[row]]
        return alarm(text) == Alarm.GRAVE, "in use" in text, window.level[row] >= Level.ERROR

    return int(max(rows.tolist(), key=weight))


def _ends_there(window: Window, rows: Ints, readies: Ints) -> bool:
    """Whether a process never became ready after the first of these rows, nor logged for long."""
    lasted = window.time[rows[-1]] - window.time[rows[0]]
    restarted = bool(window.saying(Says.START)[rows].any())
    return not (readies > rows[0]).any() and bool(restarted or lasted <= _FAREWELL_US)


def _add_supervisors_word(window: Window, lives: dict[str, Life], latest: dict[str, int], before_ready: Flags) -> None:
    known = {death.row for life in lives.values() for death in life.deaths}
    for row, told in sorted(window.exits.items(), key=lambda each: each[1].is_reminder):
        name = told.service if told.service in lives else without_replica(told.service)
        life = lives.setdefault(name, Life())
        is_last = name not in latest or window.time[latest[name]] - window.time[row] <= SECOND_US
        if told.is_clean:
            if is_last and name in latest and window.end - window.time[row] > _FAREWELL_US:
                life.stop = row if life.stop is None else life.stop
            continue
        is_loop = told.is_reminder or told.restarts >= _LOOP_RESTARTS
        life.is_down |= bool(is_last or (is_loop and window.end - window.time[row] <= _LONGEST_BACK_OFF_US))
        if told.is_reminder and life.deaths:
            life.reminders.append(row)
            continue
        if (words := _words_before_exit(window, name, row)) is not None and words not in known:
            known.add(words)
            life.deaths.append(Death(words, at_start=bool(before_ready[words])))
        life.deaths.append(Death(row, at_start=told.is_reminder, by_supervisor=True, restarts=told.restarts))


def _words_before_exit(window: Window, service: str, exit_: int) -> int | None:
    """The line with which a service's log ends, as of its unclean exit, if that may say why."""
    own = {number: rows for number, rows in window.rows_of_writer.items() if window.writers[number].service == service}
    if len(own) > 1:
        own.pop(int(window.writer[exit_]), None)
    ended, going_on = list[tuple[Ints, Ints]](), list[tuple[Ints, Ints]]()
    for rows in (rows[rows != exit_] for rows in own.values()):
        earlier = window.time[exit_] - window.time[rows]
        if len(rows) and window.undated[rows[0]]:
            ended.append((rows, rows))
        elif len(rows) and 0 <= earlier[-1] <= _SHUTDOWN_US:
            ended.append((rows, rows[earlier - earlier[-1] <= _FAREWELL_US]))
        elif len(ending := rows[(earlier >= 0) & (earlier <= _FAREWELL_US)]):
            going_on.append((rows, ending))
    endings = ended or going_on  # of several replicas, the one that exited wrote no more
    endings.sort(key=lambda each: -window.time[each[1][-1]])
    for _, ending in endings:
        row = int(ending[-1])
        is_grave = window.level[row] == Level.CRITICAL or (window.level[row] == Level.ERROR and window.has_trace[row])
        if is_grave and (window.undated[row] or window.time[exit_] - window.time[row] <= _FAREWELL_US):
            return row
    if not endings or window.exits[exit_].was_killed or window.undated[endings[0][1][0]]:
        return None
    return _reason_for_leaving(window, *endings[0], max(each.restarts for each in window.exits.values()))


def _reason_for_leaving(window: Window, rows: Ints, ending: Ints, restarts: int) -> int | None:
    """A process that chooses to exit says why last of all, but for farewells and usage, and in any words."""
    ending = ending[-_MAX_LAST_WORDS:]
    # What it also says in the middle of its work is no reason. Each run of a crash loop ends alike, though.
    counts = np.bincount(window.template[rows])
    runs = max(int(window.saying(Says.START)[rows].sum()), restarts + 2)  # one may not have been told yet
    is_unusual = counts[window.template[ending]] <= runs
    if len(usual := np.flatnonzero(~is_unusual)):
        ending = ending[usual[-1] + 1 :]
    if len(errors := ending[window.level[ending] >= Level.ERROR]):
        return int(errors[-1])
    for row in ending[~window.saying(Says.STOP | Says.EXIT | Says.START | Says.READY)[ending]][-1:].tolist():
        if window.level[row] in (Level.NONE, Level.WARNING):
            return int(row)
    return None
