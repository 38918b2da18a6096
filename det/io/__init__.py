"""Tables, files and downloads. Nothing here knows a task."""
