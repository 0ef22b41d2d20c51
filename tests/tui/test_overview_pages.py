"""The pages of services, of errors and of one request, and the stretch that the timeline opens on."""

import json
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from logscope.tui.pages import surveying

OUTAGE = {"plugin": (str(Path(__file__).with_name("planted_outage.py")),), "detector": ("outage",)}
SMALL = {"size": (80, 24), **OUTAGE}
TRACE = [
    "java.net.ConnectException: Connection refused: db:5432",
    *(f"\tat org.postgresql.core.Stream.step{n}(Stream.java:{n})" for n in range(1, 7)),
    "\tat shop.cart.Orders.save(Orders.java:41)",
    "\tat shop.cart.Checkout.pay(Checkout.java:17)",
    "\tat java.base/java.lang.Thread.run(Thread.java:833)",
]
DAY = 86_400


def at(second, text):
    moment = datetime(2025, 3, 4, 10, tzinfo=UTC) + timedelta(seconds=second)
    return f"{moment.isoformat(timespec='milliseconds')} {text}"


@pytest.fixture
def outage(write):
    """Eight minutes of web, which calls cart, which calls db. db dies at 10:06:00."""
    web, db = [], []
    cart = [
        at(0, "INFO Starting cart version 2.1"),
        at(0.2, "ERROR no cache file yet"),
        at(0.4, "INFO Listening on :81"),
    ]
    for second in range(4, 480, 2):
        request = f"request_id={second * 7919 + 0xA0000000:x}"
        web.append(at(second, f"INFO received POST /checkout {request}"))
        cart.append(at(second + 0.004, f"INFO pricing basket {request}"))
        if second < 360:
            db.append(at(second + 0.012, f"INFO stored order {request}"))
            web.append(at(second + 0.02, f"INFO answered {request}"))
        else:
            cart += [at(second + 1.504, f"ERROR could not save the order {request}"), *TRACE]
            web.append(at(second + 1.51, f"ERROR call to http://cart:81/pay timed out {request}"))
        if second % 50 == 0:
            web.append(at(second + 1.9, f"WARN login failed for user{second}"))
    db.append(at(360, "FATAL out of memory, aborting"))
    mail = [at(second, "INFO sent a receipt") for second in range(3, 480, 5)]
    return write("web.log", *web), write("cart.log", *cart), write("db.log", *db), write("mail.log", *mail)


def row(user, start):
    return next(line for line in user.lines if line[1:].startswith(start))


async def test_lanes_put_the_suspect_first_and_say_who_blames_whom(view, outage):
    async with view(*outage, **SMALL) as user:
        await user.press("@")
        assert [line[1:].split()[0] for line in user.lines[3:7]] == ["db", "cart", "web", "mail"]
        assert "✗┄┄┄┄" in user.cursor and "suspect" in user.cursor and "silent for 120 s" in user.screen
        assert "↻" in row(user, "cart") and "61 → db" in row(user, "cart")
        assert "web → cart → db  calls cannot reach it (60 lines)" in user.screen
        assert "┄" not in row(user, "mail")
        await user.press("j enter")
        assert "could not save the order" in user.cursor


async def test_a_lane_leads_to_its_lines_and_its_errors(view, outage):
    async with view(*outage, **SMALL) as user:
        await user.press("@ j j #")
        assert "2 error groups in web" in user.screen and "ConnectException" not in user.screen
        await user.press("o")
        assert "timed out" in user.cursor and "? help" in user.screen
        await user.press("@ G S")
        assert "source=mail.log" in user.screen and "96 shown" in user.screen


async def test_lanes_zoom_to_the_failure(view, outage):
    async with view(*outage, **SMALL) as user:
        await user.press("@ z")
        assert "10:04–10:07" in user.lines[0] and "↻" not in row(user, "cart")
        await user.press("Z Z")
        assert "10:00–10:07" in user.lines[0] and "This is the whole log" in user.screen


async def test_ninety_services_keep_their_names_and_can_be_searched(view, outage, write):
    names = [f"ts-warehouse-{a}{b}-service" for a in "aeiou" for b in "abcdefghijklmnopqr"][:86]
    others = [write(f"{name}.log", at(5, "INFO fine"), at(400, "INFO fine")) for name in names]
    async with view(*outage, *others, **SMALL) as user:
        await user.press("@")
        assert "90 services" in user.lines[0] and user.cursor.startswith("›db") and names[0] in user.screen
        await user.enter("/house-ub")
        assert "1 service " in user.lines[0] and "ts-warehouse-ub-service" in user.cursor


async def test_a_merged_stream_has_a_lane_for_each_value_of_its_service_field(view, write):
    records = ({"time": at(n, "").strip(), "service": ("api", "db")[n % 3 == 0], "msg": "done"} for n in range(90))
    async with view(write("all.log", *map(json.dumps, records))) as user:
        await user.press("@ j")
        assert "2 services" in user.screen and user.cursor.startswith("›db") and "30 lines" in user.screen
        await user.press("S")
        assert "30 shown" in user.screen


async def test_error_groups_are_judged_and_open_on_the_applications_frames(view, outage):
    async with view(*outage, **SMALL) as user:
        await user.press("#")
        assert "new      out of memory" in user.cursor
        facts = user.lines[user.lines.index(row(user, "new      ConnectException: Connection refused")) + 1]
        assert facts.split() == ["60×", "·········███", "10:06:01–10:07:59", "cart", "Orders.java:41"]
        assert "routine  login failed" in user.screen and "start-up no cache file yet" in user.screen
        await user.enter("/Orders.java")
        await user.press("enter")
        own = [line.split()[2] for line in user.lines if line.startswith("▌")]
        assert own == ["shop.cart.Orders.save(Orders.java:41)", "shop.cart.Checkout.pay(Checkout.java:17)"]
        assert "6 lines in libraries" in user.screen and "Stream.java" not in user.screen
        await user.press("tab")
        assert "Stream.java:6" in user.screen
        await user.press("q =")
        assert "60 shown" in user.screen


async def test_an_error_without_a_trace_is_shown_among_its_neighbours(view, outage):
    async with view(*outage, **SMALL) as user:
        await user.press("# enter")
        assert "no stack trace" in user.lines[0] and user.screen.count("stored order") == 4
        await user.press("o")
        assert "out of memory" in user.cursor and "? help" in user.screen


async def test_an_error_that_is_marked_as_expected_becomes_routine(view, outage):
    async with view(*outage, **SMALL) as user:
        await user.press("#")
        await user.enter("/timed out")
        await user.press("x")
        await user.sees("Routine: you marked it as expected")


async def test_a_request_is_set_beside_a_typical_good_one(view, outage):
    async with view(*outage, **SMALL) as user:
        await user.press("e *")
        assert "web → cart  1.5 s failed" in row(user, "this") and "web → cart → db  20 ms ok" in row(user, "typical")
        assert "+1.5 s" in user.cursor and "+1.5 s" in user.styled(lambda style: style.reverse)
        assert "db      missing: stored order" in user.screen and "the median of 178 alike" in user.screen
        await user.press("g enter")
        assert "4 shown" in user.screen and "received POST" in user.cursor
        await user.press("* backspace")
        assert "shown" not in user.screen and "? help" in user.screen


async def test_a_line_that_only_the_typical_request_has_leads_to_that_request(view, outage):
    async with view(*outage, **SMALL) as user:
        await user.press("e *")
        await user.press("n")
        assert "missing" in user.cursor
        await user.press("enter")
        assert "web → cart → db  20 ms ok" in row(user, "this")


@pytest.mark.parametrize(
    ("line", "followed"),
    [
        (json.dumps({"log": '{"pid":1460,"ip":"127.0.0.1","reqId":"97088186"}\n', "stream": "stdout"}), "97088186"),
        ('{"remote":"10.1.2.3","req":{"id":"12345678"},"msg":"done"}', "12345678"),
        ('10.1.2.3:44713 api/web 0/0/0 503 "GET /a HTTP/1.1" 9b24dbba', "9b24dbba"),
        ("invalid: thing from 10.1.2.3 pid=4242 user_id=u77x trace_id=00000000 request_id=r-9", "r-9"),
        ("traceparent=00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01", "4bf92f3577b34da6a3ce929d0e0e4736"),
        ("[http-nio-8080-exec-4] saved order-5521", "order-5521"),
        ("from 127.0.0.1 for 10.1.2.3", "10.1.2.3"),
    ],
)
async def test_following_prefers_a_real_id(view, write, line, followed):
    async with view(write("a.log", line)) as user:
        await user.press("*")
        assert f'& "{followed}"' in user.screen


async def test_the_loopback_address_is_never_followed(view, write):
    async with view(write("a.log", "1 INFO accepted 127.0.0.1:4000")) as user:
        await user.press("*")
        assert "No id stands out" in user.screen


async def test_the_timeline_opens_on_the_outage_beside_a_stale_file(view, outage, write):
    stale = write("cron.log", *(at(second, "INFO tick") for second in range(-8 * DAY, -DAY, 3600)))
    async with view(*outage, stale, **SMALL) as user:
        assert user.lines[3].count("╌") > 10 and "zoomed" in user.lines[3] and "Z 8 days" in user.lines[4]
        await user.press("Z")
        assert "Feb 27" in user.lines[4] and "zoomed" not in user.screen
        await user.press("z")
        assert "Z 8 days" in user.screen
        await user.press("g")
        assert "zoomed" not in user.screen
        await user.press(". @")
        assert "no lines in this stretch" in row(user, "cron")
        await user.press("Z")
        assert "▆" in row(user, "cron")


async def test_a_tail_charts_its_live_end_and_grows_with_it(view, write):
    write("old.log", at(-8 * DAY, "INFO tick"))
    write("a.log", *(at(second, "INFO served") for second in range(300)))
    async with view("old.log", "a.log", tail=True, size=(80, 24)) as user:
        await user.sees("Z 8 days")
        write("a.log", *(at(second, "INFO served") for second in range(300, 1200)))
        await user.until(lambda: "10:15" in user.lines[4] or "10:10" in user.lines[4])
        assert "Z 8 days" in user.screen


async def test_the_pages_keep_up_with_a_tail(view, write):
    write("a.log", "1 INFO served")
    write("b.log", "1 INFO stored")
    async with view("a.log", "b.log", tail=True) as user:
        await user.press("#")
        assert "has no errors or warnings" in user.screen
        write("b.log", "2 ERROR disk failed", "3 ERROR disk failed", "4 INFO stored")
        await user.sees("2×")
        await user.press("q @")
        write("a.log", *["5 INFO served"] * 40)
        await user.enter("/a")
        await user.sees("41 lines")


async def test_counting_leaves_keys_working_and_ends_with_its_page(view, outage, monkeypatch):
    monkeypatch.setattr("logscope.tui.state.jobs.TYPE_AHEAD_SECONDS", 0.01)
    started, ended = threading.Event(), threading.Event()

    def endless(*_, progress, **__):
        started.set()
        try:
            while not ended.wait(0.01):
                progress(0.5)
        finally:
            ended.set()

    monkeypatch.setattr(surveying, "survey", endless)
    async with view(*outage, **SMALL) as user:
        await user.pilot.press("@")
        await user.until(started.is_set)
        await user.sees("counting 50%")
        await user.press("escape")
        await user.until(ended.is_set)
        assert "? help" in user.screen


@pytest.mark.parametrize("size", [(80, 24), (30, 8), (12, 3)])
@pytest.mark.parametrize("stamp", ["1 ", ""])
async def test_log_text_stays_text_on_any_screen(view, write, size, stamp):
    line = f"{stamp}ERROR [/bold] \x1b[2J注文\tfailed request_id=r-1"
    async with view(write("[red]a.log", line, line), write("b.log", line), size=size) as user:
        for keys in ("@", "j z Z", "#", "enter", "q q q *"):
            await user.press(keys)
            assert "\x1b" not in user.screen and "\t" not in user.screen
        assert size[0] < 80 or ("[red]a" in user.screen and "注文" in user.screen)


async def test_the_pages_open_on_an_empty_log(view, write):
    async with view(write("a.log"), tail=True) as user:
        for key in "@#":
            await user.press(f"{key} enter z S")
            assert "No records yet" in user.screen
            await user.press("q")


@pytest.mark.parametrize(
    ("keys", "size"),
    [
        pytest.param("@", (80, 24), id="services"),
        pytest.param("D @ j", (130, 30), id="services-light"),
        pytest.param("# j", (80, 24), id="errors"),
        pytest.param("D # / O r d e r s enter enter", (80, 24), id="trace-light"),
        pytest.param("e *", (80, 24), id="request"),
    ],
)
def test_screen(snap_compare, make_app, as_user, outage, keys, size):
    async def reach(pilot):
        user = as_user(pilot)
        await user.opened()
        for key in keys.split():
            await user.press(key)

    assert snap_compare(make_app(*outage, **OUTAGE), terminal_size=size, run_before=reach)
