"""Figure 5: what the semantic encoder adds to training time."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from det.core.config import Settings
from det.core.device import timed
from det.core.trainer import Task, epoch_steps, loss_and_optimizer
from det.store.records import Record

_TIMED_STEPS = 40  # of an epoch; the others are taken to last as long


def timed_models(task: str) -> dict[str, Settings]:
    """On a knowledge graph, the paper encodes the semantic neighbours anew for each query, where DET has a cache."""
    models: dict[str, Settings] = {"structural": {"semantic": False}, "det": {"semantic": True}}
    return models | ({"det-live": {"semantic": True, "fetched_states": "live"}} if task == "kg" else {})


def time_training(task: str, data: str, settings: Settings, rounds: int, folder: str | Path) -> Record:
    """Time an epoch and a search of each of `timed_models`, in turns, so that a drift in speed hits all.

    A short run and then one round warm each model up. The `rounds` after those are kept.
    """
    train, short = import_module(f"det.{task}").train, {"epochs": 1, "max_steps": _TIMED_STEPS}
    runs = {
        model: train(data, Path(folder, model), overwrite=True, **settings | short | switches)
        for model, switches in timed_models(task).items()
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
    """A function that searches and trains as the trainer does, and returns the seconds of a search and an epoch."""
    device = next(task.model.parameters()).device
    loss_of, optimizer = loss_and_optimizer(task)

    def epoch() -> dict[str, float]:
        seconds = {"search": 0.0}
        if task.search_every:
            with timed(seconds, "search", device):
                task.search()
        steps = epoch_steps(task, loss_of, optimizer, 0)
        with timed(seconds, "first", device):  # which also does what is done once an epoch
            next(steps)
        with timed(seconds, "others", device):
            taken = len(list(steps))
        others = seconds["others"] * (task.steps_per_epoch - 1) / max(1, taken)
        return {"steps": seconds["first"] + others, "search": seconds["search"]}

    return epoch
