"""The stages of dvc.yaml.

python -m det.paper.pipeline inputs                   write every entry's fingerprint
python -m det.paper.pipeline NOTEBOOK SECTION NAME    run a notebook on an entry of params.yaml, with a copy in runs/
"""

import sys

import torch

from det.errors import DetError
from det.paper.pipeline import fingerprints
from det.paper.pipeline.metrics import write_metrics
from det.paper.pipeline.notebooks import execute
from det.paper.pipeline.profile import Profile
from det.tasks import TASKS


def run_stage(profile: Profile, notebook: str, section: str, name: str) -> None:
    if profile.params["device"] == "cuda" and not torch.cuda.is_available():
        raise DetError("this profile needs a GPU, and torch finds none. Run: dvc repro profiles/cpu/dvc.yaml")
    for record, entry in profile.runs(section, name).items():
        runs, path = f"runs/{profile.name}/{record}", f"results/{profile.name}/records/{record}.json"
        parameters = entry | {"profile": profile.name, "record_path": path, "overwrite": True}
        if notebook != "hops":  # which has no model
            parameters |= {"run_folder": runs, "settings": {"device": profile.params["device"]} | entry["settings"]}
        source = profile.root / f"notebooks/{notebook}.ipynb"
        execute(source, profile.root / f"{runs}.ipynb", parameters, profile.root)
        if notebook in TASKS:
            write_metrics(profile.root / "results", profile.name, record)
    fingerprints.note_training(profile, section, name)


if __name__ == "__main__":
    try:
        match sys.argv[1:]:
            case ["inputs"]:
                fingerprints.update_all(Profile.read())
            case [notebook, section, name]:
                run_stage(Profile.read(), notebook, section, name)
            case _:
                sys.exit(__doc__)
    except DetError as error:
        sys.exit(f"det: {error}")
