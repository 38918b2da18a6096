"""What det says to its user: an error, a warning, or how it read their data."""

import logging
import warnings


class DetError(Exception):
    """A bad setting, file or run. The command line prints its message as one line."""


def warn(message: str) -> None:
    """Tell the user what was left out of their data, or looks wrong in it."""
    warnings.warn(message, stacklevel=2)


def tell(message: str) -> None:
    """Say how the user's data was understood. The command line prints it, and so does Python's logging at `INFO`."""
    logging.getLogger("det").info(message)
