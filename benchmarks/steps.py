"""The speed of training: without the semantic encoder, and against the hardware."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.measuring import DEVICE, Row, in_turns, settings_of
from det import kg
from det.core.device import step_dtype
from det.core.trainer import Task, loss_and_optimizer
from det.graph.config import GraphConfig
from det.graph.datasets import load_molecules
from det.graph.task import GraphTask
from det.kg.run import new_task
from det.kg.task import KGTask
from det.paper.report.frames import timings
from det.paper.studies.timing import time_training

DTYPE = step_dtype("auto", DEVICE)
STEPS = 30  # of ours, in a timed round


def semantic_overhead(scratch: Path) -> Iterator[Row]:
    record = time_training("kg", "WN18RR", settings_of("kg", "WN18RR"), 3, scratch)
    rounds = timings([record | {"task": "timing", "dataset": "WN18RR", "profile": "", "name": ""}])
    ours, structural = rounds.groupby("model")["seconds"].median()[["det", "structural"]]
    yield Row("semantic-overhead", ours, structural, ours / structural, "s")


def matrix_product_share(_: Path) -> Iterator[Row]:
    zinc = GraphTask(load_molecules("ZINC"), GraphConfig.of(settings_of("graph", "ZINC")))
    side = 8192 if DEVICE.type == "cuda" else 2048
    square = torch.randn(side, side, device=DEVICE, dtype=DTYPE)
    for name, task in {"kg": _fb15k237(), "zinc": zinc}.items():
        steps = _steps(task)
        with FlopCounterMode(display=False) as counter, torch.compiler.set_stance("force_eager"):
            steps()
        taken, product = in_turns(steps, lambda: [square @ square for _ in range(10)], repeats=5)
        ours, best = counter.get_total_flops() / taken / 1e9, 10 * 2 * side**3 / product / 1e9
        yield Row(f"matmul-share-{name}", ours, best, ours / best, "GFLOP/s")


def _fb15k237() -> KGTask:
    task = new_task(kg.load_graph("FB15k-237"), settings_of("kg", "FB15k-237"))
    task.search()
    return task


def _steps(task: Task) -> partial[None]:
    """A function that takes the trainer's step on the same `STEPS` batches."""
    loss_of, optimizer = loss_and_optimizer(task)

    def take(batches: list[object]) -> None:
        task.model.train()
        for number, batch in enumerate(batches):
            optimizer.step(loss_of(batch), number)

    return partial(take, list(islice(task.batches(), STEPS)))
