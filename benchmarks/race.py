"""Seconds of training to a validation MRR on WN18RR, for DET, DET+ and PyKEEN's RotatE, by one evaluator."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import torch
from pykeen.losses import NSSALoss
from pykeen.models import RotatE
from pykeen.training import SLCWATrainingLoop, TrainingCallback
from pykeen.triples import CoreTriplesFactory
from torch import Tensor

from benchmarks.measuring import DEVICE, QUICK, Row, log
from det import kg
from det.core.device import seeded
from det.core.trainer import epoch_steps, loss_and_optimizer
from det.kg.index import both_directions
from det.kg.ranking import filtered_ranks, rank_metrics
from det.kg.run import new_task
from det.kg.task import KGTask

GOAL, PATIENCE = 0.42, 45 * 60  # the MRR, and the seconds that PyKEEN may take
SEEDS = 0, 1, 2
ROTATE: dict[str, Any] = {"width": 32, "batch": 1024, "negatives": 16, "lr": 0.01, "margin": 3}
QUICK_DET = QUICK | {  # an entity's edges teach sooner than its embedding, so that is nearly always hidden
    "heads": 2,
    "neighbors": 8,
    "epochs": 4,
    "batch_size": 768,
    "shared_queries": 2,
    "lr": 0.03,
    "embedding_lr": 0.012,
    "weight_decay": 0.05,
    "warmup": 0.02,
    "source_dropout": 0.95,
    "embedding_dropout": 0,
    "answer_dropout": 0,
    "negatives": 384,
    "semantic_neighbors": 2,
    "shortlist": 8,
    "search_every": 4,
    "hide_fetched": True,
    "fetch_weight": 0.1,
}
QUICK_PLUS = QUICK | {  # the paths do nearly all the work, so DET is tiny
    "model": "det+",
    "profiles": False,
    "rerank": False,
    "width": 16,
    "neighbors": 2,
    "epochs": 1,
    "batch_size": 2048,
    "lr": 0.04,
    "negatives": 64,
    "masked_answers": 0,
    "shortlist": 16,
    "path_length": 3,
    "path_edges": 32,
}
Score = Callable[[Tensor, Tensor], Tensor]


def race(_: Path) -> Iterator[Row]:
    graph, times = kg.load_graph("WN18RR"), []
    for seed in SEEDS:
        shared = {"quantized_search": DEVICE.type == "cpu", "seed": seed, "precision": "float32"}  # as PyKEEN's
        task, task_plus = (new_task(graph, settings | shared) for settings in (QUICK_DET, QUICK_PLUS))
        times.append((_ours(task), _ours(task_plus), _theirs(task, **ROTATE)))
    ours, plus, theirs = map(median, zip(*times, strict=True))
    yield Row("time-to-mrr-vs-pykeen", ours, theirs, theirs / ours, "s")
    yield Row("time-to-mrr-plus-vs-pykeen", plus, theirs, theirs / plus, "s")


class _Finished(Exception):
    pass


class _Referee(TrainingCallback):
    """Scores a model after each epoch, with the clock stopped, until it reaches the goal or runs out of time."""

    def __init__(self, name: str, task: KGTask, scorer: Callable[[], Score]) -> None:
        super().__init__()
        self.name, self.known, self.scorer = name, task.known, scorer
        self.queries = both_directions(task.graph.valid, len(task.graph.relations)).to(DEVICE)
        self.mrr, self.seconds, self.started = 0.0, 0.0, perf_counter()

    def post_epoch(self, epoch: int, epoch_loss: float, **_: Any) -> None:
        self.seconds += perf_counter() - self.started
        self.mrr = rank_metrics(filtered_ranks(self.scorer(), self.queries, self.known))["mrr"]
        log(f"{self.name}, epoch {epoch}: MRR {self.mrr:.4f} after {self.seconds:.0f} s")
        if self.mrr >= GOAL or self.seconds >= PATIENCE:
            raise _Finished
        self.started = perf_counter()


def _ours(task: KGTask) -> float:
    """Infinite, if the schedule ends short of the goal."""
    loss_of, optimizer = loss_and_optimizer(task)
    referee = _Referee(task.config.label, task, task.model.ready)
    with suppress(_Finished):
        for epoch in range(task.config.epochs):
            with seeded(DEVICE, task.config.seed, epoch):
                if epoch % task.search_every == 0:
                    task.search()
                loss = torch.stack(list(epoch_steps(task, loss_of, optimizer, epoch))).mean().item()
            referee.post_epoch(epoch + 1, loss)
    return referee.seconds if referee.mrr >= GOAL else math.inf


def _theirs(task: KGTask, width: int, batch: int, negatives: int, lr: float, margin: float) -> float:
    """Trains on DET's queries, in both directions. If it never reaches the goal, this is a lower bound."""
    factory = CoreTriplesFactory(task.queries.cpu(), task.index.entities, task.index.relations)
    loss = NSSALoss(margin=margin, adversarial_temperature=1)
    model = RotatE(triples_factory=factory, embedding_dim=width, loss=loss, random_seed=task.config.seed).to(DEVICE)
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=factory,
        optimizer=torch.optim.Adam(model.parameters(), lr, fused=True),
        negative_sampler_kwargs={"num_negs_per_pos": negatives, "corruption_scheme": ["tail"]},
        automatic_memory_optimization=False,
    )
    referee = _Referee("RotatE", task, lambda: partial(rotate_scores, model))
    with suppress(_Finished):
        loop.train(factory, 10_000, batch, use_tqdm=False, callbacks=referee, pin_memory=False)
    return referee.seconds


def rotate_scores(model: RotatE, source: Tensor, relation: Tensor) -> Tensor:
    """`model.score_t` by a matrix product. PyKEEN's own would take longer for one validation than training does."""
    entities, rotations = model.entity_representations[0](), model.relation_representations[0]()
    return -torch.cdist(*(torch.view_as_real(x).flatten(1) for x in (entities[source] * rotations[relation], entities)))
