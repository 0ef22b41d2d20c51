import json
import tomllib
from pathlib import Path
from urllib.parse import quote

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logscope.api import mask_part, mask_secrets
from logscope.api import quote as quoted
from logscope.parsing.base.secret_hints import may_hold_secret
from logscope.testing import make_log

TABLE = tomllib.loads((Path(__file__).parent / "fixtures/secret_forms.toml").read_text(encoding="utf-8"))
FAMILIES = ("pairs", "addresses", "commands", "sentences", "places")
CHOSEN = [form for family in FAMILIES for form in TABLE[family].splitlines()]
FORMS = [*CHOSEN, *TABLE["generated"].splitlines()]
SECRET = "Zq8vKx2mWp4Tn7Lb"
ROW = "kQz3+Vw9/Lp2XrT8bNc5YhJ7uMd4GfS6aEo1WiK0tRy8PxZ2nBv5CmH3jUq9DsL7"


def edge(word, kind="RSA PRIVATE KEY"):
    return f"-----{word} {kind}-----"


@pytest.mark.parametrize("form", FORMS + TABLE["several_lines"])
def test_secrets_are_masked_as_written_and_inside_json(form):
    text = form.replace("§", SECRET)

    for written in (text, json.dumps({"msg": text}), json.dumps({"log": json.dumps({"msg": text})})):
        masked = mask_secrets(written)
        assert SECRET[:5] not in masked
        assert SECRET[-5:] not in masked
        assert "<SECRET>" in masked
        assert masked.count("\n") == written.count("\n")
    assert mask_secrets(mask_secrets(text)) == mask_secrets(text)


@pytest.mark.parametrize("secret", ["hunter22", "swordfish", "darling", "passion", "774411", "Tr0ub4dor!x-qq"])
def test_a_password_needs_no_look_of_its_own(secret):
    assert [form for form in CHOSEN if secret in mask_secrets(form.replace("§", secret))] == []


def test_the_hint_misses_no_secret():
    texts = pl.Series([*(form.replace("§", SECRET) for form in FORMS), ROW, "kQz3Vw9=", "kQz3Vw9LpX2r"])

    assert texts.filter(~may_hold_secret(texts)).to_list() == []


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ('{"Authorization":["Basic abc123"],"Accept":["*/*"]}', '{"Authorization":["Basic §"],"Accept":["*/*"]}'),
        ("GET /a?token=abc123&b=1 200", "GET /a?token=§&b=1 200"),
        ("Your password is swordfish. Keep it safe", "Your password is §. Keep it safe"),
        ("Your verification code is 482913", "Your verification code is §"),
        ("user=ann pass=darling role=admin", "user=ann pass=§ role=admin"),
        ("password=a,b;c&d)e user=ann", "password=§ user=ann"),
        (r'{"password":"a\"b\\","user":"ann"}', '{"password":"§","user":"ann"}'),
        ("PASSWORD 'it''s mine' VALID", "PASSWORD '§' VALID"),
        ('password="cut off he', 'password="§'),
        ("Uid=sa;Password=open sesame;Encrypt=true", "Uid=sa;Password=§;Encrypt=true"),
        ("postgres://app:p@ss/w#rd@db:5432/shop", "postgres://app:§@db:5432/shop"),
        ("sshpass -p abc ssh -p 22 host", "sshpass -p § ssh -p 22 host"),
        ("mysql -P3306 -pabc shop && mkdir -pv x", "mysql -P3306 -p§ shop && mkdir -pv x"),
        ("to=" + quote(quote("/a?password=abc&b=1", ""), ""), "to=%252Fa%253Fpassword%253D§%2526b%253D1"),
    ],
)
def test_exactly_the_secret_is_masked(text, masked):
    assert mask_secrets(text) == masked.replace("§", "<SECRET>")


@pytest.mark.parametrize(
    "token",
    [
        *(prefix + SECRET * 3 for prefix in ("glft-", "ABSK", "AKCp", "HRKU-", "dt0c01.", "pscale_pw_", "ntn_")),
        f"LTAI5tab{SECRET}",
        "0a1b" * 8 + "-us12",
        f"123456789:AA{SECRET * 2}x",
    ],
)
def test_a_vendors_token_needs_no_name(token):
    assert mask_secrets(f"sent {token} twice") == "sent <SECRET> twice"
    assert may_hold_secret(pl.Series([token])).all()


@pytest.mark.parametrize("text", TABLE["ordinary"].splitlines())
def test_other_text_is_left(text):
    assert mask_secrets(text) == text


@pytest.mark.parametrize("kind", ["RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"])
@pytest.mark.parametrize(
    "wrap",
    [
        str,
        lambda line: json.dumps({"log": f"{line}\n", "stream": "stderr", "time": "2025-03-04T10:00:00Z"}),
        lambda line: json.dumps({"MESSAGE": line, "PRIORITY": "3"}),
        "2025-03-04T10:00:00.1Z stdout F {}".format,
        "Mar  4 10:00:00 web app[12]: {}".format,
    ],
)
def test_any_few_lines_of_a_private_key_are_masked(kind, wrap):
    lines = [
        wrap(line) for line in ("loading", edge("BEGIN", kind), ROW, ROW, "xVq7pLw2Rk==", edge("END", kind), "done")
    ]

    for start in range(len(lines)):
        for stop in range(start + 1, len(lines) + 1):
            masked = mask_secrets("\n".join(lines[start:stop]))
            assert ROW[20:28] not in masked
            assert "xVq7" not in masked
    assert mask_secrets("\n".join(lines)).split("\n")[::6] == lines[::6]


@pytest.mark.parametrize("between", ["\n", "\\n", " ", "#012", ""])
def test_a_private_key_is_masked_however_its_lines_are_joined(between):
    assert "hunter22" not in mask_secrets(between.join([edge("BEGIN"), "hunter22", "hunter22", edge("END")]))


def test_a_part_is_masked_only_if_it_is_a_secret_where_it_stands():
    whole = "ann dialled redis://:swordfish@cache"

    assert [mask_part(part, whole) for part in ("ann", "swordfish@cache")] == ["ann", "<SECRET>"]


PIECES = [
    "password",
    "Cookie",
    "mysql ",
    "-p",
    "://",
    "value",
    edge("BEGIN"),
    edge("END"),
    "%3D",
    ROW,
    *"\"'\\[]{}<>=:@, \nİa",
]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_masking_keeps_the_lines_of_any_text(text):
    assert mask_secrets(text).count("\n") == text.count("\n")


@pytest.mark.parametrize(
    "piece",
    [
        "password=[",
        "STRIPE_KEY=",
        "://a:",
        "a@",
        "\\",
        '"',
        "eyJ",
        "mysql ",
        "<token>",
        "set password for ",
        "chpasswd ",
    ],
)
def test_a_secret_is_found_after_a_long_line_of_near_misses(piece):
    """A pattern that backtracks over the line would not finish."""
    assert mask_secrets(piece * (100_000 // len(piece)) + f"\n\napi_key={SECRET}").endswith("<SECRET>")


def test_name_of_a_secret_in_one_log_masks_nothing_in_another():
    other = make_log(["2025-03-04 10:00:00 INFO password =>", "2025-03-04 10:00:01 INFO swordfish"])
    own = make_log(["2025-03-04 10:00:00 INFO reconnecting"])
    assert [quoted(log.templates.text(len(log.templates) - 1)) for log in (other, own)] == [
        '"<SECRET>"',
        '"reconnecting"',
    ]
