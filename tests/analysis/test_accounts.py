"""An incident is told as suspect, cause, effect, impact, and what was ignored."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import jsonschema
import pytest
from markdown_it import MarkdownIt

import logscope
from logscope.analysis.findings import Finding, Suspect
from logscope.analysis.investigation import Investigation
from logscope.analysis.telling.teller import Teller
from logscope.reports.incidents import FORMATS
from logscope.reports.incidents.tail_events import Event
from logscope.reports.incidents.tail_text import event_text
from logscope.reports.render import render_report

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/report.schema.json").read_text())
START = datetime(2025, 3, 4, 10, tzinfo=UTC)
ONSET, END = 300, 360
STOCK = (Suspect("stock", "it died", 0.9),)
SLOT = re.compile(r"<(?:N|PATH|ID|IP|\*)>")


def at(second):
    return START + timedelta(seconds=second)


def plain(second, text):
    return f"{at(second).isoformat(timespec='milliseconds')} {text}"


def nginx(second, method, path, status, took):
    stamp = f"{at(second):%d/%b/%Y:%H:%M:%S +0000}"
    return f'10.0.0.9 - - [{stamp}] "{method} {path} HTTP/1.1" {status} 52 "-" "curl/8.1" {took:.3f}'


def haproxy(second, method, path, status, took):
    head = f"{at(second):%b %e %H:%M:%S} lb haproxy[7]: 10.0.0.9:5100 [{at(second):%d/%b/%Y:%H:%M:%S}.000] www app/a"
    ms = round(took * 1000)
    return f'{head} 0/0/0/{ms}/{ms} {status} 52 - - ---- 1/1/0/0/0 0/0 "{method} {path} HTTP/1.1"'


def pino(second, method, path, status, took):
    request = {"req": {"method": method, "url": path}, "res": {"statusCode": status}, "responseTime": took * 1000}
    return json.dumps({"level": 30, "time": int(at(second).timestamp() * 1000), **request, "msg": "request completed"})


def application(second, method, path, status, took):
    return plain(second, f"INFO {method} {path} {status} in {took * 1000:.0f} ms")


def traffic(layout, answer, stop=END, each_second=1):
    """Orders and checkouts. `answer` gives a request's status and duration during the outage."""
    return [
        (second, layout(second, method, path, *(second >= ONSET and answer(method, second)) or (200, 0.03)))
        for second in range(stop)
        for method, path in [("GET", f"/v2/orders/{second + 1000}"), ("POST", "/checkout")] * each_second
    ]


def checkouts_fail(method, second):
    return method == "POST" and second % 4 and (503, 0.01)


def write(folder, **logs):
    for name, lines in logs.items():
        (folder / f"{name}.log").write_text("".join(f"{text}\n" for _, text in sorted(lines, key=lambda row: row[0])))
    return logscope.read(folder)


def lines(text, seconds):
    return [(second, plain(second, text.replace("{n}", str(int(second))))) for second in seconds]


class Outage:
    """Flags all from one line on, so that these tests do not depend on the ranking."""

    name = "outage-signal"

    def __init__(self, matching, score):
        self._matching, self._score = matching, score

    def detect(self, view):
        record = next(iter(view.records(matching=self._matching)))
        title = f'"{record.template}"'
        yield Finding(record.id, self._score, f"{title}: not seen before", last=view.log.ids.stop - 1, title=title)


def scan(log, matching="fault", score=0.9, suspects=()):
    """The detector counts as a plugin's for the ranking, which keeps its score, and as built in for the telling."""
    teller, account = Teller(log, {Outage.name}), Teller.account

    def told(_, incident, span, diagnosis):
        return account(teller, replace(incident, suspects=suspects), span, diagnosis)

    with patch.object(Teller, "account", told):
        report = Investigation(log, [Outage(matching, score)], third_party={Outage.name}).update()
    return replace(report, incidents=tuple(replace(each, suspects=suspects) for each in report.incidents))


def impact(folder, **logs):
    log = write(folder, other=lines("ERROR a fault", (ONSET, END - 1)), **logs)
    return [each.text for each in scan(log).incidents[0].account.impact]


@pytest.mark.parametrize("layout", [nginx, haproxy, pino, application])
def test_impact_is_the_share_of_a_routes_requests_that_failed(tmp_path, layout):
    assert impact(tmp_path, web=traffic(layout, checkouts_fail)) == [
        "75% of POST /checkout failed with 503, usually none"
    ]


@pytest.mark.parametrize("layout", [nginx, haproxy, pino, application])
def test_impact_is_how_much_longer_a_route_took(tmp_path, layout):
    slow = traffic(layout, lambda method, second: method == "GET" and (200, 4.1))

    assert impact(tmp_path, web=slow) == ["GET /v2/orders/:id took 4.1 s, usually 30 ms"]


@pytest.mark.parametrize("layout", [nginx, haproxy])
def test_impact_is_that_requests_stopped(tmp_path, layout):
    assert impact(tmp_path, web=traffic(layout, checkouts_fail, stop=ONSET)) == [
        "no request was logged for 61 s, usually 122 in that time"
    ]


def test_nothing_is_said_of_requests_that_fare_as_before(tmp_path):
    always = [
        (second, nginx(second, "GET", "/report", 200 if second % 5 else 500, 2 if second % 7 == 0 else 0.1))
        for second in range(END)
    ]

    assert impact(tmp_path, web=always) == []


def test_nothing_is_called_usual_in_a_log_that_begins_with_the_outage(tmp_path):
    failing = [row for row in traffic(nginx, checkouts_fail) if row[0] >= ONSET]

    assert impact(tmp_path, web=failing) == ["75% of POST /checkout failed with 503"]


@pytest.mark.parametrize("in_one_file", [False, True])
def test_a_request_that_a_proxy_and_an_application_both_log_counts_once(tmp_path, in_one_file):
    proxy = traffic(lambda second, *rest: plain(second, 'INFO proxy "{} {} HTTP/1.1" {}'.format(*rest)), checkouts_fail)
    app = traffic(application, checkouts_fail)
    logs = {"both": proxy + app} if in_one_file else {"proxy": proxy, "app": app}
    log = write(tmp_path, other=lines("ERROR a fault", (ONSET, END - 1)), **logs)

    [failed] = scan(log).incidents[0].account.impact

    assert (failed.count, failed.requests) == (45, 60)


def test_impact_is_taken_where_users_see_it(tmp_path):
    retried = traffic(application, lambda method, second: method == "POST" and (500, 0.01))

    assert impact(tmp_path, app=retried, front=traffic(nginx, checkouts_fail)) == [
        "75% of POST /checkout failed with 503, usually none"
    ]


def test_a_sample_of_a_busy_log_is_said_to_be_one(tmp_path):
    busy = traffic(nginx, checkouts_fail, each_second=30)
    log = write(tmp_path, other=lines("ERROR a fault", (ONSET, END - 1)), web=busy)

    [failed] = scan(log).incidents[0].account.impact

    assert failed.count == 1350
    assert failed.requests == pytest.approx(1800, rel=0.05)
    assert failed.note.startswith("about ")


@pytest.fixture
def shop(tmp_path):
    def shop(cause="cannot open /var/lib/stock/17.db: No space left on device"):
        return write(
            tmp_path,
            stock=[
                *lines("INFO counted shelf {n}", range(ONSET)),
                *lines(f"FATAL {cause}", [ONSET]),
            ],
            cart=[
                *lines("INFO saved cart {n}", range(END)),
                *lines("ERROR coupon {n} has expired", range(5, END, 20)),
                *lines("ERROR dial tcp stock:7000: connect: connection refused", range(ONSET + 1, END)),
            ],
            web=traffic(nginx, checkouts_fail),
        )

    return shop


def first_screen(format, log, report):
    """What comes before the detectors' own reasons."""
    return re.split("## Evidence|<details>", render_report(format, log, report))[0]


def test_each_part_is_tied_to_its_line(shop):
    account = scan(shop(), "FATAL", suspects=STOCK).incidents[0].account

    told = [account.cause, *account.effects, *account.impact, *account.ignored.examples]
    assert re.fullmatch("stock [a-z ]+; 38% of requests failed", account.headline)
    assert [(Path(each.source).name, each.line, each.count, each.text) for each in told] == [
        ("stock.log", 301, 1, "cannot open /var/lib/stock/17.db: No space left on device"),
        ("cart.log", 318, 59, "dial tcp stock:7000: connect: connection refused"),
        ("web.log", 604, 45, "75% of POST /checkout failed with 503, usually none"),
        ("cart.log", 7, 18, "coupon 5 has expired"),
    ]


def test_a_callers_error_is_an_effect_even_if_it_is_the_line_to_read_first(shop):
    account = scan(shop(), "refused", suspects=STOCK).incidents[0].account

    assert "No space left" in account.cause.text
    assert "connection refused" in account.effects[0].text


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_unlikely_suspects_are_only_candidates_and_no_cause_is_claimed(shop, format):
    candidates = Suspect("stock", "it died", 0.45), Suspect("cart", "its calls fail", 0.3)
    log = shop()

    words = " ".join(first_screen(format, log, scan(log, "FATAL", suspects=candidates)).split())

    assert "the logs cannot tell where it began: perhaps in stock or cart" in words
    assert "stock (45%): it died" in words
    assert "cart (30%): its calls fail" in words
    assert not re.search(r"(?<![\w-])(suspect|cause|effect)\b", words)


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
@pytest.mark.parametrize("suspects", [(), (Suspect("cart", 'it logged 3 errors: "coupon <N> has expired"'),)])
def test_the_first_screen_has_no_slot_and_no_detector(shop, format, suspects):
    log = shop()

    shown = first_screen(format, log, scan(log, "FATAL", suspects=suspects)).replace("&lt;", "<").replace("&gt;", ">")

    assert not SLOT.search(shown)
    assert Outage.name not in shown
    assert not suspects or re.search(r"3 errors: \S+coupon \d+ has expired", " ".join(shown.split()))


def test_detectors_are_named_in_the_details(shop):
    log = shop()
    report = scan(log, "FATAL")

    assert all(Outage.name in render_report(format, log, report) for format in ("json", "markdown", "html"))
    assert Outage.name in render_report("text", log, report, verbose=True)
    jsonschema.validate(json.loads(render_report("json", log, report)), SCHEMA)


def test_a_long_cause_is_wrapped_whole(shop):
    cause = f"cannot start: {'while loading the next part of the index: ' * 7}No space left on device"
    log = shop(cause)

    text = render_report("text", log, scan(log, "FATAL"))

    assert f"cause {cause}" in " ".join(text.split())
    assert max(len(line) for line in text.splitlines() if ".log" not in line) <= 80


def test_a_terse_json_message_is_given_its_particulars(tmp_path):
    def record(second, level, message, **fields):
        return second, json.dumps({"time": at(second).isoformat(), "level": level, "msg": message, "pid": 7, **fields})

    rows = [record(second, "info", "tick") for second in range(END)]
    log = write(tmp_path, app=[*rows, record(ONSET, "error", "disk fault", volume="/dev/sdb1", token="Zq8vKx2mWp4Tn7")])

    assert scan(log).incidents[0].account.cause.text == "disk fault volume=/dev/sdb1"


def test_errors_that_follow_close_on_an_incident_are_not_called_routine(tmp_path):
    rows = [*lines("INFO saved cart {n}", range(900)), *lines("ERROR coupon {n} has expired", range(5, 900, 20))]
    log = write(tmp_path, cart=[*rows, *lines("WARN pool fault", [ONSET]), *lines("WARN slow call", [305, 306])])
    teller, onset = Teller(log, ()), int(at(ONSET).timestamp() * 1e6)
    with patch.object(Teller, "account", return_value=None) as asked:
        Investigation(log, [Outage("fault", 0.9)], third_party={Outage.name}).update()
    incident, _, diagnosis = asked.call_args.args

    account = teller.account(incident, (onset, onset), diagnosis)

    for ignored in (account.ignored, teller.routine(diagnosis)):
        assert [each.text for each in ignored.examples] == ["coupon 5 has expired"]


@pytest.mark.parametrize("score", [0, 0.3])
def test_a_healthy_log_says_so_and_what_was_ignored(tmp_path, score):
    rows = [*lines("INFO saved cart {n}", range(END)), *lines("ERROR coupon {n} has expired", range(5, END, 20))]
    log = write(tmp_path, cart=[*rows, *lines("WARN cache 7 was cold", [ONSET])])

    text = render_report("text", log, scan(log, "cold", score))

    verdict = re.search("^(No incidents: nothing went wrong|No sign of a failure)", text, re.MULTILINE)
    assert verdict.start() < text.index("routine") < text.index("coupon 5 has expired")
    assert not re.search(r"\b(suspect|cause)\b", text)


@pytest.mark.parametrize("format", FORMATS)
def test_a_secret_in_the_cause_is_masked(shop, format):
    log = shop("cannot open postgres://app:Swordfish@db/shop")
    report = scan(log, "refused", suspects=STOCK)

    assert "Swordfish" not in render_report(format, log, report)
    assert "Swordfish" in render_report(format, log, report, mask=False)


def test_a_routine_line_is_masked_though_only_the_line_above_names_its_secret(tmp_path):
    def record(second, text):
        return second, json.dumps({"log": f"{text}\n", "stream": "stdout", "time": at(second).isoformat()})

    rows = [record(second, f"INFO saved cart {second}") for second in range(END)]
    for second in range(5, END, 20):
        rows += [record(second, "INFO retrying with {'password':"), record(second, "'Swordfish'} failed with an error")]
    log = write(tmp_path, cart=rows)

    text = render_report("text", log, Investigation(log, []).update())

    assert "failed with an error" in text
    assert "Swordfish" not in text


def test_the_cause_stays_text(shop):
    log = shop("<img src=x onerror=alert(1)> `` **bold** [a](b) \x1b[2J\x1b]0;hi\a")
    report = scan(log, "FATAL")

    assert not re.search("<(img|a |strong>bold)", MarkdownIt().render(render_report("markdown", log, report)))
    assert "<img" not in render_report("html", log, report)
    assert "\x1b" not in render_report("text", log, report)


def test_a_tail_quotes_real_lines_and_gives_the_impact_as_it_closes(shop):
    log = shop()
    incident = scan(log, "FATAL").incidents[0]
    joined = replace(incident.findings[0], reason=f"{incident.findings[0].title} came again")

    opened, also, closed = (
        event_text(event, log, mask=True, width=80)
        for event in (
            Event("open", incident),
            Event("update", incident, "joined", joined=joined),
            Event("close", incident, "ended"),
        )
    )

    assert not SLOT.search(opened + also)
    assert "17.db" in also
    assert "75% of POST /checkout failed" in closed
