"""The path model beside full propagation, in the published shape of NBFNet (Zhu et al. 2021), on WN18RR."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import perf_counter

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing, aggr

from benchmarks.measuring import Row, seconds
from det import kg
from det.core.data import fixed_sample
from det.core.trainer import epoch_steps, loss_and_optimizer
from det.kg.index import TripleIndex, both_directions
from det.kg.ranking import filtered_ranks
from det.kg.run import new_task
from det.kg.task import KGTask

PATHS = {"model": "det+inductive", "path_length": 5, "path_edges": 256, "epochs": 1, "rerank": False}
PATHS |= {"device": "cpu", "precision": "float32"}  # as the baseline
STEPS = 250
WIDTH, LAYERS, NEGATIVES = 32, 6, 32
BATCH, SECONDS = 2, 60  # NBFNet's queries in a step, and how long it is timed for
SAMPLE = 40  # validation triples that both answer


def against_nbfnet(_: Path) -> Iterator[Row]:
    """Queries a second. It says nothing of how many queries either needs for a score."""
    task = new_task(kg.load_graph("WN18RR"), PATHS | {"max_steps": STEPS})
    taken = seconds(partial(list, epoch_steps(task, *loss_and_optimizer(task), 0)))
    baseline, queries, allowed = _train_nbfnet(task, SECONDS)
    rates = STEPS * task.config.path_queries / taken, queries / allowed
    yield Row("train-vs-nbfnet", *rates, rates[0] / rates[1], "queries/s")
    ours, theirs = _answered(task, task.model.ready()), _answered(task, baseline.eval())
    yield Row("answer-vs-nbfnet", ours, theirs, ours / theirs, "queries/s")


class Layer(MessagePassing):
    """DistMult messages, and the four sums and three scalings of PNA."""

    def __init__(self, relations: int, degrees: Tensor) -> None:
        kinds, scalings = ["mean", "max", "min", "std"], ["identity", "amplification", "attenuation"]
        super().__init__(aggr.DegreeScalerAggregation(kinds, scalings, degrees), node_dim=0)
        self.relations, self.out, self.norm = (
            nn.Embedding(relations, WIDTH),
            nn.Linear(13 * WIDTH, WIDTH),
            nn.LayerNorm(WIDTH),
        )

    def forward(self, x: Tensor, start: Tensor, edge_index: Tensor, relation: Tensor) -> Tensor:
        """Each node's last message is its own `start`, so `edge_index` ends with a loop on each."""
        merged = self.propagate(edge_index, x=x, start=start, relation=relation)
        return x + F.relu(self.norm(self.out(torch.cat([x, merged], 1))))

    def message(self, x_j: Tensor, start: Tensor, relation: Tensor) -> Tensor:
        return torch.cat([x_j[: len(relation)] * self.relations(relation), start])


class NBFNet(nn.Module):
    def __init__(self, index: TripleIndex) -> None:
        super().__init__()
        self.index, self.queries = index, nn.Embedding(index.relations, WIDTH)
        self.layers = nn.ModuleList(Layer(index.relations, (index.degree + 1).bincount()) for _ in range(LAYERS))
        self.head = nn.Sequential(nn.Linear(2 * WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, 1))

    def forward(self, source: Tensor, relation: Tensor) -> Tensor:
        return torch.stack([self.scores(*query) for query in zip(source, relation, strict=True)])

    def scores(self, source: Tensor, relation: Tensor, answer: Tensor | int = -1) -> Tensor:
        """One query, without the edges between its source and its `answer`. A CPU gains nothing from a batch."""
        index, query = self.index, self.queries(relation).expand(self.index.entities, -1)
        edges, nodes = torch.stack([index.source, index.target]), torch.arange(index.entities)
        kept = ~((edges == source).any(0) & (edges == answer).any(0))
        x = start = query * (nodes == source)[:, None]
        for layer in self.layers:
            x = layer(x, start, torch.cat([edges[:, kept], nodes.expand(2, -1)], 1), index.relation[kept])
        return self.head(torch.cat([x, query], 1))[:, 0]


def _train_nbfnet(task: KGTask, limit: float) -> tuple[NBFNet, int, float]:
    model, queries, started = NBFNet(task.index), 0, perf_counter()
    optimizer = torch.optim.Adam(model.parameters(), 5e-3)
    while perf_counter() - started < limit:
        optimizer.zero_grad()
        for query in task.queries[torch.randint(len(task.queries), (BATCH,))]:
            scores = model.scores(*query)
            false = scores[torch.randint(len(scores), (NEGATIVES,))]
            (F.softplus(-scores[query[2]]) + false.detach().softmax(0) @ F.softplus(false)).backward()
        optimizer.step()
        queries += BATCH
    return model, queries, perf_counter() - started


def _answered(task: KGTask, model: Callable[[Tensor, Tensor], Tensor]) -> float:
    queries = both_directions(task.graph.valid[fixed_sample(len(task.graph.valid), SAMPLE)], len(task.graph.relations))
    return len(queries) / seconds(lambda: filtered_ranks(model, queries, task.known))
