"""The reranker: what it may see, what it learns, and the answers that rest on it."""

import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import torch
from conftest import TINY, assert_same_weights, named, random_kg, tiny_task

import benchmarks.reranker
from det import DetError, kg
from det.cli import main
from det.kg.index import TripleIndex
from det.kg.models.features import Asked, _ends, _walks, room
from det.kg.reranking import lessons_of
from det.kg.routes import likeliest_paths
from det.paper.recording.kg import extract, scored

QUICK = TINY | {"progress": False}
COLUMNS = ["head", "relation", "tail"]
ELEMENTS = Path(__file__).parents[1] / "examples/elements.csv"
pytestmark = pytest.mark.filterwarnings("ignore:.*(only in held-out|never saw)")


def society():
    """People of one town like that town's dishes, and know each other both ways. Each was born in one town."""
    draw, rows = random.Random(0), set()
    for person in range(400):
        town = person % 20
        rows.add((f"p{person}", "born in", f"town{town}"))
        rows |= {(f"p{person}", "likes", f"dish{town}-{dish}") for dish in draw.sample(range(5), 4)}
        for other in (f"p{town + 20 * draw.randrange(20)}" for _ in range(2)):
            rows |= {(f"p{person}", "knows", other), (other, "knows", f"p{person}")}
    return sorted(row for row in rows if row[0] != row[2])


FACTS = society()
MISSING = random.Random(0).sample(FACTS, 150)
GIVEN = pd.DataFrame(sorted(set(FACTS) - set(MISSING)), columns=COLUMNS)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("society")


@pytest.fixture(scope="module")
def run(folder):
    kg.train(GIVEN, folder, **QUICK | {"epochs": 6, "validate_every": 6, "path_length": 2, "path_edges": 32})
    return kg.load_run(folder, "cpu")


def probabilities(run, rows, **options):
    return kg.score(run, pd.DataFrame(rows, columns=COLUMNS), **options)["probability"]


@pytest.fixture(scope="module")
def over_det(tmp_path_factory):
    return kg.train(GIVEN, tmp_path_factory.mktemp("det"), **QUICK | {"model": "det", "rerank": True})


def test_it_gains_on_test_triples_over_any_model(over_det):
    run = over_det
    assert run.info["model"] == "det+"
    assert run.evaluate()["mrr"] > run.task.evaluate("test", run.task.base)["mrr"] + 0.1


def test_other_test_triples_give_the_same_weights_and_the_same_shortlist(tmp_path):
    graph = kg.load_graph(GIVEN)
    swapped = replace(graph, test=graph.test.roll(1, 0).where(torch.tensor([True, False, False]), graph.test))
    settings = QUICK | {"epochs": 1, "validate_every": 1, "path_length": 1}
    runs = [kg.train(each, tmp_path / str(number), **settings) for number, each in enumerate((graph, swapped))]
    assert runs[0].task.model.helps
    assert_same_weights(*runs)
    torch.testing.assert_close(*(lessons_of(run.task.reranked, graph.valid) for run in runs), rtol=0, atol=0)


def test_random_triples_score_at_chance_on_both_held_out_splits(tmp_path):
    run = kg.train(random_kg(entities=100, relations=2, count=1500, held_out=400), tmp_path, **QUICK)
    run.task.model.helps.fill_(True)  # so that its cross-validation is tried too
    chance = sum(1 / rank for rank in range(1, 94)) / 93  # about 7 of the 100 entities are filtered
    assert [run.evaluate(split)["mrr"] for split in ("valid", "test")] == pytest.approx([chance] * 2, abs=0.015)


def test_with_few_validation_triples_it_is_left_out(tmp_path):
    run = kg.train(random_kg(held_out=3), tmp_path, **QUICK)
    assert not run.task.model.helps
    assert run.evaluate() == run.task.evaluate("test", run.task.base)


def test_walks_and_ends_against_loops_over_the_edges():
    task, graph = tiny_task("kg")
    edges, asked = defaultdict(list), Asked(torch.tensor([3]), 1, torch.arange(30)[None], torch.ones(1, 30))
    for head, relation, tail in graph.train.tolist():
        edges[head].append((relation, tail))
        edges[tail].append((relation + 3, head))
    chances, expected = {3: 1.0}, []
    for step in range(3):
        chances, last = defaultdict(float), chances
        for entity, chance in last.items():
            for _, end in edges[entity]:
                chances[end] += chance / len(edges[entity]) * ((step, end) != (1, 3))
        expected.append(torch.tensor([[chances[entity] for entity in range(30)]]))
    torch.testing.assert_close(_walks(task.model.facts, asked.source), expected)
    answered = torch.tensor([[sum(relation == 4 for relation, _ in edges[entity]) for entity in range(30)]])
    torch.testing.assert_close(_ends(task.model.facts, asked)[4], answered.log1p() / 2)


def test_only_those_who_lack_a_single_valued_relation_have_room_for_it(run):
    graph, facts = run.task.graph, run.task.model.facts
    rooms = pd.Series(room(facts, graph.relations.index("born in"))[1], graph.entities)
    born = {head for head, relation, _ in named(graph, "train") if relation == "born in"}
    people = rooms.index.str.startswith("p")
    assert rooms[list(born)].max() < 0.01 > rooms[~people].max()
    assert rooms[people].drop(list(born)).min() > 0.3


def test_scores_do_not_depend_on_batch_mates(run):
    source, relation, _ = run.task.queries[::500].T
    alone = [run.task.model.ready()(s[None], r[None]) for s, r in zip(source, relation, strict=True)]
    torch.testing.assert_close(run.task.model(source, relation), torch.cat(alone), atol=1e-3, rtol=0)


@pytest.mark.parametrize("given", [False, True])
def test_true_triples_are_likely_and_impossible_ones_are_not(given, run):
    negatives = pd.DataFrame([(f"p{i}", "likes", f"dish{(i + 1) % 20}-0") for i in range(100)]) if given else None
    people = [head for head, relation, _ in GIVEN.to_numpy() if relation == "born in"][:40]
    kinds = {
        "true": MISSING,
        "impossible": [(f"town{i}", "likes", f"dish{i}-0") for i in range(20)],
        "loop": [(person, "knows", person) for person in people],
        "second": [(person, "born in", f"town{(int(person[1:]) + 1) % 20}") for person in people],
    }
    found = probabilities(run, [row for rows in kinds.values() for row in rows], negatives=negatives)
    means = found.groupby([kind for kind, rows in kinds.items() for _ in rows]).mean()
    assert means["true"] > 0.6
    assert means.drop("true").max() < 0.1


@pytest.fixture(scope="module")
def elements(tmp_path_factory):
    return kg.train(ELEMENTS, tmp_path_factory.mktemp("elements"), epochs=20, progress=False)


def test_a_small_graph_too_calls_no_fact_of_the_wrong_types_likely(elements):
    found = kg.predict(elements, top=30)
    assert not found.loc[found["probability"] > 0.3, "head"].str.contains("block|group|period").any()


def test_a_small_graph_too_calls_no_second_value_likely(elements):
    queries = pd.read_csv(ELEMENTS).query("relation in ('in group', 'in period')").assign(tail="?")
    assert kg.predict(elements, queries, top=3)["probability"].max() < 0.05


def test_the_rankers_leave_alone_what_our_split_could_not_have_taught_them(over_det):
    model, graph = over_det.task.model.ready(), over_det.task.graph
    head, _, tail = next(row for row in MISSING if row[1] == "knows" and row[::-1] in named(graph, "train"))
    query = torch.tensor([graph.entities.index(head)]), torch.tensor([graph.relations.index("knows")])
    (found,) = model.shortlists(*query)
    changed = (model(*query) != found.chances)[0]
    assert (changed.sum() > 100, changed[graph.entities.index(tail)]) == (True, False)


def test_a_missing_mirror_ranks_high_although_our_split_holds_none_out(run):
    mirrors = [row for row in MISSING if row[1] == "knows" and row[::-1] in named(run.task.graph, "train")]
    assert kg.evaluate(run, triples=pd.DataFrame(mirrors))["mrr"] > 0.4


def test_a_fact_that_the_data_holds_is_marked_and_scored_without_its_own_edge(run):
    graph = run.task.graph
    rows = [min(row for row in named(graph, split) if row[1] == "born in") for split in ("train", "valid", "test")]
    found = kg.score(run, pd.DataFrame([*rows, MISSING[0]], columns=COLUMNS))
    assert found["known"].tolist() == ["train", "valid", "test", ""]
    assert found["probability"].tolist()[:3] == [1, 1, 1]
    for head, relation, tail in rows:
        assert kg.predict(run, head=head, relation=relation, known=True)["entity"][0] == tail
        assert f"{head} -[born in]-> {tail}" not in set(kg.explain(run, head, relation, tail, top=99)["evidence"])


def test_held_out_facts_are_evidence_for_answers(run):
    head, relation, tail = min(named(run.task.graph, "test"))
    assert relation in kg.neighbors(run, head, top=99).set_index("node").at[tail, "relation"]


def test_the_likeliest_missing_facts_are_those_that_were_taken_out(run):
    found = kg.predict(run, top=40)
    rows = list(found[COLUMNS].itertuples(index=False, name=None))
    assert list(found) == [*COLUMNS, "score", "probability", "hit_rate"]
    assert not set(rows) & set(GIVEN.itertuples(index=False, name=None))
    assert sum(row in MISSING for row in rows) > 20
    assert found["probability"].is_monotonic_decreasing
    assert found["probability"].tolist() == pytest.approx(probabilities(run, rows).tolist(), abs=1e-4)
    assert 0.4 < found["hit_rate"][0] <= 1


def test_missing_facts_on_noise_have_a_low_hit_rate(tmp_path):
    run = kg.train(random_kg(entities=100, count=1000, held_out=100), tmp_path, **QUICK | {"epochs": 1})
    assert kg.predict(run)["hit_rate"].max() < 0.1


def test_only_candidates_answer(run, folder, tmp_path, capsys):
    assert set(kg.predict(run, head="p0", relation="likes", candidates=["town1", "p5"])["entity"]) == {"town1", "p5"}
    (tmp_path / "towns.txt").write_text("town1\ntown2\n")
    options = ["--relation", "born in", "--candidates", str(tmp_path / "towns.txt"), "--top", "1000"]
    assert main(["predict", str(folder), *options]) == 0
    assert {tuple(line.split(",")[1:3]) for line in capsys.readouterr().out.splitlines()[1:]} == {
        ("born in", "town1"),
        ("born in", "town2"),
    }


def test_an_explanation_has_the_rerankers_reasons_and_none_without_effect(over_det):
    found = kg.explain(over_det, *next(row for row in MISSING if row[1] == "likes"), top=99)
    assert found["effect"].abs().min() >= 1e-3
    assert found.set_index("kind").at["votes", "evidence"].startswith("of the entities that have dish")


def test_a_record_has_dets_own_score_and_its_attention(over_det):
    record, (entity, *_) = scored(over_det), extract(over_det)["entities"].values()
    assert record["det"]["metrics"]["test"]["mrr"] < record["metrics"]["test"]["mrr"]
    assert len(entity["structural"]["attention"]) == 1


def test_the_benchmark_of_features_counts_the_usual_validation_mrr(over_det):
    scores = benchmarks.reranker._scores(over_det.task)
    assert scores.keys() == {"scores", "reverse", "votes", "walks", "ends", "linked"}
    assert scores["scores"] == pytest.approx(over_det.evaluate("valid")["mrr"], abs=0.02)


def test_refit_learns_the_held_out_facts_and_changes_no_reported_score(tmp_path):
    graph, settings = random_kg(), QUICK | {"model": "det", "epochs": 40, "width": 32, "validate_every": 40}
    plain = kg.train(graph, tmp_path / "plain", **settings)
    kg.train(graph, tmp_path / "refit", refit=True, **settings)
    refit = kg.load_run(tmp_path / "refit", "cpu")
    assert refit.evaluate() == plain.evaluate()
    source, relation, answer = graph.test.T
    chances = [run.task.answering(source, relation).log_softmax(1)[range(30), answer].mean() for run in (plain, refit)]
    assert chances[1] > chances[0] + 0.1


def test_a_graph_that_lacks_nothing_still_answers(tmp_path):
    rows = [(f"a{i}", "r", f"a{j}") for i in range(4) for j in range(4)]
    run = kg.train(pd.DataFrame(rows), tmp_path, **QUICK)
    assert probabilities(run, rows).tolist() == [1] * 16
    assert kg.predict(run).empty
    assert kg.predict(run, head="a0", relation="r").empty


def test_the_exported_split_is_the_one_that_pykeen_reads(run, tmp_path):
    from pykeen.triples import TriplesFactory

    for split, path in kg.splits(run, tmp_path).items():
        assert {*map(tuple, TriplesFactory.from_path(path).triples.tolist())} == named(run.task.graph, split)
    with pytest.raises(DetError, match="exists"):
        kg.splits(run, tmp_path)


def test_the_paths_between_two_hubs_are_found_without_listing_all_walks():
    spokes = torch.arange(2, 20_002)
    edges = torch.cat([torch.stack([spokes, 0 * spokes, hub + 0 * spokes], 1) for hub in (0, 1)])
    paths = likeliest_paths(TripleIndex(edges, 20_002, 1), 2, 3, 4)
    assert [path[:, 2].tolist() for path in paths[:2]] == [[0, 3], [1, 3]]
