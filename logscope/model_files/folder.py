"""The model folder: a versioned manifest, arrays, ONNX graphs and a card. Nothing in it is code or a pickle.

Files are named after their content and the manifest is replaced last, so an interrupted write leaves the old
model whole.
"""

import hashlib
import io
import json
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logscope.atomic_write import DRAFT_PREFIX, write_atomically
from logscope.errors import LogscopeError
from logscope.model_files.external_data import has_external_data

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
CARD = "card.md"
MAX_MODEL_BYTES = 512 << 20
MAX_MANIFEST_BYTES = 32 << 20

_PART = re.compile(r"[\w-]+\.[0-9a-f]{12}\.(?:npy|onnx)")
_SIGNS_OF_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    EOFError,
    RecursionError,
    MemoryError,
)


@dataclass(frozen=True)
class ModelContents:
    """What a trainer returns. `runtime` tells loaders how the model is run, and `manifest` must be JSON."""

    method: str
    runtime: str
    manifest: Mapping[str, Any] = field(default_factory=dict)
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    graphs: Mapping[str, bytes] = field(default_factory=dict)
    card: str = ""
    """Markdown: what the model is, what it was trained on, and how well it did."""


@dataclass(frozen=True)
class Model:
    """A model folder whose files have been checked."""

    path: Path
    method: str
    runtime: str
    manifest: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]]
    graphs: Mapping[str, Path]

    @property
    def name(self) -> str:
        return self.path.resolve().name.removesuffix(".model")

    @property
    def card(self) -> str:
        with reporting_damage(self.path):
            path = self.path / CARD
            return _read(path, MAX_MANIFEST_BYTES).decode(errors="replace") if path.exists() else ""


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Turns any exception raised while reading a model's files into one clear error."""
    try:
        yield
    except OSError as error:
        raise LogscopeError(f"Cannot read the model {path}: {error.strerror}: {error.filename}.") from error
    except _SIGNS_OF_DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise LogscopeError(f"The model {path} is damaged ({cause}). Copy or train it again.") from error


def shipped_models() -> dict[str, Path]:
    root = Path(str(resources.files("logscope_models")))
    return {manifest.parent.name: manifest.parent for manifest in sorted(root.glob(f"*/{MANIFEST}"))}


def open_model(path: str | Path) -> Model:
    """Opens a model folder, or a shipped model by its name."""
    path = Path(path)
    with reporting_damage(path):
        if not (path / MANIFEST).exists():
            shipped = shipped_models()
            if str(path) not in shipped:
                cause = f"it is not a folder with a {MANIFEST}" if path.exists() else "it does not exist"
                raise LogscopeError(f"{path} is not a model: {cause}. `logscope train` makes one.")
            path = shipped[str(path)]
        stored = json.loads(_read(path / MANIFEST, MAX_MANIFEST_BYTES))
        json.dumps(
            stored, ensure_ascii=False, allow_nan=False
        ).encode()  # JSON can hold 1e999, or an unpaired surrogate
        if stored["version"] > FORMAT_VERSION:
            raise LogscopeError(
                f"The model {path} has format version {stored['version']}, and this logscope reads up to "
                f"{FORMAT_VERSION}. Upgrade logscope, or train the model again."
            )
        arrays = {name: _part(path, file, "npy") for name, file in stored["arrays"].items()}
        graphs = {name: _part(path, file, "onnx") for name, file in stored["graphs"].items()}
        files = [*arrays.values(), *graphs.values()]
        _check_size(path, sum(file.stat().st_size for file in files), MAX_MODEL_BYTES)
        for file in files:
            data = _read(file, MAX_MODEL_BYTES)
            if _digest(data) != file.name.split(".")[1]:
                raise ValueError(f"{file.name} does not match its checksum")
            if file in graphs.values() and has_external_data(data):
                raise LogscopeError(
                    f"The model {path} is refused: its graph {file.name} reads another file. "
                    "Export the graph with its weights inside it."
                )
        loaded = {name: np.lib.format.read_array(io.BytesIO(file.read_bytes())) for name, file in arrays.items()}
        return Model(path, str(stored["method"]), str(stored["runtime"]), dict(stored["model"]), loaded, graphs)


def check_destination(path: Path) -> None:
    """Refuses to write over anything but a model or an empty folder."""
    try:
        names = [file.name for file in path.iterdir()] if path.exists() else []
        if all(
            _PART.fullmatch(name) or name.startswith(DRAFT_PREFIX) for name in names
        ):  # left behind by an interrupted save
            return
        if {"version", "method", "runtime"} <= set(json.loads(_read(path / MANIFEST, MAX_MANIFEST_BYTES))):
            return
    except (OSError, ValueError, TypeError):
        pass
    raise LogscopeError(f"{path} exists and is not a model. Choose another path, or remove it first.")


def write_model(path: Path, contents: ModelContents) -> None:
    check_destination(path)
    files: dict[str, bytes] = {}

    def add(name: str, suffix: str, data: bytes) -> str:
        file = f"{name}.{_digest(data)}.{suffix}"
        if not _PART.fullmatch(file):
            raise LogscopeError(f"{name!r} cannot name a part of a model. Use letters, digits, - and _.")
        files[file] = data
        return file

    stored = {
        "version": FORMAT_VERSION,
        "method": contents.method,
        "runtime": contents.runtime,
        "arrays": {name: add(name, "npy", _npy(array)) for name, array in contents.arrays.items()},
        "graphs": {name: add(name, "onnx", graph) for name, graph in contents.graphs.items()},
        "model": dict(contents.manifest),
    }
    _check_size(path, sum(map(len, files.values())), MAX_MODEL_BYTES)
    files[MANIFEST] = (json.dumps(stored, indent=1, allow_nan=False) + "\n").encode()
    _check_size(path, len(files[MANIFEST]), MAX_MANIFEST_BYTES)
    files[CARD] = contents.card.encode()
    try:
        if path.exists():
            _write_files(path, files)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=DRAFT_PREFIX) as folder:
            _write_files(Path(folder, "model"), files)
            Path(folder, "model").rename(path)
    except OSError as error:
        raise LogscopeError(f"Cannot write {path}: {error.strerror}.") from error


def _write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        write_atomically(folder / name, data)
    for file in folder.iterdir():
        if _PART.fullmatch(file.name) and file.name not in files:
            file.unlink()


def _npy(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _part(folder: Path, name: str, suffix: str) -> Path:
    if not _PART.fullmatch(name) or not name.endswith(suffix):
        raise ValueError(f"{name!r} is not the name of a model's file")
    return folder / name


def _read(file: Path, limit: int) -> bytes:
    _check_size(file, file.stat().st_size, limit)
    if not file.is_file():
        raise ValueError(f"{file.name} is not a plain file")
    return file.read_bytes()


def _check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise LogscopeError(f"{path} is too large for a model: {size >> 20:,} MB, and the limit is {limit >> 20} MB.")
