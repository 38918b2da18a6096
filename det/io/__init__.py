"""Users' files and benchmarks in, answers out. A benchmark's training stage sees only the fingerprint of its data."""
