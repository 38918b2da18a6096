"""The models of results/models/: one byte a weight, and none of their benchmark's data."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from det.errors import DetError
from det.io.files import read_tensors, write_json, write_tensors
from det.kg.datasets import benchmark
from det.kg.task import KGTask
from det.store.folders import MANIFEST, MODEL
from det.store.runs import Contents, Run, read_contents

_SCALE = ".scale"


def ship(run: Run[KGTask], name: str, folder: Path) -> None:
    """Store a run on the benchmark `name`. Each row of a matrix is rounded to 255 levels."""
    sha256, tensors = replace(run.task.graph, texts={}).stored().sha256(), dict[str, Tensor]()
    if sha256 != benchmark(name).stored().sha256():
        raise DetError(f"only a run on {name} that needs no text vectors can ship")
    for key, tensor in run.task.model.state_dict().items():
        if tensor.ndim == 2 and tensor.is_floating_point():
            scale = tensors[key + _SCALE] = tensor.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            tensor = (tensor / scale).round().to(torch.int8)
        tensors[key] = tensor.int() if tensor.dtype == torch.long else tensor
    write_tensors(folder / MODEL, tensors)
    write_json(folder / MANIFEST, run.info | {"benchmark": {"name": name, "sha256": sha256}})


def read_run(folder: Path, manifest: dict[str, Any]) -> Contents:
    """The data and the weights of any KG run, shipped or not."""
    if "benchmark" not in manifest:
        return read_contents(folder, manifest)
    name, tensors = manifest["benchmark"]["name"], read_tensors(folder / MODEL)
    data = benchmark(name).stored()
    if data.sha256() != manifest["benchmark"]["sha256"]:
        raise DetError(f"{folder} was trained on other triples than '{name}' gives here")
    weights = {key: rows * tensors.get(key + _SCALE, 1) for key, rows in tensors.items() if not key.endswith(_SCALE)}
    return data.tensors | data.names, weights
