"""Training DET on molecules, and opening the result."""

from pathlib import Path
from typing import Any

from det.core.parallel import in_turn
from det.core.runs import Run, open_run, train_run
from det.core.tables import Source
from det.graph.config import GraphConfig, defaults_for
from det.graph.datasets import load_molecules
from det.graph.molecules import Molecules
from det.graph.task import GraphTask


def train(
    data: Source, out: str | Path, *, overwrite: bool = False, progress: bool = True, **settings: Any
) -> Run[GraphTask]:
    """Train on a benchmark, or on a file or DataFrame of SMILES. The other arguments are those of `det.kg.train`."""
    with in_turn():
        molecules = load_molecules(data, GraphConfig.of(settings).target)
    config = GraphConfig.of(defaults_for(molecules.counts()) | settings)
    return train_run("graph", GraphTask(molecules, config), molecules, out, overwrite, progress)


def load_run(folder: str | Path, device: str = "auto") -> Run[GraphTask]:
    """Open a run folder."""
    return open_run(
        "graph", folder, device, lambda data, settings: GraphTask(Molecules(**data), GraphConfig.of(settings))
    )
