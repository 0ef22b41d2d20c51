"""Finds the secrets in an incident's evidence that are named outside it: on a line above, or in the header."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from logscope.analysis.account import Statement
from logscope.analysis.findings import Incident
from logscope.redaction import MASK, mask_secrets, secret_spans
from logscope.reports.printable import printable
from logscope.store.log import Log

NEARBY_RECORDS = 2000
"""How far to look, among other sources' records, for a line's neighbours."""
_LINES_ABOVE = 3
_QUOTED_LINES = 4  # at each end of a trace, where its root cause is
_FINDINGS = 200  # the strongest, from which evidence is chosen
_LINE_CHARACTERS = 2000
_SHORTEST = 4  # a shorter text would be found in other words
_SHORTEST_ELSEWHERE = 6  # a password such as `root` is often a plain word of the message too


def secrets_by_context(log: Log, incident: Incident) -> list[str]:
    strongest = sorted(incident.findings, key=lambda finding: -finding.score)[:_FINDINGS]
    ids = sorted({record for record in (incident.record, *(each.record for each in strongest)) if record in log.ids})
    evidence, found = set(incident.evidence), []
    for record, text in zip(ids, log.texts(np.array(ids, np.int64)), strict=True):
        own = text.split("\n")
        if shown := [number for number, line in enumerate(own) if line in evidence]:
            lines = [*"\n".join(log.texts(_above(log, record))).split("\n"), *own]
            for stop in (len(lines) - len(own) + number + 1 for number in shown):
                found += _in_last_line(lines[max(0, stop - 1 - _LINES_ABOVE) : stop])
            found += _left_in_message(log, record, own[0])
    return found + secrets_in_quotes(log, incident.account.quoted if incident.account else ())


def secrets_in_quotes(log: Log, statements: Sequence[Statement]) -> list[str]:
    """A statement leaves out its record's header, most of its trace and the lines above, which may name a secret."""
    found = []
    for said in (each for each in statements if each.record in log.ids):
        *above, own = log.texts(np.append(_above(log, said.record), said.record))
        lines = "\n".join(above).split("\n")[-_LINES_ABOVE:] + own.split("\n")
        # Each line is taken with those above it, but most lines of a trace lend the statement no word.
        words = {word for word in said.text.split() if len(word) >= _SHORTEST}
        quoted = [
            n for n in range(len(lines) - own.count("\n") - 1, len(lines)) if any(each in lines[n] for each in words)
        ]
        near = sorted(
            {
                n
                for last in (*quoted[:_QUOTED_LINES], *quoted[-_QUOTED_LINES:])
                for n in range(max(0, last - _LINES_ABOVE), last + 1)
            }
        )
        text = "\n".join(printable(lines[n][:_LINE_CHARACTERS]) for n in near)
        secrets = [piece for start, stop in secret_spans(text) for piece in text[start:stop].split("\n")]
        masked = mask_secrets(said.text) if secrets else ""
        found += [each for each in secrets if len(each) >= _SHORTEST and without([each], masked) != masked]
    return found


def without(secrets: Sequence[str], text: str) -> str:
    """Masks each secret in a text, even where it was clipped."""
    for secret in secrets:
        text = text.replace(secret, MASK)
        for length in range(len(secret), _SHORTEST - 1, -1) if "…" in text else ():
            text = text.replace(f"{secret[:length]}…", f"{MASK}…")
    return text


def _above(log: Log, record: int) -> NDArray[np.int64]:
    near = log.columns(range(max(log.ids.start, record - NEARBY_RECORDS), record + 1))
    return np.compress(near.source == near.source[-1], near.ids)[-1 - _LINES_ABOVE : -1]


def _left_in_message(log: Log, record: int, line: str) -> list[str]:
    """Secrets that the line shows and a title does not: named in the header, or known by filling a whole line."""
    line = printable(line[:_LINE_CHARACTERS])
    secrets = [line[start:stop] for start, stop in secret_spans(line) if stop - start >= _SHORTEST_ELSEWHERE]
    if not secrets:  # most lines, and reading a message again is slow
        return []
    message = (log.messages(range(record, record + 1))[0] or "")[:_LINE_CHARACTERS]
    masked = mask_secrets(f'in "{message}", as a title quotes it')
    return [secret for secret in secrets if secret in masked]


def _in_last_line(lines: Sequence[str]) -> list[str]:
    """The secrets in the last line that are recognised only with the lines above it."""
    *above, last = (printable(line[:_LINE_CHARACTERS]) for line in lines)
    text = "\n".join([*above, last])
    shift = len(text) - len(last)
    spans = {(max(0, start - shift), stop - shift) for start, stop in secret_spans(text) if stop > shift}
    return [last[start:stop] for start, stop in sorted(spans - set(secret_spans(last))) if stop - start >= _SHORTEST]
