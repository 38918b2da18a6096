"""A DET block as an ordinary torch_geometric layer, which finds its own semantic neighbours."""

from importlib import import_module
from types import ModuleType

import torch
from torch import Tensor, nn

from det.nn.block import DETBlock
from det.nn.fetching import Adjacency, graph_fetching_loss
from det.nn.neighbors import AllPairs
from det.nn.operators import SemanticOperator
from det.nn.search import semantic_search


class DETConv(nn.Module):
    """A linear map, attention over a node and its neighbours, and attention over its `top` semantic neighbours."""

    def __init__(self, in_channels: int, out_channels: int, heads: int = 4, top: int = 4, dropout: float = 0.0) -> None:
        super().__init__()
        self.top = top
        self.lin = nn.Linear(in_channels, out_channels)
        self.operator = SemanticOperator(out_channels)
        self.block = DETBlock(out_channels, heads, self.operator, dropout=dropout)

    def reset_parameters(self) -> None:
        self.lin.reset_parameters()
        self.block.reset_parameters()

    def forward(
        self, x: Tensor, edge_index: Tensor, batch: Tensor | None = None, semantic_index: Tensor | None = None
    ) -> Tensor:
        """From `x` [N, in_channels] to [N, out_channels].

        Each call searches anew, in time that grows with N squared, unless given a `semantic_index` from `search`.
        With `batch`, nothing is searched: a node attends to all nodes of its own graph, as in the paper's molecules.
        """
        x = self._encoded(x, edge_index)
        if batch is not None:
            x, mask = _utils().to_dense_batch(x, batch)
            return self.block.second(x, AllPairs(mask))[mask]
        return self.block.second(x, self._search(x, edge_index) if semantic_index is None else semantic_index)

    @torch.no_grad()
    def search(self, x: Tensor, edge_index: Tensor) -> Tensor:
        """Equation 6, as an edge index [2, at most N * top] from each node's semantic neighbours to it."""
        return self._search(self._encoded(x, edge_index), edge_index)

    def fetching_loss(self, x: Tensor, edge_index: Tensor) -> Tensor:
        """Equation 5 on a sample of nodes. Add a small multiple of it to the main loss."""
        edges = _utils().to_undirected(edge_index[:, edge_index[0] != edge_index[1]], num_nodes=len(x))
        return graph_fetching_loss(self.operator, self._encoded(x, edge_index), edges, Adjacency(edges, len(x)))

    def _encoded(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return self.block.first(self.lin(x), _utils().add_remaining_self_loops(edge_index, num_nodes=len(x))[0])

    def _search(self, x: Tensor, edge_index: Tensor) -> Tensor:
        found = semantic_search(self.operator, x, edge_index, self.top, shortlist=8 * self.top)
        return torch.stack([found[found >= 0], (found >= 0).nonzero()[:, 0]])


def _utils() -> ModuleType:
    """Importing torch_geometric takes seconds, which a command on a KG need not spend."""
    return import_module("torch_geometric.utils")
