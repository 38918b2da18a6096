"""An independent reproduction of DET, the Dual-Encoding Transformer (Guo et al.).

`det.nn` has the paper's layers, and `det.kg`, `det.node` and `det.graph` train them for its three tasks.
`det.explore` shows what they attend to. The names in those packages' `__all__` are the public interface.
"""

from importlib import import_module
from typing import Any

from det.errors import DetError

__all__ = ["DetError", "__version__", "compare"]
__version__ = "0.2.0"


def compare(*arguments: Any, **options: Any) -> Any:
    """Paired differences between groups of runs: see `det.paper.report.comparing`. This needs the `repro` extra."""
    return import_module("det.paper.report.comparing").compare(*arguments, **options)
