"""The models under a project's root, each with a title that tells it from the others."""

from pathlib import Path
from typing import NamedTuple

from det.io.download import data_folder
from det.io.files import read_json
from det.paper.arms import BASELINES, arm_of, label_of
from det.store.folders import MANIFEST, read_manifest
from det.store.records import Record, is_on_show, read_record


class Entry(NamedTuple):
    title: str
    path: Path
    data: str  # equal for models of one dataset
    download: str | None = None  # the benchmark that opening it would first have to fetch

    def version(self) -> int:
        """Changes when the model is trained again."""
        return (self.path if self.path.is_file() else self.path / MANIFEST).stat().st_mtime_ns


def catalog(root: Path) -> list[Entry]:
    """The shipped models, WN18RR's first. Then every run of the user's and the demo's. Then the main records."""
    entries = []
    shipped = sorted(path.parent for path in root.glob(f"results/models/*/{MANIFEST}"))
    for folder in sorted(shipped, key=lambda folder: "WN18RR" not in folder.name):
        info = read_manifest(folder)
        name = info["benchmark"]["name"]
        entries.append(Entry(f"{name}: {arm_of(label_of(info)).name} (shipped)", folder, _data(info), _absent(name)))
    for runs, origin in (("runs", "your run"), ("demo/runs/demo", "demo")):
        for path in sorted((root / runs).rglob(MANIFEST)):
            info, name = read_json(path), path.parent.relative_to(root / runs).as_posix()
            is_ours = "data_sha256" in info
            if is_ours and label_of(info) not in BASELINES and "-timing/" not in name:
                entries.append(Entry(f"{name}: {arm_of(label_of(info)).name} ({origin})", path.parent, _data(info)))
    for path in sorted(root.glob("results/*/records/**/*.json")):
        record, name = read_record(path), path.stem if path.parent.name == "records" else path.parent.name
        if record.get("extract") and is_on_show(record):
            title = f"{name}: {arm_of(record['model']).name} (a sample, {record['profile']} profile)"
            download = _absent("ZINC") if record["dataset"] == "ZINC" else None
            entries.append(Entry(title, path, _data(record["runs"][0]), download))
    return entries


def _data(info: Record) -> str:
    """By its sizes, since texts and a split's seed change a dataset's hash."""
    return str({key: count for key, count in info["counts"].items() if key not in ("train", "valid", "test")})


def _absent(benchmark: str) -> str | None:
    return None if (data_folder() / benchmark).exists() else benchmark
