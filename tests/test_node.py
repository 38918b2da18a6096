"""Node classification: its data, what training may see, and what a prediction may depend on."""

import pytest
import torch
from conftest import TINY, assert_same_weights, random_data, tiny_task
from torch_geometric.data import Data
from torch_geometric.transforms import ToDense

from det import DetError, node
from det.node.config import NodeConfig
from det.node.datasets import load_graph
from det.node.model import Hops
from det.node.task import NodeTask
from det.paper.recording.node import extract, scored
from det.paper.tuning import tune_and_train

MODELS = ["det", "gcn", "graphsage", "gat"]


def predictions(data, **settings):
    task = NodeTask(load_graph(data), NodeConfig.of(TINY | settings))
    if task.search_every:
        task.search()
    return task.predict()


@pytest.mark.parametrize("model", MODELS)
def test_renumbering_nodes_leaves_predictions_unchanged(model):
    data, order = random_data(), torch.randperm(40)
    renumbered = Data(x=data.x[order], edge_index=order.argsort()[data.edge_index], y=data.y[order])
    torch.testing.assert_close(predictions(renumbered, model=model), predictions(data, model=model)[order])


def test_without_edges_a_rewired_graph_gives_the_same_predictions():
    data, rewired = random_data(), random_data()
    rewired.edge_index = torch.randint(40, (2, 90))
    assert not torch.allclose(predictions(data), predictions(rewired))
    torch.testing.assert_close(predictions(data, edges=False), predictions(rewired, edges=False))


def test_sparse_and_dense_features_give_the_same_predictions(monkeypatch):
    data = random_data()
    data.x = data.x.relu()
    data.x[3] = data.x[-1] = 0
    dense = predictions(data)
    monkeypatch.setattr("det.node.model._DENSE", 1.0)
    torch.testing.assert_close(predictions(data), dense)


@pytest.mark.parametrize("model", MODELS)
def test_permuting_the_test_labels_gives_the_same_weights(model, tmp_path):
    data, other, settings = random_data(), random_data(), TINY | {"model": model, "progress": False}
    test = load_graph(data).splits == 2
    other.y[test] = data.y[test].roll(1)
    assert not other.y.equal(data.y)
    assert_same_weights(node.train(data, tmp_path / "a", **settings), node.train(other, tmp_path / "b", **settings))


@pytest.mark.parametrize("edges", [[[], []], [[0, 1], [1, 2]], torch.combinations(torch.arange(5)).T.tolist()])
@pytest.mark.parametrize("x", [None, torch.arange(5.0)])
def test_lone_nodes_and_too_few_remote_ones_give_finite_scores(edges, x, tmp_path):
    data = Data(x=x, edge_index=torch.tensor(edges), y=torch.tensor([0, 1, 0, 1, 1]), num_nodes=5)
    scores = node.train(
        data, tmp_path, progress=False, **TINY | {"semantic_neighbors": 8, "neighbors": 2}
    ).task.predict()
    assert scores.shape == (5, 2)
    assert scores.isfinite().all()


def test_the_split_is_60_20_20_of_the_labelled_nodes_and_follows_the_seed():
    data = random_data(nodes=110)
    data.y[:10] = -1
    splits = load_graph(data, seed=1).splits
    assert (splits + 1).bincount().tolist() == [10, 60, 20, 20]
    assert (splits[:10] == -1).all()
    assert splits.equal(load_graph(data, seed=1).splits)
    assert not splits.equal(load_graph(data, seed=2).splits)


def test_a_datas_own_masks_are_kept():
    data, part = random_data(), torch.arange(40) % 4
    data.train_mask, data.val_mask, data.test_mask = part == 0, part == 1, part == 2
    assert load_graph(data).splits.tolist() == [0, 1, 2, -1] * 10
    data.test_mask = part != 1
    with pytest.raises(DetError, match="test_mask"):
        load_graph(data)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("y", None),
        ("y", torch.rand(40)),
        ("x", torch.full((40, 2), torch.nan)),
        ("edge_index", torch.tensor([[0], [40]])),
        ("edge_index", torch.zeros(60, 2)),
        ("y", torch.zeros(20, 2)),
        ("x", torch.zeros(40, 2, 3)),
        ("train_mask", torch.arange(10)),
        ("mask", torch.arange(40) < 30),
    ],
)
def test_bad_data_is_named(key, value):
    data = random_data()
    setattr(data, key, value)
    with pytest.raises(DetError, match=f"`{key}`"):
        load_graph(data)


@pytest.mark.parametrize(
    ("given", "sizes"),
    [
        ({"train_mask": range(70), "test_mask": range(70, 100)}, [56, 14, 30]),
        ({"train_mask": range(50), "val_mask": range(50, 70)}, [50, 20, 30]),
        ({"train_mask": range(80), "valid_mask": range(80, 100)}, [64, 20, 16]),
        ({"train_mask": range(20)}, [20, 40, 40]),
        ({"test_mask": range(50)}, [40, 10, 50]),
    ],
)
def test_masks_hold_and_the_other_splits_are_drawn(given, sizes):
    data = random_data(nodes=100)
    data.update({key: torch.isin(torch.arange(100), torch.tensor(nodes)) for key, nodes in given.items()})
    splits = load_graph(data).splits
    assert splits.bincount().tolist() == sizes
    assert "test_mask" not in data or (splits == 2).equal(data.test_mask)
    assert "train_mask" not in data or data.train_mask[splits == 0].all()


def test_a_dense_adjacency_is_the_same_graph():
    assert (
        load_graph(ToDense()(random_data().coalesce())).stored().sha256() == load_graph(random_data()).stored().sha256()
    )


def test_twins_share_a_split_and_a_new_node_moves_few():
    data = random_data(nodes=100, edges=400)
    data.edge_index = load_graph(data).edge_index  # a self-loop would link a node to its twin
    twins = Data(
        data.x.repeat(2, 1),
        torch.cat([data.edge_index + torch.tensor([[a], [b]]) for a in (0, 100) for b in (0, 100)], 1),
        y=data.y.repeat(2),
    )
    assert torch.equal(*load_graph(twins).splits.view(2, 100)[:, load_graph(data).edge_index[0]])
    fewer = data.subgraph(torch.arange(99))
    assert (load_graph(fewer).splits != load_graph(data).splits[:99]).sum() <= 3


def test_sampling_keeps_at_most_so_many_true_edges_into_each_node():
    task, graph = tiny_task("node", neighbors=2)
    edges, samples = {tuple(edge) for edge in graph.edge_index.T.tolist()}, [task.batches()[0] for _ in range(60)]
    assert samples[0][1].bincount(minlength=40).equal(graph.edge_index[0].bincount(minlength=40).clamp(max=2))
    assert {tuple(edge) for sample in samples for edge in sample.T.tolist()} == edges


def test_tuning_picks_by_validation_accuracy_and_records_true_neighbors(tmp_path):
    candidates = [{"lr": 1e-9, "embedding_lr": 1e-9}, {"lr": 0.02}]
    runs, trials = tune_and_train("KarateClub", tmp_path, TINY | {"epochs": 40}, candidates, [0, 1, 2], 2)
    assert trials[0]["valid_accuracy"] < trials[1]["valid_accuracy"]
    assert [(run.info["settings"]["lr"], run.info["settings"]["seed"]) for run in runs] == [(0.02, s) for s in range(3)]
    assert scored(runs[0])["metrics"]["test"] == runs[0].evaluate("test")
    edges = runs[0].task.edge_index.T.tolist()
    for centre, entry in extract(runs[0])["nodes"].items():
        assert all(other == int(centre) or [int(centre), other] in edges for other in entry["structural"]["nodes"])
        assert not any([int(centre), other] in edges for other in entry["semantic"]["nodes"])


def test_hop_tokens_against_dense_powers_of_the_normalised_adjacency():
    graph, x = load_graph(random_data()), torch.randn(40, 5)
    hops = Hops(graph, 2, 5, torch.device("cpu"))
    for parameter in hops.parameters():
        torch.nn.init.normal_(parameter)
    linked = torch.eye(40).index_put(tuple(graph.edge_index), torch.tensor(1.0))
    step = linked / (linked.sum(0) * linked.sum(1, keepdim=True)).sqrt()
    tokens = torch.stack([x, step @ x, step @ step @ x], 1)
    weights = (tokens @ hops.key + hops.bias.T).softmax(1)
    torch.testing.assert_close(hops(x), torch.einsum("nk,nkd->nd", weights, tokens))


@pytest.mark.parametrize("graph", ["like nodes", "unlike nodes that tell the class", "noise"])
def test_hops_are_chosen_on_validation_data(graph, tmp_path):
    y, draw = torch.arange(600) % 3, torch.randint(200, (600, 8))
    offset = {"like nodes": 0, "unlike nodes that tell the class": 1, "noise": torch.randint_like(draw, 3)}[graph]
    x = torch.eye(3)[y] * (2 if graph == "noise" else 0.5) + torch.randn(600, 3)
    edges = torch.stack([torch.arange(600).repeat_interleave(8), (3 * draw + (y[:, None] + offset) % 3).flatten()])
    run = node.train(Data(x, edges, y=y), tmp_path, progress=False, width=16, epochs=30)
    scores = {trial["settings"]["hops"]: trial["valid"] for trial in run.info["trials"]}
    assert scores.keys() == {0, 2}
    assert node.load_run(tmp_path).evaluate("valid")["accuracy"] == scores[run.task.config.hops] == max(scores.values())
