"""Older formats, brought to today's as they are read. Nothing else in det knows of them, and no file is rewritten."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from det.errors import DetError

FORMAT = 2
Content = dict[str, Any]

# Format 1 left out the settings that a run did not use, or that did not exist yet. These are their values then.
_ABSENT: dict[str, Content] = {
    "kg": {"model": "det", "embeddings": True, "fetched_states": "cached", "fetch_on": "embeddings"}
    | {"path_length": 0, "path_weight": 1.0, "answer_counts": True, "profiles": False}
    | {"text_fetch": False, "text_links": False, "text_score": False},
    "node": {"keep_hops": False},
    "graph": {"objective": "regression"},
}
# It gave each KG model the settings of all. These are the ones that only DET, only paths or only texts have.
_OF_DET = {"width", "heads", "semantic_heads", "blocks", "expansion", "dropout", "structural", "semantic", "operator"}
_OF_DET |= {"fetch_weight", "semantic_neighbors", "search_every", "shortlist", "quantized_search", "fetched_states"}
_OF_DET |= {"neighbors", "neighbor_dropout", "source_dropout", "hide_fetched", "embedding_dropout", "sparse_updates"}
_OF_SOFTMAX = {"answer_dropout", "label_smoothing", "masked_answers"}
_OF_PATHS = {"path_length", "path_edges", "path_queries", "path_width", "answer_counts", "profiles"}
_OF_TEXTS = {"text_links", "text_score", "text_width", "text_holdout"}
_NOT_OF = {
    "det": _OF_PATHS | _OF_TEXTS,
    "det-text": _OF_PATHS | _OF_TEXTS,
    "det+": set(),
    "det+text": _OF_DET,
    "det+inductive": _OF_DET | _OF_SOFTMAX | _OF_TEXTS | {"text_model"},
}


def check_format(content: Content, path: Path) -> None:
    if content.get("format") not in range(1, FORMAT + 1):
        raise DetError(f"{path} has format {content.get('format')}; this det reads formats up to {FORMAT}")


def migrated_manifest(manifest: Content) -> Content:
    if manifest["format"] == FORMAT:
        return manifest
    task = manifest["task"]
    settings = _ABSENT[task] | manifest["settings"]
    if task == "kg":
        settings = _kg_settings(settings)
        if settings["model"] == "det-text":  # which a switch could make of a run that was labelled `det`
            manifest = manifest | {"model": "det-text"}
    if task == "node":
        settings.pop("semantic_dropout", None)
        if not (settings.pop("keep_hops") or settings["structural"]):
            settings["hops"] = 0
    return manifest | {"format": FORMAT, "settings": settings}


def migrated_record(record: Content) -> Content:
    runs = {"runs": [migrated_manifest(run) for run in record["runs"]]} if "runs" in record else {}
    return record | runs | {"format": FORMAT}


def migrated_data(manifest: Content, data: Content) -> Content:
    """`manifest` is as it was stored. What texts fetched is among the weights too."""
    if manifest["format"] == FORMAT:
        return data
    unused = {"text_neighbors"} if "text_vectors" in data else {"text_neighbors", "text_means"}
    return {key: value for key, value in data.items() if key not in unused}


def migrated_weights(manifest: Content, weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """`manifest` is as it was stored. The parts of DET+ have become models of their own."""
    if manifest["format"] == FORMAT or manifest["task"] != "kg":
        return weights
    old = _ABSENT["kg"] | manifest["settings"]
    if old["embeddings"]:
        shares = [0.7, 0.7, 0.0] if old["fetched_states"] == "mixed" else [1.0, 0.0, 0.0]
        weights = weights | {"key_shares": torch.tensor([0.0, 0.0, 1.0] if old["fetch_on"] == "embeddings" else shares)}
    if "+" not in _kg_settings(old)["model"]:
        return weights
    both = old["embeddings"] and any(key.startswith("paths.") for key in weights)
    members = {_as_member(key): tensor for key, tensor in weights.items()}
    return members | {"shares": torch.tensor([1.0, old["path_weight"]] if both else [1.0])}


def _as_member(key: str) -> str:
    if key.startswith("paths."):
        return "members.paths.walks." + key.removeprefix("paths.")
    return f"members.paths.{key}" if key.startswith("text.") else f"members.det.{key}"


def _kg_settings(old: Content) -> Content:
    """Format 1 had a switch for each part, whatever the model was called. The parts now name the model."""
    settings = dict(old)
    has_det, by_text = settings.pop("embeddings"), settings.pop("text_fetch")
    if not has_det:
        model = "det+text" if old["text_score"] or old["text_links"] else "det+inductive"
    elif old["path_length"] or old["text_score"]:
        model = "det+"
    else:
        model = "det-text" if by_text else "det"
    if has_det:
        settings["fetch"] = "text" if by_text else "learned"
    if old["fetched_states"] == "cached":  # the two differ only in training
        settings["fetched_states"] = "live"
    del settings["fetch_on"], settings["path_weight"]
    settings |= {"rerank": False, "evidence": "train"}
    return {key: value for key, value in settings.items() if key not in _NOT_OF[model]} | {"model": model}
