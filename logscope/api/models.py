"""All that a trainer or a model loader may import. Import it inside the hook: it loads numpy and polars."""

from logscope.analysis.model_loading import ModelLoader, load_model
from logscope.models.folder import Model, ModelContents, open_model, shipped_models, write_model
from logscope.models.training import Job, LazyTrainer, Trainer
from logscope.store.windows import WindowRule, Windows, cut_windows, session_keys

__all__ = [
    "Job",
    "LazyTrainer",
    "Model",
    "ModelContents",
    "ModelLoader",
    "Trainer",
    "WindowRule",
    "Windows",
    "cut_windows",
    "load_model",
    "open_model",
    "session_keys",
    "shipped_models",
    "write_model",
]
