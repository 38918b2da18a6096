"""The settings that every task shares. Each task adds its own in a subclass."""

from collections.abc import Mapping
from difflib import get_close_matches
from importlib.util import find_spec
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from torch import Tensor

from det.core.errors import DetError
from det.core.limits import MOST_WIDTH
from det.nn import DETBlock, Operator, semantic_search
from det.nn.operators import OPERATORS

Count = Annotated[int, Field(ge=0)]
Size = Annotated[int, Field(ge=1)]
Width = Annotated[int, Field(ge=2, le=MOST_WIDTH)]
Expansion = Annotated[float, Field(ge=0.5)]
Rate = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=0.99)]


class Config(BaseModel):
    """Model and trainer settings. docs/settings.md describes each."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    extended: ClassVar[bool] = False  # whether it is a subclass from det.plus

    width: Width = 128
    heads: Size = 4
    semantic_heads: Size = 1
    blocks: Size = 1
    expansion: Expansion = 2.0
    dropout: Share = 0.1

    structural: bool = True
    semantic: bool = True
    operator: str = "det"

    epochs: Size = 30
    optimizer: Literal["muon", "adamw"] = "muon"
    muon_every: Size = 1
    lr: Rate = 3e-3
    embedding_lr: Rate = 1e-2
    weight_decay: Weight = 0.05
    warmup: Share = 0.05
    validate_every: Size = 2
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    compile: Literal["auto", "trace"] | bool = "auto"
    max_steps: Count = 0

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


class FetchingConfig(Config):
    """The settings of a task whose graph is large enough that semantic neighbours have to be fetched."""

    fetch_weight: Weight = 1.0
    semantic_neighbors: Size = 4
    search_every: Size = 2
    shortlist: Count = 32
    quantized_search: bool = False

    @model_validator(mode="after")
    def _shortlist_suffices(self) -> Self:
        if 0 < self.shortlist < self.semantic_neighbors:
            raise DetError("setting 'shortlist' must be 0 (exact search) or at least 'semantic_neighbors'")
        return self

    def search(self, operator: Operator, x: Tensor, edge_index: Tensor) -> Tensor:
        """Equation 6, with these settings."""
        if self.quantized_search and not find_spec("faiss"):
            raise DetError("the setting 'quantized_search' needs FAISS: pip install faiss-cpu")
        return semantic_search(operator, x, edge_index, self.semantic_neighbors, self.shortlist, self.quantized_search)
