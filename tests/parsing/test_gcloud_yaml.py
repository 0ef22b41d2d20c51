import json

import pytest

from logscope.parsing.documents.splitter import DocumentSplitter

EXPORT = """\
---
httpRequest:
  requestMethod: GET
  requestUrl: https://shop.example/orders/7
  status: 503
insertId: c3
logName: projects/shop/logs/requests
severity: ERROR
timestamp: '2025-03-04T10:00:03.000000Z'
---
insertId: b2
logName: projects/shop/logs/stderr
severity: ERROR
textPayload: |-
  Traceback (most recent call last):
    File "db.py", line 3, in put
  OSError: gone
timestamp: '2025-03-04T10:00:02.000000Z'
---
insertId: '0011'
jsonPayload:
  message: the basket was saved, and this message is long enough to be folded onto
    a second line
  took: 12
resource:
  labels:
    pod_name: cart-1
severity: INFO
timestamp: '2025-03-04T10:00:01.000000Z'
"""


def test_gclouds_default_output_is_read_as_entries(read_text):
    log = read_text(EXPORT)

    frame = log.to_frame()
    assert frame["line"].to_list() == [19, 10, 1]
    assert [time.second for time in frame["time"]] == [1, 2, 3]
    assert log.record(0).message.endswith("folded onto a second line")
    assert "OSError: gone" in log.record(1).template
    assert not log.notices


def rewritten(text, size):
    splitter, data = DocumentSplitter(), text.encode()
    pieces = [splitter.rewrite(data[at : at + size], ended=False) for at in range(0, len(data), size)]
    return b"".join([*pieces, splitter.rewrite(b"", ended=True)]).decode()


@pytest.mark.parametrize("size", [1, 7, 100])
def test_it_does_not_matter_where_a_read_ends(size):
    assert rewritten(EXPORT, size) == rewritten(EXPORT, len(EXPORT))
    assert [json.loads(line)["insertId"] for line in rewritten(EXPORT, size).splitlines()] == ["c3", "b2", "0011"]


@pytest.mark.parametrize("text", ["---\n", "---\nhosts:\n- web\nname: deploy\n", "--- FAIL: TestCart\n"])
def test_other_text_is_untouched(text):
    assert rewritten(text, 3) == text


@pytest.mark.parametrize("damaged", ["textPayload: 'cut off", "a: &a [1]\nb: [*a, *a]"])
def test_a_damaged_entry_keeps_its_text(damaged):
    assert rewritten(f"{EXPORT}---\n{damaged}\n", 50).endswith(f"}}\n{damaged}\n")
