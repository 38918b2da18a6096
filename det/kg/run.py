"""Training DET on a knowledge graph, and opening the result."""

from pathlib import Path
from typing import Any

from det.core.parallel import in_turn
from det.core.runs import Run, open_run, train_run
from det.core.tables import Source
from det.kg.config import KGConfig, defaults_for
from det.kg.datasets import load_graph
from det.kg.graph import KnowledgeGraph
from det.kg.task import KGTask


def train(
    data: Source | KnowledgeGraph,
    out: str | Path,
    *,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Run[KGTask]:
    """Train on `data`, a graph or whatever `load_graph` takes, and store the run in the folder `out`.

    The same call resumes a run that was cut short. Any other run in `out` is replaced only with `overwrite`.
    `settings` are the keys of docs/settings.md.
    """
    seed = KGConfig.of(settings).seed
    with in_turn():
        graph = data if isinstance(data, KnowledgeGraph) else load_graph(data, seed)
    config = KGConfig.of(defaults_for(graph.counts()) | settings)
    return train_run("kg", KGTask(graph, config), graph, out, overwrite, progress)


def load_run(folder: str | Path, device: str = "auto") -> Run[KGTask]:
    """Open a run folder. It needs no other file, and nothing in it is a pickle."""
    return open_run("kg", folder, device, lambda data, settings: KGTask(KnowledgeGraph(**data), KGConfig.of(settings)))
