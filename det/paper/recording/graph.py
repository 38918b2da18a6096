"""What the pipeline keeps of a run on molecules: scores, each molecule's error, and an extract of its attention."""

from det.core.data import SPLITS, fixed_sample, rounded
from det.graph.describe import describe
from det.graph.task import GraphTask
from det.paper.arms import label_of
from det.store.records import Record
from det.store.runs import Run


def scored(run: Run[GraphTask]) -> Record:
    """Score every split that has targets. Table 4 gives the training error too."""
    outcomes = {split: run.task.outcomes(split) for split in SPLITS if run.info["counts"][split]}
    errors = {split: (ours - true).abs().view(len(true), -1).nanmean(1) for split, (ours, true) in outcomes.items()}
    return run.info | {
        "model": label_of(run.info),
        "metrics": {split: {run.task.metric: run.task.score(*pair)} for split, pair in outcomes.items()},
        "errors": {split: rounded(values, 4) for split, values in errors.items() if split != "train"},
    }


def extract(run: Run[GraphTask]) -> Record:
    """Describe a few validation molecules, by their numbers in that split."""
    sample = fixed_sample(run.info["counts"]["valid"], 24).tolist()
    return {"molecules": {str(number): describe(run.task, number) for number in sample}}
