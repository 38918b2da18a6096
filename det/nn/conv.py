"""A DET block as an ordinary torch_geometric layer, which finds its own semantic neighbours."""

import warnings
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from det.nn.block import DETBlock
from det.nn.fetching import Adjacency, graph_fetching_loss
from det.nn.neighbors import AllPairs, TypedEdges, as_edges
from det.nn.operators import SemanticOperator
from det.nn.search import semantic_search

_OTHER_GRAPH = (
    "DETConv fetches among the nodes that it is given, and their number has changed. If they are a mini-batch of one "
    "graph, call search on the whole graph and cut the batch with DETConv.subgraph."
)
_BIPARTITE = "DETConv fetches among one set of nodes, so it takes no bipartite input: join the two sets into one graph"


class Subgraph(NamedTuple):
    """All that some nodes' outputs depend on, renumbered. Those nodes come first."""

    n_id: Tensor  # each node's number in the whole graph
    edge_index: Tensor
    semantic_index: Tensor

    def edge_mask(self, edge_index: Tensor) -> Tensor:
        """Which edges of the whole graph it holds. That cuts out their `edge_type` or `edge_attr`."""
        return torch.isin(edge_index[1], self.n_id[self.edge_index[1]])


class DETConv(nn.Module):
    """A linear map, attention over a node and its neighbours, and attention over its `top` semantic neighbours.

    Wherever it takes an `edge_index`, a sparse `adj_t` will do. On a relational graph, give `num_relations` and then
    each call an `edge_type`, or `edge_dim` and an `edge_attr`. A size of -1 is taken from the first call.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        heads: int = 4,
        top: int = 4,
        dropout: float = 0.0,
        num_relations: int | None = None,
        edge_dim: int | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(in_channels, int):
            raise ValueError(_BIPARTITE)
        self.top = top
        self.lin = _linear(in_channels, out_channels)
        self.operator = SemanticOperator(out_channels)
        self.block = DETBlock(out_channels, heads, self.operator, dropout=dropout)
        self.relations = None if num_relations is None else nn.Embedding(num_relations, 2 * out_channels)
        self.edge_lin = None if edge_dim is None else _linear(edge_dim, 2 * out_channels)
        self._searched: int | None = None  # how many nodes the last search had

    def reset_parameters(self) -> None:
        for part in (self.lin, self.block, self.relations, self.edge_lin):
            if part is not None:
                part.reset_parameters()

    def forward(
        self,
        x: Tensor,
        edge_index: Any,
        batch: Tensor | None = None,
        semantic_index: Tensor | None = None,
        return_attention_weights: bool | None = None,
        edge_type: Tensor | None = None,
        edge_attr: Tensor | None = None,
    ) -> Any:
        """From `x` [N, in_channels] to [N, out_channels].

        Each call searches anew, in time that grows with N squared, unless given a `semantic_index` from `search`.
        Failing that, with `batch` a node attends to all nodes of its own graph, as in the paper's molecules.
        As in `GATConv`, `return_attention_weights` adds a pair: the semantic edges [2, E] and their weights [E, 1].
        """
        x = self._encoded(x, edge_index, edge_type, edge_attr)
        if semantic_index is not None:
            if (semantic_index >= len(x)).any():
                raise ValueError("semantic_index names nodes that x lacks: cut a mini-batch with DETConv.subgraph")
        elif batch is None:
            semantic_index = self._search(x, edge_index)
        else:
            if batch.shape != (len(x),):
                raise ValueError("batch needs a graph's number for each node. Give edge_type and edge_attr by keyword")
            graphs, order = batch.sort(stable=True)
            ids, mask = _utils().to_dense_batch(order, graphs)
            if not return_attention_weights:
                return self.block.second(x[ids], AllPairs(mask))[mask][order.argsort()]
            graph, target, source = (mask[:, None] & mask[..., None]).nonzero().T
            semantic_index = torch.stack([ids[graph, source], ids[graph, target]])
        out = self.block.second(x, semantic_index)
        if return_attention_weights:
            return out, (semantic_index, self.block.second.attend(x, semantic_index)[1])
        return out

    @torch.no_grad()
    def search(
        self, x: Tensor, edge_index: Any, edge_type: Tensor | None = None, edge_attr: Tensor | None = None
    ) -> Tensor:
        """Equation 6, as an edge index [2, at most N * top] from each node's semantic neighbours to it."""
        self._searched = None
        return self._search(self._encoded(x, edge_index, edge_type, edge_attr), edge_index)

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

    def fetching_loss(
        self, x: Tensor, edge_index: Any, edge_type: Tensor | None = None, edge_attr: Tensor | None = None
    ) -> Tensor:
        """Equation 5 on a sample of nodes. Add a small multiple of it to the main loss."""
        states = self._encoded(x, edge_index, edge_type, edge_attr)
        edges = _utils().to_undirected(_utils().remove_self_loops(as_edge_index(edge_index))[0], num_nodes=len(x))
        return graph_fetching_loss(self.operator, states, edges, Adjacency(edges, len(x)))

    def _encoded(self, x: Tensor, edge_index: Any, edge_type: Tensor | None, edge_attr: Tensor | None) -> Tensor:
        if not isinstance(x, Tensor):
            raise ValueError(_BIPARTITE)
        kinds = self._kinds(edge_index, edge_type, edge_attr)
        if kinds is None:
            edges = _utils().add_remaining_self_loops(as_edge_index(edge_index), num_nodes=len(x))[0]
            return self.block.first(self.lin(x), edges)
        # Each node gets a loop of no kind, beside any loops that the graph has.
        edges = _utils().add_self_loops(edge_index, num_nodes=len(x))[0]
        scale, shift = F.pad(kinds, (0, 0, 0, len(x))).chunk(2, 1)
        return self.block.first(self.lin(x), TypedEdges(edges, 1 + scale, shift))

    def _kinds(self, edge_index: Any, edge_type: Tensor | None, edge_attr: Tensor | None) -> Tensor | None:
        """[E, 2 out_channels], if the layer tells edges apart."""
        if edge_attr is not None and edge_attr.ndim == 1:
            edge_attr = edge_attr[:, None]
        states = []
        for part, values, size, name in (
            (self.relations, edge_type, "num_relations", "edge_type"),
            (self.edge_lin, edge_attr, "edge_dim", "edge_attr"),
        ):
            if (part is None) != (values is None):
                raise ValueError(f"a layer made with {size} needs the keyword {name}, and no other layer takes it")
            if part is not None and values is not None:
                if _utils().is_sparse(edge_index) or len(values) != edge_index.size(1):
                    raise ValueError(f"{name} needs an edge_index [2, E], and a row for each of its edges")
                states.append(part(values))
        return torch.stack(states).sum(0) if states else None

    def _search(self, x: Tensor, edge_index: Any) -> Tensor:
        if self._searched not in (None, len(x)):
            warnings.warn(_OTHER_GRAPH, stacklevel=2)
        self._searched = len(x)
        found = semantic_search(self.operator, x, as_edge_index(edge_index), self.top, shortlist=8 * self.top)
        return as_edges(found)


def as_edge_index(edges: Any) -> Tensor:
    """An edge index as it is, or that of a sparse, transposed adjacency matrix."""
    edge_index: Tensor = _utils().to_edge_index(edges)[0].flip(0) if _utils().is_sparse(edges) else edges
    return edge_index


def _linear(inputs: int, outputs: int) -> nn.Linear:
    return nn.LazyLinear(outputs) if inputs == -1 else nn.Linear(inputs, outputs)


def _utils() -> ModuleType:
    """Importing torch_geometric takes seconds, which a command on a KG need not spend."""
    return import_module("torch_geometric.utils")
