"""DET for knowledge graphs: from a query (source, relation, ?) to a score for every entity."""

from collections.abc import Callable, Iterator
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from det.core.config import LEARNED, Count, FetchingConfig, Settings, Share, Weight
from det.core.device import resolve
from det.core.parallel import processes
from det.core.trainer import Term
from det.kg.config import LARGE, EncoderConfig, SoftmaxConfig
from det.kg.facts import Facts
from det.kg.fetchers import BY_TEXT
from det.kg.graph import KnowledgeGraph
from det.kg.index import Edges
from det.kg.models.base import Embedded, Evidence, KGModel
from det.kg.models.softmax import Hard, SampledSoftmax
from det.kg.spelling import Spelling
from det.nn import Neighbors, fetching_loss
from det.nn.encoder import FeedForward
from det.nn.fetching import Adjacency
from det.nn.functional import dropout, normalize, numbers_at_once, rows_of, to_autocast
from det.nn.operators import OPERATORS

_MANY_RELATIONS = 1000  # from which on `sparse_updates` covers the relations' tables too
_REMOTE = 2  # negatives of the fetching loss, for each source
_MIXED = 0.7  # of a state and of an embedding, so that their sum is of about unit scale


class DETConfig(SoftmaxConfig, EncoderConfig, FetchingConfig):
    neighbors: Count = 8
    neighbor_dropout: Share = 0.1
    source_dropout: Share = 0.2
    hidden_share: Share = 0.0
    embedding_dropout: Share = 0.3
    neighbor_decay: Weight = 0.0
    hard_negatives: Count = 0
    hide_fetched: bool = False
    fetched_states: Literal["mixed", "live"] = "mixed"
    sparse_updates: bool = False

    @property
    def label(self) -> str:
        return self.labelled("det+" if self.rerank else "det").replace(f"det-by-{BY_TEXT}", "det-text")

    @property
    def uses_texts(self) -> bool:
        return self.model == "det-text" or self.fetch == BY_TEXT

    def defaults_for(self, graph: KnowledgeGraph) -> Settings:
        defaults = super().defaults_for(graph)
        if len(graph.entities) >= LARGE or len(graph.relations) >= _MANY_RELATIONS:
            # A step should touch only the rows that it uses, but NCCL cannot add sparse gradients.
            defaults["sparse_updates"] = processes() == 1 or resolve(self.device).type != "cuda"
        if self.model == "det-text":
            defaults |= {"fetch": BY_TEXT, "semantic_neighbors": 8}
        if self.model == "det-text" or self.fetch != LEARNED:  # the fetching loss then has nothing to teach
            defaults["fetch_weight"] = 0
        return defaults


class DET(KGModel):
    """The query is the centre. It attends to the source's edges, then to its semantic neighbours.

    The semantic neighbours enter by their structurally encoded states (section 3.4): see `states_of`.
    """

    Config = DETConfig
    config: DETConfig
    semantic_ids: Tensor
    key_shares: Tensor  # of an entity's state and of its embedding, normalised and raw, in what the search compares
    states: Tensor

    def __init__(self, facts: Facts, config: DETConfig) -> None:
        super().__init__(facts, config)
        index = facts.index
        self.softmax = SampledSoftmax(index, config)
        self.adjacency = Adjacency(torch.stack([index.source, index.target]), index.entities)
        self.averaging = index.averaging() if config.neighbor_decay else None
        width, sparse = config.width, config.sparse_updates and index.relations >= 2 * _MANY_RELATIONS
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
        shares = [_MIXED, _MIXED, 0.0] if config.fetched_states == "mixed" else [1.0, 0.0, 0.0]
        self.register_buffer("key_shares", torch.tensor(shares))
        self.register_buffer("states", torch.zeros(index.entities, width), persistent=False)

    @property
    def det(self) -> "DET":
        return self

    def forward(self, source: Tensor, relation: Tensor) -> Tensor:
        return self.state(source, relation) @ self.entities.weight[: self.unknown].T

    def state(self, source: Tensor, relation: Tensor) -> Tensor:
        return self.ask(source, relation, self.context(source), self.semantic_ids[source])

    def embedded(self) -> list[Embedded]:
        return [Embedded(self.entities.weight[: self.unknown], self.state)]

    def terms(self) -> list[Term]:
        return [Term(self.loss, compilable=not self.config.sparse_updates)]  # torch compiles no sparse gradient

    def loss(self, batch: Tensor) -> Tensor:
        """Line 11 of Algorithm 1. No shape depends on the data, and nothing is read from the device."""
        config, rows, source = self.config, batch.flatten(0, 1), batch[:, 0, 0]
        context, hidden = self.training_context(batch)
        draw = self.softmax.draw()
        fetched = self.semantic_ids[source] if config.semantic else batch[:, 0, :0]
        compared, hard = self._compared(batch), self._hard_negatives(source)
        asked = rows[:, 0].masked_fill(hidden, self.unknown)
        e_source, e_context, e_fetched, e_compared, e_answer, e_hard, e_drawn = _lookup(
            self.entities, asked, context.entities, fetched.clamp(min=0), compared, rows[:, 2], hard, draw.entities
        )

        semantic = None
        if config.semantic:
            mask = (fetched >= 0).repeat_interleave(batch.size(1), 0) & ~(hidden[:, None] & config.hide_fetched)
            semantic = Neighbors(self.drop(self.states_of(fetched.clamp(min=0), e_fetched)), mask)
        y = self.encode(e_source, rows[:, 1], self.tokens(context, e_context), semantic)
        loss = self.softmax.loss(y, rows, e_answer, Hard(hard, e_hard), draw, e_drawn)
        return loss + config.fetch_weight * self._fetching_loss(compared, e_compared) if compared.size(1) else loss

    def training_context(self, batch: Tensor) -> tuple[Edges, Tensor]:
        """Each group's context, with a mask for each of its queries, and whether the query's source is hidden.

        A query sees neither the queried edge nor a random share of the others. Sometimes its source becomes
        `unknown`, as in HittER, so that the edges have to answer.
        """
        source, relation, answer = batch[..., None].unbind(2)
        context = self.context(source[:, 0, 0])
        gone = context.entities[:, None] == answer
        if self.config.hide == "edge":
            # A self-loop also stands among its entity's edges as its own reciprocal.
            gone &= (context.relations[:, None] == relation) | (source == answer)
        gone |= torch.rand(gone.shape, device=batch.device) < self.config.neighbor_dropout
        hidden = torch.rand(gone.shape[:2], device=batch.device) < self.config.source_dropout
        gone[..., 0] = hidden
        return context._replace(mask=(context.mask[:, None] & ~gone).flatten(0, 1)), hidden.flatten()

    def _hard_negatives(self, source: Tensor) -> Tensor:
        """Each source, and the entities that `hard_negatives` random walks from it reach in their three steps."""
        reached = [source[:, None]]
        for _ in range(3 if self.config.hard_negatives else 0):
            reached.append(self.facts.index.step_from(reached[-1].expand(-1, self.config.hard_negatives)))
        return torch.cat(reached, 1)

    @torch.no_grad()
    def decay(self, rate: float) -> None:
        """Weight decay toward the mean of an entity's neighbours, at this learning rate."""
        if self.averaging is not None:
            table = self.entities.weight[: self.unknown]
            table.lerp_(self.averaging @ table, min(1.0, rate * self.config.neighbor_decay))

    def _compared(self, batch: Tensor) -> Tensor:
        """For the fetching loss, if it is on: each source, one answer as a sampled neighbour, and random others."""
        if not (self.config.semantic and self.config.fetch_weight):
            return batch[:, 0, :0]
        return torch.cat([batch[:, 0, ::2], torch.randint(self.unknown, (len(batch), _REMOTE), device=batch.device)], 1)

    def _fetching_loss(self, compared: Tensor, embeddings: Tensor) -> Tensor:
        assert self.operator is not None
        x = self.states_of(compared, embeddings)
        near = Neighbors(x[:, :2], torch.ones_like(compared[:, :2], dtype=torch.bool))
        far = Neighbors(x[:, 2:], self.adjacency.remote(compared[:, :1], compared[:, 2:]))
        return fetching_loss(self.operator, x[:, 0], near, far)

    def evidence(self, query: Tensor, spelling: Spelling) -> Iterator[Evidence]:
        """One batch: the query as it is, then without each neighbour in turn."""
        source, relation, answer = query[:, None]
        context, fetched = self.context(source), self.semantic_ids[source]
        edges = (context.mask[0, 1:] & self.config.structural).nonzero()[:, 0] + 1
        remote = (fetched[0] >= 0).nonzero()[:, 0]
        steps = zip(context.relations[0, edges].tolist(), context.entities[0, edges].tolist(), strict=True)
        pieces = [("edge", spelling.path(int(source), [step])) for step in steps]
        pieces += [("semantic", spelling.entity(entity)) for entity in fetched[0, remote].tolist()]

        copies = torch.arange(1 + len(pieces), device=query.device)
        context, fetched = Edges(*(part.repeat(len(copies), 1) for part in context)), fetched.repeat(len(copies), 1)
        context.mask[copies[1 : 1 + len(edges)], edges] = False
        fetched[copies[1 + len(edges) :], remote] = -1
        states = self.ask(source.repeat(len(copies)), relation.repeat(len(copies)), context, fetched)
        scores = states @ self.entities(answer)[0]
        for piece, effect in zip(pieces, (scores[0] - scores[1:]).tolist(), strict=True):
            yield Evidence(*piece, effect)

    def ask(self, source: Tensor, relation: Tensor, context: Edges, fetched: Tensor) -> Tensor:
        """Each query's last state, given these edges and these semantic neighbours, of which -1 is none.

        With `hidden_share`, it is mixed with the state that the query has when its source is hidden, as in training.
        """
        state = self._asked(source, relation, context, fetched)
        if not self.config.hidden_share:
            return state
        edges = context._replace(mask=F.pad(context.mask[:, 1:], (1, 0)))
        fetched = torch.full_like(fetched, -1) if self.config.hide_fetched else fetched
        hidden = self._asked(torch.full_like(source, self.unknown), relation, edges, fetched)
        return state.lerp(hidden, self.config.hidden_share)

    def _asked(self, source: Tensor, relation: Tensor, context: Edges, fetched: Tensor) -> Tensor:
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
        """The set that Equation 3 sums over: the source itself, in column 0, and its edges."""
        edges = self.facts.index.edges(source, self.config.neighbors, random=self.training)
        own = source[:, None]
        loop = torch.full_like(own, self.facts.index.relations), own, torch.ones_like(own, dtype=torch.bool)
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

        `live` encodes them now, as Algorithm 1 does, unless the cache will do. `mixed` reads what `refresh` left, and
        adds their embeddings, through which the gradient reaches them.
        """
        if self.config.fetched_states == "live" and not cached:
            return to_autocast(self._encoded(ids.flatten(), embeddings.flatten(0, -2))).view(*ids.shape, -1)
        states = rows_of(self.states, ids)
        return (states + normalize(embeddings)).mul_(_MIXED) if self.config.fetched_states == "mixed" else states

    @torch.no_grad()
    def refresh(self) -> None:
        """Encode every entity, with no dropout."""
        if not self.config.semantic:
            return
        training, device = self.training, self.states.device
        self.eval()
        # A copy of the model on another graph may share the old ones. In training, a CUDA graph knows their address.
        self.states = self.states if training else torch.empty_like(self.states)
        for ids in torch.arange(self.unknown, device=device).split(numbers_at_once(device) // 2**13):
            self.states[ids] = self._encoded(ids, to_autocast(self.entities(ids)))
        self.train(training)

    @torch.no_grad()
    def keys(self, ids: Tensor | None = None) -> Tensor:
        """What the search compares, for these entities or for all. The model must be `ready`."""
        chosen, (of_state, normalised, raw) = slice(self.unknown) if ids is None else ids, self.key_shares
        embeddings = self.entities.weight[chosen]
        return normalize(embeddings).mul_(normalised).addcmul_(self.states[chosen], of_state).addcmul_(embeddings, raw)

    @torch.no_grad()
    def search(self) -> None:
        """Find each entity's semantic neighbours (Equation 6)."""
        assert self.operator is not None
        self.refresh()
        edge_index = torch.stack([self.facts.index.source, self.facts.index.target])
        self.semantic_ids[: self.unknown] = self.config.search(self.operator, self.keys(), edge_index)

    def drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.config.embedding_dropout, self.training)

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
    return [rows_of(part.contiguous(), ids) for part in split(normalize(table.weight))]


def _lookup(table: nn.Embedding, *ids: Tensor) -> list[Tensor]:
    """`table(i)` for each of `ids`, in one call: every call costs a gradient the size of the whole table."""
    flat = torch.cat([i.flatten() for i in ids])
    rows = table(flat) if table.sparse else table.weight.index_select(0, flat)  # whose gradient is summed faster
    parts = to_autocast(rows).split([i.numel() for i in ids])
    return [part.unflatten(0, i.shape) for part, i in zip(parts, ids, strict=True)]
