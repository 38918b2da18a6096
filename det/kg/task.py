"""Knowledge-graph completion as the trainer sees it: batches, the loss, and validation."""

from collections.abc import Callable, Iterable
from importlib.util import find_spec

import torch
import torch.nn.functional as F
from torch import Tensor

from det.core.data import fixed_sample
from det.core.device import resolve, seeded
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

_REMOTE = 2  # negatives of the fetching loss, for each query
NEVER = -1e4  # added to a logit, takes it out of the softmax


class KGTask:
    """Trains on the training triples alone. The other splits serve only to rank and to filter."""

    metric, higher_is_better = "mrr", True
    model_type: Callable[..., KGModel] = KGModel

    def __init__(self, graph: KnowledgeGraph, config: KGConfig) -> None:
        device = resolve(config.device)
        self.graph, self.config, self.device = graph, config, device
        if config.quantized_search and config.semantic and not find_spec("faiss"):
            raise DetError("the setting 'quantized_search' needs FAISS: pip install faiss-cpu")
        self.compilable = not config.sparse_updates  # torch compiles no sparse gradient
        self.has_control = config.semantic
        sizes = len(graph.entities), len(graph.relations)
        self.index = index = TripleIndex(graph.train.to(device), *sizes)
        self.adjacency = Adjacency(torch.stack([index.source, index.target]), index.entities)
        self.known = TripleIndex(torch.cat([graph.train, graph.valid, graph.test]).to(device), *sizes)
        with seeded(device, config.seed):
            self.model = self.model_type(index, config).to(device)
        self.queries = torch.stack([index.source, index.relation, index.target], 1)
        self.steps_per_epoch = -(-len(self.queries) // config.batch_size)
        self.search_every = config.search_every if config.semantic else 0
        self.sampler = NegativeSampler(1 + index.degree / index.degree.float().mean(), config.negatives)

    def search(self) -> None:
        self.model.search()

    def batches(self) -> Iterable[Tensor]:
        """Equal batches of rows (source, relation, answer). A few queries come twice, to fill the last."""
        self.model.cache_states()
        order = torch.randperm(len(self.queries), device=self.device)
        order = torch.cat([order, order[: -len(order) % self.steps_per_epoch]])
        return self.queries[order].view(self.steps_per_epoch, -1, 3).unbind()

    def shapes(self) -> Iterable[Tensor]:
        return list(self.batches())[:1]

    def loss(self, batch: Tensor) -> Tensor:
        """Line 11 of Algorithm 1. No shape depends on the data, and nothing is read from the device."""
        return self.loss_and_states(batch)[0]

    def loss_and_states(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and each query's last state."""
        model, config = self.model, self.config
        source, relation, answer = batch.unbind(1)
        context = self.training_context(batch)
        negatives, chance = self.sampler.draw()
        remote_ids = torch.randint(self.index.entities, (len(batch), _REMOTE), device=batch.device)
        ends = torch.stack([answer, source], 1)
        e_source, e_context, e_ends, e_negatives, e_remote = _lookup(
            model.entities, context.entities[:, 0], context.entities, ends, negatives, remote_ids
        )

        fetched = model.semantic_ids[context.entities[:, 0] if config.hide_fetched else source]
        y = model.encode(relation, context, fetched, e_source, e_context)
        loss = self._softmax_loss(y, batch, e_ends, negatives, e_negatives, chance)
        if model.operator is None or not config.fetch_weight:
            return loss, y
        local = Neighbors(e_ends, torch.ones_like(ends, dtype=torch.bool))  # the answer is a sampled neighbour
        remote = Neighbors(e_remote, self.adjacency.remote(source[:, None], remote_ids))
        return loss + config.fetch_weight * fetching_loss(model.operator, e_ends[:, 1], local, remote), y

    def training_context(self, batch: Tensor) -> Edges:
        """The source's context, less the queried edge and a random share of the others.

        Sometimes the source itself becomes `unknown`, as in HittER, so that its edges have to answer. That
        hides its semantic neighbours too, which would give it away.
        """
        source, relation, answer = batch.unbind(1)
        context = self.model.context(source)
        hidden = context.entities == answer[:, None]
        if self.config.hide == "edge":
            # A self-loop also stands among its entity's edges as its own reciprocal.
            hidden &= (context.relations == relation[:, None]) | (source == answer)[:, None]
        hidden |= torch.rand(hidden.shape, device=batch.device) < self.config.neighbor_dropout
        context.mask[:, 1:] &= ~hidden[:, 1:]
        unknown = torch.rand(len(batch), device=batch.device) < self.config.source_dropout
        context.entities[:, 0] = source.masked_fill(unknown, self.model.unknown)
        return context

    def _softmax_loss(
        self, y: Tensor, batch: Tensor, e_ends: Tensor, negatives: Tensor, e_negatives: Tensor, chance: Tensor
    ) -> Tensor:
        """Cross-entropy of the answer against the source, which is always a hard negative, and the negatives."""
        config = self.config
        source, relation, answer = batch.unbind(1)
        e_ends, e_negatives = (dropout(e, config.answer_dropout, self.model.training) for e in (e_ends, e_negatives))
        right, own = (y[:, None] * e_ends).sum(-1).unbind(1)
        logits = (y @ e_negatives.T).float() - chance.log()

        true = answer[:, None]
        if config.masked_answers:
            others, exists = self.index.sample_answers(source, relation, config.masked_answers)
            true = torch.cat([true, torch.where(exists, others, true)], 1)
        own = own + NEVER * (true == source[:, None]).any(1)
        column, drawn = self.sampler.find(torch.cat([true, source[:, None]], 1), negatives)
        logits.scatter_add_(1, column, NEVER * drawn)

        loss = F.cross_entropy(torch.cat([right[:, None], own[:, None], logits], 1), torch.zeros_like(answer))
        mean_entity = (e_negatives / chance[:, None]).sum(0) / self.index.entities
        return loss + config.label_smoothing * (right - (y * mean_entity).sum(1)).mean()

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
    return [part.view(*i.shape, -1) for part, i in zip(rows, ids, strict=True)]
