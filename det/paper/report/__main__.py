"""The report's stages, and a look at its result.

python -m det.paper.report build         every table and figure, and results/report.html
python -m det.paper.report chapter NAME  run a chapter in place, so that it is committed with its outputs
python -m det.paper.report RESULTS       print DET's test scores
"""

import sys
from pathlib import Path

import nbformat
import pandas as pd

from det.errors import DetError
from det.paper.pipeline.notebooks import execute
from det.paper.pipeline.profile import Profile
from det.paper.report.page import export_html

CHAPTERS = ("method", "scores", "ablation", "relations", "attention", "cost", "operators", "beyond", "verdicts")


def build(root: Path) -> None:
    chapters = [_run(root, f"paper/{name}") for name in CHAPTERS]
    export_html(_run(root, "report"), chapters, root / "results/report.html")


def chapter(root: Path, name: str) -> None:
    """Keeps the outputs, and none of the times and ids that would change with every run."""
    path = root / f"notebooks/paper/{name}.ipynb"
    source, executed = (nbformat.read(file, 4) for file in (path, _run(root, f"paper/{name}")))
    ran = {cell.id: cell for cell in executed.cells}
    for cell in (cell for cell in source.cells if cell.cell_type == "code"):
        cell.outputs, cell.execution_count = ran[cell.id].outputs, ran[cell.id].execution_count
    nbformat.write(source, path)


def _run(root: Path, notebook: str) -> Path:
    executed = root / f"runs/report/{Path(notebook).name}.ipynb"
    parameters = {"root": "."} if notebook == "report" else {"root": ".", "out": "."}
    execute(root / f"notebooks/{notebook}.ipynb", executed, parameters, root)
    return executed


def print_scores(results: Path) -> None:
    main = "model == 'det' and schedule == 'full' and split == 'test' and metric in ['mrr', 'accuracy', 'mae']"
    for row in pd.read_csv(results / "summary.csv").query(main).drop_duplicates(["dataset", "profile"]).itertuples():
        metric = "accuracy" if row.metric == "accuracy" else str(row.metric).upper()
        print(f"DET on {row.dataset}: test {metric} {row.value:.3f}")


if __name__ == "__main__":
    try:
        match sys.argv[1:]:
            case ["build"]:
                build(Profile.read().root)
            case ["chapter", name]:
                chapter(Profile.read().root, name)
            case [results]:
                print_scores(Path(results))
            case _:
                sys.exit(__doc__)
    except DetError as error:
        sys.exit(f"det: {error}")
