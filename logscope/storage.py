"""Writing what users keep, so that a crash leaves the old file or the new one and never half of either."""

import os
import tempfile
from pathlib import Path

from logscope.errors import LogscopeError


def write_atomically(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".logscope-") as folder:
            draft = Path(folder, path.name)
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise LogscopeError(f"Cannot write {path}: {error.strerror}.") from error
