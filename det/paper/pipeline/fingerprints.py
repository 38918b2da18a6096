"""What makes a training stage stale: its fingerprint in results/PROFILE/inputs.json.

A stage stores the behaviour that it was trained with. Its fingerprint is a hash of that for as long as today's code
agrees with it, so a refactor retrains nothing, and undoing a change makes the stage fresh again.
"""

import json
from contextlib import chdir
from pathlib import Path

import torch

from det.io.files import read_json, replacing, write_json
from det.paper.pipeline.behaviour import Behaviour, digest, observe
from det.paper.pipeline.profile import SECTIONS, Profile


def update_all(profile: Profile) -> None:
    """The stage `inputs`."""
    fingerprints = {
        section: {name: digest(_current(profile, section, name)) for name in names}
        for section in SECTIONS
        if (names := profile.names(section))
    }
    _write(profile, fingerprints)


def note_training(profile: Profile, section: str, name: str) -> None:
    """Store a stage's behaviour. The stage `inputs` may have been skipped, or have lacked the data."""
    behaviour, fingerprints = _current(profile, section, name), profile.fingerprints()
    write_json(_path(profile, name), behaviour._asdict())
    fingerprints.setdefault(section, {})[name] = digest(behaviour)
    _write(profile, fingerprints)


def _current(profile: Profile, section: str, name: str) -> Behaviour:
    path = _path(profile, name)
    trained = Behaviour(**read_json(path)) if path.exists() else None
    torch.set_num_threads(1)  # the steps are tiny, and one thread sums in a fixed order
    with chdir(profile.root):
        observed = observe(profile, section, name, trained)
    return trained if trained and trained.agrees_with(observed) else observed


def _path(profile: Profile, name: str) -> Path:
    return profile.root / "results" / profile.name / "behaviour" / f"{name}.json"


def _write(profile: Profile, fingerprints: dict[str, dict[str, str]]) -> None:
    with replacing(profile.inputs) as scratch:
        scratch.write_text(json.dumps(fingerprints, indent=1) + "\n", encoding="utf-8")
