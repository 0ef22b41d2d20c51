"""A real nginx loses its upstream while `logscope tail` follows its logs."""

import sys
from pathlib import Path

import pytest


def test_tail_names_a_killed_upstream(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    import servers

    if sys.platform != "linux" or not servers.find("nginx"):
        pytest.skip("needs nginx on Linux: apt-get install nginx-light")

    outcome = servers.run(servers.CASES["nginx-upstream-killed"], warm_up_seconds=8, patience_seconds=60)

    assert outcome.named_seconds is not None, f"no incident named the upstream; the first was {outcome.title!r}"
