"""What dvc.yaml and the profiles declare, against what the code imports and takes."""

import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import nbformat
import pytest
import yaml

from det.paper.arms import TASKS, label_of
from det.paper.pipeline.profile import Profile

ROOT = Path(__file__).parents[1]
STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_bytes())["stages"]
FINGERPRINTED = ["det/__init__.py", "det/paper/arms.py", "det/io"]  # a stage depends on what these give it


def test_the_cpu_profile_has_a_true_copy_of_the_pipeline():
    copy = ROOT / "profiles/cpu/dvc.yaml"
    assert not copy.is_symlink()
    assert copy.read_bytes() == (ROOT / "dvc.yaml").read_bytes()


def imported(code):
    """The files of det that a new process holds after `code`."""
    report = "import sys; print(*(m.__file__ for name, m in sys.modules.items() if name.split('.')[0] == 'det'))"
    files = subprocess.check_output([sys.executable, "-c", f"{code}\n{report}"], cwd=ROOT, text=True).split()
    return {Path(file).relative_to(ROOT) for file in files}


def imports_of(*notebooks):
    cells = (cell.source for path in notebooks for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
    lines = (line for cell in cells for line in ast.parse(cell).body if isinstance(line, ast.Import | ast.ImportFrom))
    return "\n".join(map(ast.unparse, lines))


@pytest.mark.parametrize("name", ["kg", "node", "graph", "planted", "hops", "timing", "report"])
def test_a_stage_declares_what_it_imports(name):
    deps = [dep.removeprefix("${root}/").replace("${item.task}", "graph") for dep in STAGES[name]["do"]["deps"]]
    notebooks = [path for dep in deps for path in [ROOT / dep, *(ROOT / dep).glob("*")] if path.suffix == ".ipynb"]
    command = STAGES[name]["do"]["cmd"].split()[2]
    files = imported(f"import {command}.__main__\n{imports_of(*notebooks)}")
    assert {file for file in files if not any(map(file.is_relative_to, deps + FINGERPRINTED))} == set()


def test_the_fingerprints_depend_on_all_that_they_import():
    deps = [dep.removeprefix("${root}/") for dep in STAGES["inputs"]["deps"]]
    files = imported(
        "import det.paper.pipeline.fingerprints, det.node, det.graph, det.plus.kg.task, det.plus.graph.model"
    )
    assert set(FINGERPRINTED) < set(deps)
    assert {file for file in files if not any(map(file.is_relative_to, deps))} == set()


def test_the_layers_import_nothing_else_of_det():
    lines = (line for path in ROOT.glob("det/nn/*.py") for line in ast.walk(ast.parse(path.read_bytes())))
    modules = {line.module for line in lines if isinstance(line, ast.ImportFrom)}
    assert {module.split(".")[1] for module in modules if module.startswith("det.")} == {"nn"}


@pytest.mark.parametrize("path", ["params.yaml", "profiles/cpu/params.yaml", "profiles/demo/params.yaml"])
def test_each_profiles_entries_are_valid_and_none_repeats_another(path):
    params = yaml.safe_load((ROOT / path).read_bytes())
    base = yaml.safe_load((ROOT / params["base"]).read_bytes()) if "base" in params else {}
    profile, runs = Profile(params, base, ROOT), []
    for task in TASKS:
        for entry in (profile.entry(task, name) for name in profile.names(task)):
            changed = (entry["settings"] | candidate for candidate in entry.get("candidates", [{}]))
            (label,) = {label_of(task, import_module(f"det.{task}.run").config_of(s).model_dump()) for s in changed}
            runs.append((entry["data"], label, entry["schedule"], str(sorted(entry["settings"].items()))))
    assert len(set(runs)) == len(runs) > 0
