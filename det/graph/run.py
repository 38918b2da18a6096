"""Training DET on molecules, and opening the result."""

from pathlib import Path
from typing import Any

from det.core.device import resolve
from det.core.parallel import in_turn
from det.errors import DetError, warn
from det.graph.config import GraphConfig, defaults_for
from det.graph.datasets import load_molecules
from det.graph.molecules import Molecules
from det.graph.task import GraphTask
from det.io.tables import Chosen, Source
from det.store.runs import Run, open_run, train_run

config_of = GraphConfig.of


def train(
    data: Source,
    out: str | Path,
    *,
    columns: Chosen = None,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Run[GraphTask]:
    """Train on a benchmark, or on a file or DataFrame of SMILES. The other arguments are those of `det.kg.train`."""
    given = config_of(settings)
    with in_turn(resolve(given.device)):
        molecules = load_molecules(data, columns, **settings)
    return train_run("graph", new_task(molecules, settings), molecules, out, overwrite, progress)


def load_run(folder: str | Path, device: str = "auto") -> Run[GraphTask]:
    """Open a run folder."""
    return open_run("graph", folder, device, lambda data, settings: GraphTask(Molecules.of(data), config_of(settings)))


def new_task(molecules: Molecules, settings: dict[str, Any]) -> GraphTask:
    """The task on `molecules`, with the defaults that suit them under `settings`."""
    objective = _objective(molecules, config_of(settings).objective)
    config = config_of(defaults_for(molecules.counts()) | settings | {"objective": objective})
    return GraphTask(molecules, config)


def _objective(molecules: Molecules, given: str) -> str:
    """Targets that hold only 0 and 1 are classes."""
    targets = molecules.targets.view(len(molecules.sizes), -1).nan_to_num()
    binary = ((targets == 0) | (targets == 1)).all(0)
    if given == "classification" and not binary.all():
        raise DetError("setting 'objective' is 'classification', but a target has other values than 0 and 1")
    if given == "auto" and binary.any() and not binary.all():
        warn("some targets hold only 0 and 1, and others do not: all are trained as regression")
    return given if given != "auto" else "classification" if binary.all() else "regression"
