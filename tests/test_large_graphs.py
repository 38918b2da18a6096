"""The paths for large graphs, each against the plain one."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from conftest import assert_same_weights, tiny_task, train_tiny

from benchmarks import generated
from det import kg
from det.core.optim import Optimizer, RowAdamW
from det.kg.index import TripleIndex
from det.kg.models.softmax import NegativeSampler
from det.nn import SemanticOperator, semantic_search

close = torch.testing.assert_close


def test_row_updates_are_adamw_on_the_rows_with_a_gradient_and_leave_the_others():
    start = torch.randn(6, 4)
    ours, theirs = start.clone().requires_grad_(), start[:3].clone().requires_grad_()
    optimizers = RowAdamW([ours], 0.1, 0.5), torch.optim.AdamW([theirs], 0.1, (0.9, 0.99), weight_decay=0.5)
    for _ in range(5):
        weights = torch.randn(4, 4)
        for table, optimizer in zip((ours, theirs), optimizers, strict=True):
            optimizer.zero_grad()
            (F.embedding(torch.tensor([2, 0, 1, 2]), table, sparse=table is ours) * weights).sum().backward()
            optimizer.step()
    close(ours[:3], theirs)
    assert ours[3:].equal(start[3:])


def test_sparse_training_equals_dense_training_when_every_entity_is_in_every_step(tmp_path):
    sparse, dense = (train_tiny("kg", tmp_path / str(s), negatives=0, sparse_updates=s) for s in (True, False))
    close(sparse.task.model.state_dict(), dense.task.model.state_dict(), atol=1e-3, rtol=0)


def test_a_sparse_gradient_is_clipped_as_torch_clips_a_dense_one():
    sparse, dense = (tiny_task("kg", sparse_updates=s)[0] for s in (True, False))
    torch.manual_seed(0)
    Optimizer(sparse.model, sparse.config, 1, torch.float32).step(100 * sparse.model.loss(sparse.queries[:, None]), 0)
    torch.manual_seed(0)
    (100 * dense.model.loss(dense.queries[:, None])).backward()
    assert torch.nn.utils.clip_grad_norm_(dense.model.parameters(), 1.0) > 1
    close([p.grad.to_dense() for p in sparse.model.parameters()], [p.grad for p in dense.model.parameters()])


@pytest.mark.parametrize("count", [0, 1, 4, 10, 99])
def test_each_rival_is_drawn_with_its_stated_chance_and_found_in_its_place(count):
    index = TripleIndex(torch.tensor([(a, 0, b) for a in range(10) for b in range(a // 2)]), 10, 1)
    negatives, seen, stated = NegativeSampler(index, count), torch.zeros(10), torch.zeros(10)
    for _ in range(2000):
        drawn, chance = negatives.draw()
        seen[drawn] += 1 / 2000
        stated[drawn] = chance
    close(seen, stated, atol=0.04, rtol=0)
    place, present = negatives.find(torch.arange(10), drawn)
    assert drawn[place[present]].tolist() == sorted(drawn.tolist())


def test_the_index_finds_the_exact_neighbors_of_clustered_nodes_and_no_linked_ones():
    x = torch.randn(40, 32).repeat(25, 1) + 0.5 * torch.randn(1000, 32)
    operator, edge_index = SemanticOperator(32), torch.stack([torch.arange(1000), torch.arange(1000).roll(40)])
    exact, fast = (semantic_search(operator, x, edge_index, 4, *how) for how in ((), (32, True)))
    assert (exact[:, :, None] == fast[:, None]).any(2).float().mean() > 0.98
    assert not torch.isin((fast - torch.arange(1000)[:, None]) % 1000, torch.tensor([0, 40, 960])).any()


def test_an_index_that_lists_every_node_is_exact():
    x, operator, edge_index = torch.randn(100, 8), SemanticOperator(8), torch.randint(100, (2, 300))
    assert semantic_search(operator, x, edge_index, 3, 100, True).equal(semantic_search(operator, x, edge_index, 3))


def test_sampled_evaluation_gives_the_full_ranks_of_its_triples():
    (whole, graph), (sampled, _) = tiny_task("kg"), tiny_task("kg", ranked_triples=7)
    places = [graph.test.tolist().index(row) for row in sampled.ranked_triples("test").tolist()]
    assert sampled.ranks("test").equal(whole.ranks("test").view(2, -1)[:, places].flatten())
    assert sampled.evaluate("test")["queries"] == 14


def test_the_generated_graph_is_skewed_and_the_large_paths_learn_it_repeatably(tmp_path):
    graph = kg.load_graph(generated.write(tmp_path / "graph", 4000))
    assert list(graph.counts().values()) == [4000, 32, 20000, 5000, 5000]
    degree = np.bincount(graph.train[:, ::2].flatten())
    assert degree.max() > 10 * np.median(degree)
    large = {
        "sparse_updates": True,
        "quantized_search": True,
        "ranked_triples": 300,
        "path_length": 2,
        "path_edges": 32,
        "path_queries": 16,
        "width": 32,
        "epochs": 2,
        "negatives": 128,
        "device": "cpu",
        "progress": False,
    }
    run, again = (kg.train(graph, tmp_path / name, **large) for name in "ab")
    assert run.evaluate()["mrr"] > 10 * np.log(4000) / 4000
    assert_same_weights(run, again)
