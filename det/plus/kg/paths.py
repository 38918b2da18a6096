"""DET+ for knowledge graphs: evidence from the short paths between a query's source and each candidate."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from det.kg.index import TripleIndex
from det.nn.functional import normalize
from det.plus.kg.config import PlusConfig

_WIDTH = 32
_LEVELS = 12  # of a count, on a log scale
_EVENNESS = 0.3  # an entity's share of a step's edges goes by this power of its `chance`
_THOROUGH = 8  # evaluation follows so many times the edges of training


class _Frontier(NamedTuple):
    """The entities at which the paths of one length end, for all queries of a batch."""

    query: Tensor
    entity: Tensor
    state: Tensor
    chance: Tensor  # that a random walk from the source ends here


class PathModel(nn.Module):
    """Passes messages out from the source, as NBFNet does (Zhu et al. 2021), but along a sample of the edges.

    It has no embedding of any entity, so it cannot memorise answers. It sees the relations along the paths,
    degrees, and how often a candidate already answers the asked relation.
    """

    def __init__(self, index: TripleIndex, config: PlusConfig) -> None:
        super().__init__()
        self.index, self.config = index, config
        self.start, self.asked = nn.Embedding(index.relations, _WIDTH), nn.Embedding(index.relations, _WIDTH)
        self.steps = nn.ModuleList(_Step(index.relations) for _ in range(config.path_length))
        self.level_states, self.level_scores = nn.Embedding(_LEVELS, _WIDTH), nn.Embedding(index.relations, _LEVELS)
        self.out = nn.Linear(_WIDTH, _WIDTH, bias=False)
        self.reached = nn.Parameter(torch.zeros(()))
        nn.init.normal_(self.start.weight, mean=1, std=0.5)
        nn.init.normal_(self.asked.weight, std=0.05)
        nn.init.normal_(self.level_states.weight, std=0.3)
        nn.init.zeros_(self.level_scores.weight)
        self.answered = index.target.new_zeros(index.relations, index.entities, dtype=torch.int32)
        self.answered.index_put_((index.relation, index.target), self.answered.new_ones(()), accumulate=True)

    def forward(self, source: Tensor, relation: Tensor, answer: Tensor | None = None) -> Tensor:
        """A score for every entity: [B, entities]. With `answer`, each query's own triple is out of the graph."""
        queries, entities = torch.arange(len(source), device=source.device), self.index.entities
        triples = None if answer is None else torch.stack([source, relation, answer], 1)
        frontier = _Frontier(queries, source, self.start(relation), torch.ones_like(source, dtype=torch.float))
        frontiers = []
        for length, step in enumerate(self.steps):
            count = self._edges_to_follow(frontier, len(source)) if length else self.index.degree[source]
            frontier = self._advance(frontier, step, count, triples)
            frontiers.append(frontier)

        answered = self.answered[relation]
        if answer is not None:
            answered[queries, answer] -= 1
        level = (1.5 * (answered + 1).log2()).round().clamp(max=_LEVELS - 1).long()
        pairs, place = torch.cat([f.query * entities + f.entity for f in frontiers]).unique(return_inverse=True)
        state = self.out(_sums(torch.cat([f.state for f in frontiers]), place, len(pairs)))
        state = F.relu(state + self.level_states(level.flatten()[pairs]))
        evidence = (state * self.asked(relation).index_select(0, pairs // entities)).sum(1) + self.reached
        scores: Tensor = self.level_scores(relation).gather(1, level)
        return scores.flatten().index_add(0, pairs, evidence).view_as(scores)

    def _edges_to_follow(self, frontier: _Frontier, queries: int) -> Tensor:
        """Share out each query's edges. Entities that were reached through hubs get fewer."""
        weight = frontier.chance**_EVENNESS
        edges = self.config.path_edges * weight / _sums(weight, frontier.query, queries)[frontier.query]
        count = edges + torch.rand_like(edges) if self.training else _THOROUGH * edges + 0.5
        return count.long().minimum(self.index.degree[frontier.entity])

    def _advance(self, frontier: _Frontier, step: nn.Module, count: Tensor, triples: Tensor | None) -> _Frontier:
        """Follow `count` edges out of each entity of `frontier`, and merge the paths that meet."""
        index = self.index
        origin, rows = index.some_edges(frontier.entity, count, random=self.training)
        if triples is not None:
            kept = ~self._hidden(rows, triples[frontier.query[origin]])
            origin, rows = origin[kept], rows[kept]
        pairs = frontier.query[origin] * index.entities + index.target[rows]
        pairs, place, paths = pairs.unique(return_inverse=True, return_counts=True)
        query, entity = pairs // index.entities, pairs % index.entities
        chance = _sums(frontier.chance[origin] / origin.bincount()[origin], place, len(pairs)).clamp(min=1e-30)
        degree = index.degree[entity]
        if triples is not None:
            degree = degree - (entity[:, None] == triples[query, ::2]).sum(1)
        sizes = torch.stack([chance.log() / 4 + 1, degree.log() / 2, paths.log()], 1)
        state = step(frontier.state.index_select(0, origin), index.relation[rows], place, paths, sizes)
        return _Frontier(query, entity, state, chance)

    def _hidden(self, rows: Tensor, triples: Tensor) -> Tensor:
        """Whether each edge is its query's own triple, in either direction, as the setting `hide` defines that."""
        index, (source, relation, answer) = self.index, triples.unbind(1)
        start, label, end = index.source[rows], index.relation[rows], index.target[rows]
        forth, back = (start == source) & (end == answer), (start == answer) & (end == source)
        if self.config.hide == "pair":
            return forth | back
        return forth & (label == relation) | back & (label == (relation + index.relations // 2) % index.relations)


class _Step(nn.Module):
    """An edge scales a state by its relation. The states that meet at an entity are summed."""

    def __init__(self, relations: int) -> None:
        super().__init__()
        self.relations = nn.Embedding(relations, _WIDTH)
        self.mix, self.sizes = nn.Linear(_WIDTH, _WIDTH, bias=False), nn.Linear(3, _WIDTH)

    def forward(self, states: Tensor, relation: Tensor, place: Tensor, paths: Tensor, sizes: Tensor) -> Tensor:
        messages = states * self.relations.weight.index_select(0, relation)
        merged = _sums(messages, place, len(paths)) * paths.rsqrt()[:, None]
        return F.relu(normalize(self.mix(merged) + self.sizes(sizes)))


def _sums(values: Tensor, place: Tensor, places: int) -> Tensor:
    return values.new_zeros(places, *values.shape[1:]).index_add_(0, place, values)
