"""Records with one header and different causes are different events."""

import json

import pytest

import logscope
from logscope.api import mask_secrets
from logscope.config import load_settings
from logscope.parsing.templates.secrets import shareable_template
from logscope.pipeline import read_options
from logscope.sources.inputs import Inputs
from logscope.store.loading import merge_queue
from logscope.store.loading.loader import Loader
from logscope.store.loading.memory_source import Excerpt, Excerpts
from logscope.wording import quote

T = "2025-03-04T10:00:01Z"


def raised(error, header="request failed", function="show"):
    frame = f'  File "shop.py", line 35, in {function}\n    x'
    return f"{T} ERROR {header}\nTraceback (most recent call last):\n{frame}\n{error}\n"


def failed(error):
    return json.dumps({"time": T, "level": "error", "msg": "request error", "error": error}) + "\n"


def templates(log):
    return log.to_frame()["template"].to_list()


def test_root_exceptions_tell_records_apart(read_text):
    errors = ["OSError: no row 17 for user ann", "ValueError: bad", "OSError: no row 9 for user bo"]
    log = read_text("".join(map(raised, errors)) + f"{T} ERROR request failed\n")
    first, second, third, bare = templates(log)
    assert first == third == "request failed ⇒ OSError: no row <N> for user <*>"
    assert (second, bare) == ("request failed ⇒ ValueError: bad", "request failed")
    assert log.summaries()[0] == f"request failed ⇒ {errors[0]}"


def test_one_type_from_two_functions_is_two_events(read_text):
    log = read_text(raised("KeyError: 'price'") + raised("KeyError: 'currency'", function="pay"))
    assert templates(log) == ["request failed ⇒ KeyError: 'price'", "request failed ⇒ KeyError: 'currency'"]


def test_error_fields_tell_records_apart_by_their_masked_text(read_text):
    errors = [
        "dial tcp 192.0.2.1:80: refused",
        "dial tcp 192.0.2.77:443: refused",
        "ledger is read-only",
        None,
        "",
        "<nil>",
    ]
    log = read_text("".join(map(failed, errors)) + f'time={T} level=error msg="request error" err="disk full"\n')
    assert [text.removeprefix("request error") for text in templates(log)] == [
        *[" ⇒ dial tcp <IP>: refused"] * 2,
        " ⇒ ledger is read-only",
        *[""] * 3,
        " ⇒ disk full",
    ]


def test_a_group_follows_its_header_and_keeps_its_slots(read_text):
    log = read_text("".join(raised("OSError: gone", f"cannot send mail to user {name}") for name in ("ann", "bo")))
    assert set(templates(log)) == {"cannot send mail to user <*> ⇒ OSError: gone"}
    assert log.slots(log.record(0).template_id)["1"].to_list() == ["ann", "bo"]


def test_a_banner_is_known_by_the_sentence_under_it(read_text):
    log = read_text(f"{T} ERROR \n\n*****\nFAILED TO START\n*****\n\nDescription:\n\nPort 9400 is taken.\n")
    assert quote(log.summaries()[0]) == '"Port 9400 is taken."'


def test_the_rest_of_a_header_counts_as_empty(read_text):
    log = read_text(f"{T} ERROR 41 --- [shop] [main] c.s.Reporter   : \n\nPort 9400 is taken.\n")
    assert log.summaries()[0].endswith(" ⇒ Port 9400 is taken.")


def test_a_long_header_leaves_room_for_the_cause_in_a_title(read_text):
    assert quote(templates(read_text(raised("OSError: gone", "word " * 60)))[0]).endswith('… ⇒ OSError: gone"')


def test_secrets_stay_out_of_a_groups_template(read_text):
    log = read_text(raised("OSError: /usr/bin/mysql -pab1c2-Xyz died", "ran /usr/bin/mysql -pcd3e4-Qrs"))
    shared = shareable_template(templates(log)[0]) + quote(templates(log)[0])
    assert "OSError" in shared
    assert "Xyz" not in shared
    assert "Qrs" not in shared


@pytest.mark.parametrize("read_bytes", [1, 70, 300])
def test_any_split_into_reads_gives_the_same_groups(read_bytes):
    chained = raised("x.A: one\n\tat x.A.run(A.java:9)\nCaused by: x.B: two").replace("Traceback", "", 1)
    text = (
        raised("KeyError: 1") + f"{T} INFO new\n" + failed("gone") + chained + raised("OSError: 2") + f"{T} INFO end\n"
    )

    def load(size):
        options = read_options(load_settings(timezone="UTC"))
        return Loader(Excerpts([Excerpt("a.log", text.encode(), 1_741_200_000)]), options, batch_bytes=size).load()

    assert load(read_bytes).records() == load(1 << 20).records()


def test_in_a_tail_a_trace_may_come_after_its_header(tmp_path, monkeypatch):
    path = tmp_path / "app.log"
    header, _, trace = raised("KeyError: 1").partition("\n")
    path.write_text(f"{header}\n")
    loader = Loader(Inputs([str(path)], follow=True), read_options(load_settings(timezone="UTC")))

    def after(text, patience):
        monkeypatch.setattr(merge_queue, "_PATIENCE_SECONDS", patience)
        with path.open("a") as file:
            file.write(text)
        return templates(loader.load())

    group = "request failed ⇒ KeyError: <N>"
    try:
        assert after("", 60) == ["request failed"]
        assert after(trace, 0) == [group]
        assert after(f"{header}\n", 60) == [group]  # this header is known to bring a trace, so it waits for one
        assert after(trace, 60) == [group, group]
    finally:
        loader.close()


@pytest.mark.parametrize("record", [raised, failed])
def test_a_secret_in_a_cause_stays_out_of_titles_and_templates(tmp_path, record):
    path = tmp_path / "app.log"
    path.write_text(f"{T} INFO fine\n" * 50 + record("OSError: no login to postgres://shop:Zq7-wxKvp@db/shop") * 3)
    [incident] = logscope.scan(path).incidents
    assert "OSError: no login" in incident.title
    assert "wxKvp" not in mask_secrets(incident.title)
    assert not any("wxKvp" in text for text in logscope.read(path).templates.texts())


def test_a_new_exception_keeps_its_name_past_the_limit_on_groups(read_text, monkeypatch):
    monkeypatch.setattr("logscope.parsing.exceptions.groups._MOST_GROUPS", 2)

    log = read_text(raised("KeyError: cart") + raised("ValueError: empty") + raised("MemoryError: no room for it"))

    assert "MemoryError" in templates(log)[-1]


def test_spring_header_with_no_message_gives_way_to_the_banner_below_it(read_text):
    header = f"{T} ERROR 1 --- [shop] [           main] o.s.b.d.LoggingFailureAnalysisReporter   : "
    log = read_text(f"{header}\n\n*****\nFAILED TO START\n*****\n\nDescription:\n\nThe url is missing\n")
    assert log.messages(log.ids).to_list() == [""]
    assert log.summaries(log.ids).item().strip(" ⇒") == "The url is missing"
