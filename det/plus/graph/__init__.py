"""DET+ for molecules."""
