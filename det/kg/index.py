"""Looking up an entity's edges or a query's answers, as tensor operations on the training device."""

import warnings
from copy import copy
from typing import NamedTuple, Self

import torch
from torch import Tensor


class Edges(NamedTuple):
    """Up to K edges out of each of B entities. Every field is [B, K]."""

    relations: Tensor
    entities: Tensor
    mask: Tensor


def both_directions(triples: Tensor, relations: int) -> Tensor:
    """The rows (h, r, t), then their reciprocals (t, r + relations, h): each asks for its last column."""
    head, relation, tail = triples.unbind(1)
    return torch.cat([triples, torch.stack([tail, relation + relations, head], 1)])


def forward_triples(rows: Tensor, relations: int) -> Tensor:
    """The triples (head, relation, tail) that these rows, or their reciprocals, stand for."""
    source, relation, target = rows.unbind(1)
    return rows.where(relation[:, None] < relations, torch.stack([target, relation - relations, source], 1))


class TripleIndex:
    """Triples in both directions, sorted so that an entity's edges, and a query's answers, lie side by side."""

    def __init__(self, triples: Tensor, entities: int, relations: int) -> None:
        self.entities, self.relations = entities, 2 * relations
        source, relation, target = both_directions(triples, relations).unbind(1)
        self._hold(self._packed(source, relation, target).unique())

    def _hold(self, packed: Tensor) -> None:
        self.packed, self.keys, self.target = packed, packed // self.entities, packed % self.entities
        self.source, self.relation = self.keys // self.relations, self.keys % self.relations
        self.degree = torch.bincount(self.source, minlength=self.entities)
        self.first = self.degree.cumsum(0) - self.degree

    def rows(self) -> Tensor:
        """Every edge, as (source, relation, target)."""
        return torch.stack([self.source, self.relation, self.target], 1)

    def triples(self) -> Tensor:
        """The edges that are no reciprocals."""
        return self.rows()[self.relation < self.relations // 2]

    def inverse(self, relation: Tensor) -> Tensor:
        return (relation + self.relations // 2) % self.relations

    def holds(self, source: Tensor, relation: Tensor, target: Tensor) -> Tensor:
        """Whether each of these edges is in the index."""
        return is_among(self._packed(source, relation, target), self.packed)

    def without(self, edges: Tensor) -> Self:
        """An index that lacks the rows (source, relation, target) of `edges`, and their reciprocals."""
        source, relation, target = edges.unbind(1)
        gone = torch.cat([self._packed(source, relation, target), self._packed(target, self.inverse(relation), source)])
        other, kept = copy(self), self.packed[~torch.isin(self.packed, gone)]
        if len(kept):  # a graph's only fact stays, as nothing can be looked up in an empty index
            other._hold(kept)
        return other

    def edges(self, source: Tensor, limit: int, random: bool) -> Edges:
        """All edges of each source or, past `limit`, a sample that is spread over its relations."""
        rows, mask = self._spread(self.first[source], self.degree[source], limit, random)
        return Edges(self.relation[rows], self.target[rows], mask)

    def step_from(self, source: Tensor) -> Tensor:
        """A random neighbour of each of `source`, which all have one."""
        return self.target[self.first[source] + _phase(self.degree[source], random=True)]

    def averaging(self) -> Tensor:
        """The matrix that gives each entity the mean over its edges' other ends."""
        return sparse_matrix(self.source, self.target, 1 / self.degree[self.source], (self.entities, self.entities))

    def groups(self, size: int) -> Tensor:
        """Rows, dealt at random into groups of `size` that share their source. Each row comes once, in expectation."""
        device = self.source.device
        shuffled = (self.source + torch.rand(len(self.source), dtype=torch.float64, device=device)).argsort()
        count = (self.degree + torch.randint_like(self.degree, size)) // size
        source, number = numbered(count if count.any() else self.degree.sign())
        place = (number[:, None] * size + torch.arange(size, device=device)) % self.degree[source, None]
        return shuffled[self.first[source, None] + place]

    def sample_answers(
        self, source: Tensor, relation: Tensor, limit: int, random: bool = True
    ) -> tuple[Tensor, Tensor]:
        """Each query's answers or, past `limit`, a sample of them, and their mask: [B, limit] each."""
        rows, mask = self._spread(*self.answer_range(source, relation), limit, random)
        return self.target[rows], mask

    def answers(self, source: Tensor, relation: Tensor) -> tuple[Tensor, Tensor]:
        """Every answer of each query, as pairs (position of the query, answer)."""
        first, count = self.answer_range(source, relation)
        query, slot = numbered(count)
        return query, self.target[first[query] + slot]

    def some_edges(self, source: Tensor, count: Tensor, random: bool) -> tuple[Tensor, Tensor]:
        """`count` evenly spaced edges of each source, at most its degree, as pairs (position of the source, row)."""
        owner, slot = numbered(count)
        degree = self.degree[source]
        offset = (slot * degree[owner] + _phase(degree, random)[owner]) // count[owner]
        return owner, self.first[source][owner] + offset

    def answer_range(self, source: Tensor, relation: Tensor) -> tuple[Tensor, Tensor]:
        """The row of each query's first answer, and how many it has."""
        key = self._key(source, relation)
        first = torch.searchsorted(self.keys, key)
        return first, torch.searchsorted(self.keys, key, right=True) - first

    def _key(self, source: Tensor, relation: Tensor) -> Tensor:
        return source * self.relations + relation

    def _packed(self, source: Tensor, relation: Tensor, target: Tensor) -> Tensor:
        return self._key(source, relation) * self.entities + target

    def _spread(self, first: Tensor, count: Tensor, limit: int, random: bool) -> tuple[Tensor, Tensor]:
        """Pick `limit` evenly spaced rows of each range. A random phase gives every row the same chance."""
        slot, count = torch.arange(limit, device=first.device), count[:, None]
        offset = torch.where(count > limit, (slot * count + _phase(count, random)) // limit, slot)
        return (first[:, None] + offset).clamp(max=len(self.keys) - 1), slot < count


class Counts:
    """How many edges of each relation leave each entity, in memory that grows with the triples."""

    def __init__(self, index: TripleIndex) -> None:
        keys, self.count = index.keys.unique_consecutive(return_counts=True)
        self.entity, self.relation = keys // index.relations, keys % index.relations
        self.kinds = torch.bincount(self.entity, minlength=index.entities)
        self.first = self.kinds.cumsum(0) - self.kinds

    def column(self, relation: int) -> Tensor:
        """Each entity's count of one relation."""
        own = self.relation == relation
        return torch.zeros_like(self.kinds).index_put_((self.entity[own],), self.count[own])

    def of(self, entities: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """Triples (position in `entities`, relation, count). None stands for all entities."""
        if entities is None:
            return self.entity, self.relation, self.count
        owner, slot = numbered(self.kinds[entities])
        rows = self.first[entities][owner] + slot
        return owner, self.relation[rows], self.count[rows]


def is_among(values: Tensor, ordered: Tensor) -> Tensor:
    """`torch.isin`, which would sort again."""
    return torch.searchsorted(ordered, values, right=True) > torch.searchsorted(ordered, values)


def _phase(count: Tensor, random: bool) -> Tensor:
    return (torch.rand(count.shape, device=count.device) * count).long() if random else count // 2


def numbered(count: Tensor) -> tuple[Tensor, Tensor]:
    """The pairs (i, j) for every j below count[i]."""
    owner = torch.repeat_interleave(count)
    return owner, torch.arange(len(owner), device=count.device) - (count.cumsum(0) - count)[owner]


def sparse_matrix(rows: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, int]) -> Tensor:
    """In compressed rows, which multiply fastest. Values in one cell add up."""
    with warnings.catch_warnings(action="ignore"):  # that compressed rows are in beta, and that nothing is checked
        cells = torch.sparse_coo_tensor(torch.stack([rows, columns]), values, shape, check_invariants=False)
        return cells.coalesce().to_sparse_csr()
