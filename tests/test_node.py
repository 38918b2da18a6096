"""Node classification: its data, what training may see, and what a prediction may depend on."""

import pytest
import torch
from conftest import TINY, assert_same_weights, random_data, tiny_task
from torch_geometric.data import Data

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
    ],
)
def test_bad_data_is_named(key, value):
    data = random_data()
    setattr(data, key, value)
    with pytest.raises(DetError, match=f"`{key}`"):
        load_graph(data)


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


def test_semantic_dropout_takes_all_of_a_nodes_neighbors_and_only_in_training():
    task, _ = tiny_task("node", semantic_dropout=0.5)
    task.search()
    own, fetched = torch.arange(40)[:, None], task.model.semantic_ids
    trained, tested = (task.model.train(on).neighborhoods(task.edge_index)[1][0].view(40, -1) for on in (True, False))
    dropped = (trained == own).all(1)
    assert tested.equal(fetched)
    assert 10 < dropped.sum() < 30
    assert trained[~dropped].equal(fetched[~dropped])


@pytest.mark.parametrize(("step", "hops"), [(3, 2), (1, 0)])
def test_features_are_averaged_only_where_edges_join_like_nodes(step, hops):
    nodes = torch.arange(300)
    data = Data(x=torch.randn(300, 4), edge_index=torch.stack([nodes, (nodes + step) % 300]), y=nodes % 3)
    assert node.run.new_task(load_graph(data), {}).config.hops == hops
