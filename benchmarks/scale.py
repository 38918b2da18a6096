"""`det train kg` on generated graphs of 100,000 and 1,000,000 entities, each in a process of its own."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks import generated
from benchmarks.measuring import Row, trained
from benchmarks.search import recall
from det import kg
from det.kg.evaluating import frequency_ranks
from det.kg.ranking import rank_metrics
from det.kg.task import KGTask

SIZES = 100_000, 1_000_000
FEW_STEPS, FEW_TRIPLES = 100, 50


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


def paths_at_scale(scratch: Path) -> Iterator[Row]:
    """`det+` for `FEW_STEPS`, with its reranker and evaluation on `FEW_TRIPLES`: enough to reach its peak of memory."""
    small, large = (
        _train(scratch, entities, model="det+", max_steps=FEW_STEPS, ranked_triples=FEW_TRIPLES) for entities in SIZES
    )
    peaks = large["peak_memory_gb"], small["peak_memory_gb"]
    yield Row("plus-memory-at-10x", *peaks, peaks[0] / peaks[1], "GB")


def _train(scratch: Path, entities: int, **settings: Any) -> dict[str, Any]:
    data = generated.write(scratch / f"graph-{entities}", entities)
    info = trained("kg", data, scratch / f"run-{entities}", {"model": "det", "epochs": 1} | settings)
    steps = -(-2 * info["counts"]["train"] // info["settings"]["batch_size"])
    return info | {"step": 1000 * info["seconds"]["steps"] / steps}


def _popularity_mrr(task: KGTask) -> float:
    return rank_metrics(frequency_ranks(task.exam("valid")))["mrr"]
