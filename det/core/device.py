"""Where a run computes, and with which random numbers."""

import os
import platform
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from det.core.errors import DetError

Loss = Callable[[Any], Tensor]


def resolve(name: str) -> torch.device:
    """The device for the setting `device`."""
    device = torch.device(name if name != "auto" else "cuda" if torch.cuda.is_available() else "cpu")
    if device == torch.device("cuda") and "LOCAL_RANK" in os.environ:  # torchrun gives each process its GPU
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise DetError(f"setting 'device' is '{name}', but torch finds no such GPU")
    if device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)
    return device


def describe(device: torch.device) -> str:
    """The hardware, as a record names it."""
    if device.type == "cuda":
        return f"cuda: {torch.cuda.get_device_name(device)}"
    threads = torch.get_num_threads()
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return f"cpu: {name}, {threads} thread{'s' * (threads > 1)}"


def step_dtype(precision: str, device: torch.device) -> torch.dtype:
    """The type of a training step's matrix products. `auto` is bfloat16 wherever the hardware has it."""
    if precision == "auto":
        cuda = device.type == "cuda"
        native = torch.cuda.is_bf16_supported(False) if cuda else torch.cpu.get_capabilities().get("avx512_bf16")
        return torch.bfloat16 if native else torch.float32
    return torch.bfloat16 if precision == "bfloat16" else torch.float32


def accelerated(loss: Loss, device: torch.device, dtype: torch.dtype, compiled: bool) -> Loss:
    """`loss` under autocast and, if asked, compiled to one graph of fixed shapes."""
    if compiled:
        torch.compiler.reset()  # or earlier runs of this process would use up the limit on recompiling
        loss = torch.compile(loss, fullgraph=True, dynamic=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16)(loss)


@contextmanager
def seeded(device: torch.device, *key: int) -> Iterator[None]:
    """Make torch's random numbers a function of `key` alone, and restore the caller's afterwards."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(int(np.random.SeedSequence([len(key), *key]).generate_state(1)[0]))
        yield


@contextmanager
def timed(seconds: dict[str, float], name: str, device: torch.device) -> Iterator[None]:
    """Add the block's wall time, with the GPU work that it queued, to `seconds[name]`."""
    start = time.perf_counter()
    yield
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    seconds[name] += time.perf_counter() - start
