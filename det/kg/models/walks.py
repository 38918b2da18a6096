"""Passing messages out from a query's source, as NBFNet does (Zhu et al. 2021), but along a sample of the edges."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from det.kg.facts import Facts
from det.kg.index import TripleIndex
from det.nn.functional import normalize

_EVENNESS = 0.3  # an entity's share of a step's edges goes by this power of its `chance`
_THOROUGH = 8  # evaluation follows so many times the edges of training
_LINKS = 96  # the most links between texts that are followed from a source


class Queries(NamedTuple):
    """With an `answer`, each query is asked of the graph less its own triple."""

    source: Tensor
    relation: Tensor
    answer: Tensor | None = None


class Reached(NamedTuple):
    """The entities at which paths end, for all queries of a batch."""

    query: Tensor
    entity: Tensor
    state: Tensor
    chance: Tensor  # that a random walk from the source ends here


class Hops(NamedTuple):
    """The edges that a step follows."""

    origin: Tensor  # a position in the frontier
    relation: Tensor
    end: Tensor
    chance: Tensor
    kept: Tensor  # false for a query's own triple. Taking those out would cost a read from the device.


class Step(nn.Module):
    """An edge scales a state by its relation. The states that meet at an entity are summed."""

    def __init__(self, relations: int, width: int) -> None:
        super().__init__()
        self.relations = nn.Embedding(relations, width)
        self.mix, self.sizes = nn.Linear(width, width, bias=False), nn.Linear(3, width)

    def forward(
        self, frontier: Reached, hops: Hops, index: TripleIndex, queries: Queries, goal: Tensor | None
    ) -> Reached:
        """Send the states of `frontier` along `hops`, and merge the paths that meet. `goal` is told to each query's."""
        # Hops that are not kept meet in a last place, which is then dropped.
        last = len(queries.source) * index.entities
        ends = (frontier.query[hops.origin] * index.entities + hops.end).where(hops.kept, last)
        pairs, place, paths = F.pad(ends, (0, 1), value=last).unique(return_inverse=True, return_counts=True)
        messages = frontier.state.index_select(0, hops.origin) * self.relations.weight.index_select(0, hops.relation)
        merged, chance = (_sums(values, place[:-1], len(pairs))[:-1] for values in (messages, hops.chance))
        query, entity, paths = pairs[:-1] // index.entities, pairs[:-1] % index.entities, paths[:-1]

        chance, degree = chance.clamp(min=1e-30), index.degree[entity]
        if queries.answer is not None:
            degree = degree - (entity == queries.source[query]).long() - (entity == queries.answer[query]).long()
        sizes = torch.stack([chance.log() / 4 + 1, degree.clamp(min=1).log() / 2, paths.log()], 1)
        state = self.mix(merged * paths.rsqrt()[:, None]) + self.sizes(sizes)
        if goal is not None:
            state = state + goal.index_select(0, query)
        return Reached(query, entity, F.relu(normalize(state)), chance)


class Walk(NamedTuple):
    """How paths are sampled."""

    facts: Facts
    edges: int  # that a query follows at each step after the first
    hide: str
    training: bool

    def __call__(self, steps: nn.ModuleList, queries: Queries, start: Tensor, goal: Tensor | None) -> Reached:
        """Each pair of a query and an entity that its paths reach, with the sum of their states over the lengths."""
        index, source = self.facts.index, queries.source
        frontier = Reached(torch.arange(len(source), device=source.device), source, start, start.new_ones(len(source)))
        frontiers = [Reached(*(part[:0] for part in frontier))]
        for length, step in enumerate(steps):
            count = self._edges_to_follow(frontier, len(source)) if length else index.degree[source]
            hops = self._follow(frontier, count, queries)
            if not length and self.facts.text_links is not None:
                hops = Hops(*map(torch.cat, zip(hops, self._follow_links(self.facts.text_links, source), strict=True)))
            frontier = step(frontier, hops, index, queries, goal)
            frontiers.append(frontier)
        every = Reached(*map(torch.cat, zip(*frontiers, strict=True)))
        pairs, place = (every.query * index.entities + every.entity).unique(return_inverse=True)
        state, chance = _sums(every.state, place, len(pairs)), _sums(every.chance, place, len(pairs))
        return Reached(pairs // index.entities, pairs % index.entities, state, chance)

    def _edges_to_follow(self, frontier: Reached, queries: int) -> Tensor:
        """Share out each query's edges. Entities that were reached through hubs get fewer."""
        weight = frontier.chance**_EVENNESS
        edges = self.edges * weight / _sums(weight, frontier.query, queries)[frontier.query]
        count = edges + torch.rand_like(edges) if self.training else _THOROUGH * edges + 0.5
        return count.long().minimum(self.facts.index.degree[frontier.entity])

    def _follow(self, frontier: Reached, count: Tensor, queries: Queries) -> Hops:
        """`count` edges out of each entity of `frontier`."""
        index = self.facts.index
        origin, rows = index.some_edges(frontier.entity, count, random=self.training)
        kept = ~self._is_own(rows, queries, frontier.query[origin])
        followed = _sums(kept.float(), origin, len(count)).clamp(min=1)
        return Hops(origin, index.relation[rows], index.target[rows], (frontier.chance / followed)[origin], kept)

    def _follow_links(self, links: TripleIndex, source: Tensor) -> Hops:
        """The same for links between texts. They are less sure than edges, so each kind has a small chance."""
        count = links.degree[source].clamp(max=_LINKS * (1 if self.training else _THOROUGH))
        origin, rows = links.some_edges(source, count, random=self.training)
        alike = links.answer_range(source[origin], links.relation[rows])[1]
        return Hops(
            origin, self.facts.index.relations + links.relation[rows], links.target[rows], 0.02 / alike, rows >= 0
        )

    def _is_own(self, rows: Tensor, queries: Queries, query: Tensor) -> Tensor:
        """Whether each edge is the own triple of its `query`, in either direction, as the setting `hide` has it."""
        if queries.answer is None:
            return torch.zeros_like(rows, dtype=torch.bool)
        index, source, answer = self.facts.index, queries.source[query], queries.answer[query]
        start, end = index.source[rows], index.target[rows]
        forth, back = (start == source) & (end == answer), (start == answer) & (end == source)
        if self.hide == "edge":
            forth &= index.relation[rows] == queries.relation[query]
            back &= index.relation[rows] == index.inverse(queries.relation)[query]
        return forth | back


def _sums(values: Tensor, place: Tensor, places: int) -> Tensor:
    return values.new_zeros(places, *values.shape[1:]).index_add_(0, place, values)
