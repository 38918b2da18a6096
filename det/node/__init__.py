"""Node classification (section 4.2)."""

from det.node.run import load_run, train

__all__ = ["load_run", "train"]
