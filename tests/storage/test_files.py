"""Atomic, locked writes of output files."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from nutgraf import NutgrafError
from nutgraf.storage.files import lock_output, save_figure, write_atomically

OUTPUT_PATH = Path("output.txt")
IMPORT_CODE = "import os, sys; from pathlib import Path; from nutgraf.storage.files import *\n"
INCREMENT_CODE = """
for _ in range(40):
    with lock_output(path):
        count = int(path.read_text())
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(str(count + 1))
"""

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


def write_text(path, text):
    """Write `text` to `path` through `write_atomically`."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text)


def get_mode(path):
    """Return the permission bits of `path`."""
    return path.stat().st_mode & 0o777


def list_filenames():
    """Return the sorted names in the working directory, including hidden files."""
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("name", ["a.txt", "[a]*.txt" if os.name == "posix" else "[a].txt", "é" * 127])
def test_write_atomically_leaves_only_the_output(name):
    for text in ("first", "second"):
        write_text(Path(name), text)
    assert (list_filenames(), Path(name).read_text()) == ([name], "second")


def test_write_atomically_keeps_the_previous_file_on_an_exception():
    OUTPUT_PATH.write_text("previous")
    with pytest.raises(KeyboardInterrupt), write_atomically(OUTPUT_PATH) as temporary_path:
        temporary_path.write_text("new")
        raise KeyboardInterrupt
    assert (list_filenames(), OUTPUT_PATH.read_text()) == ([OUTPUT_PATH.name], "previous")


def test_write_atomically_cleans_up_after_a_killed_process():
    OUTPUT_PATH.write_text("previous")
    unrelated_names = [".output.txt.notes.partial", f".output.txt.gz.{'0' * 16}.partial"]
    for name in unrelated_names:
        Path(name).touch()
    program = f"{IMPORT_CODE}with write_atomically(Path('output.txt')): os._exit(9)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 9
    assert (len(list_filenames()), OUTPUT_PATH.read_text()) == (5, "previous")
    write_text(OUTPUT_PATH, "new")
    assert list_filenames() == sorted([*unrelated_names, OUTPUT_PATH.name])


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444, 0o666], ids=oct)
def test_write_atomically_never_widens_permissions(mode, umask_022):
    OUTPUT_PATH.touch()
    OUTPUT_PATH.chmod(mode)
    with write_atomically(OUTPUT_PATH):
        assert [get_mode(path) & ~(mode | 0o200) for path in Path().iterdir()] == [0, 0, 0]
    assert get_mode(OUTPUT_PATH) == mode


@posix_only
@pytest.mark.parametrize("options, expected_mode", [({}, 0o644), ({"mode": 0o600}, 0o600)])
def test_write_atomically_sets_the_mode_of_a_new_file(options, expected_mode, umask_022):
    with write_atomically(OUTPUT_PATH, **options) as temporary_path:
        assert get_mode(temporary_path) == expected_mode
    assert get_mode(OUTPUT_PATH) == expected_mode


@posix_only
def test_write_atomically_follows_a_symbolic_link():
    Path("link").symlink_to(OUTPUT_PATH)
    for text in ("dangling", "existing"):
        write_text(Path("link"), text)
        assert Path("link").is_symlink() and OUTPUT_PATH.read_text() == text


@posix_only
@pytest.mark.parametrize("name", ["pipe", "directory", "missing/output.txt", "loop"])
def test_write_atomically_names_invalid_path_in_error(name):
    os.mkfifo("pipe")
    Path("directory").mkdir()
    Path("loop").symlink_to("loop")
    with pytest.raises(OSError) as exception_info:
        write_text(Path(name), "text")
    assert (exception_info.value.filename, list_filenames()) == (name, ["directory", "loop", "pipe"])


def test_lock_output_loses_no_update_across_processes_and_threads():
    OUTPUT_PATH.write_text("0")
    program = f"{IMPORT_CODE}path = Path('output.txt'){INCREMENT_CODE}"
    processes = [subprocess.Popen([sys.executable, "-c", program]) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: exec(INCREMENT_CODE, {**globals(), "path": OUTPUT_PATH}), range(3)))
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert (OUTPUT_PATH.read_text(), list_filenames()) == ("240", [OUTPUT_PATH.name])


@posix_only
def test_lock_output_without_wait_fails_through_a_symbolic_link():
    def acquire_lock():
        with lock_output(Path("link"), wait=False):
            pass

    Path("link").symlink_to(OUTPUT_PATH)
    with ThreadPoolExecutor(1) as pool:
        with lock_output(OUTPUT_PATH):
            acquire_lock()  # re-entrant in this thread, and still held afterwards
            with pytest.raises(NutgrafError, match="another nutgraf process is writing link"):
                pool.submit(acquire_lock).result()
        pool.submit(acquire_lock).result()


def test_save_figure_keeps_the_previous_file_if_rendering_fails():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    path = Path("chart.SVG")
    save_figure(figure, path)
    previous_content = path.read_bytes()
    figure.text(0, 0, r"$\undefined$")
    with pytest.raises(ValueError, match="undefined"):
        save_figure(figure, path)
    assert b"<svg" in previous_content and path.read_bytes() == previous_content
