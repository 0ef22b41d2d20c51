"""Runs exported models with onnxruntime: the shipped failure-line model, and those that `logscope train` makes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from logscope.api import hookimpl

if TYPE_CHECKING:
    from logscope.api import Detector
    from logscope.api.models import ModelLoader

LOGSCOPE_API = 1


@hookimpl
def logscope_detectors() -> list[Detector]:
    from logscope_onnx.failure_line import FailureLineDetector

    return [FailureLineDetector()]


@hookimpl
def logscope_model_loaders() -> list[ModelLoader]:
    from logscope.api.models import LazyLoader

    return [
        LazyLoader("failure-line", "logscope_onnx.failure_line:FailureLineDetector"),
        LazyLoader("onnx", "logscope_onnx.window_models:load"),
        LazyLoader("onnx-requests", "logscope_onnx.request_models:RequestDetector"),
    ]
