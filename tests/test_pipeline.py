"""The pipeline, run for real through DVC and papermill on a copy of the project."""

import html
import json
import os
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

from det.graph.config import GraphConfig
from det.kg.config import KGConfig
from det.node.config import NodeConfig

ROOT = Path(__file__).parents[1]
CPU = "profiles/cpu/dvc.yaml"
SMALL = {"width": 16, "epochs": 2}


class Project:
    """The real dvc.yaml, notebooks and code, with a cpu profile of one small run."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("det", "notebooks", "profiles"):
            shutil.copytree(ROOT / name, folder / name, True, shutil.ignore_patterns("__pycache__", "dvc.lock"))
        for name in ("dvc.yaml", "params.yaml", ".dvcignore"):
            shutil.copy(ROOT / name, folder)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.env = os.environ | {"PATH": path, "PYTHONPATH": str(folder), "DVC_NO_ANALYTICS": "1"}
        self.env |= {"CUDA_VISIBLE_DEVICES": "", "PYTHONDONTWRITEBYTECODE": ""}
        self.run("dvc", "init", "--no-scm")
        self.run("dvc", "config", "core.check_update", "false")
        self.record = folder / "results/cpu/records/Nations.json"
        self.set_params(SMALL)

    def set_params(self, settings, **sections):
        entry = {"data": "Nations", "schedule": "full", "seeds": [0], "settings": settings}
        params = {"profile": "cpu", "root": "../..", "device": "cpu", "report": ["all"]}
        params |= {section: {} for section in ("node", "graph", "own", "run_pcqm4m", "hops", "timing", "refresh")}
        (self.folder / "profiles/cpu/params.yaml").write_text(yaml.dump(params | {"kg": {"Nations": entry}} | sections))

    def run(self, *words, fails=False):
        done = subprocess.run(words, cwd=self.folder, env=self.env, capture_output=True, text=True)
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    def stale(self):
        return {stage.split(":")[-1] for stage in json.loads(self.run("dvc", "status", "--json", CPU))}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_stages_run_once_and_again_only_when_their_own_code_changes(project):
    notebook = project.folder / "notebooks/kg.ipynb"
    notebook.write_text(notebook.read_text().replace('"name": "python3"', '"name": "someone-elses-kernel"'))
    run = {"schedule": "full", "seeds": [0, 1], "settings": SMALL}
    project.set_params(
        SMALL, node={"Karate": {"data": "KarateClub", **run}}, graph={"NCI": {"data": "NCI-TPSA", **run}}
    )
    assert project.run("dvc", "repro", CPU).count("Running stage") == 4
    summary = pd.read_csv(project.folder / "results/summary.csv")
    assert set(summary["artifact"]) == {"table2", "table3", "table5", "table6"}
    assert (project.folder / "figures/learning-curves.pdf").exists()

    assert (project.folder / "det/kg/__pycache__").exists()
    assert "Running stage" not in project.run("dvc", "repro", CPU)
    stale = set()
    for module, stage in (("report/tables", "report@all"), ("node/model", "node@Karate"), ("kg/model", "kg@Nations")):
        with (project.folder / f"det/{module}.py").open("a") as file:
            file.write("# edited\n")
        stale.add(stage)
        assert project.stale() == stale


def test_one_entry_adds_a_users_dataset_with_its_ablations_and_keeps_its_names_text(project):
    text = (ROOT / "examples/elements.csv").read_text()
    for name, odd in {"follows": "<b>", "in block": r"$\x_1$", "in group": "=1+1", "aluminium": r"$\y$"}.items():
        text = text.replace(name, odd)
    (project.folder / "mine.csv").write_text(text)
    project.set_params(SMALL, kg={}, own={"Mine": {"task": "kg", "data": "mine.csv", "settings": SMALL}})
    project.run("dvc", "repro", CPU)
    assert pd.read_csv(project.folder / "results/tables/table6.csv")["Mine MRR"].str.match(r"0\.\d+").sum() == 4
    assert "'=1+1" in set(pd.read_csv(project.folder / "results/tables/table7.csv")["Relation"])
    page = (project.folder / "results/report.html").read_text("utf-8")
    assert "<b>" not in page
    assert r"$\x_1$" in html.unescape(page)
    (project.folder / "mine.csv").write_text(text + "a,b,c\n")
    assert project.stale() == {"own@Mine"}


def test_without_a_gpu_dvc_repro_names_the_cpu_command_and_deletes_nothing(project):
    kept = [project.folder / "results" / name for name in ("gpu/records/WN18RR.json", "summary.csv")]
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
    project.set_params({"width": 16, "epochs": 4, "batch_size": 32})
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


@pytest.mark.parametrize("path", ["params.yaml", "profiles/cpu/params.yaml", "profiles/demo/params.yaml"])
def test_each_profiles_entries_are_valid_and_label_their_records_apart(path):
    params, labels = yaml.safe_load((ROOT / path).read_bytes()), []
    for section, config in {"kg": KGConfig, "node": NodeConfig, "graph": GraphConfig, "pcqm4m": GraphConfig}.items():
        for entry in params.get(section, {}).values():
            (variant,) = {config.of(entry.get("settings", {}) | c).variant for c in entry.get("candidates", [{}])}
            labels += [(entry["data"], variant, entry["schedule"], seed) for seed in entry["seeds"]]
    assert len(set(labels)) == len(labels) > 0
