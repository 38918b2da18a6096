"""The path model's network: from what the paths reach, and what each candidate has, to the candidates' scores."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from det.core.config import Count, Size
from det.kg.config import KGConfig
from det.kg.facts import LINKS, Facts
from det.kg.models.walks import Queries, Reached, Step, Walk
from det.nn.functional import normalize

_LEVELS = 12  # of a count, on a log scale


class NetworkConfig(KGConfig):
    path_length: Count = 0
    path_edges: Size = 512
    path_width: Size = 32
    answer_counts: bool = True
    profiles: bool = False


class Walked(NamedTuple):
    """What the network knows of some queries before it is given candidates."""

    queries: Queries
    reached: Reached
    wanted: Tensor | None  # [B, width]: the profile that would fit each
    ends: Tensor | None  # [2 B, width]: in training, the profiles of the sources and the answers less their triple


class Candidates(NamedTuple):
    entities: Tensor  # sorted
    counts: tuple[Tensor, Tensor, Tensor]  # as `Counts.of` gives them
    profiles: Tensor | None


class Profiles(nn.Module):
    """A state for any entity, from the relations of its edges. It tells the entity's type, and not its identity."""

    def __init__(self, relations: int, width: int) -> None:
        super().__init__()
        self.relations = nn.Embedding(relations, width)
        self.hidden, self.out = nn.Linear(width, width), nn.Linear(width, width, bias=False)

    def forward(self, entities: int, owner: Tensor, relation: Tensor, count: Tensor) -> Tensor:
        offsets = torch.searchsorted(owner, torch.arange(entities, device=owner.device))
        sums = F.embedding_bag(relation, self.relations.weight, offsets, mode="sum", per_sample_weights=count.log1p())
        return normalize(self.out(F.relu(self.hidden(sums))))


class PathNetwork(nn.Module):
    """It has no embedding of any entity, so it cannot memorise answers, and works on any graph of the same relations.

    It sees the relations along the paths, degrees, how often a candidate already answers the asked relation and, with
    `profiles`, which other relations the source and the candidate have.
    """

    def __init__(self, facts: Facts, config: NetworkConfig, reads_texts: bool = False) -> None:
        super().__init__()
        self.config, width, relations = config, config.path_width, facts.index.relations
        self.start, self.asked = nn.Embedding(relations, width), nn.Embedding(relations, width)
        first = relations if facts.text_links is None else relations + 2 * len(LINKS)
        self.steps = nn.ModuleList(Step(relations if n else first, width) for n in range(config.path_length))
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
        if reads_texts:
            self.text_state = nn.Parameter(torch.randn(width) * 0.3)

    def walk(self, facts: Facts, queries: Queries) -> Walked:
        start, goal, wanted, ends = self.start(queries.relation), None, None, None
        if self.config.profiles:
            ends = self._profiles_of_ends(facts, queries)
            goal, wanted = self.wanted(torch.cat([2 * (start - 1), ends[: len(start)]], 1)).chunk(2, 1)
        walk = Walk(facts, self.config.path_edges, self.config.hide, self.training)
        return Walked(queries, walk(self.steps, queries, start, goal), wanted, ends)

    def candidates(self, facts: Facts, entities: Tensor | None = None) -> Candidates:
        """These sorted entities, or all."""
        counts = facts.counts.of(entities)
        if entities is None:
            entities = torch.arange(facts.index.entities, device=facts.index.degree.device)
        return Candidates(entities, counts, self.profiles(len(entities), *counts) if self.config.profiles else None)

    def score(self, facts: Facts, walked: Walked, candidates: Candidates, text: Tensor | None = None) -> Tensor:
        """[B, C]. The candidates hold the sources, the answers and all that was reached.

        `text` [B, C] has their log-probabilities by the texts alone.
        """
        relation, reached = walked.queries.relation, walked.reached
        column = torch.searchsorted(candidates.entities, reached.entity)
        cell = reached.query * len(candidates.entities) + column
        level = self._levels(facts, walked.queries, candidates)
        scores: Tensor = self.level_scores(relation).gather(1, level)
        state = self.out(reached.state) + self.level_states(level.flatten()[cell])
        if self.config.profiles:
            fit, profiles = self._fit(walked, candidates, column)
            scores, state = scores + 0.2 * fit, state + 0.5 * profiles
        if text is not None:
            state = state + (text.flatten()[cell, None].clamp(min=-16) / 4 + 2) * self.text_state
        evidence = (F.relu(state) * self.asked(relation).index_select(0, reached.query)).sum(1) + self.reached
        return scores.flatten().index_add(0, cell, evidence).view_as(scores)

    def _levels(self, facts: Facts, queries: Queries, candidates: Candidates) -> Tensor:
        """[B, C]: how often each candidate already answers the query's relation."""
        size, device = len(queries.source), queries.source.device
        table = torch.zeros(size + 1, len(candidates.entities), dtype=torch.long, device=device)
        if not self.config.answer_counts:
            return table[:size]
        # Each asked relation gets a row of the table. The last row takes the others.
        inverse, every = facts.index.inverse(queries.relation), torch.arange(size, device=device)
        row_of = inverse.new_full((facts.index.relations,), size).scatter_reduce_(0, inverse, every, "amin")
        owner, relation, count = candidates.counts
        level = table.index_put_((row_of[relation], owner), _level(count))[row_of[inverse]]
        if queries.answer is not None:
            others = (facts.index.answer_range(queries.answer, inverse)[1] - 1).clamp(min=0)
            level[every, torch.searchsorted(candidates.entities, queries.answer)] = _level(others)
        return level

    def _fit(self, walked: Walked, candidates: Candidates, column: Tensor) -> tuple[Tensor, Tensor]:
        """How well each candidate's profile fits each query, and what that of each reached entity adds to its state."""
        (source, _, answer), reached, profiles = walked.queries, walked.reached, candidates.profiles
        assert profiles is not None and walked.wanted is not None and walked.ends is not None
        fit = walked.wanted @ profiles.T
        if answer is None:
            return fit, self.joins(profiles.index_select(0, column))
        # The triple's two ends have other profiles for this query than for the others.
        every, own = torch.arange(len(source), device=source.device), walked.ends.chunk(2)
        for number, end in enumerate((source, answer)):
            # One end at a time: a self-loop has one place for both, and would get its gradient twice.
            place = every, torch.searchsorted(candidates.entities, end)
            fit = fit.index_put(place, (walked.wanted * own[number]).sum(1))
            moved = len(profiles) + number * len(source) + reached.query
            column = moved.where(reached.entity == end[reached.query], column)
        return fit, self.joins(torch.cat([profiles, walked.ends])).index_select(0, column)

    def _profiles_of_ends(self, facts: Facts, queries: Queries) -> Tensor:
        """Those of the sources and then of the answers, if there are any, each less its query's own triple."""
        source, asked, answer = queries
        ends = source if answer is None else torch.cat([source, answer])
        owner, relation, count = facts.counts.of(ends)
        if answer is not None:
            entity, query = ends[owner], owner % len(source)
            forth = (entity == source[query]) & (relation == asked[query])
            back = (entity == answer[query]) & (relation == facts.index.inverse(asked)[query])
            count = count - forth.long() - back.long()
        profiles: Tensor = self.profiles(len(ends), owner, relation, count)
        return profiles


def _level(count: Tensor) -> Tensor:
    return (1.5 * (count + 1).log2()).round().clamp(max=_LEVELS - 1).long()
