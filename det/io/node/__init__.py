"""Reading graphs of labelled nodes, and answering about them."""

import det.node  # noqa: F401  # it exports from these modules, so it has to load first
