"""All that a trainer or a model loader may import. Import it inside the hook: it loads numpy and polars."""

from logscope.analysis.model_detector import Flagged, ModelDetector
from logscope.analysis.model_feed import batches
from logscope.analysis.model_loading import LazyLoader, ModelLoader, load_model
from logscope.analysis.model_windows import WindowDetector
from logscope.models.card import render_card
from logscope.models.explaining import quoted
from logscope.models.folder import Model, ModelContents, open_model, shipped_models, write_model
from logscope.models.labels import Labels, read_labels
from logscope.models.learned import Learned
from logscope.models.lesson import MAX_TRAINING_CELLS, Export, Fitted, Lesson, Samples
from logscope.models.method import MIN_WINDOWS, Method, held_out, window_method
from logscope.models.pieces import MAX_LENGTH, ReadingKind, Rows, Scorer, Scores, pattern_numbers
from logscope.models.thresholds import FALSE_ALARMS, best_f1_threshold, f1_score, false_alarm_threshold
from logscope.models.training import Job, LazyTrainer, Trainer
from logscope.models.vocabulary import FIRST_EVENT, MAX_WORDS, PADDING, UNKNOWN, WORD_BUCKETS, Vocabulary
from logscope.store.windows import Indexes, WindowRule, Windows, cut_windows, session_keys

__all__ = [
    "FALSE_ALARMS",
    "FIRST_EVENT",
    "MAX_LENGTH",
    "MAX_TRAINING_CELLS",
    "MAX_WORDS",
    "MIN_WINDOWS",
    "PADDING",
    "UNKNOWN",
    "WORD_BUCKETS",
    "Export",
    "Fitted",
    "Flagged",
    "Indexes",
    "Job",
    "Labels",
    "LazyLoader",
    "LazyTrainer",
    "Learned",
    "Lesson",
    "Method",
    "Model",
    "ModelContents",
    "ModelDetector",
    "ModelLoader",
    "ReadingKind",
    "Rows",
    "Samples",
    "Scorer",
    "Scores",
    "Trainer",
    "Vocabulary",
    "WindowDetector",
    "WindowRule",
    "Windows",
    "batches",
    "best_f1_threshold",
    "cut_windows",
    "f1_score",
    "false_alarm_threshold",
    "held_out",
    "load_model",
    "open_model",
    "pattern_numbers",
    "quoted",
    "read_labels",
    "render_card",
    "session_keys",
    "shipped_models",
    "window_method",
    "write_model",
]
