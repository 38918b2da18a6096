"""How much of the exact top T (Equation 6) a fast search finds, and what the paths for large graphs cost in MRR."""

from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks.measuring import QUICK, Row
from det import kg
from det.core.data import fixed_sample
from det.kg.config import defaults_by_size
from det.kg.task import KGTask
from det.nn.functional import normalize

CENTRES = 500


def fast_paths(scratch: Path) -> Iterator[Row]:
    large = {key: defaults_by_size({"entities": 10**6})[key] for key in ("quantized_search", "shortlist")}
    large["sparse_updates"] = True
    plain = kg.train("WN18RR", scratch / "plain", **QUICK)
    fast = kg.train("WN18RR", scratch / "fast", **QUICK | large)
    ours, baseline = (run.evaluate("valid")["mrr"] for run in (fast, plain))
    yield Row("large-paths-accuracy", ours, baseline, ours / baseline, "MRR")
    yield recall("search-recall", fast.task)
    yield recall("search-recall-unquantized", plain.task)


@torch.no_grad()
def recall(name: str, task: KGTask) -> Row:
    """Search as the task does, and compare a sample of entities with a brute-force search."""
    task.search()
    model, everyone = task.model.det, torch.arange(task.index.entities, device=task.device)
    assert model.operator is not None
    x, found, top = normalize(model.keys()), 0, task.config.semantic_neighbors
    for centre in fixed_sample(len(x), CENTRES).to(task.device):
        scores = torch.cat([model.operator.score(x[centre, None], part).flatten() for part in x.split(4096)])
        exact = scores.masked_fill(~model.adjacency.remote(centre, everyone), -torch.inf).topk(top).indices
        found += int(torch.isin(exact, model.semantic_ids[centre]).sum())
    return Row(name, found, CENTRES * top, found / (CENTRES * top), "neighbours")
