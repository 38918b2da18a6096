"""The pipeline, run for real through DVC and papermill on a copy of the project."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
import torch
import yaml

ROOT = Path(__file__).parents[1]
CPU = "profiles/cpu/dvc.yaml"
SMALL = {"width": 16, "epochs": 2}


class Project:
    """The real dvc.yaml, notebooks and code, with a cpu profile of one small run."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("det", "fetchers", "notebooks", "profiles"):
            shutil.copytree(ROOT / name, folder / name, True, shutil.ignore_patterns("__pycache__", "dvc.lock"))
        shutil.copy(ROOT / ".dvcignore", folder)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.env = os.environ | {"PATH": path, "PYTHONPATH": str(folder), "DVC_NO_ANALYTICS": "1"}
        self.env |= {"CUDA_VISIBLE_DEVICES": "", "PYTHONDONTWRITEBYTECODE": ""}
        self.run("dvc", "init", "--no-scm")
        self.run("dvc", "config", "core.check_update", "false")
        self.record = folder / "results/cpu/records/Nations.json"
        self.set_params(SMALL)

    def set_params(self, settings, **sections):
        entry = {"data": "Nations", "schedule": "full", "seeds": [0], "settings": settings}
        params = {"profile": "cpu", "root": "../..", "device": "cpu", "report": []}
        params["fingerprints"] = "../../results/cpu/inputs.json"
        params |= {section: {} for section in ("node", "graph", "own", "run_pcqm4m", "hops", "timing", "refresh")}
        (self.folder / "profiles/cpu/params.yaml").write_text(yaml.dump(params | {"kg": {"Nations": entry}} | sections))

    def append(self, file, text):
        with (self.folder / file).open("a") as opened:
            opened.write(text)

    def replace(self, file, old, new):
        text = (self.folder / file).read_text("utf-8")
        assert old in text
        (self.folder / file).write_text(text.replace(old, new), "utf-8")

    def run(self, *words, fails=False):
        done = subprocess.run(words, cwd=self.folder, env=self.env, capture_output=True, text=True)
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    def stale(self):
        """The training stages that `dvc repro` would run."""
        self.run("dvc", "repro", f"{CPU}:inputs")
        return {
            stage.split(":")[-1]
            for stage in json.loads(self.run("dvc", "status", "--json", CPU))
            if "report" not in stage
        }


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_stages_run_once_and_again_only_when_their_behaviour_changes(project):
    notebook = project.folder / "notebooks/kg.ipynb"
    notebook.write_text(notebook.read_text().replace('"name": "python3"', '"name": "someone-elses-kernel"'))
    run = {"schedule": "full", "seeds": [0], "settings": SMALL}
    project.set_params(
        SMALL,
        kg={"Nations": {"data": "Nations", **run}, "NO": {"data": "Nations", "arm": "structural", **run}},
        node={"Karate": {"data": "KarateClub", **run}},
        graph={"NCI": {"data": "NCI-TPSA", **run, "settings": SMALL | {"max_steps": 2, "blocks": 1}}},
        planted={"Families": {"data": "Families", "settings": SMALL}},
        hops={"Hops": {"data": "Nations"}},
        timing={"Timing": {"task": "kg", "data": "Nations", "settings": SMALL, "rounds": 1}},
    )
    assert project.run("dvc", "repro", CPU).count("Running stage") == 8
    assert "Karate.json" in project.run("dvc", "metrics", "show")
    assert (project.folder / "det/kg/__pycache__").exists()

    for module in project.folder.glob("det/**/*.py"):
        project.append(module, "# edited\n")
    project.replace("det/core/trainer.py", "adjust_threads", "after_a_step")
    shutil.copytree(project.folder / "det/nn", project.folder / "det/core/.ipynb_checkpoints")
    assert project.stale() == set()

    project.replace("det/nn/operators.py", "alpha: float = 0.1", "alpha: float = 0.11")  # Equation 4
    assert project.stale() == {"kg@Nations", "node@Karate", "graph@NCI", "planted@Families", "timing@Timing"}
    project.replace("det/nn/operators.py", "alpha: float = 0.11", "alpha: float = 0.1")
    project.append("det/kg/datasets.py", "_read_splits = lambda _, read=_read_splits: read(_.with_name('umls'))\n")
    assert project.stale() == {"kg@NO", "kg@Nations", "hops@Hops", "timing@Timing"}


def extended(project):
    """Follow docs/extending.md: its code goes where it says, and its entries into the profile."""
    page = (ROOT / "docs/extending.md").read_text("utf-8")
    for file, code in re.findall(r"`([\w/]+\.py)`:\n\n```python\n(.*?)```", page, re.DOTALL):
        project.append(file, code)
    blocks = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    entries = yaml.safe_load("".join(block.removeprefix("kg:\n") for block in blocks))
    return {"kg": {name: entry | {"settings": SMALL | entry.get("settings", {})} for name, entry in entries.items()}}


def test_a_users_dataset_operator_arm_and_benchmark_reach_the_report_and_names_stay_text(project):
    text = (ROOT / "examples/elements.csv").read_text()
    for name, odd in {"follows": "<b>", "in block": r"$\x_1$", "in group": "=1+1", "aluminium": r"$\y$"}.items():
        text = text.replace(name, odd)
    (project.folder / "mine.csv").write_text(text)
    own = {"Mine": {"task": "kg", "data": "mine.csv", "settings": SMALL}}
    project.set_params(SMALL, own=own, **extended(project), report=["all"])
    project.run("dvc", "repro", CPU)
    table6 = pd.read_csv(project.folder / "results/tables/table6.csv", index_col="Model")
    assert table6["Mine MRR"].str.match(r"0\.\d+").sum() == 4
    assert table6.at["One semantic neighbour", "Nations MRR"].startswith("0.")
    assert table6.at["Fetching by same_relations", "Nations MRR"].startswith("0.")
    assert "distmult" in set(pd.read_csv(project.folder / "results/tables/other-runs.csv")["Model"])
    assert "cosine" in set(pd.read_csv(project.folder / "results/tables/figure6.csv")["Operator"])
    assert "'=1+1" in set(pd.read_csv(project.folder / "results/tables/table7.csv")["Relation"])
    page = (project.folder / "results/report.html").read_text("utf-8")
    assert "<b>" not in page
    assert r"$\x_1$" in html.unescape(page)
    (project.folder / "mine.csv").write_text(text + "a,b,c\n")
    assert project.stale() == {"own@Mine"}


def test_without_a_gpu_dvc_repro_names_the_cpu_command_and_deletes_nothing(project):
    shutil.copy(ROOT / "dvc.yaml", project.folder)
    gpu = yaml.safe_load((project.folder / "profiles/cpu/params.yaml").read_text())
    gpu |= {"profile": "gpu", "root": ".", "fingerprints": "results/gpu/inputs.json", "device": "cuda"}
    (project.folder / "params.yaml").write_text(yaml.dump(gpu))
    kept = [project.folder / "results" / name for name in ("gpu/records/Nations.json", "summary.csv")]
    for path in kept:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("committed")
    assert f"dvc repro {CPU}" in project.run("dvc", "repro", fails=True)
    assert [path.read_text() for path in kept] == ["committed"] * 2


def test_a_misspelt_key_fails_by_name_and_keeps_the_record(project):
    project.record.parent.mkdir(parents=True)
    project.record.write_text("committed")
    project.set_params({"epocs": 1})
    assert "unknown setting 'epocs'" in project.run("dvc", "repro", CPU, fails=True)
    assert project.record.read_text() == "committed"
    by_hand = "papermill", "notebooks/kg.ipynb", "out.ipynb", "-p", "epocs", "1"
    assert "unknown parameter 'epocs'" in project.run(*by_hand, fails=True)


def test_a_killed_stage_resumes_to_the_weights_of_an_unbroken_one(project):
    project.set_params({"width": 16, "epochs": 4, "batch_size": 32, "checkpoint_seconds": 0})
    run, stage = project.folder / "runs/cpu/Nations/seed-0", ("dvc", "repro", f"{CPU}:kg@Nations")
    process = subprocess.Popen(stage, cwd=project.folder, env=project.env, stderr=subprocess.DEVNULL)
    while not (run / "checkpoint.pt").exists():
        assert process.poll() is None
        time.sleep(0.01)
    dvc = psutil.Process(process.pid)
    family = [dvc, *dvc.children(recursive=True)]
    for member in family:  # all stop first: DVC would answer its child's death by rewriting .dvc/tmp/rwlock in place
        member.suspend()
    for member in reversed(family):
        member.kill()
    process.wait()
    done = torch.load(run / "checkpoint.pt")["history"]["curve"]
    assert len(done) < 4

    project.run(*stage)
    assert json.loads(project.record.read_text())["runs"][0]["curve"][: len(done)] == done
    resumed = (run / "model.safetensors").read_bytes()
    project.run(*stage, "--force")
    assert (run / "model.safetensors").read_bytes() == resumed
