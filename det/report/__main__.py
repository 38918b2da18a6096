"""`python -m det.report RESULTS` prints DET's test scores from RESULTS/summary.csv."""

import sys
from pathlib import Path

import pandas as pd

summary = pd.read_csv(Path(sys.argv[1], "summary.csv"))
main = "model == 'det' and schedule == 'full' and split == 'test' and metric in ['mrr', 'accuracy', 'mae']"
for row in summary.query(main).drop_duplicates(["dataset", "profile"]).itertuples():
    metric = "accuracy" if row.metric == "accuracy" else str(row.metric).upper()
    print(f"DET on {row.dataset}: test {metric} {row.value:.3f}")
