"""The semantic operator f_s (Equation 4), and the three that section 5.5 compares it with."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from det.nn.functional import dots, normalize


class Operator(nn.Module):
    """Scores each node of `a` [..., Q, width] against each of `b` [..., K, width], giving [..., Q, K].

    Both sides are layer-normalised, and scores are divided by sqrt(width) as in Equation 1.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width, self.scale = width, width**-0.5
        # Sets where the logistic fetching loss is even. Softmax and top-T search are blind to it.
        self.offset = nn.Parameter(torch.zeros(()))

    def reset_parameters(self) -> None:
        self.load_state_dict(type(self)(self.width).state_dict())  # the first values are not random

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return self.score(normalize(a), normalize(b)).squeeze(-3)

    def score(self, a: Tensor, b: Tensor, heads: int = 1) -> Tensor:
        """The scores of states that are normalised already: [..., heads, Q, K].

        Heads share out the coordinates of the bilinear term. An operator without that term has one head.
        """
        return self.compare(a, b, heads) * self.scale + self.offset

    def compare(self, a: Tensor, b: Tensor, heads: int) -> Tensor:
        """`score`, unscaled."""
        raise NotImplementedError

    def project(self, a: Tensor) -> Tensor:
        """Map normalised states so that a dot product with `b` ranks about as `compare` does."""
        return a


class InfoNCEOperator(Operator):
    """The bilinear score of InfoNCE: the second term of Equation 4 alone."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.w_m = nn.Parameter(torch.eye(width))

    def project(self, a: Tensor) -> Tensor:
        return a @ self.w_m

    def compare(self, a: Tensor, b: Tensor, heads: int) -> Tensor:
        a = self.project(a)
        if heads == a.size(-2) == 1:  # many tiny matrix products are slower than this
            return (a * b).sum(-1)[..., None, None, :]
        a, b = (x.unflatten(-1, (heads, -1)).transpose(-2, -3) for x in (a * heads**0.5, b))
        return dots(a, b)


class SemanticOperator(InfoNCEOperator):
    """Equation 4: alpha |a - b| W_l + (1 - alpha) a' W_m b. The first term sees detached copies."""

    def __init__(self, width: int, alpha: float = 0.1) -> None:
        super().__init__(width)
        self.alpha = alpha
        self.w_l = nn.Parameter(-torch.ones(width))

    def compare(self, a: Tensor, b: Tensor, heads: int) -> Tensor:
        if a is b and a.ndim == 3:
            distance = self._distances_within(a.detach())
        else:
            distance = (_differences(a.detach(), b.detach()).abs_() @ self.w_l[:, None])[..., 0]
        return torch.add(self.alpha * distance, super().compare(a, b, heads), alpha=1 - self.alpha)

    def _distances_within(self, x: Tensor) -> Tensor:
        """The first term among the nodes of `x` [B, n, width]. It is symmetric, so each pair is worked out once."""
        nodes = torch.arange(x.size(1), device=x.device)
        i, j = torch.tril_indices(len(nodes), len(nodes), device=x.device)
        rows = x.transpose(0, 1).flatten(1)
        differences = F.embedding(i, rows).sub_(F.embedding(j, rows)).abs_()
        pairs = (differences.view(-1, self.width) @ self.w_l[:, None]).view(len(i), -1)
        high, low = torch.maximum(nodes[:, None], nodes), torch.minimum(nodes[:, None], nodes)
        return F.embedding(high * (high + 1) // 2 + low, pairs).permute(2, 0, 1)[:, None].contiguous()


class L1Operator(Operator):
    """Minus the L1 distance."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.offset.data.fill_(width**0.5)  # about the distance of unrelated nodes, so that they start even

    def compare(self, a: Tensor, b: Tensor, heads: int) -> Tensor:
        return -_differences(a, b).abs().sum(-1)


class L2Operator(Operator):
    """Minus the Euclidean distance, times sqrt(width) to span the range of the other operators."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.offset.data.fill_((2 * width) ** 0.5)  # as for L1

    def compare(self, a: Tensor, b: Tensor, heads: int) -> Tensor:
        return -torch.linalg.vector_norm(_differences(a, b), dim=-1) / self.scale


def _differences(a: Tensor, b: Tensor) -> Tensor:
    """[..., 1, Q, K, width], where the 1 is the axis of heads."""
    return (a.unsqueeze(-2) - b.unsqueeze(-3)).unsqueeze(-4)


OPERATORS: dict[str, type[Operator]] = {
    "det": SemanticOperator,
    "infonce": InfoNCEOperator,
    "l1": L1Operator,
    "l2": L2Operator,
}
