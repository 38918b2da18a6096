"""Why a model gives an answer: how far its score falls when each piece of evidence is taken away."""

import pandas as pd
import torch

from det.core.answers import check_top
from det.errors import tell
from det.kg.asking import lookups
from det.kg.graph import KnowledgeGraph
from det.kg.known import hiding_each
from det.kg.models.base import Evidence, KGModel
from det.kg.spelling import Spelling
from det.kg.task import KGTask
from det.store.runs import Run

_NO_EFFECT = 1e-3  # a tenth of a percent of the answer's odds


def explain(run: Run[KGTask], head: str, relation: str, tail: str, top: int = 20) -> pd.DataFrame:
    """The evidence for `tail` as the answer to (head, relation, ?), the weightiest first.

    The `effect` is the fall in the answer's score without that `evidence`, and what has none is left out. Pieces that
    back each other up have small effects, as each is taken away alone. docs/kg.md lists each `kind`.
    """
    check_top(top)
    entities, relations = lookups(run.task.graph)
    det, source = run.task.informed.det, entities[head]
    if det and (edges := int(det.facts.index.degree[source])) > det.config.neighbors:
        tell(f"DET reads {det.config.neighbors} of the {edges} edges of '{head}', so only those can be its evidence")
    found = evidence(run.task.answering, run.task.graph, source, relations[relation], entities[tail])
    return found[found["effect"].abs() >= _NO_EFFECT].head(top).reset_index(drop=True)


@torch.no_grad()
def evidence(model: KGModel, graph: KnowledgeGraph, source: int, relation: int, answer: int) -> pd.DataFrame:
    """All that was weighed, by numbers. The relation may be a reciprocal. A known fact is no evidence for itself."""
    query = model.facts.index.source.new_tensor([source, relation, answer])
    ((hiding, _),) = hiding_each(model, query[None])
    table = pd.DataFrame(hiding.evidence(query, Spelling(graph)), columns=list(Evidence._fields))
    return table.astype({"effect": float}).sort_values("effect", ascending=False, kind="stable")
