"""Node classification as the trainer sees it: a step over the whole graph, the loss, and accuracy."""

from collections.abc import Iterable
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from det.core.data import SPLITS, split_number
from det.core.device import resolve, seeded
from det.core.trainer import Term
from det.nn.fetching import Adjacency, graph_fetching_loss
from det.node.config import NodeConfig
from det.node.graph import NodeGraph
from det.node.model import Baseline, NodeDET


class NodeTask:
    """Sees every node's features and edges, and the labels of training nodes alone."""

    steps_per_epoch, metric, higher_is_better = 1, "accuracy", True

    def __init__(self, graph: NodeGraph, config: NodeConfig) -> None:
        self.graph, self.config = graph, config
        if not config.edges:
            graph = replace(graph, edge_index=graph.edge_index[:, :0])
        self.device = device = resolve(config.device)
        self.edge_index, self.y = graph.edge_index.to(device), graph.y.to(device)
        self.members = [(graph.splits == number).nonzero()[:, 0].to(device) for number in range(len(SPLITS))]
        self.adjacency = Adjacency(self.edge_index, len(self.y))
        centre = self.edge_index[0].contiguous()
        place = torch.arange(len(centre), device=device) - torch.searchsorted(centre, centre)
        self.kept = (place < config.neighbors).nonzero()[:, 0]  # the first `neighbors` places of each node's edges
        with seeded(device, config.seed):
            self.model = (NodeDET if config.model == "det" else Baseline)(graph, config, device).to(device)
        self.search_every = config.searches_every if config.model == "det" else 0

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

    def shapes(self) -> Iterable[Tensor]:
        return self.batches()

    def finish(self, seconds: dict[str, float]) -> None:
        """Nothing is left to learn."""

    def terms(self) -> list[Term]:
        return [Term(self.loss, compilable=False)]  # a run is a few hundred steps: compiling would take longer

    def loss(self, batch: Tensor) -> Tensor:
        """Line 11 of Algorithm 1."""
        config, train = self.config, self.members[0]
        scores, states = self.model(batch)
        loss = F.cross_entropy(scores[train].float(), self.y[train], label_smoothing=config.label_smoothing)
        loss = loss + config.feature_decay / 2 * self.model.features.weight.square().sum()
        if not (config.model == "det" and config.semantic and config.fetch_weight):
            return loss
        assert isinstance(self.model, NodeDET) and self.model.operator is not None
        fetching = graph_fetching_loss(self.model.operator, states, self.edge_index, self.adjacency)
        return loss + config.fetch_weight * fetching

    @torch.no_grad()
    def predict(self) -> Tensor:
        """Every node's class scores."""
        scores: Tensor = self.model.eval()(self.edge_index)[0]
        return scores

    def evaluate(self, split: str) -> dict[str, float]:
        """Accuracy, in percent."""
        return {"accuracy": 100 * self.hits(split).mean().item()}

    def hits(self, split: str) -> Tensor:
        """For each node of a split, 1 if its class is found and 0 if not. They are NaN if the model has diverged."""
        nodes, scores = self.members[split_number(split)], self.predict()
        return (scores[nodes].argmax(1) == self.y[nodes]).double().where(scores.isfinite().all(), torch.nan)
