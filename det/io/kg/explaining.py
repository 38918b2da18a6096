"""Why a model gives an answer: how far its score falls when each piece of evidence is taken away."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from det.core.runs import Run
from det.io.answers import check_top
from det.io.kg.asking import lookups
from det.kg.describe import relation_names
from det.kg.index import TripleIndex
from det.kg.model import KGModel
from det.kg.task import KGTask

_PATHS = 12  # the most that are tried
_WIDTH = 100_000  # the most walks that the search for them holds
Row = tuple[str, str, float]


def explain(run: Run[KGTask], head: str, relation: str, tail: str, top: int = 20) -> pd.DataFrame:
    """The evidence for `tail` as the answer to (head, relation, ?), the weightiest first.

    `kind` is `edge`, `semantic`, `path` or `text`. The `effect` is the fall in the answer's score without that
    `evidence`. Pieces that back each other up have small effects, as each is taken away alone.
    """
    check_top(top)
    entities, relations = lookups(run.task.graph)
    run.task.model.eval().cache_states()
    return evidence(run.task, entities[head], relations[relation], entities[tail]).head(top).reset_index(drop=True)


@torch.no_grad()
def evidence(task: KGTask, source: int, relation: int, answer: int) -> pd.DataFrame:
    """`explain` by numbers, for a model whose states are cached. The relation may be a reciprocal."""
    query = torch.tensor([[source], [relation], [answer]], device=task.device)
    rows = list(_attended(task, query)) if isinstance(task.model, KGModel) else []
    if getattr(task.model, "paths", None) is not None:
        rows += _walked(task, query)
    table = pd.DataFrame(rows, columns=["kind", "evidence", "effect"])
    return table.sort_values("effect", ascending=False, kind="stable")


def _attended(task: KGTask, query: Tensor) -> Iterator[Row]:
    """One batch: the query as it is, then without each neighbour in turn."""
    model, (source, relation, answer) = task.model, query
    context, fetched = model.context(source), model.semantic_ids[source]
    edges = (context.mask[0, 1:] & task.config.structural).nonzero()[:, 0] + 1
    remote = (fetched[0] >= 0).nonzero()[:, 0]
    copies = torch.arange(1 + len(edges) + len(remote), device=task.device)
    context, fetched = type(context)(*(part.repeat(len(copies), 1) for part in context)), fetched.repeat(len(copies), 1)
    context.mask[copies[1 : 1 + len(edges)], edges] = False
    fetched[copies[1 + len(edges) :], remote] = -1
    states = model.ask(source.repeat(len(copies)), relation.repeat(len(copies)), context, fetched)
    scores = states @ model.entities(answer)[0]
    steps = zip(context.relations[0, edges].tolist(), context.entities[0, edges].tolist(), strict=True)
    found = [("edge", _spelt(task, int(source), [step])) for step in steps]
    found += [("semantic", _spelt(task, entity, [])) for entity in fetched[0, remote].tolist()]
    return ((*piece, effect) for piece, effect in zip(found, (scores[0] - scores[1:]).tolist(), strict=True))


def _walked(task: KGTask, query: Tensor) -> Iterator[Row]:
    """A path is taken away by scoring on the graph without its edges."""
    model, index, (source, relation, answer) = task.model, task.index, query
    paths: Any = model.paths
    whole, half = model(source, relation)[0, answer], index.relations // 2
    kept = paths.index, paths.counts, paths.links

    def effect() -> float:
        try:
            return float(whole - model(source, relation)[0, answer])
        finally:
            paths.index, paths.counts, paths.links = kept

    forward, own = task.queries[:, 1] < half, task.queries
    for rows in _paths(index, int(source), int(answer), len(paths.steps)):
        edges = own[rows]
        edges = edges.where(edges[:, 1:2] < half, edges.flip(1) - edges.new_tensor([0, half, 0]))
        paths.use(TripleIndex(own[forward & ~(own[:, None] == edges).all(2).any(1)], index.entities, half))
        paths.links = kept[2]
        yield "path", _spelt(task, int(source), own[rows, 1:].tolist()), effect()
    if paths.links is not None:
        paths.links = None
        yield "text", f"the links from the text of {_spelt(task, int(source), [])} to related texts", effect()
    if (head := getattr(model, "text", None)) is not None:
        fit = head(source, relation, torch.arange(index.entities, device=task.device))[0]
        more = head.weight(relation) * (fit[answer] - fit.median()) * getattr(task.config, "path_weight", 1)
        yield "text", f"the text of {_spelt(task, int(answer), [])}, against a middling one", float(more)


def _paths(index: TripleIndex, source: int, answer: int, longest: int) -> list[Tensor]:
    """The rows of the edges of the likeliest walks from `source` to `answer` that meet no entity twice."""
    distance = index.degree.new_full((index.entities,), longest + 1)
    distance[answer] = 0
    for steps in range(longest):
        distance[index.target[(distance[index.source] == steps) & (distance[index.target] > steps)]] = steps + 1
    visited, rows = index.degree.new_full((1, 1), source), index.degree.new_zeros(1, 0)
    chance, found = torch.ones(1, device=distance.device), list[tuple[float, Tensor]]()
    for left in reversed(range(longest)):
        degree = index.degree[visited[:, -1]]
        walk, edge = index.some_edges(visited[:, -1], degree, random=False)
        end = index.target[edge]
        chance = (chance / degree)[walk] * (distance[end] <= left) * (visited[walk] != end[:, None]).all(1)
        best = chance.argsort(descending=True, stable=True)[: min(_WIDTH, int(chance.count_nonzero()))]
        visited = torch.cat([visited[walk[best]], end[best, None]], 1)
        rows = torch.cat([rows[walk[best]], edge[best, None]], 1)
        chance, arrived = chance[best], end[best] == answer
        found += zip(chance[arrived][:_PATHS].tolist(), rows[arrived], strict=False)
        visited, rows, chance = visited[~arrived], rows[~arrived], chance[~arrived]
    return [path for _, path in sorted(found, key=lambda pair: -pair[0])[:_PATHS]]


def _spelt(task: KGTask, start: int, steps: list[list[int]] | list[tuple[int, int]]) -> str:
    """Such as `dog -[is a]-> canine <-[is a]- wolf`."""
    graph, relations, half = task.graph, relation_names(task.graph, labelled=True), len(task.graph.relations)
    names = [graph.labels.get(graph.entities[i], graph.entities[i]) for i in (start, *(end for _, end in steps))]
    arrows = [f" -[{relations[r]}]-> " if r < half else f" <-[{relations[r - half]}]- " for r, _ in steps]
    return "".join(name + arrow for name, arrow in zip(names, [*arrows, ""], strict=True))
