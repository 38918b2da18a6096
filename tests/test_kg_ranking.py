"""The evaluation protocol, against PyKEEN and against small cases by hand."""

import pytest
import torch
from conftest import DET, random_kg

from det import DetError
from det.kg import KnowledgeGraph
from det.kg.index import TripleIndex, both_directions
from det.kg.models.det import DETConfig
from det.kg.ranking import filtered_ranks, rank_metrics
from det.kg.task import KGTask


def rank_of(scores, answer):
    query = torch.tensor([[0, 0, answer]])
    return filtered_ranks(lambda *_: torch.tensor([scores]), query, TripleIndex(query, len(scores), 1)).item()


@pytest.mark.parametrize("levels", [3, 10**6])  # few levels make many ties
def test_metrics_equal_pykeens_on_the_same_scores(levels):
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.models.baseline.models import EvaluationOnlyModel
    from pykeen.triples import CoreTriplesFactory

    graph, table = random_kg(), torch.randint(levels, (30, 6, 30)).float()

    class Fixed(EvaluationOnlyModel):
        device = torch.device("cpu")

        def score_t(self, hr_batch, **_):
            return table[hr_batch[:, 0], hr_batch[:, 1]]

        def score_h(self, rt_batch, **_):
            return table[rt_batch[:, 1], rt_batch[:, 0] + 3]

    model, others = Fixed(CoreTriplesFactory(graph.train, 30, 3)), [graph.train, graph.valid]
    theirs = RankBasedEvaluator().evaluate(model, graph.test, 8, additional_filter_triples=others, use_tqdm=False)
    known = TripleIndex(torch.cat([*others, graph.test]), 30, 3)
    ours = rank_metrics(filtered_ranks(lambda s, r: table[s, r], both_directions(graph.test, 3), known))
    for metric in ("mrr", "mr", "hits@1", "hits@3", "hits@10"):
        assert ours[metric] == pytest.approx(theirs.get_metric(f"both.realistic.{metric}"), rel=1e-5)


def test_answers_of_all_three_splits_are_filtered(monkeypatch):
    graph = KnowledgeGraph.from_triples([("a", "r", "b")], [("a", "r", "c")], [("a", "r", "d")])
    task = KGTask(graph, DETConfig.of(DET))
    for scores in ([0.0, 3, 1, 2], [0.0, 3, 2, 1]):
        monkeypatch.setattr(task.model, "forward", lambda s, _, scores=scores: torch.tensor([scores] * len(s)))
        assert task.ranks("valid")[0] == task.ranks("test")[0] == 1


def test_equal_scores_get_the_middle_rank():
    assert rank_of([0.5] * 10, answer=3) == (10 + 1) / 2


@pytest.mark.parametrize("scores", [[1.0, torch.nan, 0.0], [torch.nan, 1.0, 0.0]])
def test_a_nan_score_is_an_error(scores):
    with pytest.raises(DetError, match="NaN"):
        rank_of(scores, answer=1)


def test_scores_stay_float32_under_autocast():
    query, scores = torch.tensor([[0, 0, 2]]), torch.tensor([[1.0, 1.001, 1.002]])  # a three-way tie in bfloat16
    with torch.autocast("cpu", torch.bfloat16):
        assert filtered_ranks(lambda *_: scores @ torch.eye(3), query, TripleIndex(query, 3, 1)) == 1


def test_an_entity_that_is_only_in_test_is_ranked_and_counted():
    graph = KnowledgeGraph.from_triples([("a", "r", "b")], [("b", "r", "a")], [("new", "r", "a"), ("b", "s", "z")])
    ranks = KGTask(graph, DETConfig.of(DET)).ranks("test")
    assert len(ranks) == 4
    assert ((ranks >= 1) & (ranks <= 4)).all()


def test_chunks_do_not_change_ranks(monkeypatch):
    task = KGTask(random_kg(), DETConfig.of(DET))
    whole, queries = task.ranks("test"), both_directions(task.graph.test, 3)
    monkeypatch.setattr("det.kg.ranking.queries_at_once", lambda _: 7)
    assert torch.equal(filtered_ranks(task.model, queries, task.known), whole)
