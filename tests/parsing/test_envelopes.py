"""A log in any envelope, or two, reads as the bare log does, however the input is split into reads."""

import csv
import io
import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from logscope.config import load_settings
from logscope.pipeline import investigate, read_options
from logscope.store.loading.loader import Loader
from logscope.store.loading.memory_source import Excerpt, Excerpts

START = datetime(2025, 3, 4, 10, tzinfo=UTC)
POD = "cart-6d5f7c9b8d-k2x4q"
JAVA = "java.io.IOException: disk gone\n\tat shop.Db.put(Db.java:3)\n\tat shop.Main.run(Main.java:9)"
PYTHON = 'Traceback (most recent call last):\n  File "db.py", line 3, in put\n    disk.write(row)\nOSError: gone'
GO = "panic: nil map\n\ngoroutine 1 [running]:\nmain.put()\n\t/src/db.go:3 +0x1d"
ENTRIES = [
    "{t:%F %T},000 INFO shop.cart: basket {n} saved",
    "{t:%F %T},000 WARNING shop.db: slow query\nselect * from orders",
    "{t:%F %T}.000 ERROR [main] shop.Db - write lost\n" + JAVA,
    "{t:%F %T},000 CRITICAL shop.db: ledger lost\n" + PYTHON,
    "{t:%F %T},000 INFO shop.cart: ready\n" + GO,
    'E{t:%m%d %T}.000000       1 ctrl.go:12] sync "é注文" went wrong',
    "1:M {t:%d %b %Y %T}.000 # Background saving broke",
    '10.0.0.1 - - [{t:%d/%b/%Y:%T} +0000] "GET /a/{n} HTTP/1.1" 502 12 "-" "curl/8"',
    '{{"time":"{t:%FT%T}Z","level":"error","msg":"pool empty","free":{n}}}',
    '{{"time":"{t:%FT%T}Z","level":50,"msg":"pool closed"}}',
    'time={t:%FT%T}Z level=warn msg="pool low" free={n}',
    "{t:%F %T} crit: Shop.Pool[0]\n      pool is gone",
    "{t:%F %T} UTC [55] FATAL:  too many clients",
    "{t:%F %T},000 \x1b[31mERROR\x1b[0m shop.mail: relay refused",
]


def compact(**keys):
    return json.dumps(keys, separators=(",", ":"), ensure_ascii=False)


def nanos(t):
    return f"{t:%FT%T}.000000000Z"


def pieces(text):
    """Cut into parts, as a runtime cuts a long line."""
    return [text[at : at + 40] for at in range(0, len(text), 40)] or [""]


def cri(t, text):
    *partial, last = pieces(text)
    return [*(f"{nanos(t)} stdout P {part}" for part in partial), f"{nanos(t)} stdout F {last}"]


def docker(t, text):
    return [compact(log=part, stream="stdout", time=nanos(t)) for part in pieces(text + "\n")]


def gitlab(t, text):
    return [f"{t:%FT%T}.000000Z 01O{'+' if n else ' '}{part}" for n, part in enumerate(pieces(text))]


def journal_fields(t, text):
    stamp = str(int(t.timestamp() * 1e6))
    return {"__REALTIME_TIMESTAMP": stamp, "PRIORITY": "6", "_SYSTEMD_UNIT": "cart.service", "MESSAGE": text}


def journal_json(t, text):
    return [compact(**journal_fields(t, list(text.encode()) if "\x1b" in text else text))]


def journal_export(t, text):
    *plain, _ = (f"{key}={value}" for key, value in journal_fields(t, text).items())
    length = len(text.encode()).to_bytes(8, "little").decode(errors="surrogateescape")
    message = f"MESSAGE\n{length}{text}" if "\n" in text or "\x1b" in text else f"MESSAGE={text}"
    return ["__CURSOR=s=1;i=1", *plain, *message.split("\n"), "_PID=7", ""]


def journal_verbose(t, text):
    header = f"{t:%a %F %T}.000000 UTC [s=1;i=1;t={int(t.timestamp() * 1e6):x};x=1]"
    return [header, "    PRIORITY=6", *f"    MESSAGE={text}".replace("\n", "\n" + " " * 12).split("\n"), "    _PID=7"]


def rsyslog(t, text):
    return [f"{t:%b %e %T} box cart[7]: " + "".join(f"#{ord(c):03o}" if c < " " else c for c in text)]


def csv_row(t, text):
    csv.writer(out := io.StringIO(), lineterminator="", quoting=csv.QUOTE_ALL).writerow([nanos(t), "box", text])
    return out.getvalue().split("\n") if text else []


LINE_BY_LINE = {
    "timestamps": lambda t, text: [f"{nanos(t)} {text}"],
    "prefix": lambda t, text: [f"[pod/{POD}/cart] {text}"],
    "stern": lambda t, text: [f"{POD} cart {text}"],
    "stern-json": lambda t, text: [compact(message=text, nodeName="n", podName=POD, containerName="cart")],
    "compose": lambda t, text: [f"cart-1  | {text}"],
    "compose-named": lambda t, text: [f"cart  | {text}"],
    "heroku": lambda t, text: [f"{t:%FT%T}.000000+00:00 app[web.1]: {text}"],
    "syslog-5424": lambda t, text: [f"<14>1 {t:%FT%T}Z box cart 7 - - {text}"],
    "fluentd": lambda t, text: [compact(time=nanos(t), stream="stdout", log=text, kubernetes={"pod_name": POD})],
    "fluentd-file": lambda t, text: [f"{t:%FT%T}+00:00\tdocker.cart\t{compact(source='stdout', log=text)}"],
    "swarm": lambda t, text: [f"shop_cart.1.k2x4qk2x4qk2@box    | {text}"],
    "pm2": lambda t, text: [f"0|cart     | {text}"],
    "cloud-foundry": lambda t, text: [f"   {t:%FT%T}.00+0000 [APP/PROC/WEB/0] OUT {text}"],
    "aws-tail": lambda t, text: [f"{t:%FT%T}.000000+00:00 ecs/cart/{'0a1b' * 8} {text}"],
    "journal-full": lambda t, text: [f"{t:%a %F %T} UTC box cart.service[7]: {text}"],
    "journal-unix": lambda t, text: [f"{t.timestamp():.6f} box cart[7]: {text}"],
    "cri": cri,
    "docker": docker,
    "gitlab": gitlab,
}
HOLDING_LINE_BREAKS = {
    "rsyslog": rsyslog,
    "journal-json": journal_json,
    "journal-export": journal_export,
    "journal-verbose": journal_verbose,
    "cloudwatch": lambda t, text: [compact(logStreamName="s", timestamp=int(t.timestamp() * 1000), message=text)],
    "gcloud": lambda t, text: [compact(textPayload=text, severity="INFO", timestamp=nanos(t))],
    "splunk": lambda t, text: [compact(_raw=text, _time=nanos(t), host="box")],
    "csv": csv_row,
}
ENVELOPES = LINE_BY_LINE | HOLDING_LINE_BREAKS
NESTABLE = [name for name in ENVELOPES if name not in ("csv", "journal-verbose")]


def timed(entries):
    times = (START + timedelta(seconds=n) for n in range(len(entries)))
    return [(t, entry.format(t=t, n=n)) for n, (t, entry) in enumerate(zip(times, entries, strict=True))]


def wrapped(entries, *names, whole=False):
    """The first name is the innermost. With `whole`, it takes each entry in one piece."""
    lines = entries if whole else [(t, line) for t, text in entries for line in text.split("\n")]
    for name in names:
        lines = [(t, line) for t, text in lines for line in ENVELOPES[name](t, text)]
    return "time,host,message\n" * ("csv" in names) + "".join(f"{line}\n" for _, line in lines)


def load(text, read_bytes=1 << 20):
    excerpt = Excerpt("a.log", text.encode(errors="surrogateescape"), 1_741_200_000)
    return Loader(Excerpts([excerpt]), read_options(load_settings(timezone="UTC")), batch_bytes=read_bytes).load()


def story(log):
    layout, flags = log.sources[-1].layout, log.columns().flags
    lines = [text.replace("\n\n", "\n") for text in layout.inner_texts(log.texts(), flags)]
    return [(r.level, r.message, r.template, text) for r, text in zip(log.records(), lines, strict=True)]


def shuffled(seed):
    return timed([ENTRIES[0], *random.Random(seed).sample(ENTRIES, len(ENTRIES))])


@pytest.mark.parametrize("name", ENVELOPES)
def test_a_log_in_an_envelope_reads_as_the_bare_log(name):
    entries = shuffled(name)
    text = wrapped(entries, name)
    assert story(load(text, len(text) // random.Random(name).randint(3, 9))) == story(load(wrapped(entries)))


@pytest.mark.parametrize("name", HOLDING_LINE_BREAKS)
def test_a_record_that_is_escaped_into_one_field_reads_as_the_bare_one(name):
    entries = timed([ENTRIES[0], PYTHON, *(entry for entry in ENTRIES if GO not in entry)])
    assert story(load(wrapped(entries, name, whole=True))) == story(load(wrapped(entries)))


@pytest.mark.parametrize("seed", range(len(NESTABLE)))
def test_a_log_in_two_envelopes_reads_as_the_bare_log(seed):
    chance, entries = random.Random(seed), shuffled(seed)
    inner = NESTABLE[seed % len(NESTABLE)]
    outer = chance.choice([name for name in ENVELOPES if name != inner])
    entries = [(t, text.replace("\x1b[31m", "").replace("\x1b[0m", "")) for t, text in entries]
    text = wrapped(entries, inner, outer)
    assert story(load(text, len(text) // chance.randint(1, 6))) == story(load(wrapped(entries))), (inner, outer)


@pytest.mark.parametrize("names", ["docker", "timestamps prefix", "journal-json", "rsyslog", "cri cloudwatch"])
def test_incidents_are_those_of_the_bare_log(names):
    entries = timed([ENTRIES[0]] * 500 + [ENTRIES[2], ENTRIES[0]] * 30 + [ENTRIES[0]] * 100)

    def incidents(text):
        report = investigate(load(text), load_settings(timezone="UTC")).update()
        return [(each.title, each.severity) for each in report.incidents]

    assert incidents(wrapped(entries, *names.split())) == incidents(wrapped(entries)) != []


def test_binary_fields_in_an_exported_journal_file(read_text):
    texts = ["write lost\n" + JAVA, "ten\nchars.", "x\n" + "y" * 200]
    log = read_text(wrapped(timed(texts), "journal-export", whole=True).encode(errors="surrogateescape"))
    assert [(r.level, r.message) for r in log.records()] == [("error", "write lost"), ("info", "ten"), ("info", "x")]


def test_parts_are_joined_across_other_containers_and_keep_their_fields():
    parts = [("a", "P ERROR pool "), ("b", "P INFO all "), ("a", "F empty"), ("b", "F well")]
    text = "".join(f"[pod/{pod}/app] {nanos(START)} stdout {part}\n" for pod, part in parts)
    for log in (load(text), load(text, 70)):
        assert [(r.level, r.message) for r in log.records()] == [("error", "pool empty"), ("info", "all well")]
        assert log.fields(names=["pod", "stream"]).rows() == [("a", "stdout"), ("b", "stdout")]


def test_a_programs_own_nanosecond_stamp_is_no_envelope():
    log = load(f"{nanos(START)} [main] ERROR pool empty\ndetail\n{nanos(START)} main INFO ready\n")
    assert [(r.lines, r.level, r.message) for r in log.records()] == [(2, "error", "pool empty"), (1, "info", "ready")]


JOURNAL_STAMPS = {
    "short": lambda t: f"{t:%b %d %T}",
    "short-precise": lambda t: f"{t:%b %d %T.%f}",
    "short-iso": lambda t: f"{t:%FT%T}+0000",
    "short-iso-since-255": lambda t: f"{t:%FT%T}+00:00",
    "short-iso-precise": lambda t: f"{t:%FT%T.%f}+0000",
    "short-full": lambda t: f"{t:%a %F %T} UTC",
    "short-monotonic": lambda t: f"[{t.second:12.6f}]",
    "short-unix": lambda t: f"{t.timestamp():.6f}",
}


@pytest.mark.parametrize("first", ["", "systemd[1]: Started cart.", "kernel: eth0 is up"])
@pytest.mark.parametrize("form", JOURNAL_STAMPS)
def test_journal_lines_without_a_pid_read_as_the_bare_log(form, first):
    entries, stamp = shuffled(form), JOURNAL_STAMPS[form]
    lines = [f"{stamp(t)} box cart: {line}\n" for t, text in entries for line in text.split("\n")]
    log = load("".join([f"{stamp(START)} box {first}\n"] * bool(first) + lines))
    assert story(log)[bool(first) :] == story(load(wrapped(entries)))


def test_a_host_name_shows_that_plain_lines_without_a_pid_are_a_journals():
    log = load("2025-03-04T10:00:00+0000 node-1 cart: ready\n2025-03-04T10:00:01+0000 box billing: paid\n")
    assert [r.message for r in log.records()] == ["ready", "paid"]
    assert log.fields(names=["host", "program"]).rows() == [("node-1", "cart"), ("box", "billing")]


@pytest.mark.parametrize("message", ["connection refused: no route", "worker-1 failed: no route"])
def test_two_words_and_a_colon_are_no_host_and_program(message):
    assert load(f"2025-03-04T10:00:00+0000 {message}\n").record(0).message == message


def test_a_number_in_a_kernel_message_is_no_stamp():
    message = "audit(1741082401.510:7): initialized"
    assert load(f"Mar  4 10:00:01 box kernel: {message}\n").record(0).message == message


def test_a_label_gives_the_level_of_a_line_that_has_none():
    lines = (f'{nanos(START)} {{app="a", level="warn"}} {text}\n' for text in ("INFO: pool full", "[ERROR] no", "low"))
    assert [each.level for each in load("".join(lines)).records()] == ["info", "error", "warning"]


def test_dockers_stamps_inside_a_long_line_come_off():
    line = compact(ids=list(range(9000)), level="error", msg="batch refused")
    text = "".join(f"{nanos(START)} {line[at : at + 16384]}" for at in range(0, len(line), 16384))
    assert [(r.level, r.message) for r in load(f"{nanos(START)} {compact(msg='up')}\n{text}\n").records()[1:]] == [
        ("error", "batch refused")
    ]


@pytest.mark.parametrize("header", ["2025-03-04 10:00:00 WARN main pool[3]:", "1741082400.5 warn pool[3]:"])
def test_a_level_is_no_zone_or_host(header):
    assert load(f"{header} low\n").record(0).level == "warning"
