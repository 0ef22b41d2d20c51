"""Blocks of bytes as whole lines."""

from collections.abc import Iterable, Iterator


def whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks that end at a line's end. An unfinished last line comes last, and not at all if the blocks break off."""
    unfinished = bytearray()
    for block in blocks:
        if cut := block.rfind(b"\n") + 1:
            yield bytes(unfinished) + block[:cut]
            unfinished.clear()
        unfinished += block[cut:]
    if unfinished:
        yield bytes(unfinished)


def each_line(blocks: Iterable[bytes]) -> Iterator[bytes]:
    for lines in whole_lines(blocks):
        yield from filter(None, lines.split(b"\n"))


def last_line(lines: bytes) -> bytes:
    return lines[lines.rfind(b"\n", 0, -1) + 1 :]
