"""What the pipeline keeps of a run on molecules: scores, each molecule's error, and an extract of its attention."""

import torch

from det.core.data import SPLITS
from det.core.records import Record, extract_sample, rounded
from det.core.runs import Run
from det.graph.task import GraphTask
from det.nn import StructuralEncoder
from det.nn.encoder import attention_weights


def scored(run: Run[GraphTask]) -> Record:
    """Score every split that has targets. Table 4 gives the training error too."""
    errors = {split: run._task.errors(split) for split in SPLITS if run.info["counts"][split]}
    return run.info | {
        "metrics": {split: {"mae": values.mean().item()} for split, values in errors.items()},
        "errors": {split: rounded(values, 4) for split, values in errors.items() if split != "train"},
    }


@torch.no_grad()
def extract(run: Run[GraphTask]) -> Record:
    """For a few validation molecules: the attention that each atom gets, as a mean over heads and atoms, by layer."""
    task, molecules = run._task, {}
    members = task.members("valid")
    for number in extract_sample(len(members), 24).tolist():
        batch = task.pad(members[number, None].to(task.device), int(task.molecules.sizes[members[number]]))
        with attention_weights(task.model) as layers:
            predicted = task.model.eval()(batch)
        molecules[str(number)] = {
            "target": batch.targets.item(),
            "predicted": predicted.item(),
            "layers": ["structural" if isinstance(layer, StructuralEncoder) else "semantic" for layer, _ in layers],
            "attention": [rounded(weights.mean((0, 1, 2))) for _, weights in layers],
        }
    return {"molecules": molecules}
