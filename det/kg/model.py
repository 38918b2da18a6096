"""DET for knowledge graphs: from a query (source, relation, ?) to a score for every entity."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from det.kg.config import KGConfig
from det.kg.index import Edges, TripleIndex
from det.nn import Neighbors, semantic_search
from det.nn.encoder import FeedForward
from det.nn.functional import dropout, normalize, to_autocast
from det.nn.operators import OPERATORS


class KGModel(nn.Module):
    """The query is the centre. It attends to the source's training edges, then to its semantic neighbours.

    The semantic neighbours enter by their structurally encoded states (section 3.4). Encoding them for each
    query would multiply the cost by T, so `cache_states` encodes every entity once.
    """

    semantic_ids: Tensor
    states: Tensor

    def __init__(self, index: TripleIndex, config: KGConfig) -> None:
        super().__init__()
        self.index, self.config = index, config
        width = config.width
        self.unknown = index.entities  # the id that stands in for a hidden source
        self.entities = nn.Embedding(index.entities + 1, width, sparse=config.sparse_updates)
        self.query_relations = nn.Embedding(index.relations, 2 * width)
        self.edge_relations = nn.Embedding(index.relations + 1, 2 * width)  # the last links an entity to itself
        for table in (self.entities, self.query_relations, self.edge_relations):
            nn.init.normal_(table.weight, std=0.02)
        self.query = nn.Sequential(
            nn.Linear(3 * width, width, bias=False), FeedForward(width, config.expansion, config.dropout)
        )
        self.operator = OPERATORS[config.operator](width) if config.semantic else None
        self.blocks = nn.ModuleList(config.block(self.operator) for _ in range(config.blocks))
        self.gain = nn.Parameter(torch.ones(width))
        self.register_buffer("semantic_ids", torch.full((index.entities + 1, config.semantic_neighbors), -1))
        self.register_buffer("states", torch.zeros(index.entities, width), persistent=False)

    def forward(self, source: Tensor, relation: Tensor) -> Tensor:
        """Score every entity as the answer to each query: [B, entities]."""
        context = self.context(source)
        embeddings = self.entities(source), self.entities(context.entities)
        y = self.encode(relation, context, self.semantic_ids[source], *embeddings)
        return y @ self.entities.weight[: self.unknown].T

    def context(self, source: Tensor) -> Edges:
        """The set that Equation 3 sums over: the source itself, in column 0, and its training edges."""
        edges = self.index.edges(source, self.config.neighbors, random=self.training)
        own = source[:, None]
        loop = torch.full_like(own, self.index.relations), own, torch.ones_like(own, dtype=torch.bool)
        return Edges(*(torch.cat(pair, 1) for pair in zip(loop, edges, strict=True)))

    def encode(self, relation: Tensor, context: Edges, fetched: Tensor, e_source: Tensor, e_context: Tensor) -> Tensor:
        """Lines 6 to 10 of Algorithm 1, from the embeddings of the source and of the context's entities."""
        x = self._centre(e_source, self._asked(relation))
        structural = self._tokens(context, e_context) if self.config.structural else None
        semantic = self._fetched(fetched) if self.config.semantic else None
        for block in self.blocks:
            x = block(x, structural, semantic)
        return normalize(x) * self.gain

    @torch.no_grad()
    def search(self) -> None:
        """Find each entity's semantic neighbours (Equation 6) by its embedding."""
        assert self.operator is not None
        edge_index = torch.stack([self.index.source, self.index.target])
        x, config = self.entities.weight[: self.unknown], self.config
        self.semantic_ids[: self.unknown] = semantic_search(
            self.operator, x, edge_index, config.semantic_neighbors, config.shortlist, config.quantized_search
        )

    @torch.no_grad()
    def cache_states(self) -> None:
        """Pass every entity, with no relation asked and no dropout, through the first structural encoder."""
        if not self.config.semantic:
            return
        training = self.training
        self.eval()
        for source in torch.arange(self.index.entities, device=self.states.device).split(1024):
            self.states[source] = self._state(source, self.states.new_zeros(len(source), 2 * self.config.width))
        self.train(training)

    def _state(self, source: Tensor, e_relation: Tensor) -> Tensor:
        x = self._centre(self.entities(source), e_relation)
        if self.config.structural:
            context = self.context(source)
            x = self.blocks[0].get_submodule("first")(x, self._tokens(context, self.entities(context.entities)))
        return normalize(x)

    def _asked(self, relation: Tensor) -> Tensor:
        return F.embedding(relation, to_autocast(normalize(self.query_relations.weight)))

    def _centre(self, e_source: Tensor, e_relation: Tensor) -> Tensor:
        """The query's first state. It is float32 under autocast too, as the residual stream should be."""
        source = self._drop(normalize(e_source))
        shift, scale = e_relation.chunk(2, -1)
        x: Tensor = self.query(torch.cat([source, shift, source * scale], -1))
        return x.float()

    def _tokens(self, context: Edges, e_context: Tensor) -> Neighbors:
        """A token for each edge: its entity, scaled and shifted by its relation."""
        shift, scale = (0.6 * normalize(self.edge_relations.weight)).chunk(2, -1)  # gives tokens of about unit scale
        shift, scale = (F.embedding(context.relations, to_autocast(t)) for t in (shift.contiguous(), scale + 0.6))
        return Neighbors(shift + self._drop(normalize(e_context)) * scale, context.mask)

    def _fetched(self, ids: Tensor) -> Neighbors:
        return Neighbors(self._drop(to_autocast(F.embedding(ids.clamp(min=0), self.states))), ids >= 0)

    def _drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.config.embedding_dropout, self.training)
