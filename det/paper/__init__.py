"""What only the artifact needs: its arms, the pipeline, its records, the studies and the report."""
