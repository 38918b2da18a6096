"""DET for knowledge graphs: from a query (source, relation, ?) to a score for every entity."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from det.kg.config import MANY_RELATIONS, KGConfig
from det.kg.index import Edges, TripleIndex
from det.nn import Neighbors
from det.nn.encoder import FeedForward
from det.nn.functional import dropout, normalize, to_autocast
from det.nn.operators import OPERATORS


class KGModel(nn.Module):
    """The query is the centre. It attends to the source's training edges, then to its semantic neighbours.

    The semantic neighbours enter by their structurally encoded states (section 3.4): see `states_of`.
    """

    semantic_ids: Tensor
    states: Tensor

    def __init__(self, index: TripleIndex, config: KGConfig) -> None:
        super().__init__()
        self.index, self.config = index, config
        width, sparse = config.width, config.sparse_updates and index.relations >= 2 * MANY_RELATIONS
        self.unknown = index.entities  # the id that stands in for a hidden source
        self.entities = nn.Embedding(index.entities + 1, width, sparse=config.sparse_updates)
        self.query_relations = nn.Embedding(index.relations, 2 * width, sparse=sparse)
        # The last relation links an entity to itself.
        self.edge_relations = nn.Embedding(index.relations + 1, 2 * width, sparse=sparse)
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
        y = self.ask(source, relation, self.context(source), self.semantic_ids[source])
        return y @ self.entities.weight[: self.unknown].T

    def ask(self, source: Tensor, relation: Tensor, context: Edges, fetched: Tensor) -> Tensor:
        """Each query's last state, given these edges and these semantic neighbours, of which -1 is none."""
        ids = fetched.clamp(min=0)
        semantic = Neighbors(self.states_of(ids, self.entities(ids), cached=True), fetched >= 0)
        return self.encode(
            self.entities(source), relation, self.tokens(context, self.entities(context.entities)), semantic
        )

    def encode(self, e_source: Tensor, relation: Tensor, structural: Neighbors, semantic: Neighbors | None) -> Tensor:
        """Lines 6 to 10 of Algorithm 1."""
        x = self.centre(e_source, *_relation_rows(self.query_relations, relation, lambda table: table.chunk(2, -1)))
        for block in self.blocks:
            x = block(x, structural, semantic)
        return normalize(x) * self.gain

    def context(self, source: Tensor) -> Edges:
        """The set that Equation 3 sums over: the source itself, in column 0, and its training edges."""
        edges = self.index.edges(source, self.config.neighbors, random=self.training)
        own = source[:, None]
        loop = torch.full_like(own, self.index.relations), own, torch.ones_like(own, dtype=torch.bool)
        return Edges(*(torch.cat(pair, 1) for pair in zip(loop, edges, strict=True)))

    def centre(self, e_source: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
        """The query's first state. It is float32 under autocast too, as the residual stream should be."""
        source = self.drop(normalize(e_source))
        x: Tensor = self.query(torch.cat([source, shift, source * scale], -1))
        return x.float()

    def tokens(self, context: Edges, e_context: Tensor) -> Neighbors:
        """A token for each edge: its entity, scaled and shifted by its relation."""

        def halves(table: Tensor) -> tuple[Tensor, ...]:
            shift, scale = (0.6 * table).chunk(2, -1)  # gives tokens of about unit scale
            return shift, scale + 0.6

        shift, scale = _relation_rows(self.edge_relations, context.relations, halves)
        return Neighbors(torch.addcmul(shift, self.drop(normalize(e_context)), scale), context.mask)

    def states_of(self, ids: Tensor, embeddings: Tensor, cached: bool = False) -> Tensor:
        """The entities' states after the first structural encoder, by the setting `fetched_states`.

        `live` encodes them now, as Algorithm 1 does, unless the cache will do. `cached` reads what `cache_states`
        left, so no gradient reaches them. `mixed` adds their embeddings to that, through which one does.
        """
        if self.config.fetched_states == "live" and not cached:
            return to_autocast(self._encoded(ids.flatten(), embeddings.flatten(0, -2))).view(*ids.shape, -1)
        return self._mixed(to_autocast(F.embedding(ids, self.states)), embeddings)

    @torch.no_grad()
    def cache_states(self) -> None:
        """Encode every entity, with no dropout."""
        if not self.config.semantic:
            return
        training = self.training
        self.eval()
        for ids in torch.arange(self.index.entities, device=self.states.device).split(512):
            self.states[ids] = self._encoded(ids, to_autocast(self.entities(ids)))
        self.train(training)

    @torch.no_grad()
    def keys(self, ids: Tensor | None = None) -> Tensor:
        """What the search compares, for these entities or for all. Call `cache_states` first."""
        chosen = slice(self.unknown) if ids is None else ids
        embeddings = self.entities.weight[chosen]
        return embeddings if self.config.fetch_on == "embeddings" else self._mixed(self.states[chosen], embeddings)

    @torch.no_grad()
    def search(self) -> None:
        """Find each entity's semantic neighbours (Equation 6)."""
        assert self.operator is not None
        if self.config.fetch_on == "states":
            self.cache_states()
        edge_index = torch.stack([self.index.source, self.index.target])
        self.semantic_ids[: self.unknown] = self.config.search(self.operator, self.keys(), edge_index)

    def drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.config.embedding_dropout, self.training)

    def _mixed(self, states: Tensor, embeddings: Tensor) -> Tensor:
        return (states + normalize(embeddings)).mul_(0.7) if self.config.fetched_states == "mixed" else states

    def _encoded(self, ids: Tensor, embeddings: Tensor) -> Tensor:
        """Pass entities through the first structural encoder, with no relation asked."""
        x = self.centre(embeddings, *[torch.zeros_like(embeddings)] * 2)
        if self.config.structural:
            context = self.context(ids)
            tokens = self.tokens(context, to_autocast(self.entities(context.entities)))
            x = self.blocks[0].get_submodule("first")(x, tokens)
        return normalize(x)


def _relation_rows(table: nn.Embedding, ids: Tensor, split: Callable[[Tensor], tuple[Tensor, ...]]) -> list[Tensor]:
    """The rows `ids` of `split(normalize(table))`. A small table is cheaper to transform whole."""
    if table.sparse or table.num_embeddings > ids.numel():
        return [to_autocast(part) for part in split(normalize(table(ids)))]
    return [F.embedding(ids, to_autocast(part.contiguous())) for part in split(normalize(table.weight))]
