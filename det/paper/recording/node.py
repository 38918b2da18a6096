"""What the pipeline keeps of a trained node classifier: scores, the control, and an extract of its attention."""

from det.core.data import fixed_sample
from det.node.describe import describe
from det.node.model import NodeDET
from det.node.task import NodeTask
from det.paper.arms import label_of
from det.paper.recording.control import random_neighbors
from det.store.records import Record
from det.store.runs import Run


def scored(run: Run[NodeTask]) -> Record:
    """Score the validation and test nodes, once with the semantic neighbours and once with random ones."""
    task, curve = run.task, [point for point in run.info["curve"] if "accuracy" in point]
    record = run.info | {"model": label_of(run.info), "curve": curve} | _scores(run)
    if isinstance(task.model, NodeDET) and task.config.semantic:
        with random_neighbors(task.model.semantic_ids, len(task.y), task.config.seed):
            record["control"] = _scores(run)
    return record


def _scores(run: Run[NodeTask]) -> Record:
    return {"metrics": {split: run.evaluate(split) for split in ("valid", "test")}}


def extract(run: Run[NodeTask]) -> Record:
    """Describe a random sample of nodes. A baseline has no attention to show."""
    task = run.task
    return {"nodes": describe(task, fixed_sample(len(task.y), 200).tolist())} if task.config.model == "det" else {}
