"""`make bench`: det beside its peers, and at scale. docs/speed.md gives the method."""
