"""The training loop, and the validation ROUGE that it reports.

A step's batch and, on a CPU, its dropout masks depend only on the seed and the step index, so a resumed
run continues exactly as an uninterrupted one would.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress
from torch import Tensor

from nutgraf.datasets import Row
from nutgraf.errors import OptionError
from nutgraf.evaluation.oracle import compute_overlaps
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.training.checkpoint import Checkpoint, StateDict, TrainingState, plot_losses, write_log
from nutgraf.training.settings import Hardware, Settings
from nutgraf.utils.arrays import Floats

_WARMUP_FRACTION = 0.03  # The fraction of the run in which the learning rate increases.
_INITIAL_LEARNING_RATE_FACTOR = 0.1
_VALIDATIONS_PER_RUN = 10  # With early stopping, each epoch also ends in a validation.
_LOG_ENTRIES_PER_RUN = 100
_CHECKPOINT_INTERVAL_SECONDS = 20


LEAD_SENTENCE_COUNT = 3  # The length of the baseline summary.


@dataclass(frozen=True)
class TrainingTask:
    """The interface between the training loop and a model with its data.

    Attributes:
        network: The module to train.
        example_count: The number of training examples.
        compute_loss: Takes the example indices of a batch and the completed fraction of the run, and returns
            the mean loss.
        run_validation: Returns the validation loss and a text with further metrics, which may be empty. None
            if there is no validation data.
    """

    network: torch.nn.Module
    example_count: int
    compute_loss: Callable[[list[int], float], Tensor]
    run_validation: Callable[[], tuple[float, str]] | None


class TrainingLoop:
    """Optimizes a network with AdamW, with validation, early stopping and checkpoints.

    Args:
        task: The network and its loss.
        state: The progress to continue from. It is updated in place.
        settings: The run's settings.
        hardware: This process's device and rank.
        progress: The display for progress bars and messages.
    """

    def __init__(
        self,
        task: TrainingTask,
        state: TrainingState,
        settings: Settings,
        hardware: Hardware,
        progress: Progress,
    ) -> None:
        self._task = task
        self._state = state
        self._settings = settings
        self._hardware = hardware
        self._progress = progress
        self._network = task.network.to(hardware.device)
        self._parameters: list[Tensor] = [
            parameter for parameter in self._network.parameters() if parameter.requires_grad
        ]
        self._optimizer = torch.optim.AdamW(self._parameters, weight_decay=settings.weight_decay, fused=True)
        self._steps_per_epoch = math.ceil(task.example_count / settings.batch_size)
        self._total_steps = math.ceil(settings.epochs * self._steps_per_epoch)
        self._best_weights: StateDict = {}

    def restore_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Load the weights, the optimizer state and the best weights from `checkpoint`."""
        self._best_weights = checkpoint.restore_tensors(self._network, self._optimizer)

    def train_network(self, output_directory: Path) -> None:
        """Train until the epochs or the time limit end, or early stopping applies.

        The network is left in evaluation mode, with its best weights if early stopping is enabled.

        Args:
            output_directory: The directory for the checkpoint, the log and the plot.

        Raises:
            OptionError: If the loss is not finite.
            OSError: If a file in `output_directory` cannot be written.
        """
        state, hardware = self._state, self._hardware
        progress_task_id = self._progress.add_task("Training", total=self._total_steps)
        torch.manual_seed(self._compute_step_seed())
        batches = self._generate_batches()
        unlogged_losses = []
        checkpoint_seconds = state.elapsed_seconds
        start_time = time.monotonic() - state.elapsed_seconds
        while (previous_fraction := self._get_completed_fraction()) < 1 and not state.has_stopped_early:
            unlogged_losses.append(self._run_step(next(batches), previous_fraction))
            state.elapsed_seconds = hardware.broadcast_value(time.monotonic() - start_time)
            fraction = self._get_completed_fraction()
            self._progress.update(progress_task_id, completed=round(fraction * self._total_steps))

            should_validate = self._is_early_stopping_step() or _has_crossed_boundary(
                previous_fraction, fraction, _VALIDATIONS_PER_RUN
            )
            if should_validate or _has_crossed_boundary(previous_fraction, fraction, _LOG_ENTRIES_PER_RUN):
                self._append_log_entry(float(np.mean(unlogged_losses)), fraction)
                unlogged_losses = []
            if should_validate:
                self._validate_network()
            is_checkpoint_due = state.elapsed_seconds - checkpoint_seconds > _CHECKPOINT_INTERVAL_SECONDS
            if hardware.is_main_process and (should_validate or is_checkpoint_due):
                self._save_checkpoint(output_directory)
                checkpoint_seconds = state.elapsed_seconds
        if self._best_weights:
            self._network.load_state_dict(self._best_weights)
        self._network.eval()
        if hardware.is_main_process:
            plot_losses(output_directory, state.log)

    def _generate_batches(self) -> Iterator[list[int]]:
        """Yield the example indices of each batch from the current step on, reshuffled in every epoch."""
        batch_size, example_count = self._settings.batch_size, self._task.example_count
        epoch, first_batch_index = divmod(self._state.step, self._steps_per_epoch)
        while True:
            shuffled_indices = np.random.default_rng([self._settings.seed, epoch]).permutation(example_count)
            for start in range(first_batch_index * batch_size, example_count, batch_size):
                yield shuffled_indices[start : start + batch_size].tolist()
            epoch, first_batch_index = epoch + 1, 0

    def _get_completed_fraction(self) -> float:
        """Return the completed fraction of the steps or of the time limit, whichever is larger."""
        state = self._state
        time_fraction = state.elapsed_seconds / state.time_limit_seconds if state.time_limit_seconds else 0
        return min(1, max(state.step / self._total_steps, time_fraction))

    def _compute_learning_rate(self, completed_fraction: float) -> float:
        """Return the learning rate at `completed_fraction` of the run."""
        warmup_factor = _INITIAL_LEARNING_RATE_FACTOR + completed_fraction / _WARMUP_FRACTION
        return self._settings.learning_rate * min(warmup_factor, 1 - completed_fraction)

    def _compute_step_seed(self) -> int:
        """Return a seed that is unique to the run's seed, the current step and this process."""
        hardware = self._hardware
        return (self._settings.seed << 32) | (self._state.step * hardware.world_size + hardware.rank)

    def _run_step(self, example_indices: list[int], completed_fraction: float) -> float:
        """Take one optimizer step on the batch `example_indices`, and return its mean loss."""
        hardware, state = self._hardware, self._state
        # Only the CPU is seeded: after seeding a GPU, cuDNN rebuilds its dropout state, which is slow.
        torch.default_generator.manual_seed(self._compute_step_seed())
        self._optimizer.param_groups[0]["lr"] = self._compute_learning_rate(completed_fraction)
        self._network.train()
        self._optimizer.zero_grad()
        local_loss = torch.zeros((), device=hardware.device)
        if local_indices := example_indices[hardware.rank :: hardware.world_size]:
            batch_fraction = len(local_indices) / len(example_indices)
            with hardware.create_autocast():
                local_loss = self._task.compute_loss(local_indices, completed_fraction) * batch_fraction
            torch.autograd.backward(local_loss)
        loss = hardware.all_reduce_gradients(local_loss, self._parameters)
        if not math.isfinite(loss):
            raise OptionError(f"training diverged (loss {loss}): lower --learning-rate, and add --overwrite")
        torch.nn.utils.clip_grad_norm_(self._parameters, self._settings.max_gradient_norm)
        self._optimizer.step()
        state.step += 1
        state.examples_seen += len(example_indices)
        return loss

    def _append_log_entry(self, loss: float, completed_fraction: float) -> None:
        """Add an entry for the current step, with the training loss `loss`, to the log."""
        entry = {
            "step": self._state.step,
            "seconds": round(self._state.elapsed_seconds, 1),
            "learning_rate": self._compute_learning_rate(completed_fraction),
            "loss": loss,
        }
        self._state.log.append(entry)

    def _is_early_stopping_step(self) -> bool:
        """Return whether early stopping is enabled and an epoch has just ended."""
        is_end_of_epoch = self._state.step % self._steps_per_epoch == 0
        return self._settings.early_stopping_patience is not None and is_end_of_epoch

    def _validate_network(self) -> None:
        """Add the validation loss to the last log entry, update early stopping, and print the metrics."""
        state, entry = self._state, self._state.log[-1]
        loss = entry["loss"]  # Without validation data, early stopping monitors the training loss.
        message_parts = [f"step {state.step}: loss {loss:.3f}"]
        if self._task.run_validation:
            self._network.eval()
            with torch.no_grad(), self._hardware.create_autocast():
                loss, metrics_text = self._task.run_validation()
            loss = entry["validation_loss"] = self._hardware.broadcast_value(loss)
            message_parts += [f"validation loss {loss:.3f}", metrics_text]
        self._update_early_stopping(loss)
        if state.has_stopped_early:
            message_parts.append(f"stopping early, with the weights of step {state.best_step}")
        if self._hardware.is_main_process:
            self._progress.console.print("; ".join(filter(None, message_parts)))

    def _update_early_stopping(self, loss: float) -> None:
        """Keep the weights if `loss` is the lowest so far, and stop after `early_stopping_patience`."""
        state, settings = self._state, self._settings
        if settings.early_stopping_patience is None:
            return
        if state.best_loss is None or loss < state.best_loss:
            state.best_step, state.best_loss = state.step, loss
            self._best_weights = {name: tensor.clone() for name, tensor in self._network.state_dict().items()}
        epochs_since_best = (state.step - state.best_step) / self._steps_per_epoch
        state.has_stopped_early = epochs_since_best >= settings.early_stopping_patience

    def _save_checkpoint(self, output_directory: Path) -> None:
        """Write the checkpoint and the log to `output_directory`."""
        checkpoint = Checkpoint.from_training(self._state, self._network, self._optimizer, self._best_weights)
        checkpoint.save(output_directory)
        write_log(output_directory, self._state.log)


class RougeValidator:
    """Computes the ROUGE of a model's top-scoring sentences on the validation rows.

    Args:
        rows: The validation rows. Only the first reference of a row is used.
        texts: The tokenized source of each row.
        sentence_count: The length of a summary.
    """

    def __init__(
        self, rows: Sequence[Row], texts: Sequence[TokenizedDocument], sentence_count: int = 3
    ) -> None:
        self._sentence_count = sentence_count
        self._documents = [
            (compute_overlaps(text, row.references[0]), text.lengths)
            for row, text in zip(rows, texts, strict=True)
        ]

    def evaluate_scores(self, sentence_scores: Iterable[Floats]) -> str:
        """Return the formatted ROUGE of `sentence_scores`, which has one array per document, and of Lead."""
        lead_scores = [-np.arange(LEAD_SENTENCE_COUNT, dtype=float)] * len(self._documents)
        return format_rouge(
            self._compute_mean_rouge(sentence_scores, self._sentence_count),
            self._compute_mean_rouge(lead_scores, LEAD_SENTENCE_COUNT),
        )

    def _compute_mean_rouge(self, sentence_scores: Iterable[Floats], sentence_count: int) -> list[float]:
        """Return the mean ROUGE-1 and ROUGE-2 F-scores of each document's top `sentence_count` sentences."""
        # In document order, ties would give a constant model the high score of Lead.
        generator = np.random.default_rng(0)
        f_scores = []
        for scores, (overlaps, lengths) in zip(sentence_scores, self._documents, strict=True):
            tie_order = generator.permutation(min(len(scores), len(lengths)))
            top_indices = tie_order[(-scores[tie_order]).argsort(kind="stable")[:sentence_count]]
            f_scores.append([overlap.compute_f_score(top_indices, lengths) for overlap in overlaps])
        return np.mean(f_scores, 0).tolist()


def format_rouge(model_rouge: Sequence[float], lead_rouge: Sequence[float]) -> str:
    """Return the log text for `model_rouge` and `lead_rouge`, each ROUGE-1 and ROUGE-2 from 0 to 1."""
    model_text, lead_text = (
        "/".join(f"{100 * f_score:.2f}" for f_score in f_scores) for f_scores in (model_rouge, lead_rouge)
    )
    return f"validation ROUGE-1/2 {model_text} (Lead-{LEAD_SENTENCE_COUNT} {lead_text})"


def _has_crossed_boundary(previous_fraction: float, fraction: float, interval_count: int) -> bool:
    """Return whether a multiple of 1 / `interval_count` is in (`previous_fraction`, `fraction`]."""
    return int(fraction * interval_count) > int(previous_fraction * interval_count)
