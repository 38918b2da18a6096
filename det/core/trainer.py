"""Algorithm 1, for any task."""

import math
import pickle
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from tqdm import tqdm

from det.core.config import Config
from det.core.device import accelerated, seeded, step_dtype, timed
from det.core.errors import DetError
from det.core.files import replacing
from det.core.optim import Optimizer


class Task(Protocol):
    """What the trainer needs of a task. All that lasts from one epoch to the next is in `model.state_dict()`."""

    steps_per_epoch: int
    search_every: int  # epochs from one search to the next, or 0 if nothing is fetched
    metric: str  # the key of `evaluate("valid")` that selects the epoch
    higher_is_better: bool
    compilable: bool  # whether to compile `loss` on a GPU

    @property
    def config(self) -> Config: ...

    @property
    def model(self) -> nn.Module: ...

    def search(self) -> None:
        """Update the semantic neighbours (Equation 6)."""

    def batches(self) -> Iterable[Any]:
        """Start an epoch, and give its batches."""

    def loss(self, batch: Any) -> Tensor:
        """The main loss plus the fetching loss (lines 6 to 11)."""

    def evaluate(self, split: str) -> dict[str, float]:
        """The metrics of a split, in float32 and with no dropout."""


@dataclass
class History:
    """How training went: a point of `curve` for each epoch, and the epoch that validation selected."""

    curve: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    seconds: dict[str, float] = field(default_factory=lambda: {"steps": 0.0, "search": 0.0, "validation": 0.0})


def fit(task: Task, checkpoint: Path, progress: bool = True) -> History:
    """Algorithm 1. Leaves `task.model` in evaluation mode, with the weights that did best on validation data.

    Training resumes from `checkpoint` if there is one, and rewrites it between epochs. An epoch's random
    numbers depend on the seed and its number alone, so a resumed run ends with the weights of an unbroken one.
    """
    model, config = task.model, task.config
    device = next(model.parameters()).device
    dtype = step_dtype(config.precision, device)
    optimizer = Optimizer(model, config, config.epochs * task.steps_per_epoch, dtype)
    loss_of = accelerated(task.loss, device, dtype, task.compilable and device.type == "cuda")
    history, best = _resume(checkpoint, model, optimizer) if checkpoint.exists() else (History(), {})
    done, steps = len(history.curve), task.steps_per_epoch

    bar = tqdm(total=config.epochs * steps, initial=done * steps, unit="step", mininterval=1, disable=not progress)
    with bar:
        for epoch in range(done, config.epochs):
            bar.set_description(f"epoch {epoch + 1}/{config.epochs}", refresh=False)
            with seeded(device, config.seed, epoch):
                if task.search_every and epoch % task.search_every == 0:
                    with timed(history.seconds, "search", device):
                        task.search()
                with timed(history.seconds, "steps", device):
                    model.train()
                    total = torch.zeros((), device=device)  # read once an epoch, so that no step waits for a GPU
                    for number, batch in enumerate(task.batches(), epoch * steps):
                        loss = loss_of(batch)
                        optimizer.step(loss, number)
                        total += loss.detach()
                        bar.update()
            point = {"epoch": epoch + 1, "loss": total.item() / steps}
            _check_finite(point, model, checkpoint)
            validating = (epoch + 1) % config.validate_every == 0 or epoch + 1 == config.epochs
            if validating:
                with timed(history.seconds, "validation", device):
                    point |= task.evaluate("valid")
                bar.set_postfix({"loss": point["loss"], f"valid {task.metric}": point[task.metric]}, refresh=False)
                if _improves(task, point, history):
                    history.best_epoch = epoch + 1
                    best = {name: tensor.clone() for name, tensor in model.state_dict().items()}
            history.curve.append(point | {"seconds": sum(history.seconds.values())})
            if validating or steps > 1:  # after a single step, saving would take about as long as the step
                state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "best": best}
                with replacing(checkpoint) as scratch:
                    torch.save(state | {"history": vars(history)}, scratch)

    model.load_state_dict(best)
    model.eval()
    return history


def _improves(task: Task, point: dict[str, float], history: History) -> bool:
    if not history.best_epoch:
        return True
    gain = point[task.metric] - history.curve[history.best_epoch - 1][task.metric]
    return gain >= 0 if task.higher_is_better else gain <= 0


def _check_finite(point: dict[str, float], model: nn.Module, checkpoint: Path) -> None:
    if math.isfinite(point["loss"]) and all(p.isfinite().all() for p in model.parameters()):
        return
    kept = f"; {checkpoint} is the last good checkpoint" if checkpoint.exists() else ""
    raise DetError(
        f"the loss or a weight became NaN or infinite in epoch {point['epoch']}: lower 'lr' or 'embedding_lr'{kept}"
    )


def _resume(checkpoint: Path, model: nn.Module, optimizer: Optimizer) -> tuple[History, dict[str, Any]]:
    try:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
        raise DetError(f"{checkpoint} is truncated or damaged: delete it to train from the start") from None
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    return History(**state["history"]), state["best"]
