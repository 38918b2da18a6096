"""Why a model gives an answer: how far its score falls when each piece of evidence is taken away."""

import pandas as pd
import torch

from det.core.answers import check_top
from det.kg.asking import lookups
from det.kg.models.base import Evidence
from det.kg.spelling import Spelling
from det.kg.task import KGTask
from det.store.runs import Run


def explain(run: Run[KGTask], head: str, relation: str, tail: str, top: int = 20) -> pd.DataFrame:
    """The evidence for `tail` as the answer to (head, relation, ?), the weightiest first.

    `kind` is `edge`, `semantic`, `path` or `text`. The `effect` is the fall in the answer's score without that
    `evidence`. Pieces that back each other up have small effects, as each is taken away alone.
    """
    check_top(top)
    entities, relations = lookups(run.task.graph)
    return evidence(run.task, entities[head], relations[relation], entities[tail]).head(top).reset_index(drop=True)


@torch.no_grad()
def evidence(task: KGTask, source: int, relation: int, answer: int) -> pd.DataFrame:
    """`explain` by numbers. The relation may be a reciprocal."""
    query = torch.tensor([source, relation, answer], device=task.device)
    table = pd.DataFrame(task.model.ready().evidence(query, Spelling(task.graph)), columns=list(Evidence._fields))
    return table.sort_values("effect", ascending=False, kind="stable")
