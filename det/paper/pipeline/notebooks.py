"""Running a notebook through papermill, and what a notebook needs in order to run by hand too."""

import os
import sys
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import papermill
from traitlets.config import Config

from det.errors import DetError
from det.store.folders import MANIFEST

# A training step frees and asks again for the same large buffers. This lets glibc keep them, which saves page faults.
KEEP_MEMORY = "glibc.malloc.hugetlb=1:glibc.malloc.trim_threshold=4000000000:glibc.malloc.mmap_max=0"
_UNKNOWN = "unknown parameter '{}'; a model's settings go under 'settings'"


def execute(notebook: Path, executed: Path, parameters: dict[str, Any], root: Path) -> None:
    """Run `notebook` in the folder `root`, and keep it with its outputs as `executed`."""
    if unknown := parameters.keys() - papermill.inspect_notebook(notebook).keys():
        raise DetError(_UNKNOWN.format(min(unknown)))
    executed.parent.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("GLIBC_TUNABLES", KEEP_MEMORY)
    with TemporaryDirectory() as sockets:
        # The kernel listens on private socket files, not on ports. Windows has none.
        transport = {"transport": "ipc", "ip": f"{sockets}/kernel"} if os.name == "posix" else {}
        try:
            papermill.execute_notebook(
                notebook,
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


def go_to_root() -> None:
    """Jupyter starts a notebook in its own folder. Data, runs and records are found from the project's root."""
    for folder in (Path.cwd(), Path.cwd().parent):
        if folder.name == "notebooks":
            os.chdir(folder.parent)


def reject_stray(variables: dict[str, Any], settings: Iterable[str]) -> None:
    """Refuse a variable that looks like a setting, since it would have no effect. It is deleted, for the rerun."""
    if stray := [name for name in variables if get_close_matches(name, list(settings), 1, cutoff=0.9)]:
        for name in stray:
            del variables[name]
        raise DetError(_UNKNOWN.format(stray[0]))


def places(name: str, run_folder: str | None, record_path: str | None, overwrite: bool) -> tuple[Path, Path]:
    """Where the models and the record go: by default under runs/notebook/, beside any that are there already."""
    for number in count(1):
        default = f"runs/notebook/{name}" if number == 1 else f"runs/notebook/{name}-{number}"
        folder, record = Path(run_folder or default), Path(record_path or f"{default}.json")
        for given, taken in ((run_folder, _holds_a_run(folder)), (record_path, record.exists())):
            if given and taken and not overwrite:
                raise DetError(f"{given} holds a finished run: choose another place, or set overwrite = True")
        if overwrite or not (_holds_a_run(folder) or record.exists()):
            break
    return folder, record


def _holds_a_run(folder: Path) -> bool:
    return any(folder.rglob(MANIFEST))
