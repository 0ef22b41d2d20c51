"""The hooks. Each returns a list of fresh objects, and the engine runs them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    import click

    from logscope.api import Connector, Detector, Format, Miner, Reporter
    from logscope.api.models import ModelLoader, Trainer

hookspec = pluggy.HookspecMarker("logscope")


@hookspec
def logscope_detectors() -> list[Detector]:
    """Detectors for one investigation."""
    return []


@hookspec
def logscope_formats() -> list[Format]:
    """Log layouts, tried on each source."""
    return []


@hookspec
def logscope_miners() -> list[Miner]:
    """Template miners, chosen with `--miner`."""
    return []


@hookspec
def logscope_trainers() -> list[Trainer]:
    """Training methods, chosen with `train --method`."""
    return []


@hookspec
def logscope_model_loaders() -> list[ModelLoader]:
    """Turn the model folders of a runtime into detectors."""
    return []


@hookspec
def logscope_reporters() -> list[Reporter]:
    """Report formats, chosen with `scan --format`."""
    return []


@hookspec
def logscope_sources() -> list[Connector]:
    """Readers of URLs, one for each scheme."""
    return []


@hookspec
def logscope_commands() -> list[click.Command]:
    """Further commands, run as `logscope NAME`."""
    return []
