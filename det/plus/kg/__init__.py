"""DET+ for knowledge graphs."""
