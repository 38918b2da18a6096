"""The time to rank FB15k-237's test triples, beside PyKEEN's evaluator on DistMult."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import DistMult
from pykeen.triples import CoreTriplesFactory

from benchmarks.measuring import DEVICE, Row, in_turns, seconds, settings_of
from det import kg
from det.kg.run import new_task

WARM_UP = 100  # triples


def against_pykeen(_: Path) -> Iterator[Row]:
    graph = kg.load_graph("FB15k-237")
    task = new_task(graph, settings_of("kg", "FB15k-237"))
    task.search()
    factory = CoreTriplesFactory(graph.train, len(graph.entities), len(graph.relations))
    model = DistMult(triples_factory=factory, embedding_dim=task.config.width, random_seed=0).to(DEVICE)
    options = {"additional_filter_triples": [graph.train, graph.valid], "use_tqdm": False}
    options["batch_size"] = 1024 if DEVICE.type == "cuda" else 2  # it holds a vector for each score
    theirs = partial(RankBasedEvaluator().evaluate, model, **options)
    theirs(graph.test[:WARM_UP])
    baseline = seconds(partial(theirs, graph.test))  # once: it is 20,000 like batches, and takes minutes
    (ours,) = in_turns(partial(task.evaluate, "test"))
    yield Row("evaluate-vs-pykeen", ours, baseline, baseline / ours, "s")
