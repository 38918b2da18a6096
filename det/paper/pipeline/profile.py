"""A profile: the params.yaml of the working directory, over that of its `base`, if it names one."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ruamel.yaml import YAML

from det.errors import DetError
from det.paper.arms import ARMS, settings_of
from det.tasks import TASKS

Entry = dict[str, Any]
# The sections whose entries are stages, each with its task. None stands for the entry's own `task`.
SECTIONS = {
    "kg": "kg",
    "node": "node",
    "graph": "graph",
    "pcqm4m": "graph",
    "hops": "kg",
    "timing": None,
    "planted": "node",
    "own": None,
}


@dataclass(frozen=True)
class Profile:
    params: dict[str, Any]
    base: dict[str, Any]
    root: Path

    @classmethod
    def read(cls, path: Path = Path("params.yaml")) -> Self:
        params = _read(path)
        root = (path.parent / params["root"]).resolve()
        return cls(params, _read(root / params["base"]) if "base" in params else {}, root)

    @property
    def name(self) -> str:
        return str(self.params["profile"])

    @property
    def inputs(self) -> Path:
        return self.root / "results" / self.name / "inputs.json"

    def fingerprints(self) -> dict[str, Any]:
        """What the stage `inputs` last wrote, by section and entry."""
        return json.loads(self.inputs.read_bytes()) if self.inputs.exists() else {}

    def names(self, section: str) -> list[str]:
        """The entries of `section` that are stages."""
        return list(self.params.get("run_pcqm4m" if section == "pcqm4m" else section) or [])

    def task(self, section: str, name: str) -> str:
        task = SECTIONS.get(section) or self.params[section][name].get("task")
        if task not in TASKS:
            raise DetError(f"the task of '{name}' must be one of {', '.join(TASKS)}")
        return str(task)

    def inherited(self, section: str, name: str) -> Entry:
        entry: Entry = self.base.get(section, {}).get(name, {})
        return entry

    def entry(self, section: str, name: str) -> Entry:
        """An entry laid over the base's of that name, with its `arm` turned into settings."""
        inherited, own = self.inherited(section, name), self.params[section][name]
        entry = inherited | own
        if "data" not in entry:
            raise DetError(f"the entry '{name}' of params.yaml needs 'data'")
        if section == "hops":
            return entry
        switches = settings_of(entry.pop("arm", "det"), self.task(section, name))
        return entry | {"settings": inherited.get("settings", {}) | own.get("settings", {}) | switches}

    def runs(self, section: str, name: str) -> dict[str, Entry]:
        """A stage's records, each with its notebook's parameters. `own` stands for DET and each ablation."""
        entry = self.entry(section, name)
        if section != "hops" and self.task(section, name) != "graph":  # so that the default does not touch the paper
            entry["settings"] = {"model": "det"} | entry["settings"]
        if section != "own":
            return {name: entry}
        task = entry.pop("task")
        return {
            f"{name}/{label}": entry | {"dataset": name, "settings": entry["settings"] | settings_of(label, task)}
            for label, arm in ARMS.items()
            if task in arm.ablates
        }


def _read(path: Path) -> dict[str, Any]:
    """As DVC reads it: in YAML 1.2, where `NO` is no boolean, and with a name such as `2024` as text."""
    params: dict[str, Any] = json.loads(json.dumps(YAML(typ="safe", pure=True).load(path)))
    return params
