"""A stage of dvc.yaml: `python -m det.pipeline NOTEBOOK [SECTION NAME]` runs a notebook through papermill.

The notebook's parameters are the entry SECTION.NAME of ./params.yaml. The executed copy goes under runs/.
"""

import os
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import papermill
import yaml
from traitlets.config import Config

from det import DetError

# A training step frees and asks again for the same large buffers. This lets glibc keep them, which saves page faults.
KEEP_MEMORY = "glibc.malloc.hugetlb=1:glibc.malloc.trim_threshold=4000000000:glibc.malloc.mmap_max=0"
_NO_FETCH, _NO_STRUCTURE = {"fetch_weight": 0}, {"structural": False}
_ABLATIONS: dict[str, dict[str, dict[str, Any]]] = {
    "kg": {"dual-no-fetch": _NO_FETCH},
    "node": {"dual-no-fetch": _NO_FETCH, "semantic": _NO_STRUCTURE, "semantic-no-fetch": _NO_STRUCTURE | _NO_FETCH},
    "graph": {"semantic-no-fetch": _NO_STRUCTURE},
}


def reject_unknown(names: Iterable[str], declared: Iterable[str]) -> None:
    """For a notebook's first cell after its parameters: papermill alone lets a misspelt parameter pass."""
    if unknown := sorted(name for name in set(names) - {*declared, "declared"} if not name.startswith("_")):
        raise DetError(f"unknown parameter '{unknown[0]}'; a model's settings go under 'settings'")


def run_stage(notebook: str, section: str | None = None, name: str | None = None) -> None:
    params = yaml.safe_load(Path("params.yaml").read_bytes())
    root, profile = Path(params["root"]), params["profile"]
    if section is None or name is None:
        from det.report.page import export_html  # a training stage imports nothing that it does not depend on

        executed = root / "runs" / profile / f"{notebook}.ipynb"
        _execute(root, notebook, executed, {"root": "."})
        export_html(executed, root / "results" / f"{notebook}.html")
        return
    if params["device"] == "cuda" and not import_module("torch").cuda.is_available():  # a slow import
        raise DetError("this profile needs a GPU, and torch finds none. Run: dvc repro profiles/cpu/dvc.yaml")
    entry = params[section][name]
    for arm, parameters in (_arms(name, entry) if section == "own" else {name: entry}).items():
        parameters = parameters | {"profile": profile, "record_path": f"results/{profile}/records/{arm}.json"}
        if notebook != "hops":  # which has no model
            settings = {"device": params["device"]} | parameters.get("settings", {})
            parameters |= {"settings": settings, "run_folder": f"runs/{profile}/{arm}"}
        _execute(root, notebook, root / "runs" / profile / f"{arm}.ipynb", parameters)


def _arms(name: str, entry: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """An entry under `own` stands for DET and each of its task's ablations."""
    if entry["task"] not in _ABLATIONS:
        raise DetError(f"the task of '{name}' must be one of {', '.join(_ABLATIONS)}")
    shared = {key: value for key, value in entry.items() if key != "task"} | {"dataset": name}
    models = {"det": {}, "structural": {"semantic": False}} | _ABLATIONS[entry["task"]]
    return {
        f"{name}/{model}": shared | {"settings": entry.get("settings", {}) | switches}
        for model, switches in models.items()
    }


def _execute(root: Path, notebook: str, executed: Path, parameters: dict[str, Any]) -> None:
    executed.parent.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("GLIBC_TUNABLES", KEEP_MEMORY)
    with TemporaryDirectory() as sockets:
        # The kernel listens on private socket files, not on ports. Windows has none.
        transport = {"transport": "ipc", "ip": f"{sockets}/kernel"} if os.name == "posix" else {}
        try:
            papermill.execute_notebook(
                root / "notebooks" / f"{notebook}.ipynb",
                executed,
                parameters,
                kernel_name="python3",  # this environment's, whichever the notebook was saved under
                cwd=root,
                progress_bar=False,
                shutdown_kernel="immediate",
                stdout_file=sys.stdout,
                stderr_file=sys.stderr,
                config=Config({"KernelManager": transport}),
            )
        except papermill.PapermillExecutionError as error:
            raise DetError(f"{error.evalue} ({error.ename}; see {executed})") from None


if __name__ == "__main__":
    try:
        run_stage(*sys.argv[1:])
    except DetError as error:
        sys.exit(f"det: {error}")
