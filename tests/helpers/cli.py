"""Run the installed `nutgraf` command."""

import subprocess
import sys
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("nutgraf"))

_TIMEOUT_SECONDS = 200


def run_cli(*arguments, stdin=""):
    """Run `nutgraf` with `arguments` and the text `stdin`, and return the `CompletedProcess`."""
    command = [COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, capture_output=True, encoding="utf-8", timeout=_TIMEOUT_SECONDS
    )


def assert_cli_error(result, exit_code, message_part):
    """Assert that `result` has `exit_code`, no output, and one error line that contains `message_part`."""
    assert (result.returncode, result.stdout) == (exit_code, ""), result.stderr
    assert result.stderr.count("\n") == 1 and message_part in result.stderr, result.stderr
