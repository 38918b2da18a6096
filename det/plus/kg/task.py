"""DET with the path model's score added to its own."""

import torch
import torch.nn.functional as F
from torch import Tensor

from det.kg.graph import KnowledgeGraph
from det.kg.index import TripleIndex
from det.kg.model import KGModel
from det.kg.task import NEVER, KGTask
from det.plus.kg.config import PlusConfig
from det.plus.kg.paths import PathModel

_PATH_CHUNK = 16  # queries whose paths are held at once


class PlusModel(KGModel):
    config: PlusConfig

    def __init__(self, index: TripleIndex, config: PlusConfig) -> None:
        super().__init__(index, config)
        self.paths = PathModel(index, config) if config.path_length else None

    def forward(self, source: Tensor, relation: Tensor) -> Tensor:
        scores = super().forward(source, relation)
        if self.paths is None:
            return scores
        parts = zip(source.split(_PATH_CHUNK), relation.split(_PATH_CHUNK), strict=True)
        return scores + self.config.path_weight * torch.cat([self.paths(*part) for part in parts])


class PlusTask(KGTask):
    config: PlusConfig
    model: PlusModel
    model_type = PlusModel

    def __init__(self, graph: KnowledgeGraph, config: PlusConfig) -> None:
        super().__init__(graph, config)
        if config.path_length:
            self.compilable = self.has_control = False  # the number of paths varies from step to step

    def loss(self, batch: Tensor) -> Tensor:
        loss, y = self.loss_and_states(batch)
        if not self.config.path_length:
            return loss
        few = self.config.path_queries  # one of each group, so that their sources differ
        return loss + self._path_loss(y[:: batch.size(1)][:few].detach(), batch[:few, 0])

    def _path_loss(self, y: Tensor, batch: Tensor) -> Tensor:
        """The paths learn what DET's scores leave open. No gradient goes back to DET."""
        assert self.model.paths is not None
        source, relation, answer = batch.unbind(1)
        with torch.autocast(y.device.type, enabled=False):
            # The more the paths will outweigh DET, the less they may lean on it now.
            logits = y @ self.model.entities.weight[: self.model.unknown].detach().T / max(1, self.config.path_weight)
            query, known = self.index.answers(source, relation)
            logits[query, known] += NEVER * (known != answer[query])
            return F.cross_entropy(logits + self.model.paths(source, relation, answer), answer)
