"""Whether a model is any good: its score, with an interval and a baseline."""

from typing import Any

import pandas as pd
import torch
from torch import Tensor

from det.core.answers import interval
from det.errors import DetError, warn
from det.io.tables import Chosen, Source
from det.kg.asking import triples_of_one_kind, with_names
from det.kg.index import both_directions
from det.kg.ranking import filtered_ranks, rank_metrics
from det.kg.task import Exam, KGTask
from det.kg.ties import given_away
from det.store.runs import Run


def evaluate(
    run: Run[KGTask],
    split: str = "test",
    *,
    triples: Source | None = None,
    by: str | None = None,
    columns: Chosen = None,
) -> Any:
    """The metrics of a split or of your own `triples`, as a dict. With `by="relation"`, a DataFrame of them.

    `ci_low` and `ci_high` bound the MRR. `baseline` is the MRR of ranking by how often an entity answers the relation.
    `given_away` is the share of the triples that have their mirror, or an inverse relation's triple, in training.
    """
    if by not in (None, "relation"):
        raise DetError(f"'by' can only be 'relation', not '{by}'")
    task, graph = run.task, run.task.graph
    exam = task.exam(split) if triples is None else _own_exam(task, triples_of_one_kind(graph, triples, columns))
    ranks, baseline = exam.ranks().view(2, -1), frequency_ranks(exam).view(2, -1)
    rows = exam.queries.chunk(2)[0].cpu()
    easy = given_away(rows, exam.model.facts.index.triples().cpu(), graph.tied()).double()

    def metrics(chosen: Tensor) -> dict[str, float]:
        each = ranks[:, chosen].reciprocal().mean(0)  # a triple's two queries stay together
        spread = interval(lambda drawn: each[drawn].mean().item(), len(each))
        plain = {"baseline": baseline[:, chosen].reciprocal().mean().item(), "given_away": easy[chosen].mean().item()}
        return rank_metrics(ranks[:, chosen]) | spread | plain

    if by is None:
        return metrics(rows[:, 1] >= 0)
    asked = rows[:, 1].unique().tolist()
    table = pd.DataFrame({"relation": graph.relations[r]} | metrics(rows[:, 1] == r) for r in asked)
    table = table.sort_values("queries", ascending=False, kind="stable", ignore_index=True)
    return with_names(graph, table, "relation")


def _own_exam(task: KGTask, triples: Tensor) -> Exam:
    graph, queries = task.graph, both_directions(triples.unique(dim=0), len(task.graph.relations)).to(task.device)
    if seen := int(task.index.holds(*queries.unbind(1)).sum()) // 2:
        warn(f"{seen} of these triples are training triples; they inflate the scores")
    return Exam(task.model.ready(), queries, task.indexed(graph.every_fact(), triples))


def frequency_ranks(exam: Exam) -> Tensor:
    """The filtered ranks of the exam's queries, if entities are ranked by how often they answer the relation."""
    index = exam.model.facts.index
    cells, ones = torch.stack([index.relation, index.target]), torch.ones_like(index.target, dtype=torch.float)
    counts = torch.sparse_coo_tensor(cells, ones, (index.relations, index.entities), check_invariants=True).coalesce()
    return filtered_ranks(lambda _, asked: counts.index_select(0, asked).to_dense(), exam.queries, exam.known)
