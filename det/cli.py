"""The `det` command. Results go to standard output as JSON, progress and errors to standard error."""

import argparse
import json
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from det import DetError, __version__

_DATA = "a benchmark's name; for kg also a folder of train, valid and test files, or one file to split"


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        print(json.dumps(arguments.command(arguments)))
    except (DetError, OSError) as error:
        print(f"det: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("det: interrupted; the same command resumes a training run", file=sys.stderr)
        return 130
    return 0


# The commands import their task, and so torch, only when they run: `det --help` answers at once.


def _inspect(arguments: argparse.Namespace) -> dict[str, Any]:
    from det import kg

    return kg.load_graph(arguments.data).counts()


def _train(arguments: argparse.Namespace) -> dict[str, Any]:
    from det.core.parallel import rank

    flags = {key: getattr(arguments, key) for key in ("epochs", "seed") if getattr(arguments, key) is not None}
    settings = dict(arguments.set) | flags
    for key in settings.keys() & {"data", "out", "overwrite", "progress"}:  # arguments of `train`
        raise DetError(f"unknown setting '{key}'")
    task = import_module(f"det.{arguments.task}")
    run = task.train(arguments.data, arguments.out, overwrite=arguments.overwrite, **settings)
    if rank():
        sys.exit(0)
    return {split: run.evaluate(split) for split in ("valid", "test") if run.info["counts"][split]}


def _evaluate(arguments: argparse.Namespace) -> dict[str, float]:
    from det.core.runs import read_manifest

    task = import_module(f"det.{read_manifest(Path(arguments.run).expanduser())['task']}")
    metrics: dict[str, float] = task.load_run(arguments.run).evaluate(arguments.split)
    return metrics


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected key=value, not '{text}'")
    return key.strip(), value.strip()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="det", description="Train and evaluate DET, the Dual-Encoding Transformer.")
    parser.add_argument("--version", action="version", version=f"det {__version__}")
    commands = parser.add_subparsers(required=True)

    inspect = commands.add_parser("inspect", help="count a knowledge graph's entities, relations and triples")
    inspect.set_defaults(command=_inspect)
    train = commands.add_parser("train", help="train a model, or resume an unfinished run")
    train.set_defaults(command=_train)
    for command, tasks in ((inspect, ["kg"]), (train, ["kg", "node", "graph"])):
        command.add_argument("task", choices=tasks)
        command.add_argument("data", metavar="DATA", help=_DATA)
    train.add_argument("--out", required=True, metavar="RUN", help="the folder for the trained run")
    train.add_argument("--epochs", type=int, metavar="N", help="passes over the training data")
    train.add_argument("--seed", type=int, metavar="S", help="seeds training, and a split that the data lacks")
    train.add_argument(
        "--set", type=_setting, action="append", default=[], metavar="KEY=VALUE", help="any key of docs/settings.md"
    )
    train.add_argument("--overwrite", action="store_true", help="replace another run in RUN")

    evaluate = commands.add_parser("evaluate", help="score a trained run")
    evaluate.set_defaults(command=_evaluate)
    evaluate.add_argument("run", metavar="RUN")
    evaluate.add_argument("--split", choices=["valid", "test"], default="test")
    return parser
