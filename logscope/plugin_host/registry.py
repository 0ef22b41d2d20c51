"""Finds plugins and calls their hooks. One that fails is reported and disabled, and the rest still run."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

from logscope.api import API_VERSION
from logscope.errors import LogscopeError, Notice
from logscope.isolation import PluginFault, call_isolated
from logscope.plugin_host import hookspecs

if TYPE_CHECKING:
    import click

    from logscope.api import Connector, Detector, Format, Miner
    from logscope.api.models import ModelLoader, Trainer
    from logscope.plugin_host.guards import ContentReporter

LOAD_BUDGET_SECONDS = 30.0  # a cold import of torch can take half of this

KINDS = {
    "detectors": ("name", "detect"),
    "formats": ("name", "recognises", "parse"),
    "miners": ("name", "mine"),
    "trainers": ("name", "train"),
    "model_loaders": ("runtime", "load"),
    "reporters": ("name", "render"),
    "sources": ("scheme", "read"),
    "commands": ("name", "make_context", "invoke"),
}
"""What each hook provides, and the attributes that those objects need."""
_OPTIONAL_ATTRIBUTES = ("budget_seconds", "default", "default_top", "looks_ahead", "options", "statistical")


@dataclass
class Plugin:
    name: str
    origin: str
    """The distribution or file that it came from."""
    version: str = ""
    module: object = None
    error: str | None = None
    file: Path | None = None
    built_in: bool = False
    """Declared by logscope's own distribution. A third-party plugin cannot gain this by its choice of names."""

    @property
    def budget_seconds(self) -> float | None:
        """For importing it, and for each hook."""
        return None if self.built_in else LOAD_BUDGET_SECONDS


class Registry:
    """The installed plugins, and the files that the user named. Nothing else is ever loaded."""

    def __init__(self, files: Sequence[str] = ()) -> None:
        self.plugins: list[Plugin] = []
        self.notices: list[Notice] = []
        installed = []
        for point in entry_points(group="logscope"):
            origin, version = (point.dist.name, point.dist.version) if point.dist else (point.value, "")
            built_in = point.dist is not None and origin == "logscope"
            installed.append((Plugin(point.name, origin, version, built_in=built_in), point.load))
        own_version = next((plugin.version for plugin, _ in installed if plugin.built_in), None)
        if own_version is None:
            self.notices.append(Notice("The built-in plugins were not found. Install logscope again.", unfinished=True))
        # Not an entry point, so that an installation that has lost its entry points can still print its report.
        reports = Plugin("reports", "logscope", own_version or "", built_in=True)
        installed.append((reports, partial(importlib.import_module, "logscope.reports.incidents")))
        # The built-in ones are imported first, so they never wait for an import that another plugin hangs in.
        for plugin, load in sorted(installed, key=lambda each: (not each[0].built_in, each[0].name)):
            self._load(plugin, load)
        for file in files:
            path = Path(file).expanduser()
            if not path.is_file() or path.suffix != ".py":
                raise LogscopeError(f"Cannot load the plugin {file}: it is not a Python file.")
            self._load(Plugin(path.stem, file, file=path.resolve()), partial(_import_file, path))

    def detectors(self) -> list[Detector]:
        return [detector for _, detector in self.detectors_by_name().values()]

    def detectors_by_name(self) -> dict[str, tuple[Plugin, Detector]]:
        """Each with its plugin. An installed one replaces a built-in one of its name, and a file's replaces either."""
        found: dict[str, tuple[Plugin, Detector]] = {}
        for plugin in self.plugins:
            for detector in self.provided(plugin, "detectors"):
                if (earlier := found.get(detector.name)) and _clash(earlier[0], plugin):
                    text = f"Detector {detector.name} of {earlier[0].origin} did not run: {plugin.origin} has one"
                    if (notice := Notice(f"{text} of the same name.", unfinished=True)) not in self.notices:
                        self.notices.append(notice)
                found[detector.name] = plugin, detector
        return found

    def formats(self) -> list[Format]:
        """The user's plugins come first, since their formats are more specific."""
        from logscope.plugin_host.guards import GuardedFormat

        return [
            layout if plugin.built_in else GuardedFormat(layout)
            for plugin in reversed(self.plugins)
            for layout in self.provided(plugin, "formats")
        ]

    def miners(self) -> list[Miner]:
        from logscope.plugin_host.guards import GuardedMiner

        return [
            miner if plugin.built_in else GuardedMiner(miner)
            for plugin in self.plugins
            for miner in self.provided(plugin, "miners")
        ]

    def trainers(self) -> list[Trainer]:
        return [trainer for plugin in self.plugins for trainer in self.provided(plugin, "trainers")]

    def model_loaders(self) -> list[ModelLoader]:
        from logscope.plugin_host.guards import ThirdPartyLoader

        return [
            loader if plugin.built_in else ThirdPartyLoader(loader)
            for plugin in self.plugins
            for loader in self.provided(plugin, "model_loaders")
        ]

    def reporters(self) -> Iterator[ContentReporter]:
        """In order of precedence: the built-in ones, then the user's files, then the other installed ones."""
        from logscope.plugin_host.guards import GuardedReporter

        for plugin in sorted(self.plugins, key=lambda plugin: plugin.built_in)[::-1]:
            for reporter in self.provided(plugin, "reporters"):
                yield reporter if plugin.built_in else GuardedReporter(reporter)

    def connectors(self) -> dict[str, Connector]:
        """By scheme. An installed one replaces a built-in one, and a file's replaces either."""
        return {each.scheme.lower(): each for plugin in self.plugins for each in self.provided(plugin, "sources")}

    def commands(self) -> dict[str, tuple[Plugin, click.Command]]:
        return {each.name: (plugin, each) for plugin in self.plugins for each in self.provided(plugin, "commands")}

    def provided(self, plugin: Plugin, kind: str) -> list[Any]:
        """Fresh objects of one kind from one plugin."""
        hook = getattr(plugin.module, f"logscope_{kind}", None)
        if hook is None or plugin.error:
            return []
        try:
            return call_isolated(lambda: _checked(hook(), kind), plugin.budget_seconds)
        except PluginFault as fault:
            self._disable(plugin, fault)
            return []

    def _load(self, plugin: Plugin, load: Callable[[], object]) -> None:
        self.plugins.append(plugin)
        try:
            plugin.module = call_isolated(lambda: _validated(load()), plugin.budget_seconds)
        except PluginFault as fault:
            self._disable(plugin, fault)

    def _disable(self, plugin: Plugin, fault: PluginFault) -> None:
        plugin.error = str(fault)
        self.notices.append(Notice(f"Plugin {plugin.name} was set aside: it {fault}.", unfinished=True))


@cache
def registry_of(files: tuple[str, ...]) -> Registry:
    """Plugins are loaded once in a process."""
    return Registry(files)


def _clash(earlier: Plugin, later: Plugin) -> bool:
    """Whether two detectors of one name from these plugins are a conflict, and not a deliberate replacement."""
    if earlier.file and later.file:
        return earlier is later or earlier.file != later.file
    return not (earlier.built_in or later.file)


def _import_file(path: Path) -> object:
    spec = importlib.util.spec_from_file_location(f"logscope_file_plugin_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)  # dataclasses look their module up
    spec.loader.exec_module(module)
    return module


def _validated(module: object) -> object:
    """Has pluggy check the hooks. They are called one plugin at a time, since pluggy stops at the first error."""
    version = getattr(module, "LOGSCOPE_API", API_VERSION)
    if version != API_VERSION:
        raise PluginFault(
            f"was written for plugin API {version!r}, and this logscope has API {API_VERSION}; "
            "upgrade whichever is older"
        )
    manager = pluggy.PluginManager("logscope")
    manager.add_hookspecs(hookspecs)
    try:
        manager.register(module, name="plugin")
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        hooks = ", ".join(f"logscope_{kind}" for kind in KINDS)
        cause = str(error).partition("\n")[0].partition(" in plugin")[0]
        raise PluginFault(f"has a bad hook ({cause}); these exist, and take no arguments: {hooks}") from error
    return module


def _checked(returned: object, kind: str) -> list[Any]:
    if not isinstance(returned, list | tuple):
        raise PluginFault(f"returned {type(returned).__name__} from logscope_{kind}, not a list")
    for item in returned:
        if isinstance(item, type):
            raise PluginFault(f"returned the class {item.__name__} from logscope_{kind}, not an instance of it")
        for attribute in KINDS[kind]:
            value = getattr(item, attribute, None)
            if not (isinstance(value, str) if attribute == KINDS[kind][0] else callable(value)):
                raise PluginFault(f"returned {type(item).__name__} from logscope_{kind}, which lacks `{attribute}`")
        for attribute in _OPTIONAL_ATTRIBUTES:  # a property that raises must do so here, where it is caught
            bool(getattr(item, attribute, None))
    return list(returned)
