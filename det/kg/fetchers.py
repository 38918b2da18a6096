"""Who an entity's semantic neighbours are, where Equation 6 does not choose them: by texts, or by the user's rule."""

import pandas as pd
import torch.nn.functional as F

from det.core.fetching import TrainingGraph
from det.kg.config import EncoderConfig
from det.kg.encoding import encode
from det.kg.graph import KnowledgeGraph
from det.kg.texts import nearest, texts_of, wholes

BY_TEXT = "text"  # the value of `fetch` that stands for `nearest_texts`


def training_graph(graph: KnowledgeGraph) -> TrainingGraph:
    return TrainingGraph(graph.entities, graph.spelt(graph.train), graph.texts, None)


def nearest_texts(graph: TrainingGraph, config: EncoderConfig, top: int) -> pd.DataFrame:
    """The rule of `det-text`: Equation 6, with the likeness of two texts as its score."""
    vectors = encode(wholes(texts_of(graph.nodes, graph.texts)), config)
    found = nearest(F.normalize(vectors - vectors.mean(0), dim=1), graph.edge_index(), top)
    entity, neighbor, ids = (found >= 0).nonzero()[:, 0], found[found >= 0], pd.Index(graph.nodes)
    return pd.DataFrame({"entity": ids[entity.numpy()], "neighbor": ids[neighbor.numpy()]})
