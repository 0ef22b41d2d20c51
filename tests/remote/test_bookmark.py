from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from logscope_remote.bookmark import Bookmark

START = datetime(2025, 3, 4, tzinfo=UTC)
LINES = st.lists(
    st.tuples(st.sampled_from([0, 0, 1, 400, 900, 5000]), st.sampled_from([0, 0, 300]), st.sampled_from("ab "))
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(LINES, st.lists(st.floats(0, 1), max_size=6), st.integers(1, 200))
def test_replies_that_break_anywhere_give_each_line_once(steps, breaks, block_bytes):
    """Lines may be equal, share a stamp, or be stamped a little out of order."""
    log, now = [], START
    for step_ms, early_ms, text in steps:
        now += timedelta(milliseconds=step_ms)
        stamp = now - timedelta(milliseconds=early_ms)
        log.append((stamp, f"{stamp:%Y-%m-%dT%H:%M:%S.%f}000Z {text}\n".encode()))

    def reply(since, share):
        whole = b"".join(line for stamp, line in log if not since or stamp >= since)
        sent = whole[: int(share * len(whole))]
        yield from (sent[at : at + block_bytes] for at in range(0, len(sent), block_bytes))
        if share < 1:
            raise ConnectionError

    bookmark, read = Bookmark(None), b""
    for share in (*breaks, 1, 1):
        try:
            for lines in bookmark.unread(reply(bookmark.resume_from, share)):
                read += lines
        except ConnectionError:
            continue
    assert read == b"".join(line for _, line in log)
