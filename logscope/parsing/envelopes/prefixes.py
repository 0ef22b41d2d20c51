"""Envelopes that are text before the line. Their parts are found once for each shape, and then cut out by place."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.distinct_matches import distinct_texts
from logscope.parsing.base.frames import only
from logscope.parsing.base.regex import ascii_only, group_names, keep_groups
from logscope.parsing.base.secret_hints import may_hold_secret
from logscope.parsing.envelopes.envelope import PARTS, Contents, Evidence, no_places
from logscope.parsing.formats.json_logfmt import pair_fields
from logscope.parsing.lines.lines import Block, Lines
from logscope.parsing.lines.outline import UNFIXED
from logscope.redaction import mask_after, mask_secrets

# rsyslog writes a control character as `#` and three octal digits. `ticket #012 closed` is left alone.
_OCTAL_ESCAPES = {"#011": "\t", "#012": "\n", "#015": "\r", "#033": "\x1b"}
_HAS_OCTAL_ESCAPE = r"[^ ]#01[125]|^#011|#01[12](?:#01[12]|  |[A-Za-z/])|#033\["
_DOCKER_PART_BYTES = 16 << 10  # `docker logs --timestamps` puts the stamp before each part of a longer line
_NOT_FIELDS = ("time", "level", "origin", "writer", "part", "pairs")


@dataclass(frozen=True)
class Prefix:
    regex: str
    """Its groups are `PARTS` and fields, and `pairs` holds `key=value` fields. Digits must not decide a match."""
    certain: str = ""
    likely: str = ""
    """How whole lines begin that are such evidence. With neither, every match is certain."""
    unless: str = ""
    """How lines begin that match, and are not in the envelope."""
    yields_to_formats: bool = True
    spills: bool = False
    octal_escapes: bool = False
    repeats_in_long_lines: bool = False
    part_marks: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The text of `part` that makes a line `partial` or `appended`."""

    @cached_property
    def pattern(self) -> str:
        return ascii_only(keep_groups(f"^(?:{self.regex})"))

    def examine(self, lines: pl.Series) -> tuple[NDArray[np.int8], pl.Series]:
        prefixes = lines.str.extract(self.pattern, 0)
        inside = lines.str.strip_prefix(prefixes)
        evidence = np.full(len(lines), Evidence.POSSIBLE if self.certain else Evidence.CERTAIN, np.int8)
        starts = {Evidence.LIKELY: self.likely, Evidence.CERTAIN: self.certain, Evidence.NONE: self.unless}
        for grade, start in starts.items():
            if start:
                evidence[lines.str.contains(ascii_only(f"^(?:{start})")).to_numpy()] = grade
        # `DB_PASSWORD: x` passes for syslog's `program: message`. Without its name, the secret would not be masked.
        if len(tagged := prefixes.str.contains(r"[^\]]: ?$").arg_true()):
            for row in tagged.filter(may_hold_secret(prefixes.gather(tagged))):
                if mask_after(prefixes[row], inside[row]) != mask_secrets(inside[row]):
                    evidence[row] = Evidence.NONE
        return evidence, inside

    def places(self, lines: pl.Series) -> NDArray[np.int32]:
        compiled, block, places = re.compile(self.regex.encode()), Block.of(lines), no_places(len(lines))
        # With their digits made alike, few prefixes are left for Python to match.
        prefixes, which = distinct_texts(lines.str.extract(self.pattern, 0).str.replace_all("[0-9]", "0"))
        matches = map(compiled.match, prefixes.cast(pl.Binary))
        unmatched = ((0, 0),) * (compiled.groups + 1)
        spans = np.array([match.regs if match else unmatched for match in matches]).clip(0)[which]
        for number, group in enumerate([*map(compiled.groupindex.get, PARTS), 0]):
            if group is not None:
                for edge in (0, 1):
                    places[:, number, edge] = block.places(pl.Series(spans[:, group, edge]))
        places[(places == UNFIXED).any(axis=2)] = 0
        return places

    def open(self, lines: Lines, rows: NDArray[np.int64], places: NDArray[np.int32]) -> Contents:
        named = group_names(self.regex)
        parts = {name: lines.between(rows, places[:, at]) for at, name in enumerate(PARTS) if name in named}
        for name in parts.keys() & {"time", "level"}:
            parts[name] = only(parts[name], parts[name].str.len_bytes() > 0)
        if "origin" in parts:
            parts["origin"] = parts["origin"].str.replace_all(" ", "/", literal=True)
        marks = parts.pop("part", None)
        ends = {kind: (marks == mark).to_numpy() for kind, mark in self.part_marks.items() if marks is not None}
        text, escaped = lines.after(rows, places[:, -1, 1]), False
        if self.octal_escapes and len(found := text.str.contains(_HAS_OCTAL_ESCAPE).arg_true()):
            text, escaped = text.scatter(found, text.gather(found).str.replace_many(_OCTAL_ESCAPES)), True
        if self.repeats_in_long_lines and len(long := (text.str.len_bytes() > _DOCKER_PART_BYTES).arg_true()):
            text = text.scatter(long, text.gather(long).str.split(parts["time"].gather(long) + " ").list.join(""))
        return Contents(
            text,
            time=parts.get("time"),
            level=parts.get("level"),
            origin=parts.get("origin"),
            writer=parts.get("writer", parts.get("origin")),
            stream=parts.get("stream"),
            partial=ends.get("partial"),
            appended=ends.get("appended"),
            escaped=escaped,
        )

    def fields(self, lines: pl.Series, names: Collection[str] | None) -> pl.DataFrame:
        named = group_names(self.regex)
        wanted = [name for name in named if name not in _NOT_FIELDS and (names is None or name in names)]
        wanted += ["pairs"] * ("pairs" in named)
        if not wanted:
            return pl.DataFrame(height=len(lines))
        values = lines.str.extract_groups(ascii_only(keep_groups(f"^(?:{self.regex})", wanted))).struct.unnest()
        if "pairs" in named:
            pairs = pair_fields(values.drop_in_place("pairs"), names)
            return pl.DataFrame([*values, *(column for column in pairs if column.name not in wanted)])
        return values
