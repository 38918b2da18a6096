"""Reading molecules, and answering about them."""

import det.graph  # noqa: F401  # it exports from these modules, so it has to load first
