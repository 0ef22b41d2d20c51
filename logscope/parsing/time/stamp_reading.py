"""Takes time stamps apart into numbers."""

import re
from dataclasses import dataclass, field
from functools import cache, lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.lines.buffers import joined_bytes
from logscope.parsing.time.languages import english_month, is_afternoon, is_another_month_to_user, month_named
from logscope.parsing.time.stamp_patterns import BEFORE_STAMP, STYLES, Dating
from logscope.parsing.time.zones import ABBREVIATIONS

SECOND = 1_000_000
DAY = 86_400 * SECOND
_REMARK = re.compile(r"(?: [A-Z]{3,5}| m=\S+| ?\[[^\]]*\]| \([^)]*\))$")
WIDEST_STAMP = 64
NO_OFFSET = np.iinfo(np.int32).min
_HALVES = ("half", "early_half", "late_half")
_TAI64N_WIDTH = 25
_TAI_AHEAD_SECONDS = 10  # daemontools and runit add this much to Unix time
_HEX_VALUES = np.array(["0123456789abcdef".find(chr(byte)) for byte in range(256)], np.int8)


@dataclass(frozen=True)
class Stamps:
    """Stamps as numbers. `micros` counts from midnight, or from 1970 where the dating is EPOCH."""

    dating: NDArray[np.int8]
    year: NDArray[np.int32]
    month: NDArray[np.int32]
    day: NDArray[np.int32]
    micros: NDArray[np.int64]
    offset_seconds: NDArray[np.int32]
    zone_names: set[str]
    regions: list[tuple[str, slice | NDArray[np.intp]]]
    """The rows that name a zone such as Europe/Oslo."""
    doubts: dict[str, str] = field(default_factory=dict)
    """What the user should be told about these stamps, once for each cause."""

    @classmethod
    def missing(cls, count: int) -> "Stamps":
        year, month, day = np.zeros((3, count), np.int32)
        offsets = np.full(count, NO_OFFSET, np.int32)
        return cls(np.zeros(count, np.int8), year, month, day, np.zeros(count, np.int64), offsets, set(), [])


@cache
def _compiled(style: int) -> re.Pattern[str]:
    return re.compile(f"{BEFORE_STAMP}?{STYLES[style][1]}", re.ASCII)


def _has_known_words(match: re.Match[str]) -> bool:
    found = match.groupdict()
    if found.get("word") and month_named(found["word"]) is None:
        return False
    return all(is_afternoon(found[half]) is not None for half in _HALVES if found.get(half))


@lru_cache(maxsize=4096)
def _match(stamp: str) -> tuple[Dating, re.Match[str]] | None:
    for style, (dating, _) in enumerate(STYLES):
        if (match := _compiled(style).fullmatch(stamp)) and _has_known_words(match):
            return dating, match
    # A zone or a remark that no style knows, as in `+0100 CET` or `Z[UTC]`, need not cost the time.
    return _match(shorter) if (shorter := _REMARK.sub("", stamp)) != stamp else None


def readable(texts: pl.Series) -> pl.Series:
    """Whether each text is a stamp whose words, if any, name a month or a day period."""
    pictures = texts.str.replace_all("[0-9]", "1")
    examples = texts.filter(pictures.is_first_distinct()).drop_nulls()
    known = [text for text in examples if (matched := _match(text)) and not matched[1].groupdict().get("unread")]
    return pictures.is_in(pl.Series(known, dtype=pl.String).str.replace_all("[0-9]", "1").implode()).fill_null(False)


def _byte_matrix(texts: pl.Series) -> NDArray[np.uint8]:
    """One row a text, padded with zeros."""
    lengths = texts.str.len_bytes().to_numpy().astype(np.int64)
    width = int(lengths.max()) + 1
    data = joined_bytes(texts)
    if len(data) == width * len(texts):
        return np.frombuffer(data, np.uint8).reshape(-1, width)[:, :-1]
    rows = np.lib.stride_tricks.sliding_window_view(np.frombuffer(data + bytes(width), np.uint8), width - 1)
    matrix: NDArray[np.uint8] = rows[np.cumsum(lengths + 1) - lengths - 1] * (np.arange(width - 1) < lengths[:, None])
    return matrix


def _picture_groups(columns: NDArray[np.uint8]) -> list[slice | NDArray[np.intp]]:
    """Groups the stamps that differ only in their digits, so that each field lies at the same place in all."""
    lowest, highest = columns.min(axis=1), columns.max(axis=1)
    varying = columns[(lowest != highest) & ((lowest < 48) | (highest > 57))]
    varying *= (varying - 48) >= 10
    if not len(varying):
        return [slice(None)]
    key = np.zeros(columns.shape[1], np.uint64)
    for row in varying:
        key = key * np.uint64(1_000_003) + row
    order = np.argsort(key, kind="stable")
    return list(np.split(order, np.flatnonzero(np.diff(key[order])) + 1))


def _named_month(stamps: Stamps, found: dict[str, str]) -> int | None:
    if "name" in found:
        if is_another_month_to_user(found["name"]):
            stamps.doubts.setdefault("month", f"{found['name']!r} was read as in English, not as in LC_TIME's language")
        return english_month(found["name"])
    if "word" not in found or not (month := month_named(found["word"])):
        return None
    if month.ambiguous:
        doubt = f"{found['word']!r} was read as month {month.number}, as in {month.language}"
        stamps.doubts.setdefault("month", f"{doubt}; if it is another language's, set LC_TIME to that language")
    return month.number


def _fill_tai64n(stamps: Stamps, rows: NDArray[np.int64], columns: NDArray[np.uint8]) -> None:
    """After the `@` come 16 hex digits of seconds, counted from 2**62, and 8 of nanoseconds."""
    digits = _HEX_VALUES[columns[1:_TAI64N_WIDTH]]
    valid = (digits >= 0).all(axis=0) & (digits[0] == 4) & ~digits[1:7].any(axis=0)
    seconds, nanos = (16 ** np.arange(len(part), dtype=np.int64)[::-1] @ part for part in (digits[7:16], digits[16:]))
    stamps.micros[rows[valid]] = ((seconds - _TAI_AHEAD_SECONDS) * SECOND + nanos // 1000)[valid]
    stamps.dating[rows[valid]], stamps.offset_seconds[rows[valid]] = Dating.EPOCH, 0


def _fill(stamps: Stamps, rows: slice | NDArray[np.intp], columns: NDArray[np.uint8], match: re.Match[str]) -> None:
    found = {name: text for name, text in match.groupdict().items() if text}

    def number(name: str, start: int = 0, stop: int = 9) -> NDArray[np.int32]:
        value = np.zeros(columns.shape[1], np.int32)
        if name in found:
            first_byte = len(match.string[: match.start(name)].encode())
            for digits in columns[first_byte : first_byte + len(found[name])][start:stop]:
                value *= 10
                value += digits - 48
        return value

    def fraction(places: int, name: str = "fraction", start: int = 0) -> NDArray[np.int64]:
        digits = min(places, len(found.get(name, "")[start:]))
        return number(name, start, start + digits) * np.int64(10 ** (places - digits))

    if "epoch" in found or "days" in found:
        if "days" in found:
            millis = (number("days") - 25_569).astype(np.int64) * 86_400_000 + (fraction(9) * 864 + 5000) // 10_000
            stamps.micros[rows] = millis * 1000
            return
        width = min(10, len(found["epoch"]))
        seconds = number("epoch", 0, width - 1).astype(np.int64) * 10 + number("epoch", width - 1, width)
        finer = len(found["epoch"]) - width
        stamps.micros[rows] = seconds * SECOND + fraction(6, "epoch", width) + fraction(6) // 10**finer
        stamps.offset_seconds[rows] = 0
        return
    hour, minute, second = number("hour"), number("minute"), number("second")
    if half := next((found[name] for name in _HALVES if name in found), None):
        hour = np.where(hour > 12, hour, hour % 12 + (12 if is_afternoon(half) else 0))
    seconds = (hour * 3600 + minute * 60 + second).astype(np.int64)
    stamps.micros[rows] = seconds * SECOND + fraction(6) + number("millis") * 1000
    stamps.dating[rows] *= (hour <= 24) & (minute < 60) & (second <= 60)
    stamps.year[rows], stamps.day[rows] = number("year"), number("day")
    stamps.month[rows] = _named_month(stamps, found) or number("month") + number("numbered")
    if "unread" in found:
        doubt = f"dates such as {found['unread']!r} are in no known style, so only the time of day was read"
        stamps.doubts.setdefault("date", f"{doubt}, and the day was guessed from the file's last write")
    if "sign" in found or "short" in found:
        offset = (number("hours") + number("short", 1)) * 3600 + number("minutes") * 60
        stamps.offset_seconds[rows] = -offset if found.get("sign", found.get("short", ""))[0] == "-" else offset
    elif "zone" in found:
        stamps.offset_seconds[rows] = ABBREVIATIONS.get(found["zone"], 0) * 3600
        stamps.zone_names.add(found["zone"])
    elif "region" in found:
        stamps.regions.append((found["region"], rows))


def read_columns(stamps: Stamps, rows: NDArray[np.int64], columns: NDArray[np.uint8], marks: int | None = None) -> None:
    """Reads stamps of any known style, given as one array for each byte. One regex runs for each style present.

    A stamp that lacks the given number of other bytes than digits was cut out wrongly, and is left unread.
    """
    if len(columns) >= _TAI64N_WIDTH and (in_hex := columns[0] == ord("@")).any():
        _fill_tai64n(stamps, rows[in_hex], columns[:, in_hex])
        if in_hex.all():
            return
        rows, columns = rows[~in_hex], columns[:, ~in_hex]
    for members in _picture_groups(columns):
        group = columns[:, members]
        if marks not in (None, np.count_nonzero((group[:, 0] - 48) >= 10)):
            continue
        places = slice(None) if group.shape[1] == len(stamps.dating) else rows[members]
        # A style also constrains digits, so one impossible stamp must not speak for its group.
        examples = [group[:, at].tobytes().rstrip(b"\0").decode(errors="replace") for at in (0, -1, len(group[0]) // 2)]
        if "\ufffd" not in examples[0] and (matched := next(filter(None, map(_match, examples)), None)):
            stamps.dating[places], stamps.offset_seconds[places] = matched[0], NO_OFFSET
            _fill(stamps, places, group, matched[1])
        elif marks is None and re.search(r"[0-9][:.][0-9][0-9][:.]|[0-9]:[0-9][0-9]|[12][0-9]{3}[/-]", examples[0]):
            doubt = f"stamps such as {examples[0]!r} are in no known style, so their records have no time"
            stamps.doubts.setdefault("stamp", doubt)


def read_texts(stamps: Stamps, rows: NDArray[np.int64], texts: pl.Series) -> None:
    """Rows whose text is null keep what they have."""
    usable = texts.str.len_bytes().is_between(1, WIDEST_STAMP).fill_null(False)
    if usable.any():
        read_columns(stamps, rows[usable.to_numpy()], np.ascontiguousarray(_byte_matrix(texts.filter(usable)).T))


def take_apart(texts: pl.Series) -> Stamps:
    stamps = Stamps.missing(len(texts))
    read_texts(stamps, np.arange(len(texts)), texts)
    return stamps
