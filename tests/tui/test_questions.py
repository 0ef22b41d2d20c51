import json
import re
import threading

import pytest

from logscope.store.log import Log

SMALL = (80, 24)
DETECTOR = """
from logscope.api import Finding, hookimpl

class Outage:
    name = "outage"

    def detect(self, view):
        if ids := [record.id for record in view.records(":.503}")]:
            yield Finding(ids[0], 0.9, "checkouts fail", first=ids[0], last=ids[-1], standalone=True)

@hookimpl
def logscope_detectors():
    return [Outage()]
"""


@pytest.fixture
def outage(write):
    """A proxy and an application log the same requests. From 10:05:00 to 10:06:00, checkouts are slow and fail."""
    edge, api = [], []
    for second in range(600):
        method, path = ("POST", "/v1/checkout") if second % 3 == 0 else ("GET", f"/v1/items/{second}")
        failed = 300 <= second <= 360 and method == "POST"
        status, took = (503, 4000 + second) if failed else (200, 10 + second % 40)
        stamp = f"04/Mar/2025:10:{second // 60:02}:{second % 60:02} +0000"
        request = f'"{method} {path} HTTP/1.1" {status} {100 + second} "-" "curl/8" {(took + 2) / 1000:.3f}'
        edge.append(f"10.0.0.{second % 4} - - [{stamp}] {request}")
        fields = {"req": {"method": method, "url": path}, "res": {"statusCode": status}, "responseTime": took}
        api.append(json.dumps({"time": 1741082400_000 + 1000 * second, "msg": "request completed", **fields}))
    return write("edge.log", *edge), write("api.log", *api)


@pytest.fixture
def options(tmp_path):
    (tmp_path / "outage.py").write_text(DETECTOR)
    return {"plugin": (str(tmp_path / "outage.py"),), "detector": ("outage",)}


@pytest.fixture
def opened(view, outage, options):
    return lambda size=SMALL: view(*outage, size=size, **options)


@pytest.fixture
def gate(monkeypatch):
    """Reading the field `client` waits until this is set."""
    gate, read = threading.Event(), Log.field_texts

    def waiting(log, ids, names):
        if names == ["client"]:
            gate.wait()
        return read(log, ids, names)

    monkeypatch.setattr(Log, "field_texts", waiting)
    yield gate
    gate.set()


def row(user, *words):
    """The cells of the first line that holds all the words."""
    line = next(line for line in user.lines if all(word in line for word in words))
    return re.split(r"  +", line.strip(" ›"))


async def pick(user, key, field):
    await user.press(key)
    await user.enter(f"/{field}")
    await user.press("enter")


async def test_one_key_gives_the_p95_of_each_route_during_the_incident(opened):
    async with opened() as user:
        await user.press("B")

        assert "Incident 1 10:05:00–10:06:00" in user.lines[1]
        assert row(user, "route", "count") == ["source", "route", "count", "/min errors", "p50", "↓p95", "p99"]
        assert row(user, "edge", "POST")[1:] == ["POST /v1/checkout", "21", "21", "100%", "4.33 s", "4.36 s", "4.36 s"]
        assert row(user, "api", "GET")[1:] == ["GET /v1/items/:id", "40", "39", "·", "34 ms", "48 ms", "49 ms"]

        await user.press("tab")
        assert row(user, "edge", "POST")[2:5] == ["200", "20", "10%"]


async def test_the_sources_without_durations_are_named(view, write):
    timed = write("api.log", *(f"{n} INFO GET /cart 200 took {n}ms" for n in range(30)))
    untimed = write("edge.log", *(f"{n} INFO GET /cart 200" for n in range(30)))
    async with view(timed, untimed, size=(80, 24)) as user:
        await user.press("B")
        assert row(user, "No durations") == ["No durations found in edge"]


async def test_an_incident_that_is_found_later_becomes_a_scope(view, write):
    async with view(write("a.log", "0 INFO started"), tail=True) as user:
        await user.press("B")
        assert user.lines[1].split() == ["Whole", "log"]

        write("a.log", "1 WARN pool exhausted", "2 INFO waiting")
        await user.sees("Incident 1  Whole log")
        await user.press("tab")
        assert "Incident 1 10:00:01" in user.lines[1] and "pool exhausted" in user.screen


async def test_a_route_filters_the_log_and_leads_to_its_slowest_request(opened):
    async with opened() as user:
        await user.press("B")
        await user.press("o")
        assert "10:06:00" in user.cursor and "503" in user.cursor

        await user.press("B")
        await user.press("enter")
        assert "source=edge.log and route=POST /v1/checkout" in user.screen and "200 shown" in user.screen

        await user.press("B")
        assert "Incident 1, filtered" in user.lines[1] and "1 value in 21 records" in user.lines[0]


async def test_any_field_can_be_grouped_by_measured_sorted_and_seen_over_time(opened):
    async with opened((120, 30)) as user:
        await user.press("B tab")
        await pick(user, "f", "status")
        await pick(user, "m", "bytes")
        assert "Percentiles of bytes by status" in user.lines[0]
        assert row(user, "503", "100%")[4:8] == ["430 B", "457 B", "460 B", "460 B"]

        await user.press("s s t")
        assert "Errors by status" in user.lines[0]
        assert re.search(r"503 +20/min ·{20,}█+[^·]*·{20,}", user.cursor)


async def test_top_values_are_counted_and_one_key_shows_or_hides_one(opened):
    async with opened() as user:
        await pick(user, "%", "status")
        assert "Top values of status  2 values in 600 records" in user.lines[0]
        assert row(user, "200")[:2] == ["200", "579"]

        await user.press("j enter")
        assert "status=503" in user.screen and "21 shown" in user.screen

        await user.press("backspace %")
        await user.press("enter")
        await user.press("X")
        assert "!status=200" in user.screen and "621 shown" in user.screen


async def test_a_field_that_is_typed_before_the_list_is_ready_is_found_in_it(opened, monkeypatch):
    monkeypatch.setattr("logscope.tui.state.jobs.TYPE_AHEAD_SECONDS", 0)
    async with opened() as user:
        await user.press("% / d u r enter enter")
        await user.sees("Distribution of duration")


async def test_amounts_are_shown_in_ranges_which_filter_too(opened):
    async with opened() as user:
        await pick(user, "%", "duration")
        assert "p50 31 ms  p95 50 ms  p99 4.34 s  max 4.36 s" in user.screen

        await user.press("G")
        assert row(user, "›")[:2] == ["2 s to 5 s", "42"]
        await user.press("enter")
        assert "duration>=2s and duration<5s" in user.screen and "42 shown" in user.screen


async def test_a_question_is_about_the_selection_or_else_the_filtered_records(opened):
    async with opened() as user:
        await user.enter("&source=api")
        await user.enter(";select count(*) from log")
        assert user.cursor.split() == ["›", "600"] and user.lines[3].strip() == "count(*)"

        await user.press("q g v j j")
        await user.enter(";select count(*) from log")
        assert "Selection" in user.lines[1] and user.cursor.split() == ["›", "3"]

        await user.press("shift+tab")
        assert user.cursor.split() == ["›", "1200"]


@pytest.mark.parametrize(
    ("sql", "place"),
    [
        ("select path from log where bytes = 142", "edge.log:43"),
        ("select * from log where bytes = 142", "edge.log:43"),
        ("select L.path from log as L where L.bytes = 142", "edge.log:43"),
        ("select status, count(*) from log group by 1 order by 2 limit 1", "edge.log:301"),
        ("select max(bytes) from log where status = 503", "edge.log:301"),
        ("select source, line from (select * from log where bytes = 142) as t", "edge.log:43"),
    ],
)
async def test_a_row_of_sql_leads_to_its_record(opened, sql, place):
    async with opened() as user:
        await user.enter(f";{sql}")
        assert "SQL  1 row " in user.lines[0] and "(record)" not in user.screen
        await user.press("enter")

        assert place in user.lines[-1]


async def test_the_rows_and_the_history_are_kept_for_the_next_visit(opened):
    async with opened() as user:
        await user.enter(";select bytes from log where status = 503")
        await user.press("j j enter")
        await user.press("; up")
        assert ";select bytes from log where status = 503" in user.lines[-1]

        await user.press("escape")
        assert user.cursor.split() == ["›", "406"]


async def test_tab_completes_columns_keywords_and_values(opened):
    async with opened((120, 24)) as user:
        await user.press(";")
        for typed in ("s", " req.u", " f", " wh", " sou", " = 'e"):
            user._send([*typed, "tab"])
            await user.settle()
        assert """;select "req.url" from log where source = 'edge.log' """ in user.lines[-1]

        await user.press("ctrl+u s tab")
        user._send([*" res", "tab", "tab"])
        await user.settle()
        assert f";select {user.lines[-2].split()[1]} " in user.lines[-1]


@pytest.mark.parametrize(
    ("sql", "error"),
    [
        ("select nothing from log", "Columns include"),
        ("select * from logs", "The table is called log"),
        ("selec", "Cannot run the query"),
        ("select * from read_csv('edge.log')", "reads only the table log"),
        (
            "select * from log where line in (select 1 from \"READ_JSON\" /* x */ ('api.log'))",
            "reads only the table log",
        ),
        ("select count(*) from log a, log b", "a join takes at most"),
    ],
)
async def test_a_refused_query_stays_in_the_prompt(opened, monkeypatch, sql, error):
    monkeypatch.setattr("logscope.reports.tables.short_query._MOST_JOINED", 1000)
    async with opened((200, 24)) as user:
        await user.enter(f";{sql}")

        assert error in user.screen and sql in user.lines[-1]


@pytest.mark.parametrize("keys", [";select client from log", "%"])
async def test_a_question_runs_on_while_the_log_is_read_and_can_be_cancelled(opened, gate, keys):
    async def ask():
        if keys == "%":
            await user.press("%")
            await user.enter("/client")
        user._send([*keys.strip("%"), "enter"])
        await user.sees("esc cancels")

    async with opened() as user:
        await ask()
        await user.press("escape")
        assert "Cancelled." in user.screen

        await user.press("q")
        await ask()
        user._send(["q", "g", "j"])
        await user.until(lambda: re.search(r"\.log:1 ", user.lines[-1]) and user.app.jobs.is_running("question"))
        gate.set()
        await user.sees("The answer is ready")


async def test_log_text_stays_text_and_any_log_can_be_asked(view, write):
    lines = ['user="[bold]a\\u001b[2J 注文" n=1e308', "user= n=-1e308", "user=x' n=n/a", "plain"]
    for path in (write("odd.log", *lines), write("one.log", "0 INFO alone")):
        async with view(path, size=(30, 8)) as user:
            for keys in ("B t s m", "enter", "q % G", "enter", "r", "enter", "backspace ;", "up enter", "l l"):
                for key in keys.split():
                    await user.press(key)
                assert "\x1b" not in user.screen
    async with view("odd.log") as user:
        await pick(user, "%", "user")
        assert "3 values in 3 records" in user.lines[0] and "[bold]a" in user.screen


@pytest.mark.parametrize(
    "keys",
    [
        pytest.param("B", id="breakdown"),
        pytest.param("D B tab t", id="over-time-light"),
        pytest.param("%", id="fields"),
        pytest.param("% j enter", id="distribution"),
        pytest.param("D % enter", id="values-light"),
        pytest.param("; s tab", id="sql-prompt"),
        pytest.param("; up up enter", id="sql-rows"),
    ],
)
def test_screen(snap_compare, make_app, as_user, outage, options, keys):
    async def reach(pilot):
        user = as_user(pilot)
        await user.opened()
        for key in keys.split():
            await user.press(key)

    assert snap_compare(make_app(*outage, **options), terminal_size=SMALL, run_before=reach)
