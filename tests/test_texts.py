"""The models that read texts, and the one that answers on new entities."""

import re
from dataclasses import replace

import pandas as pd
import pytest
import torch
from conftest import TINY, assert_fails_in_one_line, assert_same_weights, loss_of, random_kg

from det import DetError, kg
from det.kg import encoding, texts
from det.kg.config import EncoderConfig
from det.kg.facts import LINKS

QUICK = TINY | {"progress": False, "optimizer": "adamw"}
TOPICS = ["dog", "violin", "volcano", "bread", "bicycle", "planet", "hammer", "rose", "chess", "river"]
FRAMES = [
    "a small {}",
    "an old {}",
    "my {}",
    "a large {}",
    "a rare {}",
    "a new {}",
    "that {}",
    "a fine {}",
    "one {}",
    "our {}",
]
NAMES = pd.DataFrame(
    [(f"e{i}", f"thing {i}", FRAMES[i // 10].format(TOPICS[i % 10])) for i in range(100)],
    columns=["id", "name", "description"],
)
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(the graph lacks|mirror|only in held-out|never saw|new entities|has no setting)"
)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("texts")


@pytest.fixture(autouse=True)
def shared_cache(cache, monkeypatch, isolated):
    monkeypatch.setenv("DET_DATA", str(cache))


@pytest.mark.parametrize("model", ["det-text", "det+", "det+text", "det+inductive"])
def test_other_test_triples_give_the_same_weights(model, tmp_path):
    graph, settings = random_kg(), QUICK | {"model": model, "names": NAMES, "epochs": 1}
    swapped = replace(graph, test=random_kg(seed=1).test)
    assert_same_weights(kg.train(graph, tmp_path / "a", **settings), kg.train(swapped, tmp_path / "b", **settings))


@pytest.mark.parametrize("model", ["det-text", "det+text"])
def test_random_triples_with_real_texts_score_at_chance(model, tmp_path):
    graph = random_kg(entities=100, relations=2, count=1200, held_out=300)
    run = kg.train(
        graph, tmp_path, names=NAMES, **QUICK | {"model": model, "epochs": 8, "validate_every": 8, "path_length": 2}
    )
    assert run.evaluate("test")["mrr"] == pytest.approx(sum(1 / rank for rank in range(1, 95)) / 94, abs=0.02)


def test_det_text_fetches_by_meaning_and_answers_without_the_text_model(tmp_path, monkeypatch):
    names = NAMES.assign(name="")
    run = kg.train(random_kg(entities=100, count=600), tmp_path, names=names, **QUICK | {"model": "det-text"})
    monkeypatch.setattr(encoding, "revision_of", None)
    monkeypatch.setattr(encoding, "_run_model", None)
    fetched = kg.neighbors(kg.load_run(tmp_path, "cpu"), "e13").query("kind == 'semantic'")["node"]
    assert [int(name[1:]) % 10 for name in fetched] == [3] * 8
    assert kg.load_run(tmp_path, "cpu").evaluate() == run.evaluate()


def test_texts_are_encoded_once_and_may_repeat(monkeypatch):
    first = encoding.encode(["a cat", "a dog", "a cat"], EncoderConfig())
    monkeypatch.setattr(encoding, "_run_model", None)
    assert torch.equal(encoding.encode(["a dog", "a cat"], EncoderConfig()), first[[1, 2]])


@pytest.mark.parametrize("change", [{"precision": "bfloat16"}, {"text_revision": "b"}, {"text_prompt": "query: "}])
def test_the_cache_is_keyed_by_all_that_shapes_a_vector(change, monkeypatch):
    monkeypatch.setattr(encoding, "_run_model", lambda texts, *_: torch.randn(len(texts), 4))
    settings = {"precision": "float32", "text_revision": "a"}
    first, again, other = (encoding.encode([str(change)], EncoderConfig.of(settings | c)) for c in ({}, {}, change))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_a_prompt_goes_before_each_text():
    prompted = encoding.encode(["cat"], EncoderConfig(text_prompt="a black "))
    assert torch.equal(prompted, encoding.encode(["a black cat"], EncoderConfig()))


@pytest.mark.parametrize(
    ("settings", "label"),
    [({"model": "det", "fetch": "text"}, "det-text"), ({"model": "det+", "text_score": True}, "det+text")],
)
def test_a_label_shows_the_texts_and_the_run_keeps_their_revision(settings, label, tmp_path):
    run = kg.train(random_kg(), tmp_path, names=NAMES, **QUICK | settings | {"epochs": 1})
    assert run.info["model"] == label
    assert re.fullmatch("[0-9a-f]{40}", run.info["settings"]["text_revision"])


def test_mentions_by_hand():
    entities = [("oak", "a tree with acorns"), ("red oak", ""), ("tree", ""), ("acorn", ""), ("Tree", "a diagram")]
    found = {(entity, LINKS[kind], other) for entity, kind, other in texts.mentions(entities)}
    in_names = {(1, "name within name", 0), (2, "same name", 4), (4, "same name", 2)}
    assert found == in_names | {(0, "first mention", 2), (0, "first mention", 4), (0, "second mention", 3)}


def test_missing_texts_a_missing_model_and_a_missing_extra_are_one_line(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "names.csv").write_text("".join(f"{id},{id}\n" for id in kg.load_graph("Nations").entities))
    (tmp_path / "empty").mkdir()
    train = "train kg Nations --out run --set model=det-text"
    assert_fails_in_one_line(train, "--names", capsys)
    assert_fails_in_one_line(f"{train} --names names.csv --set text_model=empty", "cannot load the text model", capsys)
    monkeypatch.setattr(encoding, "find_spec", lambda _: None)
    assert_fails_in_one_line(f"{train} --names names.csv", "the extra 'text'", capsys)


def test_an_entity_with_only_a_description_is_asked_about_and_found(tmp_path):
    rows = [(f"e{i}", "like", f"e{i % 10}") for i in range(10, 100)]
    settings = {"model": "det+text", "epochs": 12, "validate_every": 12, "batch_size": 64, "path_length": 2}
    run = kg.train(pd.DataFrame(rows), tmp_path / "a", names=NAMES, **QUICK | settings)
    kg.update(
        run, None, tmp_path / "b", names=pd.DataFrame({"id": ["new"], "name": "thing", "description": "a good violin"})
    )
    larger = kg.load_run(tmp_path / "b", "cpu")
    assert kg.predict(larger, head="new", relation="like", top=1)["entity"].tolist() == ["e1"]
    assert kg.predict(larger, tail="e1", relation="like", top=1)["entity"].tolist() == ["new"]


def test_a_new_description_of_an_old_entity_is_encoded(tmp_path):
    with pytest.warns(UserWarning, match="only 10 of the 30 entities have a text"):
        run = kg.train(random_kg(), tmp_path / "a", names=NAMES.head(10), **QUICK | {"model": "det+text", "epochs": 1})
        graph = kg.update(run, None, tmp_path / "b", names=NAMES[1:2].assign(id="e2")).task.graph
    one, two = graph.entities.index("e1"), graph.entities.index("e2")
    assert (graph.text_vectors != run.task.graph.text_vectors).any(1).nonzero().flatten().tolist() == [two]
    assert [two, 0, one] in graph.text_links.tolist()


def test_the_sampled_softmax_of_the_paths_is_close_to_the_full_one():
    task = kg.run.new_task(
        random_kg(entities=2000, count=3000), TINY | {"model": "det+inductive", "path_length": 2, "negatives": 500}
    )
    task.model.eval()
    full = loss_of(task, task.queries[:32, None]).item()
    task.base.members["paths"].samples = True
    assert full != loss_of(task, task.queries[:32, None]).item() == pytest.approx(full, abs=0.03)


def test_an_inductive_test_is_ranked_on_its_own_graph(tmp_path):
    def families(prefix, count):
        parents = [(f"{prefix}{f}-{age}", "parent", f"{prefix}{f}-{age + 1}") for f in range(count) for age in (0, 1)]
        return parents, [(f"{prefix}{f}-0", "grandparent", f"{prefix}{f}-2") for f in range(count)]

    (parents, rule), (facts, asked) = families("old", 40), families("new", 5)
    graph = kg.KnowledgeGraph.from_triples(parents + rule[5:], rule[:5], facts + asked)
    graph = replace(graph, test=graph.test[10:], new_facts=graph.test[:10])
    with pytest.raises(DetError, match="det\\+inductive"):
        kg.train(graph, tmp_path, **QUICK)
    kg.train(graph, tmp_path, **QUICK | {"model": "det+inductive", "epochs": 8})
    run = kg.load_run(tmp_path, "cpu")
    assert run.evaluate("test")["mrr"] == 1
    assert kg.evaluate(run)["baseline"] == pytest.approx(1 / 8)  # no new entity has answered "grandparent"
    for weight in run.task.model.parameters():
        weight.data.zero_()
    assert run.evaluate("test")["mr"] == 8  # a tie among the 15 new entities
