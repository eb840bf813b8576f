"""The `nutgraf` command, which calls the library and maps its exceptions to messages and exit codes."""

import gc
import importlib
import io
import os
import sys

import click

from nutgraf.cli.console import print_error
from nutgraf.errors import NutgrafError, OptionError
from nutgraf.version import __version__

_FAILURE_EXIT_CODE = 1
_USAGE_EXIT_CODE = 2
_INTERRUPT_EXIT_CODE = 130
# The module in this package that defines each command, in the order of the help text.
_MODULE_BY_COMMAND = {
    "summarize": "summarize",
    "headline": "summarize",
    "prune": "prune",
    "profile": "profile",
    "feeds": "digest",
    "digest": "digest",
    "stories": "stories",
    "serve": "serve",
    "mcp": "serve",
    "batch": "batch",
    "evaluate": "evaluate",
    "train": "train",
    "methods": "train",
}
_EPILOG = """\b
Each command's --help has examples. For tab completion, add this line to
~/.bashrc; for zsh or fish, replace the word bash:
  eval "$(_NUTGRAF_COMPLETE=bash_source nutgraf)"
"""


class _LazyGroup(click.Group):
    """A command group that imports each command on demand, from its module in `_MODULE_BY_COMMAND`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the command names, in the order of the help text."""
        return list(_MODULE_BY_COMMAND)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import and return the command `cmd_name`, or return None if there is no such command."""
        if cmd_name not in _MODULE_BY_COMMAND:
            # click takes its "Did you mean" suggestions from `self.commands`.
            self.commands = {name: click.Command(name) for name in _MODULE_BY_COMMAND}
            return None
        return getattr(importlib.import_module(f"{__name__}.{_MODULE_BY_COMMAND[cmd_name]}"), cmd_name)


def _format_version(_context: click.Context) -> str:
    """Return the output of `--version`, which says whether the kernels are compiled."""
    from nutgraf.kernels.tokens import IS_COMPILED  # It imports NumPy, which `--help` does not need.

    kernels = (
        "compiled kernels" if IS_COMPILED else "uncompiled kernels: reinstall with a C compiler for speed"
    )
    return f"nutgraf, version {__version__} ({kernels})"


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]}, epilog=_EPILOG)
@click.custom_version_option(_format_version)
def nutgraf() -> None:
    """Select the sentences of a document that matter to you."""
    if not gc.isenabled():  # `main` disabled it for the command's imports, which are now complete.
        gc.freeze()
        gc.enable()


def main() -> int:
    """Run the command in `sys.argv`, print any expected error as one line, and return the exit code."""
    # The matrices are small, so BLAS threads would only compete with each other and with worker processes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # Garbage collection during the imports would take a tenth of a short run.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        return nutgraf.main(prog_name="nutgraf", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return _USAGE_EXIT_CODE
    except click.UsageError as error:
        command_path = error.ctx.command_path if error.ctx else "nutgraf"
        print_error(f"{error.format_message()} See {command_path} --help.")
        return _USAGE_EXIT_CODE
    except NutgrafError as error:
        print_error(str(error))
        return _USAGE_EXIT_CODE if isinstance(error, OptionError) else _FAILURE_EXIT_CODE
    except OSError as error:
        print_error(f"{error.filename or 'the output'}: {error.strerror}")
        return _FAILURE_EXIT_CODE
    except click.Abort:
        return _INTERRUPT_EXIT_CODE
