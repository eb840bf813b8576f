"""The files that record the progress of a training run: the checkpoint, the loss log and the loss plot.

The checkpoint is one safetensors file that is replaced atomically.
"""

import importlib.util
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from nutgraf.errors import ModelError
from nutgraf.storage.files import save_figure, write_atomically

CHECKPOINT_FILENAME = "checkpoint.safetensors"
LOG_FILENAME = "log.jsonl"
PLOT_FILENAME = "loss.png"
_STATE_METADATA_KEY = "position"
# The fields of `TrainingState` that have another name in the file.
_STORED_KEYS = {
    "fingerprint": "run",
    "time_limit_minutes": "minutes",
    "row_counts": "prepared",
    "examples_seen": "seen",
    "elapsed_seconds": "seconds",
    "time_limit_seconds": "allowed_seconds",
    "has_stopped_early": "has_stalled",
}
_FIELD_NAMES = {key: name for name, key in _STORED_KEYS.items()}

type StateDict = dict[str, Tensor]


# The keys are step, seconds, learning_rate, loss and, after a validation, validation_loss.
type LogEntry = dict[str, float]


@dataclass
class TrainingState:
    """The progress of a run, without its tensors.

    Attributes:
        fingerprint: A checksum of the data and the settings.
        time_limit_minutes: The value of `--minutes`.
        row_counts: The number of rows that each preprocessing phase completed within its time limit.
        step: The number of completed optimizer steps.
        examples_seen: The sum of the batch sizes of the completed steps.
        elapsed_seconds: The time spent in the training loop.
        time_limit_seconds: The limit on `elapsed_seconds`, which is set after preprocessing.
        best_step: The step with the lowest loss, or 0 without early stopping.
        best_loss: The loss at `best_step`.
        has_stopped_early: Whether early stopping has ended the run.
        log: The entries of the log file.
    """

    fingerprint: str
    time_limit_minutes: float | None
    row_counts: dict[str, int] = field(default_factory=dict)
    step: int = 0
    examples_seen: int = 0
    elapsed_seconds: float = 0
    time_limit_seconds: float | None = None
    best_step: int = 0
    best_loss: float | None = None
    has_stopped_early: bool = False
    log: list[LogEntry] = field(default_factory=list)


@dataclass(frozen=True)
class Checkpoint:
    """Everything that is needed to resume a run.

    Attributes:
        state: The run's progress.
        tensors: Tensors under keys of the form "group/name". The group is "network" for the current weights,
            "best" for the best weights, or a parameter's index for its optimizer state.
    """

    state: TrainingState
    tensors: dict[str, Tensor]

    @classmethod
    def from_training(
        cls,
        state: TrainingState,
        network: torch.nn.Module,
        optimizer: torch.optim.Optimizer,
        best_weights: StateDict,
    ) -> Checkpoint:
        """Return a checkpoint of `state`, `network`, `optimizer` and `best_weights`, which may be empty."""
        groups = {"network": network.state_dict(), "best": best_weights, **optimizer.state_dict()["state"]}
        # On a GPU a recurrent layer's weights share one buffer, which safetensors rejects.
        tensors = {
            f"{group}/{name}": tensor.cpu()
            for group, state_dict in groups.items()
            for name, tensor in state_dict.items()
        }
        return cls(state, tensors)

    @classmethod
    def load(cls, directory: Path) -> Checkpoint | None:
        """Return the checkpoint in `directory`, or None if there is none.

        Raises:
            ModelError: If the file is corrupt.
            OSError: If the file cannot be read.
        """
        path = directory / CHECKPOINT_FILENAME
        if not path.exists():
            return None
        try:
            with safetensors.safe_open(path, "pt") as file:
                fields = dict(json.loads(file.metadata()[_STATE_METADATA_KEY]))
            state = TrainingState(**{_FIELD_NAMES.get(key, key): value for key, value in fields.items()})
            return cls(state, safetensors.torch.load(path.read_bytes()))
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
            raise ModelError(f"the checkpoint {path} is corrupt: add --overwrite to start again") from error

    def save(self, directory: Path) -> None:
        """Replace the checkpoint file in `directory`.

        Raises:
            OSError: If the checkpoint file cannot be written.
        """
        fields = {_STORED_KEYS.get(name, name): value for name, value in asdict(self.state).items()}
        with write_atomically(directory / CHECKPOINT_FILENAME) as path:
            path.write_bytes(safetensors.torch.save(self.tensors, {_STATE_METADATA_KEY: json.dumps(fields)}))

    def restore_tensors(self, network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> StateDict:
        """Load the tensors into `network` and `optimizer`, and return the best weights (empty if none)."""
        groups: dict[str, StateDict] = {}
        for key, tensor in self.tensors.items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor
        network.load_state_dict(groups.pop("network"))
        best_weights = groups.pop("best", {})
        optimizer_state = {int(parameter_index): tensors for parameter_index, tensors in groups.items()}
        optimizer.load_state_dict({**optimizer.state_dict(), "state": optimizer_state})
        return best_weights


def write_log(directory: Path, entries: list[LogEntry]) -> None:
    """Replace the log file in `directory` with `entries`, as JSON lines.

    Raises:
        OSError: If the log file cannot be written.
    """
    with write_atomically(directory / LOG_FILENAME) as path:
        path.write_text("".join(json.dumps(entry) + "\n" for entry in entries), "utf-8")


def plot_losses(directory: Path, entries: list[LogEntry]) -> None:
    """Write a plot of the training and validation losses in `entries` to `directory`.

    Without matplotlib this does nothing, since an error here would discard the trained model.

    Raises:
        OSError: If the plot file cannot be written.
    """
    if importlib.util.find_spec("matplotlib") is None:
        return
    from matplotlib.figure import Figure

    figure = Figure((6, 3.5), layout="constrained")
    axes = figure.add_subplot(xlabel="step", ylabel="loss")
    for key, label, style in (("loss", "training", "-"), ("validation_loss", "validation", "o-")):
        if points := [(entry["step"], entry[key]) for entry in entries if key in entry]:
            axes.plot(*zip(*points, strict=True), style, label=label)
    axes.legend()
    save_figure(figure, directory / PLOT_FILENAME, dpi=120)
