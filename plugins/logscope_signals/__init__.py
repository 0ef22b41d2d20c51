"""The detectors that need no model: each compares the log with its own past, or with a baseline."""

from __future__ import annotations

from typing import TYPE_CHECKING

from logscope.api import hookimpl

if TYPE_CHECKING:
    from logscope.api import Detector
    from logscope.api.models import ModelLoader

LOGSCOPE_API = 1


@hookimpl
def logscope_detectors() -> list[Detector]:
    from logscope.api import Services
    from logscope_signals.novelty import Novelty
    from logscope_signals.rate.detector import Rates
    from logscope_signals.restarts import Restarts
    from logscope_signals.sequence.detector import Sequences
    from logscope_signals.severity import Severity
    from logscope_signals.silence.detector import Silence
    from logscope_signals.values.detector import Values

    # The slowest starts first, and the rest run beside it.
    return [Values(), Novelty(), Severity(), Rates(), Silence(), Sequences(), Restarts(), Services()]


@hookimpl
def logscope_model_loaders() -> list[ModelLoader]:
    from logscope.api.models import LazyLoader

    return [LazyLoader("ranking", "logscope.api:Services")]
