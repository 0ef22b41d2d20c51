"""Compares the CPU time of the viewer's SQL with lnav's, once each has loaded the log.

python benchmarks/questions.py --lnav PATH/TO/lnav ACCESS.log...
"""

import argparse
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import logscope
from logscope.reports.tables.short_query import short_query

ROUTE = r"cs_method || ' ' || regexp_replace(cs_uri_stem, '/\d+', '/:id')"
QUERIES = {  # ours, and lnav's
    "by level": ("select level, count(*) from log group by 1", "select log_level, count(*) from all_logs group by 1"),
    "text": (
        "select count(*) from log where text ilike '%timeout%'",
        "select count(*) from all_logs where log_text like '%timeout%'",
    ),
    "by route": ("select route, count(*) from log group by 1", f"select {ROUTE}, count(*) from access_log group by 1"),
    "by status": (
        "select status, count(*) from log group by 1",
        "select sc_status, count(*) from access_log group by 1",
    ),
    "top clients": (
        "select client, count(*) from log group by 1 order by 2 desc limit 5",
        "select c_ip, count(*) from access_log group by 1 order by 2 desc limit 5",
    ),
    "median size by route": (
        "select route, median(bytes) from log group by 1",
        f"select {ROUTE}, median(sc_bytes) from access_log group by 1",
    ),
}


def lnav_seconds(lnav: Path, path: Path, sql: str, runs: int) -> float:
    seconds = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as home:
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run([lnav, "-n", "-c", f";{sql}", path], capture_output=True, check=True, env={"HOME": home})
            seconds.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return statistics.median(seconds)


def our_seconds(path: Path, sql: str, runs: int) -> list[float]:
    """The first time that it is asked, and the second."""
    seconds: list[list[float]] = [[], []]
    for _ in range(runs):
        log = logscope.read(path)
        for each in seconds:
            before = time.process_time()
            short_query(log, log.ids, sql, lambda share: None)
            each.append(time.process_time() - before)
    return list(map(statistics.median, seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("logs", type=Path, nargs="+")
    parser.add_argument("--lnav", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=QUERIES, action="append", help="the first two suit any log")
    options = parser.parse_args()
    for path in options.logs:
        loading = lnav_seconds(options.lnav, path, "select 1", options.runs)
        for name in options.only or QUERIES:
            first, again = our_seconds(path, QUERIES[name][0], options.runs)
            theirs = lnav_seconds(options.lnav, path, QUERIES[name][1], options.runs) - loading
            print(f"{path.name}, {name}: {first:.3f} s, and {again:.3f} s again; lnav {theirs:.3f} s", flush=True)


if __name__ == "__main__":
    main()
