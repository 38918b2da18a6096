"""A run's split, for another tool."""

from pathlib import Path

from det.core.data import SPLITS
from det.errors import DetError
from det.io.files import replacing
from det.kg.task import KGTask
from det.store.runs import Run


def splits(run: Run[KGTask], out: str | Path) -> dict[str, Path]:
    """Write `train.txt`, `valid.txt` and `test.txt` into the folder `out`: ids between tabs, with no header."""
    graph, paths = run.task.graph, {split: Path(out).expanduser() / f"{split}.txt" for split in SPLITS}
    if graph.new_facts is not None:
        raise DetError("an inductive benchmark has a second graph, which three files cannot hold")
    if taken := [path for path in paths.values() if path.exists()]:
        raise DetError(f"{taken[0]} exists: choose another folder")
    for split, path in paths.items():
        with replacing(path) as scratch:
            graph.spelt(graph.split(split)).to_csv(scratch, sep="\t", header=False, index=False, lineterminator="\n")
    return paths
