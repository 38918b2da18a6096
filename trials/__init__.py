"""Short runs that change one thing at a time, scored on validation data. docs/tuning.md discusses them."""
