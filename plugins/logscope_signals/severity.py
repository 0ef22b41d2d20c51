"""Warnings and errors, discounted where they are routine for this log."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from logscope.api import (
    Alarm,
    Columns,
    Finding,
    Flag,
    Level,
    Log,
    LogView,
    alarm,
    amount,
    counted,
    event_template,
    is_never_routine,
    is_request,
    percent,
    split_event,
)
from logscope_signals.arrays import Ints
from logscope_signals.base import MINUTE, SECOND, Signal, ramp
from logscope_signals.episodes import Episode, History, add_episodes

_STANDING_FAILURE = 0.5  # the score of a failure present from the start; one that begins later ranks higher
# One fault gives a few kinds of message. A program that runs on through many kinds words its routine errors gravely.
_MOST_STANDING_KINDS = 8
_ONE_OF_MANY = 0.3  # the score of each of those: listed, but low
_PROMINENT_SHARE = 0.01  # of the log; a failure this common matters however many others there are
_LEAST_REPEATS = 10
_LEAST_RETURNS = 3  # episodes, for a failure that comes at long gaps
_PERIODS, _JITTER = 4, 1.2  # so many gaps in a row, within this factor of each other, are seldom chance
_OVERLAID = 1.5  # records that took this many times the span of their stamps come from several writers
_RECENT = 64  # records; one of these may still gain a stack trace
_LEAST_SCORE = 0.23  # just above a lone warning in calm words, which is not worth a finding
_FEW_RECORDS = 100
_FINAL_RECORDS = 3  # a critical error this near the end probably ended the program
_NOUNS: dict[int, str] = {Level.WARNING: "warning", Level.ERROR: "error", Level.CRITICAL: "critical error"}
# For each level: the score of one line, and what a long run of them adds.
_SCORES: dict[int, tuple[float, float]] = {
    Level.WARNING: (0.22, 0.3),
    Level.ERROR: (0.5, 0.35),
    Level.CRITICAL: (0.78, 0.17),
}


class Severity(Signal):
    """Warnings and errors that are not routine for this log."""

    name = "severity"

    def __init__(self) -> None:
        super().__init__()
        self._histories: defaultdict[int, History] = defaultdict(History)
        self._recent: dict[int, int] = {}  # events seen lately, each with the number of lines of its last record
        self._standing: dict[int, Episode] = {}  # by event
        self._lines_read = 0

    def detect(self, view: LogView) -> list[Finding]:
        if not view.new and view.log.lines_read == self._lines_read:
            return []
        self._lines_read = view.log.lines_read
        self._take_growth(view.log)
        return super().detect(view)

    def take(self, view: LogView, columns: Columns, times: Ints) -> Iterable[Finding]:
        rows = np.flatnonzero(columns.event_level >= Level.WARNING)
        events = columns.event[rows].astype(np.int64)
        lasts = add_episodes(self._histories.__getitem__, columns, rows, events, times, self.origin)
        self._recent.update(zip(events[lasts].tolist(), columns.lines[rows[lasts]].tolist(), strict=True))
        return ()

    def judge(self, view: LogView) -> Iterable[Finding]:
        changed: list[tuple[int, Finding]] = []
        events = self._standing.keys() | self._recent.keys()
        self._standing = {event: found for event in events if (found := self._standing_stretch(view.log, event))}
        for event in sorted(self._recent):
            history, template = self._histories[event], event_template(event)
            outbreaks = self._outbreaks(view, event, self._across_writers(history))
            changed += ((template, each) for each in self.revise(event, outbreaks))
            if history.episodes[-1].last < view.log.ids.stop - _RECENT:
                del self._recent[event]
        return self.quoted(view.log, changed)

    def _is_established(self, history: History) -> bool:
        return history.always_there(self.origin) and _is_long(history.episodes[0], history.episodes[-1])

    def _standing_stretch(self, log: Log, event: int) -> Episode | None:
        """Where an event tells of a failure that was there from the start and goes on: all of it, if it is steady."""
        history, (template, level) = self._across_writers(self._histories[event]), split_event(event)
        if level < Level.ERROR or not self._is_established(history):
            return None
        text, latest, whole = log.templates.text(template), history.episodes[-1], history.whole()
        if level != Level.CRITICAL and not is_never_routine(text):
            return None
        # A healthy program fails to connect now and then, but not each time that a timer makes it try.
        is_telling = level == Level.CRITICAL or alarm(text) == Alarm.GRAVE or _is_periodic(history)
        returns = history.episode_count
        if is_telling and returns >= _LEAST_RETURNS and _goes_on(whole, returns, self.latest) and _is_steady(history):
            return whole
        return latest if latest.count >= _LEAST_REPEATS and _goes_on(latest, latest.count, self.latest) else None

    def _across_writers(self, history: History) -> History:
        """Merges the episodes of logs joined end to end, so that one outage in all of them does not look routine."""
        length = history.latest_stamp - history.earliest_stamp
        overlaid = history.episodes[-1].end - history.first_seen > _OVERLAID * length + MINUTE
        calm = history.earliest_stamp - min(self.origin, self.elapsed.earliest_restart)
        if not (self.timed and overlaid and calm > MINUTE and history.count * calm >= _LEAST_REPEATS * length):
            return history
        first = history.episodes[0]
        whole = replace(first, end=first.start + length, count=history.count, opening=first.opening[:1])
        return History(history.count, 1, 0, history.first_seen, [whole])

    def _take_growth(self, log: Log) -> None:
        """In a tail, a stack trace can arrive after the line that it belongs to has been judged."""
        episodes = {event: self._histories[event].episodes[-1] for event in self._recent}
        held = [event for event, episode in episodes.items() if episode.last in log.ids]
        columns = log.columns(np.array([episodes[event].last for event in held], np.int64))
        for event, lines, flags in zip(held, columns.lines.tolist(), columns.flags.tolist(), strict=True):
            if lines != self._recent[event]:
                self._recent[event] = lines
                episodes[event].flags |= flags
                self.restate(event)

    def _outbreaks(self, view: LogView, event: int, history: History) -> Iterator[Finding]:
        template, level = split_event(event)
        text = view.log.templates.text(template)
        words = alarm(text)
        known = int(view.baseline.counts(view.log.templates, np.array([event]))[0]) if view.baseline else 0
        latest = history.episodes[-1]
        established = self._is_established(history)
        share = history.count / (latest.last + 1)
        request = is_request(text) or bool(latest.flags & Flag.SERVER_ERROR)
        if request and level == Level.WARNING:  # a 404 is the client's doing; `values` reports a changed mix
            return
        busy = view.log.ids.stop > _FEW_RECORDS
        episodes = history.episodes if established or known else history.stretches(self.origin)
        first, sizes = episodes[0].first, sorted(2 * episode.count for episode in episodes)
        standing = None if known or request else self._standing.get(event)
        if standing:  # it speaks for the episodes within it, except bursts
            episodes = [standing, *(episode for episode in episodes if episode.first != standing.first)]
        for episode in episodes:
            usual = self._usual(view, history, episode, known, established)
            burst = ramp(episode.count / usual, 4, 40) * ramp(episode.count, 2, 8) if usual else 1.0
            peers = len(sizes) - bisect_left(sizes, episode.count)
            burst /= 1 + max(0, peers - 4) / 8
            if standing and episode.first > standing.first and burst < 0.5:
                continue
            if known:
                rarity = 0.2 + 0.7 * ramp(episode.count / max(usual, known, 1), 3, 30)
            elif view.baseline or not established:
                rarity = max(1 / (1 + 0.2 * (len(episodes) - 1)), 0.95 * burst, 0.95 * (episode.first == first))
            elif _is_long(episode, episode):
                rarity = max(0.2 + 0.5 * ramp(share, 0.03, 0.5), 0.8 * burst)
            else:  # each return makes it more ordinary, unless it comes in bursts far above its usual rate
                returns = max(history.episode_count - 1, share * 100, min(history.count - episode.count, 4 * usual))
                rarity = max(1 / (1 + 0.6 * returns), 0.8 * burst)
            final = level == Level.CRITICAL and episode.last >= view.log.ids.stop - _FINAL_RECORDS
            score = rarity * _weight(level, Alarm.GRAVE if final else words, episode)
            if request and busy and not episode.has_trace:  # every busy site fails a request now and then
                score *= 0.5 + 0.5 * ramp(episode.count, 2, 10)
            if episode is standing:
                stands_out = len(self._standing) <= _MOST_STANDING_KINDS or share >= _PROMINENT_SHARE
                score = max(score, _STANDING_FAILURE if stands_out else _ONE_OF_MANY)
            if score < _LEAST_SCORE:
                continue
            reason = f"{self._seen(level, episode)}, {_otherwise(view, history, episode, known, usual)}"
            if established and not view.baseline and episode.count * 2 > history.count > (0 if standing else 20):
                reason = f"{self._seen(level, episode)}, {percent(share)} of the log from its start"
            record, time = episode.onset() if history.episode_count > 1 or request else episode.opening[0]
            yield Finding(
                record,
                score,
                f"{reason}; the log ends there" if final else reason,
                last=episode.last,
                expected=usual,
                seen=episode.count,
                count=episode.count,
                # What was always going on did not start a failure that comes later.
                supporting=established and not view.baseline and _is_long(episode, episode) and burst < 0.5,
                # A failed request is a symptom: a line of the same second that says why comes first.
                start=time - time % SECOND + SECOND - 1 if request else None,
                key=(event, episode.first),
            )

    def _usual(self, view: LogView, history: History, episode: Episode, known: int, established: bool) -> float:
        """How many a stretch as long as this episode holds elsewhere."""
        length = max(episode.end - episode.start, 10 * SECOND)
        if view.baseline and known:
            if self.timed and view.baseline.seconds:
                return known * length / max(view.baseline.seconds * SECOND, length)
            return known * min(1, (episode.last - episode.first + 1) / view.baseline.records)
        age = history.episodes[-1].end - self.origin
        if established:
            return history.count * length / max(age, length)
        return (history.count - episode.count) * length / max(age - length, length)

    def _seen(self, level: int, episode: Episode) -> str:
        seen = counted(episode.count, _NOUNS[level])
        if episode.count > 1:
            seen += f" {self.within(episode.end - episode.start)}"
        return f"{seen} with a stack trace" if episode.has_trace else seen


def _is_long(first: Episode, last: Episode) -> bool:
    """Long enough to show that the program lives with it."""
    return last.end - first.start > 5 * MINUTE or last.last - first.first > 5000


def _goes_on(episode: Episode, repeats: int, now: int) -> bool:
    span = episode.end - episode.start
    return now - episode.end <= max(span // 10, 3 * span // repeats)


def _is_steady(history: History) -> bool:
    """No episode holds most of the records, unless it takes much of the time too."""
    span = history.episodes[-1].end - history.first_seen
    return all(each.count / history.count <= max(0.5, 2 * (each.end - each.start) / span) for each in history.episodes)


def _is_periodic(history: History) -> bool:
    gaps = np.diff([episode.start for episode in history.episodes[-_PERIODS - 1 :]])
    return len(gaps) == _PERIODS and bool(gaps.max() <= _JITTER * gaps.min())


def _weight(level: int, words: int, episode: Episode) -> float:
    single, run = _SCORES[level]
    score = single + run * ramp(episode.count, 1, 100 if level == Level.WARNING else 15)
    if level == Level.WARNING:
        return score + (0.3 if words == Alarm.GRAVE else 0.12 if words == Alarm.BAD or episode.has_trace else 0)
    return 1 - (1 - score) * (0.38 if episode.has_trace or words == Alarm.GRAVE else 1)


def _otherwise(view: LogView, history: History, episode: Episode, known: int, usual: float) -> str:
    if view.baseline:
        return f"against {known:,} in the whole baseline" if known else "against none in the baseline"
    others = history.count - episode.count
    if not others:
        return "and none at any other time"
    return f"usually {amount(usual)} in that time" if usual >= 1 else f"and {others:,} at other times"
