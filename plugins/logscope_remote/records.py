"""What a runtime knows of a container, written as records of a log."""

import json
from datetime import UTC, datetime

from logscope.api import counted

_STOPPED_CODES = (0, 130, 143)  # it finished, or obeyed SIGINT or SIGTERM


def record(time: datetime, level: str, message: str, **fields: object) -> bytes:
    given = {name: value for name, value in fields.items() if value not in (None, "")}
    head = {"time": time.astimezone(UTC).isoformat(timespec="microseconds"), "level": level, "msg": message}
    return json.dumps(head | given).encode() + b"\n"


def exit_record(
    time: datetime, service: str, code: int, reason: str, restarts: int, is_loop: bool = False, **fields: object
) -> bytes:
    """Worded as Compose words it, which the analysis knows for a supervisor's report of an exit."""
    is_clean = code in _STOPPED_CODES and not (reason or is_loop)
    message = f"{service} exited with code {code}{f' ({reason})' if reason else ''}"
    if restarts > 0 and not is_clean:
        message += f" after {counted(restarts, 'restart')}"
    return record(time, "info" if is_clean else "error", message, **fields, exit_code=code)
