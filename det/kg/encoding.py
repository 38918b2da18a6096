"""A frozen text model's vectors, and their cache."""

import hashlib
import json
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from det.core.device import resolve, step_dtype
from det.errors import DetError
from det.io.download import data_folder
from det.io.files import read_tensors, sha256_of, write_tensors
from det.kg.config import EncoderConfig


def encode(texts: Sequence[str], config: EncoderConfig) -> Tensor:
    """A unit vector for each text. The result is cached in the data folder, under a hash of all that shapes it."""
    distinct, revision = sorted(set(texts)), config.text_revision or revision_of(config.text_model)
    dtype = step_dtype(config.precision, resolve(config.device))
    key = json.dumps([revision, config.text_prompt, str(dtype), distinct])
    path = data_folder() / "texts" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.safetensors"
    if not path.exists():
        write_tensors(path, {"vectors": _run_model(distinct, config, revision, dtype).half()})
    number = {text: i for i, text in enumerate(distinct)}
    return read_tensors(path)["vectors"][[number[text] for text in texts]].float()


def revision_of(model: str) -> str:
    """The commit that a name on the hub stands for today, or a hash of a folder's files."""
    if (folder := Path(model).expanduser()).is_dir():
        digest = hashlib.sha256()
        for path in sorted(path for path in folder.rglob("[!.]*") if path.is_file()):
            digest.update(sha256_of(path).encode())
        return digest.hexdigest()[:40]
    _require_extra()
    from huggingface_hub import hf_hub_download

    try:  # as in sentence-transformers, a bare name is one of that library's own models
        return Path(
            hf_hub_download(model if "/" in model else f"sentence-transformers/{model}", "config.json")
        ).parent.name
    except (OSError, ValueError) as error:
        raise _unloadable(model, error) from None


def _run_model(texts: list[str], config: EncoderConfig, revision: str, dtype: torch.dtype) -> Tensor:
    _require_extra()
    from sentence_transformers import SentenceTransformer

    path = Path(config.text_model).expanduser()
    if path.is_dir() and revision != revision_of(config.text_model):
        raise DetError(f"the text model in {path} has changed since this run was trained")
    try:
        model = SentenceTransformer(path.as_posix(), device=str(resolve(config.device)), revision=revision)
    except (OSError, ValueError) as error:
        raise _unloadable(config.text_model, error) from None
    if config.text_prompt:  # the command line strips the space that a prompt ends with
        texts = [f"{config.text_prompt.strip()} {text}" for text in texts]
    vectors = model.to(dtype).encode(texts, batch_size=64, show_progress_bar=True, convert_to_tensor=True)
    return F.normalize(vectors.float(), dim=1).cpu()


def _require_extra() -> None:
    if not find_spec("sentence_transformers"):
        raise DetError("encoding texts needs the extra 'text': pip install sentence-transformers")


def _unloadable(model: str, error: Exception) -> DetError:
    return DetError(f"cannot load the text model '{model}': {str(error).splitlines()[0]}")
