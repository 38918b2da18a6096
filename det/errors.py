"""The error and the warning that a user can act on."""

import warnings


class DetError(Exception):
    """A bad setting, file or run. The command line prints its message as one line."""


def warn(message: str) -> None:
    """Tell the user what was left out of their data, or looks wrong in it."""
    warnings.warn(message, stacklevel=2)
