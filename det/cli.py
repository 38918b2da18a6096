"""The `det` command. Results go to standard output as JSON or CSV, progress and errors to standard error."""

import argparse
import json
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from det import DetError, __version__

_DATA = "a benchmark's name or a path: triples or a folder of splits (kg), a folder (node), a table of SMILES (graph)"
_PREDICT_FLAGS = {
    "kg": {"file", "head", "relation", "tail", "top", "known"},
    "node": {"known"},
    "graph": {"file", "smiles"},
}


def main(argv: Sequence[str] | None = None) -> int:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("default", module=r"det\.")
            warnings.showwarning = lambda message, *_: _say(f"warning: {message}")
            arguments = _parser().parse_args(argv)
            result = arguments.command(arguments)
        sys.stdout.buffer.write(result.encode())  # UTF-8, whatever the terminal's locale
    except (DetError, OSError) as error:
        _say(str(error))
        return 1
    except KeyboardInterrupt:
        _say("interrupted; the same command resumes a training run")
        return 130
    return 0


def _say(message: str) -> None:
    print("det:", " ".join(message.splitlines()), file=sys.stderr)


# The commands import their task, and so torch, only when they run: `det --help` answers at once.


def _inspect(arguments: argparse.Namespace) -> str:
    return _json(import_module("det.kg").load_graph(arguments.data).counts())


def _train(arguments: argparse.Namespace) -> str:
    from det.core.parallel import rank

    settings = dict(arguments.set) | _given(arguments, "epochs", "seed")
    for key in settings.keys() & {"data", "out", "names", "overwrite", "progress"}:  # arguments of `train`
        raise DetError(f"unknown setting '{key}'")
    if arguments.names and arguments.task != "kg":
        raise DetError("--names is for knowledge graphs")
    task = import_module(f"det.{arguments.task}")
    run = task.train(
        arguments.data, arguments.out, overwrite=arguments.overwrite, **settings | _given(arguments, "names")
    )
    return "" if rank() else _json({s: run.evaluate(s) for s in ("valid", "test") if run.info["counts"][s]})


def _evaluate(arguments: argparse.Namespace) -> str:
    return _json(_open(arguments.run)[1].evaluate(arguments.split))


def _predict(arguments: argparse.Namespace) -> str:
    task, run = _open(arguments.run)
    flags, name = _given(arguments, "file", "head", "relation", "tail", "top", "known", "smiles"), run.info["task"]
    if stray := flags.keys() - _PREDICT_FLAGS[name]:
        raise DetError(f"--{min(stray)} does not apply to a run of the {name} task")
    if name == "graph" and len(flags) != 1:
        raise DetError("give either --smiles or --file")
    inputs = [flags.pop(key) for key in ("file", "smiles") if key in flags]
    return _csv(task.predict(run, *inputs, **flags))


def _neighbors(arguments: argparse.Namespace) -> str:
    task, run = _open(arguments.run, molecules=False)
    return _csv(task.neighbors(run, arguments.node, arguments.top))


def _embeddings(arguments: argparse.Namespace) -> str:
    task, run = _open(arguments.run, molecules=False)
    return _csv(task.embeddings(run).reset_index())


def _open(folder: str, molecules: bool = True) -> tuple[ModuleType, Any]:
    from det.core.runs import read_manifest

    name = read_manifest(Path(folder).expanduser())["task"]
    if name == "graph" and not molecules:
        raise DetError(f"{folder} holds a run on molecules, and this command is for entities and nodes")
    task = import_module(f"det.{name}")
    return task, task.load_run(folder)


def _given(arguments: argparse.Namespace, *keys: str) -> dict[str, Any]:
    return {key: getattr(arguments, key) for key in keys if getattr(arguments, key) is not None}


def _json(result: dict[str, Any]) -> str:
    return json.dumps(result) + "\n"


def _csv(table: Any) -> str:
    from det.io.spreadsheets import spreadsheet_csv

    return spreadsheet_csv(table, "%.7g")


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected key=value, not '{text}'")
    return key.strip(), value.strip()


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise DetError(f"{message} (see {self.prog} --help)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="det", description="Train and use DET, the Dual-Encoding Transformer.")
    parser.add_argument("--version", action="version", version=f"det {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(function: Any, purpose: str, tasks: Sequence[str] = ()) -> argparse.ArgumentParser:
        added = commands.add_parser(function.__name__.lstrip("_"), help=purpose, description=purpose)
        added.set_defaults(command=function)
        if tasks:
            added.add_argument("task", choices=tasks)
            added.add_argument("data", metavar="DATA", help=_DATA)
        else:
            added.add_argument("run", metavar="RUN", help="the folder of a trained run")
        return added

    command(_inspect, "count a knowledge graph's entities, relations and triples", ["kg"])

    train = command(_train, "train a model, or resume an unfinished run", ["kg", "node", "graph"])
    train.add_argument("--out", required=True, metavar="RUN", help="the folder for the trained run")
    train.add_argument("--names", metavar="FILE", help="kg: a table of id, name and, if you have one, description")
    train.add_argument("--epochs", type=int, metavar="N", help="passes over the training data")
    train.add_argument("--seed", type=int, metavar="S", help="seeds training, and a split of triples or nodes")
    train.add_argument(
        "--set", type=_setting, action="append", default=[], metavar="KEY=VALUE", help="any key of docs/settings.md"
    )
    train.add_argument("--overwrite", action="store_true", help="replace another run in RUN")

    command(_evaluate, "score a trained run").add_argument("--split", choices=["valid", "test"], default="test")

    predict = command(_predict, "answer queries, label the nodes that have no label, or score molecules")
    predict.add_argument("--head", metavar="H", help="kg: ask for the tails of this entity")
    predict.add_argument("--tail", metavar="T", help="kg: ask for the heads of this entity")
    predict.add_argument("--relation", metavar="R", help="kg: the relation asked")
    predict.add_argument("--top", type=int, metavar="K", help="kg: answers to each query (10)")
    predict.add_argument("--known", action="store_true", default=None, help="keep known triples or labelled nodes")
    predict.add_argument("--smiles", nargs="+", action="extend", help="graph: molecules to score")
    predict.add_argument("--file", help="kg: a table of queries; graph: a table of SMILES")

    neighbors = command(_neighbors, "list the structural and semantic neighbours of an entity or a node")
    neighbors.add_argument("node", metavar="NODE")
    neighbors.add_argument("--top", type=int, default=10, metavar="K", help="the most of each kind (10)")

    command(_embeddings, "export the embeddings of entities or nodes, with their names")
    return parser
