"""Choosing among candidate settings on validation data, in the same way for every model."""

from pathlib import Path
from statistics import fmean
from typing import Any

from det.node.run import train
from det.node.task import NodeTask
from det.store.records import Record
from det.store.runs import Run


def tune_and_train(
    data: str,
    folder: str | Path,
    settings: dict[str, Any],
    candidates: list[dict[str, Any]],
    seeds: list[int],
    tries: int,
) -> tuple[list[Run[NodeTask]], list[Record]]:
    """Try each of `candidates`, laid over `settings`, on the first `tries` splits; then run the best on every split.

    Returns the best one's runs, and each candidate's mean validation accuracy.
    """

    def runs_of(number: int, seeds: list[int]) -> list[Run[NodeTask]]:
        chosen, parent = settings | candidates[number], Path(folder, f"candidate-{number}")
        return [train(data, parent / f"seed-{seed}", overwrite=True, seed=seed, **chosen) for seed in seeds]

    tried = [runs_of(number, seeds[:tries]) for number in range(len(candidates))]
    scores = [fmean(run.evaluate("valid")["accuracy"] for run in runs) for runs in tried]
    best = scores.index(max(scores))
    trials = [{"settings": c, "valid_accuracy": score} for c, score in zip(candidates, scores, strict=True)]
    return tried[best] + runs_of(best, seeds[tries:]), trials
