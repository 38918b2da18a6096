"""`python -m det.report RESULTS` prints the main test scores of RESULTS/summary.csv."""

import sys
from pathlib import Path

import pandas as pd

summary = pd.read_csv(Path(sys.argv[1], "summary.csv"))
main = "schedule == 'full' and split == 'test' and metric in ['mrr', 'accuracy', 'mae']"
for row in summary.query(main).drop_duplicates(["dataset", "model", "profile"]).itertuples():
    metric = "accuracy" if row.metric == "accuracy" else str(row.metric).upper()
    print(f"{row.dataset:<12}{row.model:<22}test {metric} {row.value:.3f}")
