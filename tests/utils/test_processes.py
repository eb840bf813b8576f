"""Worker process pools."""

import sys

import pytest

from nutgraf.utils import processes


@pytest.mark.parametrize("platform, expected", [("win32", [8, 61, 61]), ("linux", [8, 61, 128])])
def test_create_process_pool_limits_workers_to_61_on_windows(platform, expected, monkeypatch):
    monkeypatch.setattr(processes, "ProcessPoolExecutor", lambda worker_count, *_: worker_count)
    monkeypatch.setattr(sys, "platform", platform)
    assert [processes.create_process_pool(worker_count) for worker_count in (8, 61, 128)] == expected
