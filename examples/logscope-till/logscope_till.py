"""A format for lines such as `till-7|F|2025-03-04 10:00:01|1250|card declined`.

A plain regex needs no plugin: put it under `[formats]` in config.toml. This one also decodes its levels.
"""

from collections.abc import Collection

import polars as pl

from logscope.api import Format, RegexFormat, hookimpl

LOGSCOPE_API = 1

LINE = RegexFormat("till", r"^(?P<till>till-\d+)\|(?P<level>[SVF])\|(?P<time>[^|]+)\|(?P<pence>\d+)\|(?P<message>.*)")
LEVELS = {"S": "info", "V": "warning", "F": "error"}  # sale, void, fault


class Till:
    name = "till"

    def recognises(self, lines: pl.Series) -> pl.Series:
        return LINE.recognises(lines)

    def parse(self, lines: pl.Series, names: Collection[str] | None = None) -> pl.DataFrame:
        return LINE.parse(lines).with_columns(pl.col("level").replace(LEVELS))


@hookimpl
def logscope_formats() -> list[Format]:
    return [Till()]
