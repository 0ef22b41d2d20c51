import json
import random
from pathlib import Path

import pytest

import logscope
from logscope.analysis.baseline.profile import Baseline
from logscope.parsing.base.http import is_request
from logscope.parsing.templates.matching import TemplateMatcher

STAMP = "2025-03-04T10:00:01Z"
HAPROXY = (
    "192.0.2.7:3439 [04/Mar/2025:10:00:01.656] web api/shop 0/0/1/6/7 CODE 236 - - ---- 1/1/0/0/0 0/0"
    ' "GET PATH HTTP/1.1"'
)


def access(path, status=200, second=0):
    time = f"04/Mar/2025:{10 + second // 3600}:{second // 60 % 60:02}:{second % 60:02} +0000"
    return f'192.0.2.7 - - [{time}] "GET {path} HTTP/1.1" {status} 5 "-" "curl"'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def log_of(lines):
    Path("app.log").write_text("".join(f"{line}\n" for line in lines))
    return logscope.read("app.log")


def templates_of(lines):
    return log_of(lines).to_frame()["template"].to_list()


def word(chance):
    return "".join(chance.choices("ghklmnoprstu", k=7))


@pytest.mark.parametrize(
    "line",
    [
        access("PATH", "CODE"),
        'INFO:     10.0.0.1:5123 - "GET PATH HTTP/1.1" CODE OK',
        '[04/Mar/2025 10:00:01] "GET PATH HTTP/1.1" CODE 17',
        "GET PATH CODE 12.5 ms - 17",
        '192.0.2.7 -  04/Mar/2025:10:00:01 +0000 "GET PATH" CODE',
        HAPROXY,
        f"{HAPROXY} 404ab1",
        f'{{"time":"{STAMP}","msg":"served","request":"GET PATH HTTP/1.1","status":CODE}}',
        '[GIN] 2025/03/04 - 10:00:01 | CODE |   1.2ms |  10.0.0.1 | GET      "PATH"',
        f"{STAMP} INFO method=GET path=PATH status=CODE duration=5ms",
        f'{STAMP} INFO HTTP Request: GET https://shop.example:8443PATH "HTTP/1.1 CODE OK"',
        f'{{"time":"{STAMP}","method":"GET","path":"PATH","status":CODE}}',
        '{"level":30,"msg":"request completed","req":{"method":"GET","url":"PATH"},"res":{"statusCode":CODE}}',
        json.dumps({"log": access("PATH", "CODE") + "\n", "stream": "stdout", "time": STAMP}),
    ],
)
def test_a_template_has_the_route_and_the_class_of_the_status(line):
    requests = [("/orders/7", 200), ("/orders/81?page=2", 201), ("/orders/7", 504), ("/products/7", 200)]
    found = templates_of(line.replace("PATH", path).replace("CODE", str(status)) for path, status in requests)
    assert found[0] == found[1]
    wanted = [("/orders/<N>", "2xx"), ("/orders/<N>", "5xx"), ("/products/<N>", "2xx")]
    for text, parts in zip(found[1:], wanted, strict=True):
        assert all(part in text for part in ("GET", *parts))
        assert is_request(text)


@pytest.mark.parametrize(
    "message", ['10.0.0.1 "GET PATH HTTP/1.1" status: CODE len: 5', "answered GET PATH in 5 ms, statusCode: CODE"]
)
def test_a_request_in_prose_keeps_its_statement_unless_the_server_failed(message):
    requests = [("/orders/7", 200), ("/products/7", 404), ("/orders/7", 504), ("/products/7", 500), ("/orders/9", 502)]
    lines = (f"{STAMP} INFO " + message.replace("PATH", path).replace("CODE", str(status)) for path, status in requests)
    usual = message.replace("10.0.0.1", "<IP>").replace("1.1", "<N>").replace("5", "<N>")
    orders, products = (usual.replace("PATH", f"/{name}/<N>").replace("CODE", "5xx") for name in ("orders", "products"))
    assert templates_of(lines) == [
        *[usual.replace("PATH", "<PATH>").replace("CODE", "<N>")] * 2,
        orders,
        products,
        orders,
    ]


def test_a_path_and_a_status_need_no_method_if_the_status_is_one_of_http():
    entries = [("handled", "/zones/7", 200), ("handled", "/zones/undefined", 503), ("ran", "/usr/bin/make", 2)]
    lines = (json.dumps({"level": "info", "msg": msg, "path": path, "status": code}) for msg, path, code in entries)
    assert templates_of(lines) == ["handled /zones/<N> 2xx", "handled /zones/<N> 5xx", "ran"]


def test_an_id_after_the_request_is_not_its_status():
    lines = [
        HAPROXY.replace("PATH", "/").replace("CODE", code) + end for code, end in (("200", " 503"), ("503", " 200"))
    ]
    assert log_of(lines).to_frame()["level"].to_list()[1:] == ["error"]
    assert [text[-3:] for text in templates_of(lines)] == ["2xx", "5xx"]


@pytest.mark.parametrize(
    ("path", "route"),
    [
        ("/", "/"),
        ("/api/v2/users/7/carts/8/", "/api/v<N>/users/<N>/carts/<N>"),
        ("/orders/7f3a9c2e-1b2c-4d5e-8f90-abcdefabcdef/pay", "/orders/<ID>/pay"),
        ("/static/img/logo.png?v=3", "/static/<*>"),
        ("/blog/how-to-read-a-log", "/blog/<*>"),
        ("/users/ann@shop.example/cart", "/users/<*>/cart"),
        ("/index.php?token=swordfish", "/index.php"),
    ],
)
def test_routes(path, route):
    assert templates_of([access(path)]) == [f'"GET {route} HTTP/<N>" 2xx']


@pytest.mark.parametrize("status", [404, 301, 200])
def test_a_scanner_neither_floods_the_table_nor_crowds_out_a_real_route(status):
    chance = random.Random(1)
    scanner = [access("/" + "/".join(word(chance) for _ in range(chance.randint(1, 3))), status) for _ in range(3000)]
    found = templates_of([*scanner, *(access(f"/orders/{n}", 503) for n in range(20))])
    assert len(set(found)) <= 15
    assert set(found[-20:]) == {'"GET /orders/<N> HTTP/<N>" 5xx'}


def test_names_in_a_path_become_a_wildcard():
    chance = random.Random(2)
    found = templates_of(access(f"/users/{word(chance)}/cart") for _ in range(500))
    assert len(set(found)) <= 15
    assert found[-1] == '"GET /users/<*>/cart HTTP/<N>" 2xx'


def test_a_scanners_visit_raises_no_high_incident(tmp_path):
    chance = random.Random(3)
    lines = [
        access(f"/{word(chance)}.php", 404, n) if 4000 < n < 4300 and n % 10 == 0 else access(f"/orders/{n}", 200, n)
        for n in range(6000)
    ]
    (tmp_path / "access.log").write_text("\n".join(lines) + "\n")
    assert [each for each in logscope.scan(tmp_path / "access.log").incidents if each.severity == "high"] == []


def test_a_stored_request_stands_for_its_own_route_and_class_only():
    stored = ['"GET /orders/<N> HTTP/<N>" 2xx', '"GET /users/<*>/cart HTTP/<N>" 2xx']
    log = log_of([access("/orders/a1b"), access("/orders/7", 500), access("/pay"), access("/users/ann/cart")])
    assert TemplateMatcher(stored).match(log.templates).tolist() == [0, -1, -1, 1]


def test_a_new_cause_matches_neither_its_header_nor_another_cause():
    templates = log_of(["could not serve the checkout page to the visitor of the shop"]).templates
    header = templates.text(0)
    for cause in ("KeyError: 'region'", "OSError: gone"):
        templates.group(0, cause)
    stored = [header, f"{header} ⇒ KeyError: 'currency'"]
    assert TemplateMatcher(stored).match(templates).tolist() == [0, 1, -1]
    assert TemplateMatcher([header], masking=1).match(templates).tolist() == [0, 0, 0]


def test_a_profile_keeps_no_secret_of_a_request():
    log = log_of([f"{STAMP} INFO GET /hook?key=Swordfish 200 password=Marlin-4x2-Heron"])
    assert [usual.template for usual in Baseline.from_log(log).usual] == ["GET /hook 2xx password=<SECRET>"]


def test_the_slots_of_a_request_hold_its_path_and_status():
    assert log_of([access("/orders/7?a=b", 503)]).slots(0).rows() == [("/orders/7?a=b", "1.1", "503")]
