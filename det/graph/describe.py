"""What a trained model does with a molecule: which atoms it attends to, and what it predicts."""

import torch

from det.core.records import Record
from det.core.scoring import rounded
from det.graph.task import GraphTask
from det.nn import StructuralEncoder
from det.nn.encoder import attention_weights


@torch.no_grad()
def describe(task: GraphTask, number: int) -> Record:
    """For this validation molecule: the attention that each atom gets, as a mean over heads and atoms, by layer."""
    chosen = task.members("valid")[number, None]
    batch = task.pad(chosen.to(task.device), int(task.molecules.sizes[chosen]))
    with attention_weights(task.model) as layers:
        predicted = task.model.eval()(batch)
    return {
        "target": batch.targets.item(),
        "predicted": predicted.item(),
        "layers": ["structural" if isinstance(layer, StructuralEncoder) else "semantic" for layer, _ in layers],
        "attention": [rounded(weights.mean((0, 1, 2))) for _, weights in layers],
    }
