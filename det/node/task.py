"""Node classification as the trainer sees it: a step over the whole graph, the loss, and accuracy."""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor

from det.core.data import SPLITS, split_number
from det.core.device import resolve, seeded
from det.nn import Neighbors, fetching_loss
from det.nn.fetching import Adjacency
from det.node.config import NodeConfig
from det.node.graph import NodeGraph
from det.node.model import Baseline, NodeDET

_FETCH_CENTRES = 2048  # nodes that a step's fetching loss is taken over
_REMOTE = 2  # its negatives, for each of them


class NodeTask:
    """Sees every node's features and edges, and the labels of training nodes alone."""

    steps_per_epoch, metric, higher_is_better = 1, "accuracy", True
    compilable = False  # a run is a few hundred steps: compiling would take longer

    def __init__(self, graph: NodeGraph, config: NodeConfig) -> None:
        self.graph, self.config = graph, config
        self.device = device = resolve(config.device)
        self.edge_index, self.y = graph.edge_index.to(device), graph.y.to(device)
        self.members = [(graph.splits == number).nonzero()[:, 0].to(device) for number in range(len(SPLITS))]
        self.adjacency = Adjacency(self.edge_index, len(self.y))
        self.degree = torch.bincount(self.edge_index[0], minlength=len(self.y))
        self.first = self.degree.cumsum(0) - self.degree
        place = torch.arange(self.edge_index.size(1), device=device) - self.first[self.edge_index[0]]
        self.kept = (place < config.neighbors).nonzero()[:, 0]  # the first `neighbors` places of each node's edges
        with seeded(device, config.seed):
            self.model = (NodeDET if config.model == "det" else Baseline)(graph, config, device).to(device)
        self.search_every = config.search_every if config.model == "det" and config.semantic else 0

    def search(self) -> None:
        assert isinstance(self.model, NodeDET)
        self.model.search(self.edge_index)

    def batches(self) -> Iterable[Tensor]:
        """The step's edges: all of them or, with `neighbors`, a sample of at most that many into each node."""
        if not self.config.neighbors:
            return [self.edge_index]
        centre = self.edge_index[0]
        shuffled = (centre + torch.rand(centre.shape, dtype=torch.float64, device=self.device)).argsort()
        return [self.edge_index[:, shuffled[self.kept]].flip(0)]

    def loss(self, batch: Tensor) -> Tensor:
        """Line 11 of Algorithm 1."""
        config, train = self.config, self.members[0]
        scores, states = self.model(batch)
        loss = F.cross_entropy(scores[train].float(), self.y[train], label_smoothing=config.label_smoothing)
        loss = loss + config.feature_decay / 2 * self.model.features.weight.square().sum()
        if not (self.search_every and config.fetch_weight):
            return loss
        return loss + config.fetch_weight * self._fetching_loss(states)

    def _fetching_loss(self, states: Tensor) -> Tensor:
        assert isinstance(self.model, NodeDET) and self.model.operator is not None
        drawn = torch.randint(len(states), (_FETCH_CENTRES, 1 + _REMOTE), device=self.device)
        centre, strangers = drawn[:, 0], drawn[:, 1:]
        degree = self.degree[centre]
        edge = self.first[centre] + (torch.rand(len(centre), device=self.device) * degree).long()
        near = torch.stack([centre, F.pad(self.edge_index[1], (0, 1))[edge]], 1)
        local = Neighbors(F.embedding(near, states), torch.stack([degree >= 0, degree > 0], 1))
        remote = Neighbors(F.embedding(strangers, states), self.adjacency.remote(centre[:, None], strangers))
        return fetching_loss(self.model.operator, local.states[:, 0], local, remote)

    @torch.no_grad()
    def predict(self) -> Tensor:
        """Every node's class scores."""
        scores: Tensor = self.model.eval()(self.edge_index)[0]
        return scores

    def evaluate(self, split: str) -> dict[str, float]:
        """Accuracy, in percent."""
        nodes = self.members[split_number(split)]
        return {"accuracy": 100 * (self.predict()[nodes].argmax(1) == self.y[nodes]).double().mean().item()}
