"""The settings that the tasks share. Each model adds its own in a subclass. docs/settings.md describes them all."""

from collections.abc import Mapping
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from torch import Tensor

from det.errors import DetError
from det.io.limits import MOST_WIDTH
from det.nn import DETBlock, Operator, semantic_search
from det.nn.operators import OPERATORS

Count = Annotated[int, Field(ge=0)]
Size = Annotated[int, Field(ge=1)]
Width = Annotated[int, Field(ge=2, le=MOST_WIDTH)]
Expansion = Annotated[float, Field(ge=0.5)]
Rate = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=0.99)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Settings = dict[str, Any]
LEARNED = "learned"  # the value of `fetch` that stands for Equation 6


class Config(BaseModel):
    """The trainer's settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    epochs: Size = 30
    optimizer: Literal["muon", "adamw"] = "muon"
    muon_every: Size = 1
    lr: Rate = 3e-3
    embedding_lr: Rate = 1e-2
    weight_decay: Weight = 0.05
    warmup: Share = 0.05
    validate_every: Size = 2
    checkpoint_seconds: Weight = 60.0
    seed: Seed = 0
    split_seed: Seed | Literal["auto"] = "auto"
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    compile: Literal["auto", "trace", "cuda-graphs"] | bool = "auto"
    max_steps: Count = 0

    @property
    def label(self) -> str:
        """The model's name. It shows whatever goes beyond the paper."""
        raise NotImplementedError

    @property
    def splits_by(self) -> int:
        """The seed of the split, for data that comes with none."""
        return self.seed if self.split_seed == "auto" else self.split_seed

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """Check `settings`, whose values may be strings. An error names the first key at fault."""
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            fault = error.errors()[0]
        key = str(fault["loc"][0])
        if key in cls.model_fields:
            raise DetError(f"setting '{key}' cannot be {fault['input']!r}: {fault['msg'].lower()}")
        hint = "".join(f"; did you mean '{near}'?" for near in get_close_matches(key, cls.model_fields, n=1))
        raise DetError(f"unknown setting '{key}'{hint}")


class BlockConfig(Config):
    """The settings of a model that has DET blocks."""

    width: Width = 128
    heads: Size = 4
    semantic_heads: Size = 1
    blocks: Size = 1
    expansion: Expansion = 2.0
    dropout: Share = 0.1
    structural: bool = True
    semantic: bool = True
    operator: str = "det"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key in ("heads", "semantic_heads"):
            if self.width % getattr(self, key):
                raise DetError(f"setting 'width' ({self.width}) must be a multiple of '{key}' ({getattr(self, key)})")
        if self.operator not in OPERATORS:
            raise DetError(f"setting 'operator' cannot be {self.operator!r}: choose from {', '.join(OPERATORS)}")
        if not (self.structural or self.semantic):
            raise DetError("settings 'structural' and 'semantic' cannot both be false")
        return self

    def block(self, operator: Operator | None) -> DETBlock:
        """A new block of this shape, with these switches."""
        return DETBlock(
            self.width,
            self.heads,
            operator,
            self.expansion,
            self.dropout,
            self.structural,
            self.semantic,
            self.semantic_heads,
        )


class FetchingConfig(BlockConfig):
    """The settings of a model whose graph is large enough that semantic neighbours have to be fetched."""

    fetch: str = LEARNED
    fetch_weight: Weight = 1.0
    semantic_neighbors: Size = 4
    search_every: Size = 2
    shortlist: Count = 32
    quantized_search: bool = False

    @field_validator("fetch", mode="before")
    @classmethod
    def _by_name(cls, rule: object) -> str:
        """A run keeps the neighbours that a rule gave, and of the rule only its name."""
        if isinstance(rule, str | Path):
            return str(rule)
        return getattr(rule, "__name__", "function") if callable(rule) else "table"

    @model_validator(mode="after")
    def _shortlist_suffices(self) -> Self:
        if 0 < self.shortlist < self.semantic_neighbors:
            raise DetError("setting 'shortlist' must be 0 (exact search) or at least 'semantic_neighbors'")
        return self

    @property
    def by_rule(self) -> bool:
        """Whether a rule picks the semantic neighbours once, in place of Equation 6."""
        return self.semantic and self.fetch != LEARNED

    @property
    def searches_every(self) -> int:
        """Epochs from one search to the next, or 0 if there are none."""
        return self.search_every if self.semantic and not self.by_rule else 0

    def labelled(self, model: str) -> str:
        """`model`, with the name of its rule if it has one."""
        return f"{model}-by-{Path(self.fetch.rpartition(':')[2]).stem}" if self.by_rule else model

    def search(self, operator: Operator, x: Tensor, edge_index: Tensor) -> Tensor:
        """Equation 6, with these settings."""
        if self.quantized_search and not find_spec("faiss"):
            raise DetError("the setting 'quantized_search' needs FAISS: pip install faiss-cpu")
        return semantic_search(operator, x, edge_index, self.semantic_neighbors, self.shortlist, self.quantized_search)
