"""Seconds of training to a validation MRR, for DET, DET+ and a model of PyKEEN's, by one evaluator."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

import torch
from pykeen.losses import CrossEntropyLoss, NSSALoss
from pykeen.models import RotatE, TransE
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

Score = Callable[[Tensor, Tensor], Tensor]


class Course(NamedTuple):
    goal: float
    ours: dict[str, dict[str, Any]]  # the settings behind each row
    theirs: Callable[..., RotatE | TransE]
    their_batch: int


PATIENCE = 45 * 60  # the seconds that PyKEEN may take
SEEDS = 0, 1, 2
THEIR_LR, THEIR_NEGATIVES = 0.01, 16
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
QUICK_DENSE = QUICK_DET | {  # here an embedding is trained often, and teaches sooner than the edges
    "width": 40,
    "heads": 1,
    "neighbors": 4,
    "epochs": 2,
    "batch_size": 1024,
    "lr": 0.012,
    "embedding_lr": 0.04,
    "source_dropout": 0,
    "label_smoothing": 0.1,
    "negatives": 768,
}
COURSES = {
    "WN18RR": Course(
        goal=0.42,
        ours={"time-to-mrr-vs-pykeen": QUICK_DET, "time-to-mrr-plus-vs-pykeen": QUICK_PLUS},
        theirs=partial(RotatE, embedding_dim=32, loss=NSSALoss(margin=3, adversarial_temperature=1)),
        their_batch=1024,
    ),
    "FB15k-237": Course(
        goal=0.29,  # TransE peaks just under 0.3
        ours={"FB15k-237-time-to-mrr-vs-pykeen": QUICK_DENSE},
        theirs=partial(TransE, embedding_dim=128, scoring_fct_norm=2, entity_constrainer=None, loss=CrossEntropyLoss()),
        their_batch=4096,
    ),
}


def race(_: Path) -> Iterator[Row]:
    for dataset, course in COURSES.items():
        graph, times = kg.load_graph(dataset), []
        for seed in SEEDS:
            shared = {"quantized_search": DEVICE.type == "cpu", "seed": seed, "precision": "float32"}  # as PyKEEN's
            tasks = [new_task(graph, settings | shared) for settings in course.ours.values()]
            times.append([_ours(task, course.goal) for task in tasks] + [_theirs(tasks[0], course)])
        *ours, theirs = map(median, zip(*times, strict=True))
        for name, seconds in zip(course.ours, ours, strict=True):
            yield Row(name, seconds, theirs, theirs / seconds, "s")


class _Finished(Exception):
    pass


class _Referee(TrainingCallback):
    """Scores a model after each epoch, with the clock stopped, until it reaches the goal or runs out of time."""

    def __init__(self, name: str, task: KGTask, goal: float, scorer: Callable[[], Score]) -> None:
        super().__init__()
        self.name, self.known, self.goal, self.scorer = name, task.known, goal, scorer
        self.queries = both_directions(task.graph.valid, len(task.graph.relations)).to(DEVICE)
        self.mrr, self.seconds, self.started = 0.0, 0.0, perf_counter()

    def post_epoch(self, epoch: int, epoch_loss: float, **_: Any) -> None:
        self.seconds += perf_counter() - self.started
        self.mrr = rank_metrics(filtered_ranks(self.scorer(), self.queries, self.known))["mrr"]
        log(f"{self.name}, epoch {epoch}: MRR {self.mrr:.4f} after {self.seconds:.0f} s")
        if self.mrr >= self.goal or self.seconds >= PATIENCE:
            raise _Finished
        self.started = perf_counter()


def _ours(task: KGTask, goal: float) -> float:
    """Infinite, if the schedule ends short of the goal."""
    loss_of, optimizer = loss_and_optimizer(task)
    referee = _Referee(task.config.label, task, goal, task.model.ready)
    with suppress(_Finished):
        for epoch in range(task.config.epochs):
            with seeded(DEVICE, task.config.seed, epoch):
                if epoch % task.search_every == 0:
                    task.search()
                loss = torch.stack(list(epoch_steps(task, loss_of, optimizer, epoch))).mean().item()
            referee.post_epoch(epoch + 1, loss)
    return referee.seconds if referee.mrr >= goal else math.inf


def _theirs(task: KGTask, course: Course) -> float:
    """Trains on DET's queries, in both directions. If it never reaches the goal, this is a lower bound."""
    factory = CoreTriplesFactory(task.queries.cpu(), task.index.entities, task.index.relations)
    model = course.theirs(triples_factory=factory, random_seed=task.config.seed).to(DEVICE)
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=factory,
        optimizer=torch.optim.Adam(model.parameters(), THEIR_LR, fused=True),
        negative_sampler_kwargs={"num_negs_per_pos": THEIR_NEGATIVES, "corruption_scheme": ["tail"]},
        automatic_memory_optimization=False,
    )
    referee = _Referee(type(model).__name__, task, course.goal, lambda: partial(their_scores, model))
    with suppress(_Finished):
        loop.train(factory, 10_000, course.their_batch, use_tqdm=False, callbacks=referee, pin_memory=False)
    return referee.seconds


def their_scores(model: RotatE | TransE, source: Tensor, relation: Tensor) -> Tensor:
    """`model.score_t` by a matrix product. PyKEEN's own would take longer for one validation than training does."""
    entities, relations = model.entity_representations[0](), model.relation_representations[0]()
    if isinstance(model, TransE):
        return -torch.cdist(entities[source] + relations[relation], entities)
    return -torch.cdist(*(torch.view_as_real(x).flatten(1) for x in (entities[source] * relations[relation], entities)))
