"""A stage of dvc.yaml: `python -m det.pipeline NOTEBOOK SECTION NAME` runs a notebook on an entry of params.yaml.

The executed copy goes under runs/. `python -m det.pipeline report` is `python -m det.report build`.
"""

import subprocess
import sys
from importlib import import_module

from det.arms import TASKS
from det.core.errors import DetError
from det.pipeline.metrics import write_metrics
from det.pipeline.notebooks import execute
from det.pipeline.profile import Profile


def run_stage(notebook: str, section: str, name: str) -> None:
    profile = Profile.read()
    if profile.params["device"] == "cuda" and not import_module("torch").cuda.is_available():  # a slow import
        raise DetError("this profile needs a GPU, and torch finds none. Run: dvc repro profiles/cpu/dvc.yaml")
    for record, entry in profile.runs(section, name).items():
        runs, path = f"runs/{profile.name}/{record}", f"results/{profile.name}/records/{record}.json"
        parameters = entry | {"profile": profile.name, "record_path": path}
        if notebook != "hops":  # which has no model
            parameters |= {"run_folder": runs, "settings": {"device": profile.params["device"]} | entry["settings"]}
        source = profile.root / f"notebooks/{notebook}.ipynb"
        execute(source, profile.root / f"{runs}.ipynb", parameters, profile.root)
        if notebook in TASKS:
            write_metrics(profile.root / "results", profile.name, record)
    if section != "own" and name not in profile.fingerprints().get(section, {}):
        import_module("det.io.fingerprints").update(profile)  # `dvc repro -s` skipped the stage `inputs`


if __name__ == "__main__":
    if sys.argv[1:] == ["report"]:
        sys.exit(subprocess.call([sys.executable, "-m", "det.report", "build"]))
    try:
        run_stage(*sys.argv[1:])
    except DetError as error:
        sys.exit(f"det: {error}")
