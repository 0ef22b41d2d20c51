"""Times the viewer on a real terminal, beside Toolong and lnav.

python benchmarks/viewer.py --cache build/bench --toolong PATH/TO/tl --lnav PATH/TO/lnav
"""

import argparse
import statistics
import sys
import tempfile
import threading
from itertools import cycle, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import psutil
from inputs import cached
from processes import LOGSCOPE, MB, Failed
from tail_load import STAMP, Writer
from terminal import ANALYSED, Terminal, on_terminal


class Question(NamedTuple):
    keys: str
    answered: str
    picking: str = ""
    """The keys that first open a list of fields, in which `field` is found."""
    field: str = ""


QUESTIONS = {
    "count by route": Question("B", r"by route +\d"),
    "top values of a field": Question("\r", r"values of client +\w", "%", "client"),
    "percentiles of a field by route": Question("\r", r"of bytes by route +\d", "Bm", "bytes"),
    "SQL by a field": Question(";select referrer, status, count(*) from log group by 1, 2\r", r"SQL +\d"),
}


def first_lines_seconds(program: tuple, path: Path, wanted: str, runs: int) -> float:
    """From starting the process until the log's text is on the terminal. The median of the runs."""
    seconds = []
    for _ in range(runs):
        with on_terminal(*program, path) as terminal:
            seconds.append(terminal.wait_for(wanted) - terminal.started)
    return statistics.median(seconds)


def key_seconds(terminal: Terminal, until: str, most_keys: int) -> list[float]:
    """From a key press until the status line names a new line of the file. One key in five turns a page."""
    seconds, line = [], 1
    while len(seconds) < most_keys and not terminal.shows(until):
        pressed = terminal.type("jjjj "[len(seconds) % 5])
        place = rf"\.log:(?!{line} )(\d+) "
        answered = terminal.wait_for(f"{place}|Press ] for")
        if not terminal.shows(place):  # the analysis is over, and its message covers the status line
            break
        seconds.append(answered - pressed)
        line = int(terminal.shows(place)[1])
        terminal.pause(0.03)
    return seconds


def summary(seconds: list[float]) -> str:
    if len(seconds) < 2:
        return "over before keys could be pressed; use more --lines"
    p99 = statistics.quantiles(seconds, n=100, method="inclusive")[98]
    return f"median {statistics.median(seconds) * 1000:.0f} ms, p99 {p99 * 1000:.0f} ms, of {len(seconds)} keys"


def report_opening(path: Path, toolong: Path | None, runs: int) -> None:
    any_line = r"(?:INFO|DEBUG|WARN) +\S"
    ours = first_lines_seconds(LOGSCOPE, path, any_line, runs)
    ready = first_lines_seconds(LOGSCOPE, path, r"\? help", runs)
    print(f"first lines: {ours:.2f} s as plain text; the whole viewer, taking keys, {ready:.2f} s")
    if toolong:
        theirs = first_lines_seconds((toolong,), path, any_line, runs)
        print(f"  Toolong: {theirs:.2f} s, {theirs / ours:.1f} times as long")


def report_keys(path: Path, runs: int) -> None:
    seconds = []
    for _ in range(runs):
        with on_terminal(*LOGSCOPE, path) as terminal:
            terminal.wait_for(r"\.log:1 ")
            seconds += key_seconds(terminal, until=ANALYSED, most_keys=1000)
    print(f"keys while indexing and analysing: {summary(seconds)}")


def report_search(path: Path, lnav: Path | None) -> None:
    """Both have indexed the file, and look for text that is nowhere in it."""
    with on_terminal(*LOGSCOPE, path) as terminal:
        terminal.wait_for(ANALYSED)
        pressed = terminal.type('/"flywheel array"\r')
        ours = terminal.wait_for("No match") - pressed
    print(f"literal search of everything: {ours:.2f} s")
    if lnav:
        with on_terminal(lnav, path) as terminal:
            wait_until_idle(terminal)
            terminal.type("/")
            terminal.pause(1)
            pressed = terminal.type("flywheel array\r")
            theirs = terminal.wait_for(r"\d ?seconds") - pressed
        print(f"  lnav: {theirs:.2f} s, {theirs / ours:.1f} times as long")


def ask(terminal: Terminal, question: Question) -> float:
    if question.picking:
        terminal.type(f"{question.picking}/{question.field}\r")
        terminal.wait_for(f"holding .{{1,3}}{question.field}(?s:.)*› ?{question.field}")
    return terminal.type(question.keys)


def report_questions(path: Path) -> None:
    """Times each answer and the keys on its page. Then, in a new viewer, keys in the log while the question runs."""
    with on_terminal(*LOGSCOPE, path) as terminal:
        choose_whole_log(terminal)
        for name, question in QUESTIONS.items():
            asked = ask(terminal, question)
            seconds = terminal.wait_for(question.answered) - asked
            print(f"{name}: {seconds:.2f} s; keys on its page: {summary(page_key_seconds(terminal))}")
            terminal.type("q")
            terminal.wait_for(r"\? help")
        print(f"  peak memory {terminal.peak_bytes() / MB:.0f} MB")
    with on_terminal(*LOGSCOPE, path) as terminal:
        choose_whole_log(terminal)
        for name, question in list(QUESTIONS.items())[1:]:
            ask(terminal, question)
            terminal.type("q")
            terminal.wait_for(r"\? help")
            print(f"keys in the log, during {name}: {summary(busy_key_seconds(terminal))}")


def report_overviews(folder: Path) -> None:
    with on_terminal(*LOGSCOPE, folder) as terminal:
        terminal.wait_for(f"{ANALYSED}|  low  ")
        for name, key in (("services", "@"), ("errors", "#")):
            asked = terminal.type(key)
            seconds = terminal.wait_for(r" 1/[\d,]+ ") - asked
            print(f"{name}: {seconds:.2f} s; keys on its page: {summary(page_key_seconds(terminal, rows=10))}")
            terminal.type("q")
            terminal.wait_for(r"\? help")


def choose_whole_log(terminal: Terminal) -> None:
    """`B` starts on a long incident, and remembers another choice. Its question is cancelled."""
    terminal.wait_for(f"{ANALYSED}|  low  ")
    terminal.type("B")
    terminal.wait_for("Whole log")
    if terminal.shows(r"Incident \d+ \w+[ :]\d\d"):
        terminal.type("\t")
    terminal.type("\x1b")
    if terminal.wait_for(r"Cancelled|\? help") and terminal.shows("Cancelled"):
        terminal.type("q")


def page_key_seconds(terminal: Terminal, rows: int = 101) -> list[float]:
    """Moves down a list's first rows and back, each time until its footer names the next row."""
    seconds, there_and_back = [], [*range(1, rows), *range(rows, 1, -1)]
    for before, row in islice(pairwise(cycle(there_and_back)), 100):
        pressed = terminal.type("j" if row > before else "k")
        seconds.append(terminal.wait_for(rf" {row}/[\d,]+ ") - pressed)
        terminal.pause(0.03)
    return seconds


def busy_key_seconds(terminal: Terminal) -> list[float]:
    """Moves through the log until a question is answered. Its progress hides the line, so this waits for the cursor."""
    seconds, ready = [], "answer is ready"
    # A key may clear that message unseen. Progress shows within ten keys, so the line's return also marks the end.
    while not terminal.shows(ready if len(seconds) < 10 else rf"{ready}|\.log:\d+ "):
        pressed = terminal.type("jjjj "[len(seconds) % 5])
        seconds.append(terminal.wait_for(f"›|{ready}") - pressed)
        terminal.pause(0.03)
    return seconds


def report_memory(path: Path) -> None:
    """The peak so far after each step. The search matches nearly every record, and the filter passes nearly all."""
    steps = {
        "analysis": ("", ANALYSED),
        "a search": ("/e\r", r"/e +[\d,]+ (of|match)"),
        "a filter": ("&!WARN\r", "hidden"),
        "a compare": ("gvddC", r"\d difference"),
    }
    peaks = []
    with on_terminal(*LOGSCOPE, path) as terminal:
        for name, (keys, outcome) in steps.items():
            terminal.type(keys)
            terminal.wait_for(outcome)
            peaks.append(f"{name} {terminal.peak_bytes() / MB:.0f} MB")
    print(f"peak memory after {', '.join(peaks)}")


def wait_until_idle(terminal: Terminal) -> None:
    process = psutil.Process(terminal.pid)
    process.cpu_percent()
    terminal.pause(2)
    while process.cpu_percent() > 5:
        terminal.pause(2)


def report_tail(sample: Path, seconds: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        writer = Writer(sample, Path(folder, "app.log"), 100_000)
        with on_terminal(*LOGSCOPE, "tail", writer.path) as terminal:
            terminal.wait_for("following")
            writing = threading.Thread(target=lambda: list(writer.ticks(seconds + 3)))
            writing.start()
            terminal.wait_for(r"\d,\d{3} records")
            terminal.type("g")
            terminal.wait_for(r"\.log:1 ")
            keys = key_seconds(terminal, until="end of input", most_keys=int(seconds * 12))
            print(f"keys in a tail of 100,000 lines a second: {summary(keys)}")
            written = terminal.type("F")
            writer.append((STAMP + b" FATAL [main] com.example.Disk: flywheel array failed, all writes are lost\n") * 5)
            print(f"  a failure is announced after {terminal.wait_for('incident: .{0,80}flywheel') - written:.2f} s")
            while writing.is_alive():
                terminal.pause(0.1)
            terminal.pause(10)
            process = psutil.Process(terminal.pid)
            process.cpu_percent()
            terminal.pause(seconds)
            print(f"idle tail: {process.cpu_percent():.1f}% of a core")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cache", type=Path, required=True, help="where generated inputs are kept")
    parser.add_argument("--lines", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--toolong", type=Path, help="its `tl`, installed in an environment of its own")
    parser.add_argument("--lnav", type=Path)
    parts = ["opening", "keys", "search", "questions", "overviews", "memory", "tail"]
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    path = cached(options.cache, "plain", options.lines)
    reports = {
        "opening": lambda: report_opening(path, options.toolong, options.runs),
        "keys": lambda: report_keys(path, options.runs),
        "search": lambda: report_search(path, options.lnav),
        "questions": lambda: report_questions(cached(options.cache, "access", options.lines)),
        "overviews": lambda: report_overviews(cached(options.cache, "merged", options.lines)),
        "memory": lambda: report_memory(path),
        "tail": lambda: report_tail(path, 10),
    }
    for name in options.only or reports:
        try:
            reports[name]()
        except Failed as error:
            print(f"{name}: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
