"""DET for node classification, and the baselines that are rerun beside it."""

import warnings
from itertools import accumulate

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import GATConv, GCNConv, SAGEConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_torch_csr_tensor

from det.nn import DETBlock
from det.nn.functional import dropout, normalize, to_autocast
from det.nn.operators import OPERATORS
from det.node.config import NodeConfig
from det.node.graph import NodeGraph

_DENSE = 0.05  # past this share of non-zero features, a dense product is the quicker


class Features(nn.Module):
    """The linear map from a graph's features to first states, with dropout of single features and of whole nodes."""

    def __init__(self, graph: NodeGraph, config: NodeConfig, device: torch.device) -> None:
        super().__init__()
        self.config, nodes = config, len(graph.y)
        self.offsets, self.columns, self.values = (t.to(device) for t in (graph.offsets, graph.columns, graph.values))
        # One scale for all, so that a node's features have a mean square norm of 1 whatever their units.
        self.values = self.values * (nodes / self.values.square().sum().clamp(min=1e-12)).sqrt()
        self.dense = len(self.values) > _DENSE * nodes * graph.features
        if self.dense:
            where = torch.repeat_interleave(self.offsets.diff()), self.columns
            self.values = self.values.new_zeros(nodes, graph.features).index_put_(where, self.values)
        self.weight = nn.Parameter(torch.randn(graph.features, config.width) * 0.1)

    def forward(self) -> Tensor:
        if self.dense:
            x = dropout(to_autocast(self.values), self.config.feature_dropout, self.training) @ self.weight
        else:
            values = dropout(self.values, self.config.feature_dropout, self.training)
            x = F.embedding_bag(self.columns, self.weight, self.offsets[:-1], mode="sum", per_sample_weights=values)
        return x.float() * dropout(self.weight.new_ones(len(x), 1), self.config.node_dropout, self.training)


class Hops(nn.Module):
    """NAGphormer's view of a node: an attention-weighted sum of its features averaged over 0 to `hops` hops."""

    def __init__(self, graph: NodeGraph, hops: int, width: int, device: torch.device) -> None:
        super().__init__()
        edge_index, weights = gcn_norm(graph.edge_index, num_nodes=len(graph.y))
        with warnings.catch_warnings(action="ignore"):  # that compressed sparse rows are in beta
            self.step = to_torch_csr_tensor(edge_index, weights, len(graph.y)).to(device)
        self.key = nn.Parameter(torch.zeros(width))
        self.bias = nn.Parameter(torch.zeros(hops + 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):  # sparse products need float32
            tokens = torch.stack(list(accumulate(self.bias[1:], lambda x, _: self.step @ x, initial=x)))
            return ((tokens @ self.key + self.bias).softmax(0)[..., None] * tokens).sum(0)


class NodeDET(nn.Module):
    """Every node is a centre. Degree is its position information, as in Graphormer's centrality encoding."""

    semantic_ids: Tensor

    def __init__(self, graph: NodeGraph, config: NodeConfig, device: torch.device) -> None:
        super().__init__()
        self.config, nodes, width = config, len(graph.y), config.width
        degree = torch.bincount(graph.edge_index[0], minlength=nodes).to(device)
        self.degree_class = (2 * degree.log1p()).round().long().clamp(max=15)
        self.features = Features(graph, config, device)
        self.hops = Hops(graph, config.hops, width, device) if config.hops else nn.Identity()
        self.centrality = nn.Embedding(16, width)
        nn.init.normal_(self.centrality.weight, std=0.02)
        self.operator = OPERATORS[config.operator](width) if config.semantic else None
        self.blocks = nn.ModuleList(config.block(self.operator) for _ in range(config.blocks))
        self.head = nn.Linear(width, graph.counts()["classes"])
        self.register_buffer("semantic_ids", torch.full((nodes, config.semantic_neighbors), -1))

    def forward(self, edge_index: Tensor) -> tuple[Tensor, Tensor]:
        """Each node's class scores, and its state after the first encoder, by which neighbours are fetched."""
        x = _rescaled(self.hops(self.features()), self.config.input_scale) + self.centrality(self.degree_class)
        structural, semantic = self.neighborhoods(edge_index)
        states = [x]
        for block in self.blocks:
            assert isinstance(block, DETBlock)
            states += block.both_states(states[-1], structural, semantic)
        return self.head(dropout(normalize(states[-1]), self.config.dropout, self.training)), states[1]

    def neighborhoods(self, edge_index: Tensor) -> tuple[Tensor, Tensor]:
        """The edges that Equations 3 and 7 sum over. A semantic neighbour that is lacking points to a self-loop."""
        own = torch.arange(len(self.semantic_ids), device=edge_index.device)
        centres = own[:, None].expand_as(self.semantic_ids)
        fetched = torch.where(self.semantic_ids >= 0, self.semantic_ids, centres)
        return torch.cat([own.expand(2, -1), edge_index], 1), torch.stack([fetched, centres]).flatten(1)

    @torch.no_grad()
    def search(self, edge_index: Tensor) -> None:
        """Find each node's semantic neighbours (Equation 6) by its encoded state."""
        assert self.operator is not None
        _, states = self.eval()(edge_index)
        self.semantic_ids = self.config.search(self.operator, states, edge_index)


class Baseline(nn.Module):
    """`blocks` of torch_geometric's convolutions, between the same input and output layers as DET's.

    With `residual`, each also has a skip connection and layer normalisation, which suit the denser graphs.
    """

    def __init__(self, graph: NodeGraph, config: NodeConfig, device: torch.device) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.features = Features(graph, config, device)
        convolution = {
            "gcn": lambda: GCNConv(width, width),
            "graphsage": lambda: SAGEConv(width, width),
            "gat": lambda: GATConv(width, width // config.heads, config.heads, dropout=config.dropout),
        }[config.model]
        self.layers = nn.ModuleList(convolution() for _ in range(config.blocks))
        self.head = nn.Linear(width, graph.counts()["classes"])

    def forward(self, edge_index: Tensor) -> tuple[Tensor, Tensor]:
        x = _rescaled(self.features(), self.config.input_scale)
        for layer in self.layers:
            x = x.float()  # the layers count neighbours in the type of `x`, and bfloat16 stops counting at 256
            x = normalize(x + layer(x, edge_index)) if self.config.residual else layer(x, edge_index)
            x = dropout(x.relu(), self.config.dropout, self.training)
        return self.head(x), x


def _rescaled(x: Tensor, scale: float) -> Tensor:
    """First states of a fixed size. Large ones keep the layers' residual updates small, which curbs overfitting."""
    return scale * normalize(x) if scale else x
