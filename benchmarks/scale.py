"""`det train kg` on generated graphs of 100,000 and 1,000,000 entities, each in a process of its own."""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from benchmarks import generated
from benchmarks.measuring import Row, log, seconds
from benchmarks.search import recall
from det import kg
from det.core.folders import read_manifest
from det.kg.index import both_directions
from det.kg.ranking import filtered_ranks, rank_metrics
from det.kg.task import KGTask

SIZES = 100_000, 1_000_000


def scale(scratch: Path) -> Iterator[Row]:
    small, large = (_train(scratch, entities) for entities in SIZES)
    for name, key, unit in (("step-time-at-10x", "step", "ms"), ("memory-at-10x", "peak_memory_gb", "GB")):
        yield Row(name, large[key], small[key], large[key] / small[key], unit)
    yield Row("million-wall-time", large["wall"], small["wall"], large["wall"] / small["wall"], "s")
    searches = large["seconds"]["search"], small["seconds"]["search"]
    yield Row("million-search-time", *searches, searches[0] / searches[1], "s")

    task = kg.load_run(scratch / f"run-{SIZES[1]}").task
    ours, popular = large["curve"][-1]["mrr"], _popularity_mrr(task)
    yield Row("million-mrr-vs-popularity", ours, popular, ours / popular, "MRR")
    yield recall("search-recall-million", task)


def _train(scratch: Path, entities: int) -> dict[str, Any]:
    data, run = generated.write(scratch / f"graph-{entities}", entities), scratch / f"run-{entities}"
    command = [sys.executable, "-m", "det", "train", "kg", data, "--out", run, "--epochs", "1"]
    wall = seconds(partial(subprocess.run, command, check=True))
    info = read_manifest(run)
    log(json.dumps({key: info[key] for key in ("counts", "seconds", "peak_memory_gb")}))
    steps = -(-2 * info["counts"]["train"] // info["settings"]["batch_size"])
    return info | {"wall": wall, "step": 1000 * info["seconds"]["steps"] / steps}


def _popularity_mrr(task: KGTask) -> float:
    """The validation MRR of ranking entities by how often they answer the relation in training."""
    index = task.index
    counts = torch.zeros(index.relations, index.entities, device=task.device)
    counts.index_put_((index.relation, index.target), counts.new_ones(()), accumulate=True)

    def score(_: Tensor, relation: Tensor) -> Tensor:
        return counts[relation]

    queries = both_directions(task.ranked_triples("valid"), len(task.graph.relations)).to(task.device)
    return rank_metrics(filtered_ranks(score, queries, task.known))["mrr"]
