"""What a training step may see, and what its loss is."""

from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from conftest import DET, assert_same_weights, random_kg, tiny_task

from det import kg
from det.kg.describe import describe
from det.paper.recording.control import random_neighbors
from det.paper.recording.kg import extract, scored

PLAIN = dict.fromkeys(["dropout", "neighbor_dropout", "source_dropout", "embedding_dropout", "answer_dropout"], 0)


def test_other_test_triples_give_the_same_neighbors_and_weights(tmp_path):
    graph = random_kg()
    swapped = replace(graph, test=random_kg(seed=1).test)
    settings = DET | {"validate_every": 4, "masked_answers": 8, "progress": False}
    assert_same_weights(kg.train(graph, tmp_path / "a", **settings), kg.train(swapped, tmp_path / "b", **settings))


def test_random_triples_score_at_chance(tmp_path):
    graph = random_kg(entities=100, relations=2, count=1200, held_out=300)
    run = kg.train(
        graph,
        tmp_path / "run",
        progress=False,
        **DET | PLAIN | {"epochs": 60, "width": 64, "validate_every": 60},
    )
    chance = sum(1 / rank for rank in range(1, 95)) / 94  # about 6 of the 100 entities are filtered
    assert run.evaluate("train")["mrr"] > 4 * chance
    assert run.evaluate("test")["mrr"] == pytest.approx(chance, abs=0.02)


@pytest.mark.parametrize("hide", ["edge", "pair"])
def test_the_context_is_the_training_edges_less_the_queried_one(hide):
    task, graph = tiny_task("kg", hide=hide, neighbors=64, **PLAIN)
    edges = {e for h, r, t in graph.train.tolist() for e in ((h, r, t), (t, r + 3, h))}
    context = task.model.training_context(task.queries[:, None])[0]
    for (source, relation, answer), relations, entities, mask in zip(task.queries.tolist(), *context, strict=True):
        seen = set(zip(relations[mask].tolist()[1:], entities[mask].tolist()[1:], strict=True))
        every_edge = hide == "pair" or source == answer
        assert seen == {
            (r, t) for h, r, t in edges if h == source and not (t == answer and (every_edge or r == relation))
        }


@pytest.mark.parametrize("states", ["mixed", "live"])
@pytest.mark.parametrize("heads", [1, 2])
def test_queries_that_share_their_tokens_get_the_loss_and_gradient_of_those_that_do_not(states, heads):
    settings = {"neighbors": 64, "negatives": 0, "fetch_weight": 0, "fetched_states": states, "semantic_heads": heads}
    task, _ = tiny_task("kg", shared_queries=4, **PLAIN | settings)
    task.search()
    batch, table = task.batches()[0], task.model.entities.weight
    shared, apart = task.model.loss(batch), task.model.loss(batch.view(-1, 1, 3))
    torch.testing.assert_close(shared, apart)
    torch.testing.assert_close(torch.autograd.grad(shared, table), torch.autograd.grad(apart, table))


def test_groups_share_a_source_and_ask_each_query_once_in_expectation():
    index = tiny_task("kg")[0].index
    groups = torch.cat([index.groups(8) for _ in range(1000)])
    assert (index.source[groups] == index.source[groups[:, :1]]).all()
    assert (groups.flatten().bincount() / 1000).tolist() == pytest.approx([1] * len(index.source), abs=0.12)


@pytest.mark.parametrize(("states", "reached"), [("mixed", (1, 0)), ("live", (1, 1))])
def test_how_far_the_gradient_reaches_into_a_semantic_neighbor(states, reached):
    model = tiny_task("kg", fetched_states=states)[0].model
    ids, table = torch.tensor([[0]]), model.entities.weight
    loss = (model.states_of(ids, model.entities(ids)) * torch.randn(16)).sum() + 0 * table.sum()
    touched = torch.autograd.grad(loss, table)[0].abs().sum(1) > 0
    assert (touched[0], touched[1:].any()) == reached


def test_every_edge_of_a_hub_is_sampled_equally_often():
    index = tiny_task("kg")[0].index
    hub = index.degree.argmax()
    edges = index.edges(hub.repeat(4000), 5, random=True)
    _, counts = (edges.relations * 100 + edges.entities).unique(return_counts=True)
    assert (counts / 4000).tolist() == pytest.approx([5 / index.degree[hub].item()] * index.degree[hub], abs=0.03)


def test_an_epoch_asks_every_query():
    task, _ = tiny_task("kg", batch_size=70)
    assert torch.equal(torch.cat(task.batches())[:, 0].unique(dim=0), task.queries.unique(dim=0))


@pytest.mark.parametrize("masked_answers", [0, 64])
def test_the_full_softmax_is_cross_entropy(masked_answers):
    task, _ = tiny_task("kg", negatives=0, fetch_weight=0, label_smoothing=0, masked_answers=masked_answers, **PLAIN)
    task.model.ready()
    task.model.training_context = lambda batch: (task.model.context(batch[:, 0, 0]), batch[:, 0, 0] < 0)
    source, relation, answer = task.queries.unbind(1)
    scores = task.model(source, relation)
    for row, (s, r, a) in enumerate(task.queries.tolist() if masked_answers else []):
        scores[row, answer[(source == s) & (relation == r) & (answer != a)]] = -torch.inf
    torch.testing.assert_close(task.model.loss(task.queries[:, None]), F.cross_entropy(scores, answer))


def test_hard_negatives_leave_a_full_softmax_as_it_is():
    """They count once each, and none is a true answer."""
    settings = PLAIN | {"negatives": 0, "fetch_weight": 0, "masked_answers": 64, "neighbors": 64}
    plain, hard = (tiny_task("kg", hard_negatives=walks, **settings)[0] for walks in (0, 8))
    plain.model.ready()
    hard.model.ready()
    torch.testing.assert_close(hard.model.loss(hard.queries[:, None]), plain.model.loss(plain.queries[:, None]))


def other_ends(graph, entity):
    """One for each training edge of `entity`."""
    return [other for h, _, t in graph.train.tolist() for end, other in ((h, t), (t, h)) if end == entity]


def test_a_walk_steps_to_each_neighbor_and_nowhere_else():
    task, graph = tiny_task("kg")
    neighbors = set(other_ends(graph, 0))
    assert set(task.index.step_from(torch.zeros(1000, dtype=torch.long)).tolist()) == neighbors


def test_neighbor_decay_moves_an_embedding_toward_the_mean_over_its_edges():
    task, graph = tiny_task("kg", neighbor_decay=0.5)
    table = task.model.entities.weight
    expected = 0.9 * table[0] + 0.1 * table[other_ends(graph, 0)].mean(0)
    task.model.decay(rate=0.2)
    torch.testing.assert_close(table[0], expected)


def test_label_smoothing_is_torchs():
    task, _ = tiny_task("kg", negatives=0, fetch_weight=0, label_smoothing=0.3, masked_answers=0, **PLAIN)
    task.model.ready()
    task.model.training_context = lambda batch: (task.model.context(batch[:, 0, 0]), batch[:, 0, 0] < 0)
    source, relation, answer = task.queries.unbind(1)
    expected = F.cross_entropy(task.model(source, relation), answer, label_smoothing=0.3)
    torch.testing.assert_close(task.model.loss(task.queries[:, None]), expected)


def test_sampled_negatives_estimate_a_sum_over_all_entities_without_bias():
    task, values = tiny_task("kg")[0], torch.rand(30)
    estimates = [(values[drawn] / chance).sum() for drawn, chance in (task.model.softmax.draw() for _ in range(3000))]
    assert torch.stack(estimates).mean().item() == pytest.approx(values.sum().item(), rel=0.03)


def test_a_semantic_neighbor_enters_with_its_edges():
    task, _ = tiny_task("kg")
    task.model.refresh()
    before, neighbor = task.model.states[0].clone(), task.model.context(torch.tensor([0])).entities[0, 1:].max()
    task.model.entities.weight.data[neighbor] *= -1
    task.model.refresh()
    assert neighbor != 0
    assert not torch.allclose(task.model.states[0], before)


def test_the_control_changes_the_neighbors_and_puts_them_back():
    ids = torch.tensor([[1, 2, -1]] * 50)
    with random_neighbors(ids, 50, seed=0):
        assert len(ids[:, :2].unique()) > 30
        assert (ids[:, 2] == -1).all()
    assert ids.tolist() == [[1, 2, -1]] * 50


def test_a_record_holds_every_rank_and_the_true_neighbors(tmp_path):
    graph = random_kg()
    run = kg.train(graph, tmp_path / "run", progress=False, **DET)
    record = scored(run)
    ranks = [rank for sides in record["ranks"]["test"].values() for side in sides.values() for rank in side]
    assert len(ranks) == 60
    assert sum(1 / rank for rank in ranks) / 60 == pytest.approx(run.evaluate()["mrr"])
    assert record["control"]["ranks"] != record["ranks"]
    linked = {frozenset((graph.entities[h], graph.entities[t])) for h, _, t in graph.train.tolist()}
    for name, entry in extract(run)["entities"].items():
        assert all({name, other} in linked for other in entry["structural"]["entities"][1:])
        assert not any(other == name or {name, other} in linked for other in entry["semantic"]["entities"])
        assert sum(entry["semantic"]["attention"][0]) == pytest.approx(1, abs=0.01)
        asked = entry["relation"].removesuffix(" (inverse)")
        for answer, known in zip(entry["answers"]["entities"], entry["answers"]["known"], strict=True):
            head, tail = (name, answer) if asked == entry["relation"] else (answer, name)
            row = [graph.entities.index(head), graph.relations.index(asked), graph.entities.index(tail)]
            assert known == next((s for s in ("train", "valid", "test") if row in graph.split(s).tolist()), "")


def test_the_hidden_share_of_an_answer_owes_nothing_to_the_source_itself():
    model = tiny_task("kg", hidden_share=0.25, hide_fetched=True)[0].model
    model.search()
    index, mixing = model.facts.index, model.config
    source = torch.tensor([min(set(index.source.tolist()) - set(index.source[index.source == index.target].tolist()))])

    def shown_and_hidden():
        model.config = mixing
        mixed = model.ready().state(source, torch.tensor([0]))
        model.config = mixing.model_copy(update={"hidden_share": 0})
        shown = model.state(source, torch.tensor([0]))
        return shown, (mixed - 0.75 * shown) / 0.25

    before = shown_and_hidden()
    model.entities.weight.data[source] *= -1
    model.semantic_ids[source] = source
    after = shown_and_hidden()
    assert not torch.allclose(before[0], after[0], atol=1e-2)
    assert torch.allclose(before[1], after[1], atol=1e-5)


def test_the_explorer_gets_one_attention_for_each_layer_with_a_hidden_share():
    task, _ = tiny_task("kg", hidden_share=0.5, blocks=2)
    task.search()
    assert [len(describe(task, 0)[kind]["attention"]) for kind in ("structural", "semantic")] == [2, 2]
