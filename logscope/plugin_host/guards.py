"""Wrappers that check and time the formats, miners, reporters and model loaders of third-party plugins."""

import inspect
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import polars as pl

from logscope.errors import LogscopeError, Notice
from logscope.isolation import PluginFault, call_isolated, time_budget
from logscope.parsing.formats.protocol import Format
from logscope.parsing.templates.table import Miner

if TYPE_CHECKING:
    from logscope.analysis.detector import Detector
    from logscope.api import Log, Report, Reporter
    from logscope.model_files.folder import Model
    from logscope.models.inference.detector import ModelLoader

Rows = TypeVar("Rows", pl.Series, pl.DataFrame)


class GuardedFormat:
    """After a fault it recognises nothing, and lines are read as if it were not installed."""

    def __init__(self, format: Format) -> None:
        self.name = format.name
        self.notices: list[Notice] = []
        self._format = format
        self._disabled = False

    def recognises(self, lines: pl.Series) -> pl.Series:
        nothing = pl.repeat(False, len(lines), eager=True)
        return self._call(lambda: self._format.recognises(lines).cast(pl.Boolean).fill_null(False), nothing)

    def parse(self, lines: pl.Series, names: Collection[str] | None = None) -> pl.DataFrame:
        whole = pl.DataFrame({"message": lines})
        return self._call(lambda: self._format.parse(lines, names).cast(pl.String), whole)

    def _call(self, function: Callable[[], Rows], fallback: Rows) -> Rows:
        if self._disabled:
            return fallback
        try:
            rows = call_isolated(function, time_budget(self._format, len(fallback)))
            if isinstance(rows, pl.DataFrame) and not rows.width:
                return pl.DataFrame(height=len(fallback))
            if type(rows) is not type(fallback) or len(rows) != len(fallback):
                raise PluginFault(f"did not return a {type(fallback).__name__} with one row a line")
        except PluginFault as fault:
            self._disabled = True
            self.notices.append(Notice(f"Format {self.name} was set aside: it {fault}.", unfinished=True))
            return fallback
        return rows


class GuardedMiner:
    """The user asked for this miner by name, so its fault is an error."""

    def __init__(self, miner: Miner) -> None:
        self.name = miner.name
        self._miner = miner

    def mine(self, messages: Sequence[str], counts: Sequence[int]) -> Sequence[str]:
        try:
            texts = call_isolated(
                lambda: list(self._miner.mine(messages, counts)), time_budget(self._miner, sum(counts))
            )
            if len(texts) != len(messages) or not all(isinstance(text, str) for text in texts):
                raise PluginFault("did not return one template for each message")
        except PluginFault as fault:
            raise LogscopeError(f"The miner {self.name} {fault}.") from fault
        return texts


class ContentReporter(Protocol):
    """A reporter with its optional parts filled in. `content` is a `ReportContent`, from a layer above this one."""

    name: str
    default_top: int | None

    def render(self, log: "Log", report: "Report", content: Any) -> str: ...


class GuardedReporter:
    """The user asked for this format by name, so its fault is an error."""

    def __init__(self, reporter: "Reporter") -> None:
        self.name = reporter.name
        top = getattr(reporter, "default_top", None)
        self.default_top = top if isinstance(top, int) and top > 0 else None
        self._reporter = reporter

    def render(self, log: "Log", report: "Report", content: Any) -> str:
        def call() -> object:
            render = self._reporter.render
            optional = {"content": content} if "content" in inspect.signature(render).parameters else {}
            return render(log, report, **optional)

        try:
            text = call_isolated(call, time_budget(self._reporter, len(log)))
            if not isinstance(text, str):
                raise PluginFault(f"returned {type(text).__name__}, not text")
        except PluginFault as fault:
            raise LogscopeError(f"The report format {self.name} {fault}.") from fault
        return text


class ThirdPartyLoader:
    """Remembers the detectors that another plugin made from models, since they must not count as built in."""

    def __init__(self, loader: "ModelLoader") -> None:
        self.runtime = loader.runtime
        self.loaded: list[Detector] = []
        self._loader = loader

    def load(self, model: "Model") -> "Detector":
        self.loaded.append(detector := self._loader.load(model))
        return detector
