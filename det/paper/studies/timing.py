"""Figure 5: what the semantic encoder adds to training time."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from det.core.device import timed
from det.core.trainer import Task, epoch_steps, loss_and_optimizer
from det.store.records import Record


def time_training(task: str, data: str, settings: dict[str, Any], rounds: int, folder: str | Path) -> Record:
    """Time an epoch and a search of `det` and of `structural`, in turns, so that a drift in speed hits both.

    A run of one epoch and then one round warm each model up. The `rounds` after those are kept.
    """
    train = import_module(f"det.{task}").train
    runs = {
        model: train(data, Path(folder, model), overwrite=True, **settings | {"epochs": 1, "semantic": model == "det"})
        for model in ("structural", "det")
    }
    clocks = {model: _clock(run.task) for model, run in runs.items()}
    measured = [{model: clock() for model, clock in clocks.items()} for _ in range(1 + rounds)][1:]
    config, every = runs["det"].task.config.of(settings), runs["det"].task.search_every
    return {
        **{key: runs["det"].info[key] for key in ("device", "precision", "versions", "commit", "data_sha256")},
        "settings": config.model_dump(),
        "repeats": {"steps": config.epochs, "search": -(-config.epochs // every) if every else 0},
        "seconds": {model: [times[model] for times in measured] for model in runs},
    }


def _clock(task: Task) -> Callable[[], dict[str, float]]:
    """A function that searches and trains for an epoch, as the trainer does, and returns the seconds of each."""
    device = next(task.model.parameters()).device
    loss_of, optimizer = loss_and_optimizer(task)

    def epoch() -> dict[str, float]:
        seconds = {"steps": 0.0, "search": 0.0}
        if task.search_every:
            with timed(seconds, "search", device):
                task.search()
        with timed(seconds, "steps", device):
            list(epoch_steps(task, loss_of, optimizer, 0))
        return seconds

    return epoch
