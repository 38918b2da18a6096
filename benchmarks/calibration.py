"""`det score` on CoDEx-S, whose false triples were labelled by that dataset's annotators."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.measuring import Row, settings_of
from det import kg
from det.kg.datasets import fetch

RUN = Path("runs/cpu/CoDEx-S-plus/seed-0")  # the pipeline's, if it is there
BINS = 10


def hard_negatives(scratch: Path) -> Iterator[Row]:
    """Calibrated against the validation split's false triples (ours), and against sampled ones (the baseline)."""
    run = kg.load_run(RUN) if RUN.exists() else kg.train("CoDEx-S", scratch, **settings_of("kg", "CoDEx-S-plus"))
    test = pd.concat(
        pd.read_csv(fetch(f"CoDEx-S/raw/{file}.txt"), sep="\t", names=["head", "relation", "tail"]).assign(true=true)
        for true, file in enumerate(["test_negatives", "test"])
    )
    accuracy, error = [], []
    for negatives in (fetch("CoDEx-S/raw/valid_negatives.txt"), None):
        probability = kg.score(run, test, negatives)["probability"].to_numpy()
        accuracy.append(((probability > 0.5) == test["true"]).mean())
        gaps = (test["true"] - probability).groupby((probability * BINS).astype(int)).sum()
        error.append(gaps.abs().sum() / len(test))
    yield Row("score-accuracy", *accuracy, accuracy[0] / accuracy[1], "share")
    yield Row("score-calibration-error", *error, error[0] / error[1], "share")
