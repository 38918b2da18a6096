"""The path model with texts: a path may start with a link between related texts, and the texts give a score too."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from det.core.config import Share, Size
from det.kg.config import EncoderConfig, SoftmaxConfig
from det.kg.facts import Facts
from det.kg.graph import KnowledgeGraph
from det.kg.models.base import Embedded, Evidence
from det.kg.models.path_network import Candidates, Walked
from det.kg.models.paths import PathConfig, Paths
from det.kg.models.softmax import Hard, SampledSoftmax
from det.kg.spelling import Spelling
from det.kg.texts import with_texts
from det.nn.encoder import FeedForward
from det.nn.functional import dropout, normalize


class TextConfig(PathConfig, SoftmaxConfig, EncoderConfig):
    text_links: bool = False
    text_score: bool = False
    text_width: Size = 512
    text_holdout: Share = 0.15

    @property
    def uses_texts(self) -> bool:
        return self.text_links or self.text_score or super().uses_texts

    def prepared(self, graph: KnowledgeGraph, changed: Sequence[int] = ()) -> KnowledgeGraph:
        return with_texts(graph, self, self.text_links, changed) if self.text_links or self.text_score else graph


class TextHead(nn.Module):
    """From the source's frozen text vectors and the relation to a vector, which is scored against a candidate's."""

    def __init__(self, size: int, relations: int, width: int) -> None:
        super().__init__()
        self.read, self.write = nn.Linear(size, width, bias=False), nn.Linear(width, size, bias=False)
        self.think = FeedForward(width, expansion=1, dropout=0.2)
        self.relations, self.direct = nn.Embedding(relations, 2 * width), nn.Embedding(relations, 4)
        self.weight = nn.Embedding(relations, 1)  # of this score, beside the paths'
        nn.init.normal_(self.relations.weight, std=0.3)
        nn.init.constant_(self.direct.weight, 0.25)
        nn.init.constant_(self.weight.weight, 0.5)

    def query(self, text: Tensor, relation: Tensor) -> Tensor:
        """`text` has each source's vector of its whole text, then that of its name."""
        scale, shift = self.relations(relation).chunk(2, 1)
        x = self.read(dropout(text, 0.1, self.training) * (text.size(1) / 2) ** 0.5) * (1 + scale) + shift
        x = self.write(dropout(normalize(self.think(x)), 0.2, self.training))
        # The plain similarity of the two texts and names goes past the network.
        direct = (self.direct(relation).view(-1, 2, 2, 1) * text.view(len(text), 1, 2, -1)).sum(2)
        query: Tensor = x + 20 * direct.flatten(1)
        return query

    def forward(self, vectors: Tensor, source: Tensor, relation: Tensor) -> Tensor:
        """[B, entities] log-probabilities. Any text is most like itself, so the source gets a logit of 0."""
        logits = (self.query(vectors[source], relation) @ vectors.T).float()
        return F.log_softmax(logits.scatter_(1, source[:, None], 0), 1)


class TextPaths(Paths):
    """The text head is too sure of the triples that it has trained on, so the paths learn to weigh it on others."""

    Config = TextConfig

    def __init__(self, facts: Facts, config: TextConfig) -> None:
        super().__init__(facts, config, reads_texts=config.text_score)
        self.text = None
        if config.text_score:
            self.text = TextHead(self.vectors.size(1), facts.index.relations, config.text_width)
            self.softmax, queries = SampledSoftmax(facts.index, config), facts.index.rows()
            held = self._is_held_out(queries)
            self.held_out = queries[held] if held.any() else queries

    @property
    def vectors(self) -> Tensor:
        assert self.facts.text_vectors is not None
        return self.facts.text_vectors

    def scores(self, walked: Walked, candidates: Candidates) -> Tensor:
        """No gradient goes from here into the text head."""
        if self.text is None:
            return super().scores(walked, candidates)
        source, relation, _ = walked.queries
        with torch.no_grad():
            text = self.text(self.vectors, source, relation)
        weight: Tensor = self.text.weight(relation)
        return self.walks.score(self.facts, walked, candidates, text) + weight * text

    def embedded(self) -> list[Embedded]:
        if (head := self.text) is None:
            return []
        return [Embedded(self.vectors, lambda source, relation: head.query(self.vectors[source], relation))]

    def loss(self, batch: Tensor) -> Tensor:
        if self.text is None:
            return super().loss(batch)
        rows = batch[~self._is_held_out(batch[:, 0]), 0]
        draw = self.softmax.draw()
        y, answers = self.text.query(self.vectors[rows[:, 0]], rows[:, 1]), self.vectors[rows[:, 2]]
        own = Hard(rows[:, :1], torch.zeros_like(answers)[:, None])
        loss = self.softmax.loss(y, rows, answers, own, draw, self.vectors[draw.entities])
        held_out = torch.randint(len(self.held_out), (self.config.path_queries, 1), device=batch.device)
        return loss.nan_to_num() + super().loss(self.held_out[held_out])

    def evidence(self, query: Tensor, spelling: Spelling) -> Iterator[Evidence]:
        yield from super().evidence(query, spelling)
        source, answer = (spelling.entity(end) for end in query[::2].tolist())
        if self.facts.text_links is not None:
            effect = self.score_of(query) - self.on(replace(self.facts, text_links=None)).score_of(query)
            yield Evidence("text", f"the links from the text of {source} to related texts", effect)
        if self.text is not None:
            fit = self.text(self.vectors, query[:1], query[1:2])[0]
            effect = float(self.text.weight(query[1]) * (fit[query[2]] - fit.median()))
            yield Evidence("text", f"the text of {answer}, against a middling one", effect)

    def _is_held_out(self, rows: Tensor) -> Tensor:
        """By a hash of the two entities, so that all queries on one pair fall on one side."""
        low, high = rows[:, ::2].sort().values.T
        held: Tensor = (low * 7919 + high * 104_729) % 1009 < 1009 * self.config.text_holdout
        return held
