"""Where a run computes, and with which random numbers."""

import os
import platform
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from det.errors import DetError

Loss = Callable[[Any], Tensor]
_GRAPHS = 4096
_COSTLY = {"width", "batch_size", "path_edges", "path_queries"}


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


def is_out_of_memory(error: BaseException) -> bool:
    """Torch has no class for a failure to allocate on a CPU."""
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or "DefaultCPUAllocator" in str(error)


@contextmanager
def advice_on_memory(settings: Iterable[str]) -> Iterator[None]:
    """A lack of memory in the block gets a note that names those of a model's `settings` that would save some."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if is_out_of_memory(error) and (keys := [f"'{key}'" for key in settings if key in _COSTLY]):
            error.add_note(f"lower {' or '.join(keys)}, or")
        raise


def compiler(setting: bool | str, device: torch.device) -> str | None:
    """The backend to compile with for the setting `compile`, if any. `auto` needs a GPU, Triton and gcc or clang."""
    if setting == "auto":
        tools = find_spec("triton") and any(map(shutil.which, (os.environ.get("CC", "gcc"), "clang")))
        setting = device.type == "cuda" and bool(tools)
    if not setting:
        return None
    return {"trace": "eager", "cuda-graphs": "cudagraphs"}.get(str(setting), "inductor")


def accelerated(loss: Loss, device: torch.device, dtype: torch.dtype, backend: str | None = None) -> Loss:
    """`loss` under autocast and, with a `backend`, compiled to one graph for each shape of batch."""

    # Autocast stays inside what is compiled. Outside, it would also reach the compiled backward pass,
    # and run in bfloat16 the layers that ask for float32.
    def step(batch: Any) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            return loss(batch)

    if backend == "cudagraphs":  # inductor's kernels, launched as one
        return torch.compile(step, fullgraph=True, dynamic=False, mode="reduce-overhead")
    return torch.compile(step, fullgraph=True, dynamic=False, backend=backend) if backend else step


def compile_ahead(model: nn.Module, loss: Loss, batches: Iterable[Any]) -> None:
    """Compile both passes for each of `batches` now, so that no clock counts it."""
    # All models of a process share one count of graphs, and torch stops at 8.
    with torch._dynamo.config.patch(recompile_limit=_GRAPHS, accumulated_recompile_limit=_GRAPHS):
        for batch in batches:
            model.zero_grad()  # a CUDA graph writes over the last one's gradients, so they cannot be added to
            loss(batch).backward()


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
    seconds[name] = seconds.get(name, 0.0) + time.perf_counter() - start
