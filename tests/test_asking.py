"""Explaining, scoring, evaluating and updating a trained model, by name."""

import csv
import io
from dataclasses import replace

import pandas as pd
import pytest
import torch
from conftest import TINY, random_kg

from det import DetError, kg
from det.cli import main
from det.kg.shipped import ship

QUICK = TINY | {"progress": False}
pytestmark = pytest.mark.filterwarnings("ignore:.*(has no setting|new entities)")
PARENTS = [(f"{family}-{age}", "parent", f"{family}-{age + 1}") for family in range(60) for age in (0, 1)]
FRIENDS = [(f"{family}-0", "friend", f"{(7 * family + 1) % 60}-{family % 3}") for family in range(60)]
RULE = [(f"{family}-0", "grandparent", f"{family}-2") for family in range(60)]
GRAPH = kg.KnowledgeGraph.from_triples(PARENTS + FRIENDS + RULE[30:50], RULE[:20], RULE[20:30])
UNSEEN = RULE[50:]
NAMES = pd.DataFrame(
    {"id": ["20-0", "20-2", "parent", "1-0", "2-0"], "name": ["Young", "Old", "child of", "Twin", "twin"]}
)
COLUMNS = ["head", "relation", "tail"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    kg.train(GRAPH, folder / "paths", names=NAMES, **QUICK | {"model": "det+inductive", "epochs": 6, "path_length": 3})
    kg.train(GRAPH, folder / "det", names=NAMES, model="det", **QUICK)
    return folder


def det(capsys, *words):
    assert main([str(word) for word in words]) == 0
    return list(csv.reader(io.StringIO(capsys.readouterr().out)))


def test_commands_take_and_print_names(runs, capsys):
    rows = det(capsys, "predict", runs / "paths", "--head", "young", "--relation", "grandparent", "--known")
    assert [rows[0], rows[1][::2]] == [["entity", "score", "name", "probability"], ["20-2", "Old"]]
    rows = det(capsys, "neighbors", runs / "det", "Old")
    assert rows[0] == ["node", "kind", "score", "relation", "name"]
    assert ["20-1", "child of (inverse)"] in [[row[0], row[3]] for row in rows]
    with pytest.raises(DetError, match="ids 1-0, 2-0"):
        kg.neighbors(kg.load_run(runs / "det"), "Twin")


def test_a_planted_rule_is_the_top_evidence(runs, capsys):
    rows = det(capsys, "explain", runs / "paths", "--head", "Young", "--relation", "grandparent", "--tail", "Old")
    assert rows[0] == ["kind", "evidence", "effect"]
    assert rows[1][:2] == ["path", "Young -[child of]-> 20-1 -[child of]-> Old"]
    assert float(rows[1][2]) > 1


def test_removing_the_top_edge_costs_its_effect_and_more_than_a_random_one(tmp_path):
    graph = random_kg()
    run, top, random = (
        kg.train(
            graph,
            tmp_path,
            **QUICK | {"model": "det", "evidence": "train", "neighbors": 64, "semantic": False, "epochs": 20},
        ),
        [],
        [],
    )
    spelt = {}
    for row, (h, r, t) in enumerate(graph.train.tolist()):
        head, relation, tail = graph.entities[h], graph.relations[r], graph.entities[t]
        spelt |= {f"{head} -[{relation}]-> {tail}": row, f"{tail} <-[{relation}]- {head}": row} if h != t else {}

    def score(triples, h, r, t):
        task = kg.run.new_task(replace(graph, train=triples), run.info["settings"])
        task.model.load_state_dict(run.task.model.state_dict())
        return task.model.eval()(torch.tensor([h]), torch.tensor([r]))[0, t].item()

    for h, r, t in graph.test[:10].tolist():
        found = kg.explain(run, graph.entities[h], graph.relations[r], graph.entities[t], top=99)
        found = found[found["evidence"].isin(spelt)]
        for falls, piece in ((top, found.iloc[0]), (random, found.sample(random_state=h).iloc[0])):
            without = graph.train[torch.arange(len(graph.train)) != spelt[piece["evidence"]]]
            falls.append(score(graph.train, h, r, t) - score(without, h, r, t))
            assert falls[-1] == pytest.approx(piece["effect"], abs=1e-4)
    assert sum(top) > sum(random) + 0.01


@pytest.mark.parametrize("given", [False, True])
def test_true_triples_get_a_high_probability_and_false_ones_a_low_one(given, runs):
    false = [(f"{family}-0", "grandparent", f"{(family + 1) % 60}-2") for family in [*range(20), *range(50, 60)]]
    asked = pd.DataFrame([*UNSEEN, *false[20:], ("nobody", "parent", "Old")], columns=COLUMNS).assign(note="mine")
    with pytest.warns(UserWarning, match="1 such rows"):
        found = kg.score(kg.load_run(runs / "paths"), asked, pd.DataFrame(false[:20]) if given else None)
    assert list(found) == [*COLUMNS, "note", "score", "probability", "known"]
    assert found["probability"][:10].min() > 0.8 > 0.5 > found["probability"][10:20].max()
    assert found["probability"][10:20].mean() < 0.2
    assert found["probability"].isna().tolist() == [False] * 20 + [True]


def test_evaluation_by_relation_on_a_file_and_beside_the_frequency_baseline(tmp_path):
    graph = random_kg()
    run = kg.train(graph, tmp_path, **QUICK)
    whole, parts = kg.evaluate(run), kg.evaluate(run, by="relation")
    assert (parts["mrr"] @ parts["queries"]) / 60 == pytest.approx(whole["mrr"])
    own = pd.DataFrame([(graph.entities[h], graph.relations[r], graph.entities[t]) for h, r, t in graph.test.tolist()])
    assert kg.evaluate(run, triples=own)["mrr"] == pytest.approx(whole["mrr"])

    true, reciprocal = {*map(tuple, torch.cat([graph.train, graph.valid, graph.test]).tolist())}, []
    for triple in graph.test.tolist():
        for side in (0, 2):
            counts = graph.train[graph.train[:, 1] == triple[1], side].bincount(minlength=30)
            others = counts[[e for e in range(30) if (*triple[:side], e, *triple[side + 1 :]) not in true]]
            reciprocal.append(
                1 / (1 + (others > counts[triple[side]]).sum() + (others == counts[triple[side]]).sum() / 2)
            )
    assert whole["baseline"] == pytest.approx(sum(reciprocal).item() / 60)


def test_an_update_answers_about_new_entities_with_the_same_weights(runs, tmp_path, capsys):
    (tmp_path / "facts.csv").write_text("a,parent,b\nb,child of,c\n")
    det(capsys, "update", runs / "paths", "--facts", tmp_path / "facts.csv", "--out", tmp_path / "new")
    assert (tmp_path / "new/model.safetensors").read_bytes() == (runs / "paths/model.safetensors").read_bytes()
    assert kg.predict(kg.load_run(tmp_path / "new"), head="a", relation="grandparent")["entity"][0] == "c"
    with pytest.raises(DetError, match="cannot rank the 3 new ones"):
        kg.update(kg.load_run(runs / "det"), tmp_path / "facts.csv", tmp_path / "other")


def test_a_model_with_embeddings_takes_new_facts_about_its_own_entities(runs, tmp_path):
    run = kg.update(kg.load_run(runs / "det"), pd.DataFrame([("Young", "friend", "3-0"), RULE[20], RULE[40]]), tmp_path)
    assert "3-0" in set(kg.neighbors(run, "Young").query("kind == 'structural'")["node"])
    assert run.info["counts"] == GRAPH.counts() | {"train": len(GRAPH.train) + 1}


def test_an_update_with_all_that_the_run_has_adds_nothing(runs, tmp_path):
    run = kg.load_run(runs / "det")
    assert kg.update(run, GRAPH.spelt(GRAPH.every_fact()), tmp_path).info["data_sha256"] == run.info["data_sha256"]


@pytest.mark.parametrize("relation", ["grandparent", "grandchild"])
def test_no_reported_score_rests_on_a_fact_that_gives_the_answer_away(relation, tmp_path):
    graph = kg.KnowledgeGraph.from_triples([*RULE[30:], ("40-2", "grandchild", "40-0")], RULE[:20], RULE[20:30])
    run = kg.train(graph, tmp_path / "a", **QUICK | {"model": "det", "epochs": 1})
    with pytest.warns(UserWarning, match="30 of the facts give held-out triples away"):
        larger = kg.update(run, pd.DataFrame([(t, relation, h) for h, _, t in RULE]), tmp_path / "b")
    assert kg.evaluate(larger)["given_away"] == 0
    assert relation + " (inverse)" in kg.neighbors(larger, "20-0")["relation"][0]


def test_an_update_matches_ids_and_names_exactly_and_lists_what_is_new(runs, tmp_path):
    run = kg.load_run(runs / "paths")
    with pytest.warns(UserWarning, match="added 2 new entities: OLD, young"):
        larger = kg.update(run, pd.DataFrame([("young", "friend", "OLD"), ("Young", "friend", "Old")]), tmp_path)
    assert larger.task.graph.entities[-2:] == ["OLD", "young"]
    with pytest.raises(DetError, match="'\\?' stands for"):
        kg.update(run, pd.DataFrame([("Young", "friend", "?")]), tmp_path)


def test_a_shipped_model_is_small_holds_no_data_and_scores_alike(tmp_path):
    run = kg.train("Nations", tmp_path / "run", **QUICK | {"model": "det", "width": 64})
    ship(run, "Nations", tmp_path / "shipped")
    assert sorted(path.name for path in (tmp_path / "shipped").iterdir()) == ["model.safetensors", "run.json"]
    sizes = [(tmp_path / name / "model.safetensors").stat().st_size for name in ("run", "shipped")]
    assert sizes[1] < 0.3 * sizes[0]
    assert kg.load_run(tmp_path / "shipped").evaluate()["mrr"] == pytest.approx(run.evaluate()["mrr"], abs=0.01)
