"""What the three tasks share: settings, the trainer, run folders and records."""
