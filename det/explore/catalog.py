"""The models under a project's root, each with a title that says what it is."""

from pathlib import Path
from typing import NamedTuple

from det.io.download import data_folder
from det.io.files import read_json
from det.paper.arms import BASELINES, arm_of, label_of
from det.store.folders import MANIFEST, read_manifest
from det.store.records import read_record


class Entry(NamedTuple):
    title: str
    path: Path
    download: str | None = None  # the benchmark that opening it would first have to fetch

    def version(self) -> int:
        """Changes when the model is trained again."""
        return (self.path if self.path.is_file() else self.path / MANIFEST).stat().st_mtime_ns


def catalog(root: Path) -> list[Entry]:
    """The shipped models, WN18RR's first. Then the user's and the demo's, one seed of each. Then the main records."""
    entries = []
    shipped = sorted(root.glob(f"results/models/*/{MANIFEST}"), key=lambda path: path.parent.name)
    for path in sorted(shipped, key=lambda path: "WN18RR" not in path.parent.name):
        info = read_manifest(path.parent)
        name = info["benchmark"]["name"]
        entries.append(Entry(f"{name}: {arm_of(info['model']).name} (shipped)", path.parent, _absent(name)))
    for runs, origin in (("runs", "your run"), ("demo/runs", "demo")):
        for path in sorted((root / runs).rglob(MANIFEST)):
            if "data_sha256" not in (info := read_json(path)):  # another tool's
                continue
            parts, model = path.parent.relative_to(root / runs).parts, label_of(info)
            name = "/".join(part for part in parts if part not in ("seed-0", "candidate-0", "demo"))
            if model not in BASELINES and not path.parent.match("seed-[1-9]*") and "-timing/" not in name:
                entries.append(Entry(f"{name}: {arm_of(model).name} ({origin})", path.parent))
    for path in sorted(root.glob("results/*/records/**/*.json")):
        record = read_record(path)
        headline = record.get("schedule") == "full" and record["model"] in ("det", "det+")
        if record.get("extract") and (headline or record["model"] == "det-text"):
            title = f"{record['dataset']}: {arm_of(record['model']).name} (a sample, {record['profile']} profile)"
            entries.append(Entry(title, path, _absent("ZINC") if record["dataset"] == "ZINC" else None))
    return entries


def _absent(benchmark: str) -> str | None:
    return None if (data_folder() / benchmark).exists() else benchmark
