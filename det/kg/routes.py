"""The paths that join two entities, for an explanation."""

import torch
from torch import Tensor

from det.kg.index import TripleIndex, numbered

_PATHS = 12  # the most that are given
_EDGES = 2_000_000  # the most that a step of the search follows


def likeliest_paths(index: TripleIndex, source: int, answer: int, longest: int) -> list[Tensor]:
    """The edges of the likeliest random walks from `source` to `answer` that meet no entity twice."""
    edges, distance = index.rows(), _distances(index, answer, longest)
    visited, rows = index.degree.new_full((1, 1), source), index.degree.new_zeros(1, 0)
    chance, found = torch.ones(1, device=distance.device), list[tuple[float, Tensor]]()
    for left in reversed(range(longest)):
        # Only the edges from which the answer is still within reach, so that a hub costs little.
        useful = (distance[index.target] <= left).nonzero()[:, 0]
        last, starts = visited[:, -1].contiguous(), index.source[useful]
        first = torch.searchsorted(starts, last)
        count = torch.searchsorted(starts, last, right=True) - first
        walk, slot = numbered(count * (count.cumsum(0) - count < _EDGES))
        edge = useful[first[walk] + slot]
        end = index.target[edge]
        chance = (chance / index.degree[last])[walk] * (visited[walk] != end[:, None]).all(1)
        best = chance.argsort(descending=True, stable=True)[: int(chance.count_nonzero())]
        visited = torch.cat([visited[walk[best]], end[best, None]], 1)
        rows = torch.cat([rows[walk[best]], edge[best, None]], 1)
        chance, arrived = chance[best], end[best] == answer
        found += zip(chance[arrived][:_PATHS].tolist(), rows[arrived][:_PATHS], strict=True)
        visited, rows, chance = visited[~arrived], rows[~arrived], chance[~arrived]
    return [edges[path] for _, path in sorted(found, key=lambda pair: -pair[0])[:_PATHS]]


def _distances(index: TripleIndex, start: int, longest: int) -> Tensor:
    distance = index.degree.new_full((index.entities,), longest + 1)
    distance[start] = 0
    for steps in range(longest):
        distance[index.target[(distance[index.source] == steps) & (distance[index.target] > steps)]] = steps + 1
    return distance
