"""Marking the cause, and retitling, splitting, merging and dismissing incidents: in the viewer, and in what follows."""

import json
import os
import shutil
from pathlib import Path

import jsonschema
import pytest

import logscope
from logscope.reports.incidents.rows import account_rows

PLUGIN = str(Path(__file__).with_name("planted_failures.py"))
FAILURES = {"plugin": (PLUGIN,), "detector": ("failures",)}
SMALL = {"size": (80, 24), **FAILURES}
SCAN = ("scan", "--plugin", PLUGIN, "--detector", "failures")
SCHEMA = json.loads((Path(__file__).parents[2] / "docs/report.schema.json").read_text())


@pytest.fixture
def logs(write):
    """A deploy of cart at 10:04:41, errors in web from 10:05:00 to 10:05:38, and one in cart at 10:15:01."""
    web = [
        f"{second} ERROR {'checkout' if second < 320 else 'search'} failed"
        if 300 <= second < 340
        else f"{second} INFO served page {second}"
        for second in range(0, 1200, 2)
    ]
    cart = [f"{second} INFO priced basket {second}" for second in range(1, 1200, 4)]
    cart[70] = "281 INFO loaded config pool=0 password=hunter2secret"
    cart[225] = "901 WARN receipt delayed"
    return write("web.log", *web), write("cart.log", *cart)


def scanned(*paths, **options):
    return logscope.scan(*paths, **FAILURES, **options)


def told(report):
    return [(each.severity, each.source, each.line, each.by_user) for each in report.incidents]


FOUND = [("high", "web.log", 151, ()), ("medium", "cart.log", 226, ())]


async def mark_the_deploy(user):
    await user.enter(":cart.log:71")
    await user.press("K")


def stored():
    return sorted(Path("data/logscope/conclusions").rglob("*.json"))


async def test_the_marked_cause_leads_the_viewer_the_reports_and_a_later_visit(view, logs, run):
    assert told(scanned(*logs)) == FOUND
    async with view(*logs, **SMALL) as user:
        await mark_the_deploy(user)
        assert "CAUSE loaded config" in user.cursor and "your cause  loaded config" in user.screen
        await user.press("R enter")
    header = Path("logscope-report.html").read_text().partition("</header>")[0]
    assert "It began in cart" in header and "loaded config" in header
    async with view(*logs, **SMALL) as user:
        assert "CAUSE loaded config" in user.cursor and "It began in cart" in user.screen

    first = scanned(*logs).incidents[0]
    assert (first.source, first.line, first.suspects[0].name) == ("cart.log", 71, "cart")
    assert first.account.effects[0].text == "checkout failed"
    for format in ("text", "markdown", "html", "github"):
        out = run(*SCAN, "--format", format, *logs).out
        assert "It began in cart" in out and "your cause" in out and "the cause; the rest is logscope" in out
        assert "hunter2secret" not in out
    data = json.loads(run(*SCAN, "--format", "json", *logs).out)
    jsonschema.validate(data, SCHEMA)
    assert data["incidents"][0]["by_user"] == ["cause"] and data["incidents"][0]["account"]["cause"]["line"] == 71
    assert told(scanned(*logs, conclusions=False)) == FOUND


@pytest.fixture
def outage(write):
    """db dies at 10:05:00, and from then on web cannot reach it."""
    web = [f"{n} INFO served page {n}" if n < 300 else f"{n} ERROR call to db:5432 timed out" for n in range(0, 400, 2)]
    web += ['400 INFO "GET /cart HTTP/1.1" 503 0', "401 ERROR template cart.html is missing"]
    db = [*(f"{n} INFO stored order {n}" for n in range(1, 300, 2)), "300 FATAL out of memory, aborting"]
    return write("web.log", *web), write("db.log", *db)


async def suspects_after_marking(view, paths, place):
    options = {"plugin": (str(Path(__file__).with_name("planted_outage.py")),), "detector": ("outage",)}
    before = logscope.scan(*paths, **options).incidents[0].suspects
    async with view(*paths, size=(80, 24), **options) as user:
        await user.enter(f":{place}")
        await user.press("K")
    return before, logscope.scan(*paths, **options).incidents[0]


@pytest.mark.parametrize("place", ["db.log:151", "web.log:151", "web.log:170", "web.log:201"])
async def test_marking_a_quoted_line_or_a_failed_call_or_request_keeps_the_suspects(view, outage, place):
    before, after = await suspects_after_marking(view, outage, place)
    assert before[0].name == "db" and after.suspects == before and after.by_user == ("cause",)


async def test_marking_the_own_error_of_another_service_makes_it_the_users_suspect(view, outage):
    _, after = await suspects_after_marking(view, outage, "web.log:202")
    assert [each.text[:16] for each in account_rows(after) if each.label == "suspect"] == ["web: your choice"]


async def test_the_hint_after_marking_leads_to_a_title_and_the_next_command_is_quoted(view, logs):
    async with view(*logs, size=(160, 24), **FAILURES) as user:
        await mark_the_deploy(user)
        assert "A then t for a title" in user.screen
        await user.press("A")
        await user.enter("tPool of zero")
        assert "Pool of zero" in user.cursor
        await user.press("e ctrl+u")
        await user.enter("my cases")
        assert "logscope train 'my cases' --method" in user.screen


@pytest.mark.parametrize("page", ["A", "i"])
async def test_a_listed_title_is_the_same_whether_chosen_or_not(view, logs, page):
    async with view(*logs, **SMALL) as user:
        await mark_the_deploy(user)
        await user.press(page)
        chosen = user.cursor[1:]
        await user.press("G")
        assert user.cursor[1:] != chosen and chosen in user.screen


async def test_another_cause_replaces_it_and_the_same_key_undoes_it(view, logs):
    async with view(*logs, **SMALL) as user:
        await mark_the_deploy(user)
        await user.press("j K")
        assert len(stored()) == 1 and "CAUSE" in user.cursor and user.screen.count("CAUSE") == 1
        await user.press("K")
        assert "Undone: cause" in user.screen and "CAUSE" not in user.screen
    assert not stored() and told(scanned(*logs)) == FOUND


async def test_a_line_inside_a_trace_can_be_the_cause(view, write):
    write(
        "app.log", "0 INFO up", "1 ERROR pay failed", "x.Timeout: no pool", "\tat x.Pool.take(Pool.java:9)", "2 INFO up"
    )
    async with view("app.log", **SMALL) as user:
        await user.enter(":4")
        await user.press("K")
    cause = scanned("app.log").incidents[0].account.cause
    assert (cause.line, cause.text) == (4, "at x.Pool.take(Pool.java:9)")


async def test_a_cause_in_a_log_that_looks_healthy_makes_an_incident(view, write, run):
    write("app.log", "0 INFO up", "1 INFO flag rounding=off", "2 INFO served")
    async with view("app.log", **SMALL) as user:
        await user.press("A")
        assert "press K on the line" in user.screen
        await user.press("q g j K A")
        await user.enter("tPrices were rounded wrongly")
    (incident,) = scanned("app.log").incidents
    assert (incident.headline, incident.line, incident.severity) == ("Prices were rounded wrongly", 2, "medium")
    assert run(*SCAN, "--fail-on", "medium", "app.log").status == 1


async def test_a_title_puts_its_incident_first_stays_text_and_can_be_undone(view, logs):
    title = "[bold]<b>Slow</b> @all token=abcdef123456"
    async with view(*logs, **SMALL) as user:
        await user.press("A j")
        await user.enter(f"t{title}")
        assert user.cursor.startswith("› 1  medium") and title in user.screen
        assert [(each.title == title, each.line) for each in scanned(*logs).incidents] == [(True, 226), (False, 151)]
        await user.press("R enter")
        html = Path("logscope-report.html").read_text()
        assert "&lt;b&gt;Slow" in html and "abcdef123456" not in html and "Your conclusion comes first" in html
        await user.press("backspace")
        assert user.cursor.startswith("› 2  medium")
    assert told(scanned(*logs)) == FOUND


async def test_the_user_can_name_a_suspect_that_left_no_log(view, logs):
    async with view(*logs, **SMALL) as user:
        await user.press("A")
        await user.enter("wDNS.internal")
        assert "It began in dns" in user.cursor
    first = scanned(*logs).incidents[0]
    assert [each.name for each in first.suspects] == ["dns"] and first.account.cause is None
    assert first.account.sign.line == 151


async def test_split_and_merge_and_undoing_each(view, logs):
    async with view(*logs, **SMALL) as user:
        await user.press("A s")
        while "search failed" not in user.cursor:
            await user.press("j")
        await user.press("enter")
        early, late, _ = scanned(*logs).incidents
        assert (early.last_line, late.line, late.severity, late.headline) == (160, 161, "high", "search failed")
        assert early.end < late.start and len(early.findings) == len(late.findings) == 10
        assert (
            not [each for each in account_rows(early) if "search" in each.text] and early.headline == "checkout failed"
        )

        await user.press("G m")
        assert "search failed" in user.cursor, "the nearest is offered first"
        await user.press("enter")
        report = scanned(*logs)
        assert told(report) == [("high", "web.log", 151, ("split",)), ("high", "web.log", 161, ("split", "merge"))]
        assert report.incidents[1].account.effects[0].text == "receipt delayed"
        assert f"{report.incidents[1].end:%H:%M:%S}" == "10:15:01"

        await user.press("backspace")
        assert len(scanned(*logs).incidents) == 3
        await user.press("g backspace")
    assert told(scanned(*logs)) == FOUND


async def test_an_incident_that_the_user_made_can_be_merged(view, write):
    write("app.log", "0 INFO flag rounding=off", "5 INFO served")
    async with view("app.log", **SMALL) as user:
        await user.press("g K")
    write("app.log", "600 ERROR pay failed")
    async with view("app.log", **SMALL) as user:
        await user.press("A m enter")
    assert told(scanned("app.log")) == [("high", "app.log", 1, ("cause", "merge"))]


async def test_what_cannot_be_done_is_explained(view, write):
    write("app.log", "0 INFO up", "1 ERROR pay failed")
    async with view("app.log", **SMALL) as user:
        await user.press("A")
        for key, words in [("s", "cannot be split"), ("m", "no other incident"), ("e", "nothing to export")]:
            await user.press(key)
            assert words in user.screen
        await user.press("backspace")
        assert "changed nothing" in user.screen


async def dismiss_the_first(view, *paths):
    async with view(*paths, **SMALL) as user:
        await user.press("A")
        await user.enter("xload test")
        assert user.cursor.startswith("› ×  high")


async def test_a_dismissed_incident_is_named_and_passes_the_gate(view, logs, run):
    await dismiss_the_first(view, *logs)
    result = run(*SCAN, "--fail-on", "high", *logs)
    assert result.status == 0 and "passes only because of what you dismissed" in result.err
    assert "You dismissed 1" in result.out and "(high), by you: load test" in " ".join(result.out.split())
    assert run(*SCAN, "--fail-on", "medium", *logs).status == 1
    assert run(*SCAN, "--fail-on", "high", "--no-conclusions", *logs).status == 1
    data = json.loads(run(*SCAN, "--format", "json", *logs).out)
    jsonschema.validate(data, SCHEMA)
    assert [(each["line"], each["reason"]) for each in data["dismissed"]] == [(151, "load test")]
    async with view(*logs, **SMALL) as user:
        await user.press(".")
        assert "receipt delayed" in user.cursor and "A 1 dismissed" in user.lines[-1]
        await user.press("A G x")
    assert told(scanned(*logs)) == FOUND


@pytest.mark.parametrize(
    ("name", "line", "is_same_incident"),
    [
        ("app.log", "600 ERROR pay failed", False),
        ("app.log", "14 ERROR pay failed", True),
        ("app.log", "13 ERROR refund failed", True),
        ("other.log", "11 ERROR disk failed", True),
    ],
)
async def test_a_dismissal_hides_no_later_or_wider_failure(view, write, run, name, line, is_same_incident):
    write("app.log", "0 INFO up", "10 ERROR pay failed", "12 ERROR pay failed")
    await dismiss_the_first(view, "app.log", write("other.log", "1 INFO up"))
    gate = (*SCAN, "--fail-on", "high", "app.log", "other.log")
    write("app.log", "13 INFO served")
    assert run(*gate).status == 0
    write(name, line)
    result = run(*gate)
    assert result.status == 1 and ("you dismissed it, but" in result.out) == is_same_incident


async def test_a_dismissal_lapses_when_the_same_lines_are_judged_worse(view, write, run):
    await dismiss_the_first(view, write("app.log", "0 INFO up", "10 ERROR pay failed"))
    (path,) = stored()
    path.write_text(path.read_text().replace('"high"', '"medium"'))
    assert run(*SCAN, "--fail-on", "high", "app.log").status == 1


async def test_a_dismissal_does_not_carry_over_to_the_next_run_of_a_job(view, write, run):
    await dismiss_the_first(view, write("ci.log", "step one", "ERROR tests failed", "in test_cart", "bye"))
    assert run(*SCAN, "--fail-on", "high", "ci.log").status == 0
    os.remove("ci.log")
    write("ci.log", "step one", "ERROR tests failed", "in test_bank", "bye")
    result = run(*SCAN, "--fail-on", "high", "ci.log")
    assert result.status == 1 and "dismissed" not in result.out


async def test_a_conclusion_survives_growth_rotation_and_a_move(view, logs, write):
    async with view(*logs, **SMALL) as user:
        await mark_the_deploy(user)
    os.mkdir("kept")
    for name in logs:
        write(name, "1300 INFO more")
        shutil.move(name, f"kept/{name}.1")
        write(f"kept/{name}", "1400 INFO a new file")
    assert told(scanned("kept"))[0] == ("high", "cart.log.1", 71, ("cause",))
    os.remove("kept/cart.log.1")
    assert told(scanned("kept")) == [("high", "web.log.1", 151, ())]


async def test_two_viewers_keep_each_others_conclusions(view, logs):
    async with view(*logs, **SMALL) as one, view(*logs, **SMALL) as other:
        await one.press("A")
        await one.enter("tPool of zero")
        await mark_the_deploy(other)
        assert "Pool of zero" in other.screen
    assert scanned(*logs).incidents[0].by_user == ("title", "cause")


async def test_a_tail_keeps_the_conclusion_while_the_incident_grows(view, write):
    write("app.log", "0 INFO loaded config", "10 ERROR pay failed")
    async with view("app.log", tail=True, **SMALL) as user:
        await user.sees("pay failed")
        await user.press("g K")
        write("app.log", "12 ERROR refund failed")
        await user.until(lambda: user.app.state.incidents[0].last_record == 2)
        assert "your cause  loaded config" in user.screen


async def test_only_anchors_are_stored_and_never_beside_the_log(view, logs):
    async with view(*logs, **SMALL) as user:
        await mark_the_deploy(user)
        await user.press("A x enter")
    assert sorted(os.listdir()) == ["cart.log", "data", "web.log"]
    for path in stored():
        assert json.loads(path.read_text())["version"] == 1
        assert not any(word in path.read_text() for word in ("hunter2", "checkout", "cart"))


@pytest.mark.parametrize("change", [{"version": 2}, {"target": None}, {"record": {"line": "x"}}, {"text": 5}])
async def test_a_newer_or_damaged_file_is_named_and_left_alone(view, logs, run, change):
    async with view(*logs, **SMALL) as user:
        await mark_the_deploy(user)
    (path,) = stored()
    path.write_text(text := json.dumps(json.loads(path.read_text()) | change))
    result = run(*SCAN, *logs)
    assert result.status == 0 and path.name in result.err and "your cause" not in result.out
    assert path.read_text() == text


async def test_a_conclusion_that_cannot_be_stored_lasts_for_the_visit(view, logs):
    Path("data").write_text("not a folder")
    async with view(*logs, **SMALL) as user:
        await mark_the_deploy(user)
        assert "only until you quit" in user.screen and "CAUSE" in user.cursor


async def test_the_command_lists_and_undoes(view, logs, run):
    async with view(*logs, **SMALL) as user:
        await mark_the_deploy(user)
    assert "1  cause: cart.log:71" in run("conclusions", *logs).out
    assert run("conclusions", *logs, "--undo", 2).status == 2
    assert "Undone" in run("conclusions", *logs, "--undo", 1).out and not stored()


async def test_the_ranking_trainer_takes_the_export(view, logs, run):
    async with view(*logs, **SMALL) as user:
        await mark_the_deploy(user)
        await user.press("A G x enter e enter")
        assert "Wrote 2 cases" in user.screen
    assert run("conclusions", *SCAN[1:], *logs, "--export", "logscope-cases").status == 0
    failure, harmless = sorted(Path("logscope-cases").iterdir())
    truth = json.loads((failure / "truth.json").read_text())
    assert (truth["service"], truth["lines"]) == ("cart", [["cart.log", 71, 71]])
    assert truth["injected_at"] == "2025-03-04T10:04:41+00:00"
    assert (failure / "logs/cart.log").read_text().splitlines()[70].endswith("pool=0 password=<SECRET>")
    assert json.loads((harmless / "truth.json").read_text())["fault"] is None
    assert "failed" not in (harmless / "logs/web.log").read_text(), "the failure must not be learned as routine"

    pytest.importorskip("torch")
    trained = run("train", "logscope-cases", "--method", "ranking", "-o", "ours.model")
    assert trained.status == 0, trained.err
    assert logscope.scan(*logs, model="ours.model", conclusions=False).incidents


async def test_an_export_is_dated_as_the_trainer_will_read_it(view, run):
    Path("app.log").write_text("2025-03-04 10:00:00 INFO up\n2025-03-04 10:00:09 ERROR pay failed\n")
    async with view("app.log", timezone="Europe/Paris", **SMALL) as user:
        await user.press("K A e enter")
    (truth,) = Path("logscope-cases").glob("*/truth.json")
    assert json.loads(truth.read_text())["injected_at"] == "2025-03-04T10:00:09+00:00"


@pytest.mark.parametrize(
    "keys",
    [
        pytest.param("", id="cause"),
        pytest.param("A", id="page"),
        pytest.param("D A", id="light"),
        pytest.param("A s", id="split"),
    ],
)
def test_screen(snap_compare, make_app, as_user, logs, keys):
    async def reach(pilot):
        user = as_user(pilot)
        await user.opened()
        await mark_the_deploy(user)
        await user.press("A")
        await user.enter("tA deploy of cart emptied its pool")
        await user.press("G")
        await user.enter("xknown and harmless")
        await user.press(f"q {keys}")

    assert snap_compare(make_app(*logs, **FAILURES), terminal_size=(80, 24), run_before=reach)
