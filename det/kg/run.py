"""Training a model on a knowledge graph, and opening the result."""

from functools import partial
from pathlib import Path
from typing import Any

from det.core.config import Settings
from det.core.device import resolve
from det.core.fetching import fetch_by
from det.core.parallel import in_turn
from det.errors import warn
from det.io.tables import Chosen, Source
from det.kg.config import KGConfig
from det.kg.datasets import load_graph
from det.kg.encoding import revision_of
from det.kg.fetchers import BY_TEXT, nearest_texts, training_graph
from det.kg.graph import KnowledgeGraph
from det.kg.models import MODELS, model_named
from det.kg.shipped import read_run
from det.kg.task import KGTask
from det.store.runs import Run, open_run, train_run


def train(
    data: Source | KnowledgeGraph,
    out: str | Path,
    *,
    names: Source | None = None,
    columns: Chosen = None,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Run[KGTask]:
    """Train on `data`, a graph or whatever `load_graph` takes, and store the run in the folder `out`.

    `names` and `columns` are as in `load_graph`, and `settings` are the keys of docs/settings.md. Among them, `fetch`
    may be a table of (entity, neighbor), or a function from the training graph to one: see docs/extending.md.
    The same call resumes a run that was cut short. Any other run in `out` is replaced only with `overwrite`.
    """
    given = config_of(settings)
    if ignored := settings.keys() - type(given).model_fields.keys():
        warn(f"the model {given.model} has no setting {', '.join(map(repr, sorted(ignored)))}: ignored")
    with in_turn(resolve(given.device)):
        graph = load_graph(data, given.splits_by, names=names, columns=columns, texts=given.uses_texts)
        if given.uses_texts and graph.texts:  # the run keeps the revision, so that `update` encodes alike
            settings["text_revision"] = settings.get("text_revision") or revision_of(dict(given)["text_model"])
        task = new_task(graph, settings)
    return train_run("kg", task, task.graph, out, overwrite, progress)


def load_run(folder: str | Path, device: str = "auto") -> Run[KGTask]:
    """Open a run folder. Nothing in it is a pickle. A model of results/models/ also loads its benchmark."""
    return open_run(
        "kg", folder, device, lambda data, settings: KGTask(KnowledgeGraph(**data), config_of(settings)), read_run
    )


def new_task(graph: KnowledgeGraph, settings: Settings) -> KGTask:
    """The task on `graph`, with the defaults that suit it under `settings`, and the neighbours that a rule fetches."""
    config = resolved(graph, settings)
    task = KGTask(config.prepared(graph), config)
    if (det := task.model.det) and det.config.by_rule:
        rule, top = settings.get("fetch"), det.config.semantic_neighbors
        if det.config.fetch == BY_TEXT and not callable(rule):
            rule = partial(nearest_texts, config=det.config, top=top)
        det.semantic_ids[:-1] = fetch_by(rule, training_graph(graph), top)
    return task


def resolved(graph: KnowledgeGraph, settings: Settings) -> KGConfig:
    return config_of(config_of(settings).defaults_for(graph) | settings)


def config_of(settings: Settings) -> KGConfig:
    """The settings of the model that `settings` names. Those that only other models have are left out."""
    config = model_named(settings.get("model", KGConfig.model_fields["model"].default)).Config
    others = {key for name in MODELS for key in model_named(name).Config.model_fields} - config.model_fields.keys()
    return config.of({key: value for key, value in settings.items() if key not in others})
