"""Seeded log generators, for `logscope demo`, tests, benchmarks and the shipped models."""

from logscope.demo.faults import FAULTS
from logscope.demo.run import GeneratedLog, Run, Truth
from logscope.demo.scenarios import SESSION_PATTERN, fleet, labelled_log, service_run, session_log
from logscope.demo.shop import outage

__all__ = [
    "FAULTS",
    "SESSION_PATTERN",
    "GeneratedLog",
    "Run",
    "Truth",
    "fleet",
    "labelled_log",
    "outage",
    "service_run",
    "session_log",
]
