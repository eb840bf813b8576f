"""Code that the benchmarks share for running nutgraf in a subprocess and for printing Markdown tables."""

import contextlib
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import urlsplit

NUTGRAF_COMMAND = Path(sys.executable).with_name("nutgraf")


@contextlib.contextmanager
def run_server():
    """Run `nutgraf serve` on a free loopback port, and yield the port number.

    The server's later log output is copied to stderr, because a full pipe would block the server.
    """
    command = [NUTGRAF_COMMAND, "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        log_thread = threading.Thread(target=sys.stderr.writelines, args=[process.stderr], daemon=True)
        try:
            startup_line = process.stderr.readline()
            log_thread.start()
            assert startup_line.startswith("nutgraf: serving at "), startup_line
            yield urlsplit(startup_line.split()[-1]).port
        finally:
            process.terminate()
            if log_thread.is_alive():
                log_thread.join()


def print_header(*column_names):
    """Print a blank line and the header of a Markdown table with `column_names`."""
    print()
    print_row(*column_names)
    print("|---" * len(column_names) + "|")


def print_row(*cells):
    """Print `cells` as a row of a Markdown table."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def format_margin(margin, interval, decimal_places=2):
    """Return `margin` and half the width of its `interval`, rounded to `decimal_places`: "+0.40 ± 0.26"."""
    lower_bound, upper_bound = interval
    return f"{margin:+.{decimal_places}f} ± {(upper_bound - lower_bound) / 2:.{decimal_places}f}"
