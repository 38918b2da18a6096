"""One trial, from its settings to its scores. None looks at test data."""

from pathlib import Path
from typing import Any

import torch

from det import graph, kg
from det.core.device import seeded
from det.core.runs import train_run
from det.core.scoring import random_neighbors
from det.kg.config import KGConfig
from det.kg.index import both_directions
from det.kg.task import KGTask
from trials.implementations import IMPLEMENTATIONS


def run(task: str, data: str, settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    info, scores = {"kg": _kg, "graph": _graph}[task](data, settings, folder)
    return {"commit": info["commit"], "device": info["device"], "minutes": sum(info["seconds"].values()) / 60} | scores


def _graph(data: str, settings: dict[str, Any], folder: Path) -> tuple[dict[str, Any], dict[str, float]]:
    trained = graph.train(data, folder, overwrite=True, progress=False, **settings)
    return trained.info, {split: trained.evaluate(split)["mae"] for split in ("valid", "train")}


def _kg(data: str, settings: dict[str, Any], folder: Path) -> tuple[dict[str, Any], dict[str, float]]:
    triples, reading = kg.load_graph(data), settings.pop("reading", None)
    task = KGTask(triples, KGConfig.of(settings))
    if reading:
        with seeded(task.device, task.config.seed):
            task.model = IMPLEMENTATIONS[reading](task.index, task.config).to(task.device)
    info = train_run("kg", task, triples, folder, overwrite=True, progress=False).info
    reciprocal = task.ranks("valid").reciprocal()
    scores = {"valid": reciprocal.mean().item()}
    if task.config.path_length:
        task.model.paths = None
        return info, scores | {"without_paths": task.evaluate("valid")["mrr"]}
    return info, (scores | _control(task, reciprocal) if task.config.semantic else scores)


def _control(task: KGTask, reciprocal: torch.Tensor) -> dict[str, float]:
    """The MRR with random semantic neighbours, and both MRRs on the queries whose answer had been fetched."""
    with random_neighbors(task.model.semantic_ids, task.index.entities, task.config.seed):
        control = task.ranks("valid").reciprocal()
    source, _, answer = both_directions(task.ranked_triples("valid"), len(task.graph.relations)).unbind(1)
    fetched = (task.model.semantic_ids.cpu()[source] == answer[:, None]).any(1)
    return {
        "control": control.mean().item(),
        "fetched_answers": int(fetched.sum()),
        "fetched_valid": reciprocal[fetched].mean().item(),
        "fetched_control": control[fetched].mean().item(),
    }
