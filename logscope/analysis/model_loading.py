"""How a model folder becomes a detector."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from logscope.analysis.view import Detector
from logscope.errors import LogscopeError
from logscope.models.folder import Model, open_model, reading


class ModelLoader(Protocol):
    @property
    def runtime(self) -> str:
        """The `runtime` of the models that this loads."""

    def load(self, model: Model) -> Detector: ...


def load_model(path: str | Path, loaders: Iterable[ModelLoader]) -> Detector:
    """The detector for a model folder, or for a shipped model's name."""
    model = open_model(path)
    for loader in loaders:
        if loader.runtime == model.runtime:
            with reading(model.path):
                return loader.load(model)
    raise LogscopeError(f"No installed plugin runs {model.runtime!r} models such as {path}. See `logscope plugins`.")
