"""Algorithm 1, for any task."""

import math
import pickle
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn
from tqdm import tqdm

from det.core import parallel
from det.core.config import Config
from det.core.device import Loss, accelerated, compile_ahead, compiler, seeded, step_dtype, timed
from det.core.optim import Optimizer
from det.core.threads import sharing_cores
from det.errors import DetError
from det.io.files import replacing


class Term(NamedTuple):
    """A part of the loss."""

    loss: Loss
    compilable: bool  # whether it traces to one graph of fixed shapes


class Task(Protocol):
    """What the trainer needs of a task. All that lasts from one epoch to the next is in `model.state_dict()`."""

    steps_per_epoch: int
    search_every: int  # epochs from one search to the next, or 0 if nothing is fetched
    metric: str  # the key of `evaluate("valid")` that selects the epoch
    higher_is_better: bool

    @property
    def config(self) -> Config: ...

    @property
    def model(self) -> nn.Module: ...

    def search(self) -> None:
        """Update the semantic neighbours (Equation 6)."""

    def batches(self) -> Iterable[Any]:
        """Start an epoch, and give its batches."""

    def shapes(self) -> Iterable[Any]:
        """A batch of each shape that `batches` can give."""

    def terms(self) -> list[Term]:
        """What adds up to the main loss plus the fetching loss (lines 6 to 11)."""

    def finish(self, seconds: dict[str, float]) -> None:
        """Whatever is learnt once the best epoch is known. Its time is added to `seconds`."""

    def evaluate(self, split: str) -> dict[str, float]:
        """The metrics of a split, in float32 and with no dropout."""


@dataclass
class History:
    """How training went: a point of `curve` for each epoch, and the epoch that validation selected."""

    curve: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    seconds: dict[str, float] = field(default_factory=lambda: {"steps": 0.0, "search": 0.0, "validation": 0.0})


def fit(task: Task, checkpoint: Path | None, progress: bool = True) -> History:
    """Algorithm 1. Leaves `task.model` in evaluation mode, with the weights that did best on validation data.

    Training resumes from `checkpoint` if there is one, and rewrites it between epochs. An epoch's random
    numbers depend on the seed and its number alone, so with as many CPU threads a resumed run ends with the weights of
    an unbroken one. A GPU sums in no fixed order, so no two of its runs are quite alike.
    """
    model, config = task.model, task.config
    device = next(model.parameters()).device
    loss_of, optimizer = loss_and_optimizer(task)
    history, best = _resume(checkpoint, model, optimizer) if checkpoint and checkpoint.exists() else (History(), {})
    done, steps = len(history.curve), steps_per_epoch(task)

    progress = progress and parallel.rank() == 0
    bar = tqdm(total=config.epochs * steps, initial=done * steps, unit="step", mininterval=1, disable=not progress)
    saved = time.monotonic()
    with bar, sharing_cores() as adjust_threads:
        for epoch in range(done, config.epochs):
            bar.set_description(f"epoch {epoch + 1}/{config.epochs}", refresh=False)
            with seeded(device, config.seed, epoch):
                if task.search_every and epoch % task.search_every == 0:
                    with timed(history.seconds, "search", device):
                        task.search()
                with timed(history.seconds, "steps", device):
                    total = torch.zeros((), device=device)  # read once an epoch, so that no step waits for a GPU
                    for loss in epoch_steps(task, loss_of, optimizer, epoch):
                        total += loss
                        bar.update()
                        adjust_threads()
            point = {"epoch": epoch + 1, "loss": parallel.mean(total) / steps}
            _check_finite(point, model, checkpoint)
            if (epoch + 1) % config.validate_every == 0 or epoch + 1 == config.epochs:
                with timed(history.seconds, "validation", device):
                    point |= task.evaluate("valid")
                _check_finite(point, model, checkpoint)
                bar.set_postfix({"loss": point["loss"], f"valid {task.metric}": point[task.metric]}, refresh=False)
                if _improves(task, point, history):
                    history.best_epoch = epoch + 1
                    best = {name: tensor.clone() for name, tensor in model.state_dict().items()}
            history.curve.append(point | {"seconds": sum(history.seconds.values())})
            if checkpoint and time.monotonic() - saved >= config.checkpoint_seconds and parallel.rank() == 0:
                state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "best": best}
                _save(checkpoint, state | {"history": vars(history)})
                saved = time.monotonic()

    model.load_state_dict(best)
    model.eval()
    with sharing_cores():
        task.finish(history.seconds)
    return history


def loss_and_optimizer(task: Task) -> tuple[Loss, Optimizer]:
    """The two halves of a step, set up for the task's device and for the processes that share its batches."""
    model, config = task.model, task.config
    device = next(model.parameters()).device
    dtype, backend = step_dtype(config.precision, device), backend_of(task)
    terms = [accelerated(term.loss, device, dtype, backend if term.compilable else None) for term in task.terms()]

    def whole(batch: Any) -> Tensor:
        return torch.stack([term(batch) for term in terms]).sum()

    loss: Loss = whole
    if parallel.processes() > 1:
        loss = parallel.SharedLoss(model, whole).synchronized()
    if backend:
        model.train()
        with seeded(device, config.seed):
            compile_ahead(model, loss, task.shapes())
    return loss, Optimizer(model, config, config.epochs * steps_per_epoch(task), dtype)


def backend_of(task: Task) -> str | None:
    """What compiles the task's steps, if anything does."""
    device = next(task.model.parameters()).device
    return compiler(task.config.compile, device) if any(term.compilable for term in task.terms()) else None


def steps_per_epoch(task: Task) -> int:
    return min(task.steps_per_epoch, task.config.max_steps or task.steps_per_epoch)


def epoch_steps(task: Task, loss_of: Loss, optimizer: Optimizer, epoch: int) -> Iterator[Tensor]:
    """Lines 5 to 12: take a step on each batch of an epoch, and yield its loss."""
    task.model.train()
    batches, steps = task.batches(), steps_per_epoch(task)
    if parallel.rank():  # all processes have drawn the same batches, and must not now draw the same dropout
        torch.manual_seed(torch.initial_seed() + parallel.rank())
    for number, batch in enumerate(islice(batches, steps), epoch * steps):
        loss = loss_of(batch)
        optimizer.step(loss, number)
        yield loss.detach()


def _improves(task: Task, point: dict[str, float], history: History) -> bool:
    if not history.best_epoch:
        return True
    gain = point[task.metric] - history.curve[history.best_epoch - 1][task.metric]
    return gain >= 0 if task.higher_is_better else gain <= 0


def _check_finite(point: dict[str, float], model: nn.Module, checkpoint: Path | None) -> None:
    if all(map(math.isfinite, point.values())) and all(p.isfinite().all() for p in model.parameters()):
        return
    kept = f"; {checkpoint} is the last good checkpoint" if checkpoint and checkpoint.exists() else ""
    raise DetError(
        f"the loss, a weight or a score became NaN or infinite in epoch {point['epoch']}: lower 'lr' or "
        f"'embedding_lr'{kept}"
    )


def _save(checkpoint: Path, state: dict[str, Any]) -> None:
    try:
        with replacing(checkpoint) as scratch, scratch.open("wb") as file:
            torch.save(state, file)
    except (OSError, RuntimeError) as error:
        raise DetError(f"cannot write {checkpoint}: {error.__context__ or error}") from None


def _resume(checkpoint: Path, model: nn.Module, optimizer: Optimizer) -> tuple[History, dict[str, Any]]:
    try:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
        raise DetError(f"{checkpoint} is truncated or damaged: delete it to train from the start") from None
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    return History(**state["history"]), state["best"]
