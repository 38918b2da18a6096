"""The layers under torch_geometric's conventions."""

import pytest
import torch
from conftest import random_data
from torch_geometric.data import Batch
from torch_geometric.nn import Sequential
from torch_geometric.transforms import ToSparseTensor

from det.nn import DETBlock, DETConv, L1Operator, SemanticEncoder, StructuralEncoder

close = torch.testing.assert_close


@pytest.mark.parametrize(
    "make",
    [
        lambda: DETConv(6, 8),
        lambda: DETBlock(8),
        lambda: StructuralEncoder(8),
        lambda: SemanticEncoder(8, 1, L1Operator(8)),
    ],
)
def test_reset_parameters_forgets_everything(make):
    used, new = make(), make()
    for parameter in used.parameters():
        parameter.data.fill_(7)
    for layer in (used, new):
        torch.manual_seed(0)
        layer.reset_parameters()
    close(used.state_dict(), new.state_dict())
    assert all(parameter.abs().max() < 7 for parameter in used.parameters())


def test_the_layer_is_a_block_over_self_loops_and_remote_nodes():
    conv, data = DETConv(6, 8), random_data()
    found = conv.search(data.x, data.edge_index)
    linked = {frozenset(edge) for edge in data.edge_index.T.tolist()}
    assert found[1].bincount().tolist() == [4] * 40
    assert not any(a == b or {a, b} in linked for a, b in found.T.tolist())
    edges = torch.cat([data.edge_index[:, data.edge_index.diff(dim=0)[0] != 0], torch.arange(40).expand(2, -1)], 1)
    expected = conv.block(x=conv.lin(data.x), edge_index=edges, semantic_index=found)
    close(Sequential("x, edge_index", [(conv, "x, edge_index -> x")])(data.x, data.edge_index), expected)
    close(conv(data.x, data.edge_index, semantic_index=found), expected)


def test_a_graph_in_a_batch_is_blind_to_the_others():
    conv, graphs = DETConv(6, 8), [random_data(5, 6), random_data(9, 12)]
    alone, both = (conv(b.x, b.edge_index, b.batch) for b in map(Batch.from_data_list, (graphs[:1], graphs)))
    close(both[:5], alone)


@pytest.mark.filterwarnings("ignore:Sparse")
def test_a_sparse_adjacency_gives_what_its_edges_give():
    conv, data = DETConv(6, 8), random_data().coalesce()
    close(conv(data.x, ToSparseTensor()(data.clone()).adj_t), conv(data.x, data.edge_index))


@pytest.mark.parametrize("batch", [None, torch.arange(40) // 25])
def test_attention_weights_come_with_their_edges_and_sum_to_one(batch):
    conv, data = DETConv(6, 8), random_data()
    out, (edges, weights) = conv(data.x, data.edge_index, batch, return_attention_weights=True)
    close(out, conv(data.x, data.edge_index, batch))
    close(torch.zeros(40).index_add(0, edges[1], weights[:, 0]), torch.ones(40))


def test_a_mini_batch_has_the_outputs_of_the_whole_graph():
    conv, data, nodes = DETConv(6, 8), random_data(200, 300), torch.tensor([7, 199, 3])
    found = conv.search(data.x, data.edge_index)
    n_id, edges, semantic = conv.subgraph(nodes, data.edge_index, found)
    assert len(n_id) < 100
    close(conv(data.x[n_id], edges, semantic_index=semantic)[:3], conv(data.x, data.edge_index)[nodes])
    with pytest.raises(ValueError, match="subgraph"):
        conv(data.x[n_id], edges, semantic_index=found)
    with pytest.warns(UserWarning, match="mini-batch"):
        conv(data.x[n_id], edges)


def test_a_block_says_which_neighbors_it_lacks():
    with pytest.raises(ValueError, match="needs a semantic_index"):
        DETBlock(8)(torch.randn(40, 8), random_data().edge_index, None)


@pytest.mark.parametrize("weights", [False, True])
def test_an_unsorted_batch_gives_each_node_its_own_row(weights):
    conv, order = DETConv(6, 8), torch.randperm(14)
    both = Batch.from_data_list([random_data(5, 6), random_data(9, 12)])
    out = conv(both.x[order], order.argsort()[both.edge_index], both.batch[order], return_attention_weights=weights)
    close(out[0] if weights else out, conv(both.x, both.edge_index, both.batch)[order])


def test_a_semantic_index_is_used_beside_a_batch():
    conv, data = DETConv(6, 8), random_data()
    found = conv.search(data.x, data.edge_index)
    close(conv(data.x, data.edge_index, torch.arange(40) // 25, found), conv(data.x, data.edge_index))


def test_typed_edges_by_hand():
    conv, data, kinds = DETConv(6, 8, heads=1, num_relations=3), random_data(), torch.randint(3, (60,))
    first, x = conv.block.first, conv.lin(data.x)
    normed, sums = torch.nn.functional.layer_norm(x, [8]), []
    for node in range(40):
        edges = data.edge_index[1] == node
        others = normed[[*data.edge_index[0, edges].tolist(), node]]
        scale, shift = torch.cat([conv.relations(kinds[edges]), torch.zeros(1, 16)]).chunk(2, 1)
        weights = ((first.key(others) + shift) @ first.query(normed[node]) / 8**0.5).softmax(0)
        sums.append(weights @ (first.value(others) * (1 + scale) + shift))
    found = conv.search(data.x, data.edge_index, kinds)
    expected = conv.block.second(first.feed_forward(x + first.out(torch.stack(sums))), found)
    close(conv(data.x, data.edge_index, edge_type=kinds), expected)


def test_one_hot_attributes_are_types_and_sizes_may_be_lazy():
    typed, lazy, data = DETConv(6, 8, num_relations=3), DETConv(-1, 8, edge_dim=-1), random_data()
    kinds = torch.randint(3, (60,))
    lazy.reset_parameters()
    lazy(data.x, data.edge_index, edge_attr=torch.eye(3)[kinds])
    edge_lin = {"edge_lin.weight": typed.relations.weight.T, "edge_lin.bias": torch.zeros(16)}
    lazy.load_state_dict(typed.state_dict() | edge_lin, strict=False)
    close(lazy(data.x, data.edge_index, edge_attr=torch.eye(3)[kinds]), typed(data.x, data.edge_index, edge_type=kinds))


def test_a_mini_batch_of_a_typed_graph():
    conv, data, nodes = DETConv(6, 8, num_relations=3), random_data(200, 300), torch.tensor([7, 199, 3])
    kinds = torch.randint(3, (300,))
    part = conv.subgraph(nodes, data.edge_index, conv.search(data.x, data.edge_index, kinds))
    options = {"semantic_index": part.semantic_index, "edge_type": kinds[part.edge_mask(data.edge_index)]}
    close(
        conv(data.x[part.n_id], part.edge_index, **options)[:3], conv(data.x, data.edge_index, edge_type=kinds)[nodes]
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, edges: DETConv((6, 6), 8), "bipartite"),
        (lambda x, edges: DETConv(6, 8)((x, x), edges), "bipartite"),
        (lambda x, edges: DETConv(6, 8)(x, edges, edge_type=edges[0]), "num_relations"),
        (lambda x, edges: DETConv(6, 8, num_relations=40)(x, edges, edges[0]), "the keyword edge_type"),
        (lambda x, edges: DETConv(6, 8)(x, edges, edges[0]), "by keyword"),
        (lambda x, edges: DETConv(6, 8, edge_dim=6)(x, edges, edge_attr=x), "a row for each of its edges"),
    ],
)
def test_what_the_layer_cannot_take_is_one_clear_error(call, message):
    with pytest.raises(ValueError, match=message):
        call(random_data().x, random_data().edge_index)
