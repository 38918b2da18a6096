"""Each group of the reranker's features, in words."""

import torch
from torch import Tensor

from det.kg.index import TripleIndex
from det.kg.spelling import Spelling

_NAMED = 3  # entities that a sentence gives as examples


def in_words(group: str, index: TripleIndex, query: Tensor, units: list[Tensor], spelling: Spelling) -> str:
    """What `group` has to say of the `query`, a row (source, relation, answer)."""
    source, answer = (spelling.entity(end) for end in query[::2].tolist())
    relation = spelling.relations[int(query[1]) % (index.relations // 2)]
    ours, theirs = (index.target[index.source == end].unique() for end in query[::2])
    alike = index.answers(query[2:], index.inverse(query[1:2]))[1]  # those that have this answer already

    def examples(entities: Tensor) -> str:
        return ", ".join(map(spelling.entity, entities[:_NAMED].tolist()))

    if group == "reverse":
        return f"how well {source} fits when '{relation}' is asked from the side of {answer}"
    if group == "votes":
        if not len(alike):
            return f"no entity like {source} has {answer} for '{relation}'"
        if units:
            alike = alike[(units[0][alike] @ units[0][query[0]]).argsort(descending=True)]
        return (
            f"of the entities that have {answer} for '{relation}', these are the most like {source}: {examples(alike)}"
        )
    if group == "walks":
        shared = ours[torch.isin(ours, theirs)]
        if not len(shared):
            return f"{source} and {answer} share no neighbour"
        rarest = shared[index.degree[shared].argsort()]
        return f"{source} and {answer} share {len(shared)} of their neighbours: {examples(rarest)}"
    if group == "ends":
        own = int(index.answer_range(query[:1], query[1:2])[1])
        return f"facts of '{relation}' so far: {own} for {source}, and {len(alike)} for {answer}"
    return f"{'another' if query[2] in ours else 'no'} fact links {source} and {answer}"
