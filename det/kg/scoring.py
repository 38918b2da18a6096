"""The probability that a triple is true, calibrated on validation data."""

import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from det.core.answers import with_others
from det.core.data import fixed_sample
from det.io.tables import Chosen, Source
from det.kg.asking import numbered_triples, scored_chunks
from det.kg.index import both_directions
from det.kg.task import KGTask
from det.store.runs import Run

_CALIBRATION = 2000  # the most true triples, and the most false ones, that are scored for it


def score(
    run: Run[KGTask], triples: Source, negatives: Source | None = None, *, columns: Chosen = None
) -> pd.DataFrame:
    """The input's columns, then each triple's `score` and `probability`. A row with an unknown name has neither.

    The score is the mean log-probability of the tail and of the head, each as the answer given the rest. The
    probability is that of being true, where true validation triples and false ones are equally many. The false ones
    are `negatives` or, failing that, validation triples with one end swapped for another that the relation has.
    """
    task = run.task
    table, rows, asked = numbered_triples(task.graph, triples, columns)
    true = task.graph.valid[fixed_sample(len(task.graph.valid), _CALIBRATION)]
    false = _corrupted(task, true) if negatives is None else numbered_triples(task.graph, negatives, columns)[2]
    false = false[fixed_sample(len(false), _CALIBRATION)]
    everything, labels = torch.cat([true, false, asked]), torch.arange(len(true) + len(false)) < len(true)
    features = _features(task, everything)
    found = {"score": features[len(labels) :, :2].mean(1), "probability": _fit(features, everything[:, 1], labels)}
    given = with_others(table, pd.DataFrame(table.columns)).rename(columns={key: f"{key} (input)" for key in found})
    return given.join(pd.DataFrame({key: values.numpy() for key, values in found.items()}, rows))


def _features(task: KGTask, triples: Tensor) -> Tensor:
    """For each direction: the log-probability among the answers that training lacks, and how many it has."""
    parts = []
    for batch, scores in scored_chunks(task, both_directions(triples, len(task.graph.relations))):
        source, relation, answer = batch.unbind(1)
        own = scores.gather(1, answer[:, None])
        scores[task.index.answers(source, relation)] = -torch.inf
        chance = own[:, 0] - scores.scatter_(1, answer[:, None], own).logsumexp(1)
        parts.append(torch.stack([chance, task.index.answer_range(source, relation)[1].log1p()], 1).cpu())
    return torch.stack(torch.cat(parts).chunk(2), 2).flatten(1).double()


def _fit(features: Tensor, relation: Tensor, labels: Tensor) -> Tensor:
    """The probabilities of the rows after the labelled ones, by a logistic regression with balanced classes.

    Each relation has its own weights and bias, which a penalty draws to those that all relations share.
    """
    known, (relations, relation) = len(labels), relation.unique(return_inverse=True)
    x = (features - features[:known].mean(0)) / (2 * features[:known].std(0) + 1e-3)
    x = F.pad(x, (0, 1), value=1)
    shared, own = (x.new_zeros(rows, x.size(1), requires_grad=True) for rows in (1, len(relations)))
    optimizer = torch.optim.LBFGS([shared, own], max_iter=200, line_search_fn="strong_wolfe")
    balance = known / 2 / labels.long().bincount()[labels.long()]

    def loss() -> Tensor:
        optimizer.zero_grad()
        logits = (x[:known] * (shared + own[relation[:known]])).sum(1)
        total = F.binary_cross_entropy_with_logits(logits, labels.double(), balance.double(), reduction="sum")
        total = total + own.square().sum() / 2 + shared.square().sum() / 72
        total.backward()
        return total

    optimizer.step(loss)
    return (x[known:] * (shared + own[relation[known:]])).sum(1).sigmoid().detach()


def _corrupted(task: KGTask, true: Tensor) -> Tensor:
    """Each of `true`, with one end swapped for that of a training triple of its relation, or else for any entity."""
    graph, draws = task.graph, torch.Generator().manual_seed(0)
    known = {*map(tuple, torch.cat([graph.train, graph.valid]).tolist())}
    ends = {r: graph.train[graph.train[:, 1] == r] for r in true[:, 1].unique().tolist()}
    false = []
    for number, triple in enumerate(true.tolist()):
        side = 2 * (number % 2)
        for pool in (ends[triple[1]][:, side], torch.arange(len(graph.entities))):
            tries = pool[torch.randint(len(pool), (20,), generator=draws)].tolist() if len(pool) else []
            if swapped := [s for e in tries if (s := (*triple[:side], e, *triple[side + 1 :])) not in known]:
                false.append(swapped[0])
                break
    return torch.tensor(false)
