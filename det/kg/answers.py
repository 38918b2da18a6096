"""Asking a trained model about entities by name."""

from collections.abc import Sequence

import pandas as pd
import torch
from torch import Tensor

from det.core.answers import check_top, neighbor_table, with_others
from det.errors import DetError, warn
from det.io.tables import Chosen, Source, read_table
from det.kg.asking import allowed_entities, lookups, warn_of_unknown, with_all_names, with_names
from det.kg.index import forward_triples
from det.kg.known import with_known_rescored, without_known
from det.kg.missing import missing_facts
from det.kg.ranking import queries_at_once
from det.kg.reading import HEADINGS, TRIPLES
from det.kg.scoring import judged
from det.kg.spelling import relation_names
from det.kg.task import KGTask
from det.store.runs import Run


def predict(
    run: Run[KGTask],
    queries: Source | None = None,
    *,
    head: str | None = None,
    relation: str | None = None,
    tail: str | None = None,
    top: int = 10,
    known: bool = False,
    candidates: Source | Sequence[str] | None = None,
    columns: Chosen = None,
) -> pd.DataFrame:
    """The `top` answers to (head, relation, ?) or (?, relation, tail), best first, as `entity` and `score`.

    A run with a reranker also gives each its `probability`. Only `candidates`, a list or a table, may answer.

    Or give `queries`, a table of such rows with the asked end empty or `?`. The result then starts with their
    `head`, `relation` and `tail`, and ends with their other columns. Answers that any split holds are left out,
    unless `known`. So is the asked entity itself, unless some fact links an entity to itself by that relation.

    With no head, tail or queries, it gives the likeliest missing facts of the whole graph, or of one `relation`.
    """
    check_top(top)
    task, (entities, relations) = run.task, lookups(run.task.graph)
    allowed = allowed_entities(task.graph, candidates).to(task.device)
    if queries is None and head is None and tail is None:
        if known:
            raise DetError("'known' needs a head, a tail or a table of queries")
        asked_about = list(range(len(task.graph.relations))) if relation is None else [relations[relation]]
        return with_all_names(task.graph, missing_facts(task, asked_about, top, allowed))

    def parts(head: str | None, relation: str | None, tail: str | None) -> tuple[str, str, int]:
        ends = [end for end in (head, tail) if end not in (None, "", "?")]
        if len(ends) != 1 or not relation:
            raise DetError("a query needs a relation, and either a head or a tail")
        return str(ends[0]), relation, 0 if ends[0] == head else len(task.graph.relations)

    if queries is None:
        source, asked, inverse = parts(head, relation, tail)
        query = torch.tensor([[entities[source], relations[asked] + inverse]])
        return _answers(task, query, top, known, allowed).reset_index(drop=True)
    if (head, relation, tail) != (None, None, None):
        raise DetError("give either one query or a table of them")
    table = read_table(queries, TRIPLES._replace(needed=2), columns)
    rows, ids = pd.DataFrame(table.columns).reindex(columns=list(HEADINGS), fill_value=""), {}
    for row, query in enumerate(rows.to_numpy()):
        try:
            source, asked, inverse = parts(*query)
            if (entity := entities.get(source)) is not None and (number := relations.get(asked)) is not None:
                ids[row] = entity, number + inverse
        except DetError as error:
            raise table.error(row, str(error)) from None
    warn_of_unknown(table, list(ids))
    found = _answers(task, torch.tensor(list(ids.values())), top, known, allowed)
    return with_others(table, rows.join(found.set_axis(pd.Index(ids)[found.index])))


def neighbors(run: Run[KGTask], entity: str, top: int = 10) -> pd.DataFrame:
    """An entity's neighbours in the graph, and those that the model fetched.

    The columns are `node`, `kind`, `score`, and the `relation` of each edge to a structural one.
    """
    det, index, graph = run.task.informed.det, run.task.informed.facts.index, run.task.graph
    centre = lookups(graph)[0][entity]
    edges = index.source == centre
    linked = index.target[edges]
    fetched = det.semantic_ids[centre] if det else linked[:0]

    def likeness(ids: Tensor) -> Tensor | None:
        if not (det and det.operator):
            return None
        scores: Tensor = det.operator(det.keys(ids.new_tensor([centre])), det.keys(ids))[0]
        return scores

    table = neighbor_table(likeness, graph.entities, centre, linked, fetched, top)
    names = pd.Series(relation_names(graph, labelled=True))[index.relation[edges].tolist()]
    by_node = names.groupby(pd.Index([graph.entities[i] for i in index.target[edges].tolist()])).agg("; ".join)
    table["relation"] = table["node"].map(by_node).where(table["kind"] == "structural").fillna("")
    return with_names(graph, table, "node")


def embeddings(run: Run[KGTask]) -> pd.DataFrame:
    """Each entity's embedding, indexed by its id."""
    if not (det := run.task.informed.det):
        raise DetError("this model has no entity embeddings and fetches no neighbours by them")
    values = det.entities.weight[:-1].detach().cpu().numpy()
    return pd.DataFrame(values, pd.Index(run.task.graph.entities, name="entity"), copy=True)


@torch.no_grad()
def _answers(task: KGTask, queries: Tensor, top: int, known: bool, allowed: Tensor) -> pd.DataFrame:
    """The answers to rows (source, relation), indexed by the row's position."""
    model, queries, parts = task.answering, queries.to(task.device), []
    index = model.facts.index
    if unseen := [task.graph.entities[i] for i in queries[:, 0].unique().tolist() if not task.index.degree[i]]:
        warn(f"the model never saw {len(unseen)} of the asked entities in a training triple, such as '{unseen[0]}'")
    for batch in queries.split(queries_at_once(index)):
        source, relation = batch.T.contiguous()
        scores = model(source, relation)
        if known:
            each = zip(source[:, None], relation[:, None], scores, strict=True)
            scores = torch.stack([with_known_rescored(model, *row) for row in each])
        else:
            scores[task.known.answers(source, relation)] = -torch.inf  # the model's graph may lack the held-out ones
            scores = without_known(index, source, relation, scores)
        parts.append(scores.masked_fill(~allowed, -torch.inf).topk(min(top, index.entities)))
    scores, ids = (torch.cat(side) for side in zip(*parts, strict=True))
    query, answers = scores.isfinite().nonzero()[:, 0], ids[scores.isfinite()]
    names = [task.graph.entities[i] for i in answers.tolist()]
    table = pd.DataFrame({"entity": names, "score": scores[scores.isfinite()].cpu().numpy()}, query.cpu().numpy())
    table = with_names(task.graph, table, "entity")
    if task.config.rerank:
        triples = forward_triples(torch.cat([queries[query], answers[:, None]], 1), len(task.graph.relations))
        table["probability"] = judged(task, task.reranked.over(task.informed), triples)[1].numpy()
    return table
