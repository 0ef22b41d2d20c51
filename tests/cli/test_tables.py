import csv
import io
import json

import polars as pl
import pytest

import logscope
from logscope.reports.tables import records
from logscope.testing import Clock

COLUMNS = ["source", "line", "lines", "time", "level", "template_id", "template", "message"]


def rows(result):
    assert result.status == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]


def test_templates_are_counted_commonest_first(run, app_log):
    listed = json.loads(run("templates", app_log, "--format", "json").out)

    assert [(row["count"], row["errors"], row["level"]) for row in listed] == [(300, 0, "info"), (1, 1, "error")]
    assert listed[0]["template"].startswith("served request <")


def test_templates_can_be_sorted_cut_and_filtered(run, app_log):
    rarest = run("templates", app_log, "--sort", "rarest", "--top", 1).out.splitlines()
    filtered = run("templates", app_log, "--filter", "level>=error").out.splitlines()

    assert len(rarest) == len(filtered) == 2
    assert "boom" in rarest[1]
    assert "100.0%" in filtered[1]


def test_jsonl_has_the_public_columns(run, app_log):
    [record] = rows(run("parse", app_log, "--filter", "status>=500"))

    assert list(record) == COLUMNS
    assert (record["line"], record["level"], record["time"]) == (201, "error", "2025-03-04T10:03:20.000000Z")


def test_text_holds_the_whole_trace(run, write):
    lines = ["2025-03-04T10:00:01Z ERROR pay failed", "x.Boom: no", "\tat x.A.run(A.java:9)"]

    assert [record["text"] for record in rows(run("parse", write("a.log", lines), "--text"))] == ["\n".join(lines)]


def test_every_format_holds_every_record_of_a_log_that_takes_several_batches(run, write):
    write("big.log", [f"2025-03-04T10:00:01Z INFO item {n}" for n in range(120_000)])
    for suffix, read in {"jsonl": pl.read_ndjson, "csv": pl.read_csv, "parquet": pl.read_parquet}.items():
        assert run("parse", "big.log", "-o", f"out.{suffix}").status == 0
        frame = read(f"out.{suffix}")

        assert frame.columns == COLUMNS
        assert frame["line"].to_list() == list(range(1, 120_001))


def test_an_empty_log_still_has_its_columns(run, write):
    write("empty.log", [])
    run("parse", "empty.log", "-o", "out.parquet")

    assert pl.read_parquet("out.parquet").columns == COLUMNS
    assert run("parse", "empty.log", "--format", "csv").out == ",".join(COLUMNS) + "\n"
    assert rows(run("query", "select count(*) as n from log", "empty.log", "--format", "jsonl")) == [{"n": 0}]


def test_csv_cells_stay_text_in_a_spreadsheet(run, write):
    messages = ["=1+1", "+SUM(A1)", "@cmd", "-2+3", 'plain, "quoted"']
    write("=a.log", [json.dumps({"time": "2025-03-04T10:00:01Z", "msg": message}) for message in messages])

    table = list(csv.DictReader(io.StringIO(run("parse", "=a.log", "--format", "csv").out)))

    assert [row["message"] for row in table] == ["'=1+1", "'+SUM(A1)", "'@cmd", "'-2+3", 'plain, "quoted"']
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in table for cell in row.values())


@pytest.fixture
def requests(write):
    records = [
        {"time": f"2025-03-04T10:00:0{n}Z", "msg": "done", "http": {"status": status}, "took": n, "source": "edge"}
        for n, status in enumerate([200, 200, 503])
    ]
    return write("requests.jsonl", map(json.dumps, records))


def query(run, sql, *arguments):
    return rows(run("query", sql, *arguments, "--format", "jsonl"))


def test_sql_sees_typed_fields(run, requests):
    sql = 'select "http.status" as status, sum(took) as took from log group by 1 order by 1'

    assert query(run, sql, requests) == [{"status": 200, "took": 1}, {"status": 503, "took": 2}]


def test_star_gives_columns_and_fields_and_a_clash_keeps_both(run, requests):
    [row] = query(run, "select * from log limit 1", requests)

    assert (row["source"], row["field.source"], row["http.status"]) == ("requests.jsonl", "edge", 200)
    assert query(run, 'select distinct "field.source" as s from log', requests) == [{"s": "edge"}]


def test_sql_compares_levels_times_and_text(run, app_log):
    sql = "select line from log where level = 'error' and time > '2025-03-04 10:01:00' and text like '%boom%'"

    assert query(run, sql, app_log) == [{"line": 201}]


def test_the_table_is_aligned_and_holds_no_control_characters(run, write):
    write("a.log", Clock().lines("INFO 注文 \x1b[2Jx\x07", "INFO abcdefgh"))

    out = run("query", "select message, line, text from log", "a.log").out

    assert not set(out) & {"\x1b", "\x07"}
    assert out.splitlines()[0].split() == ["message", "line", "text"]


@pytest.mark.parametrize(("sql", "message"), [("selec 1", "selec"), ("select tok from log", "took"), ("", "query")])
def test_a_bad_query_is_explained_in_a_line(run, requests, sql, message):
    result = run("query", sql, requests)

    assert (result.status, len(result.err.splitlines())) == (2, 1)
    assert message in result.err


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("1", "2", [1, 2]),
        ("1", "2.5", [1.0, 2.5]),
        ("-", "7", [None, 7]),
        ("5ms", "2s", [0.005, 2.0]),
        ("5ms", "2kb", ["5ms", "2kb"]),
        ("1.50", "slow", ["1.50", "slow"]),
        ("12", "007", ["12", "007"]),
    ],
)
def test_a_field_has_one_type_however_late_its_odd_value_comes(run, write, monkeypatch, early, late, expected):
    monkeypatch.setattr(records, "_BATCH_RECORDS", 2)
    write("a.log", Clock().lines(*[f"INFO done took={early}"] * 2, "INFO idle", "INFO idle", f"INFO done took={late}"))

    found = [row["took"] for row in query(run, "select took from log where line in (1, 3, 5)", "a.log")]

    assert repr(found) == repr([expected[0], None, expected[1]])


@pytest.mark.parametrize(
    "sql",
    [
        "select line from log limit 3 offset 99",
        "select line from log where status = 500 limit 1",
        "select line from (select * from log limit 120) as t where line > 110",
        "select line from log order by line desc limit 2",
        "select count(*) from log",
        "select count(*) from log where status = 200",
        "select count(*) from (select * from log limit 70) as t",
        "select count(*) from log a cross join log b",
        "select 1 as one from log",
        "select 1 as one from log where status = 500",
        "select a.line from log a join log b on a.line = b.line + 1 where b.status = 500",
        "select line from log where line = (select max(line) from log)",
        "select line from log where status > 200 union all select line from log where line < 3 order by line",
        "select line, row_number() over (order by line desc) as n from log where line > 45 and line < 55",
        "select line, sum(status) over (partition by level) as n from log",
        "select distinct level, status from log order by 1",
        "with few as (select * from log where line % 50 = 0) select count(*), min(status) from few",
    ],
)
def test_a_streamed_query_gives_what_the_whole_table_would(run, app_log, monkeypatch, sql):
    monkeypatch.setattr(records, "_BATCH_RECORDS", 50)
    log = logscope.read(app_log)
    whole = log.to_frame().hstack(log.fields(names=["status"]))

    found = [tuple(row.values()) for row in query(run, sql, app_log)]

    assert found == pl.SQLContext(log=whole).execute(sql, eager=True).rows()


@pytest.mark.parametrize(
    ("sql", "names"),
    [
        ("select level, count(*) from log group by 1 order by count(*)", ["level", "count(*)"]),
        ("select level, COUNT(*) from log group by 1 order by len desc", ["level", "COUNT(*)"]),
        ("select min(took),\n max(took  ) -- a, b\n, sum(took) as n from log", ["min(took)", "max(took )", "n"]),
        ('select count(*) n, max(took) "a, b", 1 one from log', ["n", "a, b", "one"]),
        ('select log.line, "http.status", took + took from log', ["line", "http.status", "took + took"]),
        ("select distinct took is distinct from 1, 'a, from' from log", ["took is distinct from 1", "'a, from'"]),
        ("with t as (select took, 1 as a from log) select 2 * a, *, -a from t", ["2 * a", "took", "a", "-a"]),
        ("select count(*) from log union all select count(*) from log", ["count(*)"]),
    ],
)
def test_a_column_is_named_as_it_is_written(run, requests, sql, names):
    assert list(query(run, sql, requests)[0]) == names


def test_route_and_duration_are_read_whatever_the_format(run, write):
    stamp, sql = "04/Mar/2025:10:00:01", "select route, duration_s from log order by source"
    write("a.log", [f'10.0.0.1 - - [{stamp} +0000] "GET /v2/orders/17?a=1 HTTP/1.1" 200 5 "-" "curl/8" 0.250'])
    write("b.log", [f'10.0.0.1:80 [{stamp}.830] in api/a 0/0/0/45/45 200 2 - - ---- 1/1/0/0/0 0/0 "PUT /a/9 HTTP/1.1"'])
    write("c.log", ['{"req":{"method":"GET","url":"/v1/orders/3"},"res":{"statusCode":200},"responseTime":40}'])
    write("d.log", ["2025-03-04T10:00:01Z INFO job finished in 1.5s", '2025-03-04T10:00:01Z INFO {"duration":62}'])

    assert [tuple(row.values()) for row in query(run, sql, "a.log", "b.log", "c.log", "d.log")] == [
        ("GET /v2/orders/:id", 0.25),
        ("PUT /a/:id", 0.045),
        ("GET /v1/orders/:id", 0.04),
        (None, 1.5),
        (None, None),
    ]


def test_a_field_called_route_keeps_its_name(run, write):
    write("a.log", Clock().lines("INFO done route=north"))

    assert query(run, "select route from log", "a.log") == [{"route": "north"}]


def test_a_field_too_rare_for_the_sample_is_found_by_name(run, write):
    write("a.log", Clock().lines("INFO ok", "INFO odd rare=3", *["INFO ok"] * 5000))

    assert query(run, "select line from log where rare = 3", "a.log") == [{"line": 2}]


def test_wide_characters_and_numbers_line_up(run, write):
    write("a.log", Clock().lines("INFO 注文 n=0.5", "INFO abcdefgh n=100"))

    assert run("query", "select message, n, line from log", "a.log").out.splitlines() == [
        "message           n  line",
        "注文 n=0.5      0.5     1",
        "abcdefgh n=100  100     2",
    ]


@pytest.mark.parametrize("format", ["text", "csv", "parquet"])
def test_a_closed_pipe_ends_a_long_query_quietly(shell, write, format):
    write("big.log", [f"2025-03-04T10:00:01Z INFO item {n * 7919 % 100_003}" for n in range(150_000)])

    result = shell(f"set -o pipefail; logscope query 'select * from log' big.log --format {format} | head -c 1")

    assert (result.status, result.err) == (141, "")


def test_a_field_keeps_its_type_when_the_filter_leaves_no_value_of_it(run, app_log):
    assert query(run, "select line from log where status >= 500", app_log, "--filter", "level=debug") == []
