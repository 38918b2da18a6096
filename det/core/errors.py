"""The error that a user can act on."""


class DetError(Exception):
    """A bad setting, file or run. The command line prints its message as one line."""
