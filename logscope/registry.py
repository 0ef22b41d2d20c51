"""Finds plugins and calls their hooks. One that fails is named and set aside, and the rest go on."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

from logscope import hookspecs
from logscope.analysis.isolation import PluginFault, call_isolated
from logscope.api import API_VERSION
from logscope.errors import LogscopeError, Notice

if TYPE_CHECKING:
    from logscope.api import Detector, Format, Miner, Reporter
    from logscope.api.models import ModelLoader, Trainer

LOAD_BUDGET_SECONDS = 30.0  # a cold import of torch can take half of this

KINDS = {
    "detectors": ("name", "detect"),
    "formats": ("name", "recognises", "parse"),
    "miners": ("name", "mine"),
    "trainers": ("name", "train"),
    "model_loaders": ("runtime", "load"),
    "reporters": ("name", "render"),
}
"""What each hook provides, and the attributes that those objects need."""


@dataclass
class Plugin:
    name: str
    origin: str
    """The distribution or file that it came from."""
    version: str = ""
    module: object = None
    error: str | None = None

    @property
    def built_in(self) -> bool:
        return self.origin == "logscope"


class Registry:
    """The installed plugins, and the files that the user named. Nothing else is ever loaded."""

    def __init__(self, files: Sequence[str] = ()) -> None:
        self.plugins: list[Plugin] = []
        self.notices: list[Notice] = []
        for point in entry_points(group="logscope"):
            origin, version = (point.dist.name, point.dist.version) if point.dist else (point.value, "")
            self._load(Plugin(point.name, origin, version), point.load)
        self.plugins.sort(key=lambda plugin: (not plugin.built_in, plugin.name))
        for file in files:
            path = Path(file).expanduser()
            if not path.is_file() or path.suffix != ".py":
                raise LogscopeError(f"Cannot load the plugin {file}: it is not a Python file.")
            self._load(Plugin(path.stem, file), partial(_import_file, path))

    def detectors(self) -> list[Detector]:
        """A later plugin's detector replaces an earlier one of the same name."""
        return list({detector.name: detector for detector in self._collect("detectors")}.values())

    def formats(self) -> list[Format]:
        """The user's plugins come first, since theirs are the more particular layouts."""
        from logscope.analysis.guards import GuardedFormat

        return [
            layout if plugin.built_in else GuardedFormat(layout)
            for plugin in reversed(self.plugins)
            for layout in self.provided(plugin, "formats")
        ]

    def miners(self) -> list[Miner]:
        from logscope.analysis.guards import GuardedMiner

        return [
            miner if plugin.built_in else GuardedMiner(miner)
            for plugin in self.plugins
            for miner in self.provided(plugin, "miners")
        ]

    def trainers(self) -> list[Trainer]:
        return self._collect("trainers")

    def model_loaders(self) -> list[ModelLoader]:
        return self._collect("model_loaders")

    def reporters(self) -> list[Reporter]:
        return self._collect("reporters")

    def provided(self, plugin: Plugin, kind: str) -> list[Any]:
        """Fresh objects of one kind from one plugin."""
        hook = getattr(plugin.module, f"logscope_{kind}", None)
        if hook is None or plugin.error:
            return []
        try:
            return call_isolated(lambda: _checked(hook(), kind), LOAD_BUDGET_SECONDS)
        except PluginFault as fault:
            self._set_aside(plugin, fault)
            return []

    def _collect(self, kind: str) -> list[Any]:
        return [item for plugin in self.plugins for item in self.provided(plugin, kind)]

    def _load(self, plugin: Plugin, load: Callable[[], object]) -> None:
        self.plugins.append(plugin)
        try:
            plugin.module = call_isolated(lambda: _validated(load()), LOAD_BUDGET_SECONDS)
        except PluginFault as fault:
            self._set_aside(plugin, fault)

    def _set_aside(self, plugin: Plugin, fault: PluginFault) -> None:
        plugin.error = str(fault)
        self.notices.append(Notice(f"Plugin {plugin.name} was set aside: it {fault}."))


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
            if not (isinstance(value, str) if attribute in ("name", "runtime") else callable(value)):
                raise PluginFault(f"returned {type(item).__name__} from logscope_{kind}, which lacks `{attribute}`")
    return list(returned)
