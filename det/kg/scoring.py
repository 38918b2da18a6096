"""The probability that a triple is true."""

from copy import deepcopy

import pandas as pd
import torch
from torch import Tensor

from det.core.answers import with_others
from det.core.device import seeded
from det.io.tables import Chosen, Source
from det.kg.asking import numbered_triples, triples_of_one_kind
from det.kg.calibration import calibrate
from det.kg.known import hiding_each, holding_splits
from det.kg.models.reranker import Reranked
from det.kg.task import KGTask
from det.store.runs import Run


def score(
    run: Run[KGTask], triples: Source, negatives: Source | None = None, *, columns: Chosen = None
) -> pd.DataFrame:
    """The input's columns, then each triple's `score`, `probability` and `known`. An unknown name's row has none.

    The score is the mean log-probability of the tail and of the head, each as the answer given the rest. The
    probability is that of being true, where true and false triples are equally many: see docs/kg.md. `known` names the
    split that holds the fact, which then has probability 1. With `negatives`, the model is calibrated again on those.
    """
    task = run.task
    table, rows, asked = numbered_triples(task.graph, triples, columns)
    model = (
        task.reranked if negatives is None else _recalibrated(task, triples_of_one_kind(task.graph, negatives, columns))
    )
    scores, probabilities = judged(task, model.over(task.informed), asked.to(task.device))
    found = {"score": scores.numpy(), "probability": probabilities.numpy(), "known": holding_splits(task, asked)}
    given = with_others(table, pd.DataFrame(table.columns)).rename(columns={key: f"{key} (input)" for key in found})
    return given.join(pd.DataFrame(found, rows))


def judged(task: KGTask, model: Reranked, triples: Tensor) -> tuple[Tensor, Tensor]:
    """Each triple's score and probability."""
    scores, odds = torch.empty(2, len(triples), device=task.device)
    for hiding, places in hiding_each(model, triples):
        scores[places], odds[places] = hiding.judged(triples[places])
    return scores.double().cpu(), odds.double().sigmoid().masked_fill(task.known.holds(*triples.unbind(1)), 1).cpu()


def _recalibrated(task: KGTask, negatives: Tensor) -> Reranked:
    model = task.reranked.on(task.reranked.facts)
    model.judge = deepcopy(model.judge)
    with seeded(task.device, task.config.seed):
        calibrate(model, task.lesson_triples(), negatives.to(task.device))
    return model
