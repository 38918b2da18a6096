"""The models of results/models/: one byte a weight, and none of their benchmark's data."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from det.core.data import read_tensors, write_tensors
from det.core.errors import DetError
from det.core.files import write_json
from det.core.folders import MANIFEST, MODEL, read_manifest
from det.core.records import stored_settings
from det.core.runs import Run
from det.io.kg.datasets import load_graph
from det.kg.graph import KnowledgeGraph
from det.kg.task import KGTask

_SCALE = ".scale"


def ship(run: Run[KGTask], benchmark: str, folder: Path) -> None:
    """Store a run of `det` or `det-text` on `benchmark`. Each row of a matrix is rounded to 255 levels."""
    graph, tensors = replace(run.task.graph, texts={}, extras={}), dict[str, Tensor]()
    needs_texts = run.info["settings"].get("text_score") or run.info["settings"].get("text_links")
    if needs_texts or graph.stored().sha256() != load_graph(benchmark).stored().sha256():
        raise DetError(f"only a run on {benchmark} that needs no text vectors can ship")
    for key, tensor in run.task.model.state_dict().items():
        if tensor.ndim == 2 and tensor.is_floating_point():
            scale = tensors[key + _SCALE] = tensor.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            tensor = (tensor / scale).round().to(torch.int8)
        tensors[key] = tensor.int() if tensor.dtype == torch.long else tensor
    write_tensors(folder / MODEL, tensors)
    write_json(folder / MANIFEST, run.info | {"benchmark": {"name": benchmark, "sha256": graph.stored().sha256()}})


def open_shipped(folder: Path, device: str, build: Callable[[KnowledgeGraph, dict[str, Any]], KGTask]) -> Run[KGTask]:
    info, tensors = read_manifest(folder), read_tensors(folder / MODEL)
    graph = load_graph(info["benchmark"]["name"])
    if graph.stored().sha256() != info["benchmark"]["sha256"]:
        raise DetError(f"{folder} was trained on other triples than '{info['benchmark']['name']}' gives here")
    weights = {
        key: tensor * tensors.get(key + _SCALE, 1) for key, tensor in tensors.items() if not key.endswith(_SCALE)
    }
    if info["settings"].get("text_fetch"):  # what the texts gave is among the weights
        graph = replace(graph, extras={"text_neighbors": weights["semantic_ids"][:-1].long()})
    task = build(graph, stored_settings(info) | {"device": device})
    task.model.load_state_dict(weights)
    return Run(info, task)
