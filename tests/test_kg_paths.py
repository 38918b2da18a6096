"""DET+ on knowledge graphs: what its paths may see, and what they learn."""

import math
from collections import defaultdict

import pytest
import torch
from conftest import TINY, random_kg, tiny_task

from det import kg
from det.kg.facts import Facts
from det.kg.index import TripleIndex
from det.kg.models.paths import PathConfig, Paths
from det.kg.models.walks import Queries
from det.nn.functional import normalize

EVERY_EDGE = {"path_length": 3, "path_edges": 10**6}


def path_model(triples, **settings):
    torch.manual_seed(0)
    model = Paths(Facts(TripleIndex(triples, 30, 3)), PathConfig.of(EVERY_EDGE | settings))
    model.walks.level_scores.weight.data.normal_()
    return model


def scores_of(model, *queries):
    queries = Queries(*(part.contiguous() for part in queries))
    return model.scores(model.walks.walk(model.facts, queries), model.walks.candidates(model.facts))


def test_the_scores_against_loops_over_the_edges():
    triples, source, asked = random_kg(count=110).train, 0, 4
    paths, edges = path_model(triples), defaultdict(list)
    model, scores = paths.walks, scores_of(paths, torch.tensor([source]), torch.tensor([asked]))[0]
    for head, relation, tail in triples.tolist():
        edges[head].append((relation, tail))
        edges[tail].append((relation + 3, head))
    reached, total = {source: (model.start.weight[asked], 1.0)}, defaultdict(float)
    for step in model.steps:
        arrivals = defaultdict(list)
        for entity, (state, chance) in reached.items():
            for relation, end in edges[entity]:
                arrivals[end].append((state * step.relations.weight[relation], chance / len(edges[entity])))
        reached = {}
        for entity, arrived in arrivals.items():
            (state, chance), paths = map(sum, zip(*arrived, strict=True)), len(arrived)
            sizes = torch.tensor([math.log(chance) / 4 + 1, math.log(len(edges[entity])) / 2, math.log(paths)])
            reached[entity] = normalize(step.mix(state / paths**0.5) + step.sizes(sizes)).relu(), chance
            total[entity] += reached[entity][0]
    assert 5 < len(total) < 30
    for entity, score in enumerate(scores):
        level = round(1.5 * math.log2(1 + sum(relation == asked - 3 for relation, _ in edges[entity])))
        expected = model.level_scores.weight[asked, level]
        if entity in total:
            state = (model.out(total[entity]) + model.level_states.weight[level]).relu()
            expected = expected + state @ model.asked.weight[asked] + model.reached
        torch.testing.assert_close(score, expected)


@pytest.mark.parametrize("profiles", [False, True])
def test_a_training_query_is_scored_as_if_its_triple_were_not_in_the_graph(profiles):
    triples = random_kg().train
    assert (triples[:, 0] == triples[:, 2]).any()
    for row, scores in enumerate(scores_of(path_model(triples, profiles=profiles), *triples.unbind(1))):
        without = path_model(torch.cat([triples[:row], triples[row + 1 :]]), profiles=profiles)
        torch.testing.assert_close(scores, scores_of(without, *triples[row, :2, None])[0])


def test_a_self_loop_has_the_gradient_that_it_has_in_a_graph_without_it():
    triples = random_kg().train
    loops = triples[:, 0] == triples[:, 2]
    loop, others = triples[loops][:1], triples[~loops]
    hiding, lacking = (path_model(graph, profiles=True) for graph in (torch.cat([others, loop]), others))
    scores_of(hiding, *loop.unbind(1)).sum().backward()
    scores_of(lacking, *loop[:, :2].unbind(1)).sum().backward()
    for ours, expected in zip(hiding.parameters(), lacking.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, expected.grad, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("hide", "reached"), [("edge", True), ("pair", False)])
def test_another_edge_to_the_answer_is_hidden_with_the_pair(hide, reached):
    model = path_model(torch.tensor([[0, 0, 1], [1, 2, 0], [0, 1, 2]]), hide=hide)
    scores = scores_of(model, *torch.tensor([[0], [0], [1]]))[0]
    assert (scores[1] != scores[9]) == reached  # entity 9 has no edges


def test_evaluation_does_not_depend_on_chance_or_on_batch_mates():
    task = tiny_task("kg", model="det+", rerank=False, path_length=3, path_edges=2)[0]
    source, relation, _ = task.queries[::7].unbind(1)
    alone = [task.model.ready()(s[None], r[None]) for s, r in zip(source, relation, strict=True)]
    torch.testing.assert_close(task.model(source, relation), torch.cat(alone))


def test_an_entity_with_no_edges_gets_scores():
    assert scores_of(path_model(torch.tensor([[0, 0, 1]])), torch.tensor([5]), torch.tensor([0])).isfinite().all()


def test_a_rule_is_learnt_for_entities_that_never_used_it(tmp_path):
    parents = [(f"{family}-{age}", "parent", f"{family}-{age + 1}") for family in range(60) for age in (0, 1)]
    rule = [(f"{family}-0", "grandparent", f"{family}-2") for family in range(60)]
    graph = kg.KnowledgeGraph.from_triples(parents + rule[20:], rule[:10], rule[10:20])
    kg.train(
        graph, tmp_path, progress=False, **TINY | {"model": "det+", "path_length": 2, "epochs": 20, "batch_size": 32}
    )
    run = kg.load_run(tmp_path, "cpu")
    assert run.info["model"] == "det+"
    assert run.evaluate("test")["mrr"] > 0.95
    alone = run.task.evaluate("test", run.task.model.det)
    assert alone["mrr"] < 0.8
