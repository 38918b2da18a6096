"""`python -m det.report RESULTS` prints the main test scores of RESULTS/summary.csv."""

import sys
from pathlib import Path

import pandas as pd

summary = pd.read_csv(Path(sys.argv[1], "summary.csv"))
for row in summary[(summary["split"] == "test") & summary["metric"].isin(["mrr", "accuracy", "mae"])].itertuples():
    metric = "accuracy" if row.metric == "accuracy" else str(row.metric).upper()
    print(f"{row.dataset:<12}{row.model:<22}test {metric} {row.value:.3f}")
