"""Atomic, locked writes of output files. Every output goes through `write_atomically`."""

import contextlib
import errno
import hashlib
import os
import re
import stat
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from nutgraf.errors import NutgrafError, OptionError
from nutgraf.utils.validation import require_extra

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Spark, Hadoop and Dask write these files into an output directory. They contain no rows.
MARKER_FILES = ("_SUCCESS", "_metadata", "_common_metadata")

_MAX_NAME_BYTES = 220  # With the temporary suffix, a name stays within the common limit of 255 bytes.
_OWNER_READ_WRITE_MODE = 0o600

_held_locks: set[tuple[int, int, Path]] = set()  # (process id, thread id, resolved path)


@contextlib.contextmanager
def lock_output(path: Path, wait: bool = True) -> Iterator[None]:
    """Hold an exclusive lock on an output path, across processes and threads.

    The lock is keyed on the resolved path and is re-entrant within a thread, so a read-modify-write can hold
    it around `write_atomically`. The operating system releases it if the process is killed.

    Args:
        path: The output file. It need not exist, but its directory must.
        wait: Whether to block until the current holder releases the lock.

    Raises:
        NutgrafError: If `wait` is false and another process or thread holds the lock.
        OSError: If `path` is not a regular file, or its directory is missing or not writable.
    """
    import filelock

    target = Path(os.path.realpath(path))
    key = (os.getpid(), threading.get_ident(), target)
    if key in _held_locks:
        yield
        return
    lock_path = target.with_name(f"{_get_sibling_prefix(target)}.lock")
    with _replace_error_filename(path, lock_path, target.parent):
        target.parent.stat()  # filelock would create a missing directory
        status = _stat_regular_file(path)
        lock = (
            filelock.FileLock(lock_path, mode=status.st_mode & 0o666 | _OWNER_READ_WRITE_MODE)
            if status
            else filelock.FileLock(lock_path)
        )
        try:
            lock.acquire(blocking=wait)
        except filelock.Timeout:
            raise NutgrafError(
                f"another nutgraf process is writing {path}: "
                "wait until that process exits, or choose another path"
            ) from None
    try:
        _held_locks.add(key)
        yield
    finally:
        _held_locks.discard(key)
        # On Windows filelock deletes the lock file itself. On Unix it is deleted while still locked: filelock
        # retries when the inode that it locked has no link left.
        if os.name != "nt":
            with contextlib.suppress(OSError):
                lock_path.unlink()
        lock.release()


@contextlib.contextmanager
def write_atomically(path: Path, *, mode: int = 0o666) -> Iterator[Path]:
    """Yield an empty temporary file, which replaces `path` if the block ends without an exception.

    This holds `lock_output(path)` throughout, and deletes any temporary files of `path` from killed
    processes. An existing file keeps its permissions, and its owner and group if the process may set them.

    Args:
        path: The output file. If it is a symbolic link, the link's target is replaced.
        mode: The permissions of a new file, before the umask is applied.

    Raises:
        OSError: If `path` is not a regular file, or cannot be written. The existing file is unchanged.
    """
    target = Path(os.path.realpath(path))
    prefix = _get_sibling_prefix(target)
    temporary_path = target.parent / f"{prefix}.{os.urandom(8).hex()}.partial"
    with lock_output(path), _replace_error_filename(path, temporary_path, None):
        _delete_stale_files(target.parent, prefix)
        status = _stat_regular_file(target)
        try:
            temporary_path.touch(_OWNER_READ_WRITE_MODE if status else mode, exist_ok=False)
            yield temporary_path
            with temporary_path.open("rb+") as file:
                os.fsync(file.fileno())  # Otherwise a power failure could leave `path` empty.
            if status:
                _copy_permissions(status, temporary_path)
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)


def validate_figure_path(path: Path) -> None:
    """Check that `save_figure` can write `path`, so that a command fails before a long computation.

    Raises:
        OptionError: If the suffix of `path` is unsupported, or its directory does not exist.
        MissingExtraError: If Matplotlib is not installed.
    """
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise OptionError(f"the chart path {path} must end in .png, .svg or .pdf")
    if not path.parent.is_dir():
        raise OptionError(f"the chart directory {path.parent} does not exist: create the directory first")
    require_extra("charts", "matplotlib")


def save_figure(figure: Figure, path: Path, dpi: int = 110) -> None:
    """Write a Matplotlib figure atomically.

    Args:
        figure: The figure to render.
        path: The output file. Its suffix selects the image format.
        dpi: The resolution, in dots per inch.

    Raises:
        OSError: If `path` cannot be written.
    """
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, format=path.suffix[1:].lower(), dpi=dpi)


def _get_sibling_prefix(target: Path) -> str:
    """Return the prefix of the names of the hidden lock file and temporary files of `target`."""
    encoded_name = os.fsencode(target.name)
    is_short = len(encoded_name) <= _MAX_NAME_BYTES
    return f".{target.name if is_short else hashlib.sha256(encoded_name).hexdigest()}"


def _stat_regular_file(path: Path) -> os.stat_result | None:
    """Return the status of `path`, or None if it is missing; raise `OSError` if it is not a regular file."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    return status


def _delete_stale_files(directory: Path, prefix: str) -> None:
    """Delete the temporary files with `prefix` in `directory`. The caller must hold the output's lock."""
    pattern = re.compile(rf"{re.escape(prefix)}\.[0-9a-f]{{16}}\.partial")
    with contextlib.suppress(OSError):  # A shared directory may be unreadable, or hold another user's file.
        for name in filter(pattern.fullmatch, os.listdir(directory)):  # noqa: PTH208 (no Path per entry)
            (directory / name).unlink()


def _copy_permissions(status: os.stat_result, path: Path) -> None:
    """Copy the mode, group and owner in `status` to `path`, without granting access to a different group."""
    mode = status.st_mode & 0o777
    if os.name != "nt":
        with contextlib.suppress(OSError):
            os.chown(path, -1, status.st_gid)
            os.chown(path, status.st_uid, -1)
        if path.stat().st_gid != status.st_gid:
            mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    path.chmod(mode)


@contextlib.contextmanager
def _replace_error_filename(path: Path, *internal_paths: Path | None) -> Iterator[None]:
    """Set an `OSError`'s filename to `path` if it is one of `internal_paths`, which are hidden from users."""
    try:
        yield
    except OSError as error:
        if error.filename in [internal_path and str(internal_path) for internal_path in internal_paths]:
            error.filename, error.filename2 = str(path), None
        raise
