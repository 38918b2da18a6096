"""The `det` command. Results go to standard output as JSON or CSV, progress and errors to standard error."""

import argparse
import json
import logging
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from det import DetError
from det.arguments import new_parser
from det.tasks import ITEMS, TASKS

_PREDICT_FLAGS = {
    "kg": {"file", "head", "relation", "tail", "top", "known", "candidates", "columns"},
    "node": {"known"},
    "graph": {"file", "smiles", "columns"},
}


def main(argv: Sequence[str] | None = None) -> int:
    try:
        with warnings.catch_warnings(), _telling():
            warnings.filterwarnings("default", module=r"det\.")
            warnings.showwarning = lambda message, *_: _say(f"warning: {message}")
            arguments = new_parser().parse_args(argv)
            result = globals()[f"_{arguments.command}"](arguments)
        sys.stdout.buffer.write(result.encode())  # UTF-8, whatever the terminal's locale
    except (DetError, OSError) as error:
        _say(str(error))
        return 1
    except (MemoryError, RuntimeError) as error:
        if not import_module("det.core.device").is_out_of_memory(error):
            raise
        _say(" ".join(["out of memory:", *getattr(error, "__notes__", []), "use less data"]))
        return 1
    except KeyboardInterrupt:
        _say("interrupted; the same command resumes a training run")
        return 130
    return 0


@contextmanager
def _telling() -> Iterator[None]:
    """Print how the user's data was understood."""
    logger, handler = logging.getLogger("det"), logging.StreamHandler()
    handler.setFormatter(logging.Formatter("det: %(message)s"))
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)


def _say(message: str) -> None:
    print("det:", " ".join(message.splitlines()), file=sys.stderr)


# The commands import their task, and so torch, only when they run: `det --help` answers at once.


def _inspect(arguments: argparse.Namespace) -> str:
    options, datasets = _given(arguments, "columns"), import_module(f"det.{arguments.task}.datasets")
    _refuse(options, {"kg": {"columns"}, "graph": {"columns"}}, arguments.task)
    if arguments.task == "graph":
        return _json(datasets.load_molecules(arguments.data, **options | _settings(arguments)).counts())
    seed = import_module(f"det.{arguments.task}.run").config_of(_settings(arguments)).splits_by
    return _json(datasets.load_graph(arguments.data, seed, **options).counts())


def _settings(arguments: argparse.Namespace) -> dict[str, Any]:
    settings = dict(arguments.set)
    if taken := settings.keys() & {"data", "out", "names", "columns", "overwrite", "progress"}:  # arguments of `train`
        raise DetError(f"unknown setting '{min(taken)}'")
    return settings


def _train(arguments: argparse.Namespace) -> str:
    from det.core.parallel import rank

    settings = _settings(arguments) | _given(arguments, "epochs", "seed")
    options = _given(arguments, "names", "columns")
    _refuse(options, {"kg": {"names", "columns"}, "graph": {"columns"}}, arguments.task)
    task = import_module(f"det.{arguments.task}")
    run = task.train(arguments.data, arguments.out, overwrite=arguments.overwrite, **settings | options)
    if rank():
        return ""
    splits = [split for split in ("valid", "test") if run.info["counts"][split]]
    result = {"model": run.info["model"]} | {split: run.evaluate(split) for split in splits}
    if arguments.task == "kg" and (det := run.task.model.det) not in (None, run.task.model):
        result["det"] = {split: run.task.evaluate(split, det) for split in splits}
    return _json(result)


def _evaluate(arguments: argparse.Namespace) -> str:
    (task, run), options = _open(arguments.run), _given(arguments, "file", "by", "columns")
    _refuse(options, {"kg": {"file", "by", "columns"}}, run.info["task"])
    result = task.evaluate(
        run, arguments.split, **{"triples" if key == "file" else key: v for key, v in options.items()}
    )
    return _csv(result) if arguments.by else _json(result)


def _score(arguments: argparse.Namespace) -> str:
    task, run = _open(arguments.run, ["kg"])
    return _csv(task.score(run, arguments.file, arguments.negatives, columns=arguments.columns))


def _explain(arguments: argparse.Namespace) -> str:
    task, run = _open(arguments.run, ["kg"])
    return _csv(task.explain(run, arguments.head, arguments.relation, arguments.tail, arguments.top))


def _update(arguments: argparse.Namespace) -> str:
    task, run = _open(arguments.run, ["kg"])
    if not (arguments.facts or arguments.names):
        raise DetError("give --facts, --names or both")
    if Path(arguments.out).expanduser().resolve() == Path(arguments.run).expanduser().resolve():
        raise DetError("--out must be another folder than RUN")
    options = _given(arguments, "names", "columns", "overwrite")
    return _json(task.update(run, arguments.facts, arguments.out, **options).info["counts"])


def _splits(arguments: argparse.Namespace) -> str:
    task, run = _open(arguments.run, ["kg"])
    return _json({split: str(path) for split, path in task.splits(run, arguments.out).items()})


def _predict(arguments: argparse.Namespace) -> str:
    task, run = _open(arguments.run)
    flags = _given(arguments, "file", "head", "relation", "tail", "top", "known", "candidates", "smiles", "columns")
    _refuse(flags, _PREDICT_FLAGS, run.info["task"])
    if run.info["task"] == "graph" and len(flags.keys() - {"columns"}) != 1:
        raise DetError("give either --smiles or --file")
    inputs = [flags.pop(key) for key in ("file", "smiles") if key in flags]
    return _csv(task.predict(run, *inputs, **flags))


def _neighbors(arguments: argparse.Namespace) -> str:
    task, run = _open(arguments.run, ["kg", "node"])
    return _csv(task.neighbors(run, arguments.node, arguments.top))


def _embeddings(arguments: argparse.Namespace) -> str:
    task, run = _open(arguments.run, ["kg", "node"])
    table = task.embeddings(run).reset_index()
    return _csv(
        import_module("det.kg.asking").with_names(run.task.graph, table, "entity") if "entity" in table else table
    )


def _open(folder: str, tasks: Sequence[str] = TASKS) -> tuple[ModuleType, Any]:
    from det.store.folders import read_manifest

    name = read_manifest(Path(folder).expanduser())["task"]
    if name not in tasks:
        wanted = " and ".join(ITEMS[task] for task in tasks)
        raise DetError(f"{folder} holds a run on {ITEMS[name]}, and this command is for {wanted}")
    task = import_module(f"det.{name}")
    return task, task.load_run(folder)


def _refuse(flags: dict[str, Any], allowed: dict[str, set[str]], task: str) -> None:
    if stray := flags.keys() - allowed.get(task, set()):
        raise DetError(f"--{min(stray)} does not apply to a run of the {task} task")


def _given(arguments: argparse.Namespace, *keys: str) -> dict[str, Any]:
    return {key: getattr(arguments, key) for key in keys if getattr(arguments, key) is not None}


def _json(result: dict[str, Any]) -> str:
    return json.dumps(result) + "\n"


def _csv(table: Any) -> str:
    from det.io.spreadsheets import spreadsheet_csv

    return spreadsheet_csv(table, "%.7g")
