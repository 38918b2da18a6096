"""Run folders and records, and the migrations that open those of older formats."""
