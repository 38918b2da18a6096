"""What a record keeps of a trained run of each task: `scored` gives its scores, and `extract` its attention."""
