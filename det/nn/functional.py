"""Parameter-free pieces that the layers share."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def normalize(x: Tensor) -> Tensor:
    """Layer normalisation with no gain or bias, which the next linear map would absorb."""
    return F.layer_norm(x, x.shape[-1:])


def to_autocast(x: Tensor) -> Tensor:
    """`x` cast to autocast's type, if that is on. Done early, it halves the memory of elementwise work."""
    kind = x.device.type
    return x.to(torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else x


def dropout(x: Tensor, p: float, training: bool) -> Tensor:
    """Dropout. On a CPU it spends one random byte an element, so `p` is rounded to a multiple of 1/256.

    Torch's CPU dropout draws a whole random number for each element, and would take most of a training step.
    """
    if not training or p == 0:
        return x
    if x.device.type != "cpu" or torch.compiler.is_compiling():
        return F.dropout(x, p)
    kept = max(1, round((1 - p) * 256))
    words = torch.empty(x.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
    draws = words.view(torch.uint8)[: x.numel()].view(x.shape)
    # Clamping turns the draws into 0 or 1 several times faster than a comparison does.
    keep = draws.clamp_(max=kept).neg_().add_(kept).clamp_(max=1) if kept < 256 else draws.fill_(1)
    return x * keep.to(x.dtype).mul_(256 / kept)


def numbers_at_once(device: torch.device) -> int:
    """How many numbers a chunk of work should hold: what fits a CPU's cache, or what keeps a GPU busy."""
    if device.type != "cuda":
        return 2**22
    return max(2**22, torch.cuda.get_device_properties(device).total_memory // 2048)  # a few dozen may be alive at once


def rows_of(table: Tensor, ids: Tensor) -> Tensor:
    """`table[ids]` in autocast's type. The cast comes last: in bfloat16, a gradient's 5,000 ones would sum to 256."""
    return to_autocast(F.embedding(ids, table))


def dots(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b.mT`. Torch would leave the gradient of `b` transposed, which slows all that follows on a CPU."""
    products: Tensor = _Dots.apply(to_autocast(a), to_autocast(b))
    return products


class _Dots(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(a: Tensor, b: Tensor) -> Tensor:
        return a @ b.mT

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        a, b = ctx.saved_tensors
        return gradient @ b, gradient.mT @ a
