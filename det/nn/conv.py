"""A DET block as an ordinary torch_geometric layer, which finds its own semantic neighbours."""

import warnings
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from det.nn.block import DETBlock
from det.nn.fetching import Adjacency, graph_fetching_loss
from det.nn.neighbors import AllPairs
from det.nn.operators import SemanticOperator
from det.nn.search import semantic_search

_OTHER_GRAPH = (
    "DETConv fetches among the nodes that it is given, and their number has changed. If they are a mini-batch of one "
    "graph, call search on the whole graph and cut the batch with DETConv.subgraph."
)


class Subgraph(NamedTuple):
    """All that some nodes' outputs depend on, renumbered. Those nodes come first."""

    n_id: Tensor  # each node's number in the whole graph
    edge_index: Tensor
    semantic_index: Tensor


class DETConv(nn.Module):
    """A linear map, attention over a node and its neighbours, and attention over its `top` semantic neighbours.

    Wherever it takes an `edge_index`, a sparse `adj_t` will do.
    """

    def __init__(self, in_channels: int, out_channels: int, heads: int = 4, top: int = 4, dropout: float = 0.0) -> None:
        super().__init__()
        self.top = top
        self.lin = nn.Linear(in_channels, out_channels)
        self.operator = SemanticOperator(out_channels)
        self.block = DETBlock(out_channels, heads, self.operator, dropout=dropout)
        self._searched: int | None = None  # how many nodes the last search had

    def reset_parameters(self) -> None:
        self.lin.reset_parameters()
        self.block.reset_parameters()

    def forward(
        self,
        x: Tensor,
        edge_index: Any,
        batch: Tensor | None = None,
        semantic_index: Tensor | None = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        """From `x` [N, in_channels] to [N, out_channels].

        Each call searches anew, in time that grows with N squared, unless given a `semantic_index` from `search`.
        With `batch`, nothing is searched: a node attends to all nodes of its own graph, as in the paper's molecules.
        As in `GATConv`, `return_attention_weights` adds a pair: the semantic edges [2, E] and their weights [E, 1].
        """
        x = self._encoded(x, edge_index)
        if batch is not None and not return_attention_weights:
            x, mask = _utils().to_dense_batch(x, batch)
            return self.block.second(x, AllPairs(mask))[mask]
        if batch is not None:
            ids, mask = _utils().to_dense_batch(torch.arange(len(x), device=x.device), batch)
            graph, target, source = (mask[:, None] & mask[..., None]).nonzero().T
            semantic_index = torch.stack([ids[graph, source], ids[graph, target]])
        elif semantic_index is None:
            semantic_index = self._search(x, edge_index)
        elif (semantic_index >= len(x)).any():
            raise ValueError("semantic_index names nodes that x lacks: cut a mini-batch with DETConv.subgraph")
        out = self.block.second(x, semantic_index)
        return (
            (out, (semantic_index, self.block.second.attend(x, semantic_index)[1])) if return_attention_weights else out
        )

    @torch.no_grad()
    def search(self, x: Tensor, edge_index: Any) -> Tensor:
        """Equation 6, as an edge index [2, at most N * top] from each node's semantic neighbours to it."""
        self._searched = None
        return self._search(self._encoded(x, edge_index), edge_index)

    @staticmethod
    def subgraph(nodes: Tensor, edge_index: Any, semantic_index: Tensor) -> Subgraph:
        """A mini-batch for the distinct `nodes`, on which their outputs are those of the whole graph.

        It holds their semantic neighbours, and the graph neighbours of both.
        """
        edge_index = as_edge_index(edge_index)
        semantic = semantic_index[:, torch.isin(semantic_index[1], nodes)]
        edges = edge_index[:, torch.isin(edge_index[1], torch.cat([nodes, semantic[0]]))]
        others = torch.cat([semantic[0], edges[0]]).unique()
        n_id = torch.cat([nodes, others[~torch.isin(others, nodes)]])
        known, place = n_id.sort()
        return Subgraph(n_id, *(place[torch.searchsorted(known, index.contiguous())] for index in (edges, semantic)))

    def fetching_loss(self, x: Tensor, edge_index: Any) -> Tensor:
        """Equation 5 on a sample of nodes. Add a small multiple of it to the main loss."""
        edges = _utils().to_undirected(_utils().remove_self_loops(as_edge_index(edge_index))[0], num_nodes=len(x))
        return graph_fetching_loss(self.operator, self._encoded(x, edge_index), edges, Adjacency(edges, len(x)))

    def _encoded(self, x: Tensor, edge_index: Any) -> Tensor:
        edges = _utils().add_remaining_self_loops(as_edge_index(edge_index), num_nodes=len(x))[0]
        return self.block.first(self.lin(x), edges)

    def _search(self, x: Tensor, edge_index: Any) -> Tensor:
        if self._searched not in (None, len(x)):
            warnings.warn(_OTHER_GRAPH, stacklevel=2)
        self._searched = len(x)
        found = semantic_search(self.operator, x, as_edge_index(edge_index), self.top, shortlist=8 * self.top)
        return torch.stack([found[found >= 0], (found >= 0).nonzero()[:, 0]])


def as_edge_index(edges: Any) -> Tensor:
    """An edge index as it is, or that of a sparse, transposed adjacency matrix."""
    edge_index: Tensor = _utils().to_edge_index(edges)[0].flip(0) if _utils().is_sparse(edges) else edges
    return edge_index


def _utils() -> ModuleType:
    """Importing torch_geometric takes seconds, which a command on a KG need not spend."""
    return import_module("torch_geometric.utils")
