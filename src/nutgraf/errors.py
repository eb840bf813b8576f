"""The exceptions that nutgraf raises. Each message is one line that states the cause and the remedy."""

import sys


class NutgrafError(Exception):
    """The base class of all nutgraf exceptions."""


class OptionError(NutgrafError, ValueError):
    """An option is unknown, or an argument has an invalid type or value."""


class InputError(NutgrafError):
    """A document or a data file cannot be read or parsed."""


class ModelError(NutgrafError):
    """A model directory is missing, corrupt or in an unsupported format."""


class ProfileError(NutgrafError):
    """A profile cannot be loaded or saved, or the profile store cannot be used."""


class UnknownProfileError(ProfileError):
    """No saved profile has the requested name."""


class ProfileExistsError(ProfileError):
    """A saved profile already has the requested name."""


class DigestError(NutgrafError):
    """The story store, which holds the subscriptions and the cached feeds, cannot be used."""


class MissingExtraError(NutgrafError):
    """The operation requires an optional dependency that is not installed.

    Args:
        extra: The name of the optional dependency group, such as "charts".
    """

    def __init__(self, extra: str) -> None:
        super().__init__(extra)  # Unpickling a worker's error passes `args` back to this constructor.

    def __str__(self) -> str:
        extra = self.args[0]
        # The first pip on the PATH may belong to another environment.
        executable = f'"{sys.executable}"' if " " in sys.executable else sys.executable
        command = f'{executable} -m pip install ".[{extra}]"'
        return f"this needs the {extra} extra: in a clone of nutgraf, run {command}"
