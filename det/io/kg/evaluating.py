"""Whether a model is any good: its score, with an interval and a baseline."""

from typing import Any

import pandas as pd
import torch
from torch import Tensor

from det.core.errors import DetError, warn
from det.core.runs import Run
from det.io.answers import interval
from det.io.kg.asking import numbered_triples, with_names
from det.io.tables import Chosen, Source
from det.kg.index import TripleIndex, both_directions
from det.kg.ranking import filtered_ranks, rank_metrics
from det.kg.task import KGTask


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
    """
    if by not in (None, "relation"):
        raise DetError(f"'by' can only be 'relation', not '{by}'")
    task, graph, known = run.task, run.task.graph, run.task.known
    if triples is None:
        rows, ranks = task.ranked_triples(split), task.ranks(split)
    else:
        rows = numbered_triples(graph, triples, columns)[2].unique(dim=0)
        if seen := len(graph.train.unique(dim=0)) + len(rows) - len(torch.cat([graph.train, rows]).unique(dim=0)):
            warn(f"{seen} of these triples are training triples; they inflate the scores")
        everything = torch.cat([graph.train, graph.valid, graph.test, rows]).to(task.device)
        known = TripleIndex(everything, len(graph.entities), len(graph.relations))
        task.model.eval().cache_states()
        ranks = filtered_ranks(task.model, both_directions(rows, len(graph.relations)).to(task.device), known)
    new_facts = graph.extras.get("new_facts") if triples is None and split == "test" else None
    ranks, baseline = ranks.view(2, -1), frequency_ranks(task, rows, known, new_facts).view(2, -1)

    def metrics(chosen: Tensor) -> dict[str, float]:
        each = ranks[:, chosen].reciprocal().mean(0)  # a triple's two queries stay together
        spread = interval(lambda drawn: each[drawn].mean().item(), len(each))
        return rank_metrics(ranks[:, chosen]) | spread | {"baseline": baseline[:, chosen].reciprocal().mean().item()}

    if by is None:
        return metrics(rows[:, 1] >= 0)
    asked = rows[:, 1].unique().tolist()
    table = pd.DataFrame({"relation": graph.relations[r]} | metrics(rows[:, 1] == r) for r in asked)
    table = table.sort_values("queries", ascending=False, kind="stable", ignore_index=True)
    return with_names(graph, table, "relation")


def frequency_ranks(task: KGTask, triples: Tensor, known: TripleIndex, new_facts: Tensor | None = None) -> Tensor:
    """The filtered ranks of `triples`, if entities are ranked by how often they answer the relation.

    An inductive test is counted on its `new_facts`, and ranked among the entities of that graph.
    """
    facts, outside = task.graph.train, torch.zeros(task.index.entities, device=task.device)
    if new_facts is not None:
        facts = new_facts
        outside.fill_(1)[torch.cat([facts, task.graph.test])[:, ::2]] = 0
    _, relation, answer = both_directions(facts, len(task.graph.relations)).to(task.device).T
    shape = task.index.relations, task.index.entities
    counts = torch.sparse_coo_tensor(
        torch.stack([relation, answer]), torch.ones_like(answer).float(), shape, check_invariants=True
    ).coalesce()
    queries = both_directions(triples, len(task.graph.relations)).to(task.device)
    return filtered_ranks(lambda _, asked: counts.index_select(0, asked).to_dense() - outside, queries, known)
