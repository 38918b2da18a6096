"""What the three tasks share: settings, the trainer, the device, fetching and answers."""
