import gzip
import json
import re

import platformdirs
import pytest

import logscope
from logscope.config import load_settings
from logscope.parsing.documents.splitter import DocumentSplitter
from logscope.pipeline import open_log
from logscope.store.marks import Mark, load_marks, remove_mark, save_mark

START = 1741082400  # 2025-03-04T10:00:00Z
EVENTS = [(0, "INFO", "basket saved"), (1, "ERROR", "ledger write lost")]
EXPECTED = [("10:00:00", "info", "basket saved"), ("10:00:01", "error", "ledger write lost")]


def iso(second):
    return f"2025-03-04T10:{second // 60:02}:{second % 60:02}Z"


def nanos(second):
    return str((START + second) * 10**9)


def attributes(**values):
    return [{"key": key, "value": value} for key, value in values.items()]


def otlp(events):
    records = [
        {
            "timeUnixNano": "0",
            "observedTimeUnixNano": nanos(s),
            "severityNumber": {"INFO": 9, "ERROR": 17}[level],
            "body": {"stringValue": text},
            "attributes": attributes(tries={"intValue": "3"}),
        }
        for s, level, text in events
    ]
    resource = {"attributes": attributes(app={"stringValue": "web"})}
    return {"resourceLogs": [{"resource": resource, "scopeLogs": [{"scope": {"name": "s"}, "logRecords": records}]}]}


def plain(events):
    return [{"time": iso(s), "level": level, "message": text, "app": "web"} for s, level, text in events]


def splunk(events):
    return [{"_raw": text, "_time": iso(s), "log_level": level, "app": "web"} for s, level, text in events]


def hits(events):
    return [{"_index": "logs", "_id": "a", "_source": each, "sort": [1]} for each in plain(events)]


def insights(events):
    rows = [
        {"@timestamp": f"2025-03-04 10:00:0{s}.000", "@message": text, "level": level, "app": "web", "@ptr": "Cm"}
        for s, level, text in events
    ]
    results = [[{"field": name, "value": value} for name, value in row.items()] for row in rows]
    return {"results": results, "statistics": {"recordsMatched": 2.0}, "status": "Complete"}


def loki(events):
    streams = [{"stream": {"app": "web", "level": level}, "values": [[nanos(s), text]]} for s, level, text in events]
    return {"status": "success", "data": {"resultType": "streams", "result": streams, "stats": {"summary": {}}}}


DOCUMENTS = {
    "list": plain,
    "gcloud": lambda events: [
        {"severity": level, "timestamp": iso(s), "app": "web"}
        | ({"jsonPayload": {"message": text}} if s else {"textPayload": text})
        for s, level, text in events
    ],
    "subscription": lambda events: {
        "messageType": "DATA_MESSAGE",
        "app": "web",
        "subscriptionFilters": ["all"],
        "logEvents": [{"timestamp": (START + s) * 1000, "message": t, "level": level} for s, level, t in events],
    },
    "insights": insights,
    "otlp": otlp,
    "elasticsearch": lambda events: {
        "took": 3,
        "hits": {"total": {"value": 2, "relation": "eq"}, "hits": hits(events)},
    },
    "splunk": lambda events: {"messages": [{"type": "INFO", "text": "hint"}], "results": splunk(events)},
    "rows": lambda events: {"fields": list(splunk(events)[0]), "rows": [list(r.values()) for r in splunk(events)]},
    "loki": loki,
    "datadog": lambda events: {
        "data": [
            {"id": "a", "attributes": {"timestamp": iso(s), "status": level, "message": text, "app": "web"}}
            for s, level, text in events
        ]
    },
    "columns": lambda events: {
        "fields": list(splunk(events)[0]),
        "columns": [*zip(*(row.values() for row in splunk(events)), strict=True)],
    },
    "grafana": lambda events: [
        {"line": text, "timestamp": nanos(s), "fields": {"detected_level": level}, "app": "web"}
        for s, level, text in events
    ],
    "graylog": lambda events: {"messages": [{"message": each, "index": "a"} for each in plain(events)]},
    "Get-WinEvent": lambda events: [
        {"Level": 4 - 2 * s, "TimeCreated": iso(s), "LevelDisplayName": "Stufe", "Message": text, "app": "web"}
        for s, _, text in events
    ],
    "Get-EventLog": lambda events: [
        {"EntryType": 4 - 3 * s, "TimeGenerated": f"/Date({START + s}000)/", "Message": text, "app": "web"}
        for s, _, text in events
    ],
    "unknown names": lambda events: {
        "value": [{"seenAt": iso(s), "level": level, "message": text, "app": "web"} for s, level, text in events]
    },
}


def read(tmp_path, text, **options):
    path = tmp_path / "export.json"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return logscope.read(path, **{"timezone": "Asia/Tokyo"} | options)


def story(log):
    return [(f"{record.time:%H:%M:%S}", record.level, record.message) for record in log.records()]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("events", [EVENTS, EVENTS[::-1]])
@pytest.mark.parametrize("service", DOCUMENTS)
def test_each_entry_is_a_dated_record_with_its_fields(tmp_path, service, events, indent):
    log = read(tmp_path, json.dumps(DOCUMENTS[service](events), indent=indent))
    assert story(log) == EXPECTED
    assert log.fields(names=["app"])["app"].to_list() == ["web", "web"]
    assert not log.notices


@pytest.mark.parametrize("service", DOCUMENTS)
def test_documents_one_a_line(tmp_path, service):
    pages = [{"events": []}, *(DOCUMENTS[service]([event]) for event in EVENTS)]
    log = read(tmp_path, gzip.compress("\n".join(map(json.dumps, pages)).encode()))
    assert story(log) == EXPECTED
    assert log.columns().line.tolist() == [2, 3]


ONE_A_LINE = {
    "elasticsearch": hits(EVENTS),
    "opentelemetry in elasticsearch": [
        {"_source": {"@timestamp": iso(s), "severity_text": level, "body": {"text": text}}} for s, level, text in EVENTS
    ],
    "splunk": [*({"preview": False, "result": each} for each in splunk(EVENTS)), {"preview": False, "lastrow": True}],
    "splunk's collector": [{"time": START + s, "event": {"level": lv, "message": text}} for s, lv, text in EVENTS],
    "logcli": [{"labels": {"level": level}, "line": text, "timestamp": iso(s)} for s, level, text in EVENTS],
    "datadog's archive": [{"date": iso(s), "status": level, "message": text} for s, level, text in EVENTS],
}


@pytest.mark.parametrize("service", ONE_A_LINE)
def test_search_results_one_a_line(tmp_path, service):
    assert story(read(tmp_path, "\n".join(map(json.dumps, ONE_A_LINE[service])))) == EXPECTED


@pytest.mark.parametrize("size", [1, 7, 100])
@pytest.mark.parametrize("service", DOCUMENTS)
def test_how_the_text_arrives_makes_no_difference(service, size):
    data = json.dumps(DOCUMENTS[service]([(0, "INFO", 'naïve \\ "€" {['), *EVENTS]), ensure_ascii=False).encode()
    splitter = DocumentSplitter()
    pieces = [splitter.rewrite(data[at : at + size], False) for at in range(0, len(data), size)]
    assert b"".join(pieces) + splitter.rewrite(b"", True) == DocumentSplitter().rewrite(data, True)


def test_an_entry_has_the_line_on_which_it_begins(tmp_path):
    text = json.dumps(otlp(EVENTS), indent=1)
    starts = [number for number, line in enumerate(text.splitlines()) if '"timeUnixNano"' in line]
    log = read(tmp_path, text.encode("utf-16"))
    assert log.columns().line.tolist() == starts
    assert log.fields(names=["tries"])["tries"].to_list() == [3, 3]


def test_cloudtrail_tells_what_was_done_and_what_was_refused(tmp_path):
    done = {"eventTime": iso(0), "eventName": "GetObject", "resources": [{"ARN": "a"}]}
    refused = {"eventTime": iso(1), "eventName": "PutObject", "errorCode": "AccessDenied", "errorMessage": "No"}
    assert story(read(tmp_path, json.dumps({"Records": [refused, done]}))) == [
        ("10:00:00", None, "GetObject"),
        ("10:00:01", "error", "PutObject: AccessDenied: No"),
    ]


def test_a_tab_or_a_colour_in_a_nested_value_costs_no_field(tmp_path):
    payload = {"message": "\x1b[31msave failed\x1b[0m\njava.io.IOException: gone\n\tat shop.Db.put(Db.java:3)", "n": 3}
    log = read(tmp_path, json.dumps([{"timestamp": iso(0), "jsonPayload": payload}]))
    assert (log.record(0).message, log.exceptions()["message"][0]) == ("save failed", "gone")
    assert log.fields(names=["jsonPayload.n"]).item() == 3


def test_gclouds_requests_and_audit_entries(tmp_path):
    request = {"requestMethod": "GET", "requestUrl": "/cart", "status": 503}
    audit = {"methodName": "storage.get", "status": {"code": 7, "message": "denied"}}
    entries = [{"timestamp": iso(0), "httpRequest": request}, {"timestamp": iso(1), "protoPayload": audit}]
    first, second = read(tmp_path, json.dumps(entries)).records()
    assert (first.level, first.message, second.message) == ("error", "GET /cart 503", "storage.get: denied")


@pytest.mark.parametrize(
    "line",
    [
        {"items": plain(EVENTS), "time": iso(5), "msg": "batch sent"},
        {"msg": "batch sent", "items": plain(EVENTS)},
        {"user": "a", "items": [{"id": 1}, {"id": 2}]},
        {"created": iso(5), "items": [{"created": iso(1), "id": 1}]},
        {"items": []},
        ["tag", START, {"message": "up"}],
    ],
)
def test_a_log_line_that_holds_a_list_stays_as_it_is(tmp_path, line):
    assert read(tmp_path, f"{json.dumps(line)}\n" * 2).texts().to_list() == [json.dumps(line)] * 2


def test_a_line_of_any_length_loses_no_entry(tmp_path):
    entries = [{"timestamp": START + n, "message": "x" * 9000} for n in range(2000)]
    log = read(tmp_path, json.dumps({"events": entries}))
    assert (len(log), log.notices) == (2000, [])


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("service", ["list", "otlp", "loki", "elasticsearch"])
def test_a_cut_document_loses_nothing_before_the_cut(tmp_path, service, indent):
    text = json.dumps(DOCUMENTS[service]([*EVENTS, (2, "INFO", "the last one")]), indent=indent)
    log = read(tmp_path, text[: text.index("last one")])
    assert [(each.level, each.message) for each in log.records()[:2]] == [each[1:] for each in EXPECTED]
    assert re.search("cut short", log.notices[0].text)


def test_entries_after_damage_and_text_after_a_document_are_read(tmp_path):
    first, second = map(json.dumps, plain(EVENTS))
    log = read(tmp_path, f'[{first},{{"time": oops}},{second}]\n[2025-03-04T10:00:02Z] WARN rate limit reached\n')
    assert {"basket saved", "ledger write lost", "rate limit reached"} <= set(log.messages())


def test_a_followed_file_of_documents(tmp_path):
    path = tmp_path / "collector.json"
    path.write_text(json.dumps(otlp(EVENTS[:1])) + "\n")
    loader = open_log([path], load_settings(), follow=True)
    assert len(loader.load()) == 1
    with path.open("a") as file:
        file.write(json.dumps(otlp(EVENTS[1:])) + "\n")
    assert story(loader.load()) == EXPECTED
    assert loader.log.columns().line.tolist() == [1, 2]
    loader.close()


def test_the_command_pasted_above_a_document(tmp_path):
    log = read(tmp_path, "$ gcloud logging read\n" + json.dumps(plain(EVENTS), indent=1))
    assert log.to_frame().select("line", "message").rows() == [
        (1, "$ gcloud logging read"),
        (3, "basket saved"),
        (9, "ledger write lost"),
    ]


def test_each_entry_of_one_line_can_be_marked(tmp_path):
    log = read(tmp_path, json.dumps(plain(EVENTS)))
    save_mark(log, Mark(1, 1, "here"))
    assert load_marks(log) == [Mark(1, 1, "here")]


def test_a_mark_stored_by_the_first_release_finds_its_entry(tmp_path):
    anchor = {"place": "b65063f63dd4680dfef3ee57", "line": 6, "digest": "576b2058f37153201427c61d"}
    stored = platformdirs.user_data_path("logscope") / "notes" / anchor["place"] / "6-ea25e64fa8b35d81769292e4.json"
    stored.parent.mkdir(parents=True)
    stored.write_text(json.dumps({"version": 1, "first": anchor, "last": anchor, "note": "here"}))
    log = read(tmp_path, json.dumps([{"time": iso(0), "message": "up"}, {"time": iso(1), "message": "down"}], indent=2))
    assert load_marks(log) == [Mark(1, 1, "here")]
    remove_mark(log, Mark(1, 1, "here"))
    assert load_marks(log) == []
