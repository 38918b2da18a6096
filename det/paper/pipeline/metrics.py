"""A record's scores and curve, in the small files that `dvc metrics`, `dvc plots` and `dvc exp show` read."""

from pathlib import Path
from statistics import fmean

import pandas as pd

from det.io.files import replacing, write_json
from det.store.records import metric_of, read_record


def write_metrics(results: Path, profile: str, name: str) -> None:
    """Means over the seeds of one record."""
    record = read_record(results / profile / "records" / f"{name}.json")
    runs, metric = record["runs"], metric_of(record["runs"][0])
    splits = [split for split in ("valid", "test") if split in runs[0]["metrics"]]
    scores = {split: round(fmean(run["metrics"][split][metric] for run in runs), 4) for split in splits}
    write_json(results / "metrics" / profile / f"{name}.json", scores)
    curves = pd.DataFrame(point for run in runs for point in run["curve"] if metric in point)
    with replacing(results / "curves" / profile / f"{name}.csv") as scratch:
        curve = curves.groupby("epoch")[["loss", metric]].mean().rename(columns={metric: "valid"})
        curve.to_csv(scratch, float_format="%.4f", lineterminator="\n")
