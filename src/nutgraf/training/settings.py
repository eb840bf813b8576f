"""The configuration of a training run: its settings, the hardware that they select, and `--set` overrides."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, get_args, get_type_hints

import torch
from torch import Tensor, distributed

from nutgraf.errors import OptionError

PRETRAINED_INIT_VALUE = "shipped"  # The value of --init that selects the pretrained model.
_MAX_INTEGER_VALUE = 100_000
_BOOLEAN_VALUES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_TYPE_DESCRIPTIONS = {
    bool: "true or false",
    int: f"an integer from 1 to {_MAX_INTEGER_VALUE:,}",
    float: "a number of at least 0 and below 1",
}
# The fields of `Settings` that have another name in config.json and in a checkpoint's fingerprint.
_STORED_KEYS = {
    "max_gradient_norm": "clip",
    "early_stopping_patience": "patience",
    "max_validation_rows": "held_out",
    "config_overrides": "shape",
}
# Constant entries of the stored settings, by the field that they follow. A fingerprint includes them.
_CONSTANT_STORED_ENTRIES: dict[str, dict[str, object]] = {
    "learning_rate": {"decay": None, "lowest_rate": 0},
    "early_stopping_patience": {"check_epochs": 1},
}
_BF16_CPU_FEATURES = ("avx512_bf16", "amx_bf16", "bf16")  # "bf16" is the name on Arm.


@dataclass(frozen=True)
class Settings:
    """The settings of a training run. A method's recipe overrides some of the defaults.

    Attributes:
        epochs: The number of passes over the data.
        minutes: The time limit, or None for no limit.
        learning_rate: The peak learning rate. A warm-up precedes it, and a linear decay to zero follows.
        weight_decay: AdamW's weight decay.
        max_gradient_norm: The norm at which gradients are clipped.
        batch_size: The number of examples per step, summed over all processes.
        early_stopping_patience: The number of epochs without a lower loss after which training
            stops and restores the best weights, or None to disable early stopping.
        max_validation_rows: The maximum size of the split that is held out if there is no validation data.
        seed: The seed of all random generators.
        device: A PyTorch device name.
        precision: "auto" selects bf16 if the device supports it natively.
        init: The model directory to start from, or "shipped" for the pretrained model.
        embeddings: The path of a word2vec or GloVe text file.
        language: The language of the data, or None to detect it.
        config_overrides: The unparsed `--set` values, by field name of the model's config.
    """

    epochs: float = 1
    minutes: float | None = None
    learning_rate: float = 0.006
    weight_decay: float = 0
    max_gradient_norm: float = 1
    batch_size: int = 32
    early_stopping_patience: int | None = None
    max_validation_rows: int = 500
    seed: int = 0
    device: str = "cpu"
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    init: str | None = None
    embeddings: str | None = None
    language: str | None = None
    config_overrides: Mapping[str, str] = field(default_factory=dict)

    def to_stored_dict(self) -> dict[str, Any]:
        """Return the fields, in order, under the keys that stored files use."""
        entries: dict[str, Any] = {}
        for name, value in asdict(self).items():
            entries |= {_STORED_KEYS.get(name, name): value, **_CONSTANT_STORED_ENTRIES.get(name, {})}
        return entries


def apply_overrides[ConfigT](config: ConfigT, overrides: Mapping[str, str]) -> ConfigT:
    """Return a copy of the dataclass `config`, with the fields in `overrides` parsed from their strings.

    Raises:
        OptionError: If a name is not a field of `config`, or a value is invalid for its field.
    """
    field_types = get_type_hints(type(config))
    if unknown_names := overrides.keys() - field_types.keys():
        raise OptionError(
            f"this method has no setting {min(unknown_names)!r} "
            f"(valid names for --set: {', '.join(field_types) or 'none'})"
        )
    values = {
        name: _parse_value(name, string.strip().lower(), field_types[name])
        for name, string in overrides.items()
    }
    return replace(config, **values)  # type: ignore[type-var]


@dataclass(frozen=True)
class Hardware:
    """One process's device and its position in the process group.

    Attributes:
        device: The device that this process trains on.
        uses_bf16: Whether forward passes run in bfloat16.
        rank: The index of this process.
        world_size: The number of processes.
    """

    device: torch.device
    uses_bf16: bool
    rank: int = 0
    world_size: int = 1

    @property
    def is_main_process(self) -> bool:
        """Whether this is the one process that writes files and messages."""
        return self.rank == 0

    def create_autocast(self) -> torch.autocast:
        """Return a context manager that enables bfloat16 if `uses_bf16` is set."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bf16)

    def broadcast_value(self, value: float) -> float:
        """Return the main process's `value`, so that all processes take the same branch."""
        if self.world_size == 1:
            return value
        tensor = torch.tensor(value, dtype=torch.double, device=self.device)
        distributed.broadcast(tensor, src=0)
        return tensor.item()

    def all_reduce_gradients(self, loss: Tensor, parameters: list[Tensor]) -> float:
        """Sum `loss` and the gradients of `parameters` over all processes, and return the summed loss."""
        if self.world_size == 1:
            return loss.item()
        gradients = [
            (torch.zeros_like(parameter) if parameter.grad is None else parameter.grad).flatten()
            for parameter in parameters
        ]
        buffer = torch.cat([loss.detach().float().view(1), *gradients])  # One buffer needs only one exchange.
        distributed.all_reduce(buffer)
        summed_gradients = buffer[1:].split([len(gradient) for gradient in gradients])
        for parameter, gradient in zip(parameters, summed_gradients, strict=True):
            parameter.grad = gradient.view_as(parameter)
        return buffer[0].item()


@contextlib.contextmanager
def initialize_hardware(settings: Settings) -> Iterator[Hardware]:
    """Yield the hardware that `settings` selects. Under torchrun, a process group exists within the block.

    Raises:
        OptionError: If PyTorch cannot use `settings.device`.
    """
    is_distributed = int(os.environ.get("WORLD_SIZE", 1)) > 1 and "LOCAL_RANK" in os.environ
    device_name = settings.device
    if is_distributed and device_name == "cuda":
        device_name = f"cuda:{os.environ['LOCAL_RANK']}"
    try:
        torch.zeros(1, device=device_name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise OptionError(
            f"PyTorch cannot use the device {device_name!r} on this machine: try --device cpu"
        ) from error
    device = torch.device(device_name)
    if device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)
    uses_bf16 = _has_native_bf16(device) if settings.precision == "auto" else settings.precision == "bf16"
    if not is_distributed:
        yield Hardware(device, uses_bf16)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Hardware(device, uses_bf16, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


def _parse_value(name: str, string: str, field_type: Any) -> object:
    """Return `string` as a `field_type`. In a config, every `int` is a size and every `float` a fraction."""
    choices = get_args(field_type)
    try:
        if field_type is bool:
            return _BOOLEAN_VALUES[string]
        if string in choices:
            return string
        if field_type is int and 1 <= int(string) <= _MAX_INTEGER_VALUE:
            return int(string)
        if field_type is float and 0 <= float(string) < 1:
            return float(string)
    except KeyError, ValueError:
        pass
    description = _TYPE_DESCRIPTIONS.get(field_type) or " or ".join(choices)
    raise OptionError(f"{name} must be {description}, not {string!r}")


def _has_native_bf16(device: torch.device) -> bool:
    """Return whether `device` has bfloat16 instructions. Emulation is much slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and any(map(torch.cpu.get_capabilities().get, _BF16_CPU_FEATURES))
