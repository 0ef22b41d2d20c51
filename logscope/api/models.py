"""All that a trainer or a model loader may import. Import it inside the hook: it loads numpy and polars."""

from logscope.analysis.diagnosis.ranker import RANKING, evidence_signs
from logscope.analysis.word_features import WordFeatures
from logscope.analysis.word_model import WordModel
from logscope.model_files.folder import Model, ModelContents, open_model, shipped_models
from logscope.model_files.graph import Graph
from logscope.models.inference.detector import Flagged, LazyLoader, ModelDetector, ModelLoader
from logscope.models.inference.explain import quoted
from logscope.models.inference.window_detector import WindowDetector
from logscope.models.inference.window_stream import batches
from logscope.models.labels.labels import Labels
from logscope.models.outages.cases import OutageCase, read_outages, truth_files
from logscope.models.outages.examples import RankingExample, RankingExamples
from logscope.models.thresholds import FALSE_ALARMS, best_f1_threshold, f1_score, false_alarm_threshold
from logscope.models.training.card import render_card
from logscope.models.training.trainer import Job, LazyTrainer, Trainer
from logscope.models.training.training_data import MAX_TRAINING_CELLS, Export, Fitted, Lesson, Samples
from logscope.models.training.window_trainer import MIN_WINDOWS, Method, TrainedMethod, held_out, window_method
from logscope.models.vocabulary import FIRST_EVENT, MAX_WORDS, PADDING, UNKNOWN, WORD_BUCKETS, Vocabulary
from logscope.models.window_rows import MAX_LENGTH, InputKind, Rows, Scorer, Scores, pattern_numbers
from logscope.store.query.windows import Indexes, WindowRule, Windows, cut_windows, session_keys
