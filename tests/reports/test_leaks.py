"""A secret planted in a log reaches nothing that is meant for sharing or storing."""

import gc
import json
import random
import string
import subprocess
import sys
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

import logscope
from logscope.analysis.baseline.profile import Baseline
from logscope.analysis.expected import Expected
from logscope.api import Report, quote
from logscope.reports.incidents import FORMATS
from logscope.reports.render import render_report
from logscope.store.marks import Mark
from logscope.testing import log_from_lines

TABLE = tomllib.loads((Path(__file__).parents[1] / "fixtures/secret_forms.toml").read_text(encoding="utf-8"))
FAMILIES = ("pairs", "addresses", "commands", "sentences", "places", "generated")
FORMS = [form for family in FAMILIES for form in TABLE[family].splitlines()]
START = datetime(2025, 3, 4, 10, tzinfo=UTC)
TAIL = [sys.executable, "-m", "logscope", "tail", "-"]
LAYOUTS = {
    "plain": lambda time, level, text: f"{time} {level} {text}",
    "json": lambda time, level, text: json.dumps({"time": time, "level": level, "msg": text}),
    "logfmt": lambda time, level, text: f"ts={time} level={level} msg={json.dumps(text)}",
    "docker": lambda time, level, text: json.dumps(
        {"log": f"{level} {text}\n".removeprefix(" "), "stream": "stdout", "time": time}
    ),
    "cri": lambda time, level, text: f"{time} stdout F " + f"{level} {text}".removeprefix(" "),
}


def letters(rng, count=8):
    return "".join(rng.choice("GHJKLMNPQRSTVWXZ") + rng.choice("ghjklmnpqrstvwxz") for _ in range(count // 2))


def made_up(rng):
    """A secret that templating cuts up, and the pieces of it that templating would keep."""
    pieces = [letters(rng), letters(rng)]
    return f"{pieces[0]}{rng.choice('-_')}{rng.randrange(10)}x{rng.randrange(10)}{rng.choice('-_')}{pieces[1]}", pieces


def write(name, layout, events=()):
    """Ten healthy minutes, and these events as (second, level, text)."""
    healthy = [(second, "INFO", f"order {second} placed") for second in range(0, 600, 2)]
    rows = sorted([*healthy, *events], key=lambda row: row[0])
    Path(name).parent.mkdir(exist_ok=True)
    times = ((START + timedelta(seconds=row[0])).isoformat(timespec="milliseconds") for row in rows)
    Path(name).write_text(
        "".join(LAYOUTS[layout](time, *row[1:]) + "\n" for time, row in zip(times, rows, strict=True))
    )
    return name


def stored(folder):
    return "".join(path.read_text(errors="replace") for path in Path(folder).rglob("*") if path.is_file())


@pytest.fixture
def shared_outputs(run, tmp_path, monkeypatch):
    def outputs(layout, events):
        def text(*words):
            result = run(*words)
            assert result.status == 0, result.err
            return result.out + result.err

        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
        log, healthy = write("hosts/app.log", layout, events), write("hosts/a.log", layout)
        write("hosts/b.log", layout)
        found = {format: text("scan", log, "--format", format, "--top", 0) for format in FORMATS}
        with open(log) as piped:
            found["tail"] = subprocess.check_output([*TAIL, "--format", "jsonl"], stdin=piped, text=True)
        found["profile"] = text("baseline", log, "-o", "profile.json") + Path("profile.json").read_text()
        found["new"] = text("diff", healthy, log, "--top", 0)
        found["gone"] = text("diff", log, healthy, "--format", "json")
        found["fleet"] = text("fleet", log, healthy, "hosts/b.log", "--format", "json")
        found["model"] = text("train", log, "--method", "pca", "-o", "app.model") + stored("app.model")
        text("train", healthy, "--method", "pca", "-o", "healthy.model")
        found["reasons"] = text("scan", log, "--model", "healthy.model", "--format", "json")
        lines = [
            f"--line={number}"
            for number, line in enumerate(Path(log).read_text().splitlines(), 1)
            if "placed" not in line
        ]
        opened = logscope.read(log)
        planted = [record for record, text in enumerate(opened.texts(opened.ids)) if "placed" not in text]
        notes = [Mark(record, record, "look") for record in planted[:: 1 + len(planted) // 60]]
        for format in ("html", "markdown"):  # as the viewer exports them
            found[f"noted {format}"] = render_report(format, opened, Report(len(opened), ()), notes=notes)
        found["marks"] = text("expect", log, *lines) + text("expect") + stored("data")
        return found

    return outputs


def leaks(outputs, pieces):
    found = ((name, text, text.find(piece)) for name, text in outputs.items() for piece in pieces)
    return "".join(f"{name}: {text[max(0, at - 60) : at + 20]!r}\n" for name, text, at in found if at >= 0)


@pytest.mark.parametrize(("seed", "layout"), list(enumerate(LAYOUTS)))
def test_no_piece_of_a_planted_secret_is_shared(shared_outputs, seed, layout):
    rng, events, pieces = random.Random(seed), [], []
    for form in FORMS[seed :: len(LAYOUTS)]:
        secret, kept = made_up(rng)
        text = rng.choice(["", "cannot start: ", "retrying " * 10]) + form.replace("§", secret)
        start, level = rng.uniform(200, 580), rng.choice(["INFO", "ERROR", "FATAL"])
        events += [(start + n / 5, level, text) for n in range(rng.choice([1, 6]))]
        pieces += kept

    outputs = shared_outputs(layout, events)

    assert leaks(outputs, pieces) == ""
    assert all(
        "SECRET" in outputs[name] for name in (*FORMATS, "tail", "profile", "new", "gone", "marks", "noted html")
    )


@pytest.mark.parametrize("layout", ["docker", "cri"])
def test_no_secret_that_spans_records_is_shared(shared_outputs, layout):
    rng = random.Random(7)
    rows = ["+".join(letters(rng, 12) for _ in range(5)) for _ in range(12)] + [letters(rng, 10) + "=="]
    key = ["-----BEGIN PRIVATE" + " KEY-----", *rows, "-----END PRIVATE" + " KEY-----"]
    events = [(300, "FATAL", "bad key:"), *((300.1, "", line) for line in key)]
    pieces = [piece for row in rows for piece in row.split("+")]
    for number, form in enumerate(TABLE["several_lines"]):
        secret, kept = made_up(rng)
        lines = form.replace("§", secret).split("\n")
        events += [(400 + 20 * number, "ERROR", "bad setting"), *((400.1 + 20 * number, "", line) for line in lines)]
        pieces += kept

    assert leaks(shared_outputs(layout, events), pieces) == ""


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("layout", ["docker", "cri"])
def test_a_quoted_line_is_masked_though_only_the_line_above_names_its_secret(incident_at, tmp_path, layout, format):
    events = [(301, "", "- name: DB_PASSWORD"), (301, "", "  value: " + "swordfish" * 15)]
    log = logscope.read(write(tmp_path / "app.log", layout, events))
    incident = incident_at(log, 152, title=quote(log.record(152).message))

    report = render_report(format, log, Report(len(log), (incident,)))

    assert "value: " in report
    assert "swordf" not in report


@pytest.mark.parametrize("lines", [["- name: DB_PASSWORD", "  value: Swordfish"], ["'password':", "'Swordfish'}"]])
def test_a_secret_named_by_the_line_before_is_masked_in_a_newest_first_export(run, lines):
    texts = [*(f"order {n} placed" for n in range(20)), "bad settings", *lines, "shutting down"]
    entries = [
        {"insertId": "a", "timestamp": (START + timedelta(seconds=second)).isoformat(), "textPayload": text}
        for second, text in enumerate(texts)
    ]
    Path("export.json").write_text(json.dumps(entries[::-1], indent=2))

    run("baseline", "export.json", "-o", "profile.json")

    profile = Path("profile.json").read_text()
    assert "Swordfish" not in profile
    assert all(text in profile for text in ("<SECRET>", "bad settings", "shutting down"))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "lines",
    [
        ["- name: DB_PASSWORD", "  value: Swordfish"],
        ['"Name": "API_TOKEN",', '"Value": "Swordfish-4x2"'],
        ["'password':", "'Swordfish'}"],
        ["<password>", "Swordfish"],
        ['["password"]=>', 'string(9) "Swordfish"'],
    ],
)
def test_a_secret_named_by_another_line_is_masked_in_a_shuffled_export(run, lines, seed):
    others = [f"{letters(random.Random(n))} step {'is ' * n}done" for n in range(20)]
    entries = [
        {"insertId": "a", "timestamp": (START + timedelta(seconds=second)).isoformat(), "textPayload": text}
        for second, text in enumerate([*others, *lines, "shutting down"])
    ]
    random.Random(seed).shuffle(entries)
    Path("export.json").write_text(json.dumps(entries, indent=2))

    run("baseline", "export.json", "-o", "profile.json")

    profile = Path("profile.json").read_text()
    assert "Swordfish" not in profile
    assert "shutting down" in profile
    assert Baseline.load("profile.json").knows(logscope.read("export.json").templates).all()


def test_a_profile_does_not_depend_on_which_other_logs_are_open():
    other = log_from_lines(["<password>", "cache warmed"])
    log = log_from_lines(["starting", "cache warmed"])

    baseline = Baseline.from_log(log)
    del other
    gc.collect()

    assert [each.template for each in baseline.usual] == ["starting", "cache warmed"]
    assert baseline.knows(log.templates).all()


def test_templates_that_outlive_their_log_are_still_masked():
    templates = log_from_lines(["ran /usr/bin/mysql -pa1b2-Marlinspike"]).templates
    gc.collect()

    assert "Marlinspike" not in quote(templates.text(0))


def test_a_secret_is_masked_when_its_name_came_in_an_earlier_read(run):
    """The name's line is not new the second time, so it is not parsed beside the value."""
    filler = [(n / 200, "INFO", f"cache hit {n} " + "." * 100) for n in range(30_000)]
    name, others = (0, "INFO", "- name: DB_PASSWORD"), [(300, "INFO", text) for text in ("reloading", "new settings")]
    events = [name, *filler, *others, (300, *name[1:]), (300, "INFO", "value: Swordfish")]

    run("baseline", write("app.log", "plain", events), "-o", "profile.json")

    assert "value: <SECRET>" in Path("profile.json").read_text()


def test_a_secret_is_masked_though_its_name_passes_for_a_syslog_tag(run):
    texts = [f"shop: order {n} placed" for n in range(50)] + ["DB_PASSWORD: Swordfish failed, fatal error"]
    Path("app.log").write_text("".join(f"Mar  4 10:00:{n:02} web {text}\n" for n, text in enumerate(texts)))

    run("baseline", "app.log", "-o", "profile.json")

    for text in (run("scan", "app.log", "--format", "json").out, Path("profile.json").read_text()):
        assert "<SECRET> failed" in text
        assert "Swordfish" not in text


def test_the_value_behind_a_burst_is_named_unless_it_is_a_secret(run):
    rng = random.Random(1)

    def title(key):
        usual = [(second, "INFO", f"accepted {key}=k{rng.getrandbits(70):x}") for second in range(600)]
        burst = [(450 + n / 12, "INFO", f"accepted {key}=Zq8vKx2mWp4Tn7Lb") for n in range(360)]
        return logscope.scan(write("app.log", "plain", usual + burst)).incidents[0].title

    assert "mostly Zq8vKx2mWp4Tn7Lb" in title("tenant")
    assert "mostly <SECRET>" in title("api_key")


def test_a_quoted_template_keeps_no_piece_of_a_secret_after_it_has_widened(read_text):
    log = read_text(
        "".join(f"INFO job for user {name} ran /usr/bin/mysql -pa1b2-Swordfish\n" for name in ("ann", "bob"))
    )

    assert log.templates.texts() == ["job for user <*> ran <PATH> -<ID>-Swordfish"]
    assert quote(log.templates.text(0)) == '"job for user <*> ran <PATH> -p<SECRET>"'


def test_a_profile_keeps_the_numbers_of_a_template_but_not_one_that_is_a_secret(run):
    events = [(second, "INFO", f"ran /bin/redis-cli -a 774411 with {second % 7} keys") for second in range(50)]

    run("baseline", write("app.log", "plain", events), "-o", "profile.json")

    assert "774411" not in Path("profile.json").read_text()
    assert "with <N> keys" in Baseline.load("profile.json").usual[1].values


def test_a_session_key_that_is_a_secret_is_not_named(run):
    def sessions(steps):
        return [
            (n * 5 + at, "INFO", f"{step} token=Qx{n}zVw{n}k") for n in range(100) for at, step in enumerate(steps(n))
        ]

    write("a.log", "plain", sessions(lambda n: ["opened", "paid", "closed"]))
    write("b.log", "plain", sessions(lambda n: ["opened", "crashed" if n == 70 else "paid", "closed"]))
    run("train", "a.log", "--method", "pca", "--session", "token", "-o", "a.model")

    report = run("scan", "b.log", "--model", "a.model", "--format", "json").out

    assert "session <SECRET>" in report
    assert "Qx70" not in report


@pytest.mark.parametrize("layout", ["plain", "json"])
def test_what_is_stored_matches_its_log_and_one_with_other_secrets(run, tmp_path, layout):
    def log_with(seed):
        rng = random.Random(seed)
        values = (
            "".join(rng.choices(string.ascii_letters + string.digits, k=20)) + letters(rng) if seed else made_up(rng)[0]
            for _ in FORMS
        )
        events = [
            (n, "ERROR", form.replace("§", value)) for n, (form, value) in enumerate(zip(FORMS, values, strict=True))
        ]
        return logscope.read(write(f"{seed}.log", layout, events))

    first, expected = log_with(0), Expected(tmp_path)
    Baseline.from_log(first).save("profile.json")
    for text in first.templates.texts():
        expected.add(text, first.templates)

    for log in (first, log_with(1)):
        ids, firsts = np.unique(log.columns().template, return_index=True)
        known = Baseline.load("profile.json").knows(log.templates)[ids] & expected.covers(log, firsts, ids)
        assert [log.templates.text(number) for number in ids[~known]] == []


def test_commands_that_give_data_back_do_not_mask(run):
    log = write("app.log", "plain", [(300, "FATAL", "refused password=swordfish")])

    for words in (["parse"], ["templates"], ["query", "select message from log"], ["scan", "--no-mask"]):
        output = run(*words, log).out
        assert "swordfish" in output
        assert "<SECRET>" not in output
