"""The stage `inputs`: `python -m det.io.fingerprints` writes results/PROFILE/inputs.json.

A training stage depends on its own entry there, and so on what readers, the table of arms, a base profile and det.plus
give it, and not on their text. A comment in one of those reruns this stage alone.
"""

import hashlib
import json
import os
import sys
from functools import cache
from importlib import import_module
from typing import Any

from det.arms import label_of, settings_of
from det.core.errors import DetError
from det.core.files import replacing
from det.core.runs import code_sha256
from det.io.download import data_folder
from det.pipeline.profile import SECTIONS, Profile


def update(profile: Profile) -> None:
    known = profile.fingerprints()
    os.chdir(profile.root)
    found = {
        section: {name: _inputs(profile, section, name, known.get(section, {}).get(name, {})) for name in names}
        for section in SECTIONS
        if (names := profile.names(section))
    }
    with replacing(profile.inputs) as scratch:
        scratch.write_text(json.dumps(found, indent=1) + "\n", encoding="utf-8")


def _inputs(profile: Profile, section: str, name: str, known: dict[str, str]) -> dict[str, str]:
    task, entry = profile.task(section, name), profile.entry(section, name)
    if section == "planted":  # which makes its own data
        arms = {label: settings_of(label, task) for label in ("structural", "dual-no-fetch")}
        return {"entry_sha256": _digest(entry | arms)}
    data, settings = entry["data"], entry.get("settings", {})
    config = import_module(f"det.{task}.run").config_of(settings)
    inputs = {"data": data, "model": label_of(task, config.model_dump()), "entry_sha256": _digest(entry)}
    if config.extended:
        inputs["plus_sha256"] = code_sha256(f"plus/{task}")[:16]
    # Nobody has to download every benchmark in order to train on one: an absent one keeps its fingerprint.
    downloaded = import_module(f"det.io.{task}.datasets").DOWNLOADED
    if data in downloaded and not (data_folder() / downloaded[data]).exists() and known.get("data") == data:
        return inputs | {"data_sha256": known["data_sha256"]}
    options = {"texts": config.uses_texts} if task == "kg" else config.model_dump(include={"target", "split"})
    return inputs | {"data_sha256": _data_sha256(task, data, **options)}


@cache
def _data_sha256(task: str, data: str, **options: Any) -> str:
    datasets = import_module(f"det.io.{task}.datasets")
    dataset = (datasets.load_molecules if task == "graph" else datasets.load_graph)(data, **options)
    return str(dataset.stored().sha256()[:16])


def _digest(entry: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(entry, sort_keys=True).encode()).hexdigest()[:16]


if __name__ == "__main__":
    try:
        update(Profile.read())
    except DetError as error:
        sys.exit(f"det: {error}")
