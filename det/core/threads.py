"""Sharing a CPU with other work."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

_WINDOW = 0.2  # seconds over which we watch
_CROWDED = 25  # times a second that each thread has to make way for another program's, when cores are short
_PATIENCE = 50  # all threads are tried again after so many times the seconds that the last try took


@dataclass
class _Share:
    """What one block has found out holds for the next, such as the evaluation after a training."""

    threads: int = 0  # that there were cores for, or 0 if there were enough
    until: float = 0.0  # when to try all again


_share = _Share()


@contextmanager
def sharing_cores() -> Iterator[Callable[[], None]]:
    """Yields a function to call after each step. It gives up threads while other programs want their cores.

    Torch's threads wait for each other by spinning, so one that has lost its core stalls every operation. Whether they
    spin is fixed once torch is imported, and sleeping would halve the speed on idle cores.
    """
    most = torch.get_num_threads()
    since, used, preempted = time.monotonic(), time.process_time(), _preemptions()
    if 0 < _share.threads < most:
        torch.set_num_threads(_share.threads)

    def adjust() -> None:
        nonlocal since, used, preempted
        now, threads = time.monotonic(), torch.get_num_threads()
        seconds = now - since
        if seconds < _WINDOW:
            return
        cores = (time.process_time() - used) / seconds
        if threads > 1 and _preemptions() - preempted > _CROWDED * threads * seconds and cores < threads - 0.25:
            _share.threads, _share.until = max(1, int(cores)), now + _PATIENCE * seconds
            torch.set_num_threads(_share.threads)
        elif threads == most > 1:
            _share.threads = 0
        elif threads < most and now > _share.until:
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
