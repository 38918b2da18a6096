"""DET+ for knowledge graphs: evidence from the short paths between a query's source and each candidate."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from det.kg.index import TripleIndex
from det.nn.functional import normalize
from det.plus.kg.candidates import Counts, Profiles
from det.plus.kg.config import PlusConfig
from det.plus.kg.texts import KINDS

_LEVELS = 12  # of a count, on a log scale
_EVENNESS = 0.3  # an entity's share of a step's edges goes by this power of its `chance`
_THOROUGH = 8  # evaluation follows so many times the edges of training
_LINKS = 96  # the most links between texts that are followed from a source


class Reached(NamedTuple):
    """The entities at which paths end, for all queries of a batch."""

    query: Tensor
    entity: Tensor
    state: Tensor
    chance: Tensor  # that a random walk from the source ends here


class PathModel(nn.Module):
    """Passes messages out from the source, as NBFNet does (Zhu et al. 2021), but along a sample of the edges.

    It has no embedding of any entity, so it cannot memorise answers, and works on any graph of the same relations. It
    sees the relations along the paths, degrees, how often a candidate already answers the asked relation and, with
    `profiles`, which other relations the source and the candidate have. A path may start with one of the `links`.

    Given a query's `answer`, every method leaves the query's own triple out of the graph.
    """

    def __init__(self, index: TripleIndex, config: PlusConfig, links: Tensor | None = None) -> None:
        super().__init__()
        self.config, width, relations = config, config.path_width, index.relations
        self.start, self.asked = nn.Embedding(relations, width), nn.Embedding(relations, width)
        first = relations + 2 * len(KINDS) * config.text_links
        self.steps = nn.ModuleList(_Step(relations if n else first, width) for n in range(config.path_length))
        self.level_states, self.level_scores = nn.Embedding(_LEVELS, width), nn.Embedding(relations, _LEVELS)
        self.out = nn.Linear(width, width, bias=False)
        self.reached = nn.Parameter(torch.zeros(()))
        nn.init.normal_(self.start.weight, mean=1, std=0.5)
        nn.init.normal_(self.asked.weight, std=0.05)
        nn.init.normal_(self.level_states.weight, std=0.3)
        nn.init.zeros_(self.level_scores.weight)
        if config.profiles:
            self.profiles, self.joins = Profiles(relations, width), nn.Linear(width, width)
            self.wanted = nn.Sequential(nn.Linear(2 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, 2 * width))
        if config.text_score:
            self.text_state = nn.Parameter(torch.randn(width) * 0.3)
        self.use(index, links)

    def use(self, index: TripleIndex, links: Tensor | None = None) -> None:
        """Walk on this graph from now on."""
        self.index, self.counts = index, Counts(index)
        self.links = None if links is None else TripleIndex(links, index.entities, len(KINDS))

    def walk(self, source: Tensor, relation: Tensor, answer: Tensor | None = None) -> Reached:
        """Each pair of a query and an entity that its paths reach, with the sum of their states over the lengths."""
        queries, entities = torch.arange(len(source), device=source.device), self.index.entities
        triples = None if answer is None else torch.stack([source, relation, answer], 1)
        frontier = Reached(queries, source, self.start(relation), torch.ones_like(source, dtype=torch.float))
        goal = self._wanted(source, relation, answer)[0] if self.config.profiles else None
        frontiers = [Reached(*(part[:0] for part in frontier))]
        for length, step in enumerate(self.steps):
            count = self._edges_to_follow(frontier, len(source)) if length else self.index.degree[source]
            arrivals = [self._follow(frontier, count, triples)]
            if not length and self.links is not None:
                arrivals.append(self._follow_links(source))
            frontier = self._merge(frontier, step, [*map(torch.cat, zip(*arrivals, strict=True))], triples, goal)
            frontiers.append(frontier)
        query, entity, state, chance = map(torch.cat, zip(*frontiers, strict=True))
        pairs, place = (query * entities + entity).unique(return_inverse=True)
        return Reached(pairs // entities, pairs % entities, *(_sums(x, place, len(pairs)) for x in (state, chance)))

    def score(
        self,
        reached: Reached,
        candidates: Tensor,
        source: Tensor,
        relation: Tensor,
        answer: Tensor | None = None,
        text: Tensor | None = None,
    ) -> Tensor:
        """[B, C]. The sorted `candidates` hold the sources, the answers and all that is `reached`.

        `text` [B, C] has their log-probabilities by the texts alone.
        """
        queries, column = (
            torch.arange(len(source), device=source.device),
            torch.searchsorted(candidates, reached.entity),
        )
        at = reached.query * len(candidates) + column
        distinct, slot = relation.unique(return_inverse=True)
        answered = self.counts.answering(distinct, candidates) * self.config.answer_counts
        level = _level(answered)[slot]
        if answer is not None:
            own = torch.searchsorted(candidates, answer)
            level[queries, own] = _level((answered[slot, own] - 1).clamp(min=0))
        scores: Tensor = self.level_scores(relation).gather(1, level)
        state = self.out(reached.state) + self.level_states(level.flatten()[at])

        if self.config.profiles:
            profiles, wanted = self.profiles(self.counts, candidates), self._wanted(source, relation, answer)[1]
            fit = wanted @ profiles.T
            if answer is not None:  # the triple's two ends have other profiles for this query than for the others
                ends = torch.cat([source, answer])
                lost = self._profiles_of(ends, source.repeat(2), relation.repeat(2), answer.repeat(2))
                fits = (wanted.repeat(2, 1) * lost).sum(1).view(2, -1)
                for number, end in enumerate((source, answer)):
                    # One end at a time: a self-loop has one place for both, and would get its gradient twice.
                    fit = fit.index_put((queries, torch.searchsorted(candidates, end)), fits[number])
                    moved = len(candidates) + number * len(source) + reached.query
                    column = moved.where(reached.entity == end[reached.query], column)
                profiles = torch.cat([profiles, lost])
            scores, state = scores + 0.2 * fit, state + 0.5 * self.joins(profiles).index_select(0, column)
        if text is not None:
            state = state + (text.flatten()[at, None].clamp(min=-16) / 4 + 2) * self.text_state
        evidence = (F.relu(state) * self.asked(relation).index_select(0, reached.query)).sum(1) + self.reached
        return scores.flatten().index_add(0, at, evidence).view_as(scores)

    def _wanted(self, source: Tensor, relation: Tensor, answer: Tensor | None) -> tuple[Tensor, ...]:
        """From the asked relation and the source's profile: what every step is told, and which profile would fit."""
        profile = self._profiles_of(source, source, relation, answer)
        both: Tensor = self.wanted(torch.cat([2 * (self.start(relation) - 1), profile], 1))
        return both.chunk(2, 1)

    def _profiles_of(self, entities: Tensor, source: Tensor, relation: Tensor, answer: Tensor | None) -> Tensor:
        lost = None
        if answer is not None:
            forth, back = (
                relation.where(entities == source, -1),
                self.counts.inverse(relation).where(entities == answer, -1),
            )
            lost = torch.stack([forth, back], 1)
        profiles: Tensor = self.profiles(self.counts, entities, lost)
        return profiles

    def _edges_to_follow(self, frontier: Reached, queries: int) -> Tensor:
        """Share out each query's edges. Entities that were reached through hubs get fewer."""
        weight = frontier.chance**_EVENNESS
        edges = self.config.path_edges * weight / _sums(weight, frontier.query, queries)[frontier.query]
        count = edges + torch.rand_like(edges) if self.training else _THOROUGH * edges + 0.5
        return count.long().minimum(self.index.degree[frontier.entity])

    def _follow(self, frontier: Reached, count: Tensor, triples: Tensor | None) -> tuple[Tensor, ...]:
        """`count` edges out of each entity of `frontier`: their origins, relations, ends and chances."""
        origin, rows = self.index.some_edges(frontier.entity, count, random=self.training)
        if triples is not None:
            kept = ~self._hidden(rows, triples[frontier.query[origin]])
            origin, rows = origin[kept], rows[kept]
        chance = frontier.chance[origin] / origin.bincount()[origin]
        return origin, self.index.relation[rows], self.index.target[rows], chance

    def _follow_links(self, source: Tensor) -> tuple[Tensor, ...]:
        """The same for links between texts. They are less sure than edges, so each kind has a small chance."""
        assert self.links is not None
        count = self.links.degree[source].clamp(max=_LINKS * (1 if self.training else _THOROUGH))
        origin, rows = self.links.some_edges(source, count, random=self.training)
        alike = self.links.answer_range(source[origin], self.links.relation[rows])[1]
        return origin, self.index.relations + self.links.relation[rows], self.links.target[rows], 0.02 / alike

    def _merge(
        self, frontier: Reached, step: nn.Module, edges: list[Tensor], triples: Tensor | None, goal: Tensor | None
    ) -> Reached:
        """Send the states of `frontier` along `edges`, as `_follow` gives them, and merge the paths that meet."""
        entities, (origin, relation, end, chance) = self.index.entities, edges
        pairs, place, paths = (frontier.query[origin] * entities + end).unique(return_inverse=True, return_counts=True)
        query, entity, chance = pairs // entities, pairs % entities, _sums(chance, place, len(pairs)).clamp(min=1e-30)
        degree = self.index.degree[entity]
        if triples is not None:
            degree = degree - (entity[:, None] == triples[query, ::2]).sum(1)
        sizes = torch.stack([chance.log() / 4 + 1, degree.clamp(min=1).log() / 2, paths.log()], 1)
        told = 0 if goal is None else goal.index_select(0, query)
        return Reached(
            query, entity, step(frontier.state.index_select(0, origin), relation, place, paths, sizes, told), chance
        )

    def _hidden(self, rows: Tensor, triples: Tensor) -> Tensor:
        """Whether each edge is its query's own triple, in either direction, as the setting `hide` defines that."""
        index, (source, relation, answer) = self.index, triples.unbind(1)
        start, label, end = index.source[rows], index.relation[rows], index.target[rows]
        forth, back = (start == source) & (end == answer), (start == answer) & (end == source)
        if self.config.hide == "pair":
            return forth | back
        return forth & (label == relation) | back & (label == self.counts.inverse(relation))


class _Step(nn.Module):
    """An edge scales a state by its relation. The states that meet at an entity are summed."""

    def __init__(self, relations: int, width: int) -> None:
        super().__init__()
        self.relations = nn.Embedding(relations, width)
        self.mix, self.sizes = nn.Linear(width, width, bias=False), nn.Linear(3, width)

    def forward(
        self, states: Tensor, relation: Tensor, place: Tensor, paths: Tensor, sizes: Tensor, told: Tensor
    ) -> Tensor:
        messages = states * self.relations.weight.index_select(0, relation)
        merged = _sums(messages, place, len(paths)) * paths.rsqrt()[:, None]
        return F.relu(normalize(self.mix(merged) + self.sizes(sizes) + told))


def _level(count: Tensor) -> Tensor:
    return (1.5 * (count + 1).log2()).round().clamp(max=_LEVELS - 1).long()


def _sums(values: Tensor, place: Tensor, places: int) -> Tensor:
    return values.new_zeros(places, *values.shape[1:]).index_add_(0, place, values)
