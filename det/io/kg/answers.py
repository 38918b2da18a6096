"""Asking a trained model about entities by name."""

import pandas as pd
import torch
from torch import Tensor

from det.core.errors import DetError
from det.core.runs import Run
from det.io.answers import Names, check_top, neighbor_table
from det.io.kg.reading import HEADINGS
from det.io.tables import Layout, Source, read_table
from det.kg.task import KGTask


def predict(
    run: Run[KGTask],
    queries: Source | None = None,
    *,
    head: str | None = None,
    relation: str | None = None,
    tail: str | None = None,
    top: int = 10,
    known: bool = False,
) -> pd.DataFrame:
    """The `top` answers to (head, relation, ?) or (?, relation, tail), best first, as `entity` and `score`.

    Or give `queries`, a table of such rows with the asked end empty or `?`. The result then starts with their
    `head`, `relation` and `tail`. Answers that any split holds are left out, unless `known`.
    """
    check_top(top)
    task = run.task
    entities, relations = Names(task.graph.entities, "entity"), Names(task.graph.relations, "relation")

    def numbered(head: str | None, relation: str | None, tail: str | None) -> tuple[int, int]:
        ends = [end for end in (head, tail) if end not in (None, "", "?")]
        if len(ends) != 1 or not relation:
            raise DetError("a query needs a relation, and either a head or a tail")
        return entities[str(ends[0])], relations[relation] + (0 if ends[0] == head else len(task.graph.relations))

    if queries is None:
        return _answers(task, torch.tensor([numbered(head, relation, tail)]), top, known).reset_index(drop=True)
    if (head, relation, tail) != (None, None, None):
        raise DetError("give either one query or a table of them")
    table = read_table(queries, Layout(HEADINGS, needed=2, bare=True))
    asked, ids = pd.DataFrame(table.columns).reindex(columns=list(HEADINGS), fill_value=""), []
    for row, query in enumerate(asked.to_numpy()):
        try:
            ids.append(numbered(*query))
        except DetError as error:
            raise table.error(row, str(error)) from None
    return asked.join(_answers(task, torch.tensor(ids), top, known), how="inner").reset_index(drop=True)


def neighbors(run: Run[KGTask], entity: str, top: int = 10) -> pd.DataFrame:
    """An entity's neighbours in training triples, and those that the model fetched, as `node`, `kind` and `score`."""
    model, index, names = run.task.model, run.task.index, run.task.graph.entities
    centre = Names(names, "entity")[entity]
    linked = index.target[index.source == centre]
    model.cache_states()
    return neighbor_table(model.operator, model.keys(), names, centre, linked, model.semantic_ids[centre], top)


def embeddings(run: Run[KGTask]) -> pd.DataFrame:
    """Each entity's embedding, indexed by its name."""
    task = run.task
    values = task.model.entities.weight[: task.model.unknown].detach().cpu().numpy()
    return pd.DataFrame(values, pd.Index(task.graph.entities, name="entity"), copy=True)


@torch.no_grad()
def _answers(task: KGTask, queries: Tensor, top: int, known: bool) -> pd.DataFrame:
    """The answers to rows (source, relation), indexed by the row's position."""
    task.model.eval().cache_states()
    parts = []
    for batch in queries.to(task.device).split(64):
        scores = task.model(*batch.unbind(1))
        if not known:
            scores[task.known.answers(*batch.unbind(1))] = -torch.inf
        parts.append(scores.topk(min(top, task.index.entities)))
    scores, ids = (torch.cat(side).cpu() for side in zip(*parts, strict=True))
    left = scores.isfinite()
    names = [task.graph.entities[i] for i in ids[left].tolist()]
    return pd.DataFrame({"entity": names, "score": scores[left].numpy()}, left.nonzero()[:, 0].numpy())
