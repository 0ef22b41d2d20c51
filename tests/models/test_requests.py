"""The access autoencoder."""

import json
import random
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from logscope.errors import LogscopeError
from logscope.testing import run_detector

PAGES = {"/": 5_000, "/cart": 900, "/images/logo.png": 40_000, "/search?q=shoes": 12_000, "/help/returns": 3_000}


def request(method="GET", url="/cart", status=200, size=900, seconds=0.02):
    stamp = "[04/Mar/2025:10:00:00 +0000]"
    return f'10.0.0.1 - - {stamp} "{method} {url} HTTP/1.1" {status} {size} "-" "curl/8" {seconds:.3f}'


def traffic(seed, count):
    rng = random.Random(seed)
    return [
        request("POST" if url == "/cart" else "GET", url, 200, PAGES[url] + rng.randrange(200), rng.uniform(0.01, 0.05))
        for url in rng.choices(list(PAGES), k=count)
    ]


def strongest(detector, lines):
    return sorted(run_detector(detector, lines), key=lambda finding: -finding.seen)


@pytest.mark.parametrize("encoding", ["tfidf", "characters"])
def test_planted_requests_rank_first_with_their_odd_field(trained, load, tmp_path, encoding):
    (tmp_path / "access.log").write_text("\n".join(traffic(0, 1_500)) + "\n")
    model = trained(
        "--set", f"url={encoding}", "--set", "epochs=15", log=tmp_path / "access.log", method="access-autoencoder"
    )
    planted = {
        "method": request("DELETE", "/", size=5_000),
        "status": request(url="/", status=502, size=5_000),
        "bytes": request(url="/", size=9_000_000_000),
        "response time": request(url="/", size=5_000, seconds=9.5),
        "url": request(url="/search?q=%27%20OR%201=1;--%20{$$}", size=12_000),
    }
    lines = traffic(1, 500) + list(planted.values())

    found = strongest(load(model), lines)[: len(planted)]

    assert {f.reason.partition(":")[0]: lines[f.record] for f in found} == {f"odd {k}": v for k, v in planted.items()}


def test_one_slow_request_through_a_real_nginx_is_named(trained, load, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from local_servers import Nginx, find, wait_until

    if sys.platform != "linux" or not find("nginx"):
        pytest.skip("needs nginx on Linux: apt-get install nginx-light")
    with ExitStack() as stack:
        nginx = Nginx(tmp_path, stack)
        for number in range(600):
            if number == 500:
                nginx.stall_upstream()
                time.sleep(0.2)
            nginx.work()
        wait_until(lambda: nginx.logs[0].read_text().count("\n") >= 600, "the access log")
    lines = nginx.logs[0].read_text().splitlines()
    (tmp_path / "normal.log").write_text("\n".join(lines[:450]) + "\n")

    top = strongest(load(trained(log=tmp_path / "normal.log", method="access-autoencoder")), lines[450:])[0]

    assert (top.record, top.reason.partition(":")[0]) == (50, "odd response time")


def test_a_changed_encoder_is_refused_before_any_log_is_read(trained, load, tmp_path):
    (tmp_path / "access.log").write_text("\n".join(traffic(0, 100)) + "\n")
    model = trained("--set", "epochs=1", log=tmp_path / "access.log", method="access-autoencoder")
    stored = json.loads((model / "manifest.json").read_text())
    encoder = stored["model"]["encoder"]

    for change in ({"fields": {}}, {"fields": encoder["fields"] | {"url": 7}}, {"classes": None}, {"idf": []}):
        stored["model"]["encoder"] = encoder | change
        (model / "manifest.json").write_text(json.dumps(stored))
        with pytest.raises(LogscopeError, match="damaged"):
            load(model)
