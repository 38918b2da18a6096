"""Knowledge-graph completion as the trainer sees it: batches, the loss, and validation."""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor

from det.core.data import fixed_sample
from det.core.device import resolve, seeded, step_dtype
from det.core.errors import DetError
from det.kg.config import KGConfig
from det.kg.graph import KnowledgeGraph
from det.kg.index import Edges, TripleIndex, both_directions
from det.kg.model import KGModel
from det.kg.negatives import NegativeSampler
from det.kg.ranking import filtered_ranks, rank_metrics
from det.nn import Neighbors, fetching_loss
from det.nn.fetching import Adjacency
from det.nn.functional import dropout, to_autocast

_REMOTE = 2  # negatives of the fetching loss, for each source
NEVER = -1e4  # added to a logit, takes it out of the softmax


class KGTask:
    """Trains on the training triples alone. The other splits serve only to rank and to filter."""

    metric, higher_is_better = "mrr", True

    def __init__(self, graph: KnowledgeGraph, config: KGConfig) -> None:
        if "new_facts" in graph.extras and getattr(config, "embeddings", True):
            raise DetError("this benchmark asks about new entities: train it with --set model=det+inductive")
        device = resolve(config.device)
        self.graph, self.config, self.device = graph, config, device
        self.compilable = not config.sparse_updates  # torch compiles no sparse gradient
        self.has_control, self.fetching = config.semantic, config.semantic and config.fetch_weight > 0
        self.dtype = step_dtype(config.precision, device)
        sizes = len(graph.entities), len(graph.relations)
        self.index = index = TripleIndex(graph.train.to(device), *sizes)
        self.adjacency = Adjacency(torch.stack([index.source, index.target]), index.entities)
        self.known = TripleIndex(torch.cat([graph.train, graph.valid, graph.test]).to(device), *sizes)
        with seeded(device, config.seed):
            self.model = self.new_model().to(device)
        self.queries = torch.stack([index.source, index.relation, index.target], 1)
        self.steps_per_epoch = -(-len(self.queries) // config.batch_size)
        self.search_every = config.search_every if config.semantic else 0
        self.sampler = NegativeSampler(1 + index.degree / index.degree.float().mean(), config.negatives)

    def new_model(self) -> KGModel:
        return KGModel(self.index, self.config)

    def search(self) -> None:
        self.model.search()

    def batches(self) -> Iterable[Tensor]:
        """Equal batches [S, G, 3] of rows (source, relation, answer). The G rows of a group share their source."""
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            self.model.cache_states()
        groups = self.index.groups(self.config.shared_queries)
        # Their number varies a little, so a few groups come twice or not at all.
        order = torch.randperm(len(groups), device=self.device)
        needed = -(-len(self.queries) // (self.steps_per_epoch * groups.size(1))) * self.steps_per_epoch
        order = order[torch.arange(needed, device=self.device) % len(order)]
        return self.queries[groups[order]].unflatten(0, (self.steps_per_epoch, -1)).unbind()

    def shapes(self) -> Iterable[Tensor]:
        return list(self.batches())[:1]

    def loss(self, batch: Tensor) -> Tensor:
        """Line 11 of Algorithm 1. No shape depends on the data, and nothing is read from the device."""
        model, config, rows = self.model, self.config, batch.flatten(0, 1)
        source, shared = batch[:, 0, 0], batch.size(1)
        context, hidden = self.training_context(batch)
        negatives, chance = self.sampler.draw()
        fetched = model.semantic_ids[source, : config.semantic_neighbors * config.semantic]
        # The fetching loss compares the source with itself, with one answer as a sampled neighbour, and with others.
        remote = torch.randint(self.index.entities, (len(batch), _REMOTE * self.fetching), device=batch.device)
        compared = torch.cat([batch[:, 0, ::2], remote], 1)[:, : (2 + _REMOTE) * self.fetching]
        ids = rows[:, 0].masked_fill(hidden, model.unknown), context.entities, fetched.clamp(min=0), compared
        e_source, e_context, e_fetched, e_compared, e_answer, e_negatives = _lookup(
            model.entities, *ids, rows[:, 2], negatives
        )

        semantic = None
        if config.semantic:
            mask = (fetched >= 0).repeat_interleave(shared, 0) & ~(hidden[:, None] & config.hide_fetched)
            semantic = Neighbors(model.drop(model.states_of(ids[2], e_fetched)), mask)
        y = model.encode(e_source, rows[:, 1], model.tokens(context, e_context), semantic)
        loss = self.softmax_loss(y, rows, e_answer, e_context[:, 0], negatives, e_negatives, chance)
        if self.fetching:
            assert model.operator is not None
            x = model.states_of(compared, e_compared) if config.fetch_on == "states" else e_compared
            near = Neighbors(x[:, :2], torch.ones_like(compared[:, :2], dtype=torch.bool))
            far = Neighbors(x[:, 2:], self.adjacency.remote(source[:, None], remote))
            loss = loss + config.fetch_weight * fetching_loss(model.operator, x[:, 0], near, far)
        return loss

    def training_context(self, batch: Tensor) -> tuple[Edges, Tensor]:
        """Each group's context, with a mask for each of its queries, and whether the query's source is hidden.

        A query sees neither the queried edge nor a random share of the others. Sometimes its source becomes
        `unknown`, as in HittER, so that the edges have to answer.
        """
        source, relation, answer = batch[..., None].unbind(2)
        context = self.model.context(source[:, 0, 0])
        gone = context.entities[:, None] == answer
        if self.config.hide == "edge":
            # A self-loop also stands among its entity's edges as its own reciprocal.
            gone &= (context.relations[:, None] == relation) | (source == answer)
        gone |= torch.rand(gone.shape, device=batch.device) < self.config.neighbor_dropout
        hidden = torch.rand(gone.shape[:2], device=batch.device) < self.config.source_dropout
        gone[..., 0] = hidden
        return context._replace(mask=(context.mask[:, None] & ~gone).flatten(0, 1)), hidden.flatten()

    def softmax_loss(
        self, y: Tensor, rows: Tensor, e_answer: Tensor, e_own: Tensor, drawn: Tensor, e_drawn: Tensor, chance: Tensor
    ) -> Tensor:
        """Cross-entropy of the answer against the `drawn` negatives, and the source, which is always a hard one."""
        config = self.config
        source, relation, answer = rows.unbind(1)
        e_answer, e_own, e_drawn = (
            dropout(e, config.answer_dropout, self.model.training) for e in (e_answer, e_own, e_drawn)
        )
        right, own = (y * e_answer).sum(1), (y.unflatten(0, (len(e_own), -1)) * e_own[:, None]).sum(2).flatten()
        # Two columns are left free for those two.
        logits = (y @ F.pad(e_drawn, (0, 0, 2, 0)).T).float().sub_(F.pad(chance.log(), (2, 0)))

        true = answer[:, None]
        if config.masked_answers:
            others, exists = self.index.sample_answers(source, relation, config.masked_answers)
            true = torch.cat([true, torch.where(exists, others, true)], 1)
        own = own + NEVER * (true == source[:, None]).any(1)
        column, found = self.sampler.find(torch.cat([true, source[:, None]], 1), drawn)
        columns = torch.cat([torch.arange(2, device=y.device).expand(len(y), 2), column + 2], 1)
        logits.scatter_add_(1, columns, torch.cat([right[:, None], own[:, None], NEVER * found], 1))

        mean_entity = (e_drawn / chance[:, None]).sum(0) / self.index.entities
        smoothing = config.label_smoothing * (right - (y * mean_entity).sum(1)).mean()
        return F.cross_entropy(logits, torch.zeros_like(answer)) + smoothing

    def ranked_triples(self, split: str) -> Tensor:
        """A split's triples or, with the setting `ranked_triples`, a sample of them that is the same for any model."""
        triples = self.graph.split(split)
        return triples[fixed_sample(len(triples), self.config.ranked_triples or len(triples))]

    def ranks(self, split: str) -> Tensor:
        """Filtered ranks of those triples' tails, then of their heads."""
        self.model.eval().cache_states()
        queries = both_directions(self.ranked_triples(split).to(self.device), len(self.graph.relations))
        # A chunk reads the whole entity table, which only pays with some dozens of queries.
        return filtered_ranks(self.model, queries, self.known, chunk=max(2**22, 64 * self.index.entities))

    def evaluate(self, split: str) -> dict[str, float]:
        """Filtered MRR, mean rank and Hits@1, 3 and 10, over both directions of every triple."""
        return rank_metrics(self.ranks(split))


def _lookup(table: torch.nn.Embedding, *ids: Tensor) -> list[Tensor]:
    """`table(i)` for each of `ids`, in one call: every call costs a gradient the size of the whole table."""
    rows = to_autocast(table(torch.cat([i.flatten() for i in ids]))).split([i.numel() for i in ids])
    return [part.unflatten(0, i.shape) for part, i in zip(rows, ids, strict=True)]
