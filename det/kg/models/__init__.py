"""The models of a knowledge graph. They are peers behind one interface, that of `base.KGModel`."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from det.errors import DetError

if TYPE_CHECKING:
    from det.kg.models.base import KGModel

# What the setting `model` can name.
MODELS = {
    "det": "det.kg.models.det:DET",
    "det-text": "det.kg.models.det:DET",
    "det+": "det.kg.models.plus:Plus",
    "det+text": "det.kg.models.plus:PlusText",
    "det+inductive": "det.kg.models.plus:Inductive",
}


def model_named(name: object) -> type["KGModel"]:
    if not isinstance(name, str) or name not in MODELS:
        raise DetError(f"setting 'model' cannot be {name!r}: choose from {', '.join(MODELS)}")
    model: type[KGModel] = resolve_name(MODELS[name])
    return model
