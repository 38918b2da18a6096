"""The DET block: lines 8 and 9 of Algorithm 1."""

from torch import Tensor, nn

from det.nn.encoder import Encoder
from det.nn.neighbors import Neighborhood
from det.nn.operators import Operator
from det.nn.semantic import SemanticEncoder
from det.nn.structural import StructuralEncoder

_LACKING = {
    True: "this block has a structural encoder, so it needs an edge_index",
    False: "this block has a semantic encoder, so it needs a semantic_index. DETConv finds one by itself",
}


class DETBlock(nn.Module):
    """A structural encoder, then a semantic one (section 3.4).

    Switching one kind off, as Table 6 does, puts the other kind in its place, so that depth stays equal.
    """

    def __init__(
        self,
        width: int,
        heads: int = 4,
        operator: Operator | None = None,
        expansion: float = 2.0,
        dropout: float = 0.0,
        structural: bool = True,
        semantic: bool = True,
        semantic_heads: int = 1,
    ) -> None:
        super().__init__()
        if not (structural or semantic):
            raise ValueError("structural and semantic cannot both be false")

        def encoder(is_structural: bool) -> Encoder:
            if is_structural:
                return StructuralEncoder(width, heads, expansion, dropout)
            return SemanticEncoder(width, semantic_heads, operator, expansion, dropout)

        self.first = encoder(structural)
        self.second = encoder(not semantic)

    def reset_parameters(self) -> None:
        self.first.reset_parameters()
        self.second.reset_parameters()

    def forward(self, x: Tensor, edge_index: Neighborhood | None, semantic_index: Neighborhood | None) -> Tensor:
        """Update the centres `x` from their structural and semantic neighbours. A kind that is off may be None."""
        return self.both_states(x, edge_index, semantic_index)[1]

    def both_states(self, x: Tensor, structural: Neighborhood | None, semantic: Neighborhood | None) -> list[Tensor]:
        """The states after the first encoder and after the second."""
        states = []
        for encoder in (self.first, self.second):
            neighbors = structural if isinstance(encoder, StructuralEncoder) else semantic
            if neighbors is None:
                raise ValueError(_LACKING[isinstance(encoder, StructuralEncoder)])
            x = encoder(x, neighbors)
            states.append(x)
        return states
