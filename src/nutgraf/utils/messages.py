"""Advice in error messages that only applies on the command line.

It is marked in the text, because a message is wrapped in others, stored, and sent between processes.
"""

import re

_COMMAND_ADVICE = re.compile(r" \(on the command line, [^()]*+\)")


def add_command_advice(message: str, advice: str) -> str:
    """Return `message` with `advice`, which names a command or an option and has no parentheses."""
    return f"{message} (on the command line, {advice})"


def remove_command_advice(message: str) -> str:
    """Return `message` without what `add_command_advice` added, for the users of the API and the page."""
    return _COMMAND_ADVICE.sub("", message)
