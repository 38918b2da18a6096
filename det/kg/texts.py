"""What entities' texts add to a graph: frozen vectors, and links between entities whose texts are related."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec

import torch
import torch.nn.functional as F
from torch import Tensor

from det.errors import DetError, warn
from det.kg.config import LARGE, EncoderConfig
from det.kg.encoding import encode
from det.kg.graph import KnowledgeGraph
from det.nn import semantic_search
from det.nn.operators import InfoNCEOperator

Text = tuple[str, str]  # a name, and a description
_RANKS = (0, 1, 1, 2, 2, 2, 2, 2)  # the kind of link, among `facts.LINKS`, to each of the nearest texts
_WORDS = 4  # the most in a name that is looked for in a text
_COMMON = 0.02  # a name that more than this share of the texts holds, such as "a", says nothing
_NAMESAKES = 24  # nor does one that more entities have


def with_texts(graph: KnowledgeGraph, config: EncoderConfig, links: bool, changed: Sequence[int]) -> KnowledgeGraph:
    """`graph` with its text vectors and `links`. Only new entities and the `changed` ones need the text model."""
    covered = 0 if graph.text_vectors is None else len(graph.text_vectors)
    if not (stale := [*changed, *range(covered, len(graph.entities))]):
        return graph
    texts = texts_of(graph.entities, graph.texts)
    new = [texts[number] for number in stale]
    encoded = torch.stack([encode(wholes(new), config), encode([name for name, _ in new], config)], 1)
    means = encoded.mean(0) if graph.text_means is None else graph.text_means
    vectors = torch.zeros(len(texts), means.numel(), dtype=torch.half)
    if graph.text_vectors is not None:
        vectors[:covered] = graph.text_vectors
    vectors[stale] = F.normalize(encoded - means, dim=2).flatten(1).half()
    found = _links(vectors, torch.tensor(stale), graph.text_links, texts) if links else None
    return replace(graph, text_means=means, text_vectors=vectors, text_links=found)


def texts_of(entities: Sequence[str], texts: Mapping[str, Sequence[str]]) -> list[Text]:
    """An entity with no name goes by its id."""
    if not texts:
        raise DetError("this model needs the entities' texts: give them with --names (names=)")
    if 2 * len(texts) < len(entities):
        warn(f"only {len(texts)} of the {len(entities)} entities have a text; the others go by their ids")
    given = (texts.get(id, ("", "")) for id in entities)
    return [(name or id, description) for id, (name, description) in zip(entities, given, strict=True)]


def wholes(texts: Sequence[Text]) -> list[str]:
    return [f"{name}: {description}" if description else name for name, description in texts]


def _links(vectors: Tensor, stale: Tensor, old: Tensor | None, texts: Sequence[Text]) -> Tensor:
    """Rows (entity, kind, other). All but the `stale` entities keep their nearest texts, which are among `old`."""
    vectors = vectors.chunk(2, 1)[0].float()
    if old is None:
        old = torch.zeros(0, 3, dtype=torch.long)
        near = nearest(vectors, old.new_zeros(2, 0), len(_RANKS))
    else:
        scores = (vectors[stale] @ vectors.T).scatter_(1, stale[:, None], -torch.inf)
        near = scores.topk(min(len(_RANKS), len(vectors) - 1)).indices
    source, rank = (near >= 0).nonzero().T
    links = torch.stack([stale[source], torch.tensor(_RANKS)[rank], near[source, rank]], 1)
    named = torch.tensor(list(mentions(texts)), dtype=torch.long).view(-1, 3)
    return torch.cat([old[(old[:, 1] <= _RANKS[-1]) & ~torch.isin(old[:, 0], stale)], links, named])


def nearest(vectors: Tensor, linked: Tensor, top: int) -> Tensor:
    """Equation 6 with the texts' similarity as the score: each entity's `top` nearest, less those `linked` to it."""
    large = len(vectors) >= LARGE and bool(find_spec("faiss"))
    return semantic_search(InfoNCEOperator(vectors.size(1)), vectors, linked, top, 96 if large else top, large)


def mentions(texts: Sequence[Sequence[str]]) -> Iterator[tuple[int, int, int]]:
    """Rows (entity, kind, other) where the other's name occurs in the entity's name or description."""
    bearers = defaultdict(list)
    for entity, (name, _) in enumerate(texts):
        bearers[_words(name)].append(entity)

    def named(text: str) -> list[tuple[str, ...]]:
        words = _words(text)
        runs = (words[i : i + n] for i in range(len(words)) for n in range(_WORDS, 0, -1))
        return [run for run in dict.fromkeys(runs) if 0 < len(bearers.get(run, ())) <= _NAMESAKES]

    found = [(named(name), named(description)) for name, description in texts]
    uses = Counter(name for _, in_description in found for name in in_description)
    for entity, (in_name, in_description) in enumerate(found):
        telling = [name for name in in_description if uses[name] <= max(20, _COMMON * len(texts))]
        kinds = [(3 if name == _words(texts[entity][0]) else 4, name) for name in in_name]
        for kind, words in [*kinds, *((5 + min(place, 2), name) for place, name in enumerate(telling))]:
            yield from ((entity, kind, other) for other in bearers[words] if other != entity)


def _words(text: str) -> tuple[str, ...]:
    """Without a final s, so that most English plurals match."""
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in re.findall(r"[^\W_]+", text.casefold()))
