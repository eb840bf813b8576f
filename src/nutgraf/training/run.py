"""A training run, which provides a method's recipe with the data split, the time limit and the loop."""

import contextlib
import random
import time
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import torch
from rich.progress import Progress

from nutgraf.datasets import Row
from nutgraf.errors import OptionError
from nutgraf.storage.files import lock_output
from nutgraf.storage.model_directory import CONFIG_FILENAME, WEIGHTS_FILENAME
from nutgraf.text.analysis import TokenizedDocument, analyze_text
from nutgraf.text.language import parse_language_code
from nutgraf.training.checkpoint import (
    CHECKPOINT_FILENAME,
    LOG_FILENAME,
    PLOT_FILENAME,
    Checkpoint,
    TrainingState,
)
from nutgraf.training.labels import LabelMetrics
from nutgraf.training.loop import TrainingLoop, TrainingTask
from nutgraf.training.settings import Hardware, Settings, apply_overrides, initialize_hardware

_VALIDATION_FRACTION = 0.05  # The fraction of the rows to hold out if there is no validation data.
_MIN_PHASE_ROWS = 200  # A preprocessing phase handles this many rows regardless of its time limit.
_TIME_CHECK_INTERVAL_ROWS = 50
_MIN_LOOP_TIME_FRACTION = 0.25  # The training loop gets at least this fraction of --minutes.
_PATH_OPTIONS = ("init", "embeddings")
# The names of the preprocessing phases are both progress bar labels and keys in the checkpoint.
_VOCABULARY_PHASE = "Counting"
_EXAMPLE_PHASE = "Preparing"

# Writes a trained model. The arguments are the model directory and the training metadata.
type SaveFunction = Callable[[Path, Mapping[str, object]], None]


@dataclass(frozen=True)
class EmptyConfig:
    """The config of a model without hyperparameters for `--set` to change."""


@dataclass(frozen=True)
class Recipe:
    """The training procedure of one method.

    Attributes:
        method: The method's name.
        train_model: Takes the run and the model's config, trains a model, and returns its save function.
        default_config: A dataclass of the model's hyperparameters.
        default_settings: The fields of `Settings` that have other defaults for this method.
        supported_options: The subset of "init" and "embeddings" that the method accepts.
    """

    method: str
    train_model: Callable[[Run, Any], SaveFunction]
    default_config: Any
    default_settings: Mapping[str, Any]
    supported_options: tuple[str, ...] = ()


def run_training(
    recipe: Recipe,
    options: Mapping[str, Any],
    rows: Iterable[Row],
    validation_rows: Iterable[Row],
    output_directory: Path,
    progress: Progress,
    *,
    overwrite: bool = False,
) -> bool:
    """Train a model and save it, resuming from a checkpoint of the same run if there is one.

    Args:
        recipe: The method's training procedure.
        options: The fields of `Settings` that the user set.
        rows: The training data.
        validation_rows: The validation data. If it is empty, some of `rows` are held out.
        output_directory: The model directory, which is created if necessary.
        progress: The display for progress bars and messages.
        overwrite: Whether to replace a model or checkpoint in `output_directory`.

    Returns:
        Whether this process wrote the model. Under torchrun, only the main process does.

    Raises:
        OptionError: If `options` is invalid, the directory has another model or run, or training diverges.
        ModelError: If the checkpoint or the `init` model cannot be loaded.
        InputError: If the rows cannot be read, or contain no training example for the method.
        DataFileError: If the `embeddings` file cannot be read.
        NutgrafError: If another process is writing to `output_directory`.
        OSError: If `output_directory` cannot be written.
    """
    settings = Settings(**{**recipe.default_settings, **options})
    config = apply_overrides(recipe.default_config, settings.config_overrides)
    for option in _PATH_OPTIONS:
        if (value := getattr(settings, option)) and option not in recipe.supported_options:
            raise OptionError(f"the method {recipe.method} takes no --{option}, but got {value!r}")
    if settings.init and (settings.config_overrides or settings.embeddings):
        raise OptionError(
            f"--init keeps the config and embeddings of {settings.init!r}: omit --set and --embeddings"
        )
    with initialize_hardware(settings) as hardware, contextlib.ExitStack() as locks:
        run = Run(recipe.method, settings, hardware, output_directory, progress)
        run.split_rows(list(rows), list(validation_rows))
        output_directory.mkdir(parents=True, exist_ok=True)
        if hardware.is_main_process:
            locks.enter_context(lock_output(output_directory / CONFIG_FILENAME, wait=False))
        run.initialize_state(overwrite=overwrite)
        save_model = recipe.train_model(run, config)
        if hardware.is_main_process:
            save_model(output_directory, run.build_metadata())
        return hardware.is_main_process


class Run:
    """The context in which a recipe trains. Call `split_rows` and then `initialize_state` before using it.

    Args:
        method: The method's name.
        settings: The run's settings.
        hardware: This process's device and rank.
        output_directory: The directory for the checkpoint, the log and the plot.
        progress: The display for progress bars and messages.

    Attributes:
        device: The device to train on.
        language: The language code of the data, or None to detect it for each row.
        corpus_rows: The training data in its original order, including any rows that are held out.
        training_rows: The shuffled training data.
        validation_rows: The validation data, which may be empty.

    Raises:
        OptionError: If `settings.language` is not a valid language code.
    """

    def __init__(
        self, method: str, settings: Settings, hardware: Hardware, output_directory: Path, progress: Progress
    ) -> None:
        self.method = method
        self.settings = settings
        self.device = hardware.device
        self.language = settings.language and parse_language_code(settings.language)
        self._hardware = hardware
        self._output_directory = output_directory
        self._progress = progress
        self._start_time = time.monotonic()
        self._example_count = 0
        self._validation_metadata: dict[str, object] = {}

    def split_rows(self, rows: list[Row], validation_rows: list[Row]) -> None:
        """Shuffle `rows` in place, and hold some of them out if `validation_rows` is empty."""
        self.corpus_rows = rows.copy()
        random.Random(self.settings.seed).shuffle(rows)
        split_index = 0
        if not validation_rows:
            split_index = min(int(len(rows) * _VALIDATION_FRACTION), self.settings.max_validation_rows)
        self.training_rows = rows[split_index:]
        self.validation_rows = validation_rows or rows[:split_index]

    def initialize_state(self, *, overwrite: bool) -> None:
        """Resume from the checkpoint in the output directory, or delete it if `overwrite` is set.

        Raises:
            OptionError: If the directory has another model or run, and `overwrite` is not set.
            ModelError: If the checkpoint is corrupt.
        """
        fingerprint, minutes = self._compute_fingerprint(), self.settings.minutes
        self._checkpoint = None if overwrite else self._load_checkpoint(fingerprint)
        self._state = self._checkpoint.state if self._checkpoint else TrainingState(fingerprint, minutes)
        if self._state.time_limit_minutes != minutes:
            # The vocabulary must stay the same, but the new time limit may allow more examples.
            self._state.row_counts.pop(_EXAMPLE_PHASE, None)
            self._state.time_limit_minutes, self._state.time_limit_seconds = minutes, None
        if overwrite and self._hardware.is_main_process:
            for filename in (CHECKPOINT_FILENAME, LOG_FILENAME, PLOT_FILENAME):
                (self._output_directory / filename).unlink(missing_ok=True)
        self._loading_seconds = self._get_elapsed_seconds()
        torch.manual_seed(self.settings.seed)

    def analyze_row(self, row: Row) -> TokenizedDocument:
        """Return the tokenized source document of `row`.

        Raises:
            InputError: If the document exceeds the size limit.
        """
        return analyze_text(row.source, self.language)

    def iterate_vocabulary_rows(self, time_fraction: float, max_rows: int | None = None) -> Iterator[Row]:
        """Yield up to `max_rows` rows for building a vocabulary, until `time_fraction` of --minutes."""
        return self._iterate_rows(self.training_rows[:max_rows], time_fraction, _VOCABULARY_PHASE)

    def iterate_training_rows(self, time_fraction: float) -> Iterator[Row]:
        """Yield rows for building examples until `time_fraction` of --minutes, then log their count."""
        yield from self._iterate_rows(self.training_rows, time_fraction, _EXAMPLE_PHASE)
        self._log_row_counts()

    def collect_chunks[T](
        self, chunks: Iterable[T], row_counts: Sequence[int], time_fraction: float
    ) -> tuple[list[T], int]:
        """Collect prepared chunks of rows until `time_fraction` of --minutes, then log their row count.

        Args:
            chunks: The chunks, in the same order whenever the run is resumed.
            row_counts: The number of training rows in each chunk.
            time_fraction: The fraction of --minutes at which the collection ends.

        Returns:
            The collected chunks, and how many of them the run collected when it first started. A vocabulary
            must use only those, because resuming with more --minutes may collect more.
        """
        stored_counts = self._state.row_counts
        min_row_count = stored_counts.get(_EXAMPLE_PHASE) or stored_counts.get(
            _VOCABULARY_PHASE, _MIN_PHASE_ROWS
        )
        cumulative_counts = list(accumulate(row_counts))
        collected_chunks: list[T] = []
        for chunk in self._progress.track(chunks, len(row_counts), description=_EXAMPLE_PHASE):
            row_count = cumulative_counts[len(collected_chunks)]
            collected_chunks.append(chunk)
            if row_count >= min_row_count and (
                _EXAMPLE_PHASE in stored_counts or self.is_time_exceeded(time_fraction)
            ):
                break
        stored_counts[_EXAMPLE_PHASE] = row_count
        self._log_row_counts()
        first_row_count = stored_counts.setdefault(_VOCABULARY_PHASE, row_count)
        return collected_chunks, bisect_left(cumulative_counts, first_row_count) + 1

    def is_time_exceeded(self, time_fraction: float = 1) -> bool:
        """Return whether `time_fraction` of --minutes has elapsed, excluding the time to load the data."""
        if self.settings.minutes is None:
            return False
        available_seconds = 60 * self.settings.minutes - self._loading_seconds
        return self._get_elapsed_seconds() > self._loading_seconds + available_seconds * time_fraction

    def log_message(self, message: str) -> None:
        """Print `message` above the progress bars, in the main process only."""
        if self._hardware.is_main_process:
            self._progress.console.print(message)

    def record_validation(self, metrics: LabelMetrics, rouge_text: str) -> None:
        """Print the final model's `metrics` and `rouge_text`, and add `metrics` to its metadata.

        A warning follows if the model does not beat a constant predictor.
        """
        self._validation_metadata = {"validation": asdict(metrics)}
        loss_text = "" if metrics.loss is None else f"validation loss {metrics.loss:.3f}; "
        self.log_message(f"final model: {loss_text}{metrics.format_values()}{rouge_text}")
        if warning := metrics.build_warning():
            self.log_message(warning)

    def fit_network(self, task: TrainingTask) -> None:
        """Train `task.network` in place, continuing from the checkpoint if there is one.

        Raises:
            OptionError: If training diverges.
            OSError: If the checkpoint, the log or the plot cannot be written.
        """
        state = self._state
        self._example_count = task.example_count
        if self.settings.minutes and not state.time_limit_seconds:
            total_seconds = 60 * self.settings.minutes
            remaining_seconds = total_seconds - self._get_elapsed_seconds()
            loop_seconds = max(remaining_seconds, total_seconds * _MIN_LOOP_TIME_FRACTION)
            state.time_limit_seconds = state.elapsed_seconds + loop_seconds
        loop = TrainingLoop(task, state, self.settings, self._hardware, self._progress)
        if self._checkpoint:
            loop.restore_checkpoint(self._checkpoint)
            self.log_message(f"resuming at step {state.step}")
        loop.train_network(self._output_directory)

    def build_metadata(self) -> dict[str, object]:
        """Return the settings and statistics of the run, for the "training" key of config.json."""
        state = self._state
        metadata = self.settings.to_stored_dict()
        del metadata["shape"]  # The model stores its complete config instead of the overrides.
        for option in _PATH_OPTIONS:
            metadata[option] = metadata[option] and Path(metadata[option]).name
        documents_seen = row_count = state.row_counts[_EXAMPLE_PHASE]
        if self._example_count:
            documents_seen = round(row_count * state.examples_seen / self._example_count)
        return metadata | {
            "precision": "bf16" if self._hardware.uses_bf16 else "fp32",
            "processes": self._hardware.world_size,
            "rows": row_count,
            "steps": state.step,
            "kept_step": state.best_step or state.step,
            "documents_seen": documents_seen,
            **self._validation_metadata,
        }

    def _compute_fingerprint(self) -> str:
        """Return a checksum of the method, the rows and all settings but the duration and the hardware."""
        settings = replace(self.settings, minutes=None, epochs=0, device="", precision="auto")
        # Existing checkpoints resume only if these strings stay the same, so they do not use field names.
        fields = ", ".join(f"{key}={value!r}" for key, value in settings.to_stored_dict().items())
        checksum = zlib.crc32(f"({self.method!r}, Settings({fields}))".encode())
        for row in self.training_rows:
            row_string = (
                f"Row(source={row.source!r}, references={row.references!r}, interests={row.interests!r}, "
                f"query={row.query!r}, pair={row.pair_id!r}, labels={row.labels!r})"
            )
            if row.questions:
                row_string += repr(row.questions)
            checksum = zlib.crc32(row_string.encode(), checksum)
        return f"{checksum:08x}"

    def _load_checkpoint(self, fingerprint: str) -> Checkpoint | None:
        """Return the checkpoint with `fingerprint`, or None. Raise `OptionError` for another model or run."""
        directory = self._output_directory
        checkpoint = Checkpoint.load(directory)
        if checkpoint and checkpoint.state.fingerprint == fingerprint:
            return checkpoint
        if checkpoint or (directory / CONFIG_FILENAME).exists() or (directory / WEIGHTS_FILENAME).exists():
            raise OptionError(
                f"{directory} contains another model or run: choose another --out, or add --overwrite"
            )
        return None

    def _iterate_rows(self, rows: list[Row], time_fraction: float, phase: str) -> Iterator[Row]:
        """Yield `rows` until `time_fraction` of --minutes or, on resuming, the stored count of `phase`."""
        row_counts = self._state.row_counts
        resumed_count = row_counts.get(phase)
        for row_count, row in enumerate(self._progress.track(rows[:resumed_count], description=phase), 1):
            row_counts[phase] = row_count
            yield row
            should_check_time = row_count >= _MIN_PHASE_ROWS and row_count % _TIME_CHECK_INTERVAL_ROWS == 0
            if not resumed_count and should_check_time and self.is_time_exceeded(time_fraction):
                return

    def _log_row_counts(self) -> None:
        """Print the numbers of prepared, available and validation rows."""
        row_count, total_count = self._state.row_counts[_EXAMPLE_PHASE], len(self.training_rows)
        validation_count = len(self.validation_rows)
        self.log_message(
            f"{row_count:,} of {total_count:,} rows to train on, {validation_count:,} to validate on"
        )

    def _get_elapsed_seconds(self) -> float:
        """Return the time since this object was created, by the main process's clock."""
        return self._hardware.broadcast_value(time.monotonic() - self._start_time)
