"""What a trainer is, and the job that it is handed."""

import math
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from logscope.errors import LogscopeError
from logscope.installation import install_command

if TYPE_CHECKING:
    from logscope.analysis.detector import Detector
    from logscope.model_files.folder import ModelContents
    from logscope.models.labels.labels import Labels
    from logscope.store.log import Log
    from logscope.store.query.windows import WindowRule

_TRAIN_EXTRA = {"torch", "sklearn", "scipy", "onnx", "onnxscript"}


@dataclass(frozen=True)
class Job:
    log: "Log"
    labels: "Labels | None" = None
    rule: "WindowRule | None" = None
    """The windows that the user asked for. None leaves the choice to the method."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Each `--set NAME=VALUE`. `options` checks and converts them."""
    seed: int = 0
    others: "Callable[[], Sequence[Log]]" = tuple
    """Reads other systems' logs: those given as `--other`, or else generated ones."""
    progress: Callable[[str], None] = lambda text: None
    trainers: "Mapping[str, Trainer]" = field(default_factory=dict)
    """Every installed trainer, for one that builds on others."""
    paths: Sequence[str] = ()
    """The PATH arguments. A trainer with `reads_paths = True` reads them itself, and `log` is then empty."""
    detectors: "Callable[[], Sequence[Detector]]" = tuple
    """Makes the default detectors anew, for a trainer that learns from their findings."""

    def options(self, defaults: Mapping[str, Any]) -> dict[str, Any]:
        """The defaults, overridden by the settings. Each takes its default's type; counts are positive."""
        options = dict(defaults)
        for name, text in self.settings.items():
            if name not in defaults:
                raise LogscopeError(f"This method has no setting {name!r}. Choose from: {', '.join(sorted(defaults))}.")
            options[name] = _converted(name, str(text), defaults[name])
        return options


def _converted(name: str, text: str, default: Any) -> Any:
    if isinstance(default, str):
        return text
    if isinstance(default, bool):
        if text.lower() not in ("true", "false"):
            raise LogscopeError(f"The setting {name} takes true or false, not {text!r}.")
        return text.lower() == "true"
    least = min(default, 1) if isinstance(default, int) else 0
    try:
        value = type(default)(text)
    except ValueError:
        value = math.nan
    if not least <= value < 2**31:
        kind = "a whole number" if isinstance(default, int) else "a number"
        raise LogscopeError(f"The setting {name} takes {kind} from {least} up, not {text!r}.")
    return value


class Trainer(Protocol):
    """One `--method`. logscope writes the contents that it returns."""

    @property
    def name(self) -> str: ...

    @property
    def summary(self) -> str: ...

    def train(self, job: Job) -> "ModelContents": ...


@dataclass(frozen=True)
class LazyTrainer:
    """Stands in for the trainer at `package.module:NAME`, so that listing methods imports no heavy library."""

    name: str
    summary: str
    target: str

    def load(self) -> Trainer:
        try:
            trainer: Trainer = pkgutil.resolve_name(self.target)
        except ImportError as error:
            if (error.name or "").partition(".")[0] not in _TRAIN_EXTRA:
                raise
            raise LogscopeError(
                f"The method {self.name} needs {error.name}. Install it with: {install_command('train')}"
            ) from error
        return trainer

    def train(self, job: Job) -> "ModelContents":
        return self.load().train(job)
