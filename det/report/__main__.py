"""`python -m det.report build` is the report stage. `python -m det.report RESULTS` prints DET's test scores."""

import sys
from pathlib import Path

import pandas as pd

from det.core.errors import DetError
from det.pipeline.notebooks import execute
from det.pipeline.profile import Profile
from det.report.page import export_html


def build() -> None:
    profile = Profile.read()
    executed = profile.root / "runs" / profile.name / "report.ipynb"
    execute(profile.root / "notebooks/report.ipynb", executed, {"root": "."}, profile.root)
    export_html(executed, profile.root / "results/report.html")


def print_scores(results: Path) -> None:
    main = "model == 'det' and schedule == 'full' and split == 'test' and metric in ['mrr', 'accuracy', 'mae']"
    for row in pd.read_csv(results / "summary.csv").query(main).drop_duplicates(["dataset", "profile"]).itertuples():
        metric = "accuracy" if row.metric == "accuracy" else str(row.metric).upper()
        print(f"DET on {row.dataset}: test {metric} {row.value:.3f}")


if __name__ == "__main__":
    try:
        build() if sys.argv[1] == "build" else print_scores(Path(sys.argv[1]))
    except DetError as error:
        sys.exit(f"det: {error}")
