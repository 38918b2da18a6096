"""Training DET on a knowledge graph, and opening the result."""

from importlib import import_module
from pathlib import Path
from typing import Any

from det.core.device import resolve
from det.core.folders import read_manifest
from det.core.parallel import in_turn
from det.core.runs import Run, open_run, train_run
from det.io.kg.datasets import load_graph
from det.io.kg.shipped import open_shipped
from det.io.tables import Chosen, Source
from det.kg.config import KGConfig
from det.kg.graph import KnowledgeGraph
from det.kg.task import KGTask


def train(
    data: Source | KnowledgeGraph,
    out: str | Path,
    *,
    names: Source | None = None,
    columns: Chosen = None,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Run[KGTask]:
    """Train on `data`, a graph or whatever `load_graph` takes, and store the run in the folder `out`.

    `names` and `columns` are as in `load_graph`, and `settings` are the keys of docs/settings.md.
    The same call resumes a run that was cut short. Any other run in `out` is replaced only with `overwrite`.
    """
    given = config_of(settings)
    with in_turn(resolve(given.device)):
        task = new_task(load_graph(data, given.seed, names=names, columns=columns, texts=given.uses_texts), settings)
    return train_run("kg", task, task.graph, out, overwrite, progress)


def load_run(folder: str | Path, device: str = "auto") -> Run[KGTask]:
    """Open a run folder. Nothing in it is a pickle. A model of results/models/ also loads its benchmark."""
    if "benchmark" in read_manifest(Path(folder).expanduser()):
        return open_shipped(Path(folder).expanduser(), device, new_task)
    return open_run("kg", folder, device, lambda data, settings: new_task(KnowledgeGraph.from_stored(data), settings))


def new_task(graph: KnowledgeGraph, settings: dict[str, Any]) -> KGTask:
    """The task on `graph`, with the defaults that suit it under `settings`."""
    config = config_of(config_of(settings).defaults_for(graph) | settings)
    task: type[KGTask] = import_module("det.plus.kg.task").PlusTask if config.extended else KGTask
    return task(graph, config)


def config_of(settings: dict[str, Any]) -> KGConfig:
    """The paper's settings or, if `settings` has any other key, those of det.plus, which is imported only then."""
    plain = settings.keys() <= KGConfig.model_fields.keys()
    config: type[KGConfig] = KGConfig if plain else import_module("det.plus.kg.task").PlusConfig
    return config.of(settings)
