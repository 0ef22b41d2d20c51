"""All that a plugin may import. Trainers and model loaders also use `logscope.api.models`.

To export a name, import it under `TYPE_CHECKING` below and list it in docs/hooks.md. Names load on first use, so
finding a plugin costs nothing until one of its hooks is called.
"""

import ast
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from logscope.analysis.baseline.profile import Baseline
    from logscope.analysis.detector import Detector, LogView
    from logscope.analysis.findings import Finding, Incident, Reason, Report, Suspect
    from logscope.analysis.ranking.changes import change_kind
    from logscope.analysis.services_detector import Services
    from logscope.analysis.word_model import alarm, alarms, is_never_routine
    from logscope.api.reporter import Reporter
    from logscope.errors import LogscopeError, Notice
    from logscope.installation import install_command
    from logscope.parsing.base.arrays import ragged_range
    from logscope.parsing.base.batch import Flag
    from logscope.parsing.base.failure_words import Alarm
    from logscope.parsing.base.http import REQUEST_FIELDS, STATUS_CODE, is_request
    from logscope.parsing.base.levels import Level
    from logscope.parsing.base.quantities import all_durations
    from logscope.parsing.base.regex import ascii_only
    from logscope.parsing.formats.protocol import Format, RegexFormat
    from logscope.parsing.lines.ansi import clean
    from logscope.parsing.options import ReadOptions
    from logscope.parsing.templates.table import Miner, Templates
    from logscope.redaction import mask_part, mask_secrets
    from logscope.sources.base.names import is_clutter, is_generation_of, reading_order
    from logscope.sources.fetching.fetch import Connector, Declined, Fetch
    from logscope.sources.fetching.programs import MissingProgram, Program, ProgramFailed, find_program
    from logscope.sources.fetching.sinks import Sink
    from logscope.sources.inputs import Inputs
    from logscope.sources.unpacking.compression import codec_of, decompress
    from logscope.store.columns import Columns
    from logscope.store.events import event_level, event_template, split_event
    from logscope.store.loading.loader import Loader
    from logscope.store.log import Log, Record
    from logscope.store.query.session_key import (
        MAX_SESSION_RECORDS,
        MIN_SESSIONS,
        find_session_key,
        id_pattern,
        id_tokens,
    )
    from logscope.store.query.windows import session_keys
    from logscope.wording import amount, counted, lasting, percent, quote

API_VERSION = 1
"""A plugin states the version that it was written for as `LOGSCOPE_API`."""

hookimpl = pluggy.HookimplMarker("logscope")


@cache
def _modules_by_name() -> dict[str, str]:
    """Reads the imports above. lazy_loader does this for a stub, but only for imports from within the package."""
    block = next(node for node in ast.parse(Path(__file__).read_bytes()).body if isinstance(node, ast.If))
    imports = (node for node in block.body if isinstance(node, ast.ImportFrom))
    return {alias.name: str(node.module) for node in imports for alias in node.names}


def __dir__() -> list[str]:
    return ["API_VERSION", "hookimpl", *_modules_by_name()]


if not TYPE_CHECKING:  # hidden, so that a type checker reports a misspelled name

    def __getattr__(name):
        if name.startswith("_") or name not in _modules_by_name():
            raise AttributeError(f"module 'logscope.api' has no attribute {name!r}")
        return getattr(import_module(_modules_by_name()[name]), name)
