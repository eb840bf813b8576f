"""The hardware settings of a training run: precision, device and number of processes."""

import os
import subprocess
import sys

import numpy as np
import pytest

from tests.helpers.cli import assert_cli_error, run_cli
from tests.helpers.data import build_toy_row, write_rows
from tests.helpers.training import (
    NEURAL_MODEL_NAMES,
    TINY_MODEL_ARGUMENTS,
    read_log,
    read_metadata,
    read_weights,
    train_model,
)

# By default, torchrun's store listens on every interface. This script makes it use a loopback-only store.
TORCHRUN_SCRIPT = """
import socket, sys, torch.distributed, torch.distributed.run
listener = socket.create_server(("127.0.0.1", 0))
port, descriptor = listener.getsockname()[1], listener.detach()
store = torch.distributed.TCPStore("127.0.0.1", port, 1, True, multi_tenant=True, master_listen_fd=descriptor)
torch.distributed.run.main(["--master-addr=127.0.0.1", f"--master-port={port}", *sys.argv[1:]])
"""


@pytest.mark.parametrize("method", [*NEURAL_MODEL_NAMES, "features", "nutgraf"])
def test_bf16_loss_is_close_to_fp32_loss(method):
    data_path = write_rows("rows.jsonl", map(build_toy_row, range(8)))
    arguments = TINY_MODEL_ARGUMENTS.get(method, method)
    for precision in ("bf16", "fp32"):
        train_model(f"{arguments} --epochs 2 --precision {precision}", data_path, output_directory=precision)
    bf16_loss, fp32_loss = read_log("bf16")[-1]["loss"], read_log("fp32")[-1]["loss"]
    assert read_metadata("bf16")["precision"] == "bf16"
    assert bf16_loss != fp32_loss
    assert bf16_loss == pytest.approx(fp32_loss, rel=0.05)


def test_distributed_training_matches_single_process(toy_data_path):
    # The last batch of an epoch has one example, so one process gets none.
    arguments = "summarunner --set width=8 --learning-rate 0.01 --epochs 2 --batch-size 27 --minutes 60"
    torchrun_arguments = f"--nproc-per-node 2 -m nutgraf train {arguments} --out distributed --data".split()
    result = subprocess.run(
        [sys.executable, "-c", TORCHRUN_SCRIPT, *torchrun_arguments, toy_data_path],
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert (result.returncode, result.stdout) == (0, "distributed\n"), result.stderr
    assert read_metadata("distributed")["processes"] == 2

    train_model(arguments, toy_data_path, "single")
    distributed_weights = read_weights("distributed")
    for name, expected in read_weights("single").items():
        np.testing.assert_allclose(distributed_weights[name], expected, atol=2e-3)


def test_train_rejects_unknown_device(toy_data_path):
    result = run_cli("train", "nutgraf", "--data", toy_data_path, "--out", "model", "--device", "abacus")
    assert_cli_error(result, 2, "abacus")
