"""The Transformer layer that both encoders are: they differ only in how they attend."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch.nn.functional as F
from torch import Tensor, nn

from det.nn.functional import dropout, normalize, to_autocast
from det.nn.neighbors import Neighborhood
from det.nn.operators import Operator


class FeedForward(nn.Module):
    """A residual, pre-norm, gated (SwiGLU) feed-forward layer."""

    def __init__(self, width: int, expansion: float = 2.0, dropout: float = 0.0) -> None:
        super().__init__()
        hidden = int(width * expansion)
        self.gate = nn.Linear(width, hidden, bias=False)
        self.up = nn.Linear(width, hidden, bias=False)
        self.down = _ResidualProjection(hidden, width)
        self.dropout = dropout

    def forward(self, x: Tensor) -> Tensor:
        normed = to_autocast(normalize(x))
        update = self.down(F.silu(self.gate(normed)) * self.up(normed))
        return x + dropout(update, self.dropout, self.training)


class Encoder(nn.Module):
    """Residual, pre-norm attention from each centre to its neighbours, then a feed-forward layer."""

    def __init__(self, width: int, heads: int, expansion: float, dropout: float) -> None:
        super().__init__()
        if width % heads:
            raise ValueError(f"width ({width}) must be a multiple of heads ({heads})")
        self.heads = heads
        self.out = _ResidualProjection(width, width)
        self.feed_forward = FeedForward(width, expansion, dropout)
        self.dropout = dropout

    def attend(self, x: Tensor, neighbors: Neighborhood) -> tuple[Tensor, Tensor]:
        """Return the weighted sum over neighbours, shaped like `x`, and its weights."""
        raise NotImplementedError

    def reset_parameters(self) -> None:
        for module in self.modules():
            if isinstance(module, nn.Linear | Operator):
                module.reset_parameters()

    def forward(self, x: Tensor, edge_index: Neighborhood) -> Tensor:
        """Update the centres `x`. `det.nn.neighbors` gives the shapes, and two layouts to use in place of edges."""
        summary, _ = self.attend(x, edge_index)
        return self.feed_forward(x + dropout(self.out(summary), self.dropout, self.training))


class _ResidualProjection(nn.Linear):
    """A linear map that starts small, so that a new layer is close to the identity."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)

    def reset_parameters(self) -> None:
        super().reset_parameters()
        self.weight.data.mul_(0.2)


@contextmanager
def attention_weights(model: nn.Module) -> Iterator[list[tuple[Encoder, Tensor]]]:
    """Collect each encoder of `model` that runs inside the block, in order, with its attention weights."""
    layers: list[tuple[Encoder, Tensor]] = []
    with ExitStack() as hooks:
        for module in model.modules():
            if isinstance(module, Encoder):
                hooks.enter_context(
                    module.register_forward_pre_hook(lambda m, args: layers.append((m, m.attend(*args)[1])))
                )
        yield layers
