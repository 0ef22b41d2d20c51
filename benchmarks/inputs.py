"""Big generated logs for timing, made by column operations and cached in a folder.

    python benchmarks/inputs.py FOLDER LINES [KIND...]

Each kind mixes about 450 messages at Zipf frequencies. Every slot is drawn afresh for every line, so no block repeats.
"""

import gzip
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl

from logscope.demo.messages import NOUNS, USERS, Message
from logscope.demo.service import AGENTS, MIDNIGHT, Service

CHUNK_LINES = 250_000
LINES_PER_SECOND = 200
MERGED_FILES = 100
HEX_PAIRS = np.frombuffer(bytes(range(256)).hex().encode(), "S2")


def messages() -> list[Message]:
    """Ten services' messages, commonest first: routine ones, then harmless errors, then failures."""
    services = [Service.draw(seed) for seed in range(10)]
    routine = [message for s in services for message in (*s.chatter, *s.workflows[0], *s.job, s.heartbeat)]
    np.random.default_rng(0).shuffle(routine)
    return routine + [m for s in services for m in s.harmless] + [m for s in services for m in s.failures]


class Draw:
    """Columns of random values, `rows` long."""

    def __init__(self, rng: np.random.Generator, rows: int) -> None:
        self.rng, self.rows = rng, rows

    def between(self, low: int, high: int) -> pl.Series:
        return pl.Series(self.rng.integers(low, high, self.rows))

    def around(self, median: float) -> pl.Series:
        return pl.Series(self.rng.lognormal(np.log(median), 0.5, self.rows).astype(int))

    def choice(self, values, weights=None) -> pl.Series:
        chances = None if weights is None else np.array(weights) / sum(weights)
        return pl.Series(list(values)).gather(self.rng.choice(len(values), self.rows, p=chances))

    def hex(self, digits: int) -> pl.Series:
        pairs = HEX_PAIRS[self.rng.integers(0, 256, (self.rows, digits // 2))]
        return pl.Series(pairs.view(f"S{digits}").ravel()).cast(pl.String)

    def uuid(self) -> pl.Expr:
        return pl.format("{}-{}-{}-{}-{}", *map(self.hex, (8, 4, 4, 4, 12)))

    def slot(self, name: str) -> pl.Series | pl.Expr:
        match name:
            case "n":
                return self.around(1100)
            case "ms":
                return self.around(80)
            case "small":
                return self.between(2, 10)
            case "hex":
                return self.hex(12)
            case "ip":
                return pl.format("10.4.{}.{}", self.between(0, 16), self.between(2, 250))
            case "host":
                return pl.format("node-{}", self.between(1, 60))
            case "user":
                return pl.format("{}{}", self.choice(USERS), self.between(1, 500))
        return pl.format("/var/data/{}/{}.dat", self.choice(NOUNS), self.between(0, 9999))

    def entries(self, known: list[Message]) -> pl.DataFrame:
        """The columns level, component and text."""
        weights = np.arange(1, len(known) + 1) ** -1.2
        counts = self.rng.multinomial(self.rows, weights / weights.sum()).tolist()
        parts = []
        for message, count in zip(known, counts, strict=True):
            if count:
                slots = map(Draw(self.rng, count).slot, re.findall(r"{(\w+)}", message.pattern))
                text = pl.format(re.sub(r"{\w+}", "{}", message.pattern) + "{}", *slots, pl.repeat("", count))
                level = message.level.replace("warning", "warn").replace("critical", "fatal")
                parts.append(pl.select(text=text, level=pl.lit(level), component=pl.lit(message.component)))
        return pl.concat(parts)[self.rng.permutation(self.rows)]


def stamp(spelling: str) -> pl.Expr:
    return pl.col("time").dt.strftime(spelling)


def plain(draw: Draw) -> pl.Expr:
    threads = ("http-nio-8080-exec", "IPC Server handler on 8020", "pool-3-thread", "event-loop-worker")
    return pl.format(
        "{} {} [{}-{}] com.example.platform.fulfilment.server.{}.internal.Default{}Manager: {}",
        stamp("%Y-%m-%d %H:%M:%S,%3f"),
        pl.col("level").str.to_uppercase(),
        draw.choice(threads),
        draw.between(1, 33),
        pl.format("services.{}.runtime", pl.col("component").str.to_lowercase()),
        "component",
        "text",
    )


def json(draw: Draw) -> pl.Expr:
    return pl.struct(
        time=stamp("%Y-%m-%dT%H:%M:%S%.3fZ"),
        level="level",
        logger="component",
        msg="text",
        host=draw.slot("host"),
        trace_id=draw.hex(16),
        http=pl.struct(method=draw.choice(("GET", "POST", "PUT"), (7, 2, 1)), duration_ms=draw.around(60)),
    ).struct.json_encode()


def access(draw: Draw) -> pl.Expr:
    tails = pl.DataFrame([draw.between(1, 10**6).alias("id"), draw.choice(NOUNS).alias("word"), draw.hex(8).alias("h")])
    form = pl.lit(draw.between(0, 10))
    tail = (
        pl.when(form < 5)
        .then(pl.format("/{}", tails["id"]))
        .when(form < 8)
        .then(pl.format("?q={}&page={}", tails["word"], draw.between(1, 9)))
        .otherwise(pl.format("/static/{}.{}.js", tails["word"], tails["h"]))
    )
    return pl.format(
        '{}.{}.{}.{} - - [{} +0000] "{} /{}s{} HTTP/1.1" {} {} "{}" "{}"',
        *(draw.between(low, high) for low, high in ((10, 11), (0, 256), (0, 256), (1, 255))),
        stamp("%d/%b/%Y:%H:%M:%S"),
        draw.choice(("GET", "POST", "PUT", "DELETE"), (80, 14, 4, 2)),
        draw.choice(NOUNS),
        tail,
        draw.choice((200, 304, 302, 404, 401, 500), (880, 60, 30, 20, 9, 1)),
        draw.around(4000),
        draw.choice(["-", *(f"https://shop.example.com/{noun}s" for noun in NOUNS)]),
        draw.choice(AGENTS),
    )


def syslog(draw: Draw) -> pl.Expr:
    program = pl.col("component").str.to_lowercase()
    pid = draw.between(300, 32000)
    return pl.format("{} {} {}[{}]: {}", stamp("%b %e %H:%M:%S"), draw.slot("host"), program, pid, "text")


def traces(draw: Draw) -> pl.Expr:
    """One record in ten has a trace of 4 to 27 frames, so about two lines in three are trace lines."""
    stacks = [""]
    for noun in NOUNS * 5:
        callers = draw.rng.choice(NOUNS, draw.rng.integers(4, 28))
        frames = (
            f"\n\tat com.example.{c}.{c.title()}Handler.run({c.title()}Handler.java:{len(c) * 31})" for c in callers
        )
        stacks.append(f"\ncom.example.{noun.title()}Exception: the {noun} was rejected{''.join(frames)}")
    return plain(draw) + draw.choice(stacks, [9 * (len(stacks) - 1)] + [1] * (len(stacks) - 1))


def ids(draw: Draw) -> pl.Expr:
    return pl.format(
        "{} {} [req-{} {}] {}: [instance: {}] {}",
        stamp("%Y-%m-%d %H:%M:%S%.3f"),
        pl.col("level").str.to_uppercase(),
        draw.uuid(),
        draw.hex(32),
        "component",
        draw.uuid(),
        "text",
    )


LAYOUTS = {"plain": plain, "json": json, "access": access, "syslog": syslog, "traces": traces, "ids": ids}
KINDS = (*LAYOUTS, "gzip", "merged")


def chunks(kind: str, lines: int) -> Iterator[pl.DataFrame]:
    rng, known = np.random.default_rng(0), messages()
    clock_us = MIDNIGHT * 10**6
    while lines:
        draw = Draw(rng, min(lines, CHUNK_LINES))
        times = clock_us + rng.exponential(1e6 / LINES_PER_SECOND, draw.rows).cumsum().astype(int)
        entries = draw.entries(known).with_columns(time=pl.Series(times).cast(pl.Datetime("us")))
        text = entries.select(line=LAYOUTS.get(kind, plain)(draw)).to_series()
        chunk = text.str.split("\n").explode().head(lines).to_frame()
        clock_us, lines = int(times[-1]), lines - len(chunk)
        yield chunk


def generate(kind: str, lines: int, path: Path) -> None:
    with ExitStack() as stack:
        if kind == "merged":
            path.mkdir()
            files = [stack.enter_context((path / f"host-{host:03d}.log").open("wb")) for host in range(MERGED_FILES)]
        elif kind == "gzip":
            files = [stack.enter_context(gzip.open(path, "wb", 6))]
        else:
            files = [stack.enter_context(path.open("wb"))]
        for chunk in chunks(kind, lines):
            for index, file in enumerate(files):
                text = chunk.gather_every(len(files), index).write_csv(include_header=False, quote_style="never")
                file.write(text.encode())


def cached(folder: Path, kind: str, lines: int) -> Path:
    path = folder / f"{kind}-{lines}{ {'gzip': '.log.gz', 'merged': ''}.get(kind, '.log') }"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        partial = folder / f"partial-{path.name}"
        shutil.rmtree(partial, ignore_errors=True)
        generate(kind, lines, partial)
        partial.rename(path)
    return path


if __name__ == "__main__":
    for name in sys.argv[3:] or KINDS:
        print(cached(Path(sys.argv[1]), name, int(sys.argv[2])))
