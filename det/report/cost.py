"""From the timed epochs of a timing record to the cost of a whole run."""

import numpy as np
import pandas as pd

from det.core.records import Record
from det.report.intervals import Estimate, student


def run_seconds(record: Record, model: str) -> pd.DataFrame:
    """A whole run's seconds in `steps` and in `search`, as each timed round predicts them."""
    return pd.DataFrame(record["seconds"][model]) * pd.Series(record["repeats"])


def overhead(record: Record) -> Estimate:
    """DET's training time over the structural model's: a geometric mean over the rounds."""
    det, structural = (run_seconds(record, model).sum(axis=1) for model in ("det", "structural"))
    return Estimate(*np.exp(student(np.log(det / structural))))
