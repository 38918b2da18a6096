"""The three tasks. Each is a package of that name."""

TASKS = ("kg", "node", "graph")
ITEMS = {"kg": "entities", "node": "nodes", "graph": "molecules"}  # what a message calls each task's data
