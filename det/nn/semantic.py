"""The semantic encoder: Equation 7."""

from torch import Tensor

from det.nn.encoder import Encoder
from det.nn.functional import normalize, to_autocast
from det.nn.neighbors import AllPairs, Neighborhood, Neighbors, as_edges, attend_all_pairs, attend_edges, masked_softmax
from det.nn.operators import Operator, SemanticOperator


class SemanticEncoder(Encoder):
    """Equation 7: a sum over the semantic neighbours, weighted by a softmax of the operator's scores.

        h_i = sum_j softmax_j(f_s(x_i, x_j)) x_j

    `operator` is Equation 4 unless given. A centre with no neighbours gets nothing from attention.
    """

    def __init__(
        self, width: int, heads: int = 1, operator: Operator | None = None, expansion: float = 2.0, dropout: float = 0.0
    ) -> None:
        super().__init__(width, heads, expansion, dropout)
        self.operator = SemanticOperator(width) if operator is None else operator

    def attend(self, x: Tensor, neighbors: Neighborhood) -> tuple[Tensor, Tensor]:
        x = to_autocast(normalize(x))
        if isinstance(neighbors, Neighbors):
            states, mask = neighbors
            scores = self.operator.score(x.unflatten(0, (len(states), -1)), normalize(states), self.heads)
            weights = masked_softmax(scores, mask.unflatten(0, (len(states), 1, -1)))  # [S, heads, B / S, K]
            summary = weights.to(states.dtype) @ _by_head(states, scores).transpose(1, 2)
            return summary.transpose(1, 2).reshape(x.shape), weights.transpose(1, 2).flatten(0, 1)
        if isinstance(neighbors, AllPairs):
            scores = self.operator.score(x, x, self.heads)
            return attend_all_pairs(scores, _by_head(x, scores).transpose(1, 2), AllPairs(neighbors.mask))
        if not isinstance(neighbors, Tensor) or len(neighbors) not in (2, len(x)):
            raise ValueError("semantic_index must be an edge index [2, E], or the [N, top] ids of semantic_search")
        source, target = neighbors if len(neighbors) == 2 else as_edges(neighbors)
        centres, others = x.index_select(0, target)[:, None], x.index_select(0, source)[:, None]
        scores = self.operator.score(centres, others, self.heads)[:, :, 0, 0]
        return attend_edges(scores, _by_head(x, scores).float().index_select(0, source), target, len(x))


def _by_head(values: Tensor, scores: Tensor) -> Tensor:
    return values.unflatten(-1, (scores.size(1), -1))
