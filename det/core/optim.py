"""The optimiser: Muon for hidden matrices, AdamW for the rest, and one schedule over all."""

from collections import defaultdict
from typing import Any, Protocol, runtime_checkable

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from det.core.config import Config

_BETAS, EPSILON = (0.9, 0.99), 1e-8
_DECAY_EVERY = 8  # steps


@runtime_checkable
class Decaying(Protocol):
    """A module with a weight decay of its own, which is too costly to apply in every step."""

    def decay(self, rate: float) -> None:
        """`rate` is the tables' learning rate, times the steps that this call stands for."""


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised (Jordan et al. 2024) and scaled to the size of an AdamW step.

    It follows `torch.optim.Muon` with `adjust_lr_fn="match_rms_adamw"`. That one takes a matrix at a time,
    always in bfloat16, which many CPUs emulate slowly. This one takes all matrices of a shape at once, in `dtype`.

    Orthogonalising can take a third of a step on a CPU, and momentum turns slowly. So the matrices may move only once
    in `every` steps, and then as many times as far.
    """

    def __init__(
        self, matrices: list[Tensor], lr: float, weight_decay: float, dtype: torch.dtype, every: int = 1
    ) -> None:
        self.dtype, self.every = dtype, every
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[tuple(sorted(matrix.shape))].append(matrix)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices, lr = group["params"], group["lr"] * self.every
            gradient = torch.stack([_wide(matrix.grad) for matrix in matrices])
            state = self.state[matrices[0]]
            if not state:
                state.update(momentum=torch.zeros_like(gradient), steps=0)
            state["momentum"].lerp_(gradient, 0.05)
            state["steps"] += 1
            if state["steps"] % self.every:
                continue
            wide = _orthogonalize(gradient.lerp_(state["momentum"], 0.95), self.dtype).to(gradient.dtype)
            # A GPU updates all matrices at once only if each is laid out as its update is.
            updates = [u if u.shape == m.shape else u.T.contiguous() for m, u in zip(matrices, wide, strict=True)]
            torch._foreach_mul_(matrices, 1 - lr * group["weight_decay"])
            torch._foreach_sub_(matrices, updates, alpha=lr * 0.2 * wide.size(2) ** 0.5)


def _wide(matrix: Tensor) -> Tensor:
    return matrix.T if matrix.size(0) > matrix.size(1) else matrix


def _orthogonalize(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Five Newton-Schulz steps, which bring the singular values of each wide matrix in `x` near 1."""
    x = (x / torch.linalg.matrix_norm(x, keepdim=True).clamp(min=1e-7)).to(dtype)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class RowAdamW(torch.optim.Optimizer):
    """AdamW on just the rows of a table that have a gradient. `torch.optim.SparseAdam` has no weight decay."""

    def __init__(self, tables: list[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(tables, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for table in group["params"]:
            state, gradient = self.state[table], table.grad.coalesce()
            if not state:
                state.update(mean=torch.zeros_like(table), square=torch.zeros_like(table), steps=table.new_zeros(()))
            rows, wholes = gradient.indices()[0], (table, state["mean"], state["square"])
            weight, mean, square = parts = [whole.index_select(0, rows) for whole in wholes]
            rates = {"lr": group["lr"], "weight_decay": group["weight_decay"], "beta1": _BETAS[0], "beta2": _BETAS[1]}
            rates |= {"eps": EPSILON, "amsgrad": False, "maximize": False, "fused": True}
            adamw([weight], [gradient.values()], [mean], [square], [], [state["steps"]], **rates)
            for whole, part in zip(wholes, parts, strict=True):
                whole.index_copy_(0, rows, part)


class Optimizer:
    """Updates a model for `steps` steps, at a rate that warms up and then falls linearly to zero."""

    def __init__(self, model: nn.Module, config: Config, steps: int, dtype: torch.dtype) -> None:
        muon = config.optimizer == "muon"
        embeddings = [m for m in model.modules() if isinstance(m, nn.Embedding) and m.weight.requires_grad]
        tables: list[Tensor] = [m.weight for m in embeddings if not m.sparse]
        self.sparse: list[Tensor] = [m.weight for m in embeddings if m.sparse]
        # Muon suits hidden maps, not a model's input and output layers. Only the latter have a bias.
        linears = [m for m in model.modules() if isinstance(m, nn.Linear) and m.weight.requires_grad]
        hidden: list[Tensor] = [m.weight for m in linears if muon and m.bias is None]
        placed = {*tables, *self.sparse, *hidden}
        rest = [p for p in model.parameters() if p.requires_grad and p not in placed]
        groups: list[dict[str, Any]] = [
            {"params": tables, "lr": config.embedding_lr},
            {"params": [p for p in rest if p.ndim > 1]},
            {"params": [p for p in rest if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self.parts: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups, config.lr, _BETAS, EPSILON, weight_decay=config.weight_decay, fused=True)
        ]
        if hidden:
            self.parts.append(Muon(hidden, config.lr, config.weight_decay, dtype, config.muon_every))
        if self.sparse:
            self.parts.append(RowAdamW(self.sparse, config.embedding_lr, config.weight_decay))
        self.decaying = [module for module in model.modules() if isinstance(module, Decaying)]
        self.peaks = [group["lr"] for group in self._groups()]
        self.model, self.steps, self.warmup = model, steps, max(1.0, config.warmup * steps)

    def step(self, loss: Tensor, number: int) -> None:
        """Take the step with this `number`, counted from 0."""
        factor = min((number + 1) / self.warmup, (self.steps - number) / max(1.0, self.steps - self.warmup))
        for group, peak in zip(self._groups(), self.peaks, strict=True):
            group["lr"] = peak * factor
        self.model.zero_grad()
        loss.backward()
        self._clip()
        for part in self.parts:
            part.step()
        if number % _DECAY_EVERY == 0:
            for module in self.decaying:
                module.decay(_DECAY_EVERY * self._groups()[0]["lr"])

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self.parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self.parts, states, strict=True):
            part.load_state_dict(state)

    def _clip(self) -> None:
        """Scale the gradient down to a norm of 1, as `clip_grad_norm_` does for dense ones."""
        for table in self.sparse:
            assert table.grad is not None
            table.grad = table.grad.coalesce()
        gradients = [p.grad for p in self.model.parameters() if p.grad is not None]
        values = [gradient.values() if gradient.is_sparse else gradient for gradient in gradients]
        torch._foreach_mul_(values, (1 / (nn.utils.get_total_norm(values, foreach=True) + 1e-6)).clamp(max=1))

    def _groups(self) -> list[dict[str, Any]]:
        return [group for part in self.parts for group in part.param_groups]
