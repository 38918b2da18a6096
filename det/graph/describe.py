"""What a trained model does with a molecule: which atoms it attends to, and what it predicts."""

import torch

from det.core.data import rounded
from det.graph.task import GraphTask
from det.nn import StructuralEncoder
from det.nn.encoder import attention_weights
from det.store.records import Record


@torch.no_grad()
def describe(task: GraphTask, number: int) -> Record:
    """For this validation molecule: the attention that each atom gets, as a mean over heads and atoms, by layer."""
    chosen = task.members("valid")[number, None]
    with attention_weights(task.model) as layers:
        predicted = task.predict(task.pad, chosen).flatten()
    true = task.molecules.targets[chosen].flatten()
    first = int((~true.isnan()).int().argmax())  # of several targets, the first that is known
    return {
        "property": task.molecules.names[first]
        if task.molecules.names
        else task.config.target.replace("auto", "target"),
        "target": true[first].item(),
        "predicted": predicted[first].item(),
        "layers": ["structural" if isinstance(layer, StructuralEncoder) else "semantic" for layer, _ in layers],
        "attention": [rounded(weights.mean((0, 1, 2))) for _, weights in layers],
    }
