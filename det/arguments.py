"""The commands and flags of `det`."""

import argparse
from collections.abc import Sequence
from typing import NoReturn

from det import DetError, __version__
from det.tasks import TASKS

_DATA = "a benchmark's name or a path: triples or a folder of splits (kg), a folder (node), a table of SMILES (graph)"


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected key=value, not '{text}'")
    return key.strip(), value.strip()


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise DetError(f"{message} (see {self.prog} --help)")


def new_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="det", description="Train and use DET, the Dual-Encoding Transformer.")
    parser.add_argument("--version", action="version", version=f"det {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, purpose: str, tasks: Sequence[str] = ()) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=purpose)
        added.set_defaults(command=name)
        if tasks:
            added.add_argument("task", choices=tasks)
            added.add_argument("data", metavar="DATA", help=_DATA)
            added.add_argument(
                "--set",
                type=_setting,
                action="append",
                default=[],
                metavar="KEY=VALUE",
                help="any key of docs/settings.md",
            )
        else:
            added.add_argument("run", metavar="RUN", help="the folder of a trained run")
        return added

    inspect = command("inspect", "say how data is read, and count it", TASKS)

    train = command("train", "train a model, or resume an unfinished run", TASKS)
    train.add_argument("--out", required=True, metavar="RUN", help="the folder for the trained run")
    train.add_argument("--names", metavar="FILE", help="kg: a table of id, name and, if you have one, description")
    train.add_argument("--epochs", type=int, metavar="N", help="passes over the training data")
    train.add_argument(
        "--seed", type=int, metavar="S", help="seeds training and, with no split_seed, a split of triples or nodes"
    )
    train.add_argument("--overwrite", action="store_true", help="replace another run in RUN")

    evaluate = command("evaluate", "score a trained run, with an interval and a baseline")
    evaluate.add_argument("--split", choices=["valid", "test"], default="test")
    evaluate.add_argument("--file", metavar="TRIPLES", help="kg: score on these triples, and not on a split")
    evaluate.add_argument("--by", choices=["relation"], help="kg: a row for each relation, as CSV")

    score = command("score", "give each triple the probability that it is true")
    score.add_argument("--file", required=True, metavar="TRIPLES")
    score.add_argument("--negatives", metavar="FILE", help="false triples, to calibrate against the validation split")

    explain = command("explain", "list the evidence for a tail as the answer to a head and a relation")
    for part in ("head", "relation", "tail"):
        explain.add_argument(f"--{part}", required=True, metavar=part[0].upper())
    explain.add_argument("--top", type=int, default=20, metavar="K", help="the most rows (20)")

    update = command("update", "add facts and entities to a run's graph, with no training")
    update.add_argument("--facts", metavar="TRIPLES")
    update.add_argument("--names", metavar="FILE", help="a table of id, name and description")
    update.add_argument("--out", required=True, metavar="NEW", help="the folder for the new run")
    update.add_argument("--overwrite", action="store_true", help="replace another run in NEW")

    splits = command("splits", "export a knowledge graph's train, valid and test triples")
    splits.add_argument("--out", required=True, metavar="FOLDER")

    predict = command("predict", "answer queries or list missing facts, label nodes, or score molecules")
    predict.add_argument("--head", metavar="H", help="kg: ask for the tails of this entity")
    predict.add_argument("--tail", metavar="T", help="kg: ask for the heads of this entity")
    predict.add_argument(
        "--relation", metavar="R", help="kg: the relation asked; with no head or tail, its missing facts"
    )
    predict.add_argument("--top", type=int, metavar="K", help="kg: answers to each query, or missing facts (10)")
    predict.add_argument("--candidates", metavar="FILE", help="kg: a list of the only entities that may answer")
    predict.add_argument("--known", action="store_true", default=None, help="keep known triples or labelled nodes")
    predict.add_argument("--smiles", nargs="+", action="extend", help="graph: molecules to score")
    predict.add_argument("--file", help="kg: a table of queries; graph: a table of SMILES")

    neighbors = command("neighbors", "list the structural and semantic neighbours of an entity or a node")
    neighbors.add_argument("node", metavar="NODE")
    neighbors.add_argument("--top", type=int, default=10, metavar="K", help="the most of each kind (10)")

    command("embeddings", "export the embeddings of entities or nodes, with their names")

    for reader in (inspect, train, evaluate, score, update, predict):
        purpose = "head, relation and tail, or the column of SMILES: by heading, or by position from 1"
        reader.add_argument("--columns", metavar="A,B,C", help=purpose)
    return parser
