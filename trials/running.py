"""One trial, from its settings to its scores. None looks at test data."""

from pathlib import Path
from statistics import fmean
from typing import Any

from det import graph, kg, node
from det.paper.recording.control import random_neighbors
from det.store.runs import Run

Scores = dict[str, float]


def run(task: str, data: str, settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    trained, scores = {"kg": _kg, "node": _node, "graph": _graph}[task](data, settings, folder)
    info = trained.info
    return {"commit": info["commit"], "device": info["device"], "minutes": sum(info["seconds"].values()) / 60} | scores


def _graph(data: str, settings: dict[str, Any], folder: Path) -> tuple[Run, Scores]:
    trained = graph.train(data, folder, overwrite=True, progress=False, **settings)
    return trained, {split: trained.evaluate(split)[trained.task.metric] for split in ("valid", "train")}


def _node(data: str, settings: dict[str, Any], folder: Path) -> tuple[Run, Scores]:
    seeds = range(settings.pop("splits"))
    runs = [node.train(data, folder, overwrite=True, progress=False, seed=seed, **settings) for seed in seeds]
    return runs[0], {"valid": fmean(each.evaluate("valid")["accuracy"] for each in runs)}


def _kg(data: str, settings: dict[str, Any], folder: Path) -> tuple[Run, Scores]:
    trained = kg.train(data, folder, overwrite=True, progress=False, **settings)
    task, scores = trained.task, {"valid": trained.evaluate("valid")["mrr"]}
    if task.model.det is task.model and task.config.semantic:
        with random_neighbors(task.model.semantic_ids, task.index.entities, task.config.seed):
            scores["control"] = task.evaluate("valid")["mrr"]
    if task.model.det is task.model and task.config.hidden_share:
        task.model.config = task.config.model_copy(update={"hidden_share": 0})
        scores["unmixed"] = task.evaluate("valid")["mrr"]
    return trained, scores
