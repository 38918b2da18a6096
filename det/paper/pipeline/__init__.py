"""What stands between DVC and the notebooks. docs/pipeline.md describes the pipeline."""
