"""Reading knowledge graphs, and answering about them."""

import det.kg  # noqa: F401  # it exports from these modules, so it has to load first
