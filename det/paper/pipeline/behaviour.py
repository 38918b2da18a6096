"""All that an entry's result follows from: the entry, its data, its resolved settings, and what the code does."""

import hashlib
import json
import math
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from det.core.config import Settings
from det.io.download import data_folder
from det.kg.graph import KnowledgeGraph
from det.kg.run import resolved
from det.paper.arms import settings_of
from det.paper.pipeline.probe import has_own_rule, probe, tiny_kg
from det.paper.pipeline.profile import Profile
from det.paper.studies.hops import hop_frequencies
from det.paper.studies.planted import GRAPHS
from det.paper.studies.timing import timed_models

TOLERANCE = 3e-5  # five times the most that we have seen instruction sets differ


class Behaviour(NamedTuple):
    entry_sha256: str
    data_sha256: str
    settings: list[Settings]  # of each model that the entry trains, with all their defaults
    numbers: list[float]

    def agrees_with(self, other: "Behaviour") -> bool:
        """A setting that only one side has is judged by the numbers."""
        if (self.entry_sha256, self.data_sha256) != (other.entry_sha256, other.data_sha256):
            return False
        if (len(self.settings), len(self.numbers)) != (len(other.settings), len(other.numbers)):
            return False
        for ours, theirs in zip(self.settings, other.settings, strict=True):
            if any(ours[key] != theirs[key] for key in ours.keys() & theirs.keys()):
                return False
        pairs = zip(self.numbers, other.numbers, strict=True)
        return all(math.isclose(*pair, rel_tol=TOLERANCE, abs_tol=TOLERANCE) for pair in pairs)


def observe(profile: Profile, section: str, name: str, trained: Behaviour | None) -> Behaviour:
    """The entry's behaviour in today's code. `trained` is that of its record, if it has one."""
    entry, task = profile.entry(section, name), profile.task(section, name)
    variants = _variants(profile, section, name)
    if section == "planted":  # whose data is drawn, and so differs between processors by rounding
        data = GRAPHS[entry["data"]](0).data
        task, data_sha256 = "kg" if isinstance(data, KnowledgeGraph) else "node", digest(data.counts())
        settings = [_resolved(task, data, variant) for variant in variants]
        numbers = [tensor.double().square().mean().item() for tensor in data.stored().tensors.values()]
    elif _is_absent(task, entry["data"]):  # nobody has to download every benchmark in order to train on one
        data_sha256, settings, numbers = trained.data_sha256 if trained else "", [], []
        if trained and trained.entry_sha256 == digest(entry):
            settings = [_still_known(task, each) for each in trained.settings]
    else:
        given = _config(task, variants[0] if variants else {})
        options = {"texts": given.uses_texts} if task == "kg" else given.model_dump(include={"target", "split"})
        data = _load(task, entry["data"], **options)
        data_sha256, numbers = data.stored().sha256()[:16], []
        settings = [_resolved(task, data, variant) for variant in variants]
        if has_own_rule(entry.get("settings", {})):
            data_sha256 += _fetched_sha256(task, data, entry["settings"])

    if section == "hops":
        numbers += hop_frequencies(tiny_kg()).values()
    for each in settings:
        numbers += _probed(task, json.dumps(each))
    return Behaviour(digest(entry), data_sha256, settings, [round(number, 6) for number in numbers])


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _variants(profile: Profile, section: str, name: str) -> list[Settings]:
    """The given settings of each model that the entry trains."""
    if section == "hops":
        return []
    variants = []
    for entry in profile.runs(section, name).values():
        changes = entry.get("candidates", [{}])
        if section == "timing":
            changes = timed_models(profile.task(section, name)).values()
        if section == "planted":
            changes = [settings_of(arm, "node") for arm in ("structural", "det", "dual-no-fetch")]
        variants += [entry["settings"] | change for change in changes]
    return variants


def _is_absent(task: str, data: str) -> bool:
    downloaded = import_module(f"det.{task}.datasets").DOWNLOADED
    return data in downloaded and not (data_folder() / downloaded[data]).exists()


@cache
def _load(task: str, data: str, **options: Any) -> Any:
    datasets = import_module(f"det.{task}.datasets")
    return (datasets.load_molecules if task == "graph" else datasets.load_graph)(data, **options)


def _config(task: str, settings: Settings) -> Any:
    return import_module(f"det.{task}.run").config_of(settings)


def _resolved(task: str, data: Any, settings: Settings) -> Settings:
    if task == "kg":
        return dict(resolved(data, settings).model_dump())
    return dict(import_module(f"det.{task}.run").new_task(data, settings).config.model_dump())


def _fetched_sha256(task: str, data: Any, settings: Settings) -> str:
    model = import_module(f"det.{task}.run").new_task(data, settings | {"device": "cpu"}).model
    return digest([ids.tolist() for key, ids in model.named_buffers() if key.endswith("semantic_ids")])


def _still_known(task: str, settings: Settings) -> Settings:
    """`settings` as today's code has them: without those that are gone, and with the defaults of new ones."""
    config = _config(task, {key: settings[key] for key in settings.keys() & {"model"}})
    return dict(_config(task, {key: value for key, value in settings.items() if key in dict(config)}).model_dump())


@cache
def _probed(task: str, settings: str) -> list[float]:
    return probe(task, json.loads(settings))
