"""How a model folder becomes a detector."""

import pkgutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from logscope.analysis.view import Detector
from logscope.errors import LogscopeError
from logscope.models.folder import Model, open_model, reading


class ModelLoader(Protocol):
    @property
    def runtime(self) -> str:
        """The `runtime` of the models that this loads."""

    def load(self, model: Model) -> Detector: ...


@dataclass(frozen=True)
class LazyLoader:
    """Loads with the function at `package.module:NAME`, which is imported only when a model needs it."""

    runtime: str
    target: str

    def load(self, model: Model) -> Detector:
        detector: Detector = pkgutil.resolve_name(self.target)(model)
        return detector


def load_model(path: str | Path, loaders: Iterable[ModelLoader]) -> Detector:
    """The detector for a model folder, or for a shipped model's name."""
    model = open_model(path)
    for loader in loaders:
        if loader.runtime == model.runtime:
            with reading(model.path), np.errstate(divide="raise", invalid="raise"):
                return loader.load(model)
    raise LogscopeError(f"No installed plugin runs {model.runtime!r} models such as {path}. See `logscope plugins`.")
