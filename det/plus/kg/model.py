"""The models of det.plus: DET's score, the paths' and the texts', in any mix."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from det.kg.index import TripleIndex
from det.kg.model import KGModel
from det.nn.encoder import FeedForward
from det.nn.functional import dropout, normalize
from det.plus.kg.config import PlusConfig
from det.plus.kg.paths import PathModel, Reached

_CHUNK = 32  # queries whose paths are held at once


class TextHead(nn.Module):
    """From the source's frozen text vectors and the relation to a vector, which is scored against a candidate's."""

    def __init__(self, vectors: Tensor, relations: int, width: int) -> None:
        super().__init__()
        self.vectors, size = vectors.float(), vectors.size(1)  # the whole text's, then the name's
        self.read, self.write = nn.Linear(size, width, bias=False), nn.Linear(width, size, bias=False)
        self.think = FeedForward(width, expansion=1, dropout=0.2)
        self.relations, self.direct = nn.Embedding(relations, 2 * width), nn.Embedding(relations, 4)
        self.weight = nn.Embedding(relations, 1)  # of this score, beside the paths'
        nn.init.normal_(self.relations.weight, std=0.3)
        nn.init.constant_(self.direct.weight, 0.25)
        nn.init.constant_(self.weight.weight, 0.5)

    def query(self, source: Tensor, relation: Tensor) -> Tensor:
        text, (scale, shift) = self.vectors[source], self.relations(relation).chunk(2, 1)
        x = self.read(dropout(text, 0.1, self.training) * (text.size(1) / 2) ** 0.5) * (1 + scale) + shift
        x = self.write(dropout(normalize(self.think(x)), 0.2, self.training))
        # The plain similarity of the two texts and names goes past the network.
        direct = (self.direct(relation).view(-1, 2, 2, 1) * text.view(len(text), 1, 2, -1)).sum(2)
        query: Tensor = x + 20 * direct.flatten(1)
        return query

    def forward(self, source: Tensor, relation: Tensor, candidates: Tensor) -> Tensor:
        """[B, C] log-probabilities. Any text is most like itself, so the source gets a logit of 0."""
        vectors = self.vectors if len(candidates) == len(self.vectors) else self.vectors[candidates]
        logits = (self.query(source, relation) @ vectors.T).float()
        return F.log_softmax(logits.scatter_(1, torch.searchsorted(candidates, source.contiguous())[:, None], 0), 1)


class Evidence(nn.Module):
    """The scores that need no entity embeddings. By itself, it is `det+inductive` or `det+text`."""

    config: PlusConfig
    paths: PathModel | None
    text: TextHead | None

    def add_parts(self, index: TripleIndex, config: PlusConfig, extras: dict[str, Tensor]) -> None:
        self.config, wanted = config, config.path_length or config.text_score
        self.paths = PathModel(index, config, extras["text_links"] if config.text_links else None) if wanted else None
        self.text = TextHead(extras["text_vectors"], index.relations, config.text_width) if config.text_score else None

    def forward(self, source: Tensor, relation: Tensor) -> Tensor:
        assert self.paths is not None
        everyone = torch.arange(self.paths.index.entities, device=source.device)
        chunks = zip(source.split(_CHUNK), relation.split(_CHUNK), strict=True)
        return torch.cat([self.evidence(self.paths.walk(*chunk), everyone, *chunk) for chunk in chunks])

    def evidence(
        self, reached: Reached, candidates: Tensor, source: Tensor, relation: Tensor, answer: Tensor | None = None
    ) -> Tensor:
        """The paths' score of `candidates`, with the texts'. No gradient goes from here into the text head."""
        assert self.paths is not None
        if self.text is None:
            return self.paths.score(reached, candidates, source, relation, answer)
        with torch.no_grad():
            text = self.text(source, relation, candidates)
        weight: Tensor = self.text.weight(relation)
        return self.paths.score(reached, candidates, source, relation, answer, text) + weight * text

    def cache_states(self) -> None:
        """There are none."""


class PlusModel(KGModel, Evidence):
    """DET, with the evidence added to its score."""

    config: PlusConfig

    def forward(self, source: Tensor, relation: Tensor) -> Tensor:
        scores = super().forward(source, relation)
        return (
            scores
            if self.paths is None
            else scores + self.config.path_weight * Evidence.forward(self, source, relation)
        )
