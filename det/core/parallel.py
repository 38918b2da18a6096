"""Training under `torchrun`. Each process holds the whole model and data, and takes a share of every batch."""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from det.errors import DetError

_PATIENCE = timedelta(hours=6)  # the others wait while the first process encodes a large dataset


def processes() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def rank() -> int:
    """This process's number. Only number 0 writes files and shows progress."""
    return int(os.environ.get("RANK", 0)) if processes() > 1 else 0


def join(device: torch.device) -> None:
    """Connect to the other processes, if there are any. A GPU must be the current one already."""
    if processes() > 1 and not dist.is_initialized():
        # Left to itself, a CUDA build of torch picks NCCL even with no GPU.
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
        atexit.register(dist.destroy_process_group)


def meet() -> None:
    """Wait for the other processes, if there are any."""
    if processes() > 1:
        dist.barrier()


@contextmanager
def in_turn(device: torch.device) -> Iterator[None]:
    """Process 0 runs the block before the others, so that it alone downloads and caches."""
    join(device)
    if rank():
        meet()
    yield
    if not rank():
        meet()


class SharedLoss(nn.Module):
    """A task's loss on this process's rows of a batch, weighted so that the processes' mean is the batch's loss."""

    def __init__(self, model: nn.Module, loss: Any) -> None:
        super().__init__()
        self.model, self.loss = model, loss

    def forward(self, batch: Any) -> Tensor:
        whole = len(batch if isinstance(batch, Tensor) else batch[0])
        if whole < processes():
            raise DetError(f"a batch of {whole} cannot be shared by {processes()} processes: raise 'batch_size'")
        mine = slice(rank(), whole, processes())
        rows = batch[mine] if isinstance(batch, Tensor) else type(batch)(*(part[mine] for part in batch))
        loss: Tensor = self.loss(rows)
        return loss * (len(range(whole)[mine]) * processes() / whole)

    def synchronized(self) -> DistributedDataParallel:
        """This loss, with gradients averaged over processes. Some settings leave a parameter without one."""
        meet()
        return DistributedDataParallel(self, broadcast_buffers=False, find_unused_parameters=True)


def mean(value: Tensor) -> float:
    """The mean of a number over the processes."""
    if processes() > 1:
        dist.all_reduce(value)
    return value.item() / processes()
