"""Inputs that once raised, most of them found by the fuzzers."""

import json
import zipfile
from pathlib import Path

import pytest

import logscope
from logscope.errors import LogscopeError
from logscope.store.marks import load_marks


def test_a_zip_member_without_a_name_is_read():
    with zipfile.ZipFile("logs.zip", "w") as archive:
        archive.writestr("NAME", "INFO up\n")
    Path("logs.zip").write_bytes(Path("logs.zip").read_bytes().replace(b"NAME", b"\0AME"))

    assert logscope.read("logs.zip").texts().to_list() == ["INFO up"]


def test_an_argument_that_is_not_utf8_is_refused_but_a_file_name_is_not(child):
    result = child(r"""
        for words in ("parse --filter a<\udce9", "scan --since \udce9", "scan --session \udce9", "query \udce9"):
            assert logscope(words + " app.log") == 2
        os.rename("app.log", "caf\udce9.log")
        assert not logscope("parse caf\udce9.log") and not logscope("scan caf\udce9.log")
    """)

    assert (result.returncode, result.stderr.count("it is not valid UTF-8")) == (0, 4), result.stderr


def test_a_count_model_that_claims_to_read_words_is_damaged():
    manifest = Path("model-version-1/manifest.json")
    stored = json.loads(manifest.read_text())
    stored["model"]["reading"]["words"] = True
    manifest.write_text(json.dumps(stored))

    with pytest.raises(LogscopeError, match="damaged"):
        logscope.scan("app.log", model="model-version-1")


def test_a_note_that_is_not_text_is_named_and_skipped():
    [path] = Path("data-version-1").rglob("7-*.json")
    path.write_text(path.read_text().replace("tray", r"\ud800"))
    notices = []

    assert len(load_marks(logscope.read("app.log"), notices)) == 1
    assert path.name in notices[0].text


@pytest.mark.parametrize("write", [json.dumps, lambda pairs: " ".join(f"{k}={v}" for k, v in pairs.items())])
def test_select_star_lists_every_field_of_a_wide_log(run, write):
    Path("wide.log").write_text(write({"level": "info", "msg": "wide"} | {f"k{n}": n for n in range(700)}))

    result = run("query", "select * from log", "wide.log", "--format", "jsonl")

    assert ({f"k{n}": n for n in range(700)}.items() <= json.loads(result.out).items(), result.err) == (True, "")


def test_select_star_says_when_it_leaves_fields_out(child):
    Path("wide.log").write_text(json.dumps({"msg": "wide"} | {f"k{number}": number for number in range(2100)}))

    result = child("""logscope("query 'select * from log' wide.log -o all.csv")
logscope("query 'select k2099 from log' wide.log --format csv")""")

    assert (result.stderr.count("first 2,000 fields"), result.stdout.split()) == (1, ["k2099", "2099"])


@pytest.mark.parametrize("prefix", ["é", "wéb-1", "注文-1 |", "[сервер-заказов-1]", "ééééééééééééééééééééééééé>1"])
def test_text_before_the_stamp_need_not_be_ascii(read_text, prefix):
    [record] = read_text(f"{prefix} 2025-03-04T10:00:01Z ERROR déjà vu\n").to_frame().to_dicts()

    assert (f"{record['time']:%F %T}", record["level"], record["message"]) == (
        "2025-03-04 10:00:01",
        "error",
        "déjà vu",
    )
