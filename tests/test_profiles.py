"""The profiles' entries, and the copy of the pipeline."""

import math
from importlib import import_module
from pathlib import Path

import pytest
import yaml

from det import DetError
from det.paper.arms import label_of
from det.paper.pipeline.notebooks import places
from det.paper.pipeline.probe import probe
from det.paper.pipeline.profile import Profile
from det.tasks import TASKS

ROOT = Path(__file__).parents[1]


def test_the_cpu_profile_has_a_true_copy_of_the_pipeline():
    copy = ROOT / "profiles/cpu/dvc.yaml"
    assert not copy.is_symlink()
    assert copy.read_bytes() == (ROOT / "dvc.yaml").read_bytes()


@pytest.mark.parametrize("path", ["params.yaml", "profiles/cpu/params.yaml", "profiles/demo/params.yaml"])
def test_each_profiles_entries_are_valid_and_none_repeats_another(path):
    params = yaml.safe_load((ROOT / path).read_bytes())
    base = yaml.safe_load((ROOT / params["base"]).read_bytes()) if "base" in params else {}
    profile, runs = Profile(params, base, ROOT), []
    assert params["fingerprints"] == Path(params["root"], "results", profile.name, "inputs.json").as_posix()
    for task in TASKS:
        for entry in (profile.entry(task, name) for name in profile.names(task)):
            changed = (entry["settings"] | candidate for candidate in entry.get("candidates", [{}]))
            configs = map(import_module(f"det.{task}.run").config_of, changed)
            (label,) = {label_of({"task": task, "model": c.label, "settings": c.model_dump()}) for c in configs}
            settings = str(sorted(entry["settings"].items()))
            runs += [(entry["data"], label, entry["schedule"], settings, seed) for seed in entry["seeds"]]
    assert len(set(runs)) == len(runs) > 0


def test_the_probe_takes_more_semantic_neighbors_than_its_shortlist_holds():
    assert probe("kg", {"model": "det", "width": 16, "semantic_neighbors": 64, "shortlist": 128})


def test_the_probe_passes_over_a_layer_that_attends_to_nobody():
    assert all(
        map(math.isfinite, probe("kg", {"model": "det", "width": 16, "hide_fetched": True, "hidden_share": 0.5}))
    )


def test_any_word_or_number_can_name_an_entry(tmp_path):
    (tmp_path / "params.yaml").write_text("root: .\nkg: {NO: {data: a}, on: {data: b}, 2024: {data: c}}")
    profile = Profile.read(tmp_path / "params.yaml")
    assert [profile.entry("kg", name)["data"] for name in ("NO", "on", "2024")] == ["a", "b", "c"]


def test_a_notebook_loses_no_finished_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder, _ = places("data", None, None, overwrite=False)
    (folder / "seed-0").mkdir(parents=True)
    assert places("data", None, None, overwrite=False)[0] == folder  # an unfinished one resumes
    (folder / "seed-0/run.json").touch()
    assert [path.name for path in places("data", None, None, overwrite=False)] == ["data-2", "data-2.json"]
    with pytest.raises(DetError, match="finished run"):
        places("data", str(folder), None, overwrite=False)
    assert places("data", str(folder), None, overwrite=True)[0] == folder
