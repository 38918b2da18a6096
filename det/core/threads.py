"""Sharing a CPU with other work."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

_WINDOW = 0.2  # seconds over which we watch
_CROWDED = 25  # times a second that each thread has to make way for another program's, when cores are short
_PATIENCE = 50  # all threads are tried again after so many times the seconds that the last try took


@contextmanager
def sharing_cores() -> Iterator[Callable[[], None]]:
    """Yields a function to call after each step. It gives up threads while other programs want their cores.

    Torch's threads wait for each other by spinning, so one that has lost its core stalls every operation. Whether they
    spin is fixed once torch is imported, and sleeping would halve the speed on idle cores.
    """
    most = torch.get_num_threads()
    since, used, preempted, retry = time.monotonic(), time.process_time(), _preemptions(), 0.0

    def adjust() -> None:
        nonlocal since, used, preempted, retry
        now, threads = time.monotonic(), torch.get_num_threads()
        seconds = now - since
        if seconds < _WINDOW:
            return
        cores = (time.process_time() - used) / seconds
        if threads > 1 and _preemptions() - preempted > _CROWDED * threads * seconds and cores < threads - 0.25:
            torch.set_num_threads(max(1, int(cores)))
            retry = now + _PATIENCE * seconds
        elif threads < most and now > retry:
            torch.set_num_threads(most)
        since, used, preempted = now, time.process_time(), _preemptions()

    try:
        yield adjust
    finally:
        if torch.get_num_threads() != most:
            torch.set_num_threads(most)


def _preemptions() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_nivcsw
