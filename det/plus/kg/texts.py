"""What entities' texts add to a graph: frozen vectors, and links between entities whose texts are related."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from det.core.data import read_tensors, write_tensors
from det.core.device import resolve, step_dtype
from det.core.errors import DetError
from det.io.download import data_folder
from det.kg.graph import KnowledgeGraph
from det.nn import semantic_search
from det.nn.operators import InfoNCEOperator
from det.plus.kg.config import PlusConfig

# The kinds of link. The first three lead to the nearest texts, by rank, and the last three to what a description names.
KINDS = (
    "nearest text",
    "near text",
    "less near text",
    "same name",
    "name within name",
    "first mention",
    "second mention",
    "later mention",
)
_RANKS = (0, 1, 1, 2, 2, 2, 2, 2)
_WORDS = 4  # the most in a name that is looked for in a text
_COMMON = 0.02  # a name that more than this share of the texts holds, such as "a", says nothing
_NAMESAKES = 24  # nor does one that more entities have


def with_texts(graph: KnowledgeGraph, config: PlusConfig) -> KnowledgeGraph:
    """`graph` with the extras that the model needs. Only entities that they do not cover yet need the text model."""
    extras, entities = dict(graph.extras), len(graph.entities)
    to_fetch = config.text_fetch and "text_neighbors" not in extras
    known = len(extras.get("text_vectors", ()))
    to_read = (config.text_score or config.text_links) and known < entities
    if not (to_fetch or to_read):
        return graph
    if not graph.texts:
        raise DetError(f"the model {config.model} needs the entities' texts: give them with --names (names=)")
    texts = [(name or id, more) for id in graph.entities for name, more in [graph.texts.get(id, ("", ""))]]
    wholes = [f"{name}: {more}" if more else name for name, more in texts[known:]]
    vectors = torch.stack(
        [encode(part, config) for part in (wholes, [name for name, _ in texts[known:]])[: 1 + to_read]], 1
    )
    vectors = F.normalize(vectors - extras.setdefault("text_means", vectors.mean(0)), dim=2)
    if to_fetch:
        extras["text_neighbors"] = nearest(vectors[:, 0], graph.train[:, ::2].T, config.semantic_neighbors)
    if to_read:  # each entity's whole text, then its name alone
        extras["text_vectors"] = torch.cat([extras.get("text_vectors", torch.empty(0)), vectors.flatten(1)]).half()
    if config.text_links:
        extras["text_links"] = _links(extras, known, texts)
    return replace(graph, extras=extras)


def _links(extras: dict[str, Tensor], known: int, texts: Sequence[Sequence[str]]) -> Tensor:
    """Rows (entity, kind, other). The first `known` entities keep their nearest texts."""
    vectors, old = extras["text_vectors"].chunk(2, 1)[0].float(), extras.get("text_links", torch.zeros(0, 3).long())
    if known:
        scores = (vectors[known:] @ vectors.T).scatter_(1, torch.arange(known, len(vectors))[:, None], -torch.inf)
        near = scores.topk(min(len(_RANKS), len(vectors) - 1)).indices
    else:
        near = nearest(vectors, old.new_zeros(2, 0), len(_RANKS))
    source, rank = (near >= 0).nonzero().T
    links = torch.stack([known + source, torch.tensor(_RANKS)[rank], near[source, rank]], 1)
    named = torch.tensor(list(mentions(texts)), dtype=torch.long).view(-1, 3)
    return torch.cat([old[old[:, 1] <= _RANKS[-1]], links, named])


def encode(texts: Sequence[str], config: PlusConfig) -> Tensor:
    """A unit vector for each text. The result is cached in the data folder, under a hash of the model and the texts."""
    distinct = sorted(set(texts))
    digest = hashlib.sha256(json.dumps([_identity(config.text_model), distinct]).encode()).hexdigest()
    path = data_folder() / "texts" / f"{digest[:32]}.safetensors"
    if not path.exists():
        write_tensors(path, {"vectors": _run_model(distinct, config).half()})
    number = {text: i for i, text in enumerate(distinct)}
    return read_tensors(path)["vectors"][[number[text] for text in texts]].float()


def nearest(vectors: Tensor, linked: Tensor, top: int) -> Tensor:
    """Equation 6 with the texts' similarity as the score: each entity's `top` nearest, less those `linked` to it."""
    large = len(vectors) >= 100_000 and bool(find_spec("faiss"))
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


def _identity(model: str) -> object:
    """A hub name or, for a folder, what tells when its files have changed."""
    files = sorted(path for path in Path(model).expanduser().rglob("*") if path.is_file())
    return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files] or model


def _run_model(texts: list[str], config: PlusConfig) -> Tensor:
    if not find_spec("sentence_transformers"):
        raise DetError("encoding texts needs the extra 'text': pip install sentence-transformers")
    from sentence_transformers import SentenceTransformer

    device = resolve(config.device)
    try:
        model = SentenceTransformer(Path(config.text_model).expanduser().as_posix(), device=str(device))
    except (OSError, ValueError) as error:
        raise DetError(f"cannot load the text model '{config.text_model}': {str(error).splitlines()[0]}") from None
    model = model.to(step_dtype(config.precision, device))
    vectors: Tensor = model.encode(texts, batch_size=64, show_progress_bar=True, convert_to_tensor=True)
    return F.normalize(vectors.float(), dim=1).cpu()
