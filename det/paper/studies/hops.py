"""Table 1: how often an entity occurs as the k-hop neighbour of others."""

import torch

from det.kg import KnowledgeGraph


def hop_frequencies(graph: KnowledgeGraph, hops: int = 5) -> dict[str, float]:
    """For each k: the directed k-step walks over training triples, divided by the entities at which any ends."""
    head, _, tail = graph.train.unbind(1)
    walks, frequencies = torch.ones(len(graph.entities), dtype=torch.float64), {}
    for k in range(1, hops + 1):
        walks = torch.zeros_like(walks).index_add(0, tail, walks[head])
        frequencies[f"{k}-hop"] = (walks.sum() / walks.count_nonzero().clamp(min=1)).item()
    return frequencies
